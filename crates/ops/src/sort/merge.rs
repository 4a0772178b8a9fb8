//! Makes one sorted stream of sorted runs. Of lines with the same key, an earlier run's come first.

use std::hint::select_unpredictable;
use std::io::{self, Read};

use howdah_record::Locator;
use howdah_scan::Span;

use super::{DIGESTED, Digest, are_undecided, digest};

const BUFFER: usize = 64 << 10;
/// The digest of a run that has ended, but for its number. No key's is as great.
const ENDED: Digest = Digest::MAX << 32;

/// A run, and its first line that has not been passed on.
struct Cursor<R> {
    run: R,
    buffer: Vec<u8>,
    start: usize,
    filled: usize,
    key_len: usize,
    /// With its line break, or 0 at the end of the run.
    len: usize,
}

impl<R: Read> Cursor<R> {
    #[inline(always)]
    fn span(&self, len: usize) -> Span<'_> {
        Span::new(&self.buffer[self.start..], len)
    }

    /// Whether there was more.
    #[cold]
    fn refill(&mut self) -> io::Result<bool> {
        self.buffer.copy_within(self.start..self.filled, 0);
        (self.start, self.filled) = (0, self.filled - self.start);
        self.buffer.resize(self.buffer.len().max(2 * self.filled).max(BUFFER), 0);
        let len = self.run.read(&mut self.buffer[self.filled..])?;
        self.filled += len;
        Ok(len > 0)
    }
}

pub struct Merge<R> {
    cursors: Vec<Cursor<R>>,
    key_fields: usize,
    locator: Locator,
    /// A tournament between the runs' first lines. Each match holds its loser, and index 0 the
    /// winner of all, so a new line has to play only the matches on its way to the final.
    matches: Vec<Digest>,
    /// How much of the first line `read` has given.
    given: usize,
}

impl<R: Read> Merge<R> {
    pub fn new(runs: impl IntoIterator<Item = R>, key_fields: usize) -> io::Result<Self> {
        let cursor =
            |run| Cursor { run, buffer: Vec::new(), start: 0, filled: 0, key_len: 0, len: 0 };
        let (cursors, locator) = (Vec::from_iter(runs.into_iter().map(cursor)), Locator::default());
        let count = cursors.len();
        let mut merge = Self { cursors, key_fields, locator, matches: vec![0; count], given: 0 };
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
        let (cursor, fields) = (&mut self.cursors[run], self.key_fields);
        cursor.start += std::mem::take(&mut cursor.len);
        loop {
            let found =
                self.locator.first(&cursor.buffer[cursor.start..cursor.filled], fields, |row| {
                    let key = row.split_after(fields).map_or(row.line, |(key, _)| key);
                    (key.len(), row.line.len() + 1)
                });
            if let Some(lengths) = found {
                (cursor.key_len, cursor.len) = lengths;
                return Ok(digest(cursor.span(cursor.key_len), run as u32));
            } else if !cursor.refill()? {
                return Ok(ENDED | run as Digest);
            }
        }
    }

    /// Gives the winner and the loser.
    #[inline(always)]
    fn play(&self, one: Digest, other: Digest) -> (Digest, Digest) {
        let mut wins = one < other;
        if are_undecided(one, other) && one < ENDED {
            let rest = |digest: Digest| {
                let cursor = &self.cursors[digest as u32 as usize];
                (cursor.span(cursor.key_len).part(DIGESTED, cursor.key_len), digest as u32)
            };
            let ((one, one_run), (other, other_run)) = (rest(one), rest(other));
            let (one_next, other_next) = (digest(one, one_run), digest(other, other_run));
            wins = match are_undecided(one_next, other_next) {
                true => (one.get(), one_run) < (other.get(), other_run),
                false => one_next < other_next,
            };
        }
        (select_unpredictable(wins, one, other), select_unpredictable(wins, other, one))
    }

    /// The next line, with its line break.
    #[inline(always)]
    pub fn peek(&self) -> Option<Span<'_>> {
        let cursor = &self.cursors[*self.matches.first()? as u32 as usize];
        (cursor.len > 0).then(|| cursor.span(cursor.len))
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
