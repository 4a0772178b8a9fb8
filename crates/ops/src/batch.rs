//! Lines that are passed on many at a time.

use howdah_record::Result;
use howdah_scan::Span;

const BUFFER: usize = 64 << 10;

/// Takes some whole lines, each with its line break.
pub type Visit<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

/// Gathers lines, and passes many on at once.
pub struct Batch<'a, 'v> {
    pub lines: Vec<u8>,
    visit: &'a mut Visit<'v>,
}

impl<'a, 'v> Batch<'a, 'v> {
    pub fn new(visit: &'a mut Visit<'v>) -> Self {
        Self { lines: Vec::new(), visit }
    }

    /// For a line without its line break.
    #[inline(always)]
    pub fn push(&mut self, line: Span) -> Result<()> {
        line.append_to(&mut self.lines);
        self.end_line()
    }

    #[inline(always)]
    pub fn end_line(&mut self) -> Result<()> {
        self.lines.push(b'\n');
        if self.lines.len() < BUFFER { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        (self.visit)(&self.lines).map(|()| self.lines.clear())
    }
}
