//! Joins a stream of rows against a small table in memory, with no shuffle.

use foldhash::HashMap;
use howdah_record::lines::{Refusal, RowSink};
use howdah_record::{Error, Held, Matching, Output, Result};

use super::{Join, JoinType, Side, SideRows, matches_nothing, write_row};

/// What a row of the table costs beyond its bytes.
const ROW_OVERHEAD: usize = 128;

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
    rows: HashMap<Box<[u8]>, Partners>,
    /// With those whose keys match nothing.
    count: u64,
    memory_left: usize,
}

/// The rows of one key.
struct Partners {
    /// Their other cells, each row ended by a line break.
    cells: Vec<u8>,
    /// The place of the first in the table, which is the same in every task.
    first: u64,
    was_matched: bool,
}

impl Table {
    pub fn new(join: Join, memory: usize) -> Self {
        Self {
            side_rows: SideRows::new(join, None),
            names: None,
            rows: HashMap::default(),
            count: 0,
            memory_left: memory,
        }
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

    fn row(&mut self, row: &[u8], _: &mut Output) -> std::result::Result<(), Refusal> {
        let (key, cells) = self.side_rows.split(row)?;
        self.memory_left = self.memory_left.checked_sub(row.len() + ROW_OVERHEAD).ok_or_else(|| {
            Error::usage("the table does not fit in --memory; raise that, or shuffle both sides (--strategy shuffle)")
        })?;
        if !matches_nothing(key) {
            let fresh = Partners { cells: Vec::new(), first: self.count, was_matched: false };
            self.rows.entry(key.into()).or_insert(fresh).cells.extend(cells.iter().chain(b"\n"));
        }
        self.count += 1;
        Ok(())
    }
}

impl RowSink for Broadcast {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        self.streamed.name(names)?;
        let held = self.table.names.as_deref();
        let (left, right) = if self.side == Side::Left { (names, held) } else { (held, names) };
        self.join.name_columns(left, right, out)
    }

    #[inline]
    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        let (key, cells) = self.streamed.split(row).map_err(Refusal::BadRow)?;
        let partners = self.table.rows.get_mut(key).map(|partners| {
            (partners.was_matched, self.matching.matched) = (true, self.matching.matched + 1);
            &partners.cells
        });
        if partners.is_none() {
            self.matching.note_unmatched(self.side as usize, key, 1);
        }
        match (partners, self.join.kind) {
            (Some(_), JoinType::Semi) | (None, JoinType::Anti) => {
                write_row(key, self.side, cells, &[], out)?
            }
            (Some(_), JoinType::Anti) => {}
            (Some(rows), _) => {
                for held in rows[..rows.len() - 1].split(|&byte| byte == b'\n') {
                    write_row(key, self.side, cells, held, out)?;
                }
            }
            (None, kind) if kind.keeps_unmatched(self.side) => {
                let unknown =
                    || Error::usage("the table is empty, so name its columns with --table-columns");
                write_row(
                    key,
                    self.side,
                    cells,
                    self.table.side_rows.width.nulls.as_ref().ok_or_else(unknown)?,
                    out,
                )?;
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn matching(&self) -> Matching {
        let (mut matching, side) = (self.matching.clone(), self.side.other() as usize);
        let mut keys = Vec::from_iter(&self.table.rows);
        keys.sort_unstable_by_key(|(_, partners)| partners.first);
        keys.first().inspect(|(key, _)| matching.note_key(side, key));
        let (mut bits, mut row) = (vec![0; self.table.count.div_ceil(64) as usize], 0);
        for (_, partners) in keys {
            for _ in partners.cells.iter().filter(|&&byte| byte == b'\n') {
                bits[row / 64] |= u64::from(partners.was_matched) << (row % 64);
                row += 1;
            }
        }
        Matching { held: Some(Held { side, rows: self.table.count, bits }), ..matching }
    }

    fn learned_width(&self) -> Option<usize> {
        self.streamed.learned_width()
    }
}
