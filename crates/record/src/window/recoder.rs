//! Turns an input in another encoding into UTF-8 as it is read.

use std::io::{self, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

const RAW_BYTES: usize = 128 << 10;
/// Stands for bytes that did not decode. It is never valid UTF-8, so it spoils just its record.
const UNDECODED: u8 = 0xFF;

/// Unlike `encoding_rs_io`, this does not turn bad bytes into valid text.
pub struct Recoder {
    pub decoder: Decoder,
    raw: Vec<u8>,
    used: usize,
    /// How much to decode at once. It starts small, as the next document may change the encoding
    /// again, and all that was decoded past it must then be undone.
    stride: usize,
    /// The byte that each of the last few [`UNDECODED`] stands for, in a single-byte encoding.
    pub undecoded: Vec<u8>,
    finished: bool,
}

impl Recoder {
    /// `raw` has been read from the feed already.
    pub fn new(encoding: &'static Encoding, raw: Vec<u8>) -> Self {
        let decoder = encoding.new_decoder_without_bom_handling();
        Self { decoder, raw, used: 0, stride: 256, undecoded: Vec::new(), finished: false }
    }

    /// Space for any one character and [`UNDECODED`].
    pub const ROOM: usize = 16;

    /// The bytes from which `pending`, the end of what has been decoded, came, and all after them.
    pub fn undo(&self, pending: &[u8]) -> Vec<u8> {
        let count = memchr::memchr_iter(UNDECODED, pending).count();
        let mut undecoded = self.undecoded[self.undecoded.len() - count..].iter();
        let mut raw = Vec::new();
        for text in pending.split(|&byte| byte == UNDECODED) {
            raw.extend_from_slice(
                &self.decoder.encoding().encode(&String::from_utf8_lossy(text)).0,
            );
            raw.extend(undecoded.next());
        }
        raw.extend_from_slice(&self.raw[self.used..]);
        raw
    }

    pub fn read(&mut self, feed: &mut impl Read, room: &mut [u8]) -> io::Result<usize> {
        while !self.finished {
            if self.used == self.raw.len() {
                self.raw.resize(RAW_BYTES, 0);
                let len = read_some(feed, &mut self.raw)?;
                self.raw.truncate(len);
                self.used = 0;
            }
            let last = self.raw.is_empty();
            let limit = (room.len() - 1).min(self.stride);
            self.stride = self.stride.saturating_mul(2);
            let (result, read, written) = self.decoder.decode_to_utf8_without_replacement(
                &self.raw[self.used..],
                &mut room[..limit],
                last,
            );
            self.used += read;
            self.finished = last && result == DecoderResult::InputEmpty;
            if let DecoderResult::Malformed(..) = result {
                room[written] = UNDECODED;
                self.undecoded.push(self.raw[..self.used].last().copied().unwrap_or(UNDECODED));
                return Ok(written + 1);
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}

pub fn read_some(feed: &mut impl Read, room: &mut [u8]) -> io::Result<usize> {
    loop {
        match feed.read(room) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
