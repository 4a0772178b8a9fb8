//! Where a job's result goes, checked before anything runs.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::{fs, io};

use howdah_hadoop::uri::{GLOB_SIGNS, split_uri};
use howdah_record::files::{Fate, Pattern, REJECTS_SUFFIX};
use howdah_record::{Error, Kind, Result};

use crate::listing::{Listing, stamp};
use crate::{Location, Options};

const MOST_LINKS: usize = 40;

pub struct Destination {
    /// `--into`, or `--output`, in which the timestamp names the result's own folder.
    pub folder: Option<Location>,
    pub table: Option<Table>,
    /// `--to`: the result, and its rejects.
    pub files: Option<[Target; 2]>,
}

/// A local file that the job will make or replace.
pub struct Target {
    pub name: String,
    /// With every link followed.
    pub path: PathBuf,
    /// Of the file that the job is to replace.
    pub stamp: Option<u64>,
}

/// The folder of `--into`. [`load`](crate::load) commits to it.
pub struct Table {
    /// As the user gave it.
    pub name: String,
    pub folder: Location,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Create,
    Overwrite,
    Append,
}

impl Table {
    fn new(name: &str, options: &Options) -> Result<Self> {
        let folder = match Location::parse(name) {
            Location::Local(path) => Location::Local(check_place(resolved(&path)?)?),
            Location::Remote(uri) => Location::Remote(uri.trim_end_matches('/').into()),
        };
        let mode = match (options.append, options.overwrite) {
            (true, _) => Mode::Append,
            (_, true) => Mode::Overwrite,
            _ => Mode::Create,
        };
        Ok(Self { name: name.into(), folder, mode })
    }
}

/// Refuses at once a folder that no rename could replace.
fn check_place(folder: PathBuf) -> Result<PathBuf> {
    let device = |path: &Path| path.metadata().ok().map(|found| found.dev());
    if device(&folder).is_some_and(|own| folder.parent().and_then(device) != Some(own)) {
        let problem = format!("--into {} is the top of a file system", folder.display());
        return Error::refusal(problem, "name a folder inside it");
    }
    Ok(folder)
}

impl Destination {
    pub fn new(options: &Options, timestamp: &str) -> Result<Self> {
        let folder = options.folder().map(Location::parse);
        let flag = if options.into.is_some() { "--into" } else { "--output" };
        let refuse = |problem| Err(Error::usage(problem).about(flag));
        match &folder {
            Some(Location::Remote(uri)) if uri.contains(|c| GLOB_SIGNS.contains(c)) => {
                return refuse("Hadoop would take , * ? [ ] { } and \\ in it for a pattern");
            }
            Some(Location::Local(path)) if !nearest_existing(path).is_dir() => {
                return refuse("it is not a folder; --to writes one file");
            }
            _ => {}
        }
        let name = options.to.as_ref().filter(|to| *to != "-");
        let name = name.map(|to| to.replace("{timestamp}", timestamp));
        let target = |name: &str, suffix| Target::new(format!("{name}{suffix}"), options.overwrite);
        let files = name.map(|to| Result::Ok([target(&to, "")?, target(&to, REJECTS_SUFFIX)?]));
        let table = options.into.as_ref().map(|name| Table::new(name, options));
        Ok(Self { folder, table: table.transpose()?, files: files.transpose()? })
    }

    /// A folder on the local destination's file system. Missing parents are made only to publish.
    pub fn landing_parent(&self) -> Option<&Path> {
        if let Some(Table { folder: Location::Local(table), .. }) = &self.table {
            return table.parent().map(nearest_existing);
        }
        match (&self.folder, &self.files) {
            (Some(Location::Local(folder)), _) => Some(nearest_existing(folder)),
            (_, files) => files.as_ref()?[0].path.parent(),
        }
    }

    /// Refuses a result that this same job would read as input when it is run again.
    pub fn check_outside(&self, listing: &Listing, options: &Options, time: &str) -> Result<()> {
        let own = if self.table.is_some() { "" } else { time };
        let part = self.folder.iter().map(|folder| folder.join(own).join("part-00000"));
        let file = self.files.iter().map(|[it, _]| (Location::Local(it.path.clone()), it.stamp));
        let results = part.map(|part| (part, None)).chain(file);
        let names = options.folder().into_iter().chain(options.to.as_deref());
        for ((result, replaced), name) in results.zip(names) {
            let mut paths = listing.paths.iter();
            let holder = paths.find(|path| would_list(&Location::parse(path), &result) == Ok(true));
            let linked =
                replaced.and_then(|old| listing.files.iter().find(|file| file.stamp == old));
            if let Some(input) = holder.or(linked.map(|file| &file.name)) {
                let problem = format!("{name} is inside the input {input}");
                return Error::refusal(problem, "a later run would read it, so write elsewhere");
            }
        }
        Ok(())
    }
}

fn would_list(input: &Location, file: &Location) -> Result<bool> {
    let (pattern, file) = match (input, file) {
        (Location::Local(input), Location::Local(file)) => {
            let mut pattern = Pattern::parse(input)?;
            pattern.root = resolved(&pattern.root)?;
            (pattern, resolved(file)?)
        }
        (Location::Remote(input), Location::Remote(file)) => {
            let [(one, input), (other, file)] = [input, file].map(|uri| split_uri(uri));
            // `hdfs://` may well be `hdfs://namenode`.
            let stands_for = |a: &str, b: &str| a == b || (a.ends_with("://") && b.starts_with(a));
            if !stands_for(one, other) && !stands_for(other, one) {
                return Ok(false);
            }
            (Pattern::parse(input.as_ref())?, file.into())
        }
        _ => return Ok(false),
    };
    Ok(file.strip_prefix(&pattern.root).is_ok_and(|relative| pattern.fate(relative) == Fate::Read))
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."))
}

/// The full path with no links in it, of something that need not exist yet.
pub fn resolved(path: &Path) -> Result<PathBuf> {
    let existing = nearest_existing(path);
    let real = existing.canonicalize().map_err(Error::io(path.display()))?;
    Ok(real.iter().chain(path.strip_prefix(existing).unwrap_or(path)).collect())
}

impl Target {
    fn new(name: String, may_overwrite: bool) -> Result<Self> {
        let refuse = |problem, advice| Error::refusal(format!("{name} {problem}"), advice);
        let Location::Local(mut path) = Location::parse(&name) else {
            return refuse("is not local, as --to must be", "use --output");
        };
        let exists = path.symlink_metadata().is_ok();
        // A link is followed even if its target does not exist yet.
        for _ in 0..MOST_LINKS {
            let Ok(target) = fs::read_link(&path) else { break };
            path.set_file_name(target);
        }
        let found = path.symlink_metadata().ok();
        if name.ends_with('/') || found.as_ref().is_some_and(|found| !found.is_file()) {
            return refuse("is not a regular file", "--output writes a folder, and --to - stdout");
        } else if (exists || found.is_some()) && !may_overwrite {
            let advice = "--overwrite replaces it, and {timestamp} in the name avoids it";
            return refuse("exists", advice);
        }
        let path = resolved(&path)?;
        if !path.parent().is_some_and(Path::is_dir) {
            return Err(Error::new(Kind::Io, format!("--to {name}: its folder does not exist"))
                .advise("make that first"));
        }
        Ok(Self { stamp: found.map(stamp), name, path })
    }

    /// Fails if something else, such as another run, has written the file since this job began.
    pub fn check_unchanged(&self) -> Result<()> {
        let problem = format!("something else has written {} since this job began", self.name);
        let error = Error::usage(problem).advise("this job's result was not published");
        (self.path.metadata().ok().map(stamp) == self.stamp).then_some(()).ok_or(error)
    }
}

/// Gives a new file or folder the mode and the owner of the one that it is to replace.
pub fn imitate(new: &Path, old: &fs::Metadata) -> io::Result<()> {
    // Only root may give a file away, but a member of its group may keep that.
    let _ = [chown(new, Some(old.uid()), None), chown(new, None, Some(old.gid()))];
    fs::set_permissions(new, old.permissions())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_inside_an_input_that_would_list_it() {
        for (input, file, expected) in [
            ("/none/in", "/none/in/out/T/part-00000", true),
            ("/none/in", "/none/in/_out/T/part-00000", false),
            ("/none/in", "/none/input.tsv", false),
            ("/none/*.tsv", "/none/out.tsv", true),
            ("/none/*.json", "/none/out.tsv", false),
            ("/none/out/earlier", "/none/out/T/part-00000", false),
            ("hdfs:///in", "hdfs://namenode/in/T/part-00000", true),
            ("s3a://one/in", "s3a://other/in/T/part-00000", false),
        ] {
            assert_eq!(
                would_list(&Location::parse(input), &Location::parse(file)),
                Ok(expected),
                "{input} {file}"
            );
        }
    }
}
