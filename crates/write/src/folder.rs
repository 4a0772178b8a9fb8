//! `xmlwrap --into`: numbered documents, none of which appears before all are whole.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use howdah_record::files::TEMPORARY_PREFIX;
use howdah_record::{Error, Output, Result};
use tempfile::TempPath;

pub struct Folder {
    path: PathBuf,
    may_overwrite: bool,
    staged: Vec<(TempPath, PathBuf)>,
}

impl Folder {
    pub fn new(path: PathBuf, may_overwrite: bool) -> Self {
        Self { path, may_overwrite, staged: Vec::new() }
    }

    /// How many documents it has been given.
    pub(crate) fn count(&self) -> usize {
        self.staged.len()
    }

    /// The documents of an earlier run whose names had this stem.
    fn earlier(&self, stem: &str) -> Vec<PathBuf> {
        let is_ours = |path: &PathBuf| {
            let name = path
                .file_name()
                .and_then(|name| name.to_str()?.strip_prefix(stem)?.strip_suffix(".xml"));
            name.and_then(|it| it.strip_prefix('-'))
                .is_some_and(|it| it == "index" || it.parse::<u64>().is_ok())
        };
        let mut found = Vec::from_iter(
            self.path
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.path())
                .filter(is_ours),
        );
        found.sort();
        found
    }

    pub(crate) fn check_vacant(&self, stem: &str) -> Result<()> {
        match self.earlier(stem).last().filter(|_| !self.may_overwrite) {
            Some(path) => {
                Err(Error::usage(format!("{} exists; --overwrite replaces it", path.display())))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn stage(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        let stage = |folder: &Path| {
            fs::create_dir_all(folder)?;
            // A web server must be able to read it, as far as the umask allows.
            let (mut builder, mode) = (tempfile::Builder::new(), Permissions::from_mode(0o666));
            let mut file =
                builder.prefix(TEMPORARY_PREFIX).permissions(mode).tempfile_in(folder)?;
            write(file.as_file_mut()).map(|()| file.into_temp_path())
        };
        let destination = self.path.join(name);
        self.staged
            .push((stage(&self.path).map_err(Error::io(destination.display()))?, destination));
        Ok(())
    }

    /// Gives the documents their names, in order, and lists them. An earlier run may have had more,
    /// and those would pass for this one's.
    pub(crate) fn publish(&mut self, stem: &str, out: &mut Output) -> Result<()> {
        self.check_vacant(stem)?;
        let mut stale = std::collections::BTreeSet::from_iter(self.earlier(stem));
        for (file, path) in self.staged.drain(..) {
            file.persist(&path).map_err(|failure| Error::io(path.display())(failure.error))?;
            writeln!(out.bytes, "{}", path.display())?;
            stale.remove(&path);
        }
        stale.iter().try_for_each(|path| fs::remove_file(path).map_err(Error::io(path.display())))
    }
}
