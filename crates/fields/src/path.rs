//! The names by which a field points into a record.

use howdah_core::{Error, Result, list, quote};
use howdah_json::{Query, Segment, simple_path};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    /// A CSV column's name, in which dots and brackets are just text.
    Flat,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Name(String),
    Index(i64),
    Every,
    /// Keeps the elements in which a path gives this text.
    Select(Vec<Step>, String),
}

#[derive(Clone, Debug)]
pub enum Rules {
    /// A dotted name, which puts up with a changing shape.
    Lenient,
    /// JSONPath.
    Strict,
    /// JSONPath that steps cannot express.
    Query(Query),
}

#[derive(Clone, Debug)]
pub struct Path {
    pub text: String,
    pub steps: Vec<Step>,
    pub rules: Rules,
}

impl Path {
    pub fn key(name: &str) -> Self {
        Self { text: name.into(), steps: vec![Step::Name(name.into())], rules: Rules::Lenient }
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
            return Ok(Self { text: text.into(), steps: dotted(text)?, rules: Rules::Lenient });
        }
        let query = Query::parse(text)
            .map_err(|error| error.advise("put a name that starts with $ in quotes"))?;
        let step = |segment| match segment {
            Segment::Name(name) => Step::Name(name),
            Segment::Index(index) => Step::Index(index),
            Segment::Wildcard => Step::Every,
        };
        let (steps, rules) = match simple_path(text) {
            Some(segments) => (segments.into_iter().map(step).collect(), Rules::Strict),
            None => (Vec::new(), Rules::Query(query)),
        };
        Ok(Self { text: text.into(), steps, rules })
    }

    /// This path as seen from an element of the list at `list`, if it leads through there.
    pub fn within(&self, list: &Path) -> Option<Self> {
        let steps = match (&self.rules, &list.rules) {
            (Rules::Query(_), _) | (_, Rules::Query(_)) if self.text == list.text => &[],
            // JSONPath keeps its standard meaning beside a dotted `--explode`.
            (Rules::Query(_), _) | (_, Rules::Query(_)) | (Rules::Strict, Rules::Lenient) => {
                return None;
            }
            _ => {
                let prefix = list.steps.strip_suffix(&[Step::Every]).unwrap_or(&list.steps);
                match self.steps.strip_prefix(prefix)? {
                    [Step::Every, rest @ ..] => rest,
                    [Step::Index(_), ..] => return None,
                    rest => rest,
                }
            }
        };
        let rules = if let Rules::Strict = self.rules { Rules::Strict } else { Rules::Lenient };
        Some(Self { text: self.text.clone(), steps: steps.into(), rules })
    }

    /// The names that the path starts with.
    pub fn leading_names(&self) -> Vec<&str> {
        leading_names(&self.steps).collect()
    }
}

pub fn leading_names(steps: &[Step]) -> impl Iterator<Item = &str> {
    steps.iter().map_while(|step| if let Step::Name(name) = step { Some(&**name) } else { None })
}

fn dotted(text: &str) -> Result<Vec<Step>> {
    let invalid = || {
        Error::usage(format!(
            "{} is not a field; write a.b, a[0], a[key=value], or \"a.b\" in quotes for a name with \
             punctuation. The functions are split, find, first and concat",
            quote(text)
        ))
    };
    let mut steps = Vec::new();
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
            steps.push(Step::Name(list::unquote(name)));
        }
        for selector in selectors {
            let inner = selector[1..].strip_suffix(']').ok_or_else(invalid)?.trim();
            steps.push(match list::split_at(inner, '=')[..] {
                ["*"] => Step::Every,
                [_] if list::between_quotes(inner).is_some() => Step::Name(list::unquote(inner)),
                [_] => Step::Index(inner.parse().map_err(|_| invalid())?),
                [member, ..] if !member.ends_with(['!', '<', '>']) => Step::Select(
                    dotted(member.trim())?,
                    list::unquote(inner[member.len()..].trim_start_matches('=')),
                ),
                _ => return Err(invalid()),
            });
        }
    }
    Ok(steps)
}

/// The dotted name of the member `name` of `parent`, which is empty for the record.
pub fn dotted_name(parent: &str, name: &str) -> String {
    let is_plain = !name.is_empty()
        && name.trim() == name
        && !name.starts_with(['$', '-'])
        && !name.contains(|c: char| c.is_control() || ".,=<>!\"'\\()[]".contains(c));
    let step = if is_plain { name.into() } else { list::quoted(name) };
    if parent.is_empty() { step } else { format!("{parent}.{step}") }
}
