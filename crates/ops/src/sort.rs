//! Sorts lines by the bytes of their keys, as `LC_ALL=C sort` and Hadoop order those.
//! Lines with the same key keep their order.

mod merge;
mod sorter;

use std::num::NonZeroU32;
use std::ops::Range;

use howdah_record::Result;
use howdah_scan::{Pair, Span};
pub use merge::Merge;
pub use sorter::Sorter;

use crate::arena::{Arena, Entry, Place};

/// The most runs that are merged at once. Each needs a buffer, and perhaps an open file.
pub const MOST_RUNS: usize = 64;
/// How many bytes of a key a [`Digest`] holds.
const DIGESTED: usize = 11;
/// How many entries are brought into the CPU's cache at once.
const WARMED: usize = 64;

/// The start of a key, then how long that is, or one more if the key goes on, and last a number
/// that breaks ties. Digests compare as their keys do, unless both are [`is_cut`] alike.
type Digest = u128;

#[inline(always)]
fn digest(key: Span, tie: u32) -> Digest {
    let start = key.head().swap_bytes() >> 40 << 40;
    start | (key.len().min(DIGESTED + 1) as Digest) << 32 | Digest::from(tie)
}

#[inline(always)]
fn is_cut(digest: Digest) -> bool {
    usize::from((digest >> 32) as u8) > DIGESTED
}

/// Whether only the rest of the keys can tell which comes first.
#[inline(always)]
fn are_undecided(one: Digest, other: Digest) -> bool {
    (one >> 32 == other >> 32) & is_cut(one)
}

/// The entries of an arena in order. It keeps its memory for the next time.
#[derive(Default)]
pub(crate) struct Ordered {
    digests: Vec<Digest>,
}

impl Ordered {
    pub const BYTES_PER_ENTRY: usize = size_of::<Digest>();

    /// Sorting integers is far quicker than following pointers to keys. Only where some tie are
    /// their keys read again, for their next few bytes.
    #[inline]
    pub fn visit<'a>(
        &mut self,
        arena: &'a Arena,
        key_of: impl Fn(Entry<'a>) -> Span<'a>,
        mut visit: impl FnMut(Entry<'a>) -> Result<()>,
    ) -> Result<()> {
        let digests = &mut self.digests;
        digests.clear();
        digests.extend(arena.entries().map(|(place, entry)| digest(key_of(entry), place)));
        digests.sort_unstable();
        let (mut start, mut ties) = (0, Vec::new());
        while start < digests.len() {
            let mut end = digests.len().min(start + WARMED);
            while digests.get(end).is_some_and(|&next| are_undecided(digests[end - 1], next)) {
                end += 1;
            }
            let batch = &mut digests[start..end];
            arena.warm(batch.iter().map(|&digest| digest as Place));
            note_ties(batch, 0..batch.len(), DIGESTED, &mut ties);
            while let Some((tied, depth)) = ties.pop() {
                for own in &mut batch[tied.clone()] {
                    let key = key_of(arena.get(*own as Place));
                    *own = digest(key.part(depth, key.len()), *own as Place);
                }
                batch[tied.clone()].sort_unstable();
                note_ties(batch, tied, depth + DIGESTED, &mut ties);
            }
            batch.iter().try_for_each(|&digest| visit(arena.get(digest as Place)))?;
            start = end;
        }
        Ok(())
    }
}

/// Adds the stretches `within` sorted digests whose keys are the same up to `depth`.
fn note_ties(
    digests: &[Digest],
    within: Range<usize>,
    depth: usize,
    ties: &mut Vec<(Range<usize>, usize)>,
) {
    let mut start = within.start;
    for tied in digests[within].chunk_by(|&one, &other| are_undecided(one, other)) {
        if tied.len() > 1 {
            ties.push((start..start + tied.len(), depth));
        }
        start += tied.len();
    }
}

/// Shows `take` the key and the rest of each whole line in `bytes`, as long as it gives true.
/// Gives how many bytes the lines that it has taken have.
#[inline(always)]
fn each_line(bytes: &[u8], key_fields: usize, mut take: impl FnMut(Span, Span) -> bool) -> usize {
    let mut rest = bytes;
    while let Some((key_len, len)) = near_ends(rest, key_fields).or_else(|| ends(rest, key_fields))
    {
        let line = Span::new(rest, len);
        if !take(line.part(0, key_len), line.part(key_len, len)) {
            break;
        }
        rest = &rest[len + 1..];
    }
    bytes.len() - rest.len()
}

/// Where the key of the first line ends, and where the line does.
#[inline(never)]
fn ends(bytes: &[u8], key_fields: usize) -> Option<(usize, usize)> {
    let line = &bytes[..memchr::memchr(b'\n', bytes)?];
    Some((memchr::memchr_iter(b'\t', line).nth(key_fields - 1).unwrap_or(line.len()), line.len()))
}

/// The same, if the key is short.
#[inline(always)]
fn near_ends(bytes: &[u8], key_fields: usize) -> Option<(usize, usize)> {
    let pair = Pair::load(bytes, 0)?;
    let breaks = pair.bits(|block| block.is(b'\n'));
    let tabs =
        (1..key_fields).fold(pair.bits(|block| block.is(b'\t')), |it, _| it & it.wrapping_sub(1));
    let key_len = NonZeroU32::new(tabs | breaks)?.trailing_zeros() as usize;
    Some((
        key_len,
        if breaks == 0 { memchr::memchr(b'\n', bytes)? } else { breaks.trailing_zeros() as usize },
    ))
}
