//! Aggregates by group.
//!
//! Rows are folded into a table in memory, which drains as sorted partial rows. Whether those
//! go through a shuffle, to disk or straight on, one merger makes the result of them:
//!
//! ```text
//! group columns TAB 0 TAB one state for each aggregate
//! group columns TAB 1 aggregate's index : a distinct value \$
//! ```
//!
//! A row for each distinct value keeps an exact distinct count within the budget too. The end
//! mark makes no key the start of another, so Hadoop's order and `sort`'s agree.

mod merger;
mod rank;
mod state;
mod table;

use std::ops::Range;

use howdah_record::lines::{Refusal, RowSink};
use howdah_record::{Error, Output, Result, columns, list, quote};
pub use merger::Merger;
pub use rank::{RankMerger, Ranker, Ranking};
use state::{Operand, State};
use table::Table;

use crate::locate_cells;
use crate::spill::Runs;

/// The key of the one group, when there are no group columns.
const WHOLE_TABLE: &[u8] = b"*";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// Of rows.
    Count,
    CountValues,
    CountDistinct,
    Sum,
    Min,
    Max,
    MinText,
    MaxText,
    Mean,
}

/// The flags as typed: each column is `COLUMN` or `NAME=COLUMN`.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub groups: Vec<String>,
    pub aggregates: Vec<(Function, String)>,
}

/// A request, with its columns found.
#[derive(Clone, Default)]
struct Plan {
    groups: Vec<usize>,
    aggregates: Vec<(Function, usize)>,
    names: Vec<String>,
}

impl Request {
    /// The fields of a partial row that decide which reducer must get it.
    pub fn key_fields(&self) -> usize {
        list::items(&self.groups).count().max(1)
    }

    /// With `is_merging` the input's columns are only a source of names.
    fn plan(&self, names: Option<&[String]>, is_merging: bool) -> Result<Plan> {
        let find = |item: &str, prefix: &str, plan: &mut Plan| {
            let (name, source) = list::named(item);
            let source = list::unquote(source);
            let index =
                if is_merging && names.is_none() { 0 } else { columns::find(&source, names)? };
            let known = names.map_or(&source, |names| &names[index]);
            plan.names.push(name.map_or_else(|| format!("{prefix}{known}"), str::to_owned));
            Ok::<_, Error>(index)
        };
        let mut plan = Plan::default();
        for item in list::items(&self.groups) {
            let index = find(item, "", &mut plan)?;
            plan.groups.push(index);
        }
        for (function, items) in &self.aggregates {
            let prefix = match function {
                Function::Count => {
                    plan.names.push(items.clone());
                    plan.aggregates.push((*function, 0));
                    continue;
                }
                Function::CountValues => "count_",
                Function::CountDistinct => "distinct_",
                Function::Sum => "sum_",
                Function::Min | Function::MinText => "min_",
                Function::Max | Function::MaxText => "max_",
                Function::Mean => "mean_",
            };
            for item in list::items(std::slice::from_ref(items)) {
                let index = find(item, prefix, &mut plan)?;
                plan.aggregates.push((*function, index));
            }
        }
        if plan.names.is_empty() {
            return Err(Error::usage(
                "nothing to do; give group columns with -g, or an aggregate such as --count",
            ));
        }
        Ok(plan)
    }
}

impl Plan {
    fn fresh_states(&self) -> impl Iterator<Item = State> {
        self.aggregates.iter().map(|&(function, _)| State::new(function))
    }

    /// Names the aggregate that an error is about.
    fn blame(&self, aggregate: usize) -> impl FnOnce(Error) -> Error {
        move |error| error.about(&self.names[self.groups.len() + aggregate])
    }
}

/// A reducer sees all the rows of a group only if the columns that chose it are among the group's.
fn check_partitions(groups: &[usize], partition_fields: usize) -> Result<()> {
    if (0..partition_fields).all(|column| groups.contains(&column)) {
        return Ok(());
    }
    let advice = "use --partial in the mapper and --merge here, or -numReduceTasks 1";
    Error::refusal("several reducers would each get a part of a group", advice)
}

fn foreign_row(row: &[u8]) -> Error {
    Error::data(format!(
        "{} is not a row that groupby --partial writes with these flags",
        quote(row)
    ))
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
    width: usize,
    cells: Vec<Range<usize>>,
    operands: Vec<Option<Operand>>,
    key: Vec<u8>,
}

impl Grouper {
    pub fn new(request: Request, is_partial: bool, partition_fields: usize, memory: usize) -> Self {
        let (plan, table, runs) = Default::default();
        let (cells, operands, key) = Default::default();
        Self {
            request,
            plan,
            is_partial,
            partition_fields,
            memory,
            table,
            runs,
            width: 0,
            cells,
            operands,
            key,
        }
    }

    /// Finds the cells and reads the numbers, so that a bad row changes nothing.
    #[inline]
    fn read(&mut self, row: &[u8]) -> Result<()> {
        locate_cells(row, self.width, &mut self.cells)?;
        self.operands.clear();
        for (index, &(function, column)) in self.plan.aggregates.iter().enumerate() {
            let operand = Operand::read(function, &row[self.cells[column].clone()]);
            self.operands.push(operand.map_err(self.plan.blame(index))?);
        }
        Ok(())
    }

    fn drain(&mut self, out: &mut Output) -> Result<()> {
        if !self.is_partial {
            return self.runs.add(|write| self.table.drain(write));
        }
        self.table.drain(&mut |line| {
            out.bytes.extend(line.iter().chain(b"\n"));
            out.flush_if_full()
        })
    }
}

impl RowSink for Grouper {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        self.plan = self.request.plan(names, false)?;
        let Plan { groups, aggregates, .. } = &self.plan;
        check_partitions(groups, if self.is_partial { 0 } else { self.partition_fields })?;
        self.width = 1 + groups
            .iter()
            .chain(aggregates.iter().map(|(_, column)| column))
            .max()
            .unwrap_or(&0);
        // Even no rows have a count.
        if groups.is_empty() {
            self.table.states(&[WHOLE_TABLE, b"\t0"].concat(), self.plan.fresh_states());
        }
        out.name_columns(&self.plan.names)
    }

    #[inline]
    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        if row.is_empty() && self.width > 1 {
            return Ok(());
        }
        self.read(row).map_err(Refusal::BadRow)?;
        let cell = |column: usize| &row[self.cells[column].clone()];
        self.key.clear();
        for group in self
            .plan
            .groups
            .iter()
            .map(|&column| cell(column))
            .chain(self.plan.groups.is_empty().then_some(WHOLE_TABLE))
        {
            self.key.extend_from_slice(group);
            self.key.push(b'\t');
        }
        let tag = self.key.len();
        self.key.push(b'0');
        let (states, mut growth) = (self.table.states(&self.key, self.plan.fresh_states()), 0);
        for (index, (state, operand)) in states.iter_mut().zip(&self.operands).enumerate() {
            if let Some(operand) = operand {
                let before = state.text_bytes();
                state
                    .add(operand, 1, cell(self.plan.aggregates[index].1))
                    .map_err(self.plan.blame(index))?;
                growth += state.text_bytes().saturating_sub(before);
            }
        }
        self.table.text_bytes += growth;
        for (index, &(function, column)) in self.plan.aggregates.iter().enumerate() {
            if function == Function::CountDistinct && self.operands[index].is_some() {
                self.key.truncate(tag);
                for part in
                    [b"1", itoa::Buffer::new().format(index).as_bytes(), b":", cell(column), b"\\$"]
                {
                    self.key.extend_from_slice(part);
                }
                self.table.note(&self.key);
            }
        }
        if self.table.bytes() > self.memory {
            self.drain(out)?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        if self.is_partial {
            return self.drain(out);
        }
        let mut merger = Merger::with_plan(self.plan.clone());
        if self.runs.is_empty() {
            self.table.drain(&mut |line| merger.take(line, out))?;
        } else {
            self.drain(out)?;
            self.runs.merge(&mut |line| merger.take(line, out))?;
        }
        merger.finish(out)
    }
}
