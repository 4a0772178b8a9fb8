//! One row, split into cells.

use std::borrow::Cow;

use bstr::ByteSlice;
use howdah_record::{Output, tsv};

pub struct Row<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) ends: &'a [usize],
    pub(crate) form: Form<'a>,
    pub(crate) nulls: &'a [String],
    /// The row as written, without its line break.
    pub text: &'a [u8],
}

#[derive(Clone, Copy)]
pub enum Form<'a> {
    /// The bytes still have their delimiters, and these quotes.
    Raw(Option<u8>),
    /// The bytes are the cells' own, and this is how each was written.
    Decoded(&'a [Writing]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writing {
    Plain,
    Escaped,
    Quoted,
    /// Text follows its closing quote, so it is kept as typed.
    Stray,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// The cell without its outer quotes, and the quote mark if it is still doubled inside.
    #[inline(always)]
    fn body(&self, index: usize) -> (&'a [u8], Option<u8>) {
        let gap = usize::from(matches!(self.form, Form::Raw(_)));
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before] + gap);
        match (self.form, &self.bytes[start..self.ends[index]]) {
            (Form::Raw(Some(quote)), [first, body @ .., _]) if *first == quote => {
                (body, howdah_scan::any(body, |block| block.is(quote)).then_some(quote))
            }
            (_, body) => (body, None),
        }
    }

    pub(crate) fn writing(&self, index: usize) -> Writing {
        match self.form {
            Form::Decoded(writings) => writings[index],
            Form::Raw(quote) => {
                let start = index.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
                if quote == Some(self.bytes[start]) { Writing::Quoted } else { Writing::Plain }
            }
        }
    }

    pub(crate) fn has(&self, writing: Writing) -> bool {
        (0..self.width()).any(|index| self.writing(index) == writing)
    }

    #[inline]
    fn is_null(&self, index: usize) -> bool {
        let is_marked = |null: &String| {
            null.as_bytes() == self.body(index).0 && self.writing(index) == Writing::Plain
        };
        index >= self.width() || self.nulls.iter().any(is_marked)
    }

    #[inline]
    pub(crate) fn cell(&self, index: usize) -> Cow<'a, [u8]> {
        match self.body(index) {
            (body, Some(quote)) => Cow::Owned(body.replace([quote; 2], [quote])),
            (body, None) => Cow::Borrowed(body),
        }
    }

    /// `None` for null, which a cell past the row's end is too.
    #[inline]
    pub fn value(&self, index: usize) -> Option<Cow<'a, [u8]>> {
        (!self.is_null(index)).then(|| self.cell(index))
    }

    #[inline]
    pub fn write_cell(&self, index: usize, out: &mut Output) {
        if self.is_null(index) {
            return out.null();
        }
        let Some(out) = out.escaped_cell() else { return out.cell(&self.cell(index)) };
        let (mut body, doubled) = self.body(index);
        while let Some(quote) = doubled.and_then(|quote| memchr::memchr(quote, body)) {
            tsv::escape(&body[..=quote], out);
            body = &body[quote + 2..];
        }
        tsv::escape(body, out);
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cow<'a, [u8]>> + Clone {
        (0..self.width()).map(|index| self.cell(index))
    }
}
