//! What `xml2json`'s flags ask for.

use std::rc::Rc;

use clap::ValueEnum;
use howdah_json::With;

use crate::entities::Entities;
use crate::{Names, RecordPath};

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
