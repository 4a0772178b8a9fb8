//! Where the partial rows go when a table of groups is full: to a shuffle, or to disk for a merge
//! at the end.

use howdah_record::lines::RowSink;
use howdah_record::{Error, Locator, Output, Result, Row};

use crate::arena;
use crate::batch::Visit;
use crate::spill::Runs;

/// What a grouping is told besides what to work out.
#[derive(Clone, Copy)]
pub struct Circumstances {
    /// It writes partial rows for a shuffle, and not the result.
    pub is_partial: bool,
    /// How many first columns have chosen the reducer that it runs in.
    pub partition_fields: usize,
    pub memory: usize,
}

/// Makes the result of sorted partial rows.
pub trait MergeSink: RowSink {
    fn take(&mut self, row: &Row, out: &mut Output) -> Result<()>;
}

pub struct Outflow {
    given: Circumstances,
    runs: Runs,
}

impl Outflow {
    pub fn new(given: Circumstances, key_fields: usize) -> Self {
        let given = Circumstances { memory: given.memory.min(arena::MOST_BYTES), ..given };
        Self { given, runs: Runs::new(key_fields + 1) }
    }

    /// A reducer sees all the rows of a group only if the columns that chose it are among the
    /// group's.
    pub fn check_partitions(&self, groups: &[usize]) -> Result<()> {
        let Circumstances { is_partial, partition_fields, .. } = self.given;
        if is_partial || (0..partition_fields).all(|column| groups.contains(&column)) {
            return Ok(());
        }
        let advice = "use --partial in the mapper and --merge here, or -numReduceTasks 1";
        Error::refusal("several reducers would each get a part of a group", advice)
    }

    /// Whether a table of this size must be drained.
    #[inline(always)]
    pub fn is_due(&self, bytes: usize) -> bool {
        bytes > self.given.memory
    }

    /// `drain` empties the table, as sorted partial rows.
    #[inline(never)]
    pub fn take(
        &mut self,
        drain: impl FnOnce(&mut Visit) -> Result<()>,
        out: &mut Output,
    ) -> Result<()> {
        if !self.given.is_partial {
            return self.runs.add(drain);
        }
        drain(&mut |lines| {
            out.bytes.extend_from_slice(lines);
            out.flush_if_full()
        })
    }

    /// Drains the table for the last time, and merges all that it has held unless a reducer will.
    pub fn finish(
        &mut self,
        drain: impl FnOnce(&mut Visit) -> Result<()>,
        mut merger: impl MergeSink,
        out: &mut Output,
    ) -> Result<()> {
        if self.given.is_partial {
            return self.take(drain, out);
        }
        let merge =
            &mut |lines: &[u8]| each_row(lines, merger.reach(), |row| merger.take(row, out));
        match self.runs.is_empty() {
            true => drain(merge)?,
            false => self.runs.add(drain).and_then(|()| self.runs.merge(merge))?,
        }
        merger.finish(out)
    }
}

/// Shows `take` each of some whole lines, with its first `reach` cells located.
#[inline]
fn each_row(
    mut lines: &[u8],
    reach: usize,
    mut take: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    let mut locator = Locator::default();
    while let Some(len) = locator.first(lines, reach, |row| take(row).map(|()| row.line.len())) {
        lines = &lines[len? + 1..];
    }
    Ok(())
}
