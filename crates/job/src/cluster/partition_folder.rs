//! Where a task writes the parts of its partitions. An upload costs a JVM, so those for a remote
//! folder are gathered on the task's machine and go in one.

use std::fs;
use std::path::PathBuf;

use howdah_record::{Error, Result};
use tempfile::TempDir;

use crate::part::folder_of;
use crate::{Location, Storage};

pub struct PartitionFolder<'a> {
    target: &'a Location,
    local: PathBuf,
    _temporary: TempDir,
}

impl<'a> PartitionFolder<'a> {
    pub fn new(target: &'a Location) -> Result<Self> {
        let temporary = tempfile::tempdir()?;
        let local = match target {
            Location::Local(path) => path.clone(),
            Location::Remote(uri) => temporary.path().join(&uri[folder_of(uri).len()..]),
        };
        Ok(Self { target, local, _temporary: temporary })
    }

    pub fn create(&self, partition: &str, name: &str) -> Result<fs::File> {
        let folder = self.local.join(partition);
        fs::create_dir_all(&folder)
            .and_then(|()| fs::File::create(folder.join(name)))
            .map_err(Error::writing)
    }

    pub fn send(&self, storage: &Storage) -> Result<()> {
        if self.target.is_remote() && self.local.exists() {
            storage.fs(&["-mkdir", "-p", &self.target.uri()])?;
            storage.upload(&self.local, self.target)?;
        }
        Ok(())
    }
}
