//! The names by which a field points into a record.

use howdah_json::{Query, Segment, simple_path};
use howdah_record::{columns, list};

use crate::syntax::{self, Checked, Hop, Mistake, Syntax};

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

    pub fn parse(text: &str, syntax: Syntax) -> Checked<'_, Self> {
        if syntax == Syntax::Flat {
            let bracketed = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let is_name = |inner: &&str| {
                list::between_quotes(inner).or(columns::number(inner).map(|_| "")).is_some()
            };
            return Ok(Self::key(&list::unquote(bracketed.filter(is_name).unwrap_or(text))));
        }
        if !text.starts_with('$') {
            return Ok(Self {
                text: text.into(),
                hops: syntax::hops(text)?,
                rules: Rules::Lenient,
            });
        }
        let query = Query::parse(text).map_err(|error| {
            Mistake::at(text)(error.advise("put a name that starts with $ in quotes"))
        })?;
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

/// The dotted name of the member `name` of `parent`, which is empty for the record.
pub fn dotted_name(parent: &str, name: &str) -> String {
    let is_plain = !name.is_empty()
        && name.trim() == name
        && !name.starts_with(['$', '-'])
        && !name.contains(|c: char| c.is_control() || ".,=<>!\"'\\()[]".contains(c));
    let hop = if is_plain { name.into() } else { list::quoted(name) };
    if parent.is_empty() { hop } else { format!("{parent}.{hop}") }
}
