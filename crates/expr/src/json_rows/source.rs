//! Finds a field's value in a JSON record.

use std::ops::Range;

use howdah_json::{Picker, Record, raw, text};
use howdah_record::{Output, Result};

use crate::field::{Field, Presence};
use crate::navigate;
use crate::path::Rules;
use crate::rows::Source;
use crate::syntax::Hop;
use crate::value::Value;
use crate::whence::Whence;

/// The name of the member that a record is, or lies in.
pub const KEY_FIELD: &str = "#key";

pub struct Lookup {
    /// Where the spans of the path's leading names are.
    pub nodes: Vec<usize>,
    /// The last of them, if the path is nothing but names.
    pub leaf: Option<usize>,
}

impl Lookup {
    pub fn new(field: &Field, picker: &mut Picker) -> Self {
        let names = if field.list.is_none() { field.path.leading_names() } else { Vec::new() };
        let mut nodes = Vec::new();
        for (index, name) in names.iter().enumerate() {
            let parent = nodes.last().copied().unwrap_or(0);
            if let Rules::Lenient = field.path.rules {
                (index + 1..names.len())
                    .for_each(|last| picker.add_trap(parent, &names[index..=last].join(".")));
            }
            nodes.push(picker.add(parent, name));
        }
        let leaf = nodes.last().copied().filter(|_| nodes.len() == field.path.hops.len());
        Self { nodes, leaf }
    }
}

pub struct JsonSource<'a> {
    pub record: Record<'a>,
    pub fields: &'a [Field],
    pub lookups: &'a [Lookup],
    pub whence: &'a Whence,
}

impl<'a> JsonSource<'a> {
    #[inline]
    fn picked(&self, node: usize) -> Option<&'a [u8]> {
        self.record.text.get(self.record.picked?[node].clone()).filter(|value| !value.is_empty())
    }

    fn find(&self, index: usize) -> Result<Option<Value<'a>>> {
        let (mut from, mut hops_taken) = (self.record.text, 0);
        // An element with no `#text` may have text in its children, which `follow` looks into.
        let is_text = |hop: usize| matches!(self.fields[index].path.hops.get(hop), Some(Hop::Name(name)) if name == "#text");
        for &node in self.lookups[index].nodes.iter().filter(|_| self.record.picked.is_some()) {
            match self.picked(node) {
                Some(value) => (from, hops_taken) = (value, hops_taken + 1),
                None if raw::is_object(from) && !is_text(hops_taken) => return Ok(None),
                None => break,
            }
        }
        navigate::follow(&self.fields[index], hops_taken, from)
    }

    /// Where a field that is nothing but names lies, if the fast path found it.
    #[inline(always)]
    fn leaf(&self, index: usize) -> Option<Range<usize>> {
        let span = self.record.picked?[self.lookups[index].leaf?].clone();
        (!span.is_empty()).then(|| {
            self.fields[index].presence.set(Presence::Found);
            span
        })
    }
}

impl<'a> Source<'a> for JsonSource<'a> {
    #[inline(always)]
    fn plain(&self, index: usize) -> Option<&'a [u8]> {
        text::plain_at(self.record.text, self.leaf(index)?)
    }

    fn whence(&self) -> &'a Whence {
        self.whence
    }

    fn value(&self, index: usize) -> Result<Value<'a>> {
        let field = &self.fields[index];
        let found = match self.leaf(index) {
            Some(span) => Some(Value::from_json(&self.record.text[span])),
            None => self.find(index)?,
        };
        let key = || self.record.key.filter(|_| field.path.text == KEY_FIELD);
        let found = found.or_else(|| key().map(|key| Value::Text(key.into())));
        field.note(found.as_ref());
        Ok(found.unwrap_or_else(|| navigate::nothing(&field.path)))
    }

    #[inline]
    fn write_cell(&self, index: usize, out: &mut Output) -> Result<()> {
        if let Some(span) = self.leaf(index)
            && let Some(bytes) = out.escaped_cell()
        {
            self.fields[index].note_shape(self.record.text[span.start]);
            text::write_cell_at(self.record.text, span, bytes);
            return Ok(());
        } else if let Some(span) = self.leaf(index) {
            let value = &self.record.text[span];
            self.fields[index].note_shape(value[0]);
            out.formed_cell(if raw::is_null(value) {
                howdah_record::Cell::Null
            } else {
                howdah_record::Cell::Json(value)
            });
            return Ok(());
        }
        self.value(index).map(|value| value.write_cell(out))
    }
}
