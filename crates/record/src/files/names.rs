//! Which files and members a run reads, going by their names.

use globset::{GlobBuilder, GlobMatcher, GlobSet, GlobSetBuilder};

use crate::codec::{bare_name, has_ending};
use crate::{Error, Provenance, Result};

/// Beside a result of the driver's `--to`.
pub const REJECTS_SUFFIX: &str = ".rejects.jsonl";
const MARKERS: [&str; 6] = ["_SUCCESS", "_temporary", "_logs", "_rejects", ".howdah-", "_columns"];
const ARCHIVES: [&str; 7] = [".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"];

/// As Hadoop's readers do, a run passes over names that start with `_` or `.`.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.']) || name.ends_with(REJECTS_SUFFIX)
}

/// Whether a hidden name is one of Hadoop's or our own. Leaving those out needs no mention.
pub fn is_marker(name: &str) -> bool {
    MARKERS.iter().any(|start| name.starts_with(start)) || name.ends_with(".crc")
}

pub fn is_named_as_archive(name: &str) -> bool {
    ARCHIVES.iter().any(|ending| has_ending(bare_name(name), ending))
}

/// `--only`, of the driver and of a tool. A name must match a glob of each.
#[derive(Clone, Default)]
pub struct Only {
    flags: Vec<GlobSet>,
    /// The parts of the globs that ask for hidden names.
    spelt: Vec<GlobMatcher>,
}

impl Only {
    pub fn new(flags: &[Vec<String>]) -> Result<Self> {
        let invalid = |error: globset::Error| Error::usage(error.to_string()).about("--only");
        let compile = |glob: &str| {
            GlobBuilder::new(glob)
                .case_insensitive(true)
                .literal_separator(true)
                .build()
                .map_err(invalid)
        };
        let mut only = Self::default();
        for globs in flags.iter().filter(|globs| !globs.is_empty()) {
            let mut set = GlobSetBuilder::new();
            for glob in globs.iter().map(|glob| glob.trim_start_matches("./")) {
                let members = if is_named_as_archive(glob) { "/**" } else { "" };
                set.add(compile(&format!("**/{}{members}", glob.trim_start_matches('/')))?);
                for part in glob.split('/').filter(|part| is_hidden(part)) {
                    only.spelt.push(compile(part)?.compile_matcher());
                }
            }
            only.flags.push(set.build().map_err(invalid)?);
        }
        Ok(only)
    }

    pub fn is_empty(&self) -> bool {
        self.flags.is_empty()
    }

    pub fn picks(&self, name: &str) -> bool {
        self.flags.iter().all(|globs| globs.is_match(name) || globs.is_match(bare_name(name)))
    }

    /// Whether a file is worth opening. Among many, only its name can say that it is an archive.
    pub fn may_hold(&self, name: &str, provenance: Provenance) -> bool {
        provenance != Provenance::OneOfMany || self.picks(name) || is_named_as_archive(name)
    }

    pub(crate) fn spells(&self, hidden: &str) -> bool {
        self.spelt.iter().any(|glob| glob.is_match(hidden))
    }

    /// Refuses a run that has read no file because of the flag.
    pub fn check_total(&self, files: u64) -> Result<()> {
        if files > 0 || self.is_empty() {
            return Ok(());
        }
        let advice = "it is held against the end of each name, as in '*.xml' or 'data/*.csv'";
        Error::refusal("--only picks no file and no member of an archive", advice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_is_held_against_the_last_names_in_any_case() {
        for (glob, name, expected) in [
            ("*.xml", "/in/a.zip/B.XML.gz", true),
            ("*.xml", "hdfs:///in.xml/b.csv", false),
            ("stops.*", "stops.zip/trips.txt", false),
            ("stops.zip", "in/stops.zip/d/trips.txt", true),
            ("d/*.txt", "a.tar/d/trips.txt", true),
            ("d/*.txt", "a.tar/d/old/trips.txt", false),
            ("*.{csv,tsv}", "a.tsv", true),
        ] {
            assert_eq!(
                Only::new(&[vec![glob.into()]]).unwrap().picks(name),
                expected,
                "{glob} {name}"
            );
        }
    }
}
