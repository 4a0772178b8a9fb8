//! Joins and aggregates over TSV rows, within a memory budget, and profiles of JSON records.

mod arena;
mod batch;
pub mod group;
pub mod join;
mod key_table;
pub mod profile;
pub mod sort;
mod spill;

use howdah_record::{Error, Result, Row, quote, tsv};
use howdah_scan::{Span, SpanBuf};

#[inline(always)]
fn require_cells(row: &Row, count: usize) -> Result<()> {
    let lack = |width| Error::data(format!("a row of {width} cells has no column {count}"));
    if row.width < count { Err(lack(row.width)) } else { Ok(()) }
}

/// Whether a cell is null or empty, which aggregates leave out and which matches no key.
#[inline(always)]
fn is_nothing(cell: &[u8]) -> bool {
    cell.is_empty() || cell == tsv::NULL
}

/// Checks that the keys of a shuffle arrive as `LC_ALL=C sort` and Hadoop order them.
#[derive(Default)]
struct Order {
    previous: SpanBuf,
}

impl Order {
    /// Whether `key` differs from the one before.
    #[inline(always)]
    fn advance(&mut self, key: Span) -> Result<bool> {
        let previous = self.previous.span();
        let ordering = key.compare(previous);
        if ordering.is_lt() {
            return Err(unsorted(key.get(), previous.get()));
        }
        self.previous.set(key);
        Ok(ordering.is_gt())
    }
}

#[cold]
fn unsorted(key: &[u8], previous: &[u8]) -> Error {
    Error::data(format!(
        "the input is not sorted: {} follows {}; sort it with LC_ALL=C sort, or on Hadoop make \
         the tag part of the key with -D stream.num.map.output.key.fields",
        quote(key),
        quote(previous)
    ))
}
