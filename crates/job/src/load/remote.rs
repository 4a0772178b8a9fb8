//! A commit on HDFS or an object store, which cannot swap two folders. The next manifest goes in
//! first and the parts after it, so that anyone can tell how far a commit came.

use std::fs;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use howdah_record::files::{
    COLUMNS_FILE, MANIFEST_FILE, NEXT_MANIFEST_FILE, NEXT_REJECTS_FILE, REJECTS_FILE, SCHEMA_FILE,
    STATEMENTS_FILE, SUCCESS_FILE,
};
use howdah_record::{Error, Kind, Result};

use super::{Holding, Table};
use crate::listing::remote_file;
use crate::storage::path_below;
use crate::{
    InputFile, Location, Manifest, Parts, Run, Storage, folder, manifest, merge, moves, say,
    staging, tables,
};

const LOCK: &str = ".howdah-lock";
const RENEWAL: Duration = Duration::from_secs(30);
/// A lock that is so much older than ours is a dead run's. Listings give times by the minute.
const STALE_SECONDS: u64 = 180;
/// A run that has not renewed its lock for so long may be about to lose it, and starts no step.
const LEASE: Duration = Duration::from_secs(100);

/// The files in a folder at any depth, each with its path from there.
fn list(storage: &Storage, folder: &str) -> Result<Vec<(String, InputFile)>> {
    let listed = storage.list_if_there(folder)?;
    let files = listed.lines().filter_map(remote_file);
    Ok(files.map(|file| (path_below(folder, &file.name), file)).collect())
}

fn hold(storage: &Storage, listed: Vec<(String, InputFile)>) -> Result<Holding> {
    let files = listed.iter().map(|(path, file)| (path.clone(), file.size)).collect();
    let mut holding = Holding { files, ..Holding::default() };
    let manifests = listed.into_iter().filter(|(path, _)| manifest::is_manifest(path));
    storage.read_each(&Vec::from_iter(manifests.map(|it| it.1)), &mut |file, bytes, _| {
        holding.add_manifest(&file.name, bytes)
    })?;
    Ok(holding)
}

pub fn look(storage: &Storage, folder: &str) -> Result<Holding> {
    hold(storage, list(storage, folder)?)
}

struct Commit<'a> {
    run: &'a Run,
    folder: Location,
    lock: String,
    /// When the lock was last written.
    renewed: Mutex<SystemTime>,
}

/// Without a `load`, this only finishes or undoes an earlier run's commit.
pub fn commit(
    table: &Table,
    folder: &str,
    run: &Run,
    load: Option<(Manifest, Parts, Option<&Path>)>,
) -> Result<()> {
    let load = match load {
        Some((own, parts, rejects)) => Some((stage_parts(run, folder, &own, parts)?, own, rejects)),
        None => None,
    };
    let name = run.scratch.file_name().unwrap_or_default().display();
    let (lock, renewed) = (format!("{LOCK}{name}"), SystemTime::now().into());
    let commit = Commit { run, folder: Location::parse(folder), lock, renewed };
    let mut holding = commit.take_turn()?;
    let (done, waiting) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let (_done, commit) = (done, &commit);
        scope.spawn(move || {
            while waiting.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                // If this keeps failing, the lease runs out.
                let _ = commit.check_lease().and_then(|()| commit.write_lock());
            }
        });
        if holding.next.is_some() {
            commit.settle(&holding)?;
            holding = look(&run.storage, folder)?;
        }
        let Some((staged, own, rejects)) = load else { return Ok(()) };
        let added = commit.add(&holding, table.successor(&holding, own)?, &staged, rejects);
        // What a failure has added is taken out again, if the store still answers.
        let settled = look(&run.storage, folder).and_then(|now| commit.settle(&now));
        let lacking = Error::new(Kind::Io, "its parts did not all arrive")
            .in_file(&table.name)
            .advise("run the job again");
        match settled {
            Ok(true) => Ok(()),
            settled => added.and(settled).and(Err(lacking)),
        }
    })
}

fn lost_turn() -> Error {
    Error::new(Kind::Io, "this run stalled, and lost its turn to commit").advise("run it again")
}

impl Commit<'_> {
    fn on_files<'a>(&self, words: &[&str], paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let places = Vec::from_iter(paths.into_iter().map(|path| self.folder.join(path)));
        self.check_lease().and_then(|()| self.run.storage.on_each(words, &places, &[]))
    }

    fn write_lock(&self) -> Result<()> {
        let start = SystemTime::now();
        self.run.storage.on_each(&["-touchz"], &[self.folder.join(&self.lock)], &[])?;
        *self.renewed.lock().unwrap_or_else(PoisonError::into_inner) = start;
        Ok(())
    }

    fn check_lease(&self) -> Result<()> {
        let age = self.renewed.lock().unwrap_or_else(PoisonError::into_inner).elapsed();
        if age.unwrap_or_default() < LEASE { Ok(()) } else { Err(lost_turn()) }
    }

    fn remove<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.on_files(&["-rm", "-r", "-f", "-skipTrash"], paths)
    }

    /// A run leaves a lock of its own, and then looks for others'. Of two that do so at once, at
    /// least one sees the other and steps back. The janitor removes the lock at the end.
    fn take_turn(&self) -> Result<Holding> {
        let (storage, folder) = (&self.run.storage, &self.folder.uri());
        storage.remove_at_the_end(&self.folder.join(&self.lock))?;
        storage.fs(&["-mkdir", "-p", folder])?;
        for attempt in 0.. {
            self.write_lock()?;
            let files = list(storage, folder)?;
            let locks = files.iter().filter(|(path, _)| path.starts_with(LOCK));
            let (own, others): (Vec<_>, Vec<_>) = locks.partition(|(path, _)| *path == self.lock);
            let now = own.first().ok_or_else(lost_turn)?.1.stamp;
            let Some((other, _)) = others.iter().find(|(_, lock)| lock.stamp + STALE_SECONDS > now)
            else {
                self.remove(others.iter().map(|(path, _)| &**path))?;
                return hold(storage, files);
            };
            if attempt == 0 {
                say(format!("waiting for another run, which holds {folder}/{other}"));
            }
            self.remove([&*self.lock])?;
            let jitter =
                xxhash_rust::xxh3::xxh3_64_with_seed(self.lock.as_bytes(), attempt) % 15_000;
            std::thread::sleep(Duration::from_millis(jitter));
        }
        unreachable!("the attempts never run out")
    }

    fn add(
        &self,
        holding: &Holding,
        next: Manifest,
        staged: &Location,
        rejects: Option<&Path>,
    ) -> Result<()> {
        let (storage, local) = (&self.run.storage, self.run.scratch.join("commit"));
        fs::create_dir(&local)?;
        if let Some(own) = rejects {
            let has_old = next.keeps_rejects() && holding.files.contains_key(REJECTS_FILE);
            let fetch = || storage.download(&self.folder.join(REJECTS_FILE), &local);
            let old = has_old.then(fetch).transpose()?;
            merge::copy_all(
                old.as_deref().into_iter().chain([own]),
                &local.join(NEXT_REJECTS_FILE),
            )?;
        } else if holding.files.contains_key(NEXT_REJECTS_FILE) {
            self.remove([NEXT_REJECTS_FILE])?;
        }
        next.write(&local.join(NEXT_MANIFEST_FILE))?;
        let names = [rejects.map(|_| NEXT_REJECTS_FILE), Some(NEXT_MANIFEST_FILE)];
        self.check_lease()?;
        storage.put(&local, &Vec::from_iter(names.into_iter().flatten()), &self.folder)?;
        self.check_lease()?;
        moves::move_parts(storage, staged, next.last_parts().map(|part| &*part.path), &self.folder)
    }

    /// Finishes a commit whose parts are all there, or else undoes it. Gives which it did. Each step
    /// may be cut short, and leaves the same choice to the next run.
    fn settle(&self, holding: &Holding) -> Result<bool> {
        if !holding.files.contains_key(&self.lock) {
            return Err(lost_turn());
        }
        let strays = moves::removals(holding.files.keys().map(String::as_str), &holding.strays());
        let Some(next) = holding.next.as_ref().filter(|_| holding.is_next_committed()) else {
            self.remove(strays.into_iter().chain([NEXT_REJECTS_FILE, NEXT_MANIFEST_FILE]))?;
            return Ok(false);
        };
        let has_next_rejects = holding.files.contains_key(NEXT_REJECTS_FILE);
        let old_rejects = (has_next_rejects || !next.has_rejects).then_some(REJECTS_FILE);
        self.remove(strays.into_iter().chain(old_rejects).chain([
            COLUMNS_FILE,
            SCHEMA_FILE,
            STATEMENTS_FILE,
            MANIFEST_FILE,
        ]))?;
        if let Some(mapping) = &next.mapping {
            tables::describe(&self.run.landing, mapping, &self.folder)?;
            self.check_lease()?;
            self.run.storage.put(
                &self.run.landing,
                &[SCHEMA_FILE, STATEMENTS_FILE],
                &self.folder,
            )?;
        }
        if !holding.files.contains_key(SUCCESS_FILE) {
            self.on_files(&["-touchz"], [SUCCESS_FILE])?;
        }
        let rejects = has_next_rejects.then_some([NEXT_REJECTS_FILE, REJECTS_FILE]);
        let mut renames = rejects.into_iter().chain([[NEXT_MANIFEST_FILE, MANIFEST_FILE]]);
        renames.try_for_each(|names| self.on_files(&["-mv"], names)).map(|()| true)
    }
}

/// The remote folder that holds a result's parts, which are uploaded if they are here.
fn stage_parts(run: &Run, output: &str, manifest: &Manifest, parts: Parts) -> Result<Location> {
    if let Parts::Remote(staged, _) = parts {
        return staging::bring_near(run, staged, output).map(Location::Remote);
    }
    let staged = staging::beside_output(run, output)?.join(&run.script.timestamp);
    run.storage.upload(&folder::assemble(run, &manifest.parts)?, &staged).map(|()| staged)
}
