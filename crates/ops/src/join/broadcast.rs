//! Joins a stream of rows against a small table in memory, with no shuffle.

use bstr::ByteSlice;
use howdah_record::lines::{Refusal, RowSink, Taken};
use howdah_record::{Error, Held, Matching, Output, Result, Row};
use howdah_scan::Span;

use super::{Join, JoinType, Side, SideRows, write_row};
use crate::arena::{self, Place};
use crate::key_table::KeyTable;

/// What an entry has after its key: whether that has matched, and which of the lists of later rows
/// is its own, from 1. The other cells of its first row follow.
const WAS_MATCHED: usize = 0;
const LATER: std::ops::Range<usize> = 1..5;

pub struct Broadcast {
    join: Join,
    /// The side that streams.
    side: Side,
    streamed: SideRows,
    table: Table,
    matching: Matching,
}

/// The side that is held. It takes its rows as a sink.
pub struct Table {
    side_rows: SideRows,
    names: Option<Vec<String>>,
    keys: KeyTable,
    /// For each key that has several rows: the other cells of all but the first, as lines.
    later: Vec<Vec<u8>>,
    later_bytes: usize,
    /// With those whose keys match nothing.
    count: u64,
    memory: usize,
}

impl Table {
    pub fn new(join: Join, memory: usize) -> Self {
        let (names, keys, later, later_bytes, count) = Default::default();
        let (side_rows, memory) = (SideRows::new(join, None), memory.min(arena::MOST_BYTES));
        Self { side_rows, names, keys, later, later_bytes, count, memory }
    }

    #[inline(always)]
    fn later_index(rest: &[u8]) -> Option<usize> {
        (u32::from_le_bytes(rest[LATER].try_into().ok()?) as usize).checked_sub(1)
    }

    /// The other cells of each row of a key.
    #[inline(always)]
    fn rows(&self, place: Place) -> (Span<'_>, impl Iterator<Item = Span<'_>>) {
        let rest = self.keys.arena.get(place).rest();
        let later = Self::later_index(rest.get()).map_or(&[][..], |index| &self.later[index]);
        let later = later.lines_with_terminator().map(|line| Span::new(line, line.len() - 1));
        (rest.part(LATER.end, rest.len()), later)
    }

    fn add_later(&mut self, place: Place, cells: &[u8]) {
        let rest = self.keys.arena.rest_mut(place);
        let index = Self::later_index(rest).unwrap_or_else(|| {
            self.later.push(Vec::new());
            self.later_bytes += 2 * size_of::<Vec<u8>>();
            rest[LATER].copy_from_slice(&(self.later.len() as u32).to_le_bytes());
            self.later.len() - 1
        });
        self.later[index].extend(cells.iter().chain(b"\n"));
        self.later_bytes += cells.len() + 1;
    }
}

impl Broadcast {
    /// `width` is that of the streaming side's rows, if it is known and they have no names.
    pub fn new(side: Side, width: Option<usize>, table: Table) -> Result<Self> {
        let (join, held) = (table.side_rows.join, side.other());
        if join.kind.keeps_unmatched(held) || (held == Side::Left && !join.kind.pairs_rows()) {
            return Err(Error::usage(format!(
                "this type of join cannot hold its {} side in memory, as no one task knows which of \
                 those rows matched; hold the other side, or shuffle both to join-reducer",
                held.name()
            )));
        }
        Ok(Self {
            join,
            side,
            streamed: SideRows::new(join, width),
            table,
            matching: Matching::default(),
        })
    }
}

impl RowSink for Table {
    fn columns(&mut self, names: Option<&[String]>, _: &mut Output) -> Result<()> {
        self.names = names.map(Vec::from);
        self.side_rows.name(names)
    }

    fn reach(&self) -> usize {
        self.side_rows.join.key_fields
    }

    #[inline]
    fn row(&mut self, row: &Row, _: &mut Output) -> Taken {
        let (key, cells) = self.side_rows.split(row)?;
        if !self.side_rows.join.matches_nothing(key)
            && let (place, false) = self.keys.enter(key, &[(&[0; LATER.end]).into(), cells])
        {
            self.add_later(place, cells.get());
        }
        self.count += 1;
        if self.keys.bytes() + self.later_bytes > self.memory {
            let advice = "raise that, or shuffle both sides (--strategy shuffle)";
            Error::refusal("the table does not fit in --memory", advice)?;
        }
        Ok(())
    }

    #[inline]
    fn foresee(&mut self, row: &Row) -> bool {
        row.split_after(self.reach()).is_none_or(|(key, _)| self.keys.expect(key))
    }
}

impl RowSink for Broadcast {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        self.streamed.name(names)?;
        let held = self.table.names.as_deref();
        let (left, right) = if self.side == Side::Left { (names, held) } else { (held, names) };
        self.join.name_columns(left, right, out)
    }

    fn reach(&self) -> usize {
        self.join.key_fields
    }

    #[inline(always)]
    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        let (key, cells) = self.streamed.split(row).map_err(Refusal::BadRow)?;
        let mut write = |held| write_row(key, self.side, cells, held, out);
        let Some(place) = self.table.keys.find(key) else {
            self.matching.note_unmatched(self.side as usize, key.get(), 1);
            let unknown =
                || Error::usage("the table is empty, so name its columns with --table-columns");
            return Ok(match self.join.kind {
                JoinType::Anti => write(Span::default()),
                kind if kind.keeps_unmatched(self.side) => {
                    write(self.table.side_rows.width.nulls.as_deref().ok_or_else(unknown)?.into())
                }
                _ => Ok(()),
            }?);
        };
        self.table.keys.arena.rest_mut(place)[WAS_MATCHED] = 1;
        self.matching.matched += 1;
        let (first, mut later) = self.table.rows(place);
        Ok(match self.join.kind {
            JoinType::Semi => write(Span::default()),
            JoinType::Anti => Ok(()),
            _ => write(first).and_then(|()| later.try_for_each(write)),
        }?)
    }

    #[inline]
    fn foresee(&mut self, row: &Row) -> bool {
        self.table.foresee(row)
    }

    fn matching(&self) -> Matching {
        let (mut matching, side) = (self.matching.clone(), self.side.other() as usize);
        let (mut bits, mut row) = (vec![0; self.table.count.div_ceil(64) as usize], 0);
        // The keys are in the order of the table, which is the same in every task.
        for (place, entry) in self.table.keys.arena.entries() {
            matching.note_key(side, entry.key.get());
            for _ in 0..1 + self.table.rows(place).1.count() {
                bits[row / 64] |= u64::from(entry.rest().get()[WAS_MATCHED]) << (row % 64);
                row += 1;
            }
        }
        Matching { held: Some(Held { side, rows: self.table.count, bits }), ..matching }
    }

    fn learned_width(&self) -> Option<usize> {
        self.streamed.learned_width()
    }
}
