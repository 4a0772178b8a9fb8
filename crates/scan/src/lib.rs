//! Byte searches over vector registers, shared by the readers' fast paths.
//!
//! `wide` compiles these to SSE2, which every x86-64 CPU has, and to NEON on aarch64, so the
//! workspace needs neither `unsafe` nor a check of the CPU at run time.

mod span;

pub use span::{Span, SpanBuf};
use wide::u8x16;

pub const WIDTH: usize = 16;
pub const STRIDE: usize = 4 * WIDTH;

/// Sixteen bytes of input.
#[derive(Clone, Copy)]
pub struct Block(u8x16);

/// The bytes of a [`Block`] that passed a test.
#[derive(Clone, Copy)]
pub struct Hits(u8x16);

impl Block {
    /// The bytes from `at`, unless fewer than [`WIDTH`] remain.
    #[inline(always)]
    pub fn load(bytes: &[u8], at: usize) -> Option<Self> {
        let chunk: [u8; WIDTH] = bytes.get(at..at.wrapping_add(WIDTH))?.try_into().ok()?;
        Some(Self(u8x16::from_array(chunk)))
    }

    /// At most [`WIDTH`] bytes, and zeros after them.
    #[inline(always)]
    pub fn padded(short: &[u8]) -> Self {
        // Two words that may overlap. Copying through memory would stall the load that follows.
        #[inline(always)]
        fn joined<const N: usize>(short: &[u8]) -> Option<u128> {
            let word = |bytes: &[u8; N]| {
                bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
            };
            let (first, last) = (word(short.first_chunk()?), word(short.last_chunk()?));
            Some(u128::from(first) | u128::from(last) << (8 * (short.len() - N)))
        }
        let word = joined::<8>(short).or_else(|| joined::<4>(short)).or_else(|| joined::<2>(short));
        Self(u8x16::from_array(word.or_else(|| joined::<1>(short)).unwrap_or(0).to_le_bytes()))
    }

    /// For a byte that is sought often, and is not a constant.
    pub fn all(byte: u8) -> Self {
        Self(u8x16::splat(byte))
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> Hits {
        Hits(self.0.simd_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    pub fn equals(self, other: Self) -> Hits {
        Hits(self.0.simd_eq(other.0))
    }

    #[inline(always)]
    pub fn at_most(self, byte: u8) -> Hits {
        Hits(self.0.min(u8x16::splat(byte)).simd_eq(self.0))
    }

    #[inline(always)]
    pub fn between(self, low: u8, high: u8) -> Hits {
        Self(self.0 - u8x16::splat(low)).at_most(high - low)
    }

    /// Only the top bit of a hit counts, so this needs no comparison.
    #[inline(always)]
    pub fn is_not_ascii(self) -> Hits {
        Hits(self.0)
    }

    /// White space, on which XML and JSON agree.
    #[inline(always)]
    pub fn is_space(self) -> Hits {
        self.is(b' ') | self.is(b'\n') | self.is(b'\t') | self.is(b'\r')
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; WIDTH] {
        self.0.to_array()
    }

    /// Appends the first `len` bytes. One fixed-size store is much cheaper than `memcpy`.
    #[inline(always)]
    pub fn append(self, len: usize, out: &mut Vec<u8>) {
        let end = out.len() + len;
        out.extend_from_slice(&self.bytes());
        out.truncate(end);
    }
}

/// Four blocks, whose hits fill a machine word.
#[derive(Clone, Copy)]
pub struct Stride([Block; 4]);

impl Stride {
    /// The bytes from `at`, unless fewer than [`STRIDE`] remain.
    #[inline(always)]
    pub fn load(bytes: &[u8], at: usize) -> Option<Self> {
        let stride: &[u8; STRIDE] = bytes.get(at..)?.first_chunk()?;
        let load = |index| Block::load(stride, index * WIDTH);
        Some(Self([load(0)?, load(1)?, load(2)?, load(3)?]))
    }

    /// How many bytes are the same at the start of both.
    #[inline(always)]
    pub fn common_len(self, other: Self) -> usize {
        let bits = |index: usize| {
            u64::from(self.0[index].equals(other.0[index]).bits()) << (index * WIDTH)
        };
        (bits(0) | bits(1) | bits(2) | bits(3)).trailing_ones() as usize
    }

    /// Like [`Block::append`].
    #[inline(always)]
    pub fn append(self, len: usize, out: &mut Vec<u8>) {
        let end = out.len() + len;
        out.extend_from_slice(self.0.map(Block::bytes).as_flattened());
        out.truncate(end);
    }

    /// One bit for each byte, the first byte lowest.
    #[inline(always)]
    pub fn bits(self, test: impl Fn(Block) -> Hits) -> u64 {
        let bits = |index: usize| u64::from(test(self.0[index]).bits()) << (index * WIDTH);
        bits(0) | bits(1) | bits(2) | bits(3)
    }
}

/// Two blocks. Most rows of a narrow table fit in them, and a [`Stride`] would do twice the work.
#[derive(Clone, Copy)]
pub struct Pair([Block; 2]);

impl Pair {
    pub const BYTES: usize = 2 * WIDTH;

    /// The bytes from `at`, unless too few remain.
    #[inline(always)]
    pub fn load(bytes: &[u8], at: usize) -> Option<Self> {
        let pair: &[u8; Self::BYTES] = bytes.get(at..)?.first_chunk()?;
        Some(Self([Block::load(pair, 0)?, Block::load(pair, WIDTH)?]))
    }

    /// One bit for each byte, the first byte lowest.
    #[inline(always)]
    pub fn bits(self, test: impl Fn(Block) -> Hits) -> u32 {
        test(self.0[0]).bits() | test(self.0[1]).bits() << WIDTH
    }
}

impl Hits {
    /// One bit for each byte, the first byte lowest.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.to_bitmask()
    }

    /// The index of the first hit, or [`WIDTH`].
    #[inline(always)]
    pub fn first(self) -> usize {
        (self.bits() | 1 << WIDTH).trailing_zeros() as usize
    }

    /// The index of the first byte that is not a hit, or [`WIDTH`].
    #[inline(always)]
    pub fn first_miss(self) -> usize {
        (!self.bits()).trailing_zeros() as usize
    }
}

impl std::ops::BitOr for Hits {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Appends the first `len` bytes, quickly if they are few and more follow them.
#[inline(always)]
pub fn append(bytes: &[u8], len: usize, out: &mut Vec<u8>) {
    match Stride::load(bytes, 0) {
        Some(stride) if len <= STRIDE => stride.append(len, out),
        _ => out.extend_from_slice(&bytes[..len]),
    }
}

/// Appends the bytes from `at` up to the first hit, and gives its place. Gives up within
/// [`WIDTH`] bytes of the end.
#[inline(always)]
pub fn copy_until(
    bytes: &[u8],
    mut at: usize,
    out: &mut Vec<u8>,
    test: impl Fn(Block) -> Hits,
) -> Option<usize> {
    loop {
        let block = Block::load(bytes, at)?;
        let bits = test(block).bits();
        if bits != 0 {
            let len = bits.trailing_zeros() as usize;
            block.append(len, out);
            return Some(at + len);
        }
        out.extend_from_slice(&block.bytes());
        at += WIDTH;
    }
}

/// Appends `text`, letting `replace` write each byte that `test` picks.
#[inline(always)]
pub fn escape(
    text: &[u8],
    out: &mut Vec<u8>,
    test: impl Fn(Block) -> Hits,
    replace: impl Fn(u8, &mut Vec<u8>),
) {
    let mut rest = text;
    while !rest.is_empty() {
        let block = Block::load(rest, 0).unwrap_or_else(|| Block::padded(rest));
        let hit = test(block).first().min(rest.len());
        block.append(hit, out);
        rest = &rest[hit..];
        if let (true, [byte, after @ ..]) = (hit < WIDTH, rest) {
            replace(*byte, out);
            rest = after;
        }
    }
}

/// Whether any byte passes a test that NUL does not. For a short text this beats `contains`.
#[inline(always)]
pub fn any(text: &[u8], test: impl Fn(Block) -> Hits) -> bool {
    let has_hit = |block| test(block).bits() != 0;
    let Some(last) = Block::load(text, text.len().wrapping_sub(WIDTH)) else {
        return has_hit(Block::padded(text));
    };
    text.chunks_exact(WIDTH).filter_map(|chunk| Block::load(chunk, 0)).any(has_hit) || has_hit(last)
}

/// A copy in which the 26 letters from `first` on have the other case, unless the text is not ASCII.
#[inline(always)]
pub fn swap_case(text: &[u8], first: u8) -> Option<Vec<u8>> {
    let (mut swapped, mut all) = (Vec::with_capacity(text.len() + WIDTH), u8x16::splat(0));
    for rest in text.chunks(WIDTH) {
        let block = Block::load(rest, 0).unwrap_or_else(|| Block::padded(rest));
        let letters = block.between(first, first + 25).0;
        Block(block.0 ^ (letters & u8x16::splat(0x20))).append(rest.len(), &mut swapped);
        all |= block.0;
    }
    (all.to_bitmask() == 0).then_some(swapped)
}

#[inline(always)]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\t' | b'\r')
}

/// The first byte at or after `at` that is not white space, or the length.
#[inline(always)]
pub fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(block) = Block::load(bytes, at) {
        let len = block.is_space().first_miss();
        at += len;
        if len < WIDTH {
            return at;
        }
    }
    while bytes.get(at).copied().is_some_and(is_space) {
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ascii_letters_change_case_at_any_length() {
        let all = Vec::from_iter(0..0x80);
        for text in (0..all.len()).map(|start| &all[start..]) {
            assert_eq!(swap_case(text, b'a'), Some(text.to_ascii_uppercase()));
            assert_eq!(swap_case(text, b'A'), Some(text.to_ascii_lowercase()));
            assert_eq!(swap_case(&[text, "é".as_bytes()].concat(), b'a'), None);
        }
    }
}
