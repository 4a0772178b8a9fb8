//! From a JSON value to nodes, in the shape that `xml2json` reads back. Every shape and preset is
//! written by this.

mod places;

use bstr::ByteSlice;
use howdah_json::{Cursor, Previous, raw, text};
use howdah_record::{Error, Result, check_utf8, quote};
use places::{Form, Role};
pub use places::{Places, Tag, Treatments};

use crate::well_formed::{Bindings, Checker};
use crate::{Charset, escape, markup};

const NIL: &[u8] = br#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true">"#;

pub fn utf8(name: &[u8]) -> Result<&str> {
    name.to_str().map_err(|_| Error::not_utf8())
}

/// The texts of a value that is one, or a list of them. Null has none.
pub fn texts<'a>(
    name: &'a str,
    value: &'a [u8],
) -> impl Iterator<Item = Result<std::borrow::Cow<'a, [u8]>>> {
    raw::elements(value).chain((!raw::is_array(value)).then_some(value)).filter_map(move |value| {
        if raw::is_object(value) || raw::is_array(value) {
            return Some(Err(Error::data(format!(
                "{} is nested, where XML needs text; flatten it with json2tsv",
                quote(name)
            ))));
        }
        text::of(value).map(Ok)
    })
}

/// The text of a value that must not repeat.
pub fn single_text<'a>(
    name: &'a str,
    value: &'a [u8],
) -> Result<Option<std::borrow::Cow<'a, [u8]>>> {
    let mut texts = texts(name, value);
    match (texts.next().transpose()?, texts.next()) {
        (text, None) => Ok(text),
        _ => Err(Error::data(format!("{} has several values, and can hold only one", quote(name)))),
    }
}

/// Writes the nodes of one record, each on a line of its own.
pub struct Nodes<'a> {
    pub places: &'a mut Places,
    pub cursor: Cursor<'a>,
    pub out: &'a mut Vec<u8>,
    pub charset: Charset,
    /// Counts the elements, in all records.
    pub elements: &'a mut u64,
    pub notes: Notes,
}

#[derive(Default)]
pub struct Notes {
    /// The attributes that came after some of their element's content, each with where it belongs.
    late: Vec<(usize, Vec<u8>)>,
    has_namespaces: bool,
    /// Some name has a slash, so the record must be nested first.
    pub has_paths: bool,
    /// How many of the record's keys have named elements.
    pub keys: usize,
}

impl Nodes<'_> {
    /// `element` is the place of the record's element. Without one, its keys name the elements.
    /// `bindings` are the root's, if there is a root to check against.
    pub fn record(&mut self, element: Option<usize>, bindings: Option<&Bindings>) -> Result<()> {
        let (start, mut previous) = (self.out.len(), Previous::default());
        match element {
            Some(place) => self.repeated(place, b"\n")?,
            None => {
                self.cursor.peek();
                self.cursor.enter();
                while let Some(place) = self.next_member(0, &mut previous)? {
                    self.notes.keys += 1;
                    self.repeated(place, b"\n")?;
                }
            }
        }
        if !self.notes.late.is_empty() {
            self.place_late_attributes(start);
        }
        check_utf8(&self.out[start..])?;
        if self.notes.has_namespaces {
            Checker::new(bindings).check_content(&self.out[start..], false)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn place_late_attributes(&mut self, start: usize) {
        let (written, mut copied) = (self.out.split_off(start), 0);
        self.notes.late.sort_by_key(|(at, _)| *at);
        for (at, attribute) in &self.notes.late {
            self.out.extend_from_slice(&written[copied..at - start]);
            self.out.extend_from_slice(attribute);
            copied = at - start;
        }
        self.out.extend_from_slice(&written[copied..]);
    }

    /// The place of the open object's next member that is not null.
    #[inline(always)]
    fn next_member(&mut self, parent: usize, previous: &mut Previous) -> Result<Option<usize>> {
        while let Some((name, known)) =
            self.places.all[parent].members.next(&mut self.cursor, previous)
        {
            if self.cursor.peek() == b'n' {
                self.cursor.scalar();
            } else if known.is_some() {
                return Ok(known);
            } else {
                self.notes.has_paths |= name.text().contains(&b'/');
                return self.places.add(parent, &name.text()).map(Some);
            }
        }
        Ok(None)
    }

    /// Writes an element for the next value, or for each in it if that is a list.
    #[inline(always)]
    fn repeated<const N: usize>(&mut self, place: usize, after: &[u8; N]) -> Result<()> {
        match self.cursor.peek() {
            b'n' => _ = self.cursor.scalar(),
            b'[' => {
                self.cursor.enter();
                while self.cursor.has_more() {
                    self.element(place)?;
                    self.out.extend_from_slice(after);
                }
            }
            _ => self.element(place).map(|()| self.out.extend_from_slice(after))?,
        }
        Ok(())
    }

    #[inline(always)]
    fn element(&mut self, place: usize) -> Result<()> {
        let own = &self.places.all[place];
        self.notes.has_namespaces |= own.has_namespace;
        own.tags[0].write(self.out);
        match self.cursor.peek() {
            b'{' => self.object(place)?,
            b'[' => return Err(self.fault(place, "is a list of lists, which XML has no form for")),
            // A null in a list keeps its place.
            b'n' => {
                self.cursor.scalar();
                self.out.pop();
                self.out.extend_from_slice(NIL);
            }
            _ => {
                let scalar = self.cursor.scalar().raw;
                self.text(place, scalar)?;
            }
        }
        self.places.all[place].tags[1].write(self.out);
        escape::check_size(self.out)
    }

    fn object(&mut self, place: usize) -> Result<()> {
        *self.elements += 1;
        let (number, mut previous, mut tag_end) =
            (*self.elements, Previous::default(), self.out.len() - 1);
        let (mut has_text, mut has_children) = (false, false);
        self.cursor.enter();
        while let Some(member) = self.next_member(place, &mut previous)? {
            let before = self.out.len();
            match self.places.all[member].role {
                Role::Element => {
                    self.repeated(member, b"")?;
                    has_children |= self.out.len() > before;
                }
                Role::Text => {
                    let scalar = self.single(member)?;
                    has_text |= scalar != b"\"\"";
                    self.text(place, scalar)?;
                }
                Role::Attribute if before == tag_end + 1 => {
                    self.out.pop();
                    self.attribute(member, number)?;
                    tag_end = self.out.len();
                    self.out.push(b'>');
                }
                Role::Attribute => {
                    self.attribute(member, number)?;
                    self.notes.late.push((tag_end, self.out.split_off(before)));
                }
            }
        }
        if has_text && has_children {
            let advice = "keep its markup with --raw NAME in both xml2json and xmlwrap, or its text alone with xml2json --text";
            return Err(self
                .fault(place, "has both text and elements, whose order is lost")
                .advise(advice));
        }
        Ok(())
    }

    #[inline(always)]
    fn attribute(&mut self, place: usize, element: u64) -> Result<()> {
        let (scalar, own) = (self.single(place)?, &mut self.places.all[place]);
        if std::mem::replace(&mut own.holder, element) == element {
            return Err(Error::data(format!(
                "the attribute {} twice in one element",
                quote(&own.name)
            )));
        }
        self.notes.has_namespaces |= own.has_namespace;
        own.tags[0].write(self.out);
        escape::write_json(scalar, true, self.out).map(|()| self.out.push(b'"'))
    }

    #[inline(always)]
    fn text(&mut self, element: usize, scalar: &[u8]) -> Result<()> {
        match self.places.all[element].form {
            Form::Escaped => escape::write_json(scalar, false, self.out),
            Form::Cdata => escape::write_cdata(&text::of(scalar).unwrap_or_default(), self.out),
            Form::Raw => {
                let xml = text::of(scalar).unwrap_or_default();
                self.notes.has_namespaces |= xml.contains(&b':');
                let written =
                    markup::write_content(utf8(&xml)?, true, None, self.charset, self.out);
                written.map_err(|error| {
                    error.about(format!("--raw {}", self.places.all[element].name))
                })
            }
        }
    }

    #[cold]
    fn fault(&self, place: usize, problem: &str) -> Error {
        Error::data(format!("{} {problem}", quote(&self.places.all[place].name)))
    }
}

impl<'a> Nodes<'a> {
    /// The next value, which must be a scalar or a list of at most one.
    #[inline(always)]
    fn single(&mut self, place: usize) -> Result<&'a [u8]> {
        let value = self.cursor.value();
        if !matches!(value[0], b'{' | b'[') {
            return Ok(value);
        }
        single_text(&self.places.all[place].name, value)?;
        Ok(raw::elements(value).find(|element| !raw::is_null(element)).unwrap_or(b"\"\""))
    }
}
