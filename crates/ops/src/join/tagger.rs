//! Tags rows for the shuffle: `key TAB tag TAB columns`.

use bstr::ByteSlice;
use howdah_record::lines::{Copier, Refusal, RowSink};
use howdah_record::{Error, Matching, Output, Result, quote, tsv};

use super::{Join, Side, SideRows, matches_nothing};

/// With a number and a colon, this spreads keys that match nothing over all the reducers.
/// A key that itself starts like this gets it with no number, which the reducer takes off again.
const SALT: &[u8] = b"\\S";
/// Stands for no columns at all, since Hadoop would add a tab that reads as one empty cell.
/// A lone cell that looks like this gets one more dash.
const NO_CELLS: &[u8] = b"\t\\-";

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

    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        let (key, cells) = self.rows.split(row).map_err(Refusal::BadRow)?;
        let Some(side) = self.side else { return Copier.row(row, out) };
        let (kind, out) = (self.rows.join.kind, &mut out.bytes);
        if matches_nothing(key) {
            if !kind.keeps_unmatched(side) {
                self.matching.unmatched[side as usize] += 1;
                return Ok(());
            }
            self.salt = self.salt.wrapping_add(1);
            for part in [SALT, itoa::Buffer::new().format(self.salt).as_bytes(), b":"] {
                out.extend_from_slice(part);
            }
        } else if key.starts_with(SALT) {
            out.extend(SALT.iter().chain(b":"));
        }
        let is_wanted = !cells.is_empty() && (side == Side::Left || kind.pairs_rows());
        let tag = if side == Side::Right { b"\t0" } else { b"\t1" };
        let end: &[u8] = if is_wanted && resembles_no_cells(cells) { b"-\n" } else { b"\n" };
        for part in [key, tag, if is_wanted { cells } else { NO_CELLS }, end] {
            out.extend_from_slice(part);
        }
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
    pub sort_key: &'a [u8],
    pub key: &'a [u8],
    pub side: Side,
    pub cells: &'a [u8],
}

impl<'a> Tagged<'a> {
    #[inline]
    pub fn parse(row: &'a [u8], key_fields: usize) -> Result<Self> {
        let (sort_key, cells) = tsv::split_after(row, key_fields + 1).unwrap_or_default();
        let (key, side) = match sort_key {
            [key @ .., b'\t', b'0'] => (key, Side::Right),
            [key @ .., b'\t', b'1'] => (key, Side::Left),
            _ => {
                let problem = format!(
                    "{} has no tag after its key; pass both sides through join-mapper, with the same --key-fields",
                    quote(row)
                );
                return Err(Error::data(problem));
            }
        };
        let key = key
            .strip_prefix(SALT)
            .and_then(|salted| salted.split_once_str(":"))
            .map_or(key, |(_, key)| key);
        let cells = match cells {
            NO_CELLS => &[],
            [cell @ .., _dash] if resembles_no_cells(cells) => cell,
            _ => cells,
        };
        Ok(Self { sort_key, key, side, cells })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::join::JoinType;

    #[test]
    fn a_value_that_looks_like_a_marker_comes_back_as_it_was() {
        let join = Join { kind: JoinType::Full, key_fields: 1 };
        for row in ["\\Server:80\tx", "\\S1:\\N\tx", "\\N\tx", "k", "k\t", "k\t\\-", "k\t\\--"] {
            let mut out = Output::nowhere();
            assert!(
                Tagger::new(join, Some(Side::Left), None).row(row.as_bytes(), &mut out).is_ok()
            );
            let tagged = Tagged::parse(out.bytes.strip_suffix(b"\n").unwrap(), 1).unwrap();
            assert_eq!([tagged.key, tagged.cells].concat().as_bstr(), row);
        }
    }
}
