//! Records mostly differ only in their texts. One whose markup is byte for byte that of an earlier
//! one needs no parsing, and has the same JSON round its texts.
//!
//! A template is learnt by converting a record a second time, with a mark in place of each text.
//! So nothing here knows the rules of XML's structure, or what the options do to it.

use std::ops::Range;

use howdah_scan::{STRIDE, Stride};

use super::Converter;
use super::places::Treatment;
use super::texts::plain_end;

/// Templates are learnt from so many bytes of records, which bounds their memory and their cost.
const LEARNT_BYTES: usize = 1 << 20;
/// After so many bytes that fitted none, the input has changed, and learning starts afresh.
const MISSED_BYTES: usize = 64 * LEARNT_BYTES;
const MOST_ALTERNATIVES: usize = 12;
/// JSON never has this byte. The number of the text follows it, in one byte.
pub const MARK: u8 = 0;
const NONE: usize = usize::MAX;

/// A text that is not empty.
pub struct Slot {
    pub span: Range<usize>,
    pub treatment: Treatment,
}

/// Bytes that are quick to compare and to copy if they are few.
struct Literal {
    head: Stride,
    bytes: Box<[u8]>,
}

/// The markup between two texts. These form a tree, in which records share how they begin.
struct Markup {
    literal: Literal,
    /// The first that may come after the next text, and the next that may stand in this one's place.
    next: usize,
    alternative: usize,
    /// What ends the next text, which is `<` or a quote. `None` at the end of the record.
    closer: Option<u8>,
    /// At the end of the record: its JSON, when that is whole and when it is narrowed.
    json: [Option<Box<[Piece]>>; 2],
}

/// JSON, and the number of the text that follows it unless it is the last.
struct Piece(Literal, Option<(usize, Treatment)>);

#[derive(Default)]
pub struct Templates {
    /// The first is empty, and the starts of the records come next after it.
    markups: Vec<Markup>,
    /// Where the current record's texts lie: in it, or else in `decoded`.
    texts: Vec<(Range<usize>, bool)>,
    decoded: Vec<u8>,
    missed_bytes: usize,
}

impl Literal {
    fn new(bytes: &[u8]) -> Self {
        let head: [u8; STRIDE] = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
        Self { head: Stride::load(&head, 0).expect("that is its size"), bytes: bytes.into() }
    }

    #[inline(always)]
    fn is_at(&self, near: Stride, bytes: &[u8], at: usize) -> bool {
        let same = near.common_len(self.head);
        same >= self.bytes.len() || same == STRIDE && bytes[at..].starts_with(&self.bytes)
    }

    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>) {
        match self.bytes.len() {
            len @ ..=STRIDE => self.head.append(len, out),
            _ => out.extend_from_slice(&self.bytes),
        }
    }
}

impl Templates {
    /// Converts the element that the bytes start with, and gives its length.
    #[inline]
    pub fn record(&mut self, converter: &mut Converter) -> Option<usize> {
        let start = converter.out.len();
        let len = match self.fill(converter) {
            Some(len) => len,
            None => {
                converter.out.truncate(start);
                let len = converter.record()?;
                self.note_miss(converter, len);
                len
            }
        };
        simdutf8::basic::from_utf8(&converter.bytes[..len]).ok().map(|_| len)
    }

    /// Finds the record's texts, and gives its last markup and its length.
    #[inline(never)]
    fn fit(&mut self, converter: &mut Converter) -> Option<(usize, usize)> {
        let (markups, bytes) = (&self.markups[..], converter.bytes);
        let (mut index, mut at) = (markups.first()?.next, 0);
        self.texts.clear();
        self.decoded.clear();
        loop {
            let (near, mut markup) = (Stride::load(bytes, at)?, markups.get(index)?);
            while !markup.literal.is_at(near, bytes, at) {
                index = markup.alternative;
                markup = markups.get(index)?;
            }
            at += markup.literal.bytes.len();
            let Some(closer) = markup.closer else { return Some((index, at)) };
            let (text, end) = match plain_end(bytes, at, closer) {
                Some(end) => ((at..end, false), end),
                None => {
                    let start = self.decoded.len();
                    let end = converter.decode(at, closer, &mut self.decoded)?;
                    ((start..self.decoded.len(), true), end)
                }
            };
            (!text.0.is_empty()).then(|| self.texts.push(text))?;
            (index, at) = (markup.next, end);
        }
    }

    #[inline(never)]
    fn fill(&mut self, converter: &mut Converter) -> Option<usize> {
        let (last, len) = self.fit(converter)?;
        for Piece(json, text) in
            self.markups[last].json[usize::from(converter.is_narrowed)].as_ref()?
        {
            json.write(converter.out);
            let Some((number, treatment)) = *text else { break };
            let (span, is_decoded) = self.texts[number].clone();
            let (from, start) =
                (if is_decoded { &self.decoded } else { converter.bytes }, converter.out.len() - 1);
            howdah_scan::append(&from[span.start..], span.len(), converter.out);
            // A text that comes to nothing may have no member.
            (!converter.end_string(treatment, start)?).then_some(())?;
        }
        Some(len)
    }

    #[inline(never)]
    fn note_miss(&mut self, converter: &mut Converter, len: usize) {
        self.missed_bytes += len;
        if self.missed_bytes > MISSED_BYTES {
            *self = Self::default();
        } else if self.missed_bytes <= LEARNT_BYTES {
            let start = converter.out.len();
            converter.slots = Some(Vec::new());
            let marked = converter.record();
            let (json, slots) = (converter.out.split_off(start), converter.slots.take());
            if let Some((len, slots)) = marked.zip(slots) {
                self.learn(&converter.bytes[..len], &slots, &json, converter.is_narrowed);
            }
        }
    }

    fn learn(
        &mut self,
        record: &[u8],
        slots: &[Slot],
        json: &[u8],
        is_narrowed: bool,
    ) -> Option<()> {
        let pieces = pieces(json, slots)?;
        if self.markups.is_empty() {
            self.markups.push(Markup::new(b"", None));
        }
        let (mut last, mut at) = (0, 0);
        for Slot { span, .. } in slots {
            last = self.follow(last, &record[at..span.start], Some(record[span.end]))?;
            at = span.end;
        }
        last = self.follow(last, &record[at..], None)?;
        self.markups[last].json[usize::from(is_narrowed)] = Some(pieces);
        Some(())
    }

    /// The markup of these bytes after `before`, which is added if it is new.
    fn follow(&mut self, before: usize, bytes: &[u8], closer: Option<u8>) -> Option<usize> {
        let (mut previous, mut index) = (None, self.markups[before].next);
        for _ in 0..MOST_ALTERNATIVES {
            // `<a><b>` must be tried before `<a>`, which it starts with.
            match self.markups.get(index) {
                Some(known) if *known.literal.bytes == *bytes => return Some(index),
                Some(other) if !bytes.starts_with(&other.literal.bytes) => {
                    (previous, index) = (Some(index), other.alternative);
                }
                _ => {
                    return Some(self.insert(
                        before,
                        previous,
                        Markup { alternative: index, ..Markup::new(bytes, closer) },
                    ));
                }
            }
        }
        None
    }

    fn insert(&mut self, before: usize, previous: Option<usize>, markup: Markup) -> usize {
        let index = self.markups.len();
        self.markups.push(markup);
        match previous {
            Some(previous) => self.markups[previous].alternative = index,
            None => self.markups[before].next = index,
        }
        index
    }
}

impl Markup {
    fn new(bytes: &[u8], closer: Option<u8>) -> Self {
        Self {
            literal: Literal::new(bytes),
            next: NONE,
            alternative: NONE,
            closer,
            json: [None, None],
        }
    }
}

/// Cuts JSON at its marks.
fn pieces(mut json: &[u8], slots: &[Slot]) -> Option<Box<[Piece]>> {
    let (mut pieces, mut typed) = (Vec::new(), 0);
    while let Some(at) = memchr::memchr(MARK, json) {
        let number = usize::from(json[at + 1]);
        typed += usize::from(slots[number].treatment.wanted.is_some());
        pieces.push(Piece(Literal::new(&json[..at]), Some((number, slots[number].treatment))));
        json = &json[at + 2..];
    }
    pieces.push(Piece(Literal::new(json), None));
    // A text that is left out must still fit its type, which only writing it shows.
    (typed == slots.iter().filter(|slot| slot.treatment.wanted.is_some()).count())
        .then(|| pieces.into())
}
