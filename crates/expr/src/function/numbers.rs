//! The functions that give numbers.

use bstr::ByteSlice;
use howdah_json::raw;
use howdah_record::decimal::Decimal;
use howdah_record::{Error, Result, quote};

use crate::value::{Value, decimal, too_many_digits};

/// What may stand between thousands, besides the point or the comma that is not the decimal mark.
const THOUSANDS: [char; 6] = [' ', '\u{A0}', '\u{202F}', '\u{2009}', '\'', '’'];

/// An argument that counts something.
#[inline(always)]
pub fn whole(value: &Value) -> Result<i32> {
    let whole = match value {
        Value::Number(number) => number.whole_at(0),
        other => other.clone().into_number()?.and_then(|number| number.whole_at(0)),
    };
    whole.and_then(|whole| whole.try_into().ok()).ok_or_else(|| {
        Error::data(format!(
            "{} is not a small whole number",
            quote(value.text().unwrap_or_default())
        ))
    })
}

#[inline(always)]
pub fn round<'a>(number: &Decimal, places: &[&Value]) -> Result<Value<'a>> {
    let places = places.first().copied().map_or(Ok(0), whole)?;
    number.round(places).map(Value::Number).ok_or_else(too_many_digits)
}

pub fn number(value: Value, mark: u8) -> Result<Value> {
    // The point in a JSON number is a decimal one, whatever the text round it has.
    if matches!(&value, Value::Json(json) if raw::string_body(json).is_none())
        || matches!(value, Value::Number(_))
    {
        return Ok(value.into_number()?.map_or(Value::Null, Value::Number));
    }
    let text = value.text().unwrap_or_default();
    let text = text.to_str_lossy();
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    let number = without_marks(text.trim(), mark.into()).map(|plain| decimal(plain.as_bytes()));
    number.transpose()?.flatten().map(Value::Number).ok_or_else(|| {
        Error::data(format!(
            "{} is not a number with the decimal mark {}",
            quote(&*text),
            quote([mark])
        ))
    })
}

/// `None` if the marks do not stand between thousands, as then the decimal mark is probably wrong.
fn without_marks(text: &str, mark: char) -> Option<String> {
    let other = if mark == '.' { ',' } else { '.' };
    let unsigned = text.strip_prefix(['-', '+', '−']).unwrap_or(text);
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    let (whole, fraction) =
        unsigned.split_once(mark).map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let groups = Vec::from_iter(whole.split(|c| c == other || THOUSANDS.contains(&c)));
    let is_grouped = match groups[..] {
        // In India, the groups before the last have two digits.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && [2, 3].iter().any(|&len| middle.iter().all(|group| group.len() == len))
        }
        _ => true,
    };
    let point = fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
    (is_grouped && !whole.starts_with(['-', '+']))
        .then(|| format!("{sign}{}{point}", groups.concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_must_stand_between_thousands() {
        let read = |text: &str| {
            Some(number(Value::owned_text(text), b',').ok()?.text()?.to_str_lossy().into_owned())
        };
        for (text, expected) in [
            ("−1.234,50", "-1234.50"),
            ("1\u{A0}234", "1234"),
            ("12'34'567", "1234567"),
            (",5", "0.5"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected));
        }
        for text in ["1.5", "0.123", "1,234.5", "1234.567", "1..234", "1,2,3", "--1", "€5", "-"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
