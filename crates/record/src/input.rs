//! Where bytes come from: a file, or a piece of one.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Error, Kind, Result};

pub struct Input<'a> {
    pub name: String,
    pub feed: Box<dyn Feed + 'a>,
    pub start: Start,
    /// What the tasks that start in mid-file assume, and so what a split must end in.
    pub guess: Option<Context>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    File,
    /// At this byte of the file.
    Offset(u64),
    /// Somewhere in the split that starts at this byte.
    InSplit(u64),
}

/// All that a task in mid-file needs to know about the bytes before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    pub encoding: String,
    pub state: serde_json::Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    File,
    Split,
    /// Hadoop does not say whether the file goes on.
    Unknown,
}

pub trait Feed: Read {
    /// What the end of the bytes means. Asked only after they ran out.
    fn ending(&self) -> Ending;
}

/// Bytes whose ending is known in advance.
pub struct Slice<R>(pub R, pub Ending);

impl<R: Read> Read for Slice<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R: Read> Feed for Slice<R> {
    fn ending(&self) -> Ending {
        self.1
    }
}

impl<'a> Input<'a> {
    pub fn whole(name: impl Into<String>, bytes: impl Read + 'a) -> Self {
        let feed = Box::new(Slice(bytes, Ending::File));
        Self { name: name.into(), feed, start: Start::File, guess: None }
    }

    /// A file by its path, where `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::whole("stdin", io::stdin().lock()));
        }
        let name = path.display().to_string();
        if path.is_dir() {
            let problem =
                "a folder; name its files, as in DIR/*, or give it to `howdah convert --input`";
            return Err(Error::new(Kind::Io, problem).at(name));
        }
        let file = File::open(path).map_err(Error::io(&name))?;
        let bytes = decompress(&name, file);
        Ok(Self::whole(name, bytes))
    }
}

/// The content of the file `name`. Like Hadoop, this goes by the extension.
pub fn decompress<'a>(name: &str, bytes: impl Read + 'a) -> Box<dyn Read + 'a> {
    if name.ends_with(".gz") {
        Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(1 << 16, bytes)))
    } else if name.ends_with(".bz2") {
        Box::new(bzip2::read::MultiBzDecoder::new(bytes))
    } else {
        Box::new(bytes)
    }
}
