//! Splitting one row into cells.

use std::borrow::Cow;

use bstr::ByteSlice;
use csv_core::ReadRecordResult;
use howdah_record::{Ahead, BOM, Error, Output, Result, Route, tsv};

use crate::vector;

pub struct Row<'a> {
    bytes: &'a [u8],
    ends: &'a [usize],
    /// The bytes still have their delimiters and quotes.
    is_raw: bool,
    /// The row as written, without its line break.
    pub text: &'a [u8],
}

impl<'a> Row<'a> {
    #[inline]
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// The cell without its outer quotes, and whether any quotes in it are doubled.
    #[inline]
    fn body(&self, index: usize) -> (&'a [u8], bool) {
        let start =
            index.checked_sub(1).map_or(0, |before| self.ends[before] + usize::from(self.is_raw));
        match &self.bytes[start..self.ends[index]] {
            [b'"', body @ .., _] if self.is_raw => (body, memchr::memchr(b'"', body).is_some()),
            body => (body, false),
        }
    }

    #[inline]
    pub fn cell(&self, index: usize) -> Cow<'a, [u8]> {
        match self.body(index) {
            (body, true) => Cow::Owned(body.replace("\"\"", "\"")),
            (body, false) => Cow::Borrowed(body),
        }
    }

    #[inline]
    pub fn write_cell(&self, index: usize, out: &mut Output) {
        let Some(out) = out.escaped_cell() else { return out.cell(&self.cell(index)) };
        let (mut body, has_quotes) = self.body(index);
        while let Some(quote) = has_quotes.then(|| memchr::memchr(b'"', body)).flatten() {
            tsv::escape(&body[..=quote], out);
            body = &body[quote + 2..];
        }
        tsv::escape(body, out);
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cow<'a, [u8]>> {
        (0..self.width()).map(|index| self.cell(index))
    }
}

pub struct Splitter {
    pub delimiter: u8,
    route: Route,
    general: csv_core::Reader,
    cells: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    pub fn new(delimiter: u8, route: Route) -> Self {
        let general = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        Self { delimiter, route, general, cells: vec![0; 1024], ends: Vec::new() }
    }

    /// The row that `bytes` starts with, which is not a blank line, and its length with the
    /// first byte of its line break. `None` asks for more. Cells past `widest` are not kept.
    #[inline]
    pub fn split<'a>(
        &'a mut self,
        bytes: &'a [u8],
        ahead: Ahead,
        widest: usize,
    ) -> Result<Option<(Row<'a>, usize)>> {
        // With a bound on the bytes, a row of nothing but delimiters cannot fill the memory.
        let in_reach = &bytes[..bytes.len().min(1 << 20)];
        if self.route == Route::Vector
            && !bytes.starts_with(BOM)
            && let Some(len) = vector::split(in_reach, self.delimiter, &mut self.ends)
        {
            self.ends.truncate(widest);
            return Ok(Some((
                Row { bytes, ends: &self.ends, is_raw: true, text: &bytes[..len] },
                len + 1,
            )));
        }
        self.split_general(bytes, ahead, widest)
    }

    fn split_general<'a>(
        &'a mut self,
        bytes: &'a [u8],
        ahead: Ahead,
        widest: usize,
    ) -> Result<Option<(Row<'a>, usize)>> {
        self.general.reset();
        self.ends.resize(widest.min(bytes.len()) + 1, 0);
        let (mut read, mut written, mut width) = (0, 0, 0);
        let mut has_no_break = false;
        loop {
            // The csv crate takes the end of input as closing any quote, but not a line break.
            let input = match &bytes[read..] {
                [] if ahead != Ahead::Nothing => return Ok(None),
                [] if has_no_break => return Err(Error::data("a quote that is never closed")),
                [] => {
                    has_no_break = true;
                    b"\n"
                }
                rest => rest,
            };
            let (result, more_read, more_written, more_cells) = self.general.read_record(
                input,
                &mut self.cells[written..],
                &mut self.ends[width..],
            );
            if has_no_break {
                has_no_break = more_read > 0;
            } else {
                read += more_read;
            }
            (written, width) = (written + more_written, (width + more_cells).min(widest));
            match result {
                ReadRecordResult::OutputFull => self.cells.resize(2 * self.cells.len(), 0),
                ReadRecordResult::Record => break,
                // Only a byte order mark was left.
                ReadRecordResult::End => return Ok(None),
                ReadRecordResult::InputEmpty | ReadRecordResult::OutputEndsFull => {}
            }
        }
        let text = &bytes[..read - usize::from(!has_no_break)];
        Ok(Some((Row { bytes: &self.cells, ends: &self.ends[..width], is_raw: false, text }, read)))
    }
}

/// The length of the blank line, or of the row of bare delimiters, that `bytes` starts with.
/// That is how a spreadsheet saves an empty row. `Some(0)` means that the row has content.
#[inline]
pub fn empty_row_len(bytes: &[u8], is_filler: impl Fn(u8) -> bool, ahead: Ahead) -> Option<usize> {
    match bytes.iter().position(|&byte| !is_filler(byte)) {
        Some(at) if matches!(bytes[at], b'\n' | b'\r') => Some(at + 1),
        Some(_) => Some(0),
        None => (ahead == Ahead::Nothing).then_some(bytes.len()),
    }
}
