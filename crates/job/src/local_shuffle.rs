//! The local engine's shuffle. Each task sorts what it writes into runs. The keys are then divided
//! into ranges, and each reducer merges its range of every run, so the result stays in key order.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use howdah_ops::sort::{MOST_RUNS, Merge};
use rayon::prelude::*;

/// How many keys are looked at for each reducer, to give them all about as much.
const SAMPLES: u64 = 64;

/// Sorted lines in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortedRun {
    pub file: PathBuf,
    pub bytes: Range<u64>,
}

impl SortedRun {
    pub fn len(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// The first line that starts at `offset` or after it, and where. At the end it is empty.
    fn line_from(&self, offset: u64) -> io::Result<(u64, Vec<u8>)> {
        let mut start = offset.saturating_sub(1).max(self.bytes.start);
        let rest = Self { file: self.file.clone(), bytes: start..self.bytes.end };
        let (mut lines, mut line) = (BufReader::new(rest), Vec::new());
        if offset > self.bytes.start {
            start += lines.skip_until(b'\n')? as u64;
        }
        lines.read_until(b'\n', &mut line).map(|_| (start, line))
    }

    /// Where the lines start that do not sort before `bound`.
    fn find(&self, bound: &[u8]) -> io::Result<u64> {
        let Range { mut start, mut end } = self.bytes;
        while start < end {
            let middle = start.midpoint(end);
            match self.line_from(middle)? {
                (at, line) if !line.is_empty() && *line < *bound => start = at + line.len() as u64,
                _ => end = middle,
            }
        }
        self.line_from(start).map(|(at, _)| at)
    }
}

/// The file is opened for each read, as many cores with many runs would have too many open.
impl Read for SortedRun {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (buffer.len() as u64).min(self.len());
        File::open(&self.file)?.read_exact_at(&mut buffer[..len as usize], self.bytes.start)?;
        self.bytes.start += len;
        Ok(len as usize)
    }
}

/// Lines are sorted by their key and then by their tag.
pub fn merge(runs: &[SortedRun], key_fields: usize) -> io::Result<Merge<SortedRun>> {
    Merge::new(runs.iter().cloned(), key_fields + 1)
}

/// Merges neighbours, in files in `folder`, until all the runs can be merged at once.
pub fn thin(
    mut runs: Vec<SortedRun>,
    key_fields: usize,
    folder: &Path,
) -> io::Result<Vec<SortedRun>> {
    let merge_into_one = |some: &[SortedRun]| {
        let (file, path) = tempfile::NamedTempFile::new_in(folder)?.keep()?;
        let mut file = BufWriter::with_capacity(256 << 10, file);
        let len = io::copy(&mut merge(some, key_fields)?, &mut file)?;
        file.flush().map(|()| SortedRun { file: path, bytes: 0..len })
    };
    while runs.len() > MOST_RUNS {
        let merged = runs.par_chunks(MOST_RUNS).map(merge_into_one).collect::<io::Result<_>>()?;
        remove(&std::mem::replace(&mut runs, merged));
    }
    Ok(runs)
}

/// Frees their room early. The job's folder goes at its end in any case.
pub fn remove(runs: &[SortedRun]) {
    runs.iter().for_each(|run| _ = std::fs::remove_file(&run.file));
}

/// Gives at most so many reducers their parts of the runs. All the lines of a key go to one.
pub fn divide(
    runs: &[SortedRun],
    key_fields: usize,
    reducers: u64,
) -> io::Result<Vec<Vec<SortedRun>>> {
    let total: u64 = runs.iter().map(SortedRun::len).sum();
    let mut keys = Vec::new();
    for run in runs.iter().filter(|_| reducers > 1) {
        let count = (run.len() * reducers * SAMPLES).div_ceil(total.max(1));
        for sample in 0..count {
            let (_, mut line) = run.line_from(run.bytes.start + run.len() * sample / count)?;
            // With its tab, a key sorts just before all its lines.
            let tab = memchr::memchr_iter(b'\t', &line).nth(key_fields - 1);
            keys.extend(tab.map(|tab| Vec::from_iter(line.drain(..=tab))));
        }
    }
    keys.sort();
    let share = |reducer| keys.get(keys.len() * reducer / reducers as usize);
    let mut bounds = Vec::from_iter((0..reducers as usize).filter_map(share));
    bounds.dedup();

    let (mut shares, mut rest) = (Vec::new(), runs.to_vec());
    for bound in bounds.into_iter().skip(1) {
        let mut share = rest.clone();
        for (own, rest) in share.iter_mut().zip(&mut rest) {
            own.bytes.end = rest.find(bound)?;
            rest.bytes.start = own.bytes.end;
        }
        shares.push(share);
    }
    shares.push(rest);
    Ok(shares)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reducers_get_every_line_in_order_and_share_no_key() {
        let folder = tempfile::tempdir().unwrap();
        let (mut runs, mut all) = (Vec::new(), Vec::new());
        for number in 0..150_usize {
            let key = |row: usize| format!("{}{}", row * number % 41, ["", "\u{1}", "x"][row % 3]);
            let line = |row| format!("{}\t{}\t{number:03}\n", key(row), row % 2);
            let mut lines = Vec::from_iter((0..number % 20).map(line));
            lines.sort();
            let (file, text) = (folder.path().join(number.to_string()), lines.concat());
            std::fs::write(&file, format!("before\n{text}after\n")).unwrap();
            runs.push(SortedRun { file, bytes: 7..7 + text.len() as u64 });
            all.extend(lines);
        }
        all.sort();
        let runs = thin(runs, 1, folder.path()).unwrap();
        for reducers in [1, 2, 7, 500] {
            let read = |share: &Vec<_>| io::read_to_string(merge(share, 1).unwrap()).unwrap();
            let shares = Vec::from_iter(divide(&runs, 1, reducers).unwrap().iter().map(read));
            assert_eq!(shares.concat(), all.concat());
            assert!(shares.len() as u64 >= reducers.min(7));
            for pair in shares.windows(2) {
                let last = pair[0].lines().last().unwrap();
                assert_ne!(last.split('\t').next(), pair[1].split('\t').next());
            }
        }
    }
}
