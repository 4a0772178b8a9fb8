//! Lines that may not fit in memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use bstr::ByteSlice;
use howdah_record::{Error, Result};
use howdah_scan::Span;

use crate::batch::{Batch, Visit};
use crate::sort::{MOST_RUNS, Merge};

const BUFFER: usize = 64 << 10;

fn spill_failed(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::from(error)
        .about(format_args!("cannot spill to {}", folder.display()))
        .advise("set TMPDIR to a folder with room")
}

/// A file of lines, which has no name and so vanishes however the process ends.
struct LineFile(BufWriter<File>);

impl LineFile {
    fn new() -> Result<Self> {
        Ok(Self(BufWriter::with_capacity(BUFFER, tempfile::tempfile().map_err(spill_failed)?)))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(spill_failed)
    }

    fn rewound(&mut self) -> Result<&File> {
        self.0.rewind().map_err(spill_failed).map(|()| self.0.get_ref())
    }
}

/// Lines that are written, then read any number of times, then cleared.
pub struct Spool {
    budget: usize,
    lines: Vec<u8>,
    /// Most keys have one line, whose end then need not be looked for.
    first_len: usize,
    overflow: Option<LineFile>,
}

impl Spool {
    pub fn new(budget: usize) -> Self {
        Self { budget, lines: Vec::new(), first_len: 0, overflow: None }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.overflow.is_none()
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.overflow = None;
    }

    #[inline]
    pub fn push(&mut self, line: Span) -> Result<()> {
        if self.overflow.is_none() && self.lines.len() + line.len() >= self.budget {
            self.overflow = Some(LineFile::new()?);
        }
        if let Some(file) = &mut self.overflow {
            return file.write(line.get()).and_then(|()| file.write(b"\n"));
        }
        if self.lines.is_empty() {
            self.first_len = line.len();
        }
        line.append_before(b'\n', &mut self.lines);
        Ok(())
    }

    /// Shows each line, without its line break.
    #[inline]
    pub fn visit(&mut self, mut visit: impl FnMut(Span) -> Result<()>) -> Result<()> {
        let (mut rest, mut len) = (&self.lines[..], self.first_len);
        while !rest.is_empty() {
            visit(Span::new(rest, len))?;
            rest = &rest[len + 1..];
            len = if rest.is_empty() { 0 } else { rest.find_byte(b'\n').unwrap_or(0) };
        }
        let Some(file) = &mut self.overflow else { return Ok(()) };
        let (mut reader, mut line) =
            (BufReader::with_capacity(BUFFER, file.rewound()?), Vec::new());
        while reader.read_until(b'\n', &mut line).map_err(spill_failed)? > 0 {
            visit(Span::new(&line, line.len() - 1))?;
            line.clear();
        }
        Ok(())
    }
}

/// Sorted runs of lines. Merging them in tiers bounds both the open files and the rewriting.
pub struct Runs {
    /// How many fields the lines are sorted by.
    key_fields: usize,
    tiers: Vec<Vec<LineFile>>,
}

impl Runs {
    pub fn new(key_fields: usize) -> Self {
        Self { key_fields, tiers: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.tiers.is_empty()
    }

    /// Adds the run that `write` produces.
    pub fn add(&mut self, write: impl FnOnce(&mut Visit) -> Result<()>) -> Result<()> {
        let mut run = LineFile::new()?;
        write(&mut |lines| run.write(lines))?;
        for tier in &mut self.tiers {
            tier.push(run);
            if tier.len() < MOST_RUNS {
                return Ok(());
            }
            run = LineFile::new()?;
            merge(std::mem::take(tier), self.key_fields, &mut |lines| run.write(lines))?;
        }
        self.tiers.push(vec![run]);
        Ok(())
    }

    pub fn merge(&mut self, visit: &mut Visit) -> Result<()> {
        merge(self.tiers.drain(..).flatten().collect(), self.key_fields, visit)
    }
}

fn merge(mut runs: Vec<LineFile>, key_fields: usize, visit: &mut Visit) -> Result<()> {
    let files: Vec<_> = runs.iter_mut().map(LineFile::rewound).collect::<Result<_>>()?;
    let (mut merge, mut batch) =
        (Merge::new(files, key_fields).map_err(spill_failed)?, Batch::new(visit));
    while let Some(line) = merge.peek() {
        batch.push(line.part(0, line.len() - 1))?;
        merge.advance().map_err(spill_failed)?;
    }
    batch.flush()
}
