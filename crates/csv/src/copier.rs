//! The fastest path: copies chosen cells of a row in which nothing needs a second look.
//!
//! In a table of short rows, it is the checks of each row that cost. A row with no quote, backslash
//! or control character passes nearly all of them, and its cells are already TSV's.

use howdah_record::{check_utf8, second_header};
use howdah_scan::{Block, Pair, Span};

use crate::Layout;

/// After it has declined so many rows on end, it tries only one in so many.
const PATIENCE: u32 = 16;

pub struct Copier {
    delimiter: Block,
    quote: Block,
    names: Vec<String>,
    cells: Vec<usize>,
    nulls: Vec<String>,
    /// By its first byte, whether a row may be empty, a comment or a byte order mark.
    is_doubtful: [bool; 256],
    /// By the length of its first cell, whether a row may be a header. Bit 63 is for any longer one.
    header_lengths: u64,
    /// Where each cell starts, and where one more would.
    starts: Vec<usize>,
    declined: u32,
}

impl Copier {
    pub fn new(
        layout: &Layout,
        delimiter: &str,
        names: &[String],
        cells: Vec<usize>,
    ) -> Option<Self> {
        let &[delimiter] = delimiter.as_bytes() else { return None };
        let has_own_mark = layout.escape.unwrap_or_default().mark().is_some_and(|it| it != b'\\');
        if layout.trims
            || has_own_mark
            || cells.is_empty()
            || cells.iter().any(|&it| it >= names.len())
        {
            return None;
        }
        let comment = layout.comment.as_ref().map(|comment| comment.bytes().next());
        let is_doubtful = std::array::from_fn(|first| {
            let first = first as u8;
            first <= b' '
                || [delimiter, 0xEF].contains(&first)
                || comment.is_some_and(|start| start.is_none_or(|start| start == first))
        });
        Some(Self {
            delimiter: Block::all(delimiter),
            quote: Block::all(layout.quote.flatten().unwrap_or(b'"')),
            header_lengths: names.iter().fold(0, |all, name| all | 1 << name.len().min(63)),
            names: names.into(),
            cells,
            nulls: layout.nulls.clone(),
            is_doubtful,
            starts: vec![0; names.len() + Pair::BYTES + 1],
            declined: 0,
        })
    }

    /// Gives the length of the row that it has written, with its line break.
    #[inline(always)]
    pub fn copy(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Option<usize> {
        self.declined = self.declined.wrapping_add(1);
        if self.declined > PATIENCE && !self.declined.is_multiple_of(PATIENCE) {
            return None;
        }
        let len = self.split(bytes)?;
        let (row, starts) = (Span::from(bytes), &self.starts[..]);
        let cell = |index: usize| row.part(starts[index], starts[index + 1] - 1);
        let first = cell(0).get();
        let may_be_header = self.header_lengths >> first.len().min(63) & 1 == 1
            || first.last().is_none_or(|&last| last == b' ');
        let is_null =
            |&index: &usize| self.nulls.iter().any(|it| it.as_bytes() == cell(index).get());
        if may_be_header && second_header::may_start_with(first, &self.names)
            || !self.nulls.is_empty() && self.cells.iter().any(is_null)
        {
            return None;
        }
        for &index in &self.cells {
            cell(index).append_before(b'\t', out);
        }
        *out.last_mut()? = b'\n';
        self.declined = 0;
        Some(len)
    }

    #[inline(always)]
    fn split(&mut self, bytes: &[u8]) -> Option<usize> {
        if self.is_doubtful[usize::from(*bytes.first()?)] {
            return None;
        }
        let (mut at, mut width, mut not_ascii) = (0, 0, 0);
        while width < self.names.len() {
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
                self.starts[width] = at + cell_ends.trailing_zeros() as usize + 1;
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
                return (width == self.names.len() && is_text).then_some(len);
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
        let len = Copier::new(layout, ",", &names, vec![2, 0]).unwrap().copy(&bytes, &mut out);
        assert!(len.map_or(out.is_empty(), |len| len == row.len()));
        len.map(|_| String::from_utf8(out).unwrap())
    }

    #[test]
    fn it_takes_plain_rows_and_leaves_all_that_need_a_second_look() {
        let layout =
            Layout { nulls: vec!["NA".into()], comment: Some("#".into()), ..Layout::default() };
        assert_eq!(copied(&layout, "1,NA,é\r\n".as_bytes()).unwrap(), "é\t1\n");
        let others =
            ["1,2", "1,2,3,4", ",,", "#,2,3", "1,2,NA", "ID ,name,n", "1,\"2\",3", "1,2,\\"];
        for row in others.into_iter().chain(["1,2,\t", "1,2,3\r4", "\u{FEFF}1,2,3"]) {
            assert_eq!(copied(&layout, format!("{row}\n").as_bytes()), None, "{row}");
        }
        assert_eq!(copied(&layout, b"1,2,\xFF\n"), None);
    }
}
