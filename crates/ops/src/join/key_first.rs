//! `--on`: brings the columns of a key to the front of each row, where a join looks for it.

use std::ops::Range;

use howdah_record::lines::{Refusal, RowSink};
use howdah_record::{Error, Matching, Output, Result, columns, quote};

use crate::locate_cells;

pub struct KeyFirst<S> {
    pub sink: S,
    /// Empty if the key is already first.
    on: Vec<String>,
    key: Vec<usize>,
    cells: Vec<Range<usize>>,
    row: Vec<u8>,
}

fn find_key(on: &[String], names: Option<&[String]>) -> Result<Vec<usize>> {
    let key = on.iter().map(|column| columns::find(column, names)).collect::<Result<Vec<_>>>()?;
    match (0..key.len()).find(|&place| key[..place].contains(&key[place])) {
        Some(place) => {
            Err(Error::usage(format!("the key has the column {} twice", quote(&on[place]))))
        }
        None => Ok(key),
    }
}

/// The indexes of a row's first `width` columns, in their new order.
fn reordered(key: &[usize], width: usize) -> impl Iterator<Item = usize> {
    key.iter().copied().chain((0..width).filter(|column| !key.contains(column)))
}

/// The names in the order that a join gives their columns.
pub fn key_first(on: &[String], names: &[String]) -> Result<Vec<String>> {
    let key = find_key(on, Some(names))?;
    Ok(reordered(&key, names.len()).map(|column| names[column].clone()).collect())
}

impl<S> KeyFirst<S> {
    pub fn new(on: Vec<String>, sink: S) -> Self {
        Self { sink, on, key: Vec::new(), cells: Vec::new(), row: Vec::new() }
    }
}

impl<S: RowSink> RowSink for KeyFirst<S> {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        self.key = find_key(&self.on, names)?;
        let names = names.map(|names| key_first(&self.on, names)).transpose()?;
        self.sink.columns(names.as_deref(), out)
    }

    #[inline]
    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        let Some(&last) = self.key.iter().max() else { return self.sink.row(row, out) };
        locate_cells(row, last + 1, &mut self.cells).map_err(Refusal::BadRow)?;
        self.row.clear();
        for column in reordered(&self.key, last + 1) {
            self.row.push(b'\t');
            self.row.extend_from_slice(&row[self.cells[column].clone()]);
        }
        self.row.extend_from_slice(&row[self.cells[last].end..]);
        self.sink.row(&self.row[1..], out)
    }

    fn learned_width(&self) -> Option<usize> {
        self.sink.learned_width()
    }

    fn matching(&self) -> Matching {
        self.sink.matching()
    }
}
