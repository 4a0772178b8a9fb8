//! What a reference stands for, within bounds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use howdah_record::{Error, Fault, Recovery, quote};
use quick_xml::escape::resolve_xml_entity;
use serde::{Deserialize, Serialize};

use crate::syntax;

pub type Checked<T> = Result<T, Problem>;

/// A fault, before its place is known.
pub enum Problem {
    IllFormed(Error),
    /// Past a limit, which `--skip-bad` does not excuse.
    Excessive(Error),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::IllFormed(error)
    }
}

impl Problem {
    pub fn at(self, at: usize, recovery: Recovery) -> Box<Fault> {
        match self {
            Self::IllFormed(error) => Fault::new(error, at, recovery),
            Self::Excessive(error) => Fault::new(error, at, Recovery::Impossible),
        }
    }
}

pub fn ill_formed<T>(problem: impl Into<String>) -> Checked<T> {
    Err(Error::data(problem).into())
}

/// `None` for an entity that lives in another file.
pub type Entities = BTreeMap<String, Option<String>>;

/// What a document's prolog says about the elements after it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Declarations {
    pub entities: Entities,
    /// By element.
    pub attributes: BTreeMap<String, AttributeRules>,
    pub is_xml_1_1: bool,
    /// The user's, which count where the document has none of that name.
    #[serde(skip)]
    pub supplied: Rc<Entities>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AttributeRules {
    /// The attributes whose type is not CDATA, so that runs of spaces in them collapse.
    pub tokens: BTreeSet<String>,
    /// Names and values, in the order declared.
    pub defaults: Vec<(String, String)>,
}

/// quick-xml's own table drops the second character of the entities that have two.
pub fn html_entity(name: &str) -> Option<&'static str> {
    static BY_NAME: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let named =
            |it: &entities::Entity| Some((it.entity[1..].strip_suffix(';')?, it.characters));
        entities::ENTITIES.iter().filter_map(named).collect()
    });
    BY_NAME.get(name).copied()
}

pub enum Meaning<'a> {
    Char(char),
    Text(&'static str),
    /// To be parsed in its turn.
    Markup(&'a str),
}

impl Declarations {
    /// The meaning of `&name;`.
    pub fn resolve(&self, name: &str) -> Checked<Meaning<'_>> {
        if let Some(number) = name.strip_prefix('#') {
            let invalid = || {
                Error::data(format!(
                    "{} is not a character that XML 1.0 allows",
                    quote(format!("&{name};"))
                ))
            };
            return Ok(Meaning::Char(
                syntax::numbered_char(number.as_bytes(), self.is_xml_1_1).ok_or_else(invalid)?,
            ));
        }
        if let Some(text) = resolve_xml_entity(name) {
            return Ok(Meaning::Text(text));
        }
        let reference = || quote(format!("&{name};"));
        let problem = match self.entities.get(name).or_else(|| self.supplied.get(name)) {
            Some(Some(markup)) => return Ok(Meaning::Markup(markup)),
            Some(None) => "stands for another file, which is never opened",
            None => match html_entity(name) {
                Some(text) => return Ok(Meaning::Text(text)),
                None => {
                    "is unknown; give its declaration with --entities FILE, or write &amp; for &"
                }
            },
        };
        ill_formed(format!("the entity {} {problem}", reference()))
    }

    /// Appends an attribute's value, with references replaced and white space made spaces.
    pub fn attribute_value(&self, raw: &str, budget: &mut Budget, out: &mut String) -> Checked<()> {
        let mut rest = raw;
        while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'&' | b'<' | ..b' ')) {
            out.push_str(&rest[..at]);
            let (special, after) = (rest.as_bytes()[at], &rest[at + 1..]);
            rest = after;
            match special {
                b'<' => return ill_formed("a < in an attribute's value; write &lt; instead"),
                b'&' => {
                    let Some((name, after)) = rest.split_once(';') else {
                        return ill_formed(LONE_AMPERSAND);
                    };
                    match self.resolve(name)? {
                        Meaning::Char(c) => out.push(c),
                        Meaning::Text(text) => out.push_str(text),
                        Meaning::Markup(text) => budget
                            .expand(text.len(), |budget| self.attribute_value(text, budget, out))?,
                    }
                    rest = after;
                }
                b'\r' if rest.starts_with('\n') && !budget.is_expanding() => {}
                _ => out.push(' '),
            }
        }
        out.push_str(rest);
        Ok(())
    }
}

pub const LONE_AMPERSAND: &str = "an & that starts no reference; write &amp; instead";

/// How much more text the input may gain from its DOCTYPEs. The bytes that are read earn it, so
/// the output cannot grow faster than the input however many records use an entity.
#[derive(Clone, Copy)]
pub struct Budget {
    bytes: usize,
    depth: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { bytes: Self::MOST_SAVED, depth: 0 }
    }
}

impl Budget {
    const MOST_SAVED: usize = 8 << 20;
    const EARNED_BY_A_BYTE: usize = 100;
    const DEPTH: usize = 32;

    #[inline]
    pub fn earn(&mut self, read: usize) {
        self.bytes = (self.bytes + Self::EARNED_BY_A_BYTE * read).min(Self::MOST_SAVED);
    }

    pub fn is_expanding(&self) -> bool {
        self.depth > 0
    }

    /// Pays for `len` bytes that the input does not have, and parses them.
    pub fn expand<T>(
        &mut self,
        len: usize,
        parse: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        // Even an empty entity takes time.
        let left = self.bytes.checked_sub(len + 1).filter(|_| self.depth < Self::DEPTH);
        self.bytes = left.ok_or_else(|| {
            Problem::Excessive(Error::data(format!(
                "entities and attribute defaults expand past the limit of {} bytes in a record, {} \
                 times the input or {} levels; one may refer to itself",
                Self::MOST_SAVED,
                Self::EARNED_BY_A_BYTE,
                Self::DEPTH
            )))
        })?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_html_entity_keeps_both_its_characters() {
        assert_eq!(html_entity("NotEqualTilde"), Some("\u{2242}\u{338}"));
        assert_eq!(html_entity("nbs"), None);
    }

    #[test]
    fn what_one_record_spends_the_next_must_earn() {
        let mut budget = Budget::default();
        assert!(budget.expand(Budget::MOST_SAVED - 1, |_| Ok(())).is_ok());
        budget.earn(10);
        assert!(budget.expand(1000, |_| Ok(())).is_err());
        assert!(budget.expand(999, |_| Ok(())).is_ok());
    }
}
