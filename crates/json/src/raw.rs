//! Looking inside a raw value.

use std::borrow::Cow;

use howdah_record::Ahead;
use howdah_scan::skip_space;

use crate::{extent, text, vector};

#[inline]
pub fn is_object(value: &[u8]) -> bool {
    value.first() == Some(&b'{')
}

#[inline]
pub fn is_array(value: &[u8]) -> bool {
    value.first() == Some(&b'[')
}

#[inline]
pub fn is_null(value: &[u8]) -> bool {
    value.first() == Some(&b'n')
}

/// What stands between a string's quotes.
#[inline]
pub fn string_body(value: &[u8]) -> Option<&[u8]> {
    value.strip_prefix(b"\"")?.strip_suffix(b"\"")
}

/// Whether the bytes are exactly one value.
pub fn is_valid(bytes: &[u8]) -> bool {
    len(bytes) == Some(bytes.len())
}

/// The length of the valid value that `bytes` starts with.
#[inline]
pub(crate) fn len(bytes: &[u8]) -> Option<usize> {
    vector::skip(bytes, 0).or_else(|| extent::value_len(bytes, Ahead::Nothing).ok()?)
}

/// The names and values of an object or the elements of an array, in one row.
fn items(container: &[u8], len: impl Fn(&[u8]) -> Option<usize>) -> impl Iterator<Item = &[u8]> {
    let mut separator = 0;
    std::iter::from_fn(move || item_after(container, &mut separator, &len))
}

/// For a caller that cannot keep a borrow between items. `separator` starts at 0.
pub fn next_item<'a>(container: &'a [u8], separator: &mut usize) -> Option<&'a [u8]> {
    item_after(container, separator, len)
}

#[inline]
fn item_after<'a>(
    container: &'a [u8],
    separator: &mut usize,
    len: impl Fn(&[u8]) -> Option<usize>,
) -> Option<&'a [u8]> {
    let start = skip_space(container, *separator + 1);
    if start + 1 >= container.len() {
        return None;
    }
    let end = start + len(&container[start..])?;
    *separator = skip_space(container, end);
    Some(&container[start..end])
}

/// An array's elements, and none for any other value.
pub fn elements(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    elements_by(value, len)
}

pub(crate) fn elements_by(
    value: &[u8],
    len: impl Fn(&[u8]) -> Option<usize>,
) -> impl Iterator<Item = &[u8]> {
    items(if is_array(value) { value } else { &[] }, len)
}

/// An array's elements, with those of the arrays inside it in their place. Any other value is its
/// own only one.
pub fn flattened(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_lone = !is_array(rest);
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(|byte| !b"[], \t\r\n".contains(byte))?..];
        rest.split_off(..if is_lone { rest.len() } else { len(rest)? })
    })
}

/// An object's names and values, and none for any other value.
pub fn members(value: &[u8]) -> impl Iterator<Item = (Cow<'_, [u8]>, &[u8])> {
    members_by(value, len)
}

pub(crate) fn members_by(
    value: &[u8],
    len: impl Fn(&[u8]) -> Option<usize>,
) -> impl Iterator<Item = (Cow<'_, [u8]>, &[u8])> {
    let mut items = items(if is_object(value) { value } else { &[] }, len);
    std::iter::from_fn(move || Some((text::decode(string_body(items.next()?)?), items.next()?)))
}

/// A negative index counts from the end.
pub fn element(value: &[u8], index: i64) -> Option<&[u8]> {
    let from_start = if index < 0 { elements(value).count() as i64 + index } else { index };
    elements(value).nth(usize::try_from(from_start).ok()?)
}
