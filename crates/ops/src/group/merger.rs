//! Makes the result of sorted partial rows, holding one group at a time.

use howdah_record::lines::{RowSink, Taken};
use howdah_record::{Output, Result, Row, trailing_tab};
use howdah_scan::SpanBuf;

use super::outflow::MergeSink;
use super::state::{State, number_before};
use super::{Plan, Request, foreign_row};
use crate::Order;

pub struct Merger {
    plan: Plan,
    order: Order,
    /// Whether `group` and `states` are of any yet.
    has_group: bool,
    group: SpanBuf,
    states: Vec<State>,
    /// Room in which to spell a number.
    number: Vec<u8>,
}

impl Merger {
    /// `names` are the columns that the partial step read, if known.
    pub fn new(request: &Request, names: Option<&[String]>) -> Result<Self> {
        request.plan(names, true).map(Self::with_plan)
    }

    /// Names the result as the partial step did.
    pub fn named(mut self, result_names: Option<Vec<String>>) -> Self {
        self.plan.names = result_names.unwrap_or(self.plan.names);
        self
    }

    pub(super) fn with_plan(plan: Plan) -> Self {
        let (order, has_group, group, number) = Default::default();
        let states = plan.aggregates.iter().map(|&(function, _)| State::new(function)).collect();
        Self { plan, order, has_group, group, states, number }
    }

    #[inline(always)]
    fn key_fields(&self) -> usize {
        self.plan.groups.len().max(1)
    }

    fn write_group(&mut self, out: &mut Output) -> Result<()> {
        if !self.has_group {
            return Ok(());
        } else if !self.plan.groups.is_empty() {
            out.tsv_cells(self.group.span());
        }
        self.states.iter().try_for_each(|state| state.write_result(&mut self.number, out))?;
        out.end_row();
        out.flush_if_full()
    }
}

impl MergeSink for Merger {
    #[inline(always)]
    fn take(&mut self, row: &Row, out: &mut Output) -> Result<()> {
        let (foreign, fields) = (|| foreign_row(row.text()), self.key_fields());
        let (sort_key, _) = row.split_after(fields + 1).ok_or_else(foreign)?;
        let (group, _) = row.split_after(fields).ok_or_else(foreign)?;
        let is_new = self.order.advance(sort_key)?;
        if !self.has_group || self.group.span() != group {
            self.write_group(out)?;
            self.group.set(group);
            self.has_group = true;
            self.states.iter_mut().for_each(State::reset);
        }
        match row.cell(fields).get() {
            [b'1', distinct @ ..] => {
                let (index, _) = number_before(b':', distinct).ok_or_else(foreign)?;
                let state = self.states.get_mut(index as usize).ok_or_else(foreign)?;
                state.count_distinct_value(is_new);
                Ok(())
            }
            b"0" if row.width - usize::from(trailing_tab::is_present(row.text()))
                == self.reach() =>
            {
                self.states.iter_mut().enumerate().try_for_each(|(index, state)| {
                    let merged = state.merge_partial(row.cell(fields + 1 + index).get());
                    merged.ok_or_else(foreign)?.map_err(self.plan.blame(index))
                })
            }
            _ => Err(foreign()),
        }
    }
}

impl RowSink for Merger {
    const READS_SHUFFLE: bool = true;

    fn columns(&mut self, _: Option<&[String]>, out: &mut Output) -> Result<()> {
        out.name_columns(&self.plan.names)
    }

    fn reach(&self) -> usize {
        self.key_fields() + 1 + self.plan.aggregates.len()
    }

    #[inline(always)]
    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        Ok(self.take(row, out)?)
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.write_group(out)
    }
}
