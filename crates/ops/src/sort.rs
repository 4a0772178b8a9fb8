//! Sorts lines by the bytes of their keys, as `LC_ALL=C sort` and Hadoop order those.
//! Lines with the same key keep their order.

mod merge;

use std::io::{self, Write};
use std::ops::Range;

use howdah_record::{Error, Locator, Result};
use howdah_scan::Span;
pub use merge::Merge;

use crate::arena::{Arena, Entry, Place};
use crate::spill::Batch;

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

/// Takes whole lines, and writes them as sorted runs, one after another.
pub struct Sorter<W> {
    file: W,
    key_fields: usize,
    memory: usize,
    lines: Arena,
    locator: Locator,
    ordered: Ordered,
    /// Where in the file each run ends.
    ends: Vec<u64>,
    last_key: Vec<u8>,
}

impl<W: Write> Sorter<W> {
    pub fn new(file: W, key_fields: usize, memory: usize) -> Self {
        let (lines, locator, ordered, ends, last_key) = Default::default();
        Self { file, key_fields, memory, lines, locator, ordered, ends, last_key }
    }

    /// Gives where the runs lie in the file.
    pub fn finish(mut self) -> Result<Vec<Range<u64>>> {
        self.write_run()?;
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        Ok(starts.zip(&self.ends).map(|(start, &end)| start..end).collect())
    }

    fn write_run(&mut self) -> Result<()> {
        let Self { file, lines, ordered, ends, last_key, .. } = self;
        let (mut end, mut last) = (ends.last().copied().unwrap_or(0), None);
        let mut write = |lines: &[u8]| {
            end += lines.len() as u64;
            file.write_all(lines).map_err(Error::writing)
        };
        let mut batch = Batch::new(&mut write);
        ordered.visit(
            lines,
            |entry| entry.key,
            |entry| {
                // Lines that came sorted, as partial results do, make one long run.
                if last.replace(entry.key).is_none() && entry.key.get() >= &last_key[..] {
                    ends.pop();
                }
                entry.whole.append_to(&mut batch.lines);
                batch.end_line()
            },
        )?;
        batch.finish()?;
        if let Some(key) = last {
            key.get().clone_into(last_key);
            ends.push(end);
        }
        lines.clear();
        Ok(())
    }
}

impl<W: Write> Write for Sorter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (mut rest, fields) = (bytes, self.key_fields);
        while let Some(len) = self.locator.first(rest, fields, |row| {
            let (key, cells) = row.split_after(fields).unwrap_or((row.line, Span::default()));
            self.lines.push(key, &[cells]);
            row.line.len()
        }) {
            rest = &rest[len + 1..];
        }
        if self.lines.bytes() + self.lines.count() * Ordered::BYTES_PER_ENTRY >= self.memory {
            self.write_run()?;
        }
        Ok(bytes.len() - rest.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn runs_merge_into_what_a_stable_sort_gives() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (common, memory) = ("k".repeat(random.usize(..30)), 1 << random.usize(..16));
            let mut line = |number: usize| {
                let mut end = || random.choice(['\0', '\u{1}', 'k', 'é']).unwrap();
                let key = String::from_iter([end(), end(), end()].into_iter().take(number % 4));
                format!("{common}{key}\t{}\t{}\n", number % 2, 999 - number)
            };
            let (mut lines, mut file) = (Vec::from_iter((0..300).map(&mut line)), Vec::new());
            let mut sorter = Sorter::new(&mut file, 2, memory);
            lines.iter().for_each(|line| sorter.write_all(line.as_bytes()).unwrap());
            let runs = sorter.finish().unwrap();

            let runs = runs.into_iter().map(|run| &file[run.start as usize..run.end as usize]);
            let (mut merge, mut merged) = (Merge::new(runs, 2).unwrap(), String::new());
            merge.read_to_string(&mut merged).unwrap();
            lines.sort_by_key(|line| line.rsplit_once('\t').unwrap().0.to_owned());
            assert_eq!(merged, lines.concat(), "seed {seed}");
        }
    }

    #[test]
    fn lines_that_come_sorted_make_one_run() {
        let mut sorter = Sorter::new(io::sink(), 1, 1);
        ["a\n", "b\n", "b\n", "a\n"].iter().for_each(|it| sorter.write_all(it.as_bytes()).unwrap());
        assert_eq!(sorter.finish().unwrap(), [0..6, 6..8]);
    }
}
