//! What a reference stands for, within bounds.

use std::collections::BTreeMap;

use howdah_record::{Error, Fault, Recovery, quote};
use quick_xml::escape::{resolve_html5_entity, resolve_xml_entity};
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

/// What a DOCTYPE's internal subset says about the elements after it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Declarations {
    /// `None` for an entity that lives in another file.
    pub entities: BTreeMap<String, Option<String>>,
    /// By element, in the order declared.
    pub attributes: BTreeMap<String, Vec<AttributeRule>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttributeRule {
    pub name: String,
    /// Its type is not CDATA, so runs of spaces in it collapse.
    pub is_tokens: bool,
    pub default: Option<String>,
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
                syntax::numbered_char(number.as_bytes()).ok_or_else(invalid)?,
            ));
        }
        if let Some(text) = resolve_xml_entity(name) {
            return Ok(Meaning::Text(text));
        }
        let reference = || quote(format!("&{name};"));
        match (self.entities.get(name), resolve_html5_entity(name)) {
            (Some(Some(markup)), _) => Ok(Meaning::Markup(markup)),
            (None, Some(text)) => Ok(Meaning::Text(text)),
            (Some(None), _) => ill_formed(format!(
                "{} stands for another file, which is never opened",
                reference()
            )),
            (None, None) => ill_formed(format!(
                "the entity {} is unknown; declare it in the DOCTYPE itself, or write &amp; for &",
                reference()
            )),
        }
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
                        Meaning::Markup(text) => {
                            budget.expand(text, |budget| self.attribute_value(text, budget, out))?
                        }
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

/// How much more text a record may gain from the DOCTYPE.
pub struct Budget {
    bytes: usize,
    depth: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { bytes: Self::BYTES, depth: 0 }
    }
}

impl Budget {
    const BYTES: usize = 8 << 20;
    const DEPTH: usize = 32;

    pub fn is_expanding(&self) -> bool {
        self.depth > 0
    }

    pub fn expand<T>(
        &mut self,
        text: &str,
        parse: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        // Even an empty entity takes time.
        let left = self.bytes.checked_sub(text.len() + 1).filter(|_| self.depth < Self::DEPTH);
        self.bytes = left.ok_or_else(|| {
            Problem::Excessive(Error::data(format!(
                "entities expand past the limit of {} bytes in a record or {} levels; one may refer to itself",
                Self::BYTES,
                Self::DEPTH
            )))
        })?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}
