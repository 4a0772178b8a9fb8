//! Where a stage puts its lines and rows.

use std::io::{self, Write};

use howdah_scan::Span;

use crate::source::Origin;
use crate::{Account, Error, Kind, Result, Severity, check_utf8, tsv};

/// How much is gathered before it is passed on.
const BATCH_BYTES: usize = 128 << 10;

/// One record may give very many rows that do not fit, and they wait in memory until it ends.
const MOST_MISFITS: usize = 100_000;

#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Text(&'a [u8]),
    /// A valid JSON value other than null, for the forms that keep a value's kind.
    Json(&'a [u8]),
}

/// A form of rows other than our own TSV. It appends to `bytes`, from which a row may be taken
/// back. A data error means that the row does not fit the form.
pub trait RowWriter {
    fn name_columns(&mut self, _names: &[String]) -> Result<()> {
        Ok(())
    }

    /// Gives whether the cell will read back as it is.
    fn cell(&mut self, column: usize, cell: Cell, bytes: &mut Vec<u8>) -> Result<bool>;

    fn end_row(&mut self, width: usize, bytes: &mut Vec<u8>) -> Result<()>;

    /// If not, the bytes are for an [`Encoder`], and the writer itself checks that text is UTF-8.
    fn writes_text(&self) -> bool {
        true
    }
}

/// Makes a file of what a [`RowWriter`] has written, for a form that is not one row after another.
pub trait Encoder {
    fn name_columns(&mut self, names: &[String]) -> Result<()>;

    /// `rows` are whole.
    fn take(&mut self, rows: &[u8], file: &mut dyn Write) -> Result<()>;

    fn finish(&mut self, file: &mut dyn Write) -> Result<()>;
}

/// A stage at work, with all those after it. An [`Output`] may lead to one.
pub trait Chain {
    /// Reads some more of the output. `origins` say which record each stretch of it comes from.
    fn take(&mut self, bytes: &[u8], origins: &mut Vec<(u64, Origin)>) -> Result<()>;

    /// The dotted names of all that it will look at, if that is less than everything.
    fn needs(&self) -> Option<&[String]>;

    fn name_file(&mut self, path: Option<&str>);

    /// Asks each stage what the input that has just ended lacked.
    fn judge_file(&mut self, file: &str, severity: Severity) -> Result<()>;

    /// How many records the stages have skipped.
    fn skipped(&mut self) -> u64;

    /// Ends the stages, and gives their accounts.
    fn finish(&mut self) -> Result<Vec<Account>>;
}

enum Sink<'a> {
    Bytes(Box<dyn Write + 'a>),
    Stage(Box<dyn Chain + 'a>),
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
    /// If not, whoever appends to `bytes` without a `writer` adds to `written` itself.
    pub counts_lines: bool,
    /// Once a stage has set this, it is kept at where the current record lies in its file. Where
    /// that is unknown, it is 0.
    pub offset: Option<u64>,
    /// `None` for our own TSV, which readers can write without decoding their values.
    pub writer: Option<Box<dyn RowWriter>>,
    pub encoder: Option<Box<dyn Encoder>>,
    /// How many cells the current row has.
    width: usize,
    /// Why the current record's rows do not fit the form.
    misfit: Option<Error>,
    /// If the current row is made of a TSV input's cells: where it starts, and those cells. It may
    /// come from several records or from none, so it is a bad record of its own.
    copied: (usize, Vec<u8>),
    /// Such rows that did not fit.
    pub(crate) misfit_rows: Vec<(Error, Vec<u8>)>,
    flushes: u64,
    flushed_bytes: u64,
    /// For the next stage: where in all the output that of each record in `bytes` starts.
    origins: Vec<(u64, Origin)>,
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

    pub fn into_stage(next: impl Chain + 'a) -> Self {
        Self::with_sink(Sink::Stage(Box::new(next)))
    }

    fn with_sink(sink: Sink<'a>) -> Self {
        Self {
            bytes: Vec::new(),
            written: 0,
            changed: 0,
            columns: None,
            wants_header: false,
            counts_lines: true,
            offset: None,
            writer: None,
            encoder: None,
            width: 0,
            misfit: None,
            copied: Default::default(),
            misfit_rows: Vec::new(),
            flushes: 0,
            flushed_bytes: 0,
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
        self.writer.as_mut().map_or(Ok(()), |writer| writer.name_columns(names))?;
        self.encoder.as_mut().map_or(Ok(()), |encoder| encoder.name_columns(names))?;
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

    /// Starts a cell that the caller will append already escaped, if the rows are TSV.
    #[inline]
    pub fn escaped_cell(&mut self) -> Option<&mut Vec<u8>> {
        self.writer.is_none().then(|| {
            if std::mem::replace(&mut self.width, 1) > 0 {
                self.bytes.push(b'\t');
            }
            &mut self.bytes
        })
    }

    /// For rows that are not TSV.
    #[inline]
    pub fn formed_cell(&mut self, cell: Cell) {
        let Some(writer) = &mut self.writer else { return };
        match writer.cell(self.width, cell, &mut self.bytes) {
            Ok(is_kept) => self.changed += u64::from(!is_kept),
            Err(misfit) => _ = self.misfit.get_or_insert(misfit),
        }
        self.width += 1;
    }

    #[inline]
    pub fn cell(&mut self, text: &[u8]) {
        match self.escaped_cell() {
            Some(bytes) => tsv::escape(text, bytes),
            None => self.formed_cell(Cell::Text(text)),
        }
    }

    pub fn null(&mut self) {
        match self.escaped_cell() {
            Some(bytes) => bytes.extend_from_slice(tsv::NULL),
            None => self.formed_cell(Cell::Null),
        }
    }

    #[inline]
    pub fn cell_or_null(&mut self, text: Option<&[u8]>) {
        match text {
            Some(text) => self.cell(text),
            None => self.null(),
        }
    }

    /// Copies one or more cells of a TSV input.
    #[inline(always)]
    pub fn tsv_cells<'c>(&mut self, cells: impl Into<Span<'c>>) {
        match self.escaped_cell() {
            Some(bytes) => cells.into().append_to(bytes),
            None => self.form_tsv_cells(cells.into().get()),
        }
    }

    fn form_tsv_cells(&mut self, cells: &[u8]) {
        if self.width == 0 {
            self.copied.0 = self.bytes.len();
        }
        self.copied.1.extend_from_slice(cells);
        self.copied.1.push(b'\t');
        tsv::cells(cells).for_each(|cell| self.cell_or_null(tsv::unescape(cell).as_deref()));
    }

    #[inline(always)]
    pub fn end_row(&mut self) {
        let width = std::mem::take(&mut self.width);
        if self.writer.is_none() { self.bytes.push(b'\n') } else { self.end_formed_row(width) }
    }

    #[inline]
    fn end_formed_row(&mut self, width: usize) {
        let Some(writer) = &mut self.writer else { return };
        self.misfit = self.misfit.take().or(writer.end_row(width, &mut self.bytes).err());
        let (start, cells) = &mut self.copied;
        match self.misfit.take_if(|misfit| !cells.is_empty() && misfit.kind == Kind::Data) {
            Some(misfit) => {
                self.bytes.truncate(*start);
                self.misfit_rows.push((misfit, [&cells[..cells.len() - 1], b"\n"].concat()));
            }
            // Other forms may break a line inside a row, so `flush` cannot count their rows.
            None => self.written += 1,
        }
        cells.clear();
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
        (self.written, self.changed, self.width) = (mark.written, mark.changed, 0);
    }

    /// Why the rows since the last call do not all fit the form.
    #[inline(always)]
    pub(crate) fn take_misfit(&mut self) -> Option<Error> {
        self.misfit.take()
    }

    /// Checks what has been written from `start` on.
    #[inline]
    pub fn check_text(&self, start: usize) -> Result<()> {
        let is_text = self.writer.as_ref().is_none_or(|writer| writer.writes_text());
        if is_text { check_utf8(&self.bytes[start..]) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn next_stage(&mut self) -> Option<&mut (dyn Chain + 'a)> {
        if let Sink::Stage(next) = &mut self.sink { Some(&mut **next) } else { None }
    }

    /// Says which record the next output comes from.
    #[inline(always)]
    pub(crate) fn attribute(&mut self, origin: Origin) {
        let here = self.flushed_bytes + self.bytes.len() as u64;
        match self.origins.last_mut() {
            Some((start, last)) if *start == here => *last = origin,
            _ => self.origins.push((here, origin)),
        }
    }

    /// What is passed on can no longer be taken back.
    #[inline(always)]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.misfit_rows.len() > MOST_MISFITS {
            return Err(self.too_many_misfits());
        }
        if self.bytes.len() < BATCH_BYTES { Ok(()) } else { self.flush() }
    }

    #[cold]
    fn too_many_misfits(&mut self) -> Error {
        let advice = format!("over {MOST_MISFITS} such rows at once is past the limit");
        self.misfit_rows.swap_remove(0).0.advise(advice)
    }

    pub fn flush(&mut self) -> Result<()> {
        if let Some(misfit) = &self.misfit {
            return Err(misfit.clone());
        } else if self.bytes.is_empty() {
            return Ok(());
        }
        if self.writer.is_none() && self.counts_lines {
            self.written += bytecount::count(&self.bytes, b'\n') as u64;
        }
        let passed = match &mut self.sink {
            Sink::Stage(next) => next.take(&self.bytes, &mut self.origins),
            Sink::Bytes(sink) => match &mut self.encoder {
                Some(encoder) => encoder.take(&self.bytes, sink),
                None => {
                    sink.write_all(&self.bytes).and_then(|()| sink.flush()).map_err(Error::writing)
                }
            },
        };
        self.flushed_bytes += self.bytes.len() as u64;
        self.bytes.clear();
        self.flushes += 1;
        passed
    }

    /// Called once, after the last row.
    pub fn finish(&mut self) -> Result<()> {
        self.flush()?;
        match (&mut self.encoder, &mut self.sink) {
            (Some(encoder), Sink::Bytes(sink)) => encoder.finish(sink),
            _ => Ok(()),
        }
    }
}
