//! The TSV that passes between tools.

use std::borrow::Cow;

use bstr::ByteSlice;

pub const NULL: &[u8] = b"\\N";

#[inline]
pub fn escape(text: &[u8], out: &mut Vec<u8>) {
    howdah_scan::escape(
        text,
        out,
        |block| block.between(b'\t', b'\r') | block.is(b'\\'),
        escape_byte,
    );
}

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

/// A cell's text, or `None` for null. A backslash that starts no escape stands for itself.
pub fn unescape(cell: &[u8]) -> Option<Cow<'_, [u8]>> {
    if cell == NULL {
        return None;
    }
    if !cell.contains(&b'\\') {
        return Some(Cow::Borrowed(cell));
    }
    let mut text = Vec::with_capacity(cell.len());
    let mut rest = cell;
    while let Some(&first) = rest.first() {
        let (byte, len) = match rest {
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b'\\', ..] => (b'\\', 2),
            _ => (first, 1),
        };
        text.push(byte);
        rest = &rest[len..];
    }
    Some(Cow::Owned(text))
}

#[inline]
pub fn cells(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    row.split(|&byte| byte == b'\t')
}

#[inline]
pub fn width(row: &[u8]) -> usize {
    1 + row.iter().filter(|&&byte| byte == b'\t').count()
}

/// Splits a row after its first `count` cells. The rest keeps its leading tab.
#[inline]
pub fn split_after(row: &[u8], count: usize) -> Option<(&[u8], &[u8])> {
    let mut lengths = cells(row).map(<[u8]>::len);
    let with_tabs = (0..count).try_fold(0, |sum, _| Some(sum + lengths.next()? + 1))?;
    Some(row.split_at(with_tabs.saturating_sub(1)))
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
