//! What went wrong, where, and what to do about it.

use std::ops::{Deref, DerefMut};
use std::{fmt, io};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Data,
    Usage,
    Io,
    /// A split's edge fell inside a record.
    Cut,
    /// Whoever reads our output has had enough.
    ClosedPipe,
}

impl Kind {
    pub fn exit_code(self) -> u8 {
        match self {
            Kind::ClosedPipe => 0,
            Kind::Data => 1,
            Kind::Usage => 2,
            Kind::Io => 3,
            Kind::Cut => 4,
        }
    }
}

/// Boxed, so that a `Result` stays small on the paths that every record takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    pub kind: Kind,
    /// The stage that failed. The stages before it pass such an error on as it is.
    pub tool: Option<String>,
    pub place: Option<Place>,
    pub problem: String,
    pub advice: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Position {
    Unknown,
    Line {
        line: u64,
        record_line: u64,
    },
    /// A task in mid-file cannot know its line.
    Byte(u64),
    /// Somewhere in the split that starts at this byte.
    InSplit(u64),
}

impl Error {
    pub fn new(kind: Kind, problem: impl Into<String>) -> Self {
        let (problem, advice) = (problem.into(), Vec::new());
        Self(Box::new(Details { kind, tool: None, place: None, problem, advice }))
    }

    pub fn data(problem: impl Into<String>) -> Self {
        Self::new(Kind::Data, problem)
    }

    pub fn usage(problem: impl Into<String>) -> Self {
        Self::new(Kind::Usage, problem)
    }

    pub fn cut(problem: impl Into<String>) -> Self {
        Self::new(Kind::Cut, problem)
    }

    /// A usage error, with what to do instead.
    pub fn refusal<T>(problem: impl Into<String>, advice: impl fmt::Display) -> Result<T> {
        Err(Self::usage(problem).advise(advice))
    }

    /// For `map_err`.
    pub fn reading(file: &str) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::from(error).in_file(file)
    }

    /// For `map_err`.
    pub fn writing(error: io::Error) -> Self {
        Self::io("cannot write the output")(error)
    }

    /// For `map_err`: an I/O error that names what was being read or written.
    pub fn io(subject: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::from(error).about(subject)
    }

    pub fn not_utf8() -> Self {
        Self::data("bytes that are not valid in the input's encoding")
            .advise("name the right one with --encoding, such as --encoding windows-1252")
    }

    pub fn too_deep() -> Self {
        Self::data(format!("nested more than {} levels deep, which is the limit", crate::MAX_DEPTH))
    }

    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.kind = kind;
        self
    }

    /// Names the flag, the column or the thing that the problem is with.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        if self.tool.is_none() && self.place.is_none() {
            self.problem = format!("{subject}: {}", self.problem);
        }
        self
    }

    /// Gives the error a place, unless it has one or has already left its stage.
    pub fn at(mut self, file: &str, position: Position) -> Self {
        if self.tool.is_none() {
            self.place.get_or_insert_with(|| Place { file: file.into(), position });
        }
        self
    }

    pub fn in_file(self, file: &str) -> Self {
        self.at(file, Position::Unknown)
    }

    pub fn in_tool(mut self, tool: &str) -> Self {
        self.tool.get_or_insert_with(|| tool.into());
        self
    }

    /// Advice that it has already is not given twice.
    pub fn advise(mut self, advice: impl fmt::Display) -> Self {
        let new = Some(advice.to_string()).filter(|it| !self.advice.contains(it));
        self.advice.extend(new);
        self
    }

    /// The problem and the advice, without the tool and the place.
    pub fn reason(&self) -> String {
        self.advice.iter().fold(self.problem.clone(), |reason, advice| reason + "; " + advice)
    }
}

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        match self.position {
            Position::Unknown => Ok(()),
            Position::Line { line, record_line } if record_line < line => {
                write!(f, ":{line}: in the record from line {record_line}")
            }
            Position::Line { line, .. } => write!(f, ":{line}"),
            Position::Byte(offset) => write!(f, ": byte {offset}"),
            Position::InSplit(start) => write!(f, ": in the split from byte {start}"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place.as_ref().map(Place::to_string);
        let parts = [self.tool.clone(), place, Some(self.reason())];
        f.write_str(&one_line(&parts.into_iter().flatten().collect::<Vec<_>>().join(": ")))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| {
            let is_closed = error.kind() == io::ErrorKind::BrokenPipe;
            Self::new(if is_closed { Kind::ClosedPipe } else { Kind::Io }, error.to_string())
        })
    }
}

/// Lets an error pass whole through a `Read` or a `Write`.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        io::Error::from(error).into()
    }
}

/// Escapes line breaks, as data in a message could otherwise forge a Hadoop counter line.
pub fn one_line(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

#[inline]
pub fn check_utf8(bytes: &[u8]) -> Result<()> {
    if bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok() {
        Ok(())
    } else {
        Err(Error::not_utf8())
    }
}

/// The start of some data, fit to show in a message.
pub fn quote(data: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 60;
    let mut chars = data.as_ref().chars();
    let start: String = chars.by_ref().take(SHOWN).collect();
    format!("{start:?}{}", if chars.next().is_some() { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_gives_tool_place_problem_and_advice_on_one_line() {
        let error = Error::data("a\nb").about("n").at("f", Position::Byte(7)).advise("mend it");
        assert_eq!(error.in_tool("t").to_string(), r"t: f: byte 7: n: a\nb; mend it");
    }

    #[test]
    fn an_earlier_stage_cannot_claim_a_later_one_s_error() {
        let later = Error::data("bad").in_tool("later");
        let through_a_pipe = Error::from(io::Error::from(later.clone()));
        assert_eq!(through_a_pipe.about("x").in_file("f").in_tool("earlier"), later);
    }
}
