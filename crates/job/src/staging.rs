//! A run's scratch folder as Hadoop sees it, and what must be brought there and taken back.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use howdah_hadoop::streaming::{escape_glob, split_uri};
use howdah_record::Result;
use howdah_record::codec::Codec;

use crate::publish::Parts;
use crate::{Location, Phase, Plan, Run, janitor, say};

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
    let folder = if let Some(Location::Remote(output)) = &run.destination.folder {
        beside_output(run, output)?
    } else {
        let usage = run.storage.fs(&["-df", "/"])?;
        let default = usage.lines().nth(1).and_then(|row| row.split(' ').next()).unwrap_or("file:");
        if default.starts_with("file:") {
            // Hadoop sees the landing through a link with a plain name.
            let link = run.scratch.join("landing");
            return Ok(symlink(&run.landing, &link).map(|()| Location::Local(link))?);
        }
        // In /tmp, a user's data must not become readable to all.
        let shared = Location::parse(default).join("tmp").uri();
        make_remote(run, &shared, &["-Dfs.permissions.umask-mode=077"])?
    };
    if !cfg!(target_feature = "crt-static") {
        say("note: every node needs this machine's C library, unless you use scripts/build-static");
    }
    Ok(folder)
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
    let name = run.scratch.file_name().unwrap_or_default().to_string_lossy();
    let folder = Location::parse(parent).join(&name);
    if !run.options.engine.dry_run {
        run.storage.fs(&[options, &["-mkdir", &folder.uri()]].concat())?;
        let remove = run.storage.0.fs(&["-rm", "-r", "-f", "-skipTrash", &folder.uri()])?;
        janitor::defer([&janitor::typed(&remove)[..], b" >/dev/null"].concat())?;
    }
    Ok(folder)
}

/// The user's, or else a block of the largest input if that is remote.
pub fn split_size(run: &Run, map: &Phase) -> Result<u64> {
    let largest = map.inputs.iter().max_by_key(|file| file.size).map(|file| &file.location);
    let block = match (run.options.engine.split_size, largest) {
        (None, Some(Location::Remote(uri))) => {
            run.storage.fs(&["-stat", "%o", &escape_glob(uri)])?
        }
        (chosen, _) => return Ok(chosen.map_or(USUAL_BLOCK, |size| size as u64)),
    };
    Ok(block.trim().parse().ok().filter(|&bytes| bytes > 0).unwrap_or(USUAL_BLOCK))
}

/// Brings the local inputs to where tasks can read them, under names that Hadoop cannot misread.
pub fn bring_inputs(run: &Run, staging: &Location, map: &mut Phase) -> Result<()> {
    let (local, brought) = outbox(run, staging, &map.name)?;
    for (index, file) in map.inputs.iter_mut().enumerate() {
        let Location::Local(path) = &file.location else { continue };
        let name = format!("{index:06}{}", Codec::by_name(&file.name).extension());
        file.location = symlink(path, local.join(&name)).map(|()| brought.join(&name))?;
    }
    send(run, &local, &brought)
}

/// A new local folder, and where tasks will find what is put in it once it has been sent.
pub fn outbox(run: &Run, staging: &Location, name: &str) -> Result<(PathBuf, Location)> {
    let name = format!("inputs-{name}");
    let local = run.scratch.join(&name);
    let parent = if staging.is_remote() { staging } else { &Location::Local(run.scratch.clone()) };
    Ok(fs::create_dir(&local).map(|()| (local, parent.join(&name)))?)
}

pub fn send(run: &Run, local: &Path, brought: &Location) -> Result<()> {
    let is_needed = brought.is_remote() && !run.options.engine.dry_run;
    if is_needed && local.read_dir()?.count() > 0 {
        run.storage.upload(local, brought)
    } else {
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
pub fn gather(run: &Run, outputs: &[Location]) -> Result<Parts> {
    let outputs = if run.options.engine.dry_run { &[] } else { outputs };
    if let [Location::Remote(first), others @ ..] = outputs {
        for other in others {
            run.storage.fs(&["-mv", &other.join("part-*").uri(), first])?;
        }
        return Ok(Parts::Remote(first.clone()));
    }
    let parts = outputs.iter().map(|output| run.storage.fetch(output, "part-", &run.landing));
    Ok(Parts::Local(parts.collect::<Result<Vec<_>>>()?.concat()))
}
