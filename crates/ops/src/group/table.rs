//! The groups that are in memory.
//!
//! An entry is the key of a partial row and, unless that is a distinct value, a [`Tally`] for each
//! aggregate. A group is looked up without its tag, so a lone group column need not be copied.

use std::cmp::Ordering;

use howdah_record::Result;
use howdah_record::decimal::Decimal;
use howdah_scan::Span;

use super::Function;
use super::state::{Operand, State, write_partial};
use crate::arena::{Arena, Entry};
use crate::batch::{Batch, Visit};
use crate::key_table::KeyTable;
use crate::sort::Ordered;

const GROUP_TAG: &[u8] = b"\t0";
const END_MARK: &[u8] = b"\\$";
const NOTED_BYTES: usize = 16 << 10;
const FEW_GROUPS: usize = 4096;

/// The small form of a [`State`], which does for counts, and for sums and extremes of up to 18 digits.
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

    /// `None` if the sum does not fit, or a state has taken over.
    #[inline(always)]
    fn plus(self, digits: i64, scale: u8) -> Option<Self> {
        let count = self.count + 1;
        if scale == self.scale {
            return Some(Self { digits: self.digits.checked_add(digits)?, count, scale });
        }
        let larger = Some(scale.max(self.scale)).filter(|&it| it != LARGE)?;
        let at_larger =
            |digits: i64, own: u8| digits.checked_mul(10_i64.checked_pow((larger - own).into())?);
        let digits = at_larger(self.digits, self.scale)?.checked_add(at_larger(digits, scale)?)?;
        Some(Self { digits, count, scale: larger })
    }

    /// Keeps the number that is the more `wanted`. `None` if that takes a state to decide.
    #[inline(always)]
    fn extreme(self, wanted: Ordering, digits: i64, scale: u8) -> Option<Self> {
        let new = Self { digits, count: self.count + 1, scale };
        let ordering = match self.scale {
            LARGE => return None,
            _ if self.count == 0 => wanted,
            own if own == scale => digits.cmp(&self.digits),
            _ => Some(new.value().compare(&self.value())).filter(|it| it.is_ne())?,
        };
        Some(if ordering == wanted { new } else { Self { count: new.count, ..self } })
    }

    #[inline(always)]
    fn value(self) -> Decimal {
        Decimal::Narrow(self.digits.into(), self.scale.into())
    }

    #[inline(always)]
    fn state(self, function: Function) -> State {
        State::of_value(function, self.count, self.value())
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
    /// The partial rows of distinct values, until there are enough to look up together.
    noted: Arena,
    groups: usize,
    /// How many values have been noted since the last drain.
    values: usize,
    /// Before the last drain, hardly any value came twice. Looking each up would then cost more than
    /// leaving the few repeats to the sort.
    are_values_rare: bool,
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

    /// See [`KeyTable::expect`]. A few groups stay in the cache, however many values they have.
    #[inline(always)]
    pub fn expect(&mut self, key: Span) -> bool {
        self.groups > FEW_GROUPS && self.keys.expect(key)
    }

    /// Finds or adds a group, by its columns.
    #[inline(always)]
    pub fn group(&mut self, key: Span) -> Group<'_> {
        let (place, is_new) = self.keys.enter(key, &[self.fresh[..].into()]);
        self.groups += usize::from(is_new);
        let (tallies, _) = self.keys.arena.rest_mut(place)[GROUP_TAG.len()..].as_chunks_mut();
        Group { is_new, tallies, states: &mut self.states, text_bytes: &mut self.text_bytes }
    }

    /// Remembers a distinct value of a group. Gives whether the table may have grown.
    #[inline(always)]
    pub fn note(&mut self, group: Span, tag: Span, value: Span) -> bool {
        self.values += 1;
        let row = [group, tag, value, END_MARK.into()];
        if self.are_values_rare {
            self.keys.arena.push(&row, &[]);
            return true;
        }
        self.noted.push(&row, &[]);
        let is_due = self.noted.bytes() > NOTED_BYTES;
        if is_due {
            self.enter_noted();
        }
        is_due
    }

    #[inline(never)]
    fn enter_noted(&mut self) {
        self.noted.entries().for_each(|(_, row)| _ = self.keys.expect(row.whole));
        self.noted.entries().for_each(|(_, row)| _ = self.keys.enter(row.whole, &[]));
        self.noted.clear();
    }

    /// Empties the table, as sorted partial rows.
    pub fn drain(&mut self, write: &mut Visit) -> Result<()> {
        #[inline(always)]
        fn with_tag(Entry { key, whole }: Entry<'_>) -> Span<'_> {
            whole.part(0, whole.len().min(key.len() + GROUP_TAG.len()))
        }
        self.enter_noted();
        let (mut batch, mut previous, mut rows) = (Batch::new(write), None, 0);
        self.ordered.visit(&self.keys.arena, with_tag, |entry| {
            let (key, line) = (with_tag(entry), &mut batch.lines);
            if previous.replace(key) == Some(key) {
                return Ok(());
            }
            rows += 1;
            key.append_to(line);
            let (tallies, _) = entry.whole.get()[key.len()..].as_chunks();
            for (tally, &function) in tallies.iter().map(Tally::load).zip(&self.functions) {
                line.push(b'\t');
                match tally.scale {
                    LARGE => self.states[tally.digits as usize].write_partial(line),
                    _ => write_partial(function, tally.count, &tally.value(), line),
                }
            }
            batch.end_line()
        })?;
        self.keys.clear();
        self.states.clear();
        self.are_values_rare = rows - self.groups > self.values / 10 * 9;
        (self.text_bytes, self.groups, self.values) = (0, 0, 0);
        batch.flush()
    }
}

pub struct Group<'a> {
    pub is_new: bool,
    tallies: &'a mut [[u8; Tally::BYTES]],
    states: &'a mut Vec<State>,
    text_bytes: &'a mut usize,
}

impl Group<'_> {
    /// Gives false, and changes nothing, if this needs [`add`](Self::add). For a least or a greatest
    /// number, the digits and the scale must spell it as it was written.
    #[inline(always)]
    pub fn add_small(
        &mut self,
        (aggregate, function): (usize, Function),
        digits: i64,
        scale: u8,
    ) -> bool {
        let bytes = &mut self.tallies[aggregate];
        let tally = Tally::load(bytes);
        let tally = match function {
            Function::Min => tally.extreme(Ordering::Less, digits, scale),
            Function::Max => tally.extreme(Ordering::Greater, digits, scale),
            _ => tally.plus(digits, scale),
        };
        tally.map(|tally| tally.store(bytes)).is_some()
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
    use std::io::Write;

    use super::*;

    fn drained(table: &mut Table) -> String {
        let mut partial = Vec::new();
        table.drain(&mut |lines| Ok(partial.write_all(lines)?)).unwrap();
        String::from_utf8(partial).unwrap()
    }

    #[test]
    fn a_value_is_written_once_whether_or_not_it_was_looked_up() {
        let mut table = Table::new(Vec::new());
        for (values, were_rare) in [(5000, false), (7, true), (7, false)] {
            assert_eq!(table.are_values_rare, were_rare);
            for value in 0..5000 {
                table.note(
                    b"g".into(),
                    b"\t10:".into(),
                    (value % values).to_string().as_bytes().into(),
                );
            }
            assert_eq!(drained(&mut table).lines().count(), values);
        }
    }

    #[test]
    fn a_sum_that_outgrows_its_tally_stays_exact() {
        let mut table = Table::new(vec![Function::Sum]);
        for text in ["0.5", "999999999999999999", "-0.25", "7"].map(str::as_bytes) {
            let (digits, scale) = howdah_record::decimal::plain_digits(text).unwrap();
            let mut group = table.group(b"k".into());
            if !group.add_small((0, Function::Sum), digits, scale) {
                let operand = Operand::read(Function::Sum, text).unwrap().unwrap();
                group.add((0, Function::Sum), &operand, text).unwrap();
            }
        }
        assert_eq!(drained(&mut table), "k\t0\t4/1000000000000000006.25\n");
    }
}
