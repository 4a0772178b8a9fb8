//! Rebuilds a file's bytes from what Hadoop sends with `stream.map.input=rawbytes`.
//!
//! Each frame holds an offset and the chunk between two delimiters. A line break belongs to the
//! chunk before it; any other delimiter marks a record's start, and belongs to the chunk after.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::ops::Range;

use howdah_record::codec::Codec;
use howdah_record::{BOM, Context, Ending, Error, Feed, Result, Start};
use serde::{Deserialize, Serialize};

/// How a file is divided between tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub delimiter: String,
    /// What the reader is assumed to know at each occurrence of the delimiter.
    pub context: Context,
    pub has_bom: bool,
    pub codec: Codec,
}

/// The bytes of the file that a task answers for, known once it has read them. The tasks of a
/// compressed file have no offsets, so the first answers for all of it and the others for none.
pub type Coverage = Cell<Option<Range<u64>>>;

pub struct Unframer<'a, R> {
    frames: R,
    file_size: u64,
    is_first_split: bool,
    delimiter: &'a [u8],
    is_plain: bool,
    /// Comes before the rest of the current chunk.
    queued: VecDeque<u8>,
    chunk_left: u64,
    /// The offsets of the task's first byte and of the current chunk's end.
    first: u64,
    reached: u64,
    ending: Option<Ending>,
    coverage: &'a Coverage,
}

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
    let is_frame = number(&head[..4]) == 8 && more <= 4;
    let len = number(&head[12..16]).checked_sub(1 + more as u64).filter(|_| is_frame);
    let len = len.ok_or_else(|| io::Error::other("Hadoop did not send rawbytes frames"))?;
    frames.read_exact(&mut [0; 4][..more]).map_err(io::Error::other)?;
    Ok(Some(Frame { offset: number(&head[4..12]), len }))
}

impl<'a, R: BufRead> Unframer<'a, R> {
    /// `split_start` is where Hadoop cut the file, before it moved on to a delimiter.
    pub fn new(
        mut frames: R,
        split: &'a Split,
        file_size: u64,
        split_start: u64,
        coverage: &'a Coverage,
    ) -> Result<(Self, Start)> {
        let frame = read_frame(&mut frames)?;
        let mut this = Self {
            frames,
            file_size,
            is_first_split: split_start == 0,
            delimiter: split.delimiter.as_bytes(),
            is_plain: split.codec == Codec::Plain,
            queued: VecDeque::new(),
            chunk_left: 0,
            first: 0,
            reached: 0,
            ending: None,
            coverage,
        };
        let start = match frame {
            None => {
                this.ending = Some(Ending::Split);
                Start::InSplit(split_start)
            }
            Some(Frame { offset: 1.., .. }) if split_start == 0 && this.is_plain => {
                return Err(long_stretch());
            }
            // Hadoop drops a UTF-8 byte order mark, but counts it in the offsets that follow.
            Some(Frame { offset, len }) if split_start == 0 => {
                this.queued.extend(if split.has_bom { BOM } else { b"" });
                (this.chunk_left, this.reached) = (len, offset + this.queued.len() as u64 + len);
                Start::File
            }
            Some(frame) => {
                this.queued.extend(if this.marks_starts() { this.delimiter } else { b"" });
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

    fn next_chunk(&mut self) -> Result<()> {
        let Some(frame) = read_frame(&mut self.frames)? else { return self.close() };
        if self.is_plain && frame.offset != self.reached + self.delimiter.len() as u64 {
            return Err(long_stretch());
        }
        self.queued.extend(self.delimiter);
        (self.chunk_left, self.reached) = (frame.len, frame.offset + frame.len);
        Ok(())
    }

    /// A delimiter at the very end of a file does not arrive; the file's size shows that it was there.
    fn close(&mut self) -> Result<()> {
        let delimiter = self.delimiter.len() as u64;
        let (ending, has_delimiter) = match self.file_size.checked_sub(self.reached) {
            // Without a size, a last line break is assumed: it changes no record.
            _ if !self.is_plain => (Ending::Unknown, !self.marks_starts()),
            Some(0) => (Ending::File, false),
            Some(left) if left == delimiter => (Ending::File, true),
            Some(left) if left > delimiter => (Ending::Split, !self.marks_starts()),
            _ => return Err(Error::cut("Hadoop sent other bytes than the file was listed with")),
        };
        if has_delimiter {
            self.queued.extend(self.delimiter);
            self.reached += delimiter;
        }
        let compressed = if self.is_first_split { 0..self.file_size } else { 0..0 };
        self.coverage.set(Some(if self.is_plain { self.first..self.reached } else { compressed }));
        self.ending = Some(ending);
        Ok(())
    }
}

/// The driver has Hadoop leave out such a chunk, which could exhaust the JVM's memory.
fn long_stretch() -> Error {
    Error::cut("a long stretch has none of the record starts that the file begins with")
}

impl<R: BufRead> Read for Unframer<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let room = &mut buffer[filled..];
            if !self.queued.is_empty() {
                filled += self.queued.read(room)?;
            } else if self.chunk_left > 0 {
                let len = self.frames.by_ref().take(self.chunk_left).read(room)?;
                if len == 0 {
                    return Err(io::Error::other("Hadoop stopped sending in mid-chunk"));
                }
                self.chunk_left -= len as u64;
                filled += len;
            } else if self.ending.is_none() {
                self.next_chunk()?;
            } else {
                break;
            }
        }
        Ok(filled)
    }
}

impl<R: BufRead> Feed for Unframer<'_, R> {
    fn ending(&self) -> Ending {
        self.ending.unwrap_or(Ending::Unknown)
    }
}

#[cfg(test)]
mod tests {
    //! The frames here follow the rule of Hadoop's line reader; tests/cases/hadoop has the real one.

    use fastrand::Rng;

    use super::*;

    /// The chunks that start after a split's first byte and no later than the byte after its last.
    fn frames(file: &str, delimiter: &str, start: usize, end: usize) -> Vec<u8> {
        let (mut frames, mut offset) = (Vec::new(), 0);
        for chunk in file.split(delimiter) {
            let sent = if offset == 0 {
                chunk.as_bytes().strip_prefix(BOM).unwrap_or(chunk.as_bytes())
            } else {
                chunk.as_bytes()
            };
            let is_ours = (start == 0 || offset > start) && offset <= end;
            if is_ours && !(sent.is_empty() && offset + chunk.len() == file.len()) {
                let length = if sent.len() < 128 {
                    vec![sent.len() as u8]
                } else {
                    vec![0x8E, (sent.len() >> 8) as u8, sent.len() as u8]
                };
                let value_len = (length.len() + sent.len()) as u32;
                frames.extend(
                    [
                        &8_u32.to_be_bytes()[..],
                        &(offset as u64).to_be_bytes(),
                        &value_len.to_be_bytes(),
                        &length,
                        sent,
                    ]
                    .concat(),
                );
            }
            offset += chunk.len() + delimiter.len();
        }
        frames
    }

    #[test]
    fn the_pieces_make_up_the_file_and_only_the_last_ends_it() {
        for mut rng in (0..300).map(Rng::with_seed) {
            let delimiter = ["\n", "\n<r "][rng.usize(..2)];
            let (has_bom, long) = (rng.bool(), "y".repeat(130));
            let parts = (0..rng.usize(1..10))
                .map(|_| [delimiter, delimiter, "x", "abc", &long][rng.usize(..5)]);
            let file: String = has_bom.then_some("\u{FEFF}").into_iter().chain(parts).collect();
            for size in 1..=file.len() {
                let context = Context { encoding: "UTF-8".into(), state: ().into() };
                let split =
                    Split { delimiter: delimiter.into(), context, has_bom, codec: Codec::Plain };
                let (mut rebuilt, mut endings) = (Vec::new(), 0);
                for start in (0..file.len()).step_by(size) {
                    let end = file.len().min(start + size);
                    let sent = frames(&file, delimiter, start, end);
                    let coverage = Coverage::default();
                    let (mut feed, _) = Unframer::new(
                        &sent[..],
                        &split,
                        file.len() as u64,
                        start as u64,
                        &coverage,
                    )
                    .unwrap();
                    let before = rebuilt.len() as u64;
                    feed.read_to_end(&mut rebuilt).unwrap();
                    assert_eq!(
                        coverage.take().unwrap_or(before..before),
                        before..rebuilt.len() as u64
                    );
                    if feed.ending() == Ending::File {
                        assert_eq!(rebuilt.len(), file.len());
                        endings += 1;
                    }
                }
                assert_eq!(
                    (String::from_utf8(rebuilt).unwrap(), endings),
                    (file.clone(), 1),
                    "in splits of {size}"
                );
            }
        }
    }
}
