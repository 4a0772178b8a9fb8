//! Where a stage puts its lines and rows.

use std::io::{self, Write};

use crate::source::Origin;
use crate::{Error, Result, Runner, tsv};

/// How much is gathered before it is passed on.
const BATCH_BYTES: usize = 128 << 10;

/// A form of rows other than our own TSV. Each method appends to `bytes`.
pub trait RowWriter {
    fn separator(&self) -> u8;

    /// Gives whether the text will read back as it is.
    fn cell(&self, text: &[u8], bytes: &mut Vec<u8>) -> bool;

    fn null(&self, bytes: &mut Vec<u8>);
}

enum Sink<'a> {
    Bytes(Box<dyn Write + 'a>),
    Stage(Box<Runner<'a>>),
}

pub struct Output<'a> {
    /// A stage that writes lines, and not rows, appends them here.
    pub bytes: Vec<u8>,
    /// The rows or lines that have been written, without a header or a root.
    pub written: u64,
    /// Values that the form of the rows could not keep.
    pub changed: u64,
    pub columns: Option<Vec<String>>,
    pub wants_header: bool,
    /// `None` for our own TSV, which readers can write without decoding their values.
    pub writer: Option<Box<dyn RowWriter>>,
    is_in_row: bool,
    flushes: u64,
    /// For the next stage: the offsets in `bytes` at which each record's output starts.
    origins: Vec<(usize, Origin)>,
    sink: Sink<'a>,
}

/// A point between rows, to which the output can be taken back.
#[derive(Clone, Copy)]
pub struct Mark {
    len: usize,
    written: u64,
    changed: u64,
    flushes: u64,
}

impl<'a> Output<'a> {
    pub fn new(sink: impl Write + 'a) -> Self {
        Self::with_sink(Sink::Bytes(Box::new(sink)))
    }

    pub fn nowhere() -> Self {
        Self::new(io::sink())
    }

    pub fn into_stage(next: Runner<'a>) -> Self {
        Self::with_sink(Sink::Stage(Box::new(next)))
    }

    fn with_sink(sink: Sink<'a>) -> Self {
        Self {
            bytes: Vec::new(),
            written: 0,
            changed: 0,
            columns: None,
            wants_header: false,
            writer: None,
            is_in_row: false,
            flushes: 0,
            origins: Vec::new(),
            sink,
        }
    }

    /// Names the columns, before the first row. Only the first call counts.
    pub fn name_columns(&mut self, names: &[String]) -> Result<()> {
        if self.columns.is_some() {
            return Ok(());
        }
        self.columns = Some(names.to_vec());
        if !self.wants_header {
            return Ok(());
        }
        self.frame(|out| {
            names.iter().for_each(|name| out.cell(name.as_bytes()));
            out.end_row();
        })
    }

    /// Writes what stands round the records, which does not count as any.
    pub fn frame(&mut self, write: impl FnOnce(&mut Self)) -> Result<()> {
        self.flush()?;
        let written = self.written;
        write(self);
        self.flush().map(|()| self.written = written)
    }

    #[inline]
    fn start_cell(&mut self) {
        if std::mem::replace(&mut self.is_in_row, true) {
            self.bytes.push(self.writer.as_ref().map_or(b'\t', |writer| writer.separator()));
        }
    }

    #[inline]
    pub fn cell(&mut self, text: &[u8]) {
        self.start_cell();
        match &self.writer {
            None => tsv::escape(text, &mut self.bytes),
            Some(writer) => self.changed += u64::from(!writer.cell(text, &mut self.bytes)),
        }
    }

    pub fn null(&mut self) {
        self.start_cell();
        match &self.writer {
            None => self.bytes.extend_from_slice(tsv::NULL),
            Some(writer) => writer.null(&mut self.bytes),
        }
    }

    #[inline]
    pub fn cell_or_null(&mut self, text: Option<&[u8]>) {
        match text {
            Some(text) => self.cell(text),
            None => self.null(),
        }
    }

    /// Starts a cell that the caller will append already escaped, if the rows are TSV.
    #[inline]
    pub fn escaped_cell(&mut self) -> Option<&mut Vec<u8>> {
        self.writer.is_none().then(|| {
            self.start_cell();
            &mut self.bytes
        })
    }

    /// Copies one or more cells of a TSV input.
    #[inline]
    pub fn tsv_cells(&mut self, cells: &[u8]) {
        match self.escaped_cell() {
            Some(bytes) => bytes.extend_from_slice(cells),
            None => {
                tsv::cells(cells).for_each(|cell| self.cell_or_null(tsv::unescape(cell).as_deref()))
            }
        }
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.bytes.push(b'\n');
        self.is_in_row = false;
        // Other forms may break a line inside a row, so `flush` cannot count their rows.
        self.written += u64::from(self.writer.is_some());
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        let Self { written, changed, flushes, .. } = *self;
        Mark { len: self.bytes.len(), written, changed, flushes }
    }

    /// What has been written after `mark`, unless some of it has been passed on.
    #[inline]
    pub fn since(&self, mark: Mark) -> Option<&[u8]> {
        (mark.flushes == self.flushes).then(|| &self.bytes[mark.len..])
    }

    pub fn take_back(&mut self, mark: Mark) {
        self.bytes.truncate(if mark.flushes == self.flushes { mark.len } else { 0 });
        (self.written, self.changed, self.is_in_row) = (mark.written, mark.changed, false);
    }

    #[inline]
    pub(crate) fn next_stage(&mut self) -> Option<&mut Runner<'a>> {
        if let Sink::Stage(next) = &mut self.sink { Some(next) } else { None }
    }

    /// Says which record the next output comes from.
    #[inline]
    pub(crate) fn attribute(&mut self, origin: Origin) {
        match self.origins.last_mut() {
            Some((start, last)) if *start == self.bytes.len() => *last = origin,
            _ => self.origins.push((self.bytes.len(), origin)),
        }
    }

    /// What is passed on can no longer be taken back.
    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.bytes.len() < BATCH_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        if self.writer.is_none() {
            self.written += memchr::memchr_iter(b'\n', &self.bytes).count() as u64;
        }
        let passed = match &mut self.sink {
            Sink::Stage(next) => next.take(&self.bytes, &mut self.origins),
            Sink::Bytes(sink) => {
                sink.write_all(&self.bytes).and_then(|()| sink.flush()).map_err(Error::writing)
            }
        };
        self.bytes.clear();
        self.flushes += 1;
        passed
    }
}
