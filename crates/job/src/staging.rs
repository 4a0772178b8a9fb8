//! A run's scratch folder as Hadoop sees it, and what must be brought there and taken back.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, io};

use bstr::ByteSlice;
use howdah_hadoop::streaming::{escape_glob, split_uri};
use howdah_record::codec::Codec;
use howdah_record::{Error, Result};
use tempfile::TempDir;

use crate::cluster::Output;
use crate::cluster_task::Batch;
use crate::parts::{check_local, folder_of};
use crate::{
    InputFile, Location, Manifest, Part, Parts, Phase, Plan, Run, Storage, folder, janitor, moves,
    say,
};

/// In a folder that is not the result's, a user's data must not become readable to all.
const PRIVATE: &str = "-Dfs.permissions.umask-mode=077";
const USUAL_BLOCK: u64 = 128 << 20;
/// Smaller local files travel together, as each upload costs as much as copying this many bytes.
const WORTH_A_TRIP: u64 = 256 << 10;

/// Adds our programs to what is shipped, and gives the folder.
pub fn prepare(run: &Run, plan: &Plan) -> Result<Location> {
    howdah_hadoop::installation::streaming_jar()?;
    // A foreign command might call any of the tools.
    let has_foreign = plan.maps.iter().any(|map| map.foreign().next().is_some());
    let tools = howdah_tools::TOOLS.into_iter().map(|(name, _)| name).filter(|_| has_foreign);
    fs::create_dir(run.shipped.join("bin"))?;
    for tool in tools.chain(["howdah-job"]) {
        symlink(env::current_exe()?.with_file_name(tool), run.shipped.join("bin").join(tool))?;
    }
    let folder = match (&run.options.engine.staging, &run.destination.folder) {
        (Some(chosen), _) => {
            make_remote(run, chosen, &[PRIVATE]).map_err(|error| error.about("--staging"))?
        }
        (_, Some(Location::Remote(output))) => beside_output(run, output)?,
        _ => match default_file_system(run)? {
            Some(default) => usual_place(run, plan, &default)?,
            None => {
                // Hadoop sees the landing through a link with a plain name.
                let link = run.scratch.join("landing");
                return Ok(symlink(&run.landing, &link).map(|()| Location::Local(link))?);
            }
        },
    };
    if !cfg!(target_feature = "crt-static") {
        say("note: every node needs this machine's C library, unless you use scripts/build-static");
    }
    Ok(folder)
}

/// Its URI, unless it is the local one.
fn default_file_system(run: &Run) -> Result<Option<String>> {
    let usage = run.storage.fs(&["-df", "/"])?;
    let mut rows = usage.lines().skip_while(|row| !row.starts_with("Filesystem"));
    // A mount table has a row for each mount, and none for itself.
    if rows.next().is_some_and(|header| header.contains("Mounted on")) {
        return Ok(Some("viewfs:///".into()));
    }
    Ok(rows
        .next()
        .and_then(|row| row.split(' ').next())
        .filter(|uri| !uri.starts_with("file:"))
        .map(String::from))
}

/// For a job whose result comes to this machine. Data that is stored encrypted stays in its zone.
fn usual_place(run: &Run, plan: &Plan, default: &str) -> Result<Location> {
    let is_encrypted = |uri: &String| {
        let said = run.storage.0.describe_encryption(uri).and_then(|mut it| it.output().ok());
        said.is_some_and(|said| said.stdout.contains_str("cipherSuite"))
    };
    let firsts = plan.phases().filter_map(|phase| Some(phase.inputs.first()?.location().uri()));
    let is_hdfs = |uri: &String| uri.starts_with("hdfs:");
    let advice = "--staging names a folder for the job's own files";
    if let Some(input) = firsts.filter(is_hdfs).find(is_encrypted) {
        let made = make_remote(run, folder_of(&input), &[PRIVATE]);
        return made
            .map_err(|error| error.about("the input is in an encryption zone").advise(advice));
    }
    let [shared, home] = [
        "tmp".into(),
        format!("user/{}", env::var("HADOOP_USER_NAME").or(env::var("USER")).unwrap_or_default()),
    ]
    .map(|path| Location::parse(default).join(&path).uri());
    make_remote(run, &shared, &[PRIVATE])
        .or_else(|error| make_remote(run, &home, &[PRIVATE]).map_err(|_| error.advise(advice)))
}

/// A folder in `output`, or in the nearest of its parents that exists: a job that fails makes none.
pub fn beside_output(run: &Run, output: &str) -> Result<Location> {
    let (authority, path) = split_uri(output);
    let parents = Path::new(path).ancestors().skip(1);
    let parents = parents.map(|parent| format!("{authority}{}", parent.display()));
    let mut attempts = parents.map(|parent| make_remote(run, &parent, &[]));
    make_remote(run, output, &[]).or_else(|error| attempts.find_map(Result::ok).ok_or(error))
}

fn make_remote(run: &Run, parent: &str, options: &[&str]) -> Result<Location> {
    // A run may need a second one, for a result that has passed through this machine.
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let name = run.scratch.file_name().unwrap_or_default().display();
    let folder = Location::parse(parent).join(&format!("{name}-{}", MADE.fetch_add(1, Relaxed)));
    if !run.options.engine.dry_run {
        run.storage.fs(&[options, &["-mkdir", &folder.uri()]].concat())?;
        let remove = run.storage.0.fs(&["-rm", "-r", "-f", "-skipTrash", &folder.uri()])?;
        janitor::defer([&janitor::typed(&remove)[..], b" >/dev/null"].concat())?;
    }
    Ok(folder)
}

/// The user's, or else a block of the largest input if that is remote.
pub fn split_size(run: &Run, map: &Phase) -> Result<u64> {
    let largest = map.inputs.iter().max_by_key(|file| file.size).map(InputFile::location);
    let block = match (run.options.engine.split_size, largest) {
        (None, Some(Location::Remote(uri))) => {
            run.storage.fs(&["-stat", "%o", &escape_glob(&uri)])?
        }
        (chosen, _) => return Ok(chosen.map_or(USUAL_BLOCK, |size| size as u64)),
    };
    Ok(block.trim().parse().ok().filter(|&bytes| bytes > 0).unwrap_or(USUAL_BLOCK))
}

/// A local folder whose content tasks can read once it has been sent.
pub struct Outbox {
    pub local: PathBuf,
    pub brought: Location,
}

impl Outbox {
    pub fn new(run: &Run, staging: &Location, name: &str) -> Result<Self> {
        let name = format!("inputs-{name}");
        let local = run.scratch.join(&name);
        let parent =
            if staging.is_remote() { staging } else { &Location::Local(run.scratch.clone()) };
        Ok(fs::create_dir(&local).map(|()| Self { local, brought: parent.join(&name) })?)
    }

    /// Adds the local inputs that are large or split, under names that Hadoop cannot misread.
    pub fn link_large_files(&self, map: &mut Phase) -> Result<()> {
        for index in 0..map.inputs.len() {
            let file = &map.inputs[index];
            let Location::Local(path) = file.location() else { continue };
            if file.size >= WORTH_A_TRIP || file.split.is_some() {
                let name = format!("{index:06}{}", Codec::by_name(&file.name).extension());
                let real = path.canonicalize().map_err(Error::io(&file.name))?;
                symlink(real, self.local.join(&name))?;
                map.input_mut(index).move_to(self.brought.join(&name));
            }
        }
        Ok(())
    }

    /// Adds the small local files of a batch, each run of neighbours as one file.
    pub fn bundle_small_files(&self, run: &Run, batch: &mut Batch) -> Result<()> {
        let is_small = |file: &InputFile| file.size < WORTH_A_TRIP && !file.location().is_remote();
        let runs = batch.files.chunk_by_mut(|one, other| is_small(one) == is_small(other));
        for (files, count) in runs.filter(|files| is_small(&files[0])).zip(0..) {
            let name = format!("bundle-{}-{count}", batch.first);
            let mut bundle = io::BufWriter::new(fs::File::create(self.local.join(&name))?);
            run.storage
                .read_each(files, &mut |_, bytes, _| Ok(io::copy(bytes, &mut bundle).map(drop)?))?;
            io::Write::flush(&mut bundle)?;
            files.iter_mut().for_each(|file| file.move_to(self.brought.join(&name)));
        }
        Ok(())
    }

    pub fn send(&self, run: &Run) -> Result<()> {
        let is_needed = self.brought.is_remote() && !run.options.engine.dry_run;
        let has_files = self.local.read_dir()?.count() > 0;
        if is_needed && has_files { run.storage.upload(&self.local, &self.brought) } else { Ok(()) }
    }
}

/// Where a task writes the parts of its partitions. An upload costs a JVM, so those for a remote
/// folder are gathered on the task's machine and go in one.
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

pub fn take_rejects(run: &Run, output: &Location) -> Result<Vec<PathBuf>> {
    let files = run.storage.fetch(output, "_rejects-", &run.landing)?;
    if let Location::Remote(uri) = output {
        run.storage.fs(&["-rm", "-skipTrash", &format!("{uri}/_rejects-*")])?;
    }
    Ok(files)
}

/// The parts of the last jobs' output folders, together.
pub fn gather(run: &Run, mut outputs: Vec<Output>) -> Result<Parts> {
    outputs.retain(|_| !run.options.engine.dry_run);
    let all = outputs.iter().flat_map(|(folder, parts)| parts.iter().map(move |it| (folder, it)));
    let placed = |(folder, part): (&Location, &Part)| match folder {
        Location::Local(folder) => Part { file: folder.join(&part.path), ..part.clone() },
        Location::Remote(_) => part.clone(),
    };
    let all = Vec::from_iter(all.map(placed));
    let [(first @ Location::Remote(uri), _), others @ ..] = &outputs[..] else {
        return check_local(run, &all).map(|()| Parts::Local(all));
    };
    for (other, parts) in others {
        // Tasks report their parts only for a manifest.
        if run.destination.folder.is_some() {
            moves::move_parts(&run.storage, other, parts.iter().map(|it| &*it.path), first)?;
        } else {
            run.storage.fs(&["-mv", &other.join("part-*").uri(), uri])?;
        }
    }
    Ok(Parts::Remote(uri.clone(), all))
}

/// Nothing can be moved to another file system, so from one that `--staging` chose, it is copied.
pub fn bring_near(run: &Run, staged: String, output: &str) -> Result<String> {
    if split_uri(&staged).0 == split_uri(output).0 {
        return Ok(staged);
    }
    let copy = beside_output(run, output)?.join(&run.script.timestamp).uri();
    run.storage.fs(&["-cp", &staged, &copy]).map(|_| copy)
}

/// The remote folder that holds a result's parts, which are uploaded if they are here.
pub fn stage_parts(run: &Run, output: &str, manifest: &Manifest, parts: Parts) -> Result<Location> {
    if let Parts::Remote(staged, _) = parts {
        return bring_near(run, staged, output).map(Location::Remote);
    }
    let staged = beside_output(run, output)?.join(&run.script.timestamp);
    run.storage.upload(&folder::assemble(run, &manifest.parts)?, &staged).map(|()| staged)
}
