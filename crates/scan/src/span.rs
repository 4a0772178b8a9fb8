//! A short text, seen with what follows it.

use std::cmp::Ordering;

use crate::{Block, STRIDE, WIDTH};

/// Some bytes of a buffer. Since the bytes after them may be read too, a short span is copied or
/// compared with one instruction of a fixed size, and with no branch on its length.
#[derive(Clone, Copy, Default)]
pub struct Span<'a> {
    view: &'a [u8],
    len: usize,
}

impl<'a> Span<'a> {
    /// The first `len` bytes of `view`.
    #[inline(always)]
    pub fn new(view: &'a [u8], len: usize) -> Self {
        Self { view, len }
    }

    #[inline(always)]
    pub fn get(self) -> &'a [u8] {
        &self.view[..self.len]
    }

    /// With what follows it.
    #[inline(always)]
    pub fn view(self) -> &'a [u8] {
        self.view
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn part(self, start: usize, end: usize) -> Self {
        Self { view: &self.view[start..], len: end - start }
    }

    /// Its first [`WIDTH`] bytes, the first one lowest, with zeros after a shorter span.
    #[inline(always)]
    pub fn head(self) -> u128 {
        const MASKS: [u128; WIDTH + 1] = {
            let (mut masks, mut len) = ([0; WIDTH + 1], 1);
            while len <= WIDTH {
                masks[len] = masks[len - 1] << 8 | 0xFF;
                len += 1;
            }
            masks
        };
        match self.view.first_chunk() {
            Some(&bytes) => u128::from_le_bytes(bytes) & MASKS[self.len.min(WIDTH)],
            None => self.padded(),
        }
    }

    /// The next [`WIDTH`] bytes, of a span that is longer than its head.
    #[inline(always)]
    pub fn tail(self) -> u128 {
        self.part(WIDTH, self.len).head()
    }

    #[cold]
    #[inline(never)]
    fn padded(self) -> u128 {
        u128::from_le_bytes(Block::padded(self.get()).bytes())
    }

    /// By bytes.
    #[inline(always)]
    pub fn compare(self, other: Self) -> Ordering {
        let (own, others) = (self.head().swap_bytes(), other.head().swap_bytes());
        match self.len.min(other.len) {
            _ if own != others => own.cmp(&others),
            ..=WIDTH => self.len.cmp(&other.len),
            _ => self.get()[WIDTH..].cmp(&other.get()[WIDTH..]),
        }
    }

    #[inline(always)]
    pub fn append_to(self, out: &mut Vec<u8>) {
        match self.view.first_chunk::<{ 2 * WIDTH }>() {
            Some(bytes) if self.len <= 2 * WIDTH => {
                let end = out.len() + self.len;
                out.extend_from_slice(bytes);
                out.truncate(end);
            }
            _ => out.extend_from_slice(self.get()),
        }
    }

    /// Appends it, and then `end`.
    #[inline(always)]
    pub fn append_before(self, end: u8, out: &mut Vec<u8>) {
        match self.view.first_chunk::<{ 2 * WIDTH }>() {
            Some(bytes) if self.len < 2 * WIDTH => {
                let at = out.len() + self.len;
                out.extend_from_slice(bytes);
                out.truncate(at + 1);
                out[at] = end;
            }
            _ => {
                out.extend_from_slice(self.get());
                out.push(end);
            }
        }
    }

    /// Copies it to the start of `room`, and may change the bytes after it there.
    #[inline(always)]
    pub fn copy_to(self, room: &mut [u8]) {
        match (self.view.first_chunk::<{ 2 * WIDTH }>(), room.first_chunk_mut()) {
            (Some(bytes), Some(start)) if self.len <= 2 * WIDTH => *start = *bytes,
            _ => room[..self.len].copy_from_slice(self.get()),
        }
    }
}

impl<'a> From<&'a [u8]> for Span<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self::new(bytes, bytes.len())
    }
}

impl<'a, const N: usize> From<&'a [u8; N]> for Span<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8; N]) -> Self {
        Self::new(bytes, N)
    }
}

impl PartialEq for Span<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.len == other.len) & (self.head() == other.head())
            && (self.len <= WIDTH || self.tail() == other.tail())
            && (self.len <= 2 * WIDTH || self.get() == other.get())
    }
}

/// Owns a text, and keeps room after it.
#[derive(Default)]
pub struct SpanBuf {
    bytes: Vec<u8>,
    len: usize,
}

impl SpanBuf {
    #[inline(always)]
    pub fn span(&self) -> Span<'_> {
        Span::new(&self.bytes, self.len)
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    pub fn push<'a>(&mut self, more: impl Into<Span<'a>>) {
        let more = more.into();
        let needed = self.len + more.len() + STRIDE;
        if self.bytes.len() < needed {
            self.bytes.resize(needed, 0);
        }
        more.copy_to(&mut self.bytes[self.len..]);
        self.len += more.len();
    }

    #[inline(always)]
    pub fn set(&mut self, span: Span) {
        self.clear();
        self.push(span);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_span_makes_no_difference() {
        let all = Vec::from_iter(1..80);
        for len in 0..all.len() {
            let (roomy, tight, mut copy) = (Span::new(&all, len), Span::from(&all[..len]), vec![]);
            roomy.append_to(&mut copy);
            assert_eq!((roomy.head(), &copy[..]), (tight.head(), tight.get()));
            assert!(roomy == tight && roomy != Span::new(&all, len + 1));
            copy.last_mut().into_iter().for_each(|last| *last = 0);
            assert_eq!(roomy == Span::from(&copy[..]), len == 0);
        }
    }
}
