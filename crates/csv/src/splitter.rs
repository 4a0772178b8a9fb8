//! Splitting one row into cells: the general path, and the choice of the fast one.

use howdah_record::{Ahead, Error, Result, Route};

use crate::row::{Form, Row, Writing};
use crate::{Escape, Layout, vector};

pub struct Splitter {
    pub delimiter: Vec<u8>,
    pub quote: Option<u8>,
    pub escape: Escape,
    trims: bool,
    nulls: Vec<String>,
    may_be_fast: bool,
    cells: Vec<u8>,
    ends: Vec<usize>,
    writings: Vec<Writing>,
}

impl Splitter {
    pub fn new(layout: &Layout, delimiter: &str, route: Route) -> Self {
        Self {
            delimiter: delimiter.into(),
            quote: layout.quote.unwrap_or(Some(b'"')),
            escape: layout.escape.unwrap_or_default(),
            trims: layout.trims,
            nulls: layout.nulls.clone(),
            may_be_fast: route == Route::Vector && delimiter.len() == 1 && !layout.trims,
            cells: Vec::new(),
            ends: Vec::new(),
            writings: Vec::new(),
        }
    }

    /// The row that `bytes` starts with, and its length with its line break. `None` asks for more.
    /// Cells past `widest` are not kept.
    #[inline]
    pub fn split<'a>(
        &'a mut self,
        bytes: &'a [u8],
        ahead: Ahead,
        widest: usize,
    ) -> Result<Option<(Row<'a>, usize)>> {
        // With a bound on the bytes, a row of nothing but delimiters cannot fill the memory.
        let in_reach = &bytes[..bytes.len().min(1 << 20)];
        let (cells, form, end) = if self.may_be_fast
            && let Some(end) =
                vector::split(in_reach, self.delimiter[0], self.quote, &mut self.ends)
            && self.escape.mark().is_none_or(|mark| memchr::memchr(mark, &bytes[..end]).is_none())
        {
            self.ends.truncate(widest);
            (bytes, Form::Raw(self.quote), end)
        } else {
            match self.decode(bytes, widest) {
                Some(end) => (&self.cells[..], Form::Decoded(&self.writings), end),
                None if ahead != Ahead::Nothing => return Ok(None),
                None => return Err(never_closed()),
            }
        };
        let row =
            Row { bytes: cells, ends: &self.ends, form, nulls: &self.nulls, text: &bytes[..end] };
        Ok(past_line_break(bytes, end, ahead).map(|len| (row, len)))
    }

    /// Gives where the row's line break is, or the end of the bytes. `None` if a quote stays open.
    #[inline(never)]
    fn decode(&mut self, bytes: &[u8], widest: usize) -> Option<usize> {
        self.cells.clear();
        self.ends.clear();
        self.writings.clear();
        let mut at = 0;
        loop {
            let kept = self.cells.len();
            let (end, writing) = self.cell(bytes, at)?;
            if self.ends.len() < widest {
                self.ends.push(self.cells.len());
                self.writings.push(writing);
            } else {
                self.cells.truncate(kept);
            }
            if !self.is_delimiter(&bytes[end..]) {
                return Some(end);
            }
            at = end + self.delimiter.len();
        }
    }

    #[inline]
    fn is_delimiter(&self, bytes: &[u8]) -> bool {
        bytes.first() == self.delimiter.first()
            && (self.delimiter.len() == 1 || bytes.starts_with(&self.delimiter))
    }

    /// Appends the cell at `at`, and gives where it ends.
    #[inline]
    fn cell(&mut self, bytes: &[u8], at: usize) -> Option<(usize, Writing)> {
        let (start, kept) = (self.past_padding(bytes, at), self.cells.len());
        let Some(quote) = self.quote.filter(|quote| bytes.get(start) == Some(quote)) else {
            return Some(self.bare_text(bytes, start));
        };
        let closed = self.quoted_text(bytes, start + 1, quote)?;
        let end = self.past_padding(bytes, closed);
        if matches!(bytes.get(end), None | Some(b'\n' | b'\r')) || self.is_delimiter(&bytes[end..])
        {
            return Some((end, Writing::Quoted));
        }
        self.cells.truncate(kept);
        self.cells.extend_from_slice(&bytes[start..closed]);
        Some((self.bare_text(bytes, closed).0, Writing::Stray))
    }

    #[inline]
    fn past_padding(&self, bytes: &[u8], mut at: usize) -> usize {
        while self.trims
            && matches!(bytes.get(at), Some(b' ' | b'\t'))
            && !self.is_delimiter(&bytes[at..])
        {
            at += 1;
        }
        at
    }

    /// Appends the text up to the closing quote, and gives the place after that.
    #[inline]
    fn quoted_text(&mut self, bytes: &[u8], mut at: usize, quote: u8) -> Option<usize> {
        loop {
            let len = memchr::memchr2(quote, self.escape.mark().unwrap_or(quote), &bytes[at..])?;
            self.cells.extend_from_slice(&bytes[at..at + len]);
            at += len;
            if bytes[at] != quote {
                at += self.special(&bytes[at..]);
            } else if bytes.get(at + 1) == Some(&quote) {
                self.cells.push(quote);
                at += 2;
            } else {
                return Some(at + 1);
            }
        }
    }

    #[inline]
    fn bare_text(&mut self, bytes: &[u8], mut at: usize) -> (usize, Writing) {
        let (first, mut writing) = (self.delimiter[0], Writing::Plain);
        let mark = self.escape.mark().unwrap_or(first);
        let is_stop = |&byte: &u8| byte == first || byte == mark || byte == b'\n' || byte == b'\r';
        loop {
            let len = bytes[at..].iter().position(is_stop).unwrap_or(bytes.len() - at);
            let text = &bytes[at..at + len];
            at += len;
            if matches!(bytes.get(at), None | Some(b'\n' | b'\r'))
                || self.is_delimiter(&bytes[at..])
            {
                self.cells.extend_from_slice(if self.trims { text.trim_ascii_end() } else { text });
                return (at, writing);
            }
            self.cells.extend_from_slice(text);
            let taken = self.special(&bytes[at..]);
            (at, writing) = (at + taken, if taken > 1 { Writing::Escaped } else { writing });
        }
    }

    /// Appends what the escape that `bytes` starts with stands for, or else just their first byte.
    /// Gives how many that took.
    fn special(&mut self, bytes: &[u8]) -> usize {
        let is_special =
            |byte| Some(byte) == self.quote || [self.delimiter[0], b'\n', b'\r'].contains(&byte);
        let decoded = self.escape.decode(&bytes[1..], is_special);
        let (byte, len) =
            decoded.filter(|_| self.escape.mark() == Some(bytes[0])).unwrap_or((bytes[0], 0));
        self.cells.push(byte);
        1 + len
    }
}

#[cold]
fn never_closed() -> Error {
    Error::data("a quote that is never closed")
        .advise(r"give --quote none if quotes are just text, or --escape '\' if that escapes them")
}

/// The place after the line break at `at`, if there is one. `None` asks for more.
#[inline]
pub fn past_line_break(bytes: &[u8], at: usize, ahead: Ahead) -> Option<usize> {
    match &bytes[at..] {
        [] | [b'\r'] if ahead != Ahead::Nothing => None,
        [] => Some(at),
        [b'\r', b'\n', ..] => Some(at + 2),
        _ => Some(at + 1),
    }
}

/// Where the blank line, or the row of bare delimiters, that `bytes` starts with ends. That is how
/// a spreadsheet saves an empty row. `filler` gives the length of what may stand in one, or 0.
#[inline]
pub fn empty_row_end(bytes: &[u8], filler: impl Fn(&[u8]) -> usize) -> Option<usize> {
    let mut at = 0;
    while !matches!(bytes.get(at), None | Some(b'\n' | b'\r')) {
        at += Some(filler(&bytes[at..])).filter(|&len| len > 0)?;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    fn values(layout: &Layout, delimiter: &str, text: &str) -> String {
        let mut splitter = Splitter::new(layout, delimiter, Route::General);
        let (row, _) = splitter.split(text.as_bytes(), Ahead::Nothing, 9).unwrap().unwrap();
        let shown =
            |index| row.value(index).map_or("∅".into(), |it| it.to_str_lossy().into_owned());
        (0..row.width()).map(shown).collect::<Vec<_>>().join("¦")
    }

    #[test]
    fn text_after_a_closing_quote_keeps_all_the_quotes() {
        let row = r#""a,""b""","a,""b""" c,5" d,"#;
        assert_eq!(values(&Layout::default(), ",", row), r#"a,"b"¦"a,""b""" c¦5" d¦"#);
    }

    #[test]
    fn an_escape_before_an_ordinary_letter_is_text() {
        let escape = Some(Escape::Char(b'\\'));
        let layout = Layout { escape, nulls: vec![r"\N".into()], ..Layout::default() };
        assert_eq!(values(&layout, ",", r#""5\"",a\,b,C:\dir,\N,\\N"#), r#"5"¦a,b¦C:\dir¦∅¦\N"#);
    }

    #[test]
    fn trimming_stops_at_quotes_and_at_a_long_delimiter() {
        let layout = Layout { trims: true, ..Layout::default() };
        assert_eq!(values(&layout, "::", r#" a: b ::  " c " ::"#), "a: b¦ c ¦");
    }

    #[test]
    fn each_dialect_has_its_own_tab() {
        let of = |escape| Layout::default().in_dialect(escape);
        assert_eq!(values(&of(Escape::Tsv), "\t", "a\\tb\t\\N\t\"\\0"), "a\tb¦∅¦\"\0");
        assert_eq!(values(&of(Escape::Hive), "\t", "a\\\tb\\n\t\\N\t\\t"), "a\tb\n¦∅¦t");
    }
}
