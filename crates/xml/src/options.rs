use bstr::ByteSlice;
use clap::ValueEnum;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Empty for each top-level element.
    pub records: Names,
    pub unwrap: bool,
    pub trim: bool,
    pub strip_namespaces: bool,
    pub arrays: Names,
    pub raw: Names,
    pub types: Vec<(Names, Type)>,
    pub style: Style,
    /// A record that seems to have been cut short is given up early.
    pub skips_bad: bool,
}

/// Element names, and attribute names after an `@`. One without a prefix matches under any.
#[derive(Clone, Debug, Default)]
pub struct Names(pub Vec<String>);

impl Names {
    #[inline]
    pub fn has_element(&self, name: &[u8]) -> bool {
        self.0.iter().any(|wanted| matches(wanted, name))
    }

    pub fn has_attribute(&self, name: &[u8]) -> bool {
        self.0
            .iter()
            .filter_map(|wanted| wanted.strip_prefix('@'))
            .any(|wanted| matches(wanted, name))
    }
}

#[inline]
fn matches(wanted: &str, name: &[u8]) -> bool {
    name.strip_suffix(wanted.as_bytes())
        .is_some_and(|prefix| prefix.last_byte().is_none_or(|last| last == b':'))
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
