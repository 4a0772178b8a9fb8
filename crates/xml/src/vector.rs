//! The fast path: one pass from a plain record's bytes to its JSON, with no tree.
//!
//! It never explains. A fault, a comment, a repeat that is not adjacent, or the end of the bytes
//! gives `None`, and the general path then has the say.

mod places;
mod templates;
mod texts;

use std::ops::Range;

use howdah_json::text::{decode, escape_into};
use howdah_scan::{Block, is_space, skip_space};
pub use places::Places;
use places::{Id, Link, TOP, Treatment};
pub use templates::Templates;
use templates::{MARK, Slot};

use crate::options::{Options, Style};
use crate::shape::{Flattening, Scalar};
use crate::tree::Kind;

/// These bound the moves and the repeated text below, which would not be linear without them.
const DEPTH: usize = 32;
const MIXED_BYTES: usize = 1 << 20;

pub struct Converter<'a> {
    pub bytes: &'a [u8],
    pub out: &'a mut Vec<u8>,
    pub options: &'a Options,
    pub places: &'a mut Places,
    /// Holds a text while it is written anew.
    pub scratch: &'a mut Vec<u8>,
    /// The DOCTYPE may give HTML's entity names other meanings.
    pub has_own_entities: bool,
    /// What the next stage does not need is checked as ever, and then left out.
    pub is_narrowed: bool,
    /// While a template is learnt: the texts, each of which is written as a mark.
    pub slots: Option<Vec<Slot>>,
}

/// The JSON of an element that may have members.
struct Object {
    number: u64,
    /// Where it starts in the output.
    start: usize,
    /// Even if they have all been left out.
    has_members: bool,
}

impl Converter<'_> {
    /// Converts the element that the bytes start with, and gives its length. It may not be UTF-8.
    #[inline(never)]
    fn record(&mut self) -> Option<usize> {
        self.places.begin_record(self.options);
        let (place, at) = self.find((TOP, Link::FirstChild), 1)?;
        if !self.options.unwrap {
            self.out.push(b'{');
            self.places[place].write_key(self.out);
        }
        let len = self.element(place, at, 0)?;
        self.out.extend_from_slice(if self.options.unwrap { b"\n" } else { b"}\n" });
        Some(len)
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> Option<u8> {
        self.bytes.get(at).copied()
    }

    #[inline(always)]
    fn pair(&self, at: usize) -> Option<[u8; 2]> {
        self.bytes.get(at..at.wrapping_add(2))?.try_into().ok()
    }

    #[inline(always)]
    fn find(&mut self, link: (Id, Link), at: usize) -> Option<(Id, usize)> {
        self.places.find(link, self.bytes, at, self.options)
    }

    /// Writes the value of the element whose start tag has been read up to its name's end.
    #[inline(always)]
    fn element(&mut self, place: Id, at: usize, depth: usize) -> Option<usize> {
        let [closer, first] = self.pair(at)?;
        if closer == b'>'
            && first > b' '
            && first != b'<'
            && self.places[place].flattening.is_none()
        {
            let start = self.out.len();
            self.out.push(b'"');
            let end = self.text(at + 1)?;
            if self.byte(end + 1)? == b'/' {
                self.end_text(place, start, at + 1..end)?;
                return self.end_tag(place, end);
            }
            self.out.truncate(start);
        }
        self.compound(place, at, depth)
    }

    fn compound(&mut self, place: Id, at: usize, depth: usize) -> Option<usize> {
        let mut object = self.begin_object();
        let (content, is_empty) = self.attributes(place, at, &mut object)?;
        let end = match self.places[place].flattening {
            _ if is_empty => self.own_text(place, &object, content, |_| Some(content))?,
            Some(flattening) => self.own_text(place, &object, content, |this| {
                this.flattened(flattening, place, content, depth)
            })?,
            None => self.content(place, content, &mut object, depth)?,
        };
        if object.has_members {
            self.out.extend_from_slice(if self.out.len() == object.start { b"{}" } else { b"}" });
        }
        if is_empty { Some(end) } else { self.end_tag(place, end) }
    }

    #[inline(always)]
    fn begin_object(&mut self) -> Object {
        Object { number: self.places.begin_object(), start: self.out.len(), has_members: false }
    }

    /// Gives where the member starts in the output.
    #[inline(always)]
    fn begin_member(&mut self, place: Id, object: &mut Object) -> Option<usize> {
        self.places.note_key(place, object.number)?;
        let start = self.out.len();
        self.out.push(if start == object.start { b'{' } else { b',' });
        self.places[place].write_key(self.out);
        object.has_members |= self.places[place].is_kept[0];
        Some(start)
    }

    #[inline(always)]
    fn end_member(&mut self, place: Id, start: usize) {
        if !self.places[place].is_kept[usize::from(self.is_narrowed)] {
            self.out.truncate(start);
        }
    }

    /// Gives where the tag ends, and whether that also ends the element.
    #[inline(always)]
    fn attributes(
        &mut self,
        element: Id,
        mut at: usize,
        object: &mut Object,
    ) -> Option<(usize, bool)> {
        let mut link = (element, Link::FirstAttribute);
        while is_space(self.byte(at)?) {
            at = if self.byte(at + 1)? > b' ' { at + 1 } else { skip_space(self.bytes, at) };
            if matches!(self.byte(at)?, b'>' | b'/') {
                break;
            }
            let (place, name_end) = self.find(link, at)?;
            let [b'=', quote @ (b'"' | b'\'')] = self.pair(name_end)? else { return None };
            let member = self.begin_member(place, object)?;
            let start = self.out.len();
            self.out.push(b'"');
            at = self.attribute_value(name_end + 2, quote)?;
            self.end_text(place, start, name_end + 2..at)?;
            at += 1;
            self.end_member(place, member);
            link = (place, Link::Sibling);
        }
        match self.pair(at)? {
            [b'>', _] => Some((at + 1, false)),
            [b'/', b'>'] => Some((at + 2, true)),
            _ => None,
        }
    }

    /// Stops at the end tag.
    #[inline(always)]
    fn content(
        &mut self,
        place: Id,
        start: usize,
        object: &mut Object,
        depth: usize,
    ) -> Option<usize> {
        let (mut at, mut is_mixed) = (skip_space(self.bytes, start), false);
        if !matches!(self.pair(at)?, [b'<', second] if second != b'/' && second != b'!') {
            let before = self.out.len();
            let end = self.own_text(place, object, start, |this| this.text(start))?;
            if self.byte(end + 1)? == b'/' {
                return Some(end);
            }
            self.out.truncate(before);
            at = self.text_among_children(start, &mut is_mixed)?;
        }
        let end = self.children(place, at, at - start, object, &mut is_mixed, depth + 1)?;
        if is_mixed {
            (end <= MIXED_BYTES).then_some(())?;
            self.own_text(place, object, start, |this| this.all_text(place, start, depth))?;
        }
        Some(end)
    }

    /// Starts at the first child's `<`, which follows `gap` bytes, and stops at the end tag's.
    #[inline(always)]
    fn children(
        &mut self,
        parent: Id,
        at: usize,
        gap: usize,
        object: &mut Object,
        is_mixed: &mut bool,
        depth: usize,
    ) -> Option<usize> {
        let (mut place, mut at) =
            self.find((parent, Link::FirstChild), at + 1).filter(|_| depth < DEPTH)?;
        loop {
            let member = self.begin_member(place, object)?;
            let (value, mut is_array) = (self.out.len(), self.places[place].is_array);
            if is_array {
                self.out.push(b'[');
            }
            let next = loop {
                let end = self.element(place, at, depth)?;
                at = self.skip_gap(end, gap)?;
                if !matches!(self.pair(at)?, [b'<', second] if second != b'!') {
                    at = self.text_among_children(end, is_mixed)?;
                }
                if self.byte(at + 1)? == b'/' {
                    break None;
                }
                let (next, name_end) = self.find((place, Link::Sibling), at + 1)?;
                at = name_end;
                if next != place {
                    break Some(next);
                } else if !std::mem::replace(&mut is_array, true) {
                    self.out.insert(value, b'[');
                }
                self.out.push(b',');
            };
            if is_array {
                self.out.push(b']');
            }
            self.end_member(place, member);
            let Some(next) = next else { return Some(at) };
            place = next;
        }
    }

    /// Siblings mostly have the same white space before them. Testing for that length lets the
    /// CPU go on at once, where measuring it would make the CPU wait.
    #[inline(always)]
    fn skip_gap(&self, at: usize, likely: usize) -> Option<usize> {
        let spaces = u64::from(Block::load(self.bytes, at)?.is_space().bits());
        let is_likely = likely < howdah_scan::WIDTH && (spaces + 1) & !spaces == 1 << likely;
        Some(if is_likely { at + likely } else { skip_space(self.bytes, at) })
    }

    /// Checks a text without writing it, and notes if it is more than white space.
    #[inline(never)]
    fn text_among_children(&mut self, at: usize, is_mixed: &mut bool) -> Option<usize> {
        // The general path has the other styles' forms, and the markup that --raw adds to a text.
        (self.options.style == Style::Howdah && self.options.raw.0.is_empty()).then_some(())?;
        self.slots.is_none().then_some(())?;
        let start = self.out.len();
        let end = self.text(at)?;
        *is_mixed = *is_mixed || !decode(&self.out[start..]).trim_ascii().is_empty();
        self.out.truncate(start);
        Some(end)
    }

    /// Writes an element's text: as its value, or else as a member unless it is empty.
    #[inline(always)]
    fn own_text(
        &mut self,
        place: Id,
        object: &Object,
        at: usize,
        write: impl FnOnce(&mut Self) -> Option<usize>,
    ) -> Option<usize> {
        let member = self.out.len();
        if object.has_members {
            self.out.extend_from_slice(if member == object.start { b"{\"" } else { b",\"" });
            self.out.extend_from_slice(self.options.text_key().as_bytes());
            self.out.extend_from_slice(b"\":");
        }
        let start = self.out.len();
        self.out.push(b'"');
        let end = write(self)?;
        if self.end_text(place, start, at..end)? && object.has_members {
            // It may have an `xsi:nil`.
            self.places[place].treatment.wanted.is_none().then_some(())?;
            self.out.truncate(member);
        }
        Some(end)
    }

    /// Like [`end_string`](Self::end_string), for the text that the input has in `span`.
    #[inline(always)]
    fn end_text(&mut self, place: Id, start: usize, span: Range<usize>) -> Option<bool> {
        let treatment = self.places[place].treatment;
        let Some(slots) = self.slots.as_mut().filter(|_| !span.is_empty()) else {
            return self.end_string(treatment, start);
        };
        self.out.truncate(start + 1);
        self.out.extend([MARK, u8::try_from(slots.len()).ok()?]);
        slots.push(Slot { span, treatment });
        Some(false)
    }

    /// Ends the string that the output has from `start` on, and gives whether its text is empty.
    #[inline(always)]
    fn end_string(&mut self, treatment: Treatment, start: usize) -> Option<bool> {
        let text = &self.out[start + 1..];
        if treatment.is_reshaped && (treatment.wanted.is_some() || self.options.may_reshape(text)) {
            return self.reshape(treatment, start);
        }
        let is_empty = text.is_empty();
        self.out.push(b'"');
        Some(is_empty)
    }

    #[inline(never)]
    fn reshape(&mut self, treatment: Treatment, start: usize) -> Option<bool> {
        self.scratch.clear();
        self.scratch.extend_from_slice(&self.out[start + 1..]);
        self.out.truncate(start);
        let decoded = decode(self.scratch);
        let text = str::from_utf8(&decoded).ok()?;
        let (text, kind) = match treatment.is_attribute {
            true => (text, Kind::Attribute),
            false => (self.options.trimmed(text), Kind::Element),
        };
        let scalar = Scalar { text, kind, owner: "", wanted: treatment.wanted };
        self.options.write_scalar(scalar, self.out).ok().map(|()| text.is_empty())
    }

    #[inline(never)]
    fn flattened(&mut self, how: Flattening, place: Id, at: usize, depth: usize) -> Option<usize> {
        // For org.json, the string is a section of CDATA, which has rules of its own.
        (self.options.style != Style::OrgJson && self.slots.is_none()).then_some(())?;
        let start = self.out.len();
        let end = self.all_text(place, at, depth)?;
        if how == Flattening::Raw {
            self.out.truncate(start);
            escape_into(&self.bytes[at..end], self.out);
        }
        Some(end)
    }

    /// Writes the text at every depth of an element's content, and stops at its end tag.
    #[inline(never)]
    fn all_text(&mut self, parent: Id, mut at: usize, depth: usize) -> Option<usize> {
        let mut link = (parent, Link::FirstChild);
        loop {
            at = self.text(at)?;
            if self.byte(at + 1)? == b'/' {
                return Some(at);
            }
            let (place, name_end) = self.find(link, at + 1).filter(|_| depth < DEPTH)?;
            let mut object = self.begin_object();
            let (content, is_empty) = self.attributes(place, name_end, &mut object)?;
            self.out.truncate(object.start);
            (at, link) = (content, (place, Link::Sibling));
            if !is_empty {
                let end = self.all_text(place, content, depth + 1)?;
                at = self.end_tag(place, end)?;
            }
        }
    }

    /// Starts at a `</`.
    #[inline(always)]
    fn end_tag(&self, place: Id, at: usize) -> Option<usize> {
        let closer = self.places[place].name_at(self.bytes, at + 2)?;
        (self.byte(closer)? == b'>').then_some(closer + 1)
    }
}
