//! Lines that may not fit in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use howdah_record::{Error, Result};

const BUFFER: usize = 64 << 10;
/// How many sorted runs are merged at once.
const FAN_IN: usize = 64;

pub type Visit<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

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

    fn push(&mut self, line: &[u8]) -> Result<()> {
        self.0.write_all(line).and_then(|()| self.0.write_all(b"\n")).map_err(spill_failed)
    }

    fn reader(&mut self) -> Result<BufReader<&File>> {
        self.0.rewind().map_err(spill_failed)?;
        Ok(BufReader::with_capacity(BUFFER, self.0.get_ref()))
    }
}

fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> Result<bool> {
    line.clear();
    reader.read_until(b'\n', line).map_err(spill_failed)?;
    Ok(line.pop().is_some())
}

/// Lines that are written, then read any number of times, then cleared.
pub struct Spool {
    budget: usize,
    lines: Vec<u8>,
    overflow: Option<LineFile>,
}

impl Spool {
    pub fn new(budget: usize) -> Self {
        Self { budget, lines: Vec::new(), overflow: None }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.overflow.is_none()
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.overflow = None;
    }

    pub fn push(&mut self, line: &[u8]) -> Result<()> {
        if self.overflow.is_none() && self.lines.len() + line.len() >= self.budget {
            self.overflow = Some(LineFile::new()?);
        }
        if let Some(file) = &mut self.overflow {
            return file.push(line);
        }
        self.lines.extend_from_slice(line);
        self.lines.push(b'\n');
        Ok(())
    }

    pub fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        self.lines
            .split_inclusive(|&byte| byte == b'\n')
            .try_for_each(|line| visit(&line[..line.len() - 1]))?;
        if let Some(file) = &mut self.overflow {
            let (mut reader, mut line) = (file.reader()?, Vec::new());
            while read_line(&mut reader, &mut line)? {
                visit(&line)?;
            }
        }
        Ok(())
    }
}

/// Sorted runs of lines. Merging them in tiers bounds both the open files and the rewriting.
#[derive(Default)]
pub struct Runs {
    tiers: Vec<Vec<LineFile>>,
}

impl Runs {
    pub fn is_empty(&self) -> bool {
        self.tiers.is_empty()
    }

    /// Adds the run that `write` produces.
    pub fn add(&mut self, write: impl FnOnce(&mut Visit) -> Result<()>) -> Result<()> {
        let mut run = LineFile::new()?;
        write(&mut |line| run.push(line))?;
        for tier in &mut self.tiers {
            tier.push(run);
            if tier.len() < FAN_IN {
                return Ok(());
            }
            run = LineFile::new()?;
            merge(std::mem::take(tier), &mut |line| run.push(line))?;
        }
        self.tiers.push(vec![run]);
        Ok(())
    }

    pub fn merge(&mut self, visit: &mut Visit) -> Result<()> {
        merge(self.tiers.drain(..).flatten().collect(), visit)
    }
}

fn merge(mut runs: Vec<LineFile>, visit: &mut Visit) -> Result<()> {
    let mut readers: Vec<_> = runs.iter_mut().map(LineFile::reader).collect::<Result<_>>()?;
    let mut heads = BinaryHeap::new();
    for (run, reader) in readers.iter_mut().enumerate() {
        let mut line = Vec::new();
        if read_line(reader, &mut line)? {
            heads.push(Reverse((line, run)));
        }
    }
    while let Some(mut head) = heads.peek_mut() {
        let Reverse((line, run)) = &mut *head;
        visit(line)?;
        if !read_line(&mut readers[*run], line)? {
            PeekMut::pop(head);
        }
    }
    Ok(())
}
