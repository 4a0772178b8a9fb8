//! The functions: what each takes, and what it gives.

mod lists;
mod numbers;
mod texts;
mod times;

use std::borrow::Cow;
use std::rc::Rc;

use howdah_record::Result;
use howdah_record::decimal::Decimal;
use regex::bytes::Regex;
pub use times::{check_format, check_format_to_read};

use crate::expression::{Expression, Scope};
use crate::value::{MOST_ELEMENTS, Value};
use crate::whence::Partition;

/// How each is called. A quoted last argument must be typed so, and `…` allows more.
pub const USAGES: [&str; 23] = [
    "lower(x)",
    "upper(x)",
    "trim(x)",
    "substr(x,from,count)",
    "replace(x,old,new)",
    "unbase64(x)",
    "concat(a,…)",
    r#"split(x,"|")"#,
    r#"find(x,"regex")"#,
    "list(x)",
    "size(list)",
    "join(list,separator)",
    "entries(object)",
    "json(text)",
    "round(x,places)",
    r#"number(x,",")"#,
    "from_unixtime(seconds)",
    r#"to_timestamp(x,"%d/%m/%Y")"#,
    r#"date_format(time,"%Y-%m")"#,
    "if(test,a,b)",
    "coalesce(a,…)",
    "first(a,…)",
    r#"partition("dt")"#,
];

pub fn usage(name: &str) -> Option<&'static str> {
    USAGES.into_iter().find(|usage| usage.split('(').next() == Some(name))
}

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
    #[inline(always)]
    pub fn call<'a>(
        &'a self,
        arguments: &'a [Expression],
        scope: &impl Scope<'a>,
    ) -> Result<Value<'a>> {
        let value = |at: usize| arguments.get(at).map_or(Ok(Value::Null), |it| it.evaluate(scope));
        match self {
            Self::If => value(if arguments[0].test(scope)? == Some(true) { 1 } else { 2 }),
            Self::Coalesce | Self::First => self.choose(arguments, scope),
            Self::Concat => {
                let mut joined = Vec::with_capacity(64);
                for part in arguments {
                    joined.extend_from_slice(&part.evaluate(scope)?.text().unwrap_or_default());
                }
                Ok(Value::owned_text(joined))
            }
            Self::List => lists::list(value(0)?),
            Self::Size => Ok(lists::size(value(0)?)),
            Self::Join => Ok(lists::join(value(0)?, &value(1)?)),
            Self::Entries => lists::entries(value(0)?),
            Self::Json => lists::json(value(0)?),
            Self::Split(separator) => lists::split(value(0)?, separator),
            Self::Find(regex) => lists::find(value(0)?, regex),
            _ => {
                let (mut rest, worked_out) = ([&Value::Null; 2], &mut [None, None]);
                for ((argument, place), own) in arguments[1..].iter().zip(&mut rest).zip(worked_out)
                {
                    *place = match argument {
                        // Most are constants, which need no copy.
                        Expression::Constant(constant) => constant,
                        _ => own.insert(argument.evaluate(scope)?),
                    };
                }
                self.of_each(&arguments[0], &rest[..arguments.len() - 1], scope)
            }
        }
    }

    /// What is one element in this record may be several in the next, so a list is mapped.
    #[inline(always)]
    fn of_each<'a>(
        &self,
        subject: &'a Expression,
        rest: &[&Value],
        scope: &impl Scope<'a>,
    ) -> Result<Value<'a>> {
        if rest.iter().any(|value| value.is_null()) {
            return Ok(Value::Null);
        } else if let Some(text) = subject.plain(scope).filter(|_| !self.takes_numbers()) {
            return self.of_text(text.into(), rest);
        } else if matches!(self, Self::Round) && subject.is_arithmetic() {
            let mut number = Decimal::ZERO;
            let is_known = subject.calculate(scope, &mut number)?;
            return if is_known { numbers::round(&number, rest) } else { Ok(Value::Null) };
        }
        let subject = subject.evaluate(scope)?;
        if !subject.is_list() {
            return self.of_one(subject, rest);
        }
        self.of_list(subject, rest)
    }

    #[inline(never)]
    fn of_list<'a>(&self, list: Value<'a>, rest: &[&Value]) -> Result<Value<'a>> {
        let elements = list.into_elements().take(MOST_ELEMENTS + 1);
        Value::list(elements.map(|element| self.of_one(element, rest)).collect::<Result<_>>()?)
    }

    fn takes_numbers(&self) -> bool {
        matches!(self, Self::Round | Self::Number(_) | Self::FromUnixtime)
    }

    fn choose<'a>(&self, choices: &'a [Expression], scope: &impl Scope<'a>) -> Result<Value<'a>> {
        for choice in choices {
            let chosen = match (self, choice, choice.evaluate(scope)?) {
                // `hoist` has already reduced what is held to its first value.
                (Self::Coalesce, _, whole) | (_, Expression::Held(_), whole) => whole,
                (.., list) => list.into_elements().find(|it| !it.is_null()).unwrap_or(Value::Null),
            };
            if !chosen.is_nothing() {
                return Ok(chosen);
            }
        }
        Ok(Value::Null)
    }

    /// For the functions of one value that is no list. Nothing in `rest` is null.
    #[inline(never)]
    fn of_one<'a>(&self, subject: Value<'a>, rest: &[&Value]) -> Result<Value<'a>> {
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
    fn of_text<'a>(&self, text: Cow<'a, [u8]>, rest: &[&Value]) -> Result<Value<'a>> {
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
