//! The input files that a manifest lists, by which `--append` tells the new ones.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use howdah_hadoop::uri::split_uri;
use howdah_record::{Error, FileTally, Result};
use serde::{Deserialize, Serialize};

use crate::part::folder_of;
use crate::{InputFile, Location};

/// An input file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loaded {
    pub path: String,
    pub bytes: u64,
    /// Since 1970.
    pub modified_ns: i64,
    #[serde(flatten)]
    pub tally: FileTally,
    pub run: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_right_side: bool,
}

impl Loaded {
    /// The files under paths that do not depend on the current folder or on links.
    pub fn all(files: &[InputFile]) -> impl Iterator<Item = Self> {
        let mut last_folder = None::<(PathBuf, PathBuf)>;
        files.iter().map(move |file| {
            let path = match file.location() {
                Location::Remote(uri) => uri,
                Location::Local(path) => {
                    let folder = path.parent().unwrap_or(&path);
                    last_folder.take_if(|(last, _)| last != folder);
                    let real =
                        || Path::new(".").join(folder).canonicalize().unwrap_or(folder.into());
                    let (_, real) = last_folder.get_or_insert_with(|| (folder.into(), real()));
                    let path = real.join(path.file_name().unwrap_or_default()).into_os_string();
                    path.into_string()
                        .unwrap_or_else(|odd| odd.as_bytes().escape_ascii().to_string())
                }
            };
            Self { path, bytes: file.size, modified_ns: file.modified_ns, ..Self::default() }
        })
    }

    /// Equal for two paths of one file. `hdfs:///a` is the usual way to write `hdfs://namenode/a`.
    pub fn identity(&self) -> (bool, &str) {
        let is_hdfs = self.path.starts_with("hdfs:");
        (is_hdfs, if is_hdfs { split_uri(&self.path).1 } else { &self.path })
    }

    pub fn content(&self) -> (u64, i64) {
        (self.bytes, self.modified_ns)
    }

    /// What stays the same when a file is moved to another folder.
    pub fn looks(&self) -> (&str, (u64, i64)) {
        (&self.path[folder_of(&self.path).len()..], self.content())
    }
}

/// Drops the files that have been loaded. One that has changed or been moved since is an error.
pub fn keep_new_files(files: &mut Vec<InputFile>, table: &[Loaded]) -> Result<()> {
    let loaded = table.iter().filter(|input| !input.is_right_side);
    let mut absent = HashMap::<_, _>::from_iter(loaded.map(|input| (input.identity(), input)));
    let listed = Vec::from_iter(Loaded::all(files));
    let before = Vec::from_iter(listed.iter().map(|now| absent.remove(&now.identity())));
    let absent = HashMap::<_, _>::from_iter(absent.values().map(|it| (it.looks(), &it.path)));
    for ((now, before), InputFile { name, .. }) in listed.iter().zip(&before).zip(&*files) {
        let (problem, advice) = match (before, absent.get(&now.looks())) {
            (Some(before), _) if before.content() != now.content() => (
                "it has changed since it was loaded".into(),
                "put it back as it was, or load the table afresh with --overwrite",
            ),
            (None, Some(path)) if now.bytes > 0 => (
                format!("it has the name, the size and the time of {path}, which was loaded"),
                "if it is that file, move it out of the input; if it is new, touch it",
            ),
            _ => continue,
        };
        return Err(Error::data(problem).advise(advice).in_file(name));
    }
    let mut are_new = before.iter().map(Option::is_none);
    files.retain(|_| are_new.next() == Some(true));
    Ok(())
}
