//! A file that a tool reads besides its input, such as the table of a join.

use std::path::{Path, PathBuf};

/// Where to find it.
#[derive(Clone, Default)]
pub enum SideFile {
    #[default]
    AsNamed,
    At(PathBuf),
    /// The job is only being planned.
    Unread,
}

impl SideFile {
    /// Where to read the file of this name, unless it is not to be read.
    pub(crate) fn path<'a>(&'a self, named: &'a Path) -> Option<&'a Path> {
        match self {
            Self::AsNamed => Some(named),
            Self::At(path) => Some(path),
            Self::Unread => None,
        }
    }
}
