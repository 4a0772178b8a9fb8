//! Where a file is, and what a job knows of each of its inputs.

use std::io::Read;
use std::path::PathBuf;

use howdah_hadoop::framing::Split;
use howdah_hadoop::uri::split_uri;
use howdah_record::files::Exactly;
use howdah_record::{Error, Kind};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    Local(PathBuf),
    Remote(String),
}

impl Location {
    /// A plain path is always local, and so is a `file:` URI with no host.
    pub fn parse(text: &str) -> Self {
        let path = text.strip_prefix("file://").or(text.strip_prefix("file:"));
        match path.filter(|path| path.starts_with('/')) {
            None if text.contains("://") => Self::Remote(text.into()),
            path => Self::Local(path.unwrap_or(text).into()),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    pub fn join(&self, name: &str) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.join(name)),
            Self::Remote(uri) if uri.ends_with('/') => Self::Remote(format!("{uri}{name}")),
            Self::Remote(uri) => Self::Remote(format!("{uri}/{name}")),
        }
    }

    pub fn uri(&self) -> String {
        match self {
            Self::Local(path) => format!("file://{}", path.display()),
            Self::Remote(uri) => uri.clone(),
        }
    }
}

/// It is kept small, as a job may have millions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputFile {
    /// As the user knows it.
    pub name: String,
    /// Where the engine reads it, unless the name says that. Neighbours that share a place lie
    /// there one after another.
    elsewhere: Option<Box<Location>>,
    pub size: u64,
    /// Since 1970. Unlike the stamp, this stays when a file is restored or a disk is mounted anew.
    pub modified_ns: i64,
    /// Changes when the file is written to or replaced.
    pub stamp: u64,
    /// `None` if one task reads it all.
    pub split: Option<Box<Split>>,
}

impl InputFile {
    pub fn new(name: String, location: Location, size: u64, stamp: u64) -> Self {
        let elsewhere = (Location::parse(&name) != location).then(|| location.into());
        Self { name, elsewhere, size, modified_ns: 0, stamp, split: None }
    }

    pub fn location(&self) -> Location {
        self.elsewhere.as_deref().cloned().unwrap_or_else(|| Location::parse(&self.name))
    }

    /// For a remote file whose path has a colon: the innermost folder whose path has none.
    pub fn nameable_folder(&self) -> Option<&str> {
        let (authority, path) = split_uri(&self.name);
        let colon =
            path.find(':').filter(|_| authority.contains("://") && self.location().is_remote())?;
        Some(&self.name[..=authority.len() + path[..colon].rfind('/')?])
    }

    /// Whether the two lie one after the other in one file.
    pub fn shares_place_with(&self, other: &Self) -> bool {
        self.elsewhere.is_some() && self.elsewhere == other.elsewhere
    }

    pub fn move_to(&mut self, location: Location) {
        self.elsewhere = Some(location.into());
    }

    /// So many of its stored bytes. If they run out sooner, it has changed.
    pub fn exactly<R: Read>(&self, stored: R, len: u64) -> impl Read {
        Exactly(stored.take(len), || changed(&self.name))
    }
}

pub fn changed(name: &str) -> Error {
    let error = Error::new(Kind::Io, "it has changed since the job listed it").in_file(name);
    error.advise("run the job again once the file is complete")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_uri_with_another_scheme_than_file_is_remote() {
        for local in ["/a b", "file:/a b", "file:///a b"] {
            assert_eq!(Location::parse(local), Location::Local("/a b".into()));
        }
        assert_eq!(Location::parse("hdfs:///").join("a"), Location::Remote("hdfs:///a".into()));
    }
}
