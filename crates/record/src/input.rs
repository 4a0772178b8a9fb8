//! Where bytes come from: a file, or a piece of one.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::codec::unpack;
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

    /// Bytes from the start of a file, or from `offset` on, where the reader assumes `guess`.
    pub fn piece(
        name: &str,
        bytes: Slice<impl Read + 'a>,
        offset: Option<u64>,
        guess: Option<&Context>,
    ) -> Self {
        let start = offset.map_or(Start::File, Start::Offset);
        Self { name: name.into(), feed: Box::new(bytes), start, guess: guess.cloned() }
    }

    /// A whole file, from its bytes as they are stored.
    pub fn unpacked(name: &str, stored: impl Read + 'a) -> Result<Self> {
        let (_, content) = unpack(name, stored).map_err(Error::io(name))?;
        Ok(Self::whole(name, content))
    }
}

/// The name and the stored bytes of a file that the user gave, where `-` is standard input.
pub fn open(path: &Path) -> Result<(String, Box<dyn Read>)> {
    if path == Path::new("-") {
        return Ok(("stdin".into(), Box::new(io::stdin().lock())));
    }
    let name = path.display().to_string();
    if path.is_dir() {
        let advice = "name its files, as in DIR/*, or give it to `howdah convert --input`";
        return Err(Error::new(Kind::Io, "a folder").in_file(&name).advise(advice));
    }
    let file = File::open(path).map_err(Error::io(&name))?;
    Ok((name, Box::new(file)))
}
