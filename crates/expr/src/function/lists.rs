//! The functions that make or take lists and objects.

use bstr::ByteSlice;
use howdah_json::{raw, text};
use howdah_record::decimal::Decimal;
use howdah_record::{Error, Result, quote};
use regex::bytes::Regex;

use crate::value::{MOST_ELEMENTS, Value};

pub fn list(value: Value) -> Result<Value> {
    Ok(match value {
        list if list.is_list() => list,
        Value::Null => Value::Json(b"[]".into()),
        lone => Value::List(vec![lone]),
    })
}

pub fn size(list: Value) -> Value {
    Value::Number(Decimal::whole(list.into_elements().count() as i128))
}

pub fn join<'a>(list: Value<'a>, separator: &Value) -> Value<'a> {
    let Some(separator) = separator.text().filter(|_| !list.is_null()) else { return Value::Null };
    Value::owned_text(bstr::join(separator, list.into_elements().filter_map(Value::into_text)))
}

pub fn entries(objects: Value) -> Result<Value> {
    if objects.is_null() {
        return Ok(Value::Null);
    }
    let mut json = vec![b'['];
    for object in objects.into_elements() {
        match &object {
            Value::Json(object) if raw::is_object(object) => {
                for (key, value) in raw::members(object) {
                    json.extend_from_slice(if json.len() > 1 {
                        b",{\"key\":"
                    } else {
                        b"{\"key\":"
                    });
                    text::write_string(&key, &mut json);
                    [b",\"value\":", value, b"}"]
                        .iter()
                        .for_each(|part| json.extend_from_slice(part));
                }
            }
            // `xml2json` writes an empty element as empty text.
            other => match other.text().filter(|text| !text.is_empty()) {
                None => {}
                Some(text) => {
                    let problem = format!("entries() needs an object, and {} is none", quote(text));
                    return Err(Error::data(problem).advise("json() reads one from text"));
                }
            },
        }
    }
    json.push(b']');
    Ok(Value::Json(json.into()))
}

pub fn json(value: Value) -> Result<Value> {
    if let Value::List(texts) = value {
        return texts.into_iter().map(json).collect::<Result<_>>().map(Value::List);
    }
    let text = value.text().unwrap_or_default();
    match text.trim_ascii() {
        b"" => Ok(Value::Null),
        json if raw::is_valid(json) => Ok(Value::from_json(json).into_owned()),
        other => Err(Error::data(format!("{} is not JSON", quote(other)))),
    }
}

pub fn split<'a>(value: Value, separator: &str) -> Result<Value<'a>> {
    pieces(value, |text, add| {
        if !text.is_empty() {
            text.split_str(separator).for_each(add);
        }
    })
}

pub fn find<'a>(value: Value, regex: &Regex) -> Result<Value<'a>> {
    pieces(value, |text, add| match regex.captures_len() {
        1 => regex.find_iter(text).for_each(|found| add(found.as_bytes())),
        _ => regex
            .captures_iter(text)
            .filter_map(|found| found.get(1))
            .for_each(|it| add(it.as_bytes())),
    })
}

/// The list of what `cut` finds in a value, or in each of its elements.
fn pieces<'a>(value: Value, cut: impl Fn(&[u8], &mut dyn FnMut(&[u8]))) -> Result<Value<'a>> {
    if value.is_null() {
        return Ok(Value::Null);
    }
    let mut pieces = Vec::new();
    for text in value.into_elements().filter_map(Value::into_text) {
        cut(&text, &mut |piece| {
            if pieces.len() <= MOST_ELEMENTS {
                pieces.push(Value::owned_text(piece));
            }
        });
    }
    Value::list(pieces)
}
