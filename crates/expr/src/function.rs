//! The functions: what each takes, and what it gives.

pub mod lists;
pub mod numbers;
mod texts;
mod times;

use std::borrow::Cow;
use std::rc::Rc;

use howdah_record::Result;
use regex::bytes::Regex;
pub use times::{check_format, check_format_to_read};

use crate::value::{MOST_ELEMENTS, Value};
use crate::whence::Partition;

/// Each holds what was made of its quoted last argument.
pub enum Function {
    Lower,
    Upper,
    Trim,
    Substr,
    Replace,
    Unbase64,
    Concat,
    Split(String),
    Find(Regex),
    List,
    Size,
    Join,
    Entries,
    Json,
    Round,
    Number(u8),
    FromUnixtime,
    ToTimestamp(String),
    DateFormat(String),
    If,
    Coalesce,
    First,
    Partition(Rc<Partition>),
}

impl Function {
    #[inline(never)]
    pub fn of_list<'a>(&self, list: Value<'a>, rest: &[&Value]) -> Result<Value<'a>> {
        let elements = list.into_elements().take(MOST_ELEMENTS + 1);
        Value::list(elements.map(|element| self.of_one(element, rest)).collect::<Result<_>>()?)
    }

    pub fn takes_numbers(&self) -> bool {
        matches!(self, Self::Round | Self::Number(_) | Self::FromUnixtime)
    }

    /// For the functions of one value that is no list. Nothing in `rest` is null.
    #[inline(never)]
    pub fn of_one<'a>(&self, subject: Value<'a>, rest: &[&Value]) -> Result<Value<'a>> {
        match self {
            Self::Round => {
                subject.into_number()?.map_or(Ok(Value::Null), |it| numbers::round(&it, rest))
            }
            Self::Number(mark) => numbers::number(subject, *mark),
            Self::FromUnixtime => times::from_unixtime(subject),
            _ => subject.into_text().map_or(Ok(Value::Null), |text| self.of_text(text, rest)),
        }
    }

    #[inline(always)]
    pub fn of_text<'a>(&self, text: Cow<'a, [u8]>, rest: &[&Value]) -> Result<Value<'a>> {
        match self {
            Self::Lower => texts::recase(&text, b'A', str::to_lowercase),
            Self::Upper => texts::recase(&text, b'a', str::to_uppercase),
            Self::Trim => texts::trim(text),
            Self::Substr => texts::substr(text, rest[0], rest.get(1).copied()),
            Self::Replace => texts::replace(text, rest[0], rest[1]),
            Self::Unbase64 => texts::unbase64(&text),
            Self::ToTimestamp(format) => times::to_timestamp(&text, format),
            Self::DateFormat(format) => times::date_format(&text, format),
            Self::Partition(partition) => {
                Ok(partition.value_in(&text).map_or(Value::Null, Value::owned_text))
            }
            _ => unreachable!("`call` has dealt with the others"),
        }
    }
}
