//! Where bytes come from: a file, or a piece of one.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};

pub struct Input<'a> {
    pub name: String,
    pub feed: Box<dyn Feed + 'a>,
    pub start: Start,
    /// What the tasks that start in mid-file assume, and so what a split must end in.
    pub guess: Option<Context>,
    pub provenance: Provenance,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Provenance {
    /// A pipe, whose name is only for messages.
    #[default]
    Stream,
    /// The run's only file.
    File,
    /// One of several files, or a member of an archive.
    OneOfMany,
}

impl Provenance {
    pub fn among(files: usize) -> Self {
        if files > 1 { Self::OneOfMany } else { Self::File }
    }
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
        Self {
            name: name.into(),
            feed,
            start: Start::File,
            guess: None,
            provenance: Provenance::File,
        }
    }

    /// Bytes from the start of a file, or from `offset` on, where the reader assumes `guess`.
    pub fn piece(
        name: &str,
        bytes: Slice<impl Read + 'a>,
        offset: Option<u64>,
        guess: Option<&Context>,
    ) -> Self {
        let start = offset.map_or(Start::File, Start::Offset);
        Self {
            feed: Box::new(bytes),
            start,
            guess: guess.cloned(),
            ..Self::whole(name, io::empty())
        }
    }

    /// Its path, if it has one.
    pub fn file(&self) -> Option<&str> {
        (self.provenance != Provenance::Stream).then_some(&self.name)
    }
}
