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

/// A problem and its fix, as the user reads them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn data(message: impl Into<String>) -> Self {
        Self::new(Kind::Data, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn cut(message: impl Into<String>) -> Self {
        Self::new(Kind::Cut, message)
    }

    /// For `map_err`: an I/O error that names what was being read or written.
    pub fn io(subject: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::from(error).at(subject)
    }

    pub fn not_utf8() -> Self {
        Self::data(
            "bytes that are not valid in the input's encoding; \
             name the right one with --encoding, such as --encoding windows-1252",
        )
    }

    pub fn too_deep() -> Self {
        Self::data(format!("nested more than {} levels deep, which is the limit", crate::MAX_DEPTH))
    }

    pub fn at(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{place}: {}", self.message))
    }

    pub fn advise(self, advice: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{}; {advice}", self.message))
    }
}

/// Line breaks are escaped, as data in a message could otherwise forge a Hadoop counter line.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
            return ours.clone();
        }
        let kind = match error.kind() {
            io::ErrorKind::BrokenPipe => Kind::ClosedPipe,
            // How the decompressors report a damaged or truncated file.
            io::ErrorKind::InvalidData
            | io::ErrorKind::InvalidInput
            | io::ErrorKind::UnexpectedEof => Kind::Data,
            _ => Kind::Io,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        io::Error::from(error).into()
    }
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
