//! Following a path through raw JSON.

use howdah_json::{raw, text};

use crate::path::{Hop, Path, Rules, leading_names};
use crate::value::Value;

/// What `path`, less the hops that led to `from`, gives. `None` means that nothing is there,
/// not even a null.
pub fn follow<'a>(path: &Path, hops_taken: usize, from: &'a [u8]) -> Option<Value<'a>> {
    let hops = &path.hops[hops_taken..];
    let mut found = Vec::new();
    match &path.rules {
        Rules::Lenient => lenient(hops, from, &mut found),
        Rules::Strict => strict(hops, from, &mut found),
        Rules::Query(query) => found = query.matches(from),
    }
    match found[..] {
        [] => None,
        [only] if !always_lists(path) => Some(Value::from_json(only)),
        _ => Some(Value::List(found.into_iter().map(Value::from_json).collect())),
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

fn strict<'a>(hops: &[Hop], value: &'a [u8], found: &mut Vec<&'a [u8]>) {
    let Some((hop, rest)) = hops.split_first() else { return found.push(value) };
    let go_on = |child| strict(rest, child, found);
    match hop {
        Hop::Name(name) => raw::member(value, name).into_iter().for_each(go_on),
        Hop::Index(index) => raw::element(value, *index).into_iter().for_each(go_on),
        _ => {
            raw::elements(value).chain(raw::members(value).map(|(_, child)| child)).for_each(go_on)
        }
    }
}

fn lenient<'a>(hops: &[Hop], value: &'a [u8], found: &mut Vec<&'a [u8]>) {
    let Some((hop, rest)) = hops.split_first() else { return found.push(value) };
    let lone = (!raw::is_array(value) && !raw::is_null(value)).then_some(value);
    let elements = raw::elements(value).chain(lone);
    match hop {
        Hop::Name(_) if raw::is_array(value) => {
            elements.for_each(|element| lenient(hops, element, found))
        }
        Hop::Name(_) if raw::is_object(value) => by_name(hops, value, found),
        Hop::Name(name) if name == "#text" => elements.for_each(|text| lenient(rest, text, found)),
        Hop::Name(_) => {}
        Hop::Index(index) => {
            let element = raw::element(value, *index).or(lone.filter(|_| matches!(index, 0 | -1)));
            element.into_iter().for_each(|element| lenient(rest, element, found));
        }
        Hop::Every => elements.for_each(|element| lenient(rest, element, found)),
        Hop::Select(member, wanted) => {
            let is_wanted =
                |value: &&[u8]| text::of(value).is_some_and(|text| text == wanted.as_bytes());
            for element in elements {
                let mut candidates = Vec::new();
                lenient(member, element, &mut candidates);
                if candidates.iter().any(is_wanted) {
                    lenient(rest, element, found);
                }
            }
        }
    }
}

/// `a.b` is the member `b` of `a` or, where there is none, the member `a.b`.
fn by_name<'a>(hops: &[Hop], object: &'a [u8], found: &mut Vec<&'a [u8]>) {
    let before = found.len();
    let mut joined = String::new();
    for (index, name) in leading_names(hops).enumerate() {
        joined += name;
        if let Some(child) = raw::member(object, &joined) {
            lenient(&hops[index + 1..], child, found);
        }
        if found.len() > before {
            return;
        }
        joined.push('.');
    }
}
