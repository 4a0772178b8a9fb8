//! Tags rows for the shuffle: `key TAB tag TAB columns`.

use bstr::ByteSlice;
use howdah_record::lines::{Refusal, RowSink};
use howdah_record::{Error, Output, Result, quote, tsv};

use super::{Join, Side, Width, matches_nothing};

/// With a number and a colon, this spreads keys that match nothing over all the reducers.
/// Neither marker is an escape of TSV, so no value can be taken for one.
const SALT: &[u8] = b"\\S";
/// Stands for no columns at all, since Hadoop would add a tab that reads as one empty cell.
const NO_CELLS: &[u8] = b"\t\\-";

pub struct Tagger {
    join: Join,
    side: Side,
    width: Width,
    salt: u16,
}

impl Tagger {
    pub fn new(join: Join, side: Side) -> Self {
        Self { join, side, width: Width::default(), salt: 0 }
    }
}

impl RowSink for Tagger {
    fn columns(&mut self, names: Option<&[String]>, _: &mut Output) -> Result<()> {
        names.map_or(Ok(()), |names| self.join.beyond_key(names).map(drop))
    }

    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        let (key, cells) = self.join.split(row).map_err(Refusal::BadRow)?;
        self.width.check(cells).map_err(Refusal::BadRow)?;
        let out = &mut out.bytes;
        if matches_nothing(key) {
            if !self.join.kind.keeps_unmatched(self.side) {
                return Ok(());
            }
            self.salt = self.salt.wrapping_add(1);
            for part in [SALT, itoa::Buffer::new().format(self.salt).as_bytes(), b":"] {
                out.extend_from_slice(part);
            }
        }
        let is_wanted =
            !cells.is_empty() && (self.side == Side::Left || self.join.kind.pairs_rows());
        let tag = if self.side == Side::Right { b"\t0" } else { b"\t1" };
        for part in [key, tag, if is_wanted { cells } else { NO_CELLS }, b"\n"] {
            out.extend_from_slice(part);
        }
        Ok(())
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
        Ok(Self { sort_key, key, side, cells: if cells == NO_CELLS { &[] } else { cells } })
    }
}
