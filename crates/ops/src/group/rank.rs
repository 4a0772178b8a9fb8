//! `--top` and `--bottom`: each group's best rows, whole.
//!
//! The best of all rows are among the best of each part, so a partial result is just those rows:
//!
//! ```text
//! group columns TAB 2 TAB the cell that ranks the row TAB the row
//! ```

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use foldhash::HashMap;
use howdah_record::lines::{Refusal, RowSink};
use howdah_record::{Output, Result, columns, list, tsv};

use super::state::{Operand, mixed_kinds};
use super::{Function, WHOLE_TABLE, check_partitions, foreign_row};
use crate::spill::{Runs, Visit};
use crate::{Order, locate_cells};

const TAG: &[u8] = b"\t2";
/// What a group or a kept row costs beyond its bytes.
const OVERHEAD: usize = 160;

/// The flags as typed.
#[derive(Clone, Debug)]
pub struct Ranking {
    pub groups: Vec<String>,
    pub by: String,
    pub count: usize,
    pub takes_least: bool,
}

/// The better of two is the lesser, so that the worst is on top of a heap.
struct Entry {
    /// Negated if the greatest are wanted. `None`, for null, is the worst.
    rank: Option<Operand>,
    /// The cell that ranks it, a tab, and the row.
    text: Box<[u8]>,
    row_start: usize,
}

fn order(one: (&Option<Operand>, &[u8]), other: (&Option<Operand>, &[u8])) -> Ordering {
    let by_rank = match (one.0, other.0) {
        (Some(one), Some(other)) => one.value.compare(&other.value),
        (one, other) => one.is_none().cmp(&other.is_none()),
    };
    by_rank.then_with(|| one.1.cmp(other.1))
}

impl Entry {
    fn key(&self) -> (&Option<Operand>, &[u8]) {
        (&self.rank, &self.text[self.row_start..])
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        order(self.key(), other.key())
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}

/// The best rows of one group so far.
#[derive(Default)]
struct Best {
    rows: BinaryHeap<Entry>,
    /// A cell that has ranked a row, and whether it is a date.
    example: Option<(Box<[u8]>, bool)>,
}

impl Ranking {
    fn rank(&self, cell: &[u8]) -> Result<Option<Operand>> {
        let rank = Operand::read(Function::Max, cell).map_err(|error| error.about(&self.by))?;
        Ok(rank.map(|it| {
            if self.takes_least { it } else { Operand { value: it.value.negated(), ..it } }
        }))
    }

    /// Gives about how many more bytes are held.
    fn offer(
        &self,
        best: &mut Best,
        rank: Option<Operand>,
        cell: &[u8],
        row: &[u8],
    ) -> Result<usize> {
        if let Some(rank) = &rank {
            let (example, is_date) =
                best.example.get_or_insert_with(|| (cell.into(), rank.is_date));
            if *is_date != rank.is_date {
                return Err(mixed_kinds(example, cell).about(&self.by));
            }
        }
        let mut freed = 0;
        if let Some(worst) = best.rows.peek().filter(|_| best.rows.len() == self.count) {
            if order((&rank, row), worst.key()).is_ge() {
                return Ok(0);
            }
            freed = worst.text.len() + OVERHEAD;
            best.rows.pop();
        }
        let text: Box<[u8]> = [cell, b"\t", row].concat().into();
        let growth = (text.len() + OVERHEAD).saturating_sub(freed);
        best.rows.reserve_exact(usize::from(best.rows.is_empty()));
        best.rows.push(Entry { rank, text, row_start: cell.len() + 1 });
        Ok(growth)
    }

    pub fn key_fields(&self) -> usize {
        list::items(&self.groups).count().max(1)
    }
}

/// Takes the rows of a table, and writes either the result or partial rows.
pub struct Ranker {
    ranking: Ranking,
    is_partial: bool,
    partition_fields: usize,
    memory: usize,
    /// The columns of the group, and last the one that ranks.
    columns: Vec<usize>,
    /// By the start of their partial rows.
    groups: HashMap<Box<[u8]>, Best>,
    bytes: usize,
    runs: Runs,
    cells: Vec<Range<usize>>,
    key: Vec<u8>,
}

impl Ranker {
    pub fn new(ranking: Ranking, is_partial: bool, partition_fields: usize, memory: usize) -> Self {
        let (columns, groups, bytes, runs, cells, key) = Default::default();
        Self {
            ranking,
            is_partial,
            partition_fields,
            memory,
            columns,
            groups,
            bytes,
            runs,
            cells,
            key,
        }
    }

    fn drain(groups: &mut HashMap<Box<[u8]>, Best>, write: &mut Visit) -> Result<()> {
        let (mut sorted, mut line) = (Vec::from_iter(std::mem::take(groups)), Vec::new());
        sorted.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        for (key, best) in sorted {
            for entry in best.rows {
                line.clear();
                [&key[..], b"\t", &entry.text].iter().for_each(|part| line.extend_from_slice(part));
                write(&line)?;
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, out: &mut Output) -> Result<()> {
        self.bytes = 0;
        if !self.is_partial {
            return self.runs.add(|write| Self::drain(&mut self.groups, write));
        }
        Self::drain(&mut self.groups, &mut |line| {
            out.bytes.extend(line.iter().chain(b"\n"));
            out.flush_if_full()
        })
    }
}

impl RowSink for Ranker {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        let Ranking { groups, by, .. } = &self.ranking;
        let find = |column: &str| columns::find(&list::unquote(column), names);
        self.columns = list::items(groups).map(find).collect::<Result<_>>()?;
        check_partitions(&self.columns, if self.is_partial { 0 } else { self.partition_fields })?;
        self.columns.push(find(by)?);
        names.map_or(Ok(()), |names| out.name_columns(names))
    }

    #[inline]
    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        let width = 1 + self.columns.iter().max().unwrap_or(&0);
        if row.is_empty() && width > 1 {
            return Ok(());
        }
        locate_cells(row, width, &mut self.cells).map_err(Refusal::BadRow)?;
        let mut cells = self.columns.iter().map(|&column| &row[self.cells[column].clone()]);
        let by = cells.next_back().unwrap_or_default();
        let rank = self.ranking.rank(by).map_err(Refusal::BadRow)?;
        self.key.clear();
        self.key.extend_from_slice(cells.next().unwrap_or(WHOLE_TABLE));
        cells.for_each(|cell| self.key.extend(b"\t".iter().chain(cell)));
        self.key.extend_from_slice(TAG);
        let best = match self.groups.get_mut(&self.key[..]) {
            Some(best) => best,
            None => {
                self.bytes += self.key.len() + OVERHEAD;
                self.groups.entry(self.key[..].into()).or_default()
            }
        };
        self.bytes += self.ranking.offer(best, rank, by, row)?;
        if self.bytes > self.memory {
            self.pass_on(out)?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        if self.is_partial {
            return self.pass_on(out);
        }
        let mut merger = RankMerger::new(self.ranking.clone(), None);
        if self.runs.is_empty() {
            Self::drain(&mut self.groups, &mut |line| merger.take(line, out))?;
        } else {
            self.pass_on(out)?;
            self.runs.merge(&mut |line| merger.take(line, out))?;
        }
        merger.finish(out)
    }
}

/// Makes the result of sorted partial rows, holding one group's best at a time.
pub struct RankMerger {
    ranking: Ranking,
    names: Option<Vec<String>>,
    key_fields: usize,
    order: Order,
    best: Best,
}

impl RankMerger {
    pub fn new(ranking: Ranking, names: Option<Vec<String>>) -> Self {
        let (order, best) = Default::default();
        Self { key_fields: ranking.key_fields(), ranking, names, order, best }
    }

    fn take(&mut self, line: &[u8], out: &mut Output) -> Result<()> {
        let parts =
            tsv::split_after(line, self.key_fields + 1).filter(|(key, _)| key.ends_with(TAG));
        let parts = parts.and_then(|(key, rest)| Some((key, tsv::split_after(rest.get(1..)?, 1)?)));
        let Some((key, (cell, [_tab, row @ ..]))) = parts else { return Err(foreign_row(line)) };
        if self.order.advance(key)? {
            self.finish(out)?;
        }
        self.ranking.offer(&mut self.best, self.ranking.rank(cell)?, cell, row).map(drop)
    }
}

impl RowSink for RankMerger {
    const READS_SHUFFLE: bool = true;

    fn columns(&mut self, _: Option<&[String]>, out: &mut Output) -> Result<()> {
        self.names.as_ref().map_or(Ok(()), |names| out.name_columns(names))
    }

    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        Ok(self.take(row, out)?)
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        for entry in std::mem::take(&mut self.best).rows.into_sorted_vec() {
            out.tsv_cells(entry.key().1);
            out.end_row();
            out.flush_if_full()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use howdah_record::lines::{Names, TsvReader};
    use howdah_record::{Input, Pump, Reader, Rules};

    use super::*;

    fn best(rows: &str, count: usize, takes_least: bool, memory: usize) -> Result<String> {
        let ranking = Ranking { groups: vec!["1".into()], by: "2".into(), count, takes_least };
        let mut reader = TsvReader::new(Names::None, Ranker::new(ranking, false, 0, memory));
        let (rows, mut out) = (rows.replace(' ', "\n").replace(',', "\t"), Output::nowhere());
        reader.start(&mut out)?;
        Pump::new(Rules::default()).read(
            Input::whole("", rows.as_bytes()),
            &mut reader,
            &mut out,
        )?;
        reader.finish(&mut out)?;
        Ok(String::from_utf8_lossy(&out.bytes).trim().replace('\n', " ").replace('\t', ","))
    }

    #[test]
    fn ties_go_by_bytes_and_nulls_come_last_whether_or_not_it_spills() {
        let rows = "b,,x a,9,x a,10.0,z a,10,y a,,x a,10,y";
        for memory in [1, 1 << 20] {
            assert_eq!(best(rows, 3, false, memory).unwrap(), "a,10,y a,10,y a,10.0,z b,,x");
            assert_eq!(best(rows, 1, true, memory).unwrap(), "a,9,x b,,x");
            assert!(best("a,1 a,2024-01-01", 1, false, memory).is_err());
        }
    }
}
