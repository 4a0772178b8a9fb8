//! Following a path through raw JSON.

use howdah_json::{Outline, raw, text};
use howdah_record::{Error, Result, quote};

use crate::field::{Field, Presence};
use crate::path::{Path, Rules, leading_names};
use crate::syntax::Hop;
use crate::value::{MOST_ELEMENTS, Value};

/// What a field's path, less the hops that led to `from`, gives. `None` means that nothing is
/// there, not even a null.
pub fn follow<'a>(field: &Field, hops_taken: usize, from: &'a [u8]) -> Result<Option<Value<'a>>> {
    let (path, mut walk) = (&field.path, Walk::default());
    match &path.rules {
        Rules::Lenient => walk.lenient(&path.hops[hops_taken..], from),
        Rules::Strict => walk.strict(&path.hops[hops_taken..], from),
        Rules::Query(query) => walk.found = query.matches(from)?,
    }
    field.was_repeated.set(field.was_repeated.get() || walk.met_a_repeat);
    if walk.missed_text {
        field.presence.set(Presence::Found);
        let problem = format!("{} would leave out the text of child elements", quote(&path.text));
        return Err(Error::data(problem).advise("give xml2json --text NAME for that element"));
    }
    match walk.found[..] {
        [] => Ok(None),
        [only] if !always_lists(path) => Ok(Some(Value::from_json(only))),
        _ => Value::list(walk.found.into_iter().map(Value::from_json).collect()).map(Some),
    }
}

/// What a path gives where nothing is there.
pub fn nothing(path: &Path) -> Value<'static> {
    if always_lists(path) { Value::List(Vec::new()) } else { Value::Null }
}

fn always_lists(path: &Path) -> bool {
    match path.rules {
        Rules::Lenient => false,
        Rules::Strict => path.hops.contains(&Hop::Every),
        Rules::Query(_) => true,
    }
}

#[derive(Default)]
struct Walk<'a> {
    /// Stops growing just past the limit.
    found: Vec<&'a [u8]>,
    met_a_repeat: bool,
    /// `#text` was asked of an element whose text is all inside its children.
    missed_text: bool,
}

impl<'a> Walk<'a> {
    fn keep(&mut self, value: &'a [u8]) {
        self.found.extend((self.found.len() <= MOST_ELEMENTS).then_some(value));
    }

    /// Of two members with one name the last counts, as in JavaScript, Python and jq.
    fn member(&mut self, object: &'a [u8], name: &str) -> Option<&'a [u8]> {
        let named = raw::members(object).filter(|(key, _)| **key == *name.as_bytes());
        named.map(|(_, value)| value).reduce(|earlier, later| {
            self.met_a_repeat |= earlier != later;
            later
        })
    }

    fn strict(&mut self, hops: &[Hop], value: &'a [u8]) {
        let Some((hop, rest)) = hops.split_first() else { return self.keep(value) };
        let child = match hop {
            Hop::Name(name) => self.member(value, name),
            Hop::Index(index) => raw::element(value, *index),
            _ => {
                let children = raw::elements(value).chain(raw::members(value).map(|own| own.1));
                return children.for_each(|child| self.strict(rest, child));
            }
        };
        child.into_iter().for_each(|child| self.strict(rest, child));
    }

    fn lenient(&mut self, hops: &[Hop], value: &'a [u8]) {
        let Some((hop, rest)) = hops.split_first() else { return self.keep(value) };
        let lone = (!raw::is_array(value) && !raw::is_null(value)).then_some(value);
        let elements = raw::elements(value).chain(lone);
        match hop {
            Hop::Name(_) if raw::is_array(value) => {
                raw::flattened(value).for_each(|element| self.lenient(hops, element));
            }
            Hop::Name(_) if raw::is_object(value) => self.by_name(hops, value),
            Hop::Name(name) if name == "#text" => {
                elements.for_each(|text| self.lenient(rest, text))
            }
            Hop::Name(_) => {}
            Hop::Index(index) => {
                let lone = lone.filter(|_| matches!(index, 0 | -1));
                let element = raw::element(value, *index).or(lone);
                element.into_iter().for_each(|element| self.lenient(rest, element));
            }
            Hop::Every => elements.for_each(|element| self.lenient(rest, element)),
            Hop::Select(member, wanted) => {
                let is_wanted =
                    |value: &&[u8]| text::of(value).is_some_and(|text| text == wanted.as_bytes());
                for element in elements {
                    let mut candidates = Walk::default();
                    candidates.lenient(member, element);
                    self.missed_text |= candidates.missed_text;
                    if candidates.found.iter().any(is_wanted) {
                        self.lenient(rest, element);
                    }
                }
            }
        }
    }

    /// `a.b` is the member `b` of `a` or, where there is none, the member `a.b`.
    fn by_name(&mut self, hops: &[Hop], object: &'a [u8]) {
        let before = self.found.len();
        let mut joined = String::new();
        for (index, name) in leading_names(hops).enumerate() {
            joined += name;
            match self.member(object, &joined) {
                Some(child) => self.lenient(&hops[index + 1..], child),
                None if joined == "#text" => {
                    self.missed_text |= has_text(&Outline::of(object), object)
                }
                None => {}
            }
            if self.found.len() > before {
                return;
            }
            joined.push('.');
        }
    }
}

/// Whether what `xml2json` wrote for an element has text at any depth.
fn has_text(outline: &Outline, value: &[u8]) -> bool {
    if !raw::is_object(value) && !raw::is_array(value) {
        return text::of(value).is_some_and(|text| !text.trim_ascii().is_empty());
    }
    let members = outline.members(value).filter(|(name, _)| !name.starts_with(b"@"));
    outline.elements(value).chain(members.map(|own| own.1)).any(|child| has_text(outline, child))
}
