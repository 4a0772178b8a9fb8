//! A job's scratch folder as Hadoop sees it, and what must be brought there and taken back.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use howdah_hadoop::streaming::{escape_glob, split_uri, write_configuration};
use howdah_record::codec::Codec;
use howdah_record::{Error, Kind, Result};
use howdah_tools::TOOLS;

use crate::cluster_task::SETTINGS_FILE;
use crate::destination::Destination;
use crate::options::{Engine, Options};
use crate::phase::Phase;
use crate::plan::Plan;
use crate::publish::Parts;
use crate::storage::{Location, Storage};
use crate::workspace::Workspace;
use crate::{cleanup, cores, say};

const USUAL_BLOCK: u64 = 128 << 20;

pub struct Staging<'a> {
    pub folder: Location,
    pub timestamp: &'a str,
    engine: &'a Engine,
    space: &'a Workspace,
}

impl<'a> Staging<'a> {
    pub fn new(
        plan: &Plan,
        options: &'a Options,
        space: &'a Workspace,
        destination: &'a Destination,
    ) -> Result<Self> {
        let (engine, storage) = (&options.common.engine, &space.storage);
        let folder = match &destination.folder {
            Some(Location::Remote(output)) => {
                make_remote_folder(space, output, false, engine.dry_run)?
            }
            _ => match storage
                .fs(&["-df", "/"])?
                .lines()
                .nth(1)
                .and_then(|row| row.split(' ').next())
            {
                Some(default) if !default.starts_with("file:") => {
                    let shared = format!("{}/tmp", default.trim_end_matches('/'));
                    make_remote_folder(space, &shared, true, engine.dry_run)?
                }
                // Hadoop sees the landing through a link with a plain name.
                _ => symlink(&space.landing, space.scratch.join("landing"))
                    .map(|()| Location::Local(space.scratch.join("landing")))?,
            },
        };
        // A foreign command might call any of the tools.
        let has_foreign = plan.maps.iter().any(Phase::has_foreign);
        let tools =
            TOOLS.map(|(name, _)| name).into_iter().filter(|_| has_foreign).chain(["howdah-job"]);
        let (own_path, bin) = (env::current_exe()?, space.shipped.join("bin"));
        fs::create_dir(&bin)?;
        for tool in tools.filter(|tool| own_path.with_file_name(tool).exists()) {
            symlink(own_path.with_file_name(tool), bin.join(tool))?;
        }
        write_configuration(&engine.settings, &space.shipped.join(SETTINGS_FILE))?;
        if folder.is_remote() && !cfg!(target_feature = "crt-static") {
            say(
                "note: these tools need this machine's C library on every node; scripts/build-static makes ones that do not",
            );
        }
        Ok(Self { folder, timestamp: &destination.timestamp, engine, space })
    }

    /// The settings of a job that the user's own override.
    pub fn settings(&self, job_name: &str) -> Vec<String> {
        let own_files = (!self.folder.is_remote())
            .then(|| format!("hadoop.tmp.dir={}", self.space.scratch.display()));
        [
            format!("mapreduce.job.name={job_name}"),
            format!("mapreduce.local.map.tasks.maximum={}", cores()),
        ]
        .into_iter()
        .chain(own_files)
        .collect()
    }

    /// Keeps the client's own files in the scratch folder. The local job runner also links the
    /// shipped folder into the current one.
    pub fn confine(&self, client: &mut Command) -> Result<()> {
        let folder = self.space.scratch.join("client");
        fs::create_dir_all(&folder)?;
        if let Some(folder) = folder.to_str().filter(|folder| !folder.contains(char::is_whitespace))
        {
            let users = env::var("HADOOP_CLIENT_OPTS").unwrap_or_default();
            client.env("HADOOP_CLIENT_OPTS", format!("-Djava.io.tmpdir={folder} {users}"));
        }
        client.current_dir(folder);
        Ok(())
    }

    /// The user's, or else a block of the largest input.
    pub fn split_size(&self, map: &Phase) -> Result<u64> {
        if self.engine.split_size.is_some() || self.engine.dry_run || !self.folder.is_remote() {
            return Ok(self.engine.split_size.map_or(USUAL_BLOCK, |size| size as u64));
        }
        let sample = match map.inputs.iter().max_by_key(|file| file.size).map(|file| &file.location)
        {
            Some(Location::Remote(uri)) => uri.clone(),
            _ => {
                let probe = self.folder.join("block-size").uri();
                self.space.storage.fs(&["-touchz", &probe]).map(|_| probe)?
            }
        };
        let block = self.space.storage.fs(&["-stat", "%o", &escape_glob(&sample)])?;
        Ok(block.trim().parse().ok().filter(|&bytes| bytes > 0).unwrap_or(USUAL_BLOCK))
    }

    /// Brings the local inputs to where tasks can read them, under names that Hadoop cannot misread.
    pub fn bring_inputs(&self, map: &mut Phase) -> Result<()> {
        let mut links = Vec::new();
        let folder = self.bring(&format!("inputs-{}", map.name), |local| {
            for (index, file) in map.inputs.iter().enumerate() {
                if let Location::Local(path) = &file.location {
                    let name = format!("{index:06}{}", Codec::by_name(&file.name).extension());
                    symlink(path, local.join(&name)).map(|()| links.push((index, name)))?;
                }
            }
            Ok(())
        })?;
        links.into_iter().for_each(|(index, name)| map.inputs[index].location = folder.join(&name));
        Ok(())
    }

    /// Writes the input of a job that has a task for each batch, and gives its URI.
    pub fn list_batches(&self, job: usize, batches: &[Vec<usize>]) -> Result<String> {
        let lines: String = batches.iter().map(|batch| format!("{batch:?}\n")).collect();
        Ok(self
            .bring(&format!("batches-{job}"), |local| Ok(fs::write(local.join("list"), lines)?))?
            .uri())
    }

    /// Gives the place from which tasks can read what `fill` puts into a new local folder.
    fn bring(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Location> {
        let parent = self.space.scratch.join(format!("for-{name}"));
        let local = parent.join(name);
        fs::create_dir_all(&local).map_err(Error::from).and_then(|()| fill(&local))?;
        let Location::Remote(uri) = &self.folder else { return Ok(Location::Local(local)) };
        if !self.engine.dry_run && local.read_dir()?.next().is_some() {
            self.space.storage.upload(&parent, uri)?;
        }
        Ok(self.folder.join(name))
    }

    pub fn take_rejects(&self, output: &Location) -> Result<Vec<PathBuf>> {
        let files = self.space.storage.fetch(output, "_rejects-*", &self.space.landing)?;
        if let Location::Remote(uri) = output {
            self.space.storage.fs(&["-rm", "-skipTrash", &format!("{uri}/_rejects-*")])?;
        }
        Ok(files)
    }

    /// The parts of the last jobs' output folders, together.
    pub fn gather(&self, outputs: &[Location]) -> Result<Parts> {
        match outputs {
            _ if self.engine.dry_run => Ok(Parts::Local(Vec::new())),
            [Location::Remote(first), others @ ..] => {
                for other in others {
                    self.space.storage.fs(&["-mv", &other.join("part-*").uri(), first])?;
                }
                Ok(Parts::Remote(first.clone()))
            }
            _ => {
                let parts = outputs
                    .iter()
                    .map(|output| self.space.storage.fetch(output, "part-*", &self.space.landing));
                Ok(Parts::Local(parts.collect::<Result<Vec<_>>>()?.concat()))
            }
        }
    }
}

/// Makes a hidden folder in `parent`, and any parents that are missing. All go again at the end,
/// unless something has been published in them.
pub fn make_remote_folder(
    space: &Workspace,
    parent: &str,
    is_private: bool,
    is_dry_run: bool,
) -> Result<Location> {
    let name = space.scratch.file_name().unwrap_or_default().to_string_lossy();
    let folder = Location::parse(parent).join(&format!("{name}-{}", std::process::id()));
    if is_dry_run {
        return Ok(folder);
    }
    let (storage, uri) = (space.storage.clone(), folder.uri());
    let missing = if is_private { Vec::new() } else { missing_folders(&storage, parent) };
    cleanup::at_the_end(move || {
        if let Err(error) = storage.fs(&["-rm", "-r", "-f", "-skipTrash", &uri]) {
            say(format!("cannot remove {uri}: {error}"));
        }
        if !missing.is_empty() {
            // One that holds something is meant to stay.
            let _ = storage.fs(&["-rmdir"]
                .into_iter()
                .chain(missing.iter().map(String::as_str))
                .collect::<Vec<_>>());
        }
    });
    // In /tmp, a user's data must not become readable to all.
    let flags: &[&str] = if is_private {
        &["-D", "fs.permissions.umask-mode=077", "-mkdir"]
    } else {
        &["-mkdir", "-p"]
    };
    space
        .storage
        .fs(&[flags, &[&folder.uri()]].concat())
        .map_err(|error| error.with_kind(Kind::Io))?;
    Ok(folder)
}

/// The folder and its parents, the deepest first, as far as they do not exist.
fn missing_folders(storage: &Storage, uri: &str) -> Vec<String> {
    let (authority, path) = split_uri(uri);
    let folders = Path::new(path).ancestors().filter(|path| path.parent().is_some());
    let uris = folders.map(|path| format!("{authority}{}", path.display()));
    uris.take_while(|uri| storage.fs(&["-test", "-e", uri]).is_err()).collect()
}
