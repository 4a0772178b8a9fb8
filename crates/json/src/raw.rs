//! Looking inside a raw value.

use std::borrow::Cow;

use howdah_record::Ahead;
use howdah_scan::skip_space;

use crate::{extent, text, vector};

pub fn is_object(value: &[u8]) -> bool {
    value.first() == Some(&b'{')
}

pub fn is_array(value: &[u8]) -> bool {
    value.first() == Some(&b'[')
}

pub fn is_null(value: &[u8]) -> bool {
    value.first() == Some(&b'n')
}

/// What stands between a string's quotes.
pub fn string_body(value: &[u8]) -> Option<&[u8]> {
    value.strip_prefix(b"\"")?.strip_suffix(b"\"")
}

/// The names and values of an object or the elements of an array, in one row.
fn items(container: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut separator = 0;
    std::iter::from_fn(move || {
        let start = skip_space(container, separator + 1);
        if start + 1 >= container.len() {
            return None;
        }
        let general =
            || Some(start + extent::value_len(&container[start..], Ahead::Nothing).ok()??);
        let end = vector::skip(container, start).or_else(general)?;
        separator = skip_space(container, end);
        Some(&container[start..end])
    })
}

/// An array's elements, and none for any other value.
pub fn elements(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    items(if is_array(value) { value } else { &[] })
}

/// An object's names and values, and none for any other value.
pub fn members(value: &[u8]) -> impl Iterator<Item = (Cow<'_, [u8]>, &[u8])> {
    let mut items = items(if is_object(value) { value } else { &[] });
    std::iter::from_fn(move || Some((text::decode(string_body(items.next()?)?), items.next()?)))
}

/// Of two members with one name the last counts, as in JavaScript, Python and jq.
pub fn member<'a>(value: &'a [u8], name: &str) -> Option<&'a [u8]> {
    members(value).filter(|(key, _)| **key == *name.as_bytes()).last().map(|(_, value)| value)
}

/// A negative index counts from the end.
pub fn element(value: &[u8], index: i64) -> Option<&[u8]> {
    let from_start = if index < 0 { elements(value).count() as i64 + index } else { index };
    elements(value).nth(usize::try_from(from_start).ok()?)
}
