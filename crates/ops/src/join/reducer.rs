//! Joins sorted, tagged rows. A key's right rows come first and are kept; its left rows stream.

use howdah_record::lines::{RowSink, Taken};
use howdah_record::{Error, Locator, Matching, Output, Result, Row};
use howdah_scan::{Span, SpanBuf};

use super::tagger::Tagged;
use super::{Join, JoinType, Side, Width, write_row};
use crate::Order;
use crate::spill::Spool;

pub struct Reducer {
    order: Order,
    key: SpanBuf,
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
    fn write(&mut self, key: Span, side: Side, cells: Span, out: &mut Output) -> Result<()> {
        if !self.join.kind.keeps_unmatched(side) {
            return Ok(());
        }
        match &self.widths[side.other() as usize].nulls {
            _ if !self.join.kind.pairs_rows() => write_row(key, side, cells, Span::default(), out),
            Some(nulls) => write_row(key, side, cells, nulls[..].into(), out),
            None => self.waiting.push([key.get(), cells.get()].concat()[..].into()),
        }
    }

    #[inline(always)]
    fn measure(&mut self, side: Side, count: usize, out: &mut Output) -> Result<()> {
        if side == Side::Right && !self.join.kind.pairs_rows() {
            return Ok(());
        }
        let width = &mut self.widths[side as usize];
        let was_known = width.nulls.is_some();
        width.check(count)?;
        if was_known { Ok(()) } else { self.write_waiting(side.other(), out) }
    }

    #[cold]
    fn write_waiting(&mut self, side: Side, out: &mut Output) -> Result<()> {
        let nulls = self.widths[side.other() as usize].nulls.as_deref().unwrap_or_default();
        let mut locator = Locator::default();
        self.waiting.visit(|line| {
            let (key, cells) = self.join.split(&locator.any(line, self.join.key_fields))?;
            write_row(key, side, cells, nulls.into(), out)
        })?;
        self.waiting.clear();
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
            key: SpanBuf::default(),
            right_rows: Spool::new(memory),
            right_count: 0,
            was_matched: false,
            matching: Matching::default(),
            names,
            unmatched: Padder { join, widths, waiting: Spool::new(memory / 8) },
        })
    }

    #[inline(always)]
    fn end_key(&mut self, out: &mut Output) -> Result<()> {
        if !self.was_matched && self.unmatched.join.kind.keeps_unmatched(Side::Right) {
            self.right_rows
                .visit(|cells| self.unmatched.write(self.key.span(), Side::Right, cells, out))?;
        }
        if !self.was_matched && self.right_count > 0 {
            self.matching.note_unmatched(
                Side::Right as usize,
                self.key.span().get(),
                self.right_count,
            );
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

    fn reach(&self) -> usize {
        self.unmatched.join.key_fields + 1
    }

    #[inline(always)]
    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        let join @ Join { kind, key_fields } = self.unmatched.join;
        let Tagged { sort_key, key, side, cells, width } = Tagged::parse(row, key_fields)?;
        self.order.advance(sort_key)?;
        if key != self.key.span() {
            self.end_key(out)?;
            self.key.set(key);
        }
        self.unmatched.measure(side, width, out)?;
        if join.matches_nothing(key) || side == Side::Left && self.right_count == 0 {
            self.matching.note_unmatched(side as usize, key.get(), 1);
            return Ok(self.unmatched.write(key, side, cells, out)?);
        } else if side == Side::Left {
            (self.was_matched, self.matching.matched) = (true, self.matching.matched + 1);
        } else {
            self.right_count += 1;
        }
        match (side, kind) {
            (Side::Right, _) if kind.pairs_rows() => self.right_rows.push(cells)?,
            (Side::Right, _) if self.right_rows.is_empty() => {
                self.right_rows.push(Span::default())?
            }
            (Side::Right, _) | (_, JoinType::Anti) => {}
            (Side::Left, _) => {
                self.right_rows.visit(
                    #[inline(always)]
                    |right| write_row(key, side, cells, right, out),
                )?;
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
