//! A row of our TSV, with its cells located.

use howdah_scan::{STRIDE, Span, Stride};

/// The most cells that are located in passing, while the end of the row is looked for.
const NEAR_CELLS: usize = 256;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// Without its line break.
    pub line: Span<'a>,
    pub width: usize,
    /// Where its first cells end: at least as many as were asked for.
    ends: &'a [usize],
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn text(&self) -> &'a [u8] {
        self.line.get()
    }

    /// Where a cell starts. That of a cell past the last is one past the row's end.
    #[inline(always)]
    pub fn start_of(&self, cell: usize) -> usize {
        cell.checked_sub(1).map_or(0, |before| self.ends[before] + 1)
    }

    #[inline(always)]
    pub fn cell(&self, index: usize) -> Span<'a> {
        self.line.part(self.start_of(index), self.ends[index])
    }

    /// The first `count` cells, of which there must be one, and the rest with its leading tab.
    #[inline(always)]
    pub fn split_after(&self, count: usize) -> Option<(Span<'a>, Span<'a>)> {
        let end = *self.ends.get(count.wrapping_sub(1))?;
        Some((self.line.part(0, end), self.line.part(end, self.line.len())))
    }
}

/// Finds the cells of one row after another.
pub struct Locator {
    ends: Vec<usize>,
}

impl Default for Locator {
    fn default() -> Self {
        Self { ends: vec![0; NEAR_CELLS + STRIDE] }
    }
}

impl Locator {
    /// The fast way to the row that `bytes` starts with. It also gives whether that is ASCII with
    /// no CR, nor any backslash if `minds_escapes`. It declines a very wide row, and one whose line
    /// break is not in view or is among the last few bytes.
    #[inline(always)]
    pub fn near<'a>(&'a mut self, bytes: &'a [u8], minds_escapes: bool) -> Option<(Row<'a>, bool)> {
        let ends: &mut [usize; NEAR_CELLS + STRIDE] = self.ends.first_chunk_mut()?;
        let (mut at, mut width, mut odd) = (0, 0, 0);
        while width <= NEAR_CELLS {
            let stride = Stride::load(bytes, at)?;
            let breaks = stride.bits(|block| block.is(b'\n'));
            let in_row = breaks ^ breaks.wrapping_sub(1);
            odd |= in_row
                & stride.bits(|block| match minds_escapes {
                    true => block.is(b'\r') | block.is_not_ascii() | block.is(b'\\'),
                    false => block.is(b'\r') | block.is_not_ascii(),
                });
            let mut cell_ends = (stride.bits(|block| block.is(b'\t')) | breaks) & in_row;
            while cell_ends != 0 {
                ends[width] = at + cell_ends.trailing_zeros() as usize;
                (width, cell_ends) = (width + 1, cell_ends & (cell_ends - 1));
            }
            if breaks != 0 {
                let line = Span::new(bytes, at + breaks.trailing_zeros() as usize);
                return Some((Row { line, width, ends: &ends[..width] }, odd == 0));
            }
            at += STRIDE;
        }
        None
    }

    /// For any line. Only its first `reach` cells are located, so a wide one needs no more memory.
    #[inline]
    pub fn any<'a>(&'a mut self, line: Span<'a>, reach: usize) -> Row<'a> {
        let text = line.get();
        let width = 1 + bytecount::count(text, b'\t');
        let located = reach.min(width);
        if self.ends.len() < located {
            self.ends.resize(located, 0);
        }
        let found = memchr::memchr_iter(b'\t', text).chain([text.len()]);
        self.ends[..located].iter_mut().zip(found).for_each(|(end, at)| *end = at);
        Row { line, width, ends: &self.ends[..located] }
    }

    /// Shows `take` the row that `bytes` starts with, unless its line break is not among them.
    #[inline(always)]
    pub fn first<T>(
        &mut self,
        bytes: &[u8],
        reach: usize,
        take: impl FnOnce(&Row) -> T,
    ) -> Option<T> {
        let row = match self.near(bytes, false) {
            Some((row, _)) => row,
            None => self.any(Span::new(bytes, memchr::memchr(b'\n', bytes)?), reach),
        };
        Some(take(&row))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(row: &Row) -> Vec<Vec<u8>> {
        Vec::from_iter((0..row.width).map(|index| row.cell(index).get().to_vec()))
    }

    #[test]
    fn both_ways_find_the_same_cells_at_any_width() {
        let mut locator = Locator::default();
        for width in 1..400 {
            let expected = Vec::from_iter((0..width).map(|cell| vec![b'x'; cell * 7 % 5]));
            let line = expected.join(&b'\t');
            let bytes = [&line[..], b"\n", &[b'\t'; STRIDE]].concat();
            assert_eq!(cells(&locator.any(line[..].into(), width)), expected);
            assert_eq!(locator.first(&bytes, width, cells), Some(expected));
            assert_eq!(locator.first(&line, width, cells), None);
        }
    }

    #[test]
    fn only_a_row_s_own_bytes_make_it_odd() {
        for (text, is_plain) in [("a\né", true), ("é\n", false), ("\\\n", false), ("\r\n", false)]
        {
            let bytes = format!("{text:80}");
            assert_eq!(Locator::default().near(bytes.as_bytes(), true).unwrap().1, is_plain);
        }
    }
}
