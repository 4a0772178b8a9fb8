//! The functions from text to text.

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bstr::ByteSlice;
use howdah_record::{Error, Result, quote};

use super::numbers::whole;
use crate::value::Value;

/// What `replace` may grow a value to.
const MOST_BYTES: usize = 256 << 20;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

type Text<'a> = Cow<'a, [u8]>;

fn characters(text: &[u8]) -> Result<&str> {
    text.to_str().map_err(|_| Error::not_utf8())
}

#[inline(always)]
fn part(text: Text, bytes: Range<usize>) -> Value {
    match text {
        Cow::Borrowed(text) => Value::Text(text[bytes].into()),
        Cow::Owned(text) => Value::owned_text(&text[bytes]),
    }
}

/// `first` is the first of the ASCII letters that change.
#[inline(always)]
pub fn recase<'a>(text: &[u8], first: u8, of_any: fn(&str) -> String) -> Result<Value<'a>> {
    match howdah_scan::swap_case(text, first) {
        Some(ascii) => Ok(Value::owned_text(ascii)),
        None => Ok(Value::owned_text(of_any(characters(text)?))),
    }
}

pub fn trim(text: Text) -> Result<Value> {
    let rest = characters(&text)?.trim_start();
    let start = text.len() - rest.len();
    let end = start + rest.trim_end().len();
    Ok(part(text, start..end))
}

/// Counts characters from 1, or from -1 at the end. Places outside the text count, and give nothing.
#[inline(always)]
pub fn substr<'a>(text: Text<'a>, from: &Value, count: Option<&Value>) -> Result<Value<'a>> {
    let (from, is_ascii) = (i64::from(whole(from)?), text.is_ascii());
    let start = if from < 0 { text.chars().count() as i64 + from } else { from - 1 };
    let end = match count.map(whole).transpose()? {
        Some(..0) => return Err(Error::data("substr() cannot take fewer than no characters")),
        count => count.map_or(i64::MAX, |count| start + i64::from(count)),
    };
    let offset = |place: i64| match place.max(0) as usize {
        place if is_ascii => place.min(text.len()),
        place => text.char_indices().nth(place).map_or(text.len(), |(at, ..)| at),
    };
    let bytes = offset(start)..offset(end);
    Ok(part(text, bytes))
}

pub fn replace<'a>(text: Text<'a>, old: &Value, new: &Value) -> Result<Value<'a>> {
    let [old, new] = [old, new].map(|value| value.text().unwrap_or_default());
    let (mut rest, mut replaced) = (&text[..], Vec::new());
    while let Some(at) = rest.find(&old).filter(|_| !old.is_empty()) {
        replaced.reserve(rest.len() + new.len());
        [&rest[..at], &new].iter().for_each(|part| replaced.extend_from_slice(part));
        rest = &rest[at + old.len()..];
        if replaced.len() > MOST_BYTES {
            return Err(Error::usage(format!(
                "replace() gives more than the limit of {MOST_BYTES} bytes"
            )));
        }
    }
    if rest.len() == text.len() {
        return Ok(Value::Text(text));
    }
    replaced.extend_from_slice(rest);
    Ok(Value::owned_text(replaced))
}

/// Takes either alphabet, with or without padding and line breaks.
pub fn unbase64<'a>(text: &[u8]) -> Result<Value<'a>> {
    let standard = |&byte: &u8| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        _ => Some(byte).filter(|byte| !byte.is_ascii_whitespace()),
    };
    let problem = match BASE64.decode(Vec::from_iter(text.iter().filter_map(standard))) {
        Ok(bytes) if bytes.is_utf8() => return Ok(Value::owned_text(bytes)),
        Ok(_) => "is the base64 of something other than UTF-8 text",
        Err(_) => "is not base64",
    };
    Err(Error::data(format!("{} {problem}", quote(text))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substr_counts_characters_from_either_end() {
        for (from, count, expected) in [
            ("2", Some("2"), "él"),
            ("-2", None, "lo"),
            ("0", Some("2"), "h"),
            ("-9", Some("5"), "h"),
            ("9", None, ""),
        ] {
            let count = count.map(Value::owned_text);
            let part = substr("héllo".as_bytes().into(), &Value::owned_text(from), count.as_ref());
            assert_eq!(part.unwrap().text().unwrap().as_bstr(), expected);
        }
    }
}
