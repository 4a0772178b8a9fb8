//! Where a job's result goes, checked before anything runs.

use std::fs;
use std::path::{Path, PathBuf};

use howdah_hadoop::streaming::split_uri;
use howdah_record::{Error, Kind, Result};

use crate::listing::{local_pattern, stamp};
use crate::options::Common;
use crate::pattern::{Fate, Pattern, REJECTS_SUFFIX};
use crate::storage::{InputFile, Location};

const MOST_LINKS: usize = 40;

pub struct Destination {
    pub timestamp: String,
    /// `--output`, in which the timestamp names the result's own folder.
    pub folder: Option<Location>,
    /// `--to`: the result, and its rejects.
    pub files: Option<[Target; 2]>,
    pub is_stdout: bool,
}

/// A local file that the job will make or replace.
pub struct Target {
    pub name: String,
    /// With every link followed.
    pub path: PathBuf,
    /// Of the file that was there when the job began.
    stamp: Option<String>,
}

impl Destination {
    pub fn new(options: &Common, timestamp: &str) -> Result<Self> {
        if [&options.output, &options.to].iter().any(|flag| flag.as_deref() == Some("")) {
            return Err(Error::usage("--output or --to is empty"));
        }
        let folder = options.output.as_deref().map(Location::parse);
        match &folder {
            Some(Location::Remote(uri))
                if uri.contains([',', '*', '?', '[', ']', '{', '}', '\\']) =>
            {
                return Err(Error::usage(format!(
                    "--output {uri}: Hadoop would take , * ? [ ] {{ }} and \\ in it for a pattern"
                )));
            }
            Some(Location::Local(path)) if !nearest_existing(path).is_dir() => {
                return Err(Error::usage(format!("--output {} is not a folder", path.display()))
                    .advise("--to writes one file"));
            }
            _ => {}
        }
        let name = options
            .to
            .as_ref()
            .filter(|to| *to != "-")
            .map(|to| to.replace("{timestamp}", timestamp));
        let target = |name: String| Target::new(name, options.overwrite);
        let files =
            name.map(|name| Result::Ok([target(name.clone())?, target(name + REJECTS_SUFFIX)?]));
        Ok(Self {
            timestamp: timestamp.into(),
            folder,
            files: files.transpose()?,
            is_stdout: options.to.as_deref() == Some("-"),
        })
    }

    /// A folder on the local destination's file system. Missing parents are made only to publish.
    pub fn landing_parent(&self) -> Option<&Path> {
        match (&self.folder, &self.files) {
            (Some(Location::Local(folder)), _) => Some(nearest_existing(folder)),
            (_, files) => files.as_ref()?[0].path.parent(),
        }
    }

    /// Refuses a result that this same job would read as input when it is run again.
    pub fn check_outside(&self, paths: &[String], files: &[InputFile]) -> Result<()> {
        let part = self
            .folder
            .iter()
            .map(|folder| (folder.join(&self.timestamp).join("part-00000"), shown(folder)));
        let file = self
            .files
            .iter()
            .map(|[file, _]| (Location::Local(file.path.clone()), file.name.clone()));
        for (result, name) in part.chain(file) {
            let refuse = |input: &str| {
                Err(Error::usage(format!(
                    "{name} is inside the input {input}, so a later run would read it"
                ))
                .advise("write somewhere else"))
            };
            for path in paths {
                if would_list(&Location::parse(path), &result)? {
                    return refuse(path);
                }
            }
            if let Some(linked) = files.iter().find(|file| file.location == result) {
                return refuse(&linked.name);
            }
        }
        Ok(())
    }
}

/// As the user would write it.
pub fn shown(location: &Location) -> String {
    match location {
        Location::Local(path) => path.display().to_string(),
        Location::Remote(uri) => uri.clone(),
    }
}

fn would_list(input: &Location, file: &Location) -> Result<bool> {
    let (pattern, root, file) = match (input, file) {
        (Location::Local(input), Location::Local(file)) => {
            let pattern = local_pattern(input)?;
            let root = resolved(&pattern.root)?;
            (pattern, root, resolved(file)?)
        }
        (Location::Remote(input), Location::Remote(file)) => {
            // `hdfs://` may well be `hdfs://namenode`.
            let [(one, input), (other, file)] = [input, file].map(|uri| split_uri(uri));
            let is_short_for =
                |short: &str, long: &str| short.ends_with("://") && long.starts_with(short);
            if one != other && !is_short_for(one, other) && !is_short_for(other, one) {
                return Ok(false);
            }
            let pattern = Pattern::parse(Path::new(input))?;
            let root = pattern.root.clone();
            (pattern, root, file.into())
        }
        _ => return Ok(false),
    };
    Ok(file.strip_prefix(root).is_ok_and(|relative| pattern.fate(relative) == Fate::Read))
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."))
}

/// The full path with no links in it, of something that need not exist yet.
pub fn resolved(path: &Path) -> Result<PathBuf> {
    let existing = nearest_existing(path);
    let rest = path.strip_prefix(existing).unwrap_or(path);
    Ok(existing
        .canonicalize()
        .map_err(Error::io(path.display()))?
        .components()
        .chain(rest.components())
        .collect())
}

impl Target {
    fn new(name: String, may_overwrite: bool) -> Result<Self> {
        let Location::Local(mut path) = Location::parse(&name) else {
            return Err(
                Error::usage("--to writes a local file").advise(format!("use --output for {name}"))
            );
        };
        if path.symlink_metadata().is_ok() && !may_overwrite && !path.is_dir() {
            return Err(Error::usage(format!("{name} exists"))
                .advise("--overwrite replaces it, and {timestamp} in the name avoids it"));
        }
        // A link is followed even if its target does not exist yet.
        for _ in 0..MOST_LINKS {
            let Ok(target) = fs::read_link(&path) else { break };
            path.set_file_name(target);
        }
        if name.ends_with('/') || path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            let advice = "--output writes into a folder, and --to - to stdout";
            return Err(Error::usage(format!("--to {name} is not a regular file")).advise(advice));
        }
        let path = resolved(&path)?;
        if !path.parent().is_some_and(Path::is_dir) {
            return Err(Error::new(Kind::Io, format!("--to {name}: its folder does not exist")));
        }
        // Without --overwrite, a file that has appeared since the check above is another run's.
        let replaced = path.metadata().ok().filter(|_| may_overwrite);
        Ok(Self { stamp: replaced.as_ref().map(stamp), name, path })
    }

    pub fn existed(&self) -> bool {
        self.stamp.is_some()
    }

    /// Fails if something else, such as another run, has written the file since this job began.
    pub fn check_unchanged(&self) -> Result<()> {
        if self.path.metadata().ok().as_ref().map(stamp) == self.stamp {
            return Ok(());
        }
        Err(Error::usage(format!("something else has written {} since this job began", self.name))
            .advise("this job's result was not published"))
    }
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
