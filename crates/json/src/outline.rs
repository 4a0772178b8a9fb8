//! For a walk through a whole value. Finding each item's end afresh would read the bytes of a deep
//! value once for each level above them.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::recover::{Mark, marks};
use crate::{raw, vector};

/// Up to this depth, reading again is the cheaper way.
const SHALLOW: usize = 8;
/// A length is kept only if it saves reading so many bytes, which bounds the memory.
const WORTH_KEEPING: usize = 128;

/// The lengths of a raw value's larger objects and arrays, by their addresses.
#[derive(Default)]
pub struct Outline(HashMap<usize, usize>);

impl Outline {
    pub fn of(value: &[u8]) -> Self {
        let mut lengths = HashMap::new();
        let is_shallow = || vector::value(value, 0, value[0], vector::DEPTH - SHALLOW).is_some();
        if value.len() < 4 * WORTH_KEEPING || is_shallow() {
            return Self(lengths);
        }
        // For each open bracket: its place, and how many bytes inside need not be read again.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for (at, mark) in marks(value) {
            if let Mark::Open(_) = mark {
                open.push((at, 0));
            } else if let Some((start, mut saved)) = open.pop() {
                if at - start - saved >= WORTH_KEEPING {
                    lengths.insert(value[start..].as_ptr().addr(), at + 1 - start);
                    saved = at - start;
                }
                open.last_mut().into_iter().for_each(|parent| parent.1 += saved);
            }
        }
        Self(lengths)
    }

    /// Like [`raw::elements`], for a part of the value that was outlined.
    pub fn elements<'a>(&self, value: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        raw::elements_by(value, |rest| self.len(rest))
    }

    /// Like [`raw::members`].
    pub fn members<'a>(&self, value: &'a [u8]) -> impl Iterator<Item = (Cow<'a, [u8]>, &'a [u8])> {
        raw::members_by(value, |rest| self.len(rest))
    }

    fn len(&self, bytes: &[u8]) -> Option<usize> {
        if self.0.is_empty() || !matches!(bytes[0], b'{' | b'[') {
            return raw::len(bytes);
        }
        let (mut at, mut depth) = (0, 0);
        while at == 0 || depth > 0 {
            at += match bytes.get(at)? {
                b'{' | b'[' => {
                    self.0.get(&bytes[at..].as_ptr().addr()).copied().unwrap_or_else(|| {
                        depth += 1;
                        1
                    })
                }
                b'"' => raw::len(&bytes[at..])?,
                other => {
                    depth -= usize::from(matches!(other, b'}' | b']'));
                    1
                }
            };
        }
        Some(at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_finds_the_items_that_reading_does() {
        let deep = format!("{}1{}", r#"[{}, "]\"", "#.repeat(200), ",[2]]".repeat(200));
        let (outline, mut value) = (Outline::of(deep.as_bytes()), deep.as_bytes());
        assert!(!outline.0.is_empty());
        while raw::is_array(value) {
            let elements = Vec::from_iter(outline.elements(value));
            assert_eq!(elements, Vec::from_iter(raw::elements(value)));
            value = elements[2];
        }
    }
}
