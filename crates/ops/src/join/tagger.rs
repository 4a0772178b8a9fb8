//! Tags rows for the shuffle: `key TAB tag TAB columns`.

use bstr::ByteSlice;
use howdah_record::lines::{Copier, Refusal, RowSink, Taken};
use howdah_record::{Error, Matching, Output, Result, Row, quote};
use howdah_scan::Span;

use super::{Join, Side, SideRows};

/// With a number and a colon, this spreads keys that match nothing over all the reducers.
/// A key that itself starts like this gets it with no number, which the reducer takes off again.
const SALT: &[u8] = b"\\S";
/// Stands for no columns at all, since Hadoop would add a tab that reads as one empty cell.
/// A lone cell that looks like this gets one more dash.
const NO_CELLS: &[u8] = b"\t\\-";

#[inline(always)]
fn resembles_no_cells(cells: &[u8]) -> bool {
    cells.strip_prefix(NO_CELLS).is_some_and(|rest| rest.iter().all(|&byte| byte == b'-'))
}

pub struct Tagger {
    rows: SideRows,
    /// `None` checks the rows and leaves them untagged, to be a table in memory.
    side: Option<Side>,
    salt: u16,
    /// Of the rows that are dropped before the shuffle.
    matching: Matching,
}

impl Tagger {
    /// `width` is that of the rows, if it is known and they have no names.
    pub fn new(join: Join, side: Option<Side>, width: Option<usize>) -> Self {
        Self { rows: SideRows::new(join, width), side, salt: 0, matching: Matching::default() }
    }
}

impl RowSink for Tagger {
    fn columns(&mut self, names: Option<&[String]>, _: &mut Output) -> Result<()> {
        self.rows.name(names)
    }

    fn reach(&self) -> usize {
        self.rows.join.key_fields
    }

    #[inline(always)]
    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        let (key, cells) = self.rows.split(row).map_err(Refusal::BadRow)?;
        let Some(side) = self.side else { return Copier.row(row, out) };
        let (kind, out) = (self.rows.join.kind, &mut out.bytes);
        if self.rows.join.matches_nothing(key) {
            if !kind.keeps_unmatched(side) {
                self.matching.unmatched[side as usize] += 1;
                return Ok(());
            }
            self.salt = self.salt.wrapping_add(1);
            for part in [SALT, itoa::Buffer::new().format(self.salt).as_bytes(), b":"] {
                out.extend_from_slice(part);
            }
        } else if key.get().starts_with(SALT) {
            out.extend(SALT.iter().chain(b":"));
        }
        let is_wanted = !cells.is_empty() && (side == Side::Left || kind.pairs_rows());
        let tag = if side == Side::Right { b"\t0" } else { b"\t1" };
        key.append_to(out);
        out.extend_from_slice(tag);
        (if is_wanted { cells } else { NO_CELLS.into() }).append_to(out);
        if is_wanted && resembles_no_cells(cells.get()) {
            out.push(b'-');
        }
        out.push(b'\n');
        Ok(())
    }

    fn matching(&self) -> Matching {
        self.matching.clone()
    }

    fn learned_width(&self) -> Option<usize> {
        self.rows.learned_width()
    }
}

/// A tagged row, read back.
pub struct Tagged<'a> {
    /// The key and the tag, as they were sorted.
    pub sort_key: Span<'a>,
    pub key: Span<'a>,
    pub side: Side,
    pub cells: Span<'a>,
    /// How many those are.
    pub width: usize,
}

impl<'a> Tagged<'a> {
    #[inline(always)]
    pub fn parse(row: &Row<'a>, key_fields: usize) -> Result<Self> {
        let (sort_key, cells) = row.split_after(key_fields + 1).unwrap_or_default();
        let (key_len, side) = match sort_key.get() {
            [key @ .., b'\t', tag @ (b'0' | b'1')] => {
                (key.len(), if *tag == b'0' { Side::Right } else { Side::Left })
            }
            _ => return Err(untagged(row.text())),
        };
        let salted = sort_key.get()[..key_len].strip_prefix(SALT);
        let salt_len = salted.and_then(|it| it.find_byte(b':')).map_or(0, |at| SALT.len() + at + 1);
        let (key, width) = (sort_key.part(salt_len, key_len), row.width - key_fields - 1);
        let (cells, width) = match cells.get() {
            NO_CELLS => (Span::default(), 0),
            marked if resembles_no_cells(marked) => (cells.part(0, cells.len() - 1), width),
            _ => (cells, width),
        };
        Ok(Self { sort_key, key, side, cells, width })
    }
}

#[cold]
fn untagged(row: &[u8]) -> Error {
    Error::data(format!(
        "{} has no tag after its key; pass both sides through join-mapper, with the same --key-fields",
        quote(row)
    ))
}

#[cfg(test)]
mod tests {
    use howdah_record::Locator;

    use super::*;
    use crate::join::JoinType;

    #[test]
    fn a_value_that_looks_like_a_marker_comes_back_as_it_was() {
        let join = Join { kind: JoinType::Full, key_fields: 1 };
        for row in ["\\Server:80\tx", "\\S1:\\N\tx", "\\N\tx", "k", "k\t", "k\t\\-", "k\t\\--"] {
            let (mut out, mut locator) = (Output::nowhere(), Locator::default());
            let mut tagger = Tagger::new(join, Some(Side::Left), None);
            assert!(tagger.row(&locator.any(row.as_bytes().into(), 1), &mut out).is_ok());
            let line = locator.any(out.bytes.strip_suffix(b"\n").unwrap().into(), 2);
            let tagged = Tagged::parse(&line, 1).unwrap();
            assert_eq!([tagged.key.get(), tagged.cells.get()].concat().as_bstr(), row);
        }
    }
}
