//! Folds rows into a table of groups, and drains that whenever it is full.

use howdah_record::decimal::short_digits;
use howdah_record::lines::{Refusal, RowSink, Taken};
use howdah_record::{Output, Result, Row};
use howdah_scan::SpanBuf;

use super::outflow::{Circumstances, Outflow};
use super::state::Operand;
use super::table::{Group, Table};
use super::{Function, Merger, Plan, Request, WHOLE_TABLE, group_of};
use crate::{is_nothing, require_cells};

/// An aggregate other than `--count-distinct`, and what the current row adds to it.
struct Feed {
    aggregate: usize,
    function: Function,
    column: usize,
    /// Digits and a scale, for a short number. A count takes zero.
    small: Option<(i64, u8)>,
    /// If that does not say all.
    operand: Option<Operand>,
}

impl Feed {
    #[inline(always)]
    fn read(&mut self, row: &Row) -> Result<()> {
        let cell = row.cell(self.column);
        match self.function {
            Function::Sum | Function::Mean => self.small = short_digits(cell),
            Function::Min | Function::Max => {
                self.small =
                    short_digits(cell).filter(|&(digits, _)| is_spelt_plainly(cell.get(), digits));
            }
            _ => {}
        }
        if self.small.is_some() { Ok(()) } else { self.read_operand(cell.get()) }
    }

    #[inline(never)]
    fn read_operand(&mut self, cell: &[u8]) -> Result<()> {
        Operand::read(self.function, cell).map(|operand| self.operand = operand)
    }

    /// For all that a tally cannot take.
    #[inline(never)]
    fn add_operand(&mut self, group: &mut Group, cell: &[u8]) -> Result<()> {
        let small = self.small.map(|(digits, scale)| Operand::of_digits(digits, scale));
        match small.as_ref().or(self.operand.as_ref()) {
            None => Ok(()),
            Some(_)
                if self.function == Function::CountValues
                    && group.add_small((self.aggregate, self.function), 0, 0) =>
            {
                Ok(())
            }
            Some(operand) => group.add((self.aggregate, self.function), operand, cell),
        }
    }
}

/// Whether a number with these digits is written as they and its scale would be.
#[inline(always)]
fn is_spelt_plainly(text: &[u8], digits: i64) -> bool {
    let is_padded =
        matches!(text, [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..] | [.., b'.']);
    !is_padded && (digits != 0 || text[0] != b'-')
}

pub struct Grouper {
    request: Request,
    plan: Plan,
    outflow: Outflow,
    table: Table,

    /// How many cells a row needs.
    width: usize,
    /// Each `--count-distinct`: its column, and what stands between a group and a value of it.
    distinct: Vec<(usize, SpanBuf)>,
    feeds: Vec<Feed>,
    key: SpanBuf,
}

impl Grouper {
    pub fn new(request: Request, circumstances: Circumstances) -> Self {
        let (plan, table, width, distinct, feeds, key) = Default::default();
        Self {
            outflow: Outflow::new(circumstances, request.key_fields()),
            request,
            plan,

            table,
            width,
            distinct,
            feeds,
            key,
        }
    }
}

impl RowSink for Grouper {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        self.plan = self.request.plan(names, false)?;
        let Plan { groups, aggregates, .. } = &self.plan;
        self.outflow.check_partitions(groups)?;
        let columns = aggregates.iter().map(|(_, column)| column);
        self.width = 1 + groups.iter().chain(columns).max().unwrap_or(&0);
        self.table = Table::new(aggregates.iter().map(|&(function, _)| function).collect());
        for (aggregate, &(function, column)) in aggregates.iter().enumerate() {
            if function == Function::CountDistinct {
                let mut tag = SpanBuf::default();
                tag.push(format!("\t1{aggregate}:").as_bytes());
                self.distinct.push((column, tag));
            } else {
                let small = (function == Function::Count).then_some((0, 0));
                self.feeds.push(Feed { aggregate, function, column, small, operand: None });
            }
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
        require_cells(row, self.width).map_err(Refusal::BadRow)?;
        // All the numbers are read first, so that a bad row changes nothing.
        for feed in &mut self.feeds {
            feed.read(row).map_err(self.plan.blame(feed.aggregate)).map_err(Refusal::BadRow)?;
        }
        let key = group_of(row, &self.plan.groups, &mut self.key);
        let mut group = self.table.group(key);
        let mut may_have_grown = group.is_new;
        for feed in &mut self.feeds {
            if !feed.small.is_some_and(|(digits, scale)| {
                group.add_small((feed.aggregate, feed.function), digits, scale)
            }) {
                let added = feed.add_operand(&mut group, row.cell(feed.column).get());
                added.map_err(self.plan.blame(feed.aggregate))?;
                may_have_grown = true;
            }
        }
        for (column, tag) in &self.distinct {
            let value = row.cell(*column);
            may_have_grown |= !is_nothing(value.get()) && self.table.note(key, tag.span(), value);
        }
        if may_have_grown && self.outflow.is_due(self.table.bytes()) {
            self.outflow.take(|write| self.table.drain(write), out)?;
        }
        Ok(())
    }

    #[inline]
    fn foresee(&mut self, row: &Row) -> bool {
        row.width < self.width || self.table.expect(group_of(row, &self.plan.groups, &mut self.key))
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.outflow.finish(
            |write| self.table.drain(write),
            Merger::with_plan(self.plan.clone()),
            out,
        )
    }
}

#[cfg(test)]
mod tests {
    use howdah_record::Locator;

    use super::*;

    #[test]
    fn an_extreme_is_given_as_it_was_written_in_any_order() {
        for (values, expected) in [
            ("3 12.5 -4 12.25", "-4 12.5"),
            ("1.0 1.00 1", "1 1.00"),
            ("5 007 -0", "-0 007"),
            ("-01 5. 4", "-01 5."),
            ("0.10 1e1 9", "0.10 1e1"),
        ] {
            let mut values = Vec::from_iter(values.split(' '));
            for _ in 0..values.len() {
                let aggregates = vec![(Function::Min, "1".into()), (Function::Max, "1".into())];
                let mut grouper = Grouper::new(
                    Request { groups: vec![], aggregates },
                    Circumstances { is_partial: false, partition_fields: 0, memory: 1 << 20 },
                );
                let (mut out, mut locator) = (Output::nowhere(), Locator::default());
                grouper.columns(None, &mut out).unwrap();
                for value in &values {
                    assert!(
                        grouper.row(&locator.any(value.as_bytes().into(), 1), &mut out).is_ok()
                    );
                }
                grouper.finish(&mut out).unwrap();
                assert_eq!(out.bytes, format!("{}\n", expected.replace(' ', "\t")).as_bytes());
                values.rotate_left(1);
            }
        }
    }
}
