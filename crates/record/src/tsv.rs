//! The TSV that passes between tools.

use std::borrow::Cow;
use std::cell::Cell;

use bstr::ByteSlice;
use howdah_scan::Block;

use crate::{Error, Result, quote};

pub const NULL: &[u8] = b"\\N";

#[inline]
pub fn escape(text: &[u8], out: &mut Vec<u8>) {
    let (start, has_nul) = (out.len(), Cell::new(false));
    let is_special = |block: Block| block.at_most(b'\r') | block.is(b'\\');
    howdah_scan::escape(text, out, is_special, |byte, out| {
        has_nul.set(has_nul.get() || byte == 0);
        escape_byte(byte, out);
    });
    if has_nul.get() {
        out.truncate(start);
        escape_with_nuls(text, out);
    }
}

/// PostgreSQL would take a digit after `\0` for part of an octal escape, so there it is `\000`.
#[cold]
fn escape_with_nuls(text: &[u8], out: &mut Vec<u8>) {
    for (at, &byte) in text.iter().enumerate() {
        match (byte, text.get(at + 1)) {
            (0, Some(b'0'..=b'7')) => out.extend_from_slice(b"\\000"),
            (0, _) => out.extend_from_slice(b"\\0"),
            _ => escape_byte(byte, out),
        }
    }
}

/// For any byte but NUL, whose escape depends on what follows it.
#[inline]
pub fn escape_byte(byte: u8, out: &mut Vec<u8>) {
    match byte {
        b'\t' => out.extend_from_slice(b"\\t"),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\r' => out.extend_from_slice(b"\\r"),
        b'\\' => out.extend_from_slice(b"\\\\"),
        _ => out.push(byte),
    }
}

/// The byte that an escape stands for, and its length, given what follows its backslash.
#[inline]
pub fn escaped(after: &[u8]) -> Option<(u8, usize)> {
    Some(match after {
        [b't', ..] => (b'\t', 1),
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b'\\', ..] => (b'\\', 1),
        [b'0', b'0', b'0', b'0'..=b'7', ..] => (0, 3),
        [b'0', b'0'..=b'7', ..] => return None,
        [b'0', ..] => (0, 1),
        _ => return None,
    })
}

/// Refuses an escape that we never write. The text round it is then probably not escaped at all,
/// and `\t` in `C:\Users\tom` is no tab.
pub fn check_escapes(row: &[u8]) -> Result<()> {
    let mut at = 0;
    while let Some(gap) = memchr::memchr(b'\\', &row[at..]) {
        at += gap;
        let starts_cell = matches!(row[..at], [] | [.., b'\t']);
        at += match (&row[at + 1..], escaped(&row[at + 1..])) {
            (_, Some((_, len))) => 1 + len,
            ([b'N'] | [b'N', b'\t', ..], _) if starts_cell => NULL.len(),
            _ => {
                let found = String::from_iter(row[at..].chars().take(2));
                return Err(Error::data(format!("{} is no escape of our TSV", quote(found))));
            }
        };
    }
    Ok(())
}

/// A cell's text, or `None` for null.
pub fn unescape(cell: &[u8]) -> Option<Cow<'_, [u8]>> {
    if cell == NULL {
        return None;
    }
    if !cell.contains(&b'\\') {
        return Some(Cow::Borrowed(cell));
    }
    let mut text = Vec::with_capacity(cell.len());
    let mut rest = cell;
    while let Some((&first, after)) = rest.split_first() {
        let (byte, len) = escaped(after).filter(|_| first == b'\\').unwrap_or((first, 0));
        text.push(byte);
        rest = &after[len..];
    }
    Some(Cow::Owned(text))
}

#[inline]
pub fn cells(row: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    row.split(|&byte| byte == b'\t')
}

#[inline]
pub fn width(row: &[u8]) -> usize {
    1 + bytecount::count(row, b'\t')
}

/// Column names as a header row, without its line break.
pub fn join_names(names: &[String]) -> String {
    let cell = |name: &String| {
        let mut cell = Vec::new();
        escape(name.as_bytes(), &mut cell);
        cell.to_str_lossy().into_owned()
    };
    names.iter().map(cell).collect::<Vec<_>>().join("\t")
}

pub fn split_names(header: &[u8]) -> Vec<String> {
    cells(header)
        .map(|cell| unescape(cell).unwrap_or_default().to_str_lossy().into_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nul_is_escaped_so_that_no_digit_joins_it() {
        for (text, expected) in [("a\0", r"a\0"), ("\x008\t", r"\08\t"), ("\x0000", r"\00000")] {
            let mut cell = Vec::new();
            escape(text.as_bytes(), &mut cell);
            assert_eq!(cell.as_bstr(), expected);
            assert_eq!(check_escapes(&cell), Ok(()));
            assert_eq!(unescape(&cell).unwrap().as_bstr(), text);
        }
    }

    #[test]
    fn only_the_escapes_that_we_write_pass() {
        assert_eq!(check_escapes(b"\\N\ta\\\\U\\n\t\\N"), Ok(()));
        for row in [r"C:\Users", r"a\N", r"\No", r"end\", r"\012"] {
            assert!(check_escapes(row.as_bytes()).is_err(), "{row}");
        }
    }
}
