//! Takes whole lines, and writes them to a file as sorted runs, one after another.

use std::io::{self, Write};
use std::ops::Range;

use howdah_record::{Error, Result};
use howdah_scan::SpanBuf;

use super::{Ordered, each_line};
use crate::arena::Arena;
use crate::batch::Batch;

pub struct Sorter<W> {
    file: W,
    key_fields: usize,
    memory: usize,
    runs: Vec<Range<u64>>,
    /// That of the last line, as long as lines go straight to the file.
    last_key: Option<SpanBuf>,
    lines: Arena,
    ordered: Ordered,
}

impl<W: Write> Sorter<W> {
    pub fn new(file: W, key_fields: usize, memory: usize) -> Self {
        let (lines, ordered, last_key) = Default::default();
        Self {
            file,
            key_fields,
            memory,
            runs: Vec::from([Range::default()]),
            last_key: Some(last_key),
            lines,
            ordered,
        }
    }

    /// Gives where the runs lie in the file.
    pub fn finish(mut self) -> Result<Vec<Range<u64>>> {
        self.write_sorted()?;
        self.runs.retain(|run| !run.is_empty());
        Ok(self.runs)
    }

    fn start_run(&mut self) {
        let end = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(end..end);
    }

    /// Lines that come in order, as partial results do, need no sorting. Gives the bytes from
    /// where the order has proved too short-lived.
    fn pass_in_order<'a>(&mut self, mut bytes: &'a [u8]) -> Result<&'a [u8]> {
        while let Some(last_key) = &mut self.last_key {
            let mut is_in_order = true;
            let len = each_line(bytes, self.key_fields, |key, _| {
                is_in_order = key.compare(last_key.span()).is_ge();
                last_key.set(key);
                is_in_order
            });
            let run_len = extend_run(&mut self.file, &mut self.runs, &bytes[..len])?;
            bytes = &bytes[len..];
            if is_in_order {
                break;
            }
            self.last_key.take_if(|_| run_len < self.memory as u64 / 8);
            self.start_run();
        }
        Ok(bytes)
    }

    fn write_sorted(&mut self) -> Result<()> {
        let mut write = |lines: &[u8]| extend_run(&mut self.file, &mut self.runs, lines).map(drop);
        let mut batch = Batch::new(&mut write);
        self.ordered.visit(&self.lines, |entry| entry.key, |entry| batch.push(entry.whole))?;
        batch.flush()?;
        self.lines.clear();
        self.start_run();
        Ok(())
    }
}

/// Gives how long the last run now is.
fn extend_run(file: &mut impl Write, runs: &mut [Range<u64>], lines: &[u8]) -> Result<u64> {
    let run = runs.last_mut().expect("a run is always open");
    run.end += lines.len() as u64;
    file.write_all(lines).map_err(Error::writing).map(|()| run.end - run.start)
}

impl<W: Write> Write for Sorter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let unsorted = self.pass_in_order(bytes)?;
        let len = each_line(unsorted, self.key_fields, |key, rest| {
            self.lines.push(&[key], &[rest]);
            true
        });
        if self.lines.bytes() + self.lines.count() * Ordered::BYTES_PER_ENTRY >= self.memory {
            self.write_sorted()?;
        }
        Ok(bytes.len() - unsorted.len() + len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;
    use crate::sort::Merge;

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
