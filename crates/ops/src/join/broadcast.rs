//! Joins a stream of rows against a small table in memory, with no shuffle.

use foldhash::HashMap;
use howdah_record::lines::{Refusal, RowSink};
use howdah_record::{Error, Output, Result};

use super::{Join, JoinType, Side, SideRows, matches_nothing, write_row};

/// What a row of the table costs beyond its bytes.
const ROW_OVERHEAD: usize = 96;

pub struct Broadcast {
    join: Join,
    /// The side that streams.
    side: Side,
    streamed: SideRows,
    table: Table,
}

/// The side that is held. It takes its rows as a sink.
pub struct Table {
    side_rows: SideRows,
    names: Option<Vec<String>>,
    /// For each key, its rows' other cells, each row ended by a line break.
    rows: HashMap<Box<[u8]>, Vec<u8>>,
    memory_left: usize,
}

impl Table {
    pub fn new(join: Join, memory: usize) -> Self {
        Self {
            side_rows: SideRows::new(join, None),
            names: None,
            rows: HashMap::default(),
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
        Ok(Self { join, side, streamed: SideRows::new(join, width), table })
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
            self.rows.entry(key.into()).or_default().extend(cells.iter().chain(b"\n"));
        }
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
        match (self.table.rows.get(key), self.join.kind) {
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

    fn learned_width(&self) -> Option<usize> {
        self.streamed.learned_width()
    }
}
