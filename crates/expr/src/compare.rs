//! Comparisons, with SQL's nulls: `None` is unknown.

use std::cmp::Ordering;

use howdah_record::decimal::Decimal;
use howdah_record::number::Numeral;
use howdah_record::{Error, Result, quote, time};

use crate::syntax::Sign;
use crate::value::{Value, decimal, not_a_number};

pub type Truth = Result<Option<bool>>;

/// SQL's `or` where `decisive` is true, and its `and` where it is false. It stops when it knows.
#[inline]
pub fn connect(decisive: bool, truths: impl Iterator<Item = Truth>) -> Truth {
    let mut outcome = Some(!decisive);
    for truth in truths {
        match truth? {
            Some(truth) if truth == decisive => return Ok(Some(decisive)),
            Some(_) => {}
            None => outcome = None,
        }
    }
    Ok(outcome)
}

/// A test of a list is true if it is true of any element.
#[inline]
pub fn of_any(value: &Value, test: impl Fn(&Value) -> Truth) -> Truth {
    match value {
        Value::List(elements) => connect(true, elements.iter().map(test)),
        Value::Json(array) if value.is_list() => {
            connect(true, Value::from_json(array).into_elements().map(|element| test(&element)))
        }
        lone => test(lone),
    }
}

#[inline]
pub fn compare(left: &Value, sign: Sign, right: &Value) -> Truth {
    let lone = |left: &Value, right: &Value| {
        Ok(order(left, right, sign.orders())?.map(|it| sign.holds(it)))
    };
    of_any(left, |left| of_any(right, |right| lone(left, right)))
}

/// Unless `is_ordering`, any order but equal only means that they differ.
fn order(left: &Value, right: &Value, is_ordering: bool) -> Result<Option<Ordering>> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => Ok(Some(left.compare(right))),
        (other, Value::Number(number)) => against_number(other, number, is_ordering),
        (Value::Number(number), other) => {
            Ok(against_number(other, number, is_ordering)?.map(Ordering::reverse))
        }
        _ => {
            let Some((one, other)) = left.text().zip(right.text()) else { return Ok(None) };
            // Spreadsheets write `TRUE`, and Python `True`.
            if (left.is_boolean() || right.is_boolean()) && one.eq_ignore_ascii_case(&other) {
                return Ok(Some(Ordering::Equal));
            }
            let instant = |value: &Value, text: &[u8]| match value {
                Value::Literal(literal) => literal.instant,
                _ => time::instant(text),
            };
            let instants = || (instant(left, &one), instant(right, &other));
            match (left, right) {
                (Value::Literal(literal), _) | (_, Value::Literal(literal)) => {
                    match literal.instant {
                        Some(_) => of_times(&one, &other, instants(), is_ordering),
                        None if is_ordering && literal.has_form => of_one_form(&one, &other),
                        None => Ok(Some(one.cmp(&other))),
                    }
                }
                _ => match (Numeral::parse(&one), Numeral::parse(&other)) {
                    // `007` and `7` are two codes.
                    (Some(a), Some(b)) if is_ordering || !(a.is_code() || b.is_code()) => {
                        Ok(Some(a.compare(&b)))
                    }
                    (Some(_), None) if is_ordering => unordered(&other, not_a_number),
                    (None, Some(_)) if is_ordering => unordered(&one, not_a_number),
                    _ => of_times(&one, &other, instants(), is_ordering),
                },
            }
        }
    }
}

#[inline]
fn against_number(value: &Value, number: &Decimal, is_ordering: bool) -> Result<Option<Ordering>> {
    let Some(text) = value.text() else { return Ok(None) };
    match decimal(&text)? {
        Some(own) => Ok(Some(own.compare(number))),
        None if is_ordering => unordered(&text, not_a_number),
        None => Ok(Some(Ordering::Less)),
    }
}

fn of_times(
    one: &[u8],
    other: &[u8],
    instants: (Option<i128>, Option<i128>),
    is_ordering: bool,
) -> Result<Option<Ordering>> {
    // A year or a month, such as `2024-05`, sorts among times by its bytes.
    let is_month = |text: &[u8]| {
        text.len() <= 7
            && text.first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit))
    };
    match instants {
        (Some(one), Some(other)) => Ok(Some(one.cmp(&other))),
        (Some(_), None) if is_ordering && !is_month(other) => unordered(other, not_a_time),
        (None, Some(_)) if is_ordering && !is_month(one) => unordered(one, not_a_time),
        _ => Ok(Some(one.cmp(other))),
    }
}

/// Goes by the bytes, if the two have their digits and their marks in the same places.
fn of_one_form(value: &[u8], literal: &[u8]) -> Result<Option<Ordering>> {
    let is_alike = |(a, b): (&u8, &u8)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
    if !value.is_empty() && value.iter().zip(literal).all(is_alike) {
        return Ok(Some(value.cmp(literal)));
    }
    unordered(value, |text| {
        Error::data(format!("{} is not written like what it is ordered against", quote(text)))
            .advise("read it with to_timestamp, or put quotes round the other to compare bytes")
    })
}

pub fn not_a_time(text: &[u8]) -> Error {
    Error::data(format!("{} is not an ISO 8601 time", quote(text)))
        .advise(r#"to_timestamp(x,"%d/%m/%Y") and from_unixtime(x) read other forms"#)
}

/// For text that has no place in the order. An empty cell is as good as null.
#[cold]
fn unordered(text: &[u8], error: fn(&[u8]) -> Error) -> Result<Option<Ordering>> {
    if text.trim_ascii().is_empty() { Ok(None) } else { Err(error(text)) }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering::{Equal, Greater, Less};

    use super::*;

    #[test]
    fn two_values_from_the_data_compare_as_what_they_both_are() {
        let of = |one: &str, other: &str, is_ordering| {
            order(&Value::owned_text(one), &Value::owned_text(other), is_ordering).map_err(drop)
        };
        assert_eq!(of("10", "9", true), Ok(Some(Greater)));
        assert_eq!(of("1.0", "1", false), Ok(Some(Equal)));
        assert_eq!(of("01067", "1067", false), Ok(Some(Less)));
        assert_eq!(of("2024-05-01T01:00+02:00", "2024-04-30T23:00Z", true), Ok(Some(Equal)));
        assert_eq!(of("2024-05", "2024-04-30", true), Ok(Some(Greater)));
        assert_eq!([of("", "9", true), of("2024-05-01", " ", true)], [Ok(None); 2]);
        assert_eq!([of("1,200", "9", true), of("2024-05-01", "1/5/24", true)], [Err(()); 2]);
    }

    #[test]
    fn bytes_order_only_values_of_one_form() {
        let of = |value: &str, literal: &str| {
            of_one_form(value.as_bytes(), literal.as_bytes()).map_err(drop)
        };
        assert_eq!(of("2024-06-01T10:00Z", "2024-05"), Ok(Some(Greater)));
        assert_eq!(of("09:30", "10:00"), Ok(Some(Less)));
        assert_eq!(of("", "10:00"), Ok(None));
        assert_eq!([of("9:30", "10:00"), of("5/1/2024", "2024-05")], [Err(()); 2]);
    }
}
