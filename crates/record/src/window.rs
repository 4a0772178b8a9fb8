//! The part of an input that is in memory, as UTF-8, and its place in the file.

mod recoder;

use encoding_rs::{Encoding, UTF_8};
use recoder::{Recoder, read_some};

use crate::{Error, Feed, Result};

/// Small enough to stay in the CPU's cache between being read and being parsed.
const USUAL_SIZE: usize = 256 << 10;

pub fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    // Python's spellings, such as latin-1 and utf_8, are common.
    find(label).or_else(|| find(&label.replace('_', "-")).or(find(&label.replace(['_', '-'], ""))))
}

pub struct Window<'a> {
    pub feed: Box<dyn Feed + 'a>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    drained: bool,
    recoder: Option<Recoder>,
    /// How much of the buffer `lines` and `offset` account for.
    counted: usize,
    lines: u64,
    offset: u64,
}

impl<'a> Window<'a> {
    pub fn new(feed: Box<dyn Feed + 'a>) -> Self {
        Self {
            feed,
            buffer: vec![0; USUAL_SIZE >> 5],
            start: 0,
            end: 0,
            drained: false,
            recoder: None,
            counted: 0,
            lines: 0,
            offset: 0,
        }
    }

    #[inline]
    pub fn pending(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// As much of what came before as is still in memory.
    #[inline]
    pub fn behind(&self) -> &[u8] {
        &self.buffer[..self.start]
    }

    #[inline]
    pub fn consume(&mut self, len: usize) {
        self.start += len;
    }

    /// For bytes that end with their only LF.
    #[inline(always)]
    pub fn consume_line(&mut self, len: usize) {
        if self.counted == self.start && self.recoder.is_none() {
            (self.lines, self.offset) = (self.lines + 1, self.offset + len as u64);
            self.counted += len;
        }
        self.start += len;
    }

    #[inline]
    pub fn is_drained(&self) -> bool {
        self.drained
    }

    #[inline]
    pub fn encoding(&self) -> &'static Encoding {
        self.recoder.as_ref().map_or(UTF_8, |recoder| recoder.decoder.encoding())
    }

    /// Whether a byte's offset in the undecoded input can be worked out.
    #[inline(always)]
    pub fn has_offsets(&self) -> bool {
        self.recoder.is_none() || self.encoding().is_ascii_compatible()
    }

    /// The line, from 1, and the offset in the undecoded input, of a pending byte.
    #[inline(always)]
    pub fn place(&mut self, at: usize) -> (u64, u64) {
        if self.counted < self.start {
            self.count_consumed();
        }
        if at == 0 {
            return (self.lines + 1, self.offset);
        }
        let (lines, bytes) = self.measure(&self.pending()[..at.min(self.pending().len())]);
        (self.lines + lines + 1, self.offset + bytes)
    }

    /// How many bytes have been consumed, in an input that is not recoded.
    #[inline]
    pub fn consumed(&self) -> u64 {
        self.offset + (self.start - self.counted) as u64
    }

    /// Takes bytes that are handed over, where there is no feed to read them from.
    pub fn push(&mut self, bytes: &[u8]) {
        self.offset = self.consumed();
        self.buffer.truncate(self.end);
        self.buffer.drain(..self.start);
        self.buffer.extend_from_slice(bytes);
        (self.start, self.end, self.counted) = (0, self.buffer.len(), 0);
    }

    /// Says that nothing more will be pushed.
    pub fn close(&mut self) {
        self.drained = true;
    }

    #[inline]
    fn count_consumed(&mut self) {
        let (lines, bytes) = self.measure(&self.buffer[self.counted..self.start]);
        self.lines += lines;
        self.offset += bytes;
        self.counted = self.start;
    }

    #[inline]
    fn measure(&self, text: &[u8]) -> (u64, u64) {
        let bytes = match self.encoding() {
            encoding if encoding == UTF_8 => text.len(),
            encoding if encoding.is_single_byte() => {
                text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
            }
            encoding => encoding.encode(&String::from_utf8_lossy(text)).0.len(),
        };
        (bytecount::count(text, b'\n') as u64, bytes as u64)
    }

    /// Reads more. A long record doubles each time, so parsing it afresh stays linear.
    pub fn fill(&mut self, most: usize) -> Result<()> {
        self.count_consumed();
        self.buffer.copy_within(self.start..self.end, 0);
        let pending = self.end - self.start;
        let was_full = self.end == self.buffer.len();
        (self.start, self.end, self.counted) = (0, pending, 0);

        if let Some(recoder) = &mut self.recoder {
            recoder.undecoded.drain(..recoder.undecoded.len().saturating_sub(pending));
        }
        let goal = if pending < USUAL_SIZE / 16 { pending + 1 } else { (2 * pending).min(most) };
        let size =
            if was_full { (goal + Recoder::ROOM).max(USUAL_SIZE) } else { goal + Recoder::ROOM };
        if size > self.buffer.len() {
            self.buffer.reserve_exact(size - self.buffer.len());
            self.buffer.resize(size, 0);
        }
        while self.end < goal && !self.drained {
            let room = &mut self.buffer[self.end..];
            let len = match &mut self.recoder {
                Some(recoder) => recoder.read(&mut self.feed, room)?,
                None => read_some(&mut self.feed, room)?,
            };
            self.end += len;
            self.drained = len == 0;
        }
        Ok(())
    }

    /// Reads the pending bytes, and all after them, as `encoding`.
    pub fn recode(&mut self, encoding: &'static Encoding) -> Result<()> {
        let old = self.encoding();
        if encoding == old {
            return Ok(());
        }
        self.count_consumed();
        let mut raw = self.pending().to_vec();
        if let Some(recoder) = self.recoder.take() {
            if !old.is_single_byte() {
                let advice = "give each document as a file of its own, or one --encoding for all";
                let problem = format!("{} follows {}", encoding.name(), old.name());
                return Err(Error::data(problem).advise(advice));
            }
            raw = recoder.undo(&raw);
        }
        self.end = self.start;
        self.drained = false;
        if encoding == UTF_8 {
            (self.start, self.end, self.counted) = (0, raw.len(), 0);
            self.buffer.resize(self.buffer.len().max(raw.len()), 0);
            self.buffer[..raw.len()].copy_from_slice(&raw);
        } else {
            self.recoder = Some(Recoder::new(encoding, raw));
        }
        Ok(())
    }
}
