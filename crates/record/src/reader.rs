//! The contract between a format and the [`Pump`](crate::Pump).

use encoding_rs::Encoding;
use serde_json::Value;

use crate::{Clash, Error, Finding, Lack, Matching, Output, Precedent, Result};

/// Turns the bytes of one format into output, a record at a time.
///
/// Splits are exact because of two rules. A step that does not answer [`Step::More`] would
/// answer the same with more bytes in view. And [`state`](Self::state) holds everything that
/// decides how later bytes are read.
pub trait Reader {
    /// Called once, before any input.
    fn start(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }

    /// Says which file the next records come from, or that they come from none.
    fn name_file(&mut self, _path: Option<&str>) {}

    /// Stands at the start of a file, or in the middle of one with a saved state.
    fn open(&mut self, state: Option<&Value>, out: &mut Output) -> Result<()>;

    /// Handles what `bytes`, which is never empty, starts with.
    fn step(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped;

    /// How much of what follows a record the next step would pass as layout. This spares that step.
    fn layout_len(&self, _bytes: &[u8]) -> usize {
        0
    }

    /// Finds where the bad record that starts `bytes` ends, after [`Recovery::Search`].
    fn resume(&mut self, _bytes: &[u8], _end: Ahead) -> Resume {
        Resume::Unknown
    }

    fn state(&self) -> Value;

    /// Whether it might stand elsewhere had it been shown the whole file, and not a piece. Only the
    /// whole file can then confirm a fault.
    fn has_guessed(&self) -> bool {
        false
    }

    /// Fails if a file may not end here.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called once, after all input.
    fn finish(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }

    /// The dotted names of all that it will look at in the rest of this file's JSON records, if that
    /// is less than everything.
    fn needs(&self) -> Option<&[String]> {
        None
    }

    /// Lets it leave out what the next stage's `needs` do not lead to, until the file ends.
    fn narrow(&mut self, _needs: &[String]) {}

    /// What the flags name and the input has lacked since this was last called.
    fn take_lacks(&mut self) -> Vec<Lack> {
        Vec::new()
    }

    /// What looks wrong about the input as a whole.
    fn findings(&self) -> Vec<Finding> {
        Vec::new()
    }

    /// The same list in every task, whatever it has read.
    fn clashes(&self) -> Vec<Clash> {
        Vec::new()
    }

    /// How the rows of a join have fared.
    fn matching(&self) -> Matching {
        Matching::default()
    }

    /// What the rows so far have settled for all that follow.
    fn precedent(&self) -> Option<Precedent> {
        None
    }

    /// The lengths of those prefixes of `record` that may mark the start of other records.
    fn marker_lengths(&self, _record: &[u8]) -> Vec<usize> {
        Vec::new()
    }
}

/// What follows the bytes in view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ahead {
    More,
    /// The file goes on, but in another task.
    NextSplit,
    Nothing,
}

/// Whether plain records may bypass the general parser. Tests compare the two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Route {
    #[default]
    Vector,
    General,
}

pub type Stepped = std::result::Result<Step, Box<Fault>>;

#[derive(Debug)]
pub enum Step {
    /// So many bytes were a record.
    Record(usize),
    /// The same, and its last byte is its only LF. That spares counting them.
    Line(usize),
    /// So many bytes, maybe none, were layout, a header or a wrapper.
    Pass(usize),
    More,
    /// So many bytes declared the encoding of the rest.
    Recode(usize, &'static Encoding),
}

#[derive(Debug)]
pub struct Fault {
    pub error: Error,
    /// The offset of the cause in the bytes of the step.
    pub at: usize,
    pub recovery: Recovery,
}

#[derive(Clone, Copy, Debug)]
pub enum Recovery {
    /// The bad record is so many bytes long.
    Skip(usize),
    Search,
    /// The syntax is broken, and nothing shows where the next record starts.
    Lost,
    /// A limit, or a doubt about all the input.
    Impossible,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Resume {
    At(usize),
    More,
    Unknown,
}

impl Fault {
    #[cold]
    pub fn new(error: Error, at: usize, recovery: Recovery) -> Box<Self> {
        Box::new(Self { error, at, recovery })
    }

    /// For `map_err`: a fault in a record whose length is known.
    pub fn in_record(len: usize) -> impl FnOnce(Error) -> Box<Self> {
        move |error| Self::new(error, 0, Recovery::Skip(len))
    }
}

impl From<Error> for Box<Fault> {
    fn from(error: Error) -> Self {
        Fault::new(error, 0, Recovery::Impossible)
    }
}
