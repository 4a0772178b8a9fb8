//! Which files an input of the driver names. The rule is the same for a folder and a glob, local or remote.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobMatcher};

use super::{is_hidden, is_marker};
use crate::{Error, Result};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

pub struct Pattern {
    /// The path up to its first wildcard.
    pub root: PathBuf,
    /// The rest, a name at a time.
    globs: Vec<GlobMatcher>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// The pattern names neither this nor anything in it.
    Outside,
    Marker,
    Hidden,
    /// The pattern may name something in this folder.
    OnTheWay,
    Read,
}

impl Pattern {
    /// What exists on this machine under that very name has no wildcards.
    pub fn parse(path: &Path) -> Result<Self> {
        let exists = path.symlink_metadata().is_ok();
        let is_plain = |name: &&OsStr| exists || !name.to_string_lossy().contains(WILDCARDS);
        let compile = |name: &OsStr| match Glob::new(&name.to_string_lossy()) {
            Ok(glob) => Ok(glob.compile_matcher()),
            Err(error) => Err(Error::usage(error.to_string())),
        };
        let globs = path.iter().skip_while(is_plain).map(compile).collect::<Result<_>>()?;
        Ok(Self { root: path.iter().take_while(is_plain).collect(), globs })
    }

    pub fn has_wildcards(&self) -> bool {
        !self.globs.is_empty()
    }

    /// For a path below the root.
    pub fn fate(&self, relative: &Path) -> Fate {
        match reach(&self.globs, &Vec::from_iter(relative)) {
            Fate::Outside => Fate::Outside,
            reached => self.concealment(relative).unwrap_or(reached),
        }
    }

    /// Why a path below the root is left out even if it matches. What the user spelt is not.
    pub fn concealment(&self, relative: &Path) -> Option<Fate> {
        let spelling = || self.globs.iter().filter(|glob| is_hidden(glob.glob().glob()));
        let mut names = relative.iter().map(OsStr::to_string_lossy);
        let name =
            names.find(|name| is_hidden(name) && !spelling().any(|it| it.is_match(&**name)))?;
        Some(if is_marker(&name) { Fate::Marker } else { Fate::Hidden })
    }
}

fn reach(globs: &[GlobMatcher], names: &[&OsStr]) -> Fate {
    match (globs, names) {
        ([], _) => Fate::Read,
        (_, []) => Fate::OnTheWay,
        ([glob, later @ ..], [_, below @ ..]) if glob.glob().glob() == "**" => {
            reach(later, names).max(reach(globs, below))
        }
        ([glob, later @ ..], [name, below @ ..]) if glob.is_match(name) => reach(later, below),
        _ => Fate::Outside,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_passes_over_what_a_folder_does_unless_it_is_spelt() {
        for (pattern, path, fate) in [
            ("in", "a/b.txt", Fate::Read),
            ("in", "a/_b.txt", Fate::Hidden),
            ("in", "a/_SUCCESS", Fate::Marker),
            ("in", "x.tsv.rejects.jsonl", Fate::Hidden),
            ("in/*.rejects.jsonl", "x.tsv.rejects.jsonl", Fate::Read),
            ("in/*/*.txt", "2024", Fate::OnTheWay),
            ("in/*/*.txt", "2024/a.csv", Fate::Outside),
            ("in/*/*.txt", ".snapshot/a.txt", Fate::Hidden),
            ("in/*/_*.txt", "2024/_a.txt", Fate::Read),
            ("in/2*", "2024/deep/a", Fate::Read),
            ("in/**/*.txt", "a/b/c.txt", Fate::Read),
            ("in/**/*.txt", "c.txt", Fate::Read),
        ] {
            let pattern = Pattern::parse(Path::new(pattern)).unwrap();
            assert_eq!(
                (&*pattern.root, pattern.fate(Path::new(path))),
                (Path::new("in"), fate),
                "{path}"
            );
        }
    }
}
