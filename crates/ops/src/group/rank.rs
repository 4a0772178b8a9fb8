//! `--top` and `--bottom`: each group's best rows, whole.
//!
//! The best of all rows are among the best of each part, so a partial result is just those rows:
//!
//! ```text
//! group columns TAB 2 TAB the cell that ranks the row TAB the row
//! ```

use howdah_record::lines::{Refusal, RowSink, Taken};
use howdah_record::{Output, Result, Row, columns, list};
use howdah_scan::{Span, SpanBuf};

use super::best::Best;
use super::outflow::{Circumstances, MergeSink, Outflow};
use super::state::Operand;
use super::{Function, foreign_row, group_of, key_fields};
use crate::arena::Entry;
use crate::batch::{Batch, Visit};
use crate::key_table::KeyTable;
use crate::sort::Ordered;
use crate::{Order, require_cells};

const TAG: &[u8] = b"\t2";

/// The flags as typed.
#[derive(Clone, Debug)]
pub struct Ranking {
    pub groups: Vec<String>,
    pub by: String,
    pub count: usize,
    pub takes_least: bool,
}

impl Ranking {
    fn rank(&self, cell: &[u8]) -> Result<Option<Operand>> {
        let rank = Operand::read(Function::Max, cell).map_err(|error| error.about(&self.by))?;
        Ok(rank.map(|it| {
            if self.takes_least { it } else { Operand { value: it.value.negated(), ..it } }
        }))
    }

    /// Gives about how many more bytes are held.
    #[inline]
    fn offer(
        &self,
        best: &mut Best,
        rank: Option<Operand>,
        cell: &[u8],
        row: &[u8],
    ) -> Result<usize> {
        best.offer(self.count, rank, cell, row).map_err(|error| error.about(&self.by))
    }
}

/// The groups that are in memory. After its key, an entry has the tag and the index of its rows.
#[derive(Default)]
struct Groups {
    keys: KeyTable,
    best: Vec<Best>,
    row_bytes: usize,
    ordered: Ordered,
}

impl Groups {
    #[inline(always)]
    fn index(entry: Entry) -> usize {
        entry.whole.get().last_chunk().map_or(0, |&index| u32::from_le_bytes(index) as usize)
    }

    #[inline(always)]
    fn of(&mut self, key: Span) -> &mut Best {
        let next = (self.best.len() as u32).to_le_bytes();
        let (place, is_new) = self.keys.enter(key, &[TAG.into(), (&next).into()]);
        if is_new {
            self.best.push(Best::default());
        }
        &mut self.best[Self::index(self.keys.arena.get(place))]
    }

    fn bytes(&self) -> usize {
        self.keys.bytes()
            + self.best.len() * (size_of::<Best>() + Ordered::BYTES_PER_ENTRY)
            + self.row_bytes
    }

    /// Empties the table, as sorted partial rows.
    fn drain(&mut self, write: &mut Visit) -> Result<()> {
        fn tagged(entry: Entry<'_>) -> Span<'_> {
            entry.whole.part(0, entry.key.len() + TAG.len())
        }
        let mut batch = Batch::new(write);
        self.ordered.visit(&self.keys.arena, tagged, |entry| {
            self.best[Self::index(entry)].entries().try_for_each(|kept| {
                tagged(entry).append_before(b'\t', &mut batch.lines);
                batch.push(kept.text[..].into())
            })
        })?;
        self.keys.clear();
        self.best.clear();
        self.row_bytes = 0;
        batch.flush()
    }
}

/// Takes the rows of a table, and writes either the result or partial rows.
pub struct Ranker {
    ranking: Ranking,
    outflow: Outflow,
    group_columns: Vec<usize>,
    by: usize,
    groups: Groups,

    key: SpanBuf,
}

impl Ranker {
    pub fn new(ranking: Ranking, circumstances: Circumstances) -> Self {
        let (group_columns, by, groups, key) = Default::default();
        let outflow = Outflow::new(circumstances, key_fields(&ranking.groups));
        Self { ranking, outflow, group_columns, by, groups, key }
    }
}

impl RowSink for Ranker {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        let Ranking { groups, by, .. } = &self.ranking;
        let find = |column: &str| columns::find(&list::unquote(column), names);
        self.group_columns = list::items(groups).map(find).collect::<Result<_>>()?;
        self.outflow.check_partitions(&self.group_columns)?;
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
        let best = self.groups.of(group_of(row, &self.group_columns, &mut self.key));
        self.groups.row_bytes += self.ranking.offer(best, rank, by, row.text())?;
        if self.outflow.is_due(self.groups.bytes()) {
            self.outflow.take(|write| self.groups.drain(write), out)?;
        }
        Ok(())
    }

    #[inline]
    fn foresee(&mut self, row: &Row) -> bool {
        row.width < self.reach()
            || self.groups.keys.expect(group_of(row, &self.group_columns, &mut self.key))
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.outflow.finish(
            |write| self.groups.drain(write),
            RankMerger::new(self.ranking.clone(), None),
            out,
        )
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
        Self { key_fields: key_fields(&ranking.groups), ranking, names, order, best }
    }
}

impl MergeSink for RankMerger {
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
        self.best.drain(|entry| {
            out.tsv_cells(entry.row());
            out.end_row();
            out.flush_if_full()
        })
    }
}

#[cfg(test)]
mod tests {
    use howdah_record::lines::{Names, TsvReader};
    use howdah_record::{Input, Pump, Reader, Rules};

    use super::*;

    fn best(rows: &str, count: usize, takes_least: bool, memory: usize) -> Result<String> {
        let ranking = Ranking { groups: vec!["1".into()], by: "2".into(), count, takes_least };
        let mut reader = TsvReader::new(
            Names::None,
            Ranker::new(ranking, Circumstances { is_partial: false, partition_fields: 0, memory }),
        );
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
