//! Rebuilds a file's bytes from what Hadoop sends with `stream.map.input=rawbytes`.
//!
//! Each frame holds an offset and the chunk between two delimiters. A line break belongs to the
//! chunk before it; any other delimiter marks a record's start, and belongs to the chunk after.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use howdah_record::{BOM, Ending, Error, Feed, Result, Start};

use super::Coverage;
use crate::codec::Codec;
use crate::protocol::{InputFile, Piece};

pub struct Unframer<R> {
    frames: R,
    piece: Piece,
    delimiter: Vec<u8>,
    is_plain: bool,
    /// Comes before the rest of the current chunk.
    queued: VecDeque<u8>,
    chunk_left: u64,
    /// A frame whose chunk is still to be read.
    peeked: Option<Frame>,
    /// The offsets of the task's first byte and of the current chunk's end.
    first: u64,
    reached: u64,
    is_utf16: bool,
    ending: Option<Ending>,
    coverage: Coverage,
}

#[derive(Clone, Copy)]
struct Frame {
    offset: u64,
    len: u64,
}

fn read_frame(frames: &mut impl BufRead) -> io::Result<Option<Frame>> {
    if frames.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut head = [0; 17];
    frames.read_exact(&mut head).map_err(io::Error::other)?;
    let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    // The value is a `Text`, which starts with its length as a variable-length integer.
    let more = (-112 - i16::from(head[16] as i8)).max(0) as usize;
    let len = number(&head[12..16])
        .checked_sub(1 + more as u64)
        .filter(|_| number(&head[..4]) == 8 && more <= 4);
    let len =
        len.ok_or_else(|| io::Error::other("Hadoop sent something other than rawbytes frames"))?;
    frames.read_exact(&mut [0; 4][..more]).map_err(io::Error::other)?;
    Ok(Some(Frame { offset: number(&head[4..12]), len }))
}

impl<R: BufRead> Unframer<R> {
    pub fn new(
        mut frames: R,
        piece: Piece,
        delimiter: &str,
        coverage: Coverage,
    ) -> Result<(Self, Start)> {
        let frame = read_frame(&mut frames)?;
        let split_start = piece.bytes.start;
        let mut this = Self {
            frames,
            is_plain: Codec::of(&piece.file.name) == Codec::None,
            piece,
            delimiter: delimiter.into(),
            queued: VecDeque::new(),
            chunk_left: 0,
            peeked: None,
            first: 0,
            reached: 0,
            is_utf16: false,
            ending: None,
            coverage,
        };
        let start = match frame {
            None if split_start > 0 => {
                this.ending = Some(Ending::Split);
                Start::InSplit(split_start)
            }
            None => {
                let InputFile { size, ref split, .. } = this.piece.file;
                let may_be_empty =
                    if this.is_plain { size <= BOM.len() as u64 } else { split.is_none() };
                this.coverage.replace(may_be_empty.then_some(0..size));
                this.ending = Some(Ending::File);
                Start::File
            }
            Some(frame) if split_start == 0 => {
                this.open_file(frame)?;
                Start::File
            }
            Some(frame) => {
                if this.marks_starts() {
                    this.queued.extend(&this.delimiter);
                }
                this.first = frame.offset.saturating_sub(this.queued.len() as u64);
                (this.chunk_left, this.reached) = (frame.len, frame.offset + frame.len);
                if this.is_plain { Start::Offset(this.first) } else { Start::InSplit(split_start) }
            }
        };
        Ok((this, start))
    }

    fn marks_starts(&self) -> bool {
        self.delimiter != b"\n"
    }

    /// Hadoop drops a UTF-8 byte order mark, which only the offset of what follows reveals.
    fn open_file(&mut self, frame: Frame) -> Result<()> {
        if self.is_plain && frame.offset > 0 {
            return Err(long_stretch().at(&self.piece.file.name));
        }
        let mut chunk = Vec::new();
        self.frames.by_ref().take(frame.len).read_to_end(&mut chunk)?;
        self.peeked = read_frame(&mut self.frames)?;
        self.reached = frame.offset + frame.len;
        let (bom, delimiter) = (BOM.len() as u64, self.delimiter.len() as u64);
        let file = &self.piece.file;
        let has_bom = match (self.peeked, &file.split) {
            (Some(next), _) => next.offset == self.reached + delimiter + bom,
            (None, Some(split)) => split.has_bom && frame.offset == 0,
            (None, None) => {
                self.is_plain
                    && [bom, bom + delimiter].map(|gap| self.reached + gap).contains(&file.size)
            }
        };
        self.is_utf16 = matches!(chunk[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
        self.queued = chunk.into();
        if has_bom {
            BOM.iter().rev().for_each(|&byte| self.queued.push_front(byte));
            self.reached += bom;
        }
        Ok(())
    }

    fn next_chunk(&mut self) -> Result<()> {
        let peeked = self.peeked.take();
        let Some(frame) =
            peeked.map_or_else(|| read_frame(&mut self.frames), |frame| Ok(Some(frame)))?
        else {
            return self.close();
        };
        if self.is_plain && frame.offset != self.reached + self.delimiter.len() as u64 {
            return Err(long_stretch());
        }
        self.queued.extend(&self.delimiter);
        (self.chunk_left, self.reached) = (frame.len, frame.offset + frame.len);
        Ok(())
    }

    /// A delimiter at the very end of a file does not arrive; the file's size shows that it was there.
    fn close(&mut self) -> Result<()> {
        let file = &self.piece.file;
        let delimiter = self.delimiter.len() as u64;
        let (ending, has_delimiter) = match file.size.checked_sub(self.reached) {
            // Without a size, a last line break is assumed: it changes no record.
            _ if !self.is_plain => (
                if file.split.is_some() { Ending::Unknown } else { Ending::File },
                !self.marks_starts() && (!self.is_utf16 || self.reached % 2 == 1),
            ),
            Some(0) => (Ending::File, false),
            Some(left) if left == delimiter => (Ending::File, true),
            Some(left) if left > delimiter && file.split.is_some() => {
                (Ending::Split, !self.marks_starts())
            }
            _ => {
                return Err(Error::cut(
                    "Hadoop sent other bytes than the file had when it was listed",
                ));
            }
        };
        if has_delimiter {
            self.queued.extend(&self.delimiter);
            self.reached += delimiter;
        }
        let compressed = if self.piece.bytes.start == 0 { 0..file.size } else { 0..0 };
        self.coverage.replace(Some(if self.is_plain {
            self.first..self.reached
        } else {
            compressed
        }));
        self.ending = Some(ending);
        Ok(())
    }
}

/// The driver has Hadoop leave out such a chunk, which could exhaust the JVM's memory.
fn long_stretch() -> Error {
    Error::cut("a long stretch has none of the record starts that the file begins with")
}

impl<R: BufRead> Read for Unframer<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let room = &mut buffer[filled..];
            if !self.queued.is_empty() {
                filled += self.queued.read(room)?;
            } else if self.chunk_left > 0 {
                let len = self.frames.by_ref().take(self.chunk_left).read(room)?;
                if len == 0 {
                    return Err(io::Error::other(
                        "Hadoop stopped sending in the middle of a chunk",
                    ));
                }
                self.chunk_left -= len as u64;
                filled += len;
            } else if self.ending.is_none() {
                self.next_chunk().map_err(io::Error::other)?;
            } else {
                break;
            }
        }
        Ok(filled)
    }
}

impl<R: BufRead> Feed for Unframer<R> {
    fn ending(&self) -> Ending {
        self.ending.unwrap_or(Ending::Unknown)
    }
}
