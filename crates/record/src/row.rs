//! A row of our TSV, with its cells located.

use howdah_scan::{Pair, Span};

#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// Without its line break.
    pub line: Span<'a>,
    pub width: usize,
    /// Where its first cells start, at least as many as were asked for, and where the next would.
    starts: &'a [usize],
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn text(&self) -> &'a [u8] {
        self.line.get()
    }

    #[inline(always)]
    pub fn cell(&self, index: usize) -> Span<'a> {
        let (next, start) = (self.starts[index + 1], self.starts[index]);
        self.line.part(start, next - 1)
    }

    /// The first `count` cells, of which there must be one, and the rest with its leading tab.
    #[inline(always)]
    pub fn split_after(&self, count: usize) -> Option<(Span<'a>, Span<'a>)> {
        let end = self.starts.get(count)?.checked_sub(1)?;
        Some((self.line.part(0, end), self.line.part(end, self.line.len())))
    }
}

/// Finds the cells of one row after another.
pub struct Locator {
    /// Indexed by a byte, so that no index needs a check.
    near: [usize; 256],
    far: Vec<usize>,
}

impl Default for Locator {
    fn default() -> Self {
        Self { near: [0; 256], far: Vec::new() }
    }
}

impl Locator {
    /// The fast way to the row that `bytes` starts with. It also gives whether that is ASCII with
    /// no CR, nor any backslash if `minds_escapes`. It declines a very wide row, and one whose line
    /// break is not in view or is among the last few bytes.
    #[inline(always)]
    pub fn near<'a>(&'a mut self, bytes: &'a [u8], minds_escapes: bool) -> Option<(Row<'a>, bool)> {
        let (mut at, mut width, mut odd) = (0, 0_u8, 0);
        while usize::from(width) < self.near.len() - Pair::BYTES {
            let pair = Pair::load(bytes, at)?;
            let breaks = pair.bits(|block| block.is(b'\n'));
            let in_row = breaks ^ breaks.wrapping_sub(1);
            odd |= in_row
                & pair.bits(|block| match minds_escapes {
                    true => block.is(b'\r') | block.is_not_ascii() | block.is(b'\\'),
                    false => block.is(b'\r') | block.is_not_ascii(),
                });
            let mut cell_ends = (pair.bits(|block| block.is(b'\t')) | breaks) & in_row;
            while cell_ends != 0 {
                width += 1;
                self.near[usize::from(width)] = at + cell_ends.trailing_zeros() as usize + 1;
                cell_ends &= cell_ends - 1;
            }
            if breaks != 0 {
                let line = Span::new(bytes, at + breaks.trailing_zeros() as usize);
                let width = usize::from(width);
                return Some((Row { line, width, starts: &self.near[..=width] }, odd == 0));
            }
            at += Pair::BYTES;
        }
        None
    }

    /// For any line. Only its first `reach` cells are located, so a wide one needs no more memory.
    #[inline(never)]
    pub fn any<'a>(&'a mut self, line: Span<'a>, reach: usize) -> Row<'a> {
        let ends = memchr::memchr_iter(b'\t', line.get()).chain([line.len()]).take(reach);
        self.far.clear();
        self.far.extend([0].into_iter().chain(ends.map(|end| end + 1)));
        Row { line, width: crate::tsv::width(line.get()), starts: &self.far }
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
            let bytes = [&line[..], b"\n", &[b'\t'; Pair::BYTES]].concat();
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
