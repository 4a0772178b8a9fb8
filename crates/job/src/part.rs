//! One of the files that a job's result consists of.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::local_shuffle::SortedRun;

pub const PART_PREFIX: &str = "part-";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// From the output folder, through those of its partition.
    pub path: String,
    pub rows: u64,
    pub bytes: u64,
    /// Which of a table's loads wrote it, from 0.
    pub run: u32,
    /// Where it is, while that is on this machine.
    #[serde(skip)]
    pub file: PathBuf,
    /// In its place, if it is for the local engine's shuffle.
    #[serde(skip)]
    pub sorted_runs: Vec<SortedRun>,
}

impl Part {
    /// With a slash at its end, or empty.
    pub fn folder(&self) -> &str {
        folder_of(&self.path)
    }
}

pub fn is_part(path: &str) -> bool {
    path[folder_of(path).len()..].starts_with(PART_PREFIX)
}

pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

pub fn files(parts: Vec<Part>) -> Vec<PathBuf> {
    parts.into_iter().map(|part| part.file).collect()
}
