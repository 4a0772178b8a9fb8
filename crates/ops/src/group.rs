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

mod best;
mod grouper;
mod merger;
mod outflow;
mod rank;
mod state;
mod table;

pub use grouper::Grouper;
use howdah_record::{Error, Result, Row, columns, list, quote};
use howdah_scan::{Span, SpanBuf};
pub use merger::Merger;
pub use outflow::Circumstances;
pub use rank::{RankMerger, Ranker, Ranking};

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
        key_fields(&self.groups)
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
    /// Names the aggregate that an error is about.
    fn blame(&self, aggregate: usize) -> impl FnOnce(Error) -> Error {
        move |error| error.about(&self.names[self.groups.len() + aggregate])
    }
}

/// With no group columns, the one group still has a key.
fn key_fields(groups: &[String]) -> usize {
    list::items(groups).count().max(1)
}

fn foreign_row(row: &[u8]) -> Error {
    Error::data(format!(
        "{} is not a row that groupby --partial writes with these flags",
        quote(row)
    ))
}

/// A row's group columns, as a partial row has them.
#[inline(always)]
fn group_of<'a>(row: &Row<'a>, columns: &[usize], room: &'a mut SpanBuf) -> Span<'a> {
    let [first, others @ ..] = columns else { return WHOLE_TABLE.into() };
    if others.is_empty() {
        return row.cell(*first);
    }
    room.set(row.cell(*first));
    for &column in others {
        room.push(b"\t");
        room.push(row.cell(column));
    }
    room.span()
}
