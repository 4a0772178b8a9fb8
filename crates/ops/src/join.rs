//! What the two ways to join share: through a shuffle, or against a table in memory.

mod broadcast;
mod reducer;
mod tagger;

pub use broadcast::{Broadcast, Table};
use clap::ValueEnum;
use howdah_record::{Error, Output, Result, tsv};
pub use reducer::Reducer;
pub use tagger::Tagger;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum JoinType {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

impl Side {
    fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    fn name(self) -> &'static str {
        if self == Self::Left { "left" } else { "right" }
    }
}

impl JoinType {
    fn keeps_unmatched(self, side: Side) -> bool {
        matches!(
            (self, side),
            (Self::Full, _) | (Self::Left | Self::Anti, Side::Left) | (Self::Right, Side::Right)
        )
    }

    /// Whether the output has the right side's columns.
    fn pairs_rows(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Join {
    pub kind: JoinType,
    pub key_fields: usize,
}

/// A row's key, and its other cells, each after a tab.
type Keyed<'a> = (&'a [u8], &'a [u8]);

impl Join {
    #[inline]
    fn split(self, row: &[u8]) -> Result<Keyed<'_>> {
        tsv::split_after(row, self.key_fields).ok_or_else(|| self.too_narrow(tsv::width(row)))
    }

    fn too_narrow(self, width: usize) -> Error {
        Error::data(format!(
            "{width} columns are too few for a key of {}; see --key-fields",
            self.key_fields
        ))
    }

    /// The names after the key.
    fn beyond_key(self, names: &[String]) -> Result<&[String]> {
        names
            .get(self.key_fields..)
            .ok_or_else(|| Error::usage(self.too_narrow(names.len()).message))
    }

    fn name_columns(
        self,
        left: Option<&[String]>,
        right: Option<&[String]>,
        out: &mut Output,
    ) -> Result<()> {
        let right = if self.kind.pairs_rows() {
            right.map(|names| self.beyond_key(names)).transpose()?
        } else {
            Some(&[][..])
        };
        left.zip(right).map_or(Ok(()), |(left, right)| out.name_columns(&[left, right].concat()))
    }
}

#[inline]
fn matches_nothing(key: &[u8]) -> bool {
    tsv::cells(key).any(|cell| cell.is_empty() || cell == tsv::NULL)
}

/// The cells beyond the key, as one side has them in every row. Uneven rows would shift the
/// other side's columns.
#[derive(Default)]
struct Width {
    nulls: Option<Vec<u8>>,
}

impl Width {
    fn of(count: usize) -> Self {
        Self { nulls: Some(b"\t\\N".repeat(count)) }
    }

    #[inline]
    fn check(&mut self, cells: &[u8]) -> Result<()> {
        let count = tsv::width(cells) - 1;
        match &self.nulls {
            None => *self = Self::of(count),
            Some(nulls) if nulls.len() != 3 * count => {
                let expected = nulls.len() / 3;
                return Err(Error::data(format!(
                    "a row with {count} columns after its key, where others have {expected}"
                )));
            }
            Some(_) => {}
        }
        Ok(())
    }
}

/// Writes a row of the result, given the cells of `side` and of the other side.
#[inline]
fn write_row(key: &[u8], side: Side, own: &[u8], other: &[u8], out: &mut Output) -> Result<()> {
    let (left, right) = if side == Side::Left { (own, other) } else { (other, own) };
    for part in [key, left, right, b"\n"] {
        out.bytes.extend_from_slice(part);
    }
    out.flush_if_full()
}
