use std::rc::Rc;

use bstr::ByteSlice;
use clap::ValueEnum;
use howdah_json::With;

use crate::RecordPath;
use crate::entities::Entities;
use crate::tree::{Kind, Tree};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Empty for each top-level element.
    pub records: Vec<RecordPath>,
    pub withs: Vec<With>,
    pub unwrap: bool,
    pub trim: bool,
    pub strip_namespaces: bool,
    pub arrays: Names,
    pub raw: Names,
    pub text: Names,
    pub types: Vec<(Names, Type)>,
    /// The names above that need not match anything.
    pub optional: Vec<String>,
    /// Those that the user has declared for every document.
    pub entities: Rc<Entities>,
    pub style: Style,
    /// A record that seems to have been cut short is given up early.
    pub skips_bad: bool,
    /// The most nodes that a record may have, if that is above the usual limit.
    pub most_nodes: usize,
}

impl Options {
    /// Every name or path that picks nodes inside a record, with its flag.
    pub(crate) fn paths(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let plain = [("--array", &self.arrays), ("--raw", &self.raw), ("--text", &self.text)];
        let flags = plain.into_iter().chain(self.types.iter().map(|(names, _)| ("--type", names)));
        flags.flat_map(|(flag, names)| names.0.iter().map(move |path| (flag, path)))
    }
}

/// Element names, and attribute names after an `@`. One without a prefix matches under any. Inside
/// a record, a name may follow those of the elements round it, with dots between.
#[derive(Clone, Debug, Default)]
pub struct Names(pub Vec<String>);

impl Names {
    /// Whether one of them is this, taking them as bare names.
    #[inline]
    pub fn has_element(&self, name: &[u8]) -> bool {
        self.0.iter().any(|wanted| is_called(name, wanted))
    }

    #[inline]
    pub(crate) fn has_node(&self, tree: &Tree, node: usize) -> bool {
        self.0.iter().any(|path| is_named(path, tree, node))
    }
}

/// A wanted name without a prefix matches under any.
#[inline]
pub fn is_called(name: &[u8], wanted: &str) -> bool {
    let prefix = name.strip_suffix(wanted.as_bytes());
    prefix.is_some_and(|prefix| prefix.last_byte().is_none_or(|last| last == b':'))
}

/// A dot may also be part of a name, so the path is taken apart by the names that the tree has.
pub fn is_named(path: &str, tree: &Tree, node: usize) -> bool {
    let name = tree.name(node);
    let mark = if tree.nodes[node].kind == Kind::Attribute { "@" } else { "" };
    let locals =
        name.bytes().enumerate().filter(|(_, byte)| *byte == b':').map(|(at, _)| &name[at + 1..]);
    let mut outers = [name]
        .into_iter()
        .chain(locals)
        .filter_map(|name| path.strip_suffix(name)?.strip_suffix(mark));
    outers.any(|outer| match (outer.strip_suffix('.'), tree.parent(node)) {
        (Some(outer), Some(parent)) => is_named(outer, tree, parent),
        _ => outer.is_empty(),
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Style {
    #[default]
    Howdah,
    Xmltodict,
    OrgJson,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Number,
    Boolean,
}
