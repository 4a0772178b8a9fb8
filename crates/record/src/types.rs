//! The types of a table's columns. A type never changes a value: it holds it, or refuses it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::decimal::Decimal;
use crate::number::Numeral;
use crate::{Error, Result, columns, list, quote, time};

pub const MOST_PRECISION: u8 = 38;
const NANOSECONDS_A_DAY: i128 = 86_400_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scalar {
    #[default]
    String,
    /// Of 64 bits.
    Int,
    /// How many digits, and how many of them follow the point.
    Decimal(u8, u8),
    Double,
    Boolean,
    Date,
    Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Type {
    pub scalar: Scalar,
    pub is_list: bool,
}

const WORDS: [(&str, Scalar); 6] = [
    ("string", Scalar::String),
    ("int", Scalar::Int),
    ("double", Scalar::Double),
    ("boolean", Scalar::Boolean),
    ("date", Scalar::Date),
    ("timestamp", Scalar::Timestamp),
];

impl Scalar {
    /// The number that stands for a text: a decimal's digits, a double's bits, or the days or
    /// microseconds since 1970. `None` if the type cannot hold it, and for a string.
    #[inline]
    pub fn code(self, text: &[u8]) -> Option<i128> {
        let text = text.trim_ascii();
        match self {
            Self::String => None,
            Self::Int => quantity(text)?.whole_at(0).filter(|&whole| i64::try_from(whole).is_ok()),
            Self::Decimal(precision, scale) => quantity(text)?
                .whole_at(scale.into())
                .filter(|it| it.unsigned_abs() < 10_u128.pow(precision.into())),
            Self::Double => double(text).map(|double| double.to_bits().cast_signed().into()),
            Self::Boolean => boolean(text).map(i128::from),
            Self::Date => time::instant(text)
                .filter(|_| text.len() == 10)
                .map(|it| it.div_euclid(NANOSECONDS_A_DAY)),
            Self::Timestamp => {
                let is_leap_second = text.get(16..19) == Some(b":60");
                time::instant(text)
                    .filter(|it| it % 1000 == 0 && !is_leap_second)
                    .map(|it| it / 1000)
            }
        }
    }

    #[cold]
    pub fn misfit(self, text: &[u8]) -> Error {
        Error::data(format!("{} does not fit the type {self}", quote(text)))
            .advise("convert it, or choose another type")
    }
}

/// The words in any letter case, and the digits that XML Schema allows for them.
#[inline]
pub fn boolean(text: &[u8]) -> Option<bool> {
    match text {
        b"true" | b"1" => Some(true),
        b"false" | b"0" => Some(false),
        _ if text.eq_ignore_ascii_case(b"true") => Some(true),
        _ => text.eq_ignore_ascii_case(b"false").then_some(false),
    }
}

/// A number, unless a leading zero or plus shows that it is a code.
#[inline]
fn quantity(text: &[u8]) -> Option<Decimal> {
    match text {
        [b'+', ..] | [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..] => None,
        _ => Decimal::of_plain(text).or_else(|| Decimal::of(Numeral::parse(text)?)),
    }
}

/// The nearest double, if that gives the same number again when it is written to as many digits.
fn double(text: &[u8]) -> Option<f64> {
    // A double holds both of these numbers exactly, so their quotient is rounded as parsing would.
    if let (..=15, Some(Decimal::Narrow(digits @ 1.., scale @ 0..=15))) =
        (text.len(), quantity(text))
        && digits < 1 << 53
    {
        return Some(digits as i64 as f64 / 10_i64.pow(scale as u32) as f64);
    }
    let double: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    if matches!(text, b"NaN" | b"Infinity" | b"-Infinity") {
        return Some(double);
    }
    quantity(text)?;
    // No two numbers of up to 15 digits have the same double.
    if text.len() <= 15 && double.is_normal() {
        return Some(double);
    }
    let numeral = Numeral::parse(text)?;
    let is_same = |again: String| {
        Numeral::parse(again.as_bytes()).is_some_and(|it| it.compare(&numeral).is_eq())
    };
    let digits = numeral.significant_digits();
    let is_exact = digits == 0 || is_same(format!("{double:e}"));
    (is_exact || is_same(format!("{double:.*e}", digits.min(800) - 1))).then_some(double)
}

/// The items of `--types`.
pub fn parse(flag: &[String]) -> Result<Vec<(String, Type)>> {
    let item = |item: &str| {
        let (column, kind) = item.rsplit_once('=').unwrap_or((item, ""));
        Ok((list::unquote(column), kind.parse().map_err(|error: Error| error.about(quote(item)))?))
    };
    list::items(flag)
        .filter(|item| !item.is_empty())
        .map(item)
        .collect::<Result<_>>()
        .map_err(|it| it.about("--types"))
}

/// The type of each column.
pub fn of_columns(typed: &[(String, Type)], names: &[String]) -> Result<Vec<Type>> {
    let mut types = vec![Type::default(); names.len()];
    for (column, kind) in typed {
        types[columns::find(column, Some(names)).map_err(|error| error.about("--types"))?] = *kind;
    }
    Ok(types)
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_lowercase().replace(' ', "");
        let inside =
            |text: &str, word: &str| Some(text.strip_prefix(word)?.strip_suffix(')')?.to_owned());
        let (is_list, text) = inside(&text, "list(").map_or((false, text), |inner| (true, inner));
        let decimal = || {
            let sizes = inside(&text, "decimal(")?;
            let (precision, scale) = sizes.split_once(',').unwrap_or((&sizes, "0"));
            let (precision, scale) = (precision.parse().ok()?, scale.parse().ok()?);
            ((1..=MOST_PRECISION).contains(&precision) && scale <= precision)
                .then_some(Scalar::Decimal(precision, scale))
        };
        match WORDS.iter().find(|known| known.0 == text).map(|known| known.1).or_else(decimal) {
            Some(scalar) => Ok(Self { scalar, is_list }),
            None => Error::refusal(
                "this should be COLUMN=TYPE",
                "the types are string, int, decimal(9,2) up to 38 digits, double, boolean, date, timestamp and list(TYPE)",
            ),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            _ => {
                f.write_str(WORDS.iter().find(|known| known.1 == *self).map_or("", |known| known.0))
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_list { write!(f, "list({})", self.scalar) } else { self.scalar.fmt(f) }
    }
}

impl From<Type> for String {
    fn from(kind: Type) -> Self {
        kind.to_string()
    }
}

impl TryFrom<String> for Type {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_holds_a_value_exactly_or_not_at_all() {
        for (kind, held, refused) in [
            ("int", "-9223372036854775808 0 1.0 1e3", "9223372036854775808 007 -01 +1 1.5 x"),
            ("decimal(4,2)", "-99.99 1.500 .5 1e1", "100 1.005 01.5 1,5"),
            (
                "double",
                "0.1 0.10000000000000001 5e-324 -0 9007199254740992 NaN",
                "9007199254740993 1e999 1e-999 007 inf",
            ),
            ("boolean", "TRUE false 1", "yes 2"),
            ("date", "2024-02-29 0001-01-01", "2023-02-29 2024-02-29T00:00 29.02.2024"),
            (
                "timestamp",
                "2024-05-01T10:00:00.123456000+02:00 2024-05-01",
                "2024-05-01T10:00:00.1234567 2016-12-31T23:59:60Z 17",
            ),
        ] {
            let scalar = kind.parse::<Type>().unwrap().scalar;
            assert_eq!(scalar.to_string(), kind);
            held.split(' ')
                .for_each(|text| assert!(scalar.code(text.as_bytes()).is_some(), "{text}"));
            refused
                .split(' ')
                .for_each(|text| assert!(scalar.code(text.as_bytes()).is_none(), "{text}"));
        }
        assert_eq!(Scalar::Date.code(b"1969-12-31"), Some(-1));
    }

    #[test]
    fn a_double_is_the_one_that_parsing_gives() {
        for digits in
            (0..2000_u64).map(|n| n.pow(5) % 100_000_000_000_000 + 1).map(|n| n.to_string())
        {
            for text in
                (1..digits.len()).map(|point| format!("{}.{}", &digits[..point], &digits[point..]))
            {
                assert_eq!(double(text.as_bytes()), text.parse().ok(), "{text}");
            }
        }
    }

    #[test]
    fn a_mistyped_type_is_refused() {
        for text in ["", "integer", "decimal", "decimal(39,0)", "decimal(2,3)", "list(list(int))"] {
            assert!(text.parse::<Type>().is_err(), "{text}");
        }
    }
}
