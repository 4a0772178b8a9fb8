//! Joins sorted, tagged rows. A key's right rows come first and are kept; its left rows stream.

use howdah_record::lines::{Refusal, RowSink};
use howdah_record::{Error, Matching, Output, Result};

use super::tagger::Tagged;
use super::{Join, JoinType, Side, Width, matches_nothing, write_row};
use crate::Order;
use crate::spill::Spool;

pub struct Reducer {
    order: Order,
    key: Vec<u8>,
    right_rows: Spool,
    right_count: u64,
    was_matched: bool,
    matching: Matching,
    /// By side.
    names: [Option<Vec<String>>; 2],
    unmatched: Padder,
}

/// Writes rows that have no match, with nulls for the other side's columns.
struct Padder {
    join: Join,
    /// By side.
    widths: [Width; 2],
    /// Rows that came before any of the other side, which will show how many nulls they need.
    waiting: Spool,
}

impl Padder {
    fn write(&mut self, key: &[u8], side: Side, cells: &[u8], out: &mut Output) -> Result<()> {
        if !self.join.kind.keeps_unmatched(side) {
            return Ok(());
        }
        match &self.widths[side.other() as usize].nulls {
            _ if !self.join.kind.pairs_rows() => write_row(key, side, cells, &[], out),
            Some(nulls) => write_row(key, side, cells, nulls, out),
            None => self.waiting.push(&[key, cells].concat()),
        }
    }

    #[inline]
    fn measure(&mut self, side: Side, cells: &[u8], out: &mut Output) -> Result<()> {
        if side == Side::Right && !self.join.kind.pairs_rows() {
            return Ok(());
        }
        let width = &mut self.widths[side as usize];
        let was_known = width.nulls.is_some();
        width.check(cells)?;
        if let (false, Some(nulls)) = (was_known, &width.nulls) {
            self.waiting.visit(&mut |row| {
                let (key, cells) = self.join.split(row)?;
                write_row(key, side.other(), cells, nulls, out)
            })?;
            self.waiting.clear();
        }
        Ok(())
    }
}

impl Reducer {
    pub fn new(join: Join, names: [Option<Vec<String>>; 2], memory: usize) -> Result<Self> {
        let mut widths = [Width::default(), Width::default()];
        for (width, names) in widths.iter_mut().zip(&names) {
            if let Some(names) = names {
                *width = Width::of(join.beyond_key(names)?.len());
            }
        }
        Ok(Self {
            order: Order::default(),
            key: Vec::new(),
            right_rows: Spool::new(memory),
            right_count: 0,
            was_matched: false,
            matching: Matching::default(),
            names,
            unmatched: Padder { join, widths, waiting: Spool::new(memory / 8) },
        })
    }

    fn end_key(&mut self, out: &mut Output) -> Result<()> {
        if !self.was_matched && self.unmatched.join.kind.keeps_unmatched(Side::Right) {
            self.right_rows
                .visit(&mut |cells| self.unmatched.write(&self.key, Side::Right, cells, out))?;
        }
        if !self.was_matched && self.right_count > 0 {
            self.matching.note_unmatched(Side::Right as usize, &self.key, self.right_count);
        }
        self.right_rows.clear();
        (self.right_count, self.was_matched) = (0, false);
        Ok(())
    }
}

impl RowSink for Reducer {
    const READS_SHUFFLE: bool = true;

    fn columns(&mut self, _: Option<&[String]>, out: &mut Output) -> Result<()> {
        let [left, right] = &self.names;
        self.unmatched.join.name_columns(left.as_deref(), right.as_deref(), out)
    }

    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        let Join { kind, key_fields } = self.unmatched.join;
        let Tagged { sort_key, key, side, cells } = Tagged::parse(row, key_fields)?;
        if self.order.advance(sort_key)? && key != self.key {
            self.end_key(out)?;
            key.clone_into(&mut self.key);
        }
        self.unmatched.measure(side, cells, out)?;
        if matches_nothing(key) || side == Side::Left && self.right_count == 0 {
            self.matching.note_unmatched(side as usize, key, 1);
            return Ok(self.unmatched.write(key, side, cells, out)?);
        } else if side == Side::Left {
            (self.was_matched, self.matching.matched) = (true, self.matching.matched + 1);
        } else {
            self.right_count += 1;
        }
        match (side, kind) {
            (Side::Right, _) if kind.pairs_rows() => self.right_rows.push(cells)?,
            (Side::Right, _) if self.right_rows.is_empty() => self.right_rows.push(&[])?,
            (Side::Right, _) | (_, JoinType::Anti) => {}
            (Side::Left, _) => {
                self.right_rows.visit(&mut |right| write_row(key, side, cells, right, out))?;
            }
        }
        Ok(())
    }

    fn matching(&self) -> Matching {
        self.matching.clone()
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.end_key(out)?;
        if self.unmatched.waiting.is_empty() {
            return Ok(());
        }
        let absent = if self.unmatched.widths[Side::Left as usize].nulls.is_none() {
            Side::Left
        } else {
            Side::Right
        }
        .name();
        Err(Error::usage(format!(
            "no {absent} row shows how many nulls to pad with; name that side's columns with --{absent}-columns"
        )))
    }
}
