//! `--top` and `--bottom`: each group's best rows, whole.
//!
//! The best of all rows are among the best of each part, so a partial result is just those rows:
//!
//! ```text
//! group columns TAB 2 TAB the cell that ranks the row TAB the row
//! ```

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use howdah_record::lines::{Refusal, RowSink, Taken};
use howdah_record::{Output, Result, Row, columns, list};
use howdah_scan::SpanBuf;

use super::state::{Operand, mixed_kinds};
use super::{Function, check_partitions, each_row, foreign_row, group_of, pass_on};
use crate::spill::{Batch, Runs, Visit};
use crate::{Order, require_cells};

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
    group_columns: Vec<usize>,
    by: usize,
    groups: HashMap<Box<[u8]>, Best>,
    bytes: usize,
    runs: Runs,
    key: SpanBuf,
}

impl Ranker {
    pub fn new(ranking: Ranking, is_partial: bool, partition_fields: usize, memory: usize) -> Self {
        let (group_columns, by, groups, bytes, key) = Default::default();
        let runs = Runs::new(ranking.key_fields() + 1);
        Self {
            ranking,
            is_partial,
            partition_fields,
            memory,
            group_columns,
            by,
            groups,
            bytes,
            runs,
            key,
        }
    }

    fn drain(groups: &mut HashMap<Box<[u8]>, Best>, write: &mut Visit) -> Result<()> {
        let tagged = |(key, best): (Box<[u8]>, Best)| ([&key, TAG].concat(), best);
        let mut sorted = Vec::from_iter(std::mem::take(groups).into_iter().map(tagged));
        sorted.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        let mut batch = Batch::new(write);
        for (key, best) in sorted {
            for entry in best.rows {
                [&key[..], b"\t", &entry.text]
                    .iter()
                    .for_each(|it| batch.lines.extend_from_slice(it));
                batch.end_line()?;
            }
        }
        batch.finish()
    }

    fn pass_on(&mut self, out: &mut Output) -> Result<()> {
        self.bytes = 0;
        match self.is_partial {
            true => Self::drain(&mut self.groups, &mut |lines| pass_on(lines, out)),
            false => self.runs.add(|write| Self::drain(&mut self.groups, write)),
        }
    }
}

impl RowSink for Ranker {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        let Ranking { groups, by, .. } = &self.ranking;
        let find = |column: &str| columns::find(&list::unquote(column), names);
        self.group_columns = list::items(groups).map(find).collect::<Result<_>>()?;
        let partition_fields = if self.is_partial { 0 } else { self.partition_fields };
        check_partitions(&self.group_columns, partition_fields)?;
        self.by = find(by)?;
        names.map_or(Ok(()), |names| out.name_columns(names))
    }

    fn reach(&self) -> usize {
        1 + self.group_columns.iter().fold(self.by, |most, &column| most.max(column))
    }

    #[inline]
    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        if row.line.is_empty() && self.reach() > 1 {
            return Ok(());
        }
        require_cells(row, self.reach()).map_err(Refusal::BadRow)?;
        let by = row.cell(self.by).get();
        let rank = self.ranking.rank(by).map_err(Refusal::BadRow)?;
        let key = group_of(row, &self.group_columns, &mut self.key).get();
        let best = match self.groups.get_mut(key) {
            Some(best) => best,
            None => {
                self.bytes += key.len() + OVERHEAD;
                self.groups.entry(key.into()).or_default()
            }
        };
        self.bytes += self.ranking.offer(best, rank, by, row.text())?;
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
        if !self.runs.is_empty() {
            self.pass_on(out)?;
        }
        let merge =
            &mut |lines: &[u8]| each_row(lines, merger.reach(), |row| merger.take(row, out));
        if self.runs.is_empty() {
            Self::drain(&mut self.groups, merge)
        } else {
            self.runs.merge(merge)
        }?;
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

    fn take(&mut self, line: &Row, out: &mut Output) -> Result<()> {
        let key = line.split_after(self.key_fields + 1).filter(|(key, _)| key.get().ends_with(TAG));
        let rest = line.split_after(self.key_fields + 2).map(|(_, rest)| rest.get());
        let (Some((key, _)), Some([_tab, row @ ..])) = (key, rest) else {
            return Err(foreign_row(line.text()));
        };
        let cell = line.cell(self.key_fields + 1).get();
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

    fn reach(&self) -> usize {
        self.key_fields + 2
    }

    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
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
