//! Files, whether local or behind a URI. Each call for a URI costs a JVM.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use globset::Glob;
use howdah_hadoop::framing::Split;
use howdah_hadoop::installation::Hadoop;
use howdah_hadoop::streaming::escape_glob;
use howdah_record::codec::Codec;
use howdah_record::{Error, Kind, Result};
use serde::{Deserialize, Serialize};

use crate::process::Helper;

/// How many files one `hadoop fs -cat` is given, as a command line has a limit.
const FILES_A_COMMAND: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    Local(PathBuf),
    Remote(String),
}

impl Location {
    /// A plain path is always local, and so is a `file:` URI.
    pub fn parse(text: &str) -> Self {
        let path = text.strip_prefix("file://").filter(|path| path.starts_with('/'));
        match path.or(text
            .strip_prefix("file:")
            .filter(|path| path.starts_with('/') && !path.starts_with("//")))
        {
            Some(path) => Self::Local(path.into()),
            None if text.contains("://") => Self::Remote(text.into()),
            None => Self::Local(text.into()),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    pub fn join(&self, name: &str) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.join(name)),
            Self::Remote(uri) => {
                Self::Remote(format!("{}/{name}", uri.strip_suffix('/').unwrap_or(uri)))
            }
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

impl InputFile {
    /// About how many bytes of plain text would take as long to read.
    pub fn effort(&self) -> u64 {
        self.size * if Codec::by_name(&self.name) == Codec::Plain { 1 } else { 8 }
    }
}

pub fn changed(name: &str) -> Error {
    Error::new(Kind::Io, "it has changed since the job listed it")
        .in_file(name)
        .advise("run the job again once it is complete")
}

#[derive(Clone)]
pub struct Storage(pub Option<Hadoop>);

impl Storage {
    fn start(&self, folder: Option<&Path>, arguments: &[&str]) -> Result<Helper> {
        let hadoop = self.0.as_ref().ok_or_else(|| Error::usage("a URI needs Hadoop"))?;
        let mut command = hadoop.fs();
        command.args(arguments);
        folder.map(|folder| command.current_dir(folder));
        let verb = arguments.iter().find(|word| word.starts_with('-') && **word != "-D");
        Helper::start(verb.map_or("", |verb| &verb[1..]), command)
    }

    /// What `hadoop fs` prints.
    pub fn fs(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.start(None, arguments)?.output()?).into())
    }

    /// The stored bytes of the files, one after another.
    fn open_remote(&self, files: impl Iterator<Item = String>) -> Result<Helper> {
        let patterns: Vec<_> = files.map(|uri| escape_glob(&uri)).collect();
        self.start(
            None,
            &["-cat"].into_iter().chain(patterns.iter().map(String::as_str)).collect::<Vec<_>>(),
        )
    }

    pub fn open(&self, location: &Location) -> Result<Box<dyn Read>> {
        Ok(match location {
            Location::Local(path) => Box::new(File::open(path).map_err(Error::io(path.display()))?),
            Location::Remote(uri) => Box::new(self.open_remote([uri.clone()].into_iter())?),
        })
    }

    /// Shows `visit` the stored bytes of each file in turn, which must be as many as were listed.
    /// Remote files arrive in one stream, which those sizes divide.
    pub fn read_each(
        &self,
        files: &[&InputFile],
        mut visit: impl FnMut(&InputFile, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let runs =
            files.chunk_by(|one, next| one.location.is_remote() && next.location.is_remote());
        for run in runs.flat_map(|run| run.chunks(FILES_A_COMMAND)) {
            let mut stream = match run {
                [only] => self.open(&only.location)?,
                _ => Box::new(self.open_remote(run.iter().map(|file| file.location.uri()))?),
            };
            for file in run {
                let mut bytes = Exactly::new(&mut stream, file.size, &file.name);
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
        NewFile { storage: self, location, writer: None }
    }

    /// The files of a folder that match `glob`, in the order of their names. Remote ones are
    /// copied into a new folder under `landing`, and there must then be at least one.
    pub fn fetch(&self, folder: &Location, glob: &str, landing: &Path) -> Result<Vec<PathBuf>> {
        let local = match folder {
            Location::Local(path) => path.clone(),
            Location::Remote(uri) => {
                let copies = tempfile::Builder::new().prefix("fetched").tempdir_in(landing)?.keep();
                // A relative path spares Hadoop the odd characters that the full one may have.
                self.start(Some(&copies), &["-get", &format!("{uri}/{glob}"), "."])?.output()?;
                copies
            }
        };
        let matcher = Glob::new(glob).map_err(io::Error::other)?.compile_matcher();
        let names = fs::read_dir(&local)?.map(|entry| Ok(entry?.file_name()));
        let mut names: Vec<_> = names.collect::<io::Result<_>>()?;
        names.retain(|name| matcher.is_match(name));
        names.sort_by_key(|name| (name.len(), name.clone()));
        Ok(names.into_iter().map(|name| local.join(name)).collect())
    }

    /// Copies what a local folder holds into a remote one.
    pub fn upload(&self, folder: &Path, uri: &str) -> Result<()> {
        let names =
            fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
        let names: Vec<String> = names.collect::<io::Result<_>>()?;
        let arguments =
            ["-put", "-f"].into_iter().chain(names.iter().map(String::as_str)).chain([uri]);
        self.start(Some(folder), &arguments.collect::<Vec<_>>())?.output().map(drop)
    }
}

/// So many bytes of a file, or an error.
pub struct Exactly<'a, R> {
    bytes: io::Take<R>,
    name: &'a str,
}

impl<'a, R: Read> Exactly<'a, R> {
    pub fn new(bytes: R, len: u64, name: &'a str) -> Self {
        Self { bytes: bytes.take(len), name }
    }
}

impl<R: Read> Read for Exactly<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(buffer)? {
            0 if self.bytes.limit() > 0 && !buffer.is_empty() => Err(changed(self.name).into()),
            len => Ok(len),
        }
    }
}

/// A file that is made only when it is written to, since most tasks have no rejects or report.
pub struct NewFile<'a> {
    storage: &'a Storage,
    location: Location,
    writer: Option<Writer>,
}

enum Writer {
    Local(File),
    Remote(Helper),
}

impl NewFile<'_> {
    pub fn open(&mut self) -> io::Result<&mut dyn Write> {
        let writer = match (self.writer.take(), &self.location) {
            (Some(writer), _) => writer,
            (None, Location::Local(path)) => Writer::Local(File::create(path)?),
            (None, Location::Remote(uri)) => {
                Writer::Remote(self.storage.start(None, &["-put", "-", uri])?)
            }
        };
        Ok(match self.writer.insert(writer) {
            Writer::Local(file) => file,
            Writer::Remote(upload) => upload,
        })
    }

    /// Gives whether the file was made.
    pub fn close(self) -> Result<bool> {
        match self.writer {
            Some(Writer::Remote(upload)) => upload.output().map(|_| true),
            other => Ok(other.is_some()),
        }
    }
}

impl Write for NewFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.open()?.write(bytes)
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
            assert_eq!(Storage(None).read_each(&[&file], |_, _| Ok(())), expected);
        }
    }
}
