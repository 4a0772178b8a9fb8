//! Between JSON's strings and text.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use howdah_record::{Cell, tsv};
use howdah_scan::{Block, WIDTH, copy_until, is_space};

use crate::vector;

/// Passes each run of plain bytes, and each escape's UTF-16 unit or character, to `part`.
#[inline]
fn parts(mut body: &[u8], mut part: impl FnMut(&[u8], Option<Result<char, &[u8]>>)) {
    while let Some(at) = memchr::memchr(b'\\', body) {
        let (plain, escape) = body.split_at(at);
        let (character, len) = match escape.get(1) {
            Some(b'n') => (Some('\n'), 2),
            Some(b't') => (Some('\t'), 2),
            Some(b'r') => (Some('\r'), 2),
            Some(b'b') => (Some('\x08'), 2),
            Some(b'f') => (Some('\x0C'), 2),
            Some(b'u') => {
                let units = [unit(escape), escape.get(6..).and_then(unit)].into_iter().flatten();
                let character = char::decode_utf16(units).next().and_then(Result::ok);
                (character, 6 * character.map_or(1, char::len_utf16))
            }
            other => (other.map(|&byte| byte.into()), 2),
        };
        let (escape, rest) = escape.split_at(len.min(escape.len()));
        part(plain, Some(character.ok_or(escape)));
        body = rest;
    }
    part(body, None);
}

fn unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |sum, &digit| Some(sum << 4 | char::from(digit).to_digit(16)? as u16))
}

/// Half a surrogate pair, as a cut-off tweet has, is no character: it becomes U+FFFD.
#[inline]
fn decode_with(body: &[u8], out: &mut Vec<u8>, write_byte: impl Fn(u8, &mut Vec<u8>)) {
    parts(body, |plain, escape| {
        out.extend_from_slice(plain);
        if let Some(escape) = escape {
            let character = escape.unwrap_or(char::REPLACEMENT_CHARACTER);
            character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| write_byte(byte, out));
        }
    });
}

/// The text of what stands between a string's quotes.
#[inline(always)]
pub fn decode(body: &[u8]) -> Cow<'_, [u8]> {
    let has_escapes = howdah_scan::any(body, |block| block.is(b'\\'));
    if has_escapes { Cow::Owned(unescaped(body)) } else { Cow::Borrowed(body) }
}

fn unescaped(body: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(body.len());
    decode_with(body, &mut text, |byte, out| out.push(byte));
    text
}

/// A raw value as text: a string decoded, and anything else but null as compact JSON.
#[inline(always)]
pub fn of(value: &[u8]) -> Option<Cow<'_, [u8]>> {
    match value.first()? {
        b'n' => None,
        b'"' => value.get(1..value.len() - 1).map(decode),
        b'{' | b'[' => {
            let mut json = Vec::with_capacity(value.len());
            write_compact(value, &mut json);
            Some(Cow::Owned(json))
        }
        _ => Some(Cow::Borrowed(value)),
    }
}

/// A cell as text, or `None` for null.
#[inline(always)]
pub fn of_cell(cell: Cell<'_>) -> Option<Cow<'_, [u8]>> {
    match cell {
        Cell::Null => None,
        Cell::Text(text) => Some(text.into()),
        Cell::Json(value) => of(value),
    }
}

/// The text of the value at `span`, if it is a scalar that needs no decoding.
#[inline(always)]
pub fn plain_at(record: &[u8], span: Range<usize>) -> Option<&[u8]> {
    match &record[span.clone()] {
        [b'"', body @ .., _] => {
            let near = Block::load(record, span.start + 1).filter(|_| body.len() <= WIDTH);
            let is_plain = near.map(|near| near.is(b'\\').first() >= body.len());
            is_plain.unwrap_or_else(|| memchr::memchr(b'\\', body).is_none()).then_some(body)
        }
        [b'n' | b'[' | b'{', ..] => None,
        scalar => Some(scalar),
    }
}

/// Like [`write_cell`] for the value at `span`, and faster for being able to read past its end.
#[inline]
pub fn write_cell_at(record: &[u8], span: Range<usize>, out: &mut Vec<u8>) {
    let start = out.len();
    match (record[span.start], Block::load(record, span.start)) {
        (b'"', _) if copy_string(record, span.start + 1, out).is_some() => {}
        (b'-' | b'0'..=b'9' | b'f' | b't', Some(block)) if span.len() <= WIDTH => {
            block.append(span.len(), out)
        }
        _ => {
            out.truncate(start);
            write_cell(&record[span], out);
        }
    }
}

#[inline(always)]
fn copy_string(record: &[u8], mut at: usize, out: &mut Vec<u8>) -> Option<()> {
    loop {
        at = copy_until(record, at, out, |block| block.is(b'"') | block.is(b'\\'))?;
        match *record[at..].first_chunk()? {
            [b'"', _] => return Some(()),
            // TSV has these escapes too.
            escape @ [_, b'n' | b't' | b'r' | b'\\'] => out.extend_from_slice(&escape),
            [_, byte @ (b'"' | b'/')] => out.push(byte),
            _ => return None,
        }
        at += 2;
    }
}

/// Writes [`of`] a raw value as a TSV cell.
pub fn write_cell(value: &[u8], out: &mut Vec<u8>) {
    match value {
        [] | [b'n', ..] => out.extend_from_slice(tsv::NULL),
        [b'"', body @ .., _] if body.contains(&b'\\') && body.contains_str("\\u0000") => {
            tsv::escape(&decode(body), out)
        }
        [b'"', body @ .., _] => decode_with(body, out, tsv::escape_byte),
        [b'{' | b'[', ..] => {
            let start = out.len();
            write_compact(value, out);
            if out[start..].contains(&b'\\') {
                let json = out.split_off(start);
                tsv::escape(&json, out);
            }
        }
        _ => out.extend_from_slice(value),
    }
}

/// Writes a raw value without its layout, and with no more escapes than JSON needs.
pub fn write_compact(value: &[u8], out: &mut Vec<u8>) {
    let mut rest = value;
    while let Some(&byte) = rest.first() {
        let len = if byte == b'"' { vector::skip(rest, 0).unwrap_or(rest.len()) } else { 1 };
        if byte == b'"' {
            parts(&rest[..len], |plain, escape| {
                out.extend_from_slice(plain);
                match escape {
                    Some(Ok(c)) => escape_into(c.encode_utf8(&mut [0; 4]).as_bytes(), out),
                    Some(Err(half_a_pair)) => out.extend_from_slice(half_a_pair),
                    None => {}
                }
            });
        } else if !is_space(byte) {
            out.push(byte);
        }
        rest = &rest[len..];
    }
}

#[inline]
pub fn write_string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    escape_into(text, out);
    out.push(b'"');
}

/// Writes text as the inside of a JSON string.
#[inline]
pub fn escape_into(text: &[u8], out: &mut Vec<u8>) {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    howdah_scan::escape(text, out, vector::ends_text, |byte, out| match byte {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\t' => out.extend_from_slice(b"\\t"),
        b'\r' => out.extend_from_slice(b"\\r"),
        0x08 => out.extend_from_slice(b"\\b"),
        0x0C => out.extend_from_slice(b"\\f"),
        _ => {
            let [high, low] = [byte >> 4, byte & 15].map(|digit| HEX[usize::from(digit)]);
            out.extend_from_slice(&[b'\\', b'u', b'0', b'0', high, low]);
        }
    });
}
