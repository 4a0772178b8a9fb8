//! `--where`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use howdah_record::number::Numeral;
use howdah_record::{Error, Result, list, quote};

use crate::expression::{Bind, Expression, Scope};
use crate::value::Value;

/// Longer operators come first, as the shorter ones start them.
const OPERATORS: [(&str, &[Ordering]); 8] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<>", &[Less, Greater]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("=", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

pub struct Condition {
    pub subject: Expression,
    accepts: &'static [Ordering],
    operand: String,
    is_numeric: bool,
}

impl Condition {
    pub fn parse(text: &str, bind: &mut Bind) -> Result<Self> {
        let operator_in = |text: &str| {
            list::outside(text).find_map(|(at, _)| {
                OPERATORS
                    .iter()
                    .find(|(sign, _)| text[at..].starts_with(sign))
                    .map(|found| (at, *found))
            })
        };
        let invalid = || {
            Error::usage(format!(
                "--where {} should be one comparison, such as 'stars>=4', with = != < <= > or >=; \
                 repeat --where for more, and put text with these signs in quotes",
                quote(text)
            ))
        };
        let (at, (sign, accepts)) = operator_in(text).ok_or_else(invalid)?;
        let operand = text[at + sign.len()..].trim();
        if operator_in(operand).is_some() {
            return Err(invalid());
        }
        Ok(Self {
            subject: Expression::parse(text[..at].trim(), bind)?,
            accepts,
            operand: list::unquote(operand),
            is_numeric: Numeral::parse(operand.as_bytes()).is_some(),
        })
    }

    /// Whether the value, or any element of it, passes.
    pub fn holds<'a>(&'a self, scope: &impl Scope<'a>) -> Result<bool> {
        let passes = |value: Value| value.into_text().is_some_and(|text| self.passes(&text));
        Ok(match self.subject.evaluate(scope)? {
            list @ (Value::List(_) | Value::Json([b'[', ..])) => list.into_elements().any(passes),
            lone => passes(lone),
        })
    }

    fn passes(&self, text: &[u8]) -> bool {
        if !self.is_numeric {
            return self.accepts.contains(&text.cmp(self.operand.as_bytes()));
        }
        match Numeral::parse(text).zip(Numeral::parse(self.operand.as_bytes())) {
            Some((value, operand)) => self.accepts.contains(&value.compare(&operand)),
            // Text differs from every number, but is neither above nor below one.
            None => self.accepts == [Less, Greater],
        }
    }
}
