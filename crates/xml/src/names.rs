//! How a name or a path in a flag picks elements and attributes.

use bstr::ByteSlice;

/// Element names, and attribute names after an `@`. One without a prefix matches under any. Inside
/// a record, a name may follow those of the elements round it, with dots between.
#[derive(Clone, Debug, Default)]
pub struct Names(pub Vec<String>);

impl Names {
    #[inline]
    pub(crate) fn has<'a>(&self, node: impl Ancestry<'a>) -> bool {
        self.0.iter().any(|path| is_named(path, node.clone()))
    }
}

#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub name: &'a str,
    pub is_attribute: bool,
}

/// An element or an attribute, and then the elements round it as far as its record.
pub trait Ancestry<'a>: Iterator<Item = Label<'a>> + Clone {}

impl<'a, T: Iterator<Item = Label<'a>> + Clone> Ancestry<'a> for T {}

/// A wanted name without a prefix matches under any.
#[inline]
pub fn is_called(name: &[u8], wanted: &str) -> bool {
    let prefix = name.strip_suffix(wanted.as_bytes());
    prefix.is_some_and(|prefix| prefix.last_byte().is_none_or(|last| last == b':'))
}

/// A dot may also be part of a name, so the path is taken apart by the names that the tree has.
pub fn is_named<'a>(path: &str, mut node: impl Ancestry<'a>) -> bool {
    let Some(Label { name, is_attribute }) = node.next() else { return false };
    let mark = if is_attribute { "@" } else { "" };
    let locals =
        name.bytes().enumerate().filter(|(_, byte)| *byte == b':').map(|(at, _)| &name[at + 1..]);
    let mut outers = [name]
        .into_iter()
        .chain(locals)
        .filter_map(|name| path.strip_suffix(name)?.strip_suffix(mark));
    outers.any(|outer| {
        outer.strip_suffix('.').map_or(outer.is_empty(), |outer| is_named(outer, node.clone()))
    })
}
