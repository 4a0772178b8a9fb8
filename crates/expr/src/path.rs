//! The names by which a field points into a record.

use howdah_json::{Query, Segment, simple_path};
use howdah_record::{Error, Result, list, quote};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    /// A CSV column's name, in which dots and brackets are just text.
    Flat,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hop {
    Name(String),
    Index(i64),
    Every,
    /// Keeps the elements in which a path gives this text.
    Select(Vec<Hop>, String),
}

#[derive(Clone, Debug)]
pub enum Rules {
    /// A dotted name, which puts up with a changing shape.
    Lenient,
    /// JSONPath.
    Strict,
    /// JSONPath that hops cannot express.
    Query(Query),
}

#[derive(Clone, Debug)]
pub struct Path {
    pub text: String,
    pub hops: Vec<Hop>,
    pub rules: Rules,
}

impl Path {
    pub fn key(name: &str) -> Self {
        Self { text: name.into(), hops: vec![Hop::Name(name.into())], rules: Rules::Lenient }
    }

    pub fn parse(text: &str, syntax: Syntax) -> Result<Self> {
        if text.trim().is_empty() {
            return Err(Error::usage("a field with no name; look for a stray comma"));
        }
        if syntax == Syntax::Flat {
            let bracketed = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let quoted = bracketed.filter(|inner| list::between_quotes(inner).is_some());
            return Ok(Self::key(&list::unquote(quoted.unwrap_or(text))));
        }
        if !text.starts_with('$') {
            let text = text.trim();
            return Ok(Self { text: text.into(), hops: dotted(text)?, rules: Rules::Lenient });
        }
        let query = Query::parse(text)
            .map_err(|error| error.advise("put a name that starts with $ in quotes"))?;
        let hop = |segment| match segment {
            Segment::Name(name) => Hop::Name(name),
            Segment::Index(index) => Hop::Index(index),
            Segment::Wildcard => Hop::Every,
        };
        let (hops, rules) = match simple_path(text) {
            Some(segments) => (segments.into_iter().map(hop).collect(), Rules::Strict),
            None => (Vec::new(), Rules::Query(query)),
        };
        Ok(Self { text: text.into(), hops, rules })
    }

    /// This path as seen from an element of the list at `list`, if it leads through there.
    pub fn within(&self, list: &Path) -> Option<Self> {
        let hops = match (&self.rules, &list.rules) {
            (Rules::Query(_), _) | (_, Rules::Query(_)) if self.text == list.text => &[],
            // JSONPath keeps its standard meaning beside a dotted `--explode`.
            (Rules::Query(_), _) | (_, Rules::Query(_)) | (Rules::Strict, Rules::Lenient) => {
                return None;
            }
            _ => {
                let prefix = list.hops.strip_suffix(&[Hop::Every]).unwrap_or(&list.hops);
                match self.hops.strip_prefix(prefix)? {
                    [Hop::Every, rest @ ..] => rest,
                    [Hop::Index(_), ..] => return None,
                    rest => rest,
                }
            }
        };
        let rules = if let Rules::Strict = self.rules { Rules::Strict } else { Rules::Lenient };
        Some(Self { text: self.text.clone(), hops: hops.into(), rules })
    }

    /// The names that the path starts with.
    pub fn leading_names(&self) -> Vec<&str> {
        leading_names(&self.hops).collect()
    }
}

pub fn leading_names(hops: &[Hop]) -> impl Iterator<Item = &str> {
    hops.iter().map_while(|hop| if let Hop::Name(name) = hop { Some(&**name) } else { None })
}

fn dotted(text: &str) -> Result<Vec<Hop>> {
    let invalid = || {
        Error::usage(format!(
            "{} is not a field; write a.b, a[0], a[key=value], or \"a.b\" in quotes for a name with \
             punctuation. The functions are split, find, first and concat",
            quote(text)
        ))
    };
    let mut hops = Vec::new();
    for part in list::split_at(text, '.') {
        let pieces = list::split_brackets(part);
        let (name, selectors) = (pieces[0], &pieces[1..]);
        let is_unknown_call = name
            .split_once('(')
            .is_some_and(|(word, rest)| list::is_word(word) && rest.ends_with(')'));
        if part.is_empty() || is_unknown_call {
            return Err(invalid());
        }
        if !name.is_empty() {
            hops.push(Hop::Name(list::unquote(name)));
        }
        for selector in selectors {
            let inner = selector[1..].strip_suffix(']').ok_or_else(invalid)?.trim();
            hops.push(match list::split_at(inner, '=')[..] {
                ["*"] => Hop::Every,
                [_] if list::between_quotes(inner).is_some() => Hop::Name(list::unquote(inner)),
                [_] => Hop::Index(inner.parse().map_err(|_| invalid())?),
                [member, ..] if !member.ends_with(['!', '<', '>']) => Hop::Select(
                    dotted(member.trim())?,
                    list::unquote(inner[member.len()..].trim_start_matches('=')),
                ),
                _ => return Err(invalid()),
            });
        }
    }
    Ok(hops)
}

/// The dotted name of the member `name` of `parent`, which is empty for the record.
pub fn dotted_name(parent: &str, name: &str) -> String {
    let is_plain = !name.is_empty()
        && name.trim() == name
        && !name.starts_with(['$', '-'])
        && !name.contains(|c: char| c.is_control() || ".,=<>!\"'\\()[]".contains(c));
    let hop = if is_plain { name.into() } else { list::quoted(name) };
    if parent.is_empty() { hop } else { format!("{parent}.{hop}") }
}
