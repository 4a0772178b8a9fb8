//! The best rows of one group, for `--top` and `--bottom`.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use howdah_record::decimal::Decimal;
use howdah_record::{Result, tsv};

use super::state::{Operand, mixed_kinds};

/// What the allocator adds to a row.
const ALLOCATOR_BYTES: usize = 16;

/// The better of two is the lesser, so that the worst is on top of a heap.
#[derive(Default)]
pub struct Entry {
    /// Negated if the greatest are wanted. `None`, for null, is the worst.
    rank: Option<Decimal>,
    /// The cell that ranks it, a tab, and the row.
    pub text: Vec<u8>,
    row_start: usize,
}

#[inline]
fn order(one: Option<&Decimal>, other: Option<&Decimal>) -> Ordering {
    match (one, other) {
        (Some(one), Some(other)) => one.compare(other),
        (one, other) => one.is_none().cmp(&other.is_none()),
    }
}

impl Entry {
    pub fn row(&self) -> &[u8] {
        &self.text[self.row_start..]
    }

    /// Gives how many more bytes its text takes.
    #[inline]
    fn set(&mut self, rank: Option<Decimal>, cell: &[u8], row: &[u8]) -> usize {
        let before = self.text.capacity();
        self.text.clear();
        self.text.reserve_exact((cell.len() + 1 + row.len()).next_multiple_of(16));
        [cell, b"\t", row].iter().for_each(|part| self.text.extend_from_slice(part));
        (self.rank, self.row_start) = (rank, cell.len() + 1);
        self.text.capacity() - before
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        order(self.rank.as_ref(), other.rank.as_ref()).then_with(|| self.row().cmp(other.row()))
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}

#[derive(Default)]
pub struct Best {
    count: usize,
    /// Whether the rows are ranked by dates, once one has a rank.
    has_dates: Option<bool>,
    /// It stands apart, so that a group's single best row needs no heap.
    worst: Entry,
    others: BinaryHeap<Entry>,
}

impl Best {
    /// Keeps the row if it is among the `most` best. Gives about how many more bytes are held.
    #[inline]
    pub fn offer(
        &mut self,
        most: usize,
        rank: Option<Operand>,
        cell: &[u8],
        row: &[u8],
    ) -> Result<usize> {
        if rank.as_ref().is_some_and(|it| *self.has_dates.get_or_insert(it.is_date) != it.is_date) {
            let ranked = self.entries().find(|entry| entry.rank.is_some());
            let example = ranked.and_then(|entry| tsv::cells(&entry.text).next());
            return Err(mixed_kinds(example.unwrap_or_default(), cell));
        }
        let (rank, mut growth) = (rank.map(|operand| operand.value), 0);
        if self.count < most {
            let room = self.others.capacity();
            if self.count > 0 {
                self.others.push(std::mem::take(&mut self.worst));
            }
            growth = (self.others.capacity() - room) * size_of::<Entry>() + ALLOCATOR_BYTES;
            self.count += 1;
        } else if order(rank.as_ref(), self.worst.rank.as_ref())
            .then_with(|| row.cmp(self.worst.row()))
            .is_ge()
        {
            return Ok(0);
        }
        growth += self.worst.set(rank, cell, row);
        if let Some(mut next) = self.others.peek_mut().filter(|next| **next > self.worst) {
            std::mem::swap(&mut *next, &mut self.worst);
        }
        Ok(growth)
    }

    /// In no order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.others.iter().chain((self.count > 0).then_some(&self.worst))
    }

    /// Empties it, the best row first.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(&Entry) -> Result<()>) -> Result<()> {
        std::mem::take(&mut self.others).into_sorted_vec().iter().try_for_each(&mut visit)?;
        self.has_dates = None;
        if std::mem::take(&mut self.count) > 0 { visit(&self.worst) } else { Ok(()) }
    }
}
