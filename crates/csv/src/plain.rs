//! The fastest path, for a row with no quote, backslash or control character.
//!
//! In a table of short rows, it is the checks of each row that cost. Such a row passes nearly all of
//! them, and its cells are already TSV's.

use howdah_record::{BOM, check_utf8, second_header, tsv};
use howdah_scan::{Block, Pair, Span};

use crate::Layout;
use crate::row::{Form, Row};

/// After so many rows on end have been declined, only one in so many is tried.
const PATIENCE: u32 = 16;

pub struct PlainRows {
    delimiter: Block,
    quote: Block,
    width: usize,
    nulls: Vec<String>,
    /// By its first byte, whether a row may be empty, a comment or a byte order mark.
    is_doubtful: [bool; 256],
    headers: second_header::Sieve,
    /// Where each cell of the current row ends, from index 1. Index 0 is one before the row.
    edges: Vec<usize>,
    declined: u32,
}

impl PlainRows {
    pub fn new(layout: &Layout, delimiter: &str, names: &[String]) -> Option<Self> {
        let &[delimiter] = delimiter.as_bytes() else { return None };
        let has_own_mark = layout.escape.unwrap_or_default().mark().is_some_and(|it| it != b'\\');
        let comment = layout.comment.as_ref().map(|comment| comment.bytes().next());
        let is_doubtful = std::array::from_fn(|first| {
            let first = first as u8;
            first <= b' '
                || [delimiter, BOM[0]].contains(&first)
                || comment.is_some_and(|start| start.is_none_or(|start| start == first))
        });
        (!layout.trims && !has_own_mark).then(|| Self {
            delimiter: Block::all(delimiter),
            quote: Block::all(layout.quote.flatten().unwrap_or(b'"')),
            width: names.len(),
            nulls: layout.nulls.clone(),
            is_doubtful,
            headers: second_header::Sieve::new(names),
            edges: vec![usize::MAX; names.len() + Pair::BYTES + 1],
            declined: 0,
        })
    }

    /// Finds the cells of the row that `bytes` starts with, and gives its length with its line break.
    #[inline(always)]
    pub fn find(&mut self, bytes: &[u8]) -> Option<usize> {
        self.declined = self.declined.wrapping_add(1);
        if self.declined > PATIENCE && !self.declined.is_multiple_of(PATIENCE) {
            return None;
        }
        let len = self.split(bytes)?;
        if self.headers.passes(&bytes[..self.edges[1]]) {
            return None;
        }
        self.declined = 0;
        Some(len)
    }

    /// The row that has been found.
    #[inline(always)]
    pub fn row<'a>(&'a self, bytes: &'a [u8]) -> Row<'a> {
        let (ends, nulls) = (&self.edges[1..=self.width], &self.nulls);
        Row { bytes, ends, form: Form::Raw(None), nulls, text: &bytes[..ends[ends.len() - 1]] }
    }

    /// Writes one or more cells of that row as a line of TSV.
    #[inline(always)]
    pub fn copy(&self, bytes: &[u8], cells: &[usize], out: &mut Vec<u8>) {
        for &index in cells {
            let (end, start) = (self.edges[index + 1], self.edges[index].wrapping_add(1));
            let cell = Span::from(bytes).part(start, end);
            let is_null = self.nulls.iter().any(|null| null.as_bytes() == cell.get());
            (if is_null { tsv::NULL.into() } else { cell }).append_before(b'\t', out);
        }
        out.last_mut().into_iter().for_each(|last| *last = b'\n');
    }

    #[inline(always)]
    fn split(&mut self, bytes: &[u8]) -> Option<usize> {
        if self.is_doubtful[usize::from(*bytes.first()?)] {
            return None;
        }
        let (mut at, mut width, mut not_ascii) = (0, 0, 0);
        while width < self.width {
            let pair = Pair::load(bytes, at)?;
            let delimiters = pair.bits(|block| block.equals(self.delimiter));
            let stops = !delimiters
                & pair.bits(|block| {
                    block.at_most(b'\r') | block.equals(self.quote) | block.is(b'\\')
                });
            let in_row = stops ^ stops.wrapping_sub(1);
            not_ascii |= in_row & pair.bits(|block| block.is_not_ascii());
            let mut cell_ends = (delimiters | stops) & in_row;
            while cell_ends != 0 {
                width += 1;
                self.edges[width] = at + cell_ends.trailing_zeros() as usize;
                cell_ends &= cell_ends - 1;
            }
            if stops != 0 {
                let end = at + stops.trailing_zeros() as usize;
                let len = match bytes[end..] {
                    [b'\n', ..] => end + 1,
                    [b'\r', b'\n', ..] => end + 2,
                    _ => return None,
                };
                let is_text = not_ascii == 0 || check_utf8(&bytes[..end]).is_ok();
                return (width == self.width && is_text).then_some(len);
            }
            at += Pair::BYTES;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copied(layout: &Layout, row: &[u8]) -> Option<String> {
        let names = ["id", "name", "n"].map(String::from);
        let (mut out, bytes) = (Vec::new(), [row, &[b'"'; Pair::BYTES]].concat());
        let mut rows = PlainRows::new(layout, ",", &names).unwrap();
        assert_eq!(rows.find(&bytes)?, row.len());
        rows.copy(&bytes, &[2, 0], &mut out);
        String::from_utf8(out).ok()
    }

    #[test]
    fn it_takes_plain_rows_and_leaves_all_that_need_a_second_look() {
        let layout =
            Layout { nulls: vec!["NA".into()], comment: Some("#".into()), ..Layout::default() };
        assert_eq!(copied(&layout, "1,NA,é\r\n".as_bytes()).unwrap(), "é\t1\n");
        assert_eq!(copied(&layout, b"1,2,NA\n").unwrap(), "\\N\t1\n");
        let others = ["1,2", "1,2,3,4", ",,", "#,2,3", "ID ,name,n", "1,\"2\",3", "1,2,\\"];
        for row in others.into_iter().chain(["1,2,\t", "1,2,3\r4", "\u{FEFF}1,2,3"]) {
            assert_eq!(copied(&layout, format!("{row}\n").as_bytes()), None, "{row}");
        }
        assert_eq!(copied(&layout, b"1,2,\xFF\n"), None);
    }
}
