//! Which files and members a run reads, going by their names.

use globset::{GlobBuilder, GlobMatcher, GlobSet, GlobSetBuilder};

use crate::codec::{bare_name, has_ending};
use crate::{Error, Provenance, Result};

/// Beside a result of the driver's `--to`.
pub const REJECTS_SUFFIX: &str = ".rejects.jsonl";
/// In an output folder: the names of its columns as one row, and its bad records.
pub const COLUMNS_FILE: &str = "_columns";
pub const REJECTS_FILE: &str = "_rejects.jsonl";
/// What the names of a run's temporary files and folders start with.
pub const TEMPORARY_PREFIX: &str = ".howdah-";
pub const MANIFEST_FILE: &str = "_manifest.json";
/// On a remote store, while a load is being committed.
pub const NEXT_MANIFEST_FILE: &str = "_manifest.next.json";
pub const NEXT_REJECTS_FILE: &str = "_rejects.next.jsonl";
/// In a folder of related tables: where each path goes, and the statements that create them.
pub const SCHEMA_FILE: &str = "_schema.json";
pub const STATEMENTS_FILE: &str = "_create.sql";
/// Hadoop's mark of a folder that is whole.
pub const SUCCESS_FILE: &str = "_SUCCESS";
/// What Hive writes in a partition's folder name for null.
pub const NULL_PARTITION: &[u8] = b"__HIVE_DEFAULT_PARTITION__";
const MARKERS: [&str; 9] = [
    SCHEMA_FILE,
    STATEMENTS_FILE,
    SUCCESS_FILE,
    "_temporary",
    COLUMNS_FILE,
    REJECTS_FILE,
    MANIFEST_FILE,
    NEXT_MANIFEST_FILE,
    NEXT_REJECTS_FILE,
];
const ARCHIVES: [&str; 7] = [".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"];
/// The endings of what commonly lies beside data, and is no archive of it.
const FAMILIAR: [&str; 16] = [
    ".xml", ".xsd", ".dtd", ".json", ".jsonl", ".csv", ".tsv", ".txt", ".md", ".log", ".html",
    ".pdf", ".png", ".jpg", ".xlsx", ".parquet",
];

/// As Hadoop's readers do, a run passes over names that start with `_` or `.`.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.']) || name.ends_with(REJECTS_SUFFIX)
}

/// Whether a hidden name is one of Hadoop's or our own. Leaving those out needs no mention.
pub fn is_marker(name: &str) -> bool {
    let is_checksum = name.starts_with('.') && name.ends_with(".crc");
    MARKERS.contains(&name) || name.starts_with(TEMPORARY_PREFIX) || is_checksum
}

/// Whether a name says that the file is compressed or an archive.
pub fn is_named_as_packed(name: &str) -> bool {
    bare_name(name) != name || is_named_as_archive(name)
}

pub fn is_named_as_archive(name: &str) -> bool {
    ARCHIVES.iter().any(|ending| has_ending(bare_name(name), ending))
}

pub fn has_familiar_ending(name: &str) -> bool {
    FAMILIAR.iter().any(|ending| has_ending(bare_name(name), ending))
}

/// `--only`, of the driver and of a tool. A name must match a glob of each.
#[derive(Clone, Default)]
pub struct Only {
    flags: Vec<GlobSet>,
    /// The parts of the globs that ask for hidden names.
    spelt: Vec<GlobMatcher>,
    /// What comes before each `/` in the globs, which may be an archive under any name.
    holders: Vec<GlobMatcher>,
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
                for (end, _) in glob.rmatch_indices('/').filter(|(end, _)| *end > 0) {
                    let holder = compile(&format!("**/{}", glob[..end].trim_start_matches('/')));
                    let is_specific = !glob[..end].ends_with('*');
                    only.holders
                        .extend(holder.ok().filter(|_| is_specific).map(|it| it.compile_matcher()));
                }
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

    /// Whether a file is worth opening. Among many, only its name or a glob can say that it is
    /// an archive: `feed.zip.part` and `report.xlsx` are zips too, but not to be read.
    pub fn may_hold(&self, name: &str, provenance: Provenance) -> bool {
        provenance != Provenance::OneOfMany
            || self.picks(name)
            || is_named_as_archive(name)
            || self.holders.iter().any(|glob| glob.is_match(name))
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
    fn only_the_exact_names_are_markers() {
        assert!(
            ["_SUCCESS", "_temporary", ".part-00000.crc", ".howdah-x1"].into_iter().all(is_marker)
        );
        let data = ["_temporary.json", "_columns.csv", "_rejects_q1.csv", "_SUCCESSES", "_a.crc"];
        assert!(!data.into_iter().any(is_marker));
    }

    #[test]
    fn a_glob_can_say_that_a_file_is_an_archive() {
        let opens = |glob: &str, name| {
            Only::new(&[vec![glob.into()]]).unwrap().may_hold(name, Provenance::OneOfMany)
        };
        assert!(opens("*.xml", "in/a.zip") && opens("*.dat/*.xml", "in/a.dat"));
        assert!(!opens("*.xml", "in/a.zip.part") && !opens("**/*.xml", "in/a.xlsx"));
    }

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
