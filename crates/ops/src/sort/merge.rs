//! Makes one sorted stream of sorted runs. Of lines with the same key, an earlier run's come first.

use std::hint::select_unpredictable;
use std::io::{self, Read};
use std::ops::Range;

use howdah_scan::Span;

use super::{DIGESTED, Digest, are_undecided, digest, each_line};

const BUFFER: usize = 64 << 10;
const LOCATED_LINES: usize = 128;
/// The digest of a run that has ended, but for its number. No key's is as great.
const ENDED: Digest = Digest::MAX << 32;

#[derive(Clone, Copy)]
struct Line {
    /// Of the start of its key, and of what follows that.
    digests: [Digest; 2],
    start: usize,
    key_len: usize,
    /// With its line break, or 0 after the end of the run.
    len: usize,
}

/// A run, with its next lines located. Doing that for many at once keeps it out of the chain of
/// steps by which one winner decides the next.
struct Cursor<R> {
    run: R,
    number: u32,
    buffer: Vec<u8>,
    /// The bytes that have been read, but whose lines have not been located.
    unlocated: Range<usize>,
    lines: Vec<Line>,
    current: usize,
}

impl<R: Read> Cursor<R> {
    #[inline(always)]
    fn line(&self) -> &Line {
        &self.lines[self.current]
    }

    #[inline(always)]
    fn span(&self, len: usize) -> Span<'_> {
        Span::new(&self.buffer[self.line().start..], len)
    }

    #[inline(never)]
    fn locate_lines(&mut self, key_fields: usize) -> io::Result<()> {
        self.lines.clear();
        self.current = 0;
        loop {
            let Self { buffer, unlocated, lines, number, .. } = self;
            each_line(&buffer[unlocated.clone()], key_fields, |key, rest| {
                let after = key.part(key.len().min(DIGESTED), key.len());
                let digests = [digest(key, *number), digest(after, *number)];
                let len = key.len() + rest.len() + 1;
                lines.push(Line { digests, start: unlocated.start, key_len: key.len(), len });
                unlocated.start += len;
                lines.len() < LOCATED_LINES
            });
            if !lines.is_empty() {
                return Ok(());
            }
            buffer.copy_within(unlocated.clone(), 0);
            let kept = unlocated.len();
            buffer.resize(buffer.len().max(2 * kept).max(BUFFER), 0);
            self.unlocated = 0..kept + self.run.read(&mut buffer[kept..])?;
            if self.unlocated.end == kept {
                let digests = [ENDED | Digest::from(self.number); 2];
                self.lines.push(Line { digests, start: 0, key_len: 0, len: 0 });
                return Ok(());
            }
        }
    }
}

pub struct Merge<R> {
    cursors: Vec<Cursor<R>>,
    key_fields: usize,
    /// A tournament between the runs' first lines. Each match holds its loser, and index 0 the
    /// winner of all, so a new line has to play only the matches on its way to the final.
    matches: Vec<Digest>,
    /// How much of the first line `read` has given.
    given: usize,
}

impl<R: Read> Merge<R> {
    pub fn new(runs: impl IntoIterator<Item = R>, key_fields: usize) -> io::Result<Self> {
        let cursor = |(run, number)| {
            let (buffer, unlocated, lines, current) = Default::default();
            Cursor { run, number, buffer, unlocated, lines, current }
        };
        let cursors = Vec::from_iter(runs.into_iter().zip(0..).map(cursor));
        let count = cursors.len();
        let mut merge = Self { cursors, key_fields, matches: vec![0; count], given: 0 };
        let mut winners = vec![0; 2 * count];
        for run in 0..count {
            winners[count + run] = merge.next_digest(run)?;
        }
        for index in (1..count).rev() {
            (winners[index], merge.matches[index]) =
                merge.play(winners[2 * index], winners[2 * index + 1]);
        }
        if count > 0 {
            merge.matches[0] = winners[1];
        }
        Ok(merge)
    }

    #[inline(always)]
    fn next_digest(&mut self, run: usize) -> io::Result<Digest> {
        let cursor = &mut self.cursors[run];
        cursor.current += 1;
        if cursor.current >= cursor.lines.len() {
            cursor.locate_lines(self.key_fields)?;
        }
        Ok(cursor.line().digests[0])
    }

    /// Gives the winner and the loser.
    #[inline(always)]
    fn play<'a>(&'a self, one: Digest, other: Digest) -> (Digest, Digest) {
        let mut wins = one < other;
        if are_undecided(one, other) {
            let [own, others] = [one, other].map(|digest| &self.cursors[digest as u32 as usize]);
            let (own_next, others_next) = (own.line().digests[1], others.line().digests[1]);
            wins = own_next < others_next;
            if are_undecided(own_next, others_next) {
                let key = |it: &'a Cursor<R>| (it.span(it.line().key_len).get(), it.number);
                wins = key(own) < key(others);
            }
        }
        // In halves, or the compiler makes it a branch, which the CPU would guess wrong half the time.
        let half = |shift: u32| {
            Digest::from(select_unpredictable(wins, (one >> shift) as u64, (other >> shift) as u64))
                << shift
        };
        let winner = half(64) | half(0);
        (winner, one ^ other ^ winner)
    }

    /// The next line, with its line break.
    #[inline(always)]
    pub fn peek(&self) -> Option<Span<'_>> {
        let cursor = &self.cursors[*self.matches.first()? as u32 as usize];
        Some(cursor.span(cursor.line().len)).filter(|line| !line.is_empty())
    }

    /// Passes the line that [`peek`](Self::peek) has given.
    #[inline(always)]
    pub fn advance(&mut self) -> io::Result<()> {
        let run = self.matches[0] as u32 as usize;
        let (mut winner, mut index) = (self.next_digest(run)?, (self.cursors.len() + run) / 2);
        while index > 0 {
            (winner, self.matches[index]) = self.play(winner, self.matches[index]);
            index /= 2;
        }
        self.matches[0] = winner;
        Ok(())
    }
}

impl<R: Read> Read for Merge<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while let Some(line) = self.peek() {
            let (rest, room) = (line.part(self.given, line.len()), &mut buffer[filled..]);
            if rest.len() > room.len() {
                room.copy_from_slice(&rest.get()[..room.len()]);
                self.given += room.len();
                return Ok(buffer.len());
            }
            rest.copy_to(room);
            (filled, self.given) = (filled + rest.len(), 0);
            self.advance()?;
        }
        Ok(filled)
    }
}
