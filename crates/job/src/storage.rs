//! Files, whether local or behind a URI. Each call for a URI costs a JVM.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use howdah_hadoop::framing::Split;
use howdah_hadoop::installation::Hadoop;
use howdah_hadoop::streaming::escape_glob;
use howdah_record::{Error, Kind, Result};
use serde::{Deserialize, Serialize};

use crate::process::Helper;

/// How many files one command is given, as a command line has a limit.
pub const FILES_A_COMMAND: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    Local(PathBuf),
    Remote(String),
}

impl Location {
    /// A plain path is always local, and so is a `file:` URI with no host.
    pub fn parse(text: &str) -> Self {
        let path = text.strip_prefix("file://").or(text.strip_prefix("file:"));
        match path.filter(|path| path.starts_with('/')) {
            None if text.contains("://") => Self::Remote(text.into()),
            path => Self::Local(path.unwrap_or(text).into()),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    pub fn join(&self, name: &str) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.join(name)),
            Self::Remote(uri) if uri.ends_with('/') => Self::Remote(format!("{uri}{name}")),
            Self::Remote(uri) => Self::Remote(format!("{uri}/{name}")),
        }
    }

    pub fn uri(&self) -> String {
        match self {
            Self::Local(path) => format!("file://{}", path.display()),
            Self::Remote(uri) => uri.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputFile {
    /// As the user knows it.
    pub name: String,
    /// Where the engine reads it.
    pub location: Location,
    pub size: u64,
    /// Changes when the file is written to or replaced.
    pub stamp: String,
    /// `None` if one task reads it all.
    pub split: Option<Split>,
}

pub fn changed(name: &str) -> Error {
    let error = Error::new(Kind::Io, "it has changed since the job listed it").in_file(name);
    error.advise("run the job again once the file is complete")
}

type Visit<'a> = dyn FnMut(&InputFile, &mut dyn Read) -> Result<()> + 'a;

pub struct Storage(pub Hadoop);

impl Storage {
    /// Starts `hadoop fs` in a folder. Relative paths spare Hadoop any odd characters in its name.
    fn start(&self, folder: &Path, arguments: &[&str]) -> Result<Helper> {
        let verb = arguments.iter().find(|word| !word.starts_with("-D")).map_or("", |it| &it[1..]);
        Helper::start(verb, self.0.fs(arguments)?.current_dir(folder))
    }

    /// What `hadoop fs` prints.
    pub fn fs(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.start(".".as_ref(), arguments)?.output()?).into())
    }

    /// The stored bytes of one local file, or of remote ones one after another.
    pub fn open(&self, files: &[&InputFile]) -> Result<Box<dyn Read>> {
        if let Location::Local(path) = &files[0].location {
            return Ok(Box::new(File::open(path).map_err(Error::io(&files[0].name))?));
        }
        let uris: Vec<_> = files.iter().map(|file| escape_glob(&file.location.uri())).collect();
        let arguments: Vec<_> = ["-cat"].into_iter().chain(uris.iter().map(|uri| &**uri)).collect();
        Ok(Box::new(self.start(".".as_ref(), &arguments)?))
    }

    /// Shows `visit` the stored bytes of each file in turn, which must be as many as were listed.
    pub fn read_each(&self, files: &[&InputFile], visit: &mut Visit) -> Result<()> {
        let runs = files.chunk_by(|a, b| a.location.is_remote() && b.location.is_remote());
        for run in runs.flat_map(|run| run.chunks(FILES_A_COMMAND)) {
            let mut stream = self.open(run)?;
            for file in run {
                let mut bytes = Exactly(stream.by_ref().take(file.size), &file.name);
                visit(file, &mut bytes)?;
                io::copy(&mut bytes, &mut io::sink())?;
            }
            if stream.read(&mut [0])? > 0 {
                return Err(changed(&run[run.len() - 1].name));
            }
        }
        Ok(())
    }

    pub fn create(&self, location: Location) -> NewFile<'_> {
        NewFile { storage: self, location, writer: Mutex::default() }
    }

    /// The files of a folder whose names start with `prefix`, in the order of their numbers.
    /// Remote ones are copied to a new folder in `landing`, and there must be at least one.
    pub fn fetch(&self, folder: &Location, prefix: &str, landing: &Path) -> Result<Vec<PathBuf>> {
        let local = match folder {
            Location::Local(path) => path.clone(),
            Location::Remote(uri) => {
                let copies = tempfile::Builder::new().prefix("fetched").tempdir_in(landing)?.keep();
                // A file that is still being uploaded has a name that ends otherwise.
                self.start(&copies, &["-get", &format!("{uri}/{prefix}*[0-9]"), "."])?.output()?;
                copies
            }
        };
        let mut names = names_in(&local)?;
        names.retain(|name| name.starts_with(prefix));
        names.sort_by_key(|name| (name.len(), name.clone()));
        Ok(names.iter().map(|name| local.join(name)).collect())
    }

    /// Copies a local folder to a remote one of the same name, adding to what that holds.
    pub fn upload(&self, folder: &Path, copy: &Location) -> Result<()> {
        let uri = copy.uri();
        let (parent, name) = uri.rsplit_once('/').unwrap_or_default();
        self.start(&folder.with_file_name(""), &["-put", "-f", name, parent])?.output().map(drop)
    }
}

pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
}

/// As many bytes of the file with this name as are taken, or an error.
pub struct Exactly<'a, R>(pub io::Take<R>, pub &'a str);

impl<R: Read> Read for Exactly<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => Err(changed(self.1).into()),
            len => Ok(len),
        }
    }
}

/// A file that is made by the first write, even of no bytes, since most tasks have no rejects
/// and no report. Threads may share it, and their writes do not mix.
pub struct NewFile<'a> {
    storage: &'a Storage,
    location: Location,
    writer: Mutex<(Option<File>, Option<Helper>)>,
}

impl NewFile<'_> {
    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        match (&mut *self.writer.lock().unwrap_or_else(PoisonError::into_inner), &self.location) {
            ((Some(file), _), _) => file.write_all(bytes),
            ((_, Some(upload)), _) => upload.write_all(bytes),
            ((file, _), Location::Local(path)) => {
                path.parent().map(fs::create_dir_all).transpose()?;
                file.insert(File::create(path)?).write_all(bytes)
            }
            ((_, upload), Location::Remote(uri)) => {
                let started = self.storage.start(".".as_ref(), &["-put", "-", uri])?;
                upload.insert(started).write_all(bytes)
            }
        }
    }

    /// Waits for the upload, if there is one.
    pub fn close(self) -> Result<()> {
        let (_, upload) = self.writer.into_inner().unwrap_or_else(PoisonError::into_inner);
        upload.map(Helper::output).transpose().map(drop)
    }
}

impl Write for &NewFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_uri_with_another_scheme_than_file_is_remote() {
        for local in ["/a b", "file:/a b", "file:///a b"] {
            assert_eq!(Location::parse(local), Location::Local("/a b".into()));
        }
        assert_eq!(Location::parse("hdfs:///").join("a"), Location::Remote("hdfs:///a".into()));
    }

    #[test]
    fn a_file_of_another_size_than_was_listed_is_an_error() {
        let stored = tempfile::NamedTempFile::new().unwrap();
        fs::write(&stored, "abc").unwrap();
        for (size, expected) in [(2, Err(changed("f"))), (3, Ok(())), (4, Err(changed("f")))] {
            let location = Location::Local(stored.path().into());
            let file =
                InputFile { name: "f".into(), location, size, stamp: String::new(), split: None };
            assert_eq!(
                Storage(howdah_hadoop::installation::Hadoop::new(&[], false))
                    .read_each(&[&file], &mut |_, _| Ok(())),
                expected
            );
        }
    }
}
