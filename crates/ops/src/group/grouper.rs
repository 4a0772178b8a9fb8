//! Folds rows into a table of groups, and drains that whenever it is full.

use howdah_record::decimal::plain_digits;
use howdah_record::lines::{Refusal, RowSink, Taken};
use howdah_record::{Output, Result, Row};
use howdah_scan::{Span, SpanBuf};

use super::state::Operand;
use super::table::Table;
use super::{
    Function, Merger, Plan, Request, WHOLE_TABLE, check_partitions, each_row, group_of, pass_on,
};
use crate::spill::Runs;
use crate::{arena, is_nothing, require_cells};

/// What a cell adds to an aggregate.
#[derive(Clone, Copy)]
enum Reading {
    Nothing,
    /// Digits and a scale, for a sum. A count takes zero.
    Small(i64, u8),
    /// The index of its operand.
    Other(usize),
}

pub struct Grouper {
    request: Request,
    plan: Plan,
    /// Writes partial rows for a shuffle, and not the result.
    is_partial: bool,
    /// How many first columns choose a row's reducer.
    partition_fields: usize,
    memory: usize,
    table: Table,
    runs: Runs,
    /// How many cells a row needs.
    width: usize,
    /// Each `--count-distinct`: its column, and what stands between a group and a value of it.
    distinct: Vec<(usize, SpanBuf)>,
    /// Of the current row.
    readings: Vec<Reading>,
    operands: Vec<Operand>,
    key: SpanBuf,
    distinct_row: SpanBuf,
}

impl Grouper {
    pub fn new(request: Request, is_partial: bool, partition_fields: usize, memory: usize) -> Self {
        let (plan, table, width, distinct, readings, operands, key, distinct_row) =
            Default::default();
        Self {
            runs: Runs::new(request.key_fields() + 1),
            request,
            plan,
            is_partial,
            partition_fields,
            memory: memory.min(arena::MOST_BYTES),
            table,
            width,
            distinct,
            readings,
            operands,
            key,
            distinct_row,
        }
    }

    /// Reads all the numbers first, so that a bad row changes nothing.
    #[inline(always)]
    fn read(&mut self, row: &Row) -> Result<()> {
        require_cells(row, self.width)?;
        self.operands.clear();
        let each = self.plan.aggregates.iter().zip(&mut self.readings);
        for (index, (&(function, column), reading)) in each.enumerate() {
            let cell = row.cell(column).get();
            let is_sum = matches!(function, Function::Sum | Function::Mean);
            *reading = match (function, is_sum.then(|| plain_digits(cell)).flatten()) {
                (_, Some((digits, scale))) => Reading::Small(digits, scale),
                (Function::Count, _) => Reading::Small(0, 0),
                // The merger counts these, as only it sees each value once.
                (Function::CountDistinct, _) => Reading::Nothing,
                _ => read_other(function, cell, &mut self.operands)
                    .map_err(self.plan.blame(index))?,
            };
        }
        Ok(())
    }

    #[inline(never)]
    fn drain(&mut self, out: &mut Output) -> Result<()> {
        match self.is_partial {
            true => self.table.drain(&mut |lines| pass_on(lines, out)),
            false => self.runs.add(|write| self.table.drain(write)),
        }
    }
}

#[inline(never)]
fn read_other(function: Function, cell: &[u8], operands: &mut Vec<Operand>) -> Result<Reading> {
    Ok(match Operand::read(function, cell)? {
        None => Reading::Nothing,
        Some(_) if function == Function::CountValues => Reading::Small(0, 0),
        Some(operand) => {
            operands.push(operand);
            Reading::Other(operands.len() - 1)
        }
    })
}

/// The partial row for a value of a `--count-distinct`, unless it is null or empty.
#[inline(always)]
fn distinct_row<'a>(parts: [Span; 3], room: &'a mut SpanBuf) -> Option<Span<'a>> {
    let [group, tag, value] = parts;
    if is_nothing(value.get()) {
        return None;
    }
    room.set(group);
    room.push(tag);
    room.push(value);
    room.push(b"\\$");
    Some(room.span())
}

impl RowSink for Grouper {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        self.plan = self.request.plan(names, false)?;
        let Plan { groups, aggregates, .. } = &self.plan;
        check_partitions(groups, if self.is_partial { 0 } else { self.partition_fields })?;
        let columns = aggregates.iter().map(|(_, column)| column);
        self.width = 1 + groups.iter().chain(columns).max().unwrap_or(&0);
        self.readings = vec![Reading::Nothing; aggregates.len()];
        self.table = Table::new(aggregates.iter().map(|&(function, _)| function).collect());
        for (index, &(function, column)) in aggregates.iter().enumerate() {
            let mut tag = SpanBuf::default();
            tag.push(format!("\t1{index}:").as_bytes());
            self.distinct.extend((function == Function::CountDistinct).then_some((column, tag)));
        }
        // Even no rows have a count.
        if groups.is_empty() {
            self.table.group(WHOLE_TABLE.into());
        }
        out.name_columns(&self.plan.names)
    }

    fn reach(&self) -> usize {
        self.width
    }

    #[inline(always)]
    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        if row.line.is_empty() && self.width > 1 {
            return Ok(());
        }
        self.read(row).map_err(Refusal::BadRow)?;
        let key = group_of(row, &self.plan.groups, &mut self.key);
        let mut group = self.table.group(key);
        for (index, &reading) in self.readings.iter().enumerate() {
            let small;
            let operand = match reading {
                Reading::Nothing => continue,
                Reading::Small(digits, scale) if group.add_small(index, digits, scale) => continue,
                Reading::Small(digits, scale) => {
                    small = Operand::of_digits(digits, scale);
                    &small
                }
                Reading::Other(operand) => &self.operands[operand],
            };
            let (function, column) = self.plan.aggregates[index];
            let added = group.add((index, function), operand, row.cell(column).get());
            added.map_err(self.plan.blame(index))?;
        }
        for (column, tag) in &self.distinct {
            let parts = [key, tag.span(), row.cell(*column)];
            distinct_row(parts, &mut self.distinct_row).inspect(|&it| self.table.note(it));
        }
        if self.table.bytes() > self.memory {
            self.drain(out)?;
        }
        Ok(())
    }

    #[inline]
    fn foresee(&mut self, row: &Row) -> bool {
        if row.width < self.width {
            return true;
        }
        let key = group_of(row, &self.plan.groups, &mut self.key);
        let mut wants_more = self.table.expect(key);
        for (column, tag) in &self.distinct {
            let parts = [key, tag.span(), row.cell(*column)];
            let row = distinct_row(parts, &mut self.distinct_row);
            wants_more &= row.is_none_or(|row| self.table.expect(row));
        }
        wants_more
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        if self.is_partial {
            return self.drain(out);
        }
        let mut merger = Merger::with_plan(self.plan.clone());
        if !self.runs.is_empty() {
            self.drain(out)?;
        }
        let merge =
            &mut |lines: &[u8]| each_row(lines, merger.reach(), |row| merger.take(row, out));
        if self.runs.is_empty() { self.table.drain(merge) } else { self.runs.merge(merge) }?;
        merger.finish(out)
    }
}
