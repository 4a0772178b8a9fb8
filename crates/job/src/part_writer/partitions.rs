//! Sorts a task's rows into its partitions, in flat memory and with few files open.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use foldhash::HashMap;
use howdah_record::{Error, Result};
use howdah_write::split_partitioned;

use super::{OpenPart, Part};

/// A task holds so many bytes of rows, and then moves them on.
const HELD_BYTES: usize = 16 << 20;
/// So many partitions that have a large share of those get their parts at once, and their rows go
/// straight there from then on. The others' rows wait in a temporary file.
const MOST_OPEN: usize = 3;
const LARGE_SHARE: usize = HELD_BYTES / 8;
const MOST_PARTITIONS: usize = 100_000;

/// Opens a part, given its folder and how many the task has had before it.
type Open<'a> = dyn Fn(&str, usize) -> Result<OpenPart<'a>> + Sync + 'a;

pub struct Partitions<'a, 'o> {
    open: &'o Open<'a>,
    by_folder: HashMap<Vec<u8>, Partition<'a>>,
    /// The folders whose parts have been opened, in that order.
    opened: Vec<Vec<u8>>,
    held_bytes: usize,
    /// With its length.
    spill: Option<(File, u64)>,
}

#[derive(Default)]
struct Partition<'a> {
    rows: u64,
    part: Option<Box<OpenPart<'a>>>,
    held: Vec<u8>,
    spilled: Vec<Range<u64>>,
}

impl<'a> Partition<'a> {
    /// Gives a new part all the rows so far.
    fn begin(&mut self, mut part: OpenPart<'a>, spill: Option<&File>) -> Result<OpenPart<'a>> {
        for (span, file) in self.spilled.drain(..).zip(spill.iter().cycle()) {
            let mut rows = vec![0; (span.end - span.start) as usize];
            file.read_exact_at(&mut rows, span.start)?;
            part.write_all(&rows).map_err(Error::writing)?;
        }
        part.write_all(&std::mem::take(&mut self.held)).map_err(Error::writing).map(|()| part)
    }
}

impl<'a, 'o> Partitions<'a, 'o> {
    pub fn new(open: &'o Open<'a>) -> Self {
        Self { open, by_folder: HashMap::default(), opened: Vec::new(), held_bytes: 0, spill: None }
    }

    fn make_room(&mut self) -> Result<()> {
        let mut large = Vec::from_iter(
            self.by_folder.iter_mut().filter(|(_, it)| it.held.len() >= LARGE_SHARE),
        );
        large.sort_unstable_by_key(|(folder, it)| (std::cmp::Reverse(it.held.len()), *folder));
        for (folder, partition) in large.into_iter().take(MOST_OPEN - self.opened.len()) {
            let part = (self.open)(&String::from_utf8_lossy(folder), self.opened.len())?;
            partition.part =
                Some(partition.begin(part, self.spill.as_ref().map(|it| &it.0))?.into());
            self.opened.push(folder.clone());
        }
        Ok(self.spill()?)
    }

    fn spill(&mut self) -> io::Result<()> {
        let (file, len) = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert((tempfile::tempfile()?, 0)),
        };
        let mut file = BufWriter::new(file);
        for partition in self.by_folder.values_mut().filter(|it| !it.held.is_empty()) {
            let (held, start) = (std::mem::take(&mut partition.held), *len);
            *len += held.len() as u64;
            file.write_all(&held).map(|()| partition.spilled.push(start..*len))?;
        }
        self.held_bytes = 0;
        file.flush()
    }

    /// Gives the parts in the order in which they were opened.
    pub fn finish(mut self) -> Result<Vec<Part>> {
        let first = Vec::from_iter(
            self.opened.iter().filter_map(|folder| self.by_folder.remove_entry(folder)),
        );
        let (mut rest, mut parts) = (Vec::from_iter(self.by_folder), Vec::new());
        rest.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        for (folder, mut partition) in first.into_iter().chain(rest) {
            let path = String::from_utf8_lossy(&folder).into_owned();
            let part = partition
                .part
                .take()
                .map_or_else(|| (self.open)(&path, parts.len()), |it| Ok(*it))?;
            partition.begin(part, self.spill.as_ref().map(|it| &it.0))?.finish()?;
            parts.push(Part { path, rows: partition.rows, ..Part::default() });
        }
        Ok(parts)
    }
}

impl Write for Partitions<'_, '_> {
    fn write(&mut self, all: &[u8]) -> io::Result<usize> {
        let mut rows = all;
        while let Some((folder, row, rest)) = split_partitioned(rows) {
            let is_full = self.by_folder.len() == MOST_PARTITIONS;
            let partition = match self.by_folder.get_mut(folder) {
                Some(known) => known,
                None if is_full => {
                    let error =
                        Error::usage(format!("partitions past the limit of {MOST_PARTITIONS}"));
                    return Err(error.advise("partition by a column with fewer values").into());
                }
                None => self.by_folder.entry(folder.into()).or_default(),
            };
            partition.held.extend_from_slice(row);
            self.held_bytes += if partition.part.is_some() { 0 } else { row.len() };
            (partition.rows, rows) = (partition.rows + 1, rest);
        }
        for folder in &self.opened {
            if let Some(Partition { part: Some(part), held, .. }) = self.by_folder.get_mut(folder) {
                part.write_all(held).map(|()| held.clear())?;
            }
        }
        if self.held_bytes > HELD_BYTES {
            self.make_room()?;
        }
        Ok(all.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use howdah_write::{begin_partitioned, end_partitioned};

    use super::*;
    use crate::Phase;

    #[test]
    fn each_partition_gets_its_rows_in_order_whether_they_wait_or_not() {
        let (folder, mut expected) =
            (tempfile::tempdir().unwrap(), HashMap::<_, Vec<u8>>::default());
        let path = folder.path().to_owned();
        let open = move |_: &str, count: usize| {
            OpenPart::new(
                &Phase::default(),
                None,
                Box::new(File::create(path.join(count.to_string()))?),
            )
        };
        let mut partitions = Partitions::new(&open);
        for number in 0..600_usize {
            // The large ones change, so that some have waited before they are opened.
            let name = if number % 3 == 0 { number % 30 } else { number / 100 }.to_string();
            let (row, mut framed) = (number.to_string().repeat(40_000), Vec::new());
            let start = begin_partitioned(&mut framed);
            framed.extend(row.bytes());
            end_partitioned(start, &[&name], &mut framed).unwrap();
            partitions.write_all(&framed).unwrap();
            expected.entry(name).or_default().extend(row.bytes());
        }
        assert_eq!(partitions.opened.len(), MOST_OPEN);
        for (count, part) in partitions.finish().unwrap().iter().enumerate() {
            assert!(
                fs::read(folder.path().join(count.to_string())).ok() == expected.remove(&part.path)
            );
        }
        assert!(expected.is_empty());
    }
}
