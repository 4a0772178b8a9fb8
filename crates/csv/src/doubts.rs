//! Rows that could as well have been written under other rules for quotes. Reading those by
//! RFC 4180 would merge rows or change values, with nothing to show for it.

use bstr::ByteSlice;
use howdah_record::{Ahead, Error, Result, Route, quote};

use crate::row::{Row, Writing};
use crate::splitter::Splitter;
use crate::{Escape, Layout};

pub struct Doubts<'a> {
    pub layout: &'a Layout,
    pub delimiter: &'a str,
    pub width: usize,
    /// The file is tab-separated, and its first row has no quotes, so it may not use any.
    pub may_be_unquoted: bool,
}

impl Doubts<'_> {
    #[inline(never)]
    pub fn check(&self, row: &Row) -> Result<()> {
        let has_stray = row.has(Writing::Stray);
        if !has_stray && !row.has(Writing::Quoted) {
            return Ok(());
        } else if self.layout.escape.is_none() && self.reads_with_backslashes(row.text) {
            let advice = r"give --escape '\' if it does, or --escape none if it is text";
            return Err(Error::data("a backslash may be escaping a quote").advise(advice));
        }
        let is_odd = self.may_be_unquoted || has_stray || row.width() != self.width;
        let problem = if self.layout.quote.is_some() || !is_odd {
            return Ok(());
        } else if self.has_only_full_lines(row.text) {
            "a quote joins lines that are each a full row".into()
        } else if let Some(cell) = needless_quotes(row).filter(|_| self.may_be_unquoted) {
            format!("the quotes round {} may be part of the value", quote(row.cell(cell)))
        } else {
            return Ok(());
        };
        Err(Error::data(problem)
            .advise(r#"give --quote none if quotes are just text, or --quote '"'"#))
    }

    /// Whether the text starts with a well-formed, full row if a backslash escapes.
    fn reads_with_backslashes(&self, text: &[u8]) -> bool {
        let Some(mark) = self.layout.quote.unwrap_or(Some(b'"')) else { return false };
        let is_escaped =
            |at: usize| text[..at].iter().rev().take_while(|&&it| it == b'\\').count() % 2 == 1;
        if !memchr::memchr_iter(mark, text).any(is_escaped) {
            return false;
        }
        let mut other = Splitter::new(self.layout, self.delimiter, Route::General);
        other.escape = Escape::Char(b'\\');
        let Ok(Some((row, _))) = other.split(text, Ahead::Nothing, self.width + 1) else {
            return false;
        };
        let holds_quote =
            |cell| row.writing(cell) == Writing::Quoted && row.cell(cell).contains(&mark);
        row.width() == self.width && !row.has(Writing::Stray) && (0..self.width).any(holds_quote)
    }

    fn has_only_full_lines(&self, text: &[u8]) -> bool {
        let mut lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
        let is_full = |line: &[u8]| 1 + line.find_iter(self.delimiter).count() >= self.width;
        lines.clone().nth(1).is_some() && lines.all(is_full)
    }
}

/// A cell that no program would have quoted, given that it left the header bare.
fn needless_quotes(row: &Row) -> Option<usize> {
    let needs_none = |text: &[u8]| {
        !text.is_empty() && text.trim_ascii() == text && text.find_byteset("\t\r\n\",;").is_none()
    };
    (0..row.width())
        .find(|&cell| row.writing(cell) == Writing::Quoted && needs_none(&row.cell(cell)))
}
