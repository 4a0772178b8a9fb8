//! A commit on a local disk: the whole new folder is built beside the old, and swapped with it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use howdah_record::files::{REJECTS_FILE, TEMPORARY_PREFIX, is_hidden, is_marker};
use howdah_record::{Error, Result};
use rustix::fs::{CWD, RenameFlags, renameat_with, syncfs};
use rustix::io::Errno;
use walkdir::WalkDir;

use super::{Holding, Table};
use crate::destination::imitate;
use crate::folder::{assemble, describe};
use crate::{Manifest, Run, manifest, tables};

/// Where the old folder waits for a moment, on a file system that cannot swap two.
fn aside(folder: &Path) -> PathBuf {
    let name = folder.file_name().unwrap_or_default().display();
    folder.with_file_name(format!("{TEMPORARY_PREFIX}old-{name}"))
}

/// Runs take turns for as long as this is open. The folder itself is replaced, so the lock is on
/// its parent.
fn take_turn(folder: &Path) -> io::Result<File> {
    let parent = File::open(folder.with_file_name(""))?;
    parent.lock()?;
    match (aside(folder).exists(), folder.exists()) {
        (true, false) => fs::rename(aside(folder), folder)?,
        (true, true) => fs::remove_dir_all(aside(folder))?,
        _ => {}
    }
    Ok(parent)
}

pub fn look(folder: &Path) -> Result<Holding> {
    if !folder.with_file_name("").exists() {
        return Ok(Holding::default());
    }
    take_turn(folder).map_err(Error::io(folder.display())).and_then(|_turn| list(folder))
}

fn list(folder: &Path) -> Result<Holding> {
    let mut holding = Holding::default();
    for entry in WalkDir::new(folder).into_iter().filter(|_| folder.exists()) {
        let found = entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())));
        let (metadata, full) = found.map_err(|error| Error::io(folder.display())(error.into()))?;
        let path = full.strip_prefix(folder).unwrap_or(&full).to_string_lossy();
        if manifest::is_manifest(&path) {
            holding.add_manifest(&full.to_string_lossy(), &mut File::open(&full)?)?;
        }
        holding.files.extend((!metadata.is_dir()).then(|| (path.into(), metadata.len())));
    }
    Ok(holding)
}

pub fn commit(
    table: &Table,
    folder: &Path,
    run: &Run,
    own: Manifest,
    rejects: Option<&Path>,
) -> Result<()> {
    let failed = || Error::io(format!("cannot write {}", table.name));
    let new = assemble(run, &own.parts)?;
    fs::create_dir_all(folder.with_file_name("")).map_err(failed())?;
    let turn = take_turn(folder).map_err(failed())?;
    let holding = list(folder)?;
    let next = table.successor(&holding, own)?;

    let old_rejects =
        Some(folder.join(REJECTS_FILE)).filter(|file| next.keeps_rejects() && file.exists());
    describe(&new, &next, &Vec::from_iter(old_rejects.as_deref().into_iter().chain(rejects)))?;
    next.mapping.iter().try_for_each(|it| tables::describe(&new, it, &table.folder))?;
    // The user's own hidden files stay, and so do the parts that this run has not replaced.
    let is_users = |path: &&String| {
        path.split('/').find(|name| is_hidden(name)).is_some_and(|name| !is_marker(name))
    };
    let kept =
        next.parts.iter().map(|part| &part.path).filter(|path| holding.files.contains_key(*path));
    let swap = || {
        for path in kept.chain(holding.files.keys().filter(is_users)) {
            fs::create_dir_all(new.join(path).with_file_name(""))?;
            fs::hard_link(folder.join(path), new.join(path))?;
        }
        copy_modes(folder, &new)?;
        // After a power cut, the manifest must not list what never reached the disk.
        syncfs(&turn)?;
        replace(folder, &new).and_then(|()| turn.sync_all())
    };
    swap().map_err(failed())
}

/// Gives each new folder the mode and the owner of the old one that it stands for.
fn copy_modes(old: &Path, new: &Path) -> io::Result<()> {
    for entry in WalkDir::new(new).into_iter().filter_entry(|entry| entry.file_type().is_dir()) {
        let folder = entry?.into_path();
        if let Ok(model) = old.join(folder.strip_prefix(new).unwrap_or(new)).metadata() {
            imitate(&folder, &model)?;
        }
    }
    Ok(())
}

/// Leaves the old folder where the new one was, for the janitor.
fn replace(folder: &Path, new: &Path) -> io::Result<()> {
    match renameat_with(CWD, new, CWD, folder, RenameFlags::EXCHANGE) {
        Err(Errno::NOENT) => fs::rename(new, folder),
        // NFS cannot swap. If this stops halfway, the next run's turn puts the old folder back.
        Err(Errno::INVAL | Errno::NOSYS) => {
            fs::rename(folder, aside(folder))?;
            fs::rename(new, folder).and_then(|()| fs::rename(aside(folder), new))
        }
        swapped => Ok(swapped?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_was_left_aside_comes_back() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("t");
        fs::create_dir(aside(&folder))
            .and_then(|()| fs::write(aside(&folder).join("part-0"), "ab"))
            .unwrap();
        assert_eq!(look(&folder).unwrap().files, [("part-0".into(), 2)].into());
    }
}
