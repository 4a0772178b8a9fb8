//! `--on`: brings the columns of a key to the front of each row, where a join looks for it.

use howdah_record::lines::{Refusal, RowSink, Taken};
use howdah_record::{Error, Locator, Matching, Output, Result, Row, columns, quote};
use howdah_scan::SpanBuf;

use crate::require_cells;

pub struct KeyFirst<S> {
    pub sink: S,
    /// Empty if the key is already first.
    on: Vec<String>,
    /// The columns up to the key's last, in their new order. Empty if that is their old one.
    order: Vec<usize>,
    line: SpanBuf,
    locator: Locator,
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

impl<S: RowSink> KeyFirst<S> {
    pub fn new(on: Vec<String>, sink: S) -> Self {
        let (order, line, locator) = Default::default();
        Self { sink, on, order, line, locator }
    }

    /// Shows `take` the sink and the row with its key first.
    #[inline]
    fn reorder<T>(&mut self, row: &Row, take: impl FnOnce(&mut S, &Row) -> T) -> Result<T> {
        require_cells(row, self.order.len())?;
        self.line.clear();
        for &column in &self.order {
            self.line.push(b"\t");
            self.line.push(row.cell(column));
        }
        self.line.push(row.split_after(self.order.len()).unwrap_or_default().1);
        self.line.push(b"\n");
        let (line, reach) = (&self.line.span().view()[1..], self.sink.reach());
        let taken = self.locator.first(line, reach, |row| take(&mut self.sink, row));
        Ok(taken.expect("the row has its line break"))
    }
}

impl<S: RowSink> RowSink for KeyFirst<S> {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        let key = find_key(&self.on, names)?;
        let order = Vec::from_iter(reordered(&key, key.iter().max().map_or(0, |last| last + 1)));
        self.order = if order.is_sorted() { Vec::new() } else { order };
        let names = names.map(|names| key_first(&self.on, names)).transpose()?;
        self.sink.columns(names.as_deref(), out)
    }

    fn reach(&self) -> usize {
        self.order.len().max(self.sink.reach())
    }

    #[inline(always)]
    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        if self.order.is_empty() {
            return self.sink.row(row, out);
        }
        self.reorder(row, |sink, row| sink.row(row, out)).map_err(Refusal::BadRow)?
    }

    #[inline]
    fn foresee(&mut self, row: &Row) -> bool {
        if self.order.is_empty() {
            return self.sink.foresee(row);
        }
        self.reorder(row, S::foresee).unwrap_or(true)
    }

    fn learned_width(&self) -> Option<usize> {
        self.sink.learned_width()
    }

    fn matching(&self) -> Matching {
        self.sink.matching()
    }
}
