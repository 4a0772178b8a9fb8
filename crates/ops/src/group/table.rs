//! The groups that are in memory.
//!
//! An entry is the key of a partial row and, unless that is a distinct value, a [`Tally`] for each
//! aggregate. A group is looked up without its tag, so a lone group column need not be copied.

use howdah_record::Result;
use howdah_record::decimal::Decimal;
use howdah_scan::Span;

use super::Function;
use super::state::{Operand, State};
use crate::arena::Entry;
use crate::key_table::KeyTable;
use crate::sort::Ordered;
use crate::spill::{Batch, Visit};

const GROUP_TAG: &[u8] = b"\t0";

/// The small form of a [`State`], which does for counts and for sums of up to 18 digits.
#[derive(Clone, Copy)]
struct Tally {
    /// With the scale [`LARGE`], the index of the state that has taken over.
    digits: i64,
    count: u64,
    scale: u8,
}

const LARGE: u8 = u8::MAX;

impl Tally {
    const BYTES: usize = 16;

    #[inline(always)]
    fn load(bytes: &[u8; Self::BYTES]) -> Self {
        let all = u128::from_le_bytes(*bytes);
        Self { digits: all as i64, count: (all >> 72) as u64, scale: (all >> 64) as u8 }
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8; Self::BYTES]) {
        let rest = self.count << 8 | u64::from(self.scale);
        *bytes = (u128::from(rest) << 64 | u128::from(self.digits as u64)).to_le_bytes();
    }

    /// `None` if the sum does not fit.
    #[inline(always)]
    fn plus(self, digits: i64, scale: u8) -> Option<Self> {
        let (larger, count) = (scale.max(self.scale), self.count + 1);
        let at_larger =
            |digits: i64, own: u8| digits.checked_mul(10_i64.checked_pow((larger - own).into())?);
        let digits = match scale == self.scale {
            true => self.digits.checked_add(digits)?,
            false => at_larger(self.digits, self.scale)?.checked_add(at_larger(digits, scale)?)?,
        };
        Some(Self { digits, count, scale: larger })
    }

    #[inline(always)]
    fn state(self, function: Function) -> State {
        State::of_sum(function, self.count, Decimal::Narrow(self.digits.into(), self.scale.into()))
    }
}

#[derive(Default)]
pub struct Table {
    keys: KeyTable,
    functions: Vec<Function>,
    /// What follows the key of a new group.
    fresh: Vec<u8>,
    states: Vec<State>,
    /// At least as many as the states hold.
    text_bytes: usize,
    ordered: Ordered,
}

impl Table {
    pub fn new(functions: Vec<Function>) -> Self {
        let fresh = [GROUP_TAG, &vec![0; functions.len() * Tally::BYTES]].concat();
        Self { functions, fresh, ..Self::default() }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.keys.bytes()
            + self.keys.arena.count() * Ordered::BYTES_PER_ENTRY
            + self.states.len() * State::BYTES
            + self.text_bytes
    }

    /// See [`KeyTable::expect`].
    #[inline(always)]
    pub fn expect(&mut self, key: Span) -> bool {
        self.keys.expect(key)
    }

    /// Finds or adds a group, by its columns.
    #[inline(always)]
    pub fn group(&mut self, key: Span) -> Group<'_> {
        let (place, _) = self.keys.enter(key, &[self.fresh[..].into()]);
        let (tallies, _) = self.keys.arena.rest_mut(place)[GROUP_TAG.len()..].as_chunks_mut();
        Group { tallies, states: &mut self.states, text_bytes: &mut self.text_bytes }
    }

    /// Remembers the partial row of a distinct value.
    #[inline(always)]
    pub fn note(&mut self, row: Span) {
        self.keys.enter(row, &[]);
    }

    /// Empties the table, as sorted partial rows.
    pub fn drain(&mut self, write: &mut Visit) -> Result<()> {
        #[inline(always)]
        fn with_tag(Entry { key, whole }: Entry<'_>) -> Span<'_> {
            whole.part(0, whole.len().min(key.len() + GROUP_TAG.len()))
        }
        let mut batch = Batch::new(write);
        self.ordered.visit(&self.keys.arena, with_tag, |entry| {
            let (key, line) = (with_tag(entry), &mut batch.lines);
            key.append_to(line);
            let (tallies, _) = entry.whole.get()[key.len()..].as_chunks();
            for (tally, &function) in tallies.iter().map(Tally::load).zip(&self.functions) {
                line.push(b'\t');
                match tally.scale {
                    LARGE => self.states[tally.digits as usize].write_partial(line),
                    _ => tally.state(function).write_partial(line),
                }
            }
            batch.end_line()
        })?;
        self.keys.clear();
        self.states.clear();
        self.text_bytes = 0;
        batch.finish()
    }
}

pub struct Group<'a> {
    tallies: &'a mut [[u8; Tally::BYTES]],
    states: &'a mut Vec<State>,
    text_bytes: &'a mut usize,
}

impl Group<'_> {
    /// For a count or a sum. Gives false, and changes nothing, if this needs [`add`](Self::add).
    #[inline(always)]
    pub fn add_small(&mut self, aggregate: usize, digits: i64, scale: u8) -> bool {
        let bytes = &mut self.tallies[aggregate];
        let tally = Some(Tally::load(bytes)).filter(|tally| tally.scale != LARGE);
        tally.and_then(|tally| tally.plus(digits, scale)).map(|sum| sum.store(bytes)).is_some()
    }

    #[inline(never)]
    pub fn add(
        &mut self,
        (aggregate, function): (usize, Function),
        operand: &Operand,
        text: &[u8],
    ) -> Result<()> {
        let mut tally = Tally::load(&self.tallies[aggregate]);
        if tally.scale != LARGE {
            self.states.push(tally.state(function));
            tally = Tally { digits: self.states.len() as i64 - 1, count: 0, scale: LARGE };
            tally.store(&mut self.tallies[aggregate]);
        }
        let state = &mut self.states[tally.digits as usize];
        let before = state.text_bytes();
        state.add(operand, 1, text)?;
        *self.text_bytes += state.text_bytes().saturating_sub(before);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_that_outgrows_its_tally_stays_exact() {
        let mut table = Table::new(vec![Function::Sum]);
        for text in ["0.5", "999999999999999999", "-0.25", "7"].map(str::as_bytes) {
            let (digits, scale) = howdah_record::decimal::plain_digits(text).unwrap();
            let mut group = table.group(b"k".into());
            if !group.add_small(0, digits, scale) {
                let operand = Operand::read(Function::Sum, text).unwrap().unwrap();
                group.add((0, Function::Sum), &operand, text).unwrap();
            }
        }
        let mut partial = Vec::new();
        table.drain(&mut |lines| Ok(std::io::Write::write_all(&mut partial, lines)?)).unwrap();
        assert_eq!(partial, b"k\t0\t4/1000000000000000006.25\n");
    }
}
