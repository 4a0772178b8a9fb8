//! One aggregate of one group. States merge exactly, in any order.

use std::cmp::Ordering;

use howdah_record::decimal::{Decimal, MOST_DIGITS};
use howdah_record::number::Numeral;
use howdah_record::{Error, Output, Result, quote, time, tsv};

use super::Function;
use crate::is_nothing;

/// A cell that is neither null nor empty, as an aggregate needs it.
pub struct Operand {
    pub value: Decimal,
    pub is_date: bool,
}

pub fn mixed_kinds(one: &[u8], other: &[u8]) -> Error {
    Error::data(format!("{} and {} mix a number with a date", quote(one), quote(other)))
}

/// The number that `text` starts with, and what follows the `mark` after it.
#[inline(always)]
pub fn number_before(mark: u8, text: &[u8]) -> Option<(u64, &[u8])> {
    let mut number = 0_u64;
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => number = number.checked_mul(10)?.checked_add((byte - b'0').into())?,
            _ => return (byte == mark && at > 0).then(|| (number, &text[at + 1..])),
        }
    }
    None
}

impl Operand {
    const UNREAD: Self = Self { value: Decimal::ZERO, is_date: false };

    pub fn of_digits(digits: i64, scale: u8) -> Self {
        Self { value: Decimal::Narrow(digits.into(), scale.into()), is_date: false }
    }

    #[inline]
    pub fn read(function: Function, cell: &[u8]) -> Result<Option<Self>> {
        let takes_dates = match function {
            Function::Count => return Ok(Some(Self::UNREAD)),
            _ if is_nothing(cell) => return Ok(None),
            Function::CountValues
            | Function::CountDistinct
            | Function::MinText
            | Function::MaxText => return Ok(Some(Self::UNREAD)),
            Function::Sum | Function::Mean => false,
            Function::Min | Function::Max => true,
        };
        if let Some(value) = Decimal::of_plain(cell) {
            return Ok(Some(Self { value, is_date: false }));
        }
        let (problem, advice) = match Numeral::parse(cell).map(Decimal::of) {
            Some(Some(value)) => return Ok(Some(Self { value, is_date: false })),
            Some(None) => (&*format!("has more than {MOST_DIGITS} digits"), None),
            None if takes_dates => match time::instant(cell) {
                Some(instant) => {
                    return Ok(Some(Self { value: Decimal::whole(instant), is_date: true }));
                }
                None => (
                    "is neither a number nor an ISO date",
                    Some(
                        "--min-text and --max-text compare text, and to_timestamp() in -f reads other dates",
                    ),
                ),
            },
            None => (
                "is not a number",
                cell[0].is_ascii_digit().then_some("number() in -f reads other marks"),
            ),
        };
        Err(advice
            .into_iter()
            .fold(Error::data(format!("{} {problem}", quote(cell))), Error::advise))
    }
}

/// `count/value`, where a count alone needs no value, and nor does the extreme of none.
#[inline(always)]
pub fn write_partial(function: Function, count: u64, value: &Decimal, out: &mut Vec<u8>) {
    Decimal::whole(count.into()).write(out);
    out.push(b'/');
    match function {
        Function::Sum | Function::Mean => value.write(out),
        Function::Min | Function::Max if count > 0 => value.write(out),
        _ => {}
    }
}

pub struct State {
    function: Function,
    is_date: bool,
    count: u64,
    /// The sum, or the least or greatest value.
    value: Decimal,
    /// The least or greatest value as it was written.
    text: Vec<u8>,
}

impl State {
    /// With what the allocator adds to its text.
    pub const BYTES: usize = size_of::<Self>() + 32;

    pub fn text_bytes(&self) -> usize {
        self.text.capacity()
    }

    #[inline]
    pub fn new(function: Function) -> Self {
        Self { function, is_date: false, count: 0, value: Decimal::ZERO, text: Vec::new() }
    }

    /// For so many values, whose sum or extreme is a number that was written as we would write it.
    pub fn of_value(function: Function, count: u64, value: Decimal) -> Self {
        let mut text = Vec::new();
        if matches!(function, Function::Min | Function::Max) && count > 0 {
            value.write(&mut text);
        }
        Self { function, is_date: false, count, value, text }
    }

    /// Takes in `count` values, whose sum or extreme is `operand`, written as `text`.
    #[inline]
    pub fn add(&mut self, operand: &Operand, count: u64, text: &[u8]) -> Result<()> {
        match self.function {
            Function::Count | Function::CountValues => {}
            Function::CountDistinct => return Ok(()),
            Function::Sum | Function::Mean => {
                let too_long =
                    || Error::data(format!("the exact sum has more than {MOST_DIGITS} digits"));
                self.value.add(&operand.value).ok_or_else(too_long)?;
            }
            Function::Min => self.keep_extreme(Ordering::Less, operand, text)?,
            Function::Max => self.keep_extreme(Ordering::Greater, operand, text)?,
            Function::MinText => self.keep_extreme_text(Ordering::Less, text),
            Function::MaxText => self.keep_extreme_text(Ordering::Greater, text),
        }
        self.count = self.count.saturating_add(count);
        Ok(())
    }

    #[inline]
    fn keep_extreme(&mut self, wanted: Ordering, operand: &Operand, text: &[u8]) -> Result<()> {
        if self.count > 0 && operand.is_date != self.is_date {
            return Err(mixed_kinds(&self.text, text));
        }
        // `1.0` against `1.00` goes by the text, so that the order of the rows does not matter.
        if self.count == 0
            || operand.value.compare(&self.value).then_with(|| text.cmp(&self.text)) == wanted
        {
            (self.value, self.is_date) = (operand.value.clone(), operand.is_date);
            text.clone_into(&mut self.text);
        }
        Ok(())
    }

    /// By the bytes that the cells stand for, which is by code point.
    fn keep_extreme_text(&mut self, wanted: Ordering, cell: &[u8]) {
        if self.count == 0 || tsv::unescape(cell).cmp(&tsv::unescape(&self.text)) == wanted {
            cell.clone_into(&mut self.text);
        }
    }

    /// Makes it as new, and keeps its memory.
    #[inline]
    pub fn reset(&mut self) {
        (self.is_date, self.count, self.value) = (false, 0, Decimal::ZERO);
        self.text.clear();
    }

    pub fn count_distinct_value(&mut self, is_new: bool) {
        self.count += u64::from(is_new);
    }

    pub fn write_partial(&self, out: &mut Vec<u8>) {
        let is_sum = matches!(self.function, Function::Sum | Function::Mean);
        write_partial(
            if is_sum { self.function } else { Function::Count },
            self.count,
            &self.value,
            out,
        );
        out.extend_from_slice(&self.text);
    }

    /// `None` if the cell is not what [`write_partial`](Self::write_partial) writes.
    #[inline]
    pub fn merge_partial(&mut self, cell: &[u8]) -> Option<Result<()>> {
        let (count, text) = number_before(b'/', cell)?;
        let operand = Operand::read(self.function, text).ok()?.unwrap_or(Operand::UNREAD);
        Some(if count == 0 { Ok(()) } else { self.add(&operand, count, text) })
    }

    #[inline]
    pub fn write_result(&self, number: &mut Vec<u8>, out: &mut Output) -> Result<()> {
        number.clear();
        match self.function {
            Function::Count | Function::CountValues | Function::CountDistinct => {
                Decimal::whole(self.count.into()).write(number);
            }
            _ if self.count == 0 => number.extend_from_slice(tsv::NULL),
            Function::Sum => self.value.write(number),
            Function::Mean => match self.value.divide(&Decimal::whole(self.count.into())) {
                Some(mean) => mean.write(number),
                None => {
                    return Err(Error::data(format!(
                        "the mean has more than {MOST_DIGITS} digits"
                    )));
                }
            },
            _ => number.extend_from_slice(&self.text),
        }
        out.tsv_cells(&number[..]);
        Ok(())
    }
}
