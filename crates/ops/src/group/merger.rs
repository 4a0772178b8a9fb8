//! Makes the result of sorted partial rows, holding one group at a time.

use bstr::ByteSlice;
use howdah_record::lines::{Refusal, RowSink};
use howdah_record::{Output, Result, trailing_tab, tsv};

use super::state::State;
use super::{Plan, Request, foreign_row};
use crate::Order;

pub struct Merger {
    plan: Plan,
    order: Order,
    group: Option<Vec<u8>>,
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
        Self { plan, order: Order::default(), group: None, states: Vec::new(), number: Vec::new() }
    }

    pub(super) fn take(&mut self, row: &[u8], out: &mut Output) -> Result<()> {
        let foreign = || foreign_row(row);
        let (sort_key, cells) =
            tsv::split_after(row, self.plan.groups.len().max(1) + 1).ok_or_else(foreign)?;
        let (group, tag) = sort_key.rsplit_once_str("\t").ok_or_else(foreign)?;
        let is_new = self.order.advance(sort_key)?;
        if self.group.as_deref() != Some(group) {
            self.write_group(out)?;
            group.clone_into(self.group.get_or_insert_default());
            self.states.clear();
            self.states.extend(self.plan.fresh_states());
        }
        if let Some((index, _)) =
            tag.strip_prefix(b"1").and_then(|distinct| distinct.split_once_str(":"))
        {
            let index = index.to_str().ok().and_then(|index| index.parse::<usize>().ok());
            let state = index.and_then(|index| self.states.get_mut(index)).ok_or_else(foreign)?;
            if is_new {
                state.count_distinct_value();
            }
            return Ok(());
        }
        let cells = trailing_tab::strip(cells);
        if tag != b"0" || tsv::width(cells) != self.states.len() + 1 {
            return Err(foreign());
        }
        for (index, (state, cell)) in
            self.states.iter_mut().zip(tsv::cells(cells).skip(1)).enumerate()
        {
            state.merge_partial(cell).ok_or_else(foreign)?.map_err(self.plan.blame(index))?;
        }
        Ok(())
    }

    fn write_group(&mut self, out: &mut Output) -> Result<()> {
        let Some(group) = &self.group else { return Ok(()) };
        if !self.plan.groups.is_empty() {
            out.tsv_cells(group);
        }
        self.states.iter().try_for_each(|state| state.write_result(&mut self.number, out))?;
        out.end_row();
        out.flush_if_full()
    }
}

impl RowSink for Merger {
    const READS_SHUFFLE: bool = true;

    fn columns(&mut self, _: Option<&[String]>, out: &mut Output) -> Result<()> {
        out.name_columns(&self.plan.names)
    }

    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        Ok(self.take(row, out)?)
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.write_group(out)
    }
}
