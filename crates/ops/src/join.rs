//! What the two ways to join share: through a shuffle, or against a table in memory.

mod broadcast;
mod key_first;
mod reducer;
mod tagger;

use std::fmt;

pub use broadcast::{Broadcast, Table};
use clap::ValueEnum;
use howdah_record::{Error, Kind, Output, Result, Row, tsv};
use howdah_scan::Span;
pub use key_first::{KeyFirst, key_first};
pub use reducer::Reducer;
pub use tagger::Tagger;

use crate::is_nothing;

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
    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Left { "left" } else { "right" }
    }
}

impl JoinType {
    pub fn keeps_unmatched(self, side: Side) -> bool {
        matches!(
            (self, side),
            (Self::Full, _) | (Self::Left | Self::Anti, Side::Left) | (Self::Right, Side::Right)
        )
    }

    /// Whether the output has the right side's columns.
    pub fn pairs_rows(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Join {
    pub kind: JoinType,
    pub key_fields: usize,
}

/// As flags.
impl fmt::Display for Join {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} --key-fields {}", self.type_flag(), self.key_fields)
    }
}

/// The rows of one side as they stream by, each checked to have a key and the same width.
struct SideRows {
    join: Join,
    width: Width,
    /// The width was known before the first row.
    is_width_given: bool,
}

impl SideRows {
    fn new(join: Join, width: Option<usize>) -> Self {
        let beyond_key = width.and_then(|width| width.checked_sub(join.key_fields));
        let width = beyond_key.map(Width::of).unwrap_or_default();
        Self { join, width, is_width_given: beyond_key.is_some() }
    }

    fn name(&mut self, names: Option<&[String]>) -> Result<()> {
        let Some(names) = names else { return Ok(()) };
        self.join.beyond_key(names).map(|_| *self = Self::new(self.join, Some(names.len())))
    }

    #[inline(always)]
    fn split<'a>(&mut self, row: &Row<'a>) -> Result<Keyed<'a>> {
        let keyed = self.join.split(row)?;
        self.width.check(row.width - self.join.key_fields).map(|()| keyed)
    }

    fn learned_width(&self) -> Option<usize> {
        let nulls = self.width.nulls.as_ref().filter(|_| !self.is_width_given)?;
        Some(self.join.key_fields + nulls.len() / 3)
    }
}

/// A row's key, and its other cells, each after a tab.
type Keyed<'a> = (Span<'a>, Span<'a>);

impl Join {
    pub fn type_flag(self) -> String {
        format!("--type {}", self.kind.to_possible_value().expect("none is hidden").get_name())
    }

    #[inline(always)]
    fn split<'a>(self, row: &Row<'a>) -> Result<Keyed<'a>> {
        row.split_after(self.key_fields).ok_or_else(|| self.too_narrow(row.width))
    }

    #[inline(always)]
    fn matches_nothing(self, key: Span) -> bool {
        if self.key_fields == 1 {
            is_nothing(key.get())
        } else {
            tsv::cells(key.get()).any(is_nothing)
        }
    }

    #[cold]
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
            .ok_or_else(|| self.too_narrow(names.len()).with_kind(Kind::Usage))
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

    #[inline(always)]
    fn check(&mut self, count: usize) -> Result<()> {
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
#[inline(always)]
fn write_row(key: Span, side: Side, own: Span, other: Span, out: &mut Output) -> Result<()> {
    let (left, right) = if side == Side::Left { (own, other) } else { (other, own) };
    out.tsv_cells(key);
    for cells in [left, right] {
        if !cells.is_empty() {
            out.tsv_cells(cells.part(1, cells.len()));
        }
    }
    out.end_row();
    out.flush_if_full()
}
