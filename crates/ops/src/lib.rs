//! Joins and aggregates over TSV rows, within a memory budget, and profiles of JSON records.

pub mod group;
pub mod join;
pub mod profile;
mod spill;

use std::ops::Range;

use howdah_record::{Error, Result, quote, tsv};

/// Finds a row's first `width` cells.
#[inline]
fn locate_cells(row: &[u8], width: usize, cells: &mut Vec<Range<usize>>) -> Result<()> {
    cells.clear();
    let mut start = 0;
    for cell in tsv::cells(row).take(width) {
        cells.push(start..start + cell.len());
        start += cell.len() + 1;
    }
    if cells.len() < width {
        return Err(Error::data(format!("a row of {} cells has no column {width}", cells.len())));
    }
    Ok(())
}

/// Checks that the keys of a shuffle arrive as `LC_ALL=C sort` and Hadoop order them.
#[derive(Default)]
struct Order {
    previous: Vec<u8>,
}

impl Order {
    /// Whether `key` differs from the one before.
    #[inline]
    fn advance(&mut self, key: &[u8]) -> Result<bool> {
        let ordering = key.cmp(&self.previous);
        if ordering.is_lt() {
            return Err(Error::data(format!(
                "the input is not sorted: {} follows {}; sort it with LC_ALL=C sort, or on Hadoop \
                 make the tag part of the key with -D stream.num.map.output.key.fields",
                quote(key),
                quote(&self.previous)
            )));
        }
        if ordering.is_gt() {
            key.clone_into(&mut self.previous);
        }
        Ok(ordering.is_gt())
    }
}
