//! What the user says about the files. Where an option is `None`, they have said nothing, and a
//! file that could be read in two ways is refused.

use howdah_record::tsv;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub delimiter: Option<String>,
    /// `Some(None)` means that no character quotes.
    pub quote: Option<Option<u8>>,
    pub escape: Option<Escape>,
    /// What stands for null in a cell with no quotes.
    pub nulls: Vec<String>,
    pub comment: Option<String>,
    pub trims: bool,
    pub is_ragged: bool,
    pub keeps_empty: bool,
    pub has_header: Option<bool>,
    /// The names, in place of a header's.
    pub columns: Option<Vec<String>>,
    pub skip_lines: usize,
    /// Hadoop's line reader has turned each CR and CRLF into LF.
    pub has_lost_line_breaks: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Escape {
    /// A quote inside quotes is doubled, as it also may be beside the others.
    #[default]
    None,
    /// Makes text of itself, the quote, the delimiter or a line break after it.
    Char(u8),
    Tsv,
    Hive,
}

impl Escape {
    pub(crate) fn mark(self) -> Option<u8> {
        match self {
            Self::None => None,
            Self::Char(mark) => Some(mark),
            Self::Tsv | Self::Hive => Some(b'\\'),
        }
    }

    /// The byte that an escape stands for, and how much of `after`, which follows the mark, it takes.
    pub(crate) fn decode(
        self,
        after: &[u8],
        is_special: impl Fn(u8) -> bool,
    ) -> Option<(u8, usize)> {
        match (self, *after.first()?) {
            (Self::Tsv, _) | (Self::Hive, b'n' | b'r') => tsv::escaped(after),
            (Self::Hive, byte) => (byte != b'N').then_some((byte, 1)),
            (_, byte) => (Some(byte) == self.mark() || is_special(byte)).then_some((byte, 1)),
        }
    }
}

impl Layout {
    /// For the rows of a dialect that we write, in which even an empty one is a row.
    pub fn in_dialect(mut self, escape: Escape) -> Self {
        self.nulls.push(r"\N".into());
        Self { quote: Some(None), escape: Some(escape), keeps_empty: true, ..self }
    }

    pub(crate) fn is_dialect(&self) -> bool {
        matches!(self.escape, Some(Escape::Tsv | Escape::Hive))
    }

    /// Those that a file may have, in order of preference.
    pub(crate) fn delimiters(&self) -> Vec<&str> {
        match (&self.delimiter, self.escape) {
            (Some(delimiter), _) => vec![delimiter],
            (None, Some(Escape::Tsv)) => vec!["\t"],
            (None, Some(Escape::Hive)) => vec!["\t", "\x01"],
            (None, _) => vec![",", ";", "\t", "|", "\x01"],
        }
    }

    /// Our dialects have no header, unless only one could give the names that are asked for.
    pub(crate) fn is_headless(&self, needs_names: bool) -> bool {
        let is_implied = self.is_dialect() && (self.columns.is_some() || !needs_names);
        self.has_header.map_or(is_implied, |has_header| !has_header)
    }

    /// The length of the comment that `bytes` starts with, up to its line break or their end.
    pub(crate) fn comment_len(&self, bytes: &[u8]) -> Option<usize> {
        let is_comment = bytes.starts_with(self.comment.as_ref()?.as_bytes());
        is_comment.then(|| memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()))
    }
}
