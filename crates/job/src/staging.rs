//! A run's scratch folder as Hadoop sees it, and what must be brought there and taken back.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs};

use bstr::ByteSlice;
use howdah_hadoop::uri::{escape_glob, split_uri};
use howdah_record::Result;

use crate::part::folder_of;
use crate::parts::check_local;
use crate::{InputFile, Location, Part, Parts, Phase, Plan, Run, moves, say};

/// In a folder that is not the result's, a user's data must not become readable to all.
const PRIVATE: &str = "-Dfs.permissions.umask-mode=077";
const USUAL_BLOCK: u64 = 128 << 20;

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
        run.storage.remove_at_the_end(&folder)?;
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

pub fn take_rejects(run: &Run, output: &Location) -> Result<Vec<PathBuf>> {
    let files = run.storage.fetch(output, "_rejects-", &run.landing)?;
    if let Location::Remote(uri) = output {
        run.storage.fs(&["-rm", "-skipTrash", &format!("{uri}/_rejects-*")])?;
    }
    Ok(files)
}

/// A job's output folder, and the parts that its tasks have reported.
pub type Output = (Location, Vec<Part>);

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
