use std::io::Write;

use crate::dialect::Dialect;
use crate::{Error, Result, tsv};

const FULL: usize = 128 << 10;

/// Lines on their way out. Tools write TSV, and any other dialect is applied here.
pub struct Output<'a> {
    /// Readers append whole lines to this.
    pub bytes: Vec<u8>,
    /// Lines written, not counting a header.
    pub lines: u64,
    /// Values that the dialect could not keep.
    pub changed: u64,
    pub columns: Option<Vec<String>>,
    pub dialect: Dialect,
    pub wants_header: bool,
    translated: Vec<u8>,
    sink: Box<dyn Write + 'a>,
}

impl<'a> Output<'a> {
    pub fn new(sink: impl Write + 'a) -> Self {
        Self {
            bytes: Vec::new(),
            lines: 0,
            changed: 0,
            columns: None,
            dialect: Dialect::Tsv,
            wants_header: false,
            translated: Vec::new(),
            sink: Box::new(sink),
        }
    }

    /// Names the columns, before the first row. Only the first call counts.
    pub fn name_columns(&mut self, names: &[String]) -> Result<()> {
        if self.columns.is_some() {
            return Ok(());
        }
        self.columns = Some(names.to_vec());
        if self.wants_header {
            self.bytes.extend_from_slice(tsv::join_names(names).as_bytes());
            self.bytes.push(b'\n');
            self.flush()?;
            self.lines -= 1;
        }
        Ok(())
    }

    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.bytes.len() < FULL { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        self.lines += memchr::memchr_iter(b'\n', &self.bytes).count() as u64;
        let bytes = if self.dialect == Dialect::Tsv {
            &self.bytes
        } else {
            self.translated.clear();
            self.changed += self.dialect.translate(&self.bytes, &mut self.translated);
            &self.translated
        };
        let written = self.sink.write_all(bytes).and_then(|()| self.sink.flush());
        self.bytes.clear();
        written.map_err(Error::io("cannot write the output"))
    }
}
