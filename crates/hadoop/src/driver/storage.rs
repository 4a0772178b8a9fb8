//! Files, whether local or behind a URI. A plain path is always a local one.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use bstr::ByteSlice;
use howdah_record::{Error, Result, tsv};

use crate::protocol::InputFile;

/// In an output folder, the names of its columns as one row.
const COLUMNS_FILE: &str = "_columns";

pub fn is_remote(location: &str) -> bool {
    location.contains("://")
}

/// The shell leaves a script that runs `hadoop fs` with the user's settings.
fn hadoop_fs() -> Command {
    let mut command = Command::new("bash");
    command.arg(std::env::var_os("HOWDAH_FS").unwrap_or_default()).stdin(Stdio::null());
    command
}

/// The standard output of `hadoop fs`, or the line in which it says why it failed.
pub fn ask_hadoop(arguments: &[&str]) -> Result<String> {
    let output = hadoop_fs().args(arguments).output().map_err(Error::io("hadoop"))?;
    if output.status.success() {
        return Ok(output.stdout.to_str_lossy().into());
    }
    let complaint = output.stderr.to_str_lossy();
    let prefix = format!("{}: ", arguments[0].trim_start_matches('-'));
    let cause =
        complaint.lines().find_map(|line| line.strip_prefix(&prefix)).or(complaint.lines().next());
    Err(std::io::Error::other(cause.unwrap_or("hadoop fs failed")).into())
}

/// Hadoop expands globs in every path that it is given, and splits `-input` at commas.
pub fn escape_glob(location: &str) -> String {
    let path_start = location
        .find("://")
        .map_or(0, |scheme| scheme + 3 + location[scheme + 3..].find('/').unwrap_or(0));
    let (authority, path) = location.split_at(path_start);
    let escape = |c: char| match c {
        ',' => "{\\,}".into(),
        '\\' | '*' | '?' | '[' | ']' | '{' | '}' => format!("\\{c}"),
        _ => c.to_string(),
    };
    authority.to_owned() + &path.chars().map(escape).collect::<String>()
}

/// The process that is fetching a remote file, if any.
pub struct Download(Option<Child>);

impl Download {
    /// Fails if the file did not arrive whole.
    pub fn finish(mut self, name: &str) -> Result<()> {
        let Some(child) = self.0.take() else { return Ok(()) };
        let output = child.wait_with_output()?;
        let cause = || std::io::Error::other(output.stderr.to_str_lossy().trim());
        if output.status.success() { Ok(()) } else { Err(Error::io(name)(cause())) }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            // It may have ended by itself.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// A file's bytes, to be a process's standard input. Only a local file can start past 0.
pub fn open(location: &str, offset: u64) -> Result<(Stdio, Download)> {
    if is_remote(location) {
        let mut command = hadoop_fs();
        command
            .args(["-cat", &escape_glob(location)])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(Error::io("hadoop"))?;
        return Ok((
            child.stdout.take().map_or_else(Stdio::null, Stdio::from),
            Download(Some(child)),
        ));
    }
    let mut file = File::open(location).map_err(Error::io(location))?;
    file.seek(SeekFrom::Start(offset))?;
    Ok((file.into(), Download(None)))
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<InputFile>,
    pub columns: Option<Vec<String>>,
    column_files: Vec<String>,
}

/// As Hadoop's readers do, this passes over names that start with `_` or `.`.
fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

impl Listing {
    /// The files that paths, folders and globs name, each once.
    pub fn of(paths: &[String]) -> Result<Self> {
        let mut listing = Self::default();
        for path in paths {
            let before = listing.files.len();
            if is_remote(path) {
                listing.add_remote(path)?
            } else {
                listing.add_local(path)?
            }
            if listing.files.len() == before {
                return Err(Error::usage(format!(
                    "{path} holds no files, other than those whose names start with _ or ."
                )));
            }
        }
        let mut seen = std::collections::HashSet::new();
        listing.files.retain(|file| seen.insert(file.location.clone()));
        for location in &listing.column_files {
            let mut row = String::new();
            match is_remote(location) {
                true => row = ask_hadoop(&["-cat", &escape_glob(location)])?,
                false => drop(
                    File::open(location)
                        .and_then(|mut file| file.read_to_string(&mut row))
                        .map_err(Error::io(location))?,
                ),
            }
            let names = tsv::split_names(row.trim_end_matches(['\n', '\r']).as_bytes());
            if listing.columns.get_or_insert_with(|| names.clone()) != &names {
                return Err(Error::usage(format!(
                    "{location} names other columns than {}",
                    listing.column_files[0]
                )));
            }
        }
        Ok(listing)
    }

    fn add_local(&mut self, pattern: &str) -> Result<()> {
        if fs::symlink_metadata(pattern).is_ok() {
            return self.add_path(Path::new(pattern));
        }
        let matches: Vec<_> = glob::glob(pattern).into_iter().flatten().collect();
        if matches.is_empty() {
            let problem = "no such file, folder or match; a file in HDFS is written hdfs:///path";
            return Err(Error::io(pattern)(std::io::Error::other(problem)));
        }
        matches.into_iter().try_for_each(|found| {
            self.add_found(&found.map_err(|error| Error::io(pattern)(error.into()))?)
        })
    }

    fn add_found(&mut self, path: &Path) -> Result<()> {
        match &*path.file_name().unwrap_or_default().to_string_lossy() {
            COLUMNS_FILE => self.column_files.push(path.display().to_string()),
            name if is_hidden(name) => {}
            _ => self.add_path(path)?,
        }
        Ok(())
    }

    fn add_path(&mut self, path: &Path) -> Result<()> {
        let name = path.display().to_string();
        let metadata = fs::metadata(path).map_err(Error::io(&name))?;
        if metadata.is_dir() {
            let entries = fs::read_dir(path)
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
            let mut entries: Vec<_> = entries.map_err(Error::io(&name))?;
            entries.sort();
            return entries.iter().try_for_each(|entry| self.add_found(entry));
        }
        if !metadata.is_file() {
            return Err(Error::usage(format!(
                "{name} is not a regular file; pipe a stream straight into the tools"
            )));
        }
        File::open(path).map_err(Error::io(&name))?;
        let location = fs::canonicalize(path)?.display().to_string();
        self.files.push(InputFile { name, location, size: metadata.len(), split: None });
        Ok(())
    }

    fn add_remote(&mut self, pattern: &str) -> Result<()> {
        let advice = "check the path, and that HADOOP_CONF_DIR has the cluster's settings";
        let listing = ask_hadoop(&["-ls", "-R", pattern]).map_err(|error| error.advise(advice))?;
        // What the user spelt out may be hidden; only what was found below it must not be.
        let steps = |uri: &str| {
            uri.split_once("://").map_or(0, |(_, rest)| {
                rest.split('/').skip(1).filter(|step| !step.is_empty()).count()
            })
        };
        let spelt = steps(pattern) - usize::from(pattern.ends_with('*'));
        for (size, uri) in listing.lines().filter_map(parse_file_line) {
            let found: Vec<_> = uri.rsplit('/').take(steps(uri).saturating_sub(spelt)).collect();
            match found[..] {
                [COLUMNS_FILE, ref above @ ..] if !above.iter().any(|name| is_hidden(name)) => {
                    self.column_files.push(uri.into())
                }
                _ if found.iter().any(|name| is_hidden(name)) => {}
                _ => self.files.push(InputFile {
                    name: uri.into(),
                    location: uri.into(),
                    size,
                    split: None,
                }),
            }
        }
        Ok(())
    }
}

/// The size and the URI in `-rw-r--r-- 3 user group SIZE DATE TIME URI`. Some stores leave out
/// the user and the group, so this counts from the URI.
fn parse_file_line(line: &str) -> Option<(u64, &str)> {
    let uri_start = line[..line.find(":/")?].rfind(' ')? + 1;
    let size = line[..uri_start].split_whitespace().nth_back(2)?.parse().ok()?;
    line.starts_with('-').then_some((size, &line[uri_start..]))
}
