//! JSON records as rows.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use bstr::ByteSlice;
use howdah_json::{Picker, Record, RecordSink, raw, text};
use howdah_record::{Clash, Error, Finding, Output, Result, Severity, columns, quote};

use crate::navigate;
use crate::path::{Rules, Syntax, dotted_name};
use crate::projection::{Field, Projection, Request, Source};
use crate::value::Value;

/// How many bytes of the first records are kept, to suggest names from.
const SAMPLE_BYTES: usize = 64 << 10;
const TEXT: u8 = 1;
const OBJECT: u8 = 2;

pub struct JsonRows {
    request: Request,
    projection: Projection,
    picker: Picker,
    lookups: Vec<Lookup>,
    /// Without `-f`: the first record's keys, each with its index.
    keys: Option<HashMap<Vec<u8>, usize>>,
    key_spans: Vec<Range<usize>>,
    sample: Vec<Vec<u8>>,
    sampled_bytes: usize,
    /// Every row so far may have been filtered out before its fields were looked for.
    has_rows: bool,
}

#[derive(Default)]
struct Lookup {
    /// Where the spans of the path's leading names are.
    nodes: Vec<usize>,
    /// The last of them, if the path is nothing but names.
    leaf: Option<usize>,
    shapes: Cell<u8>,
}

impl Lookup {
    fn new(field: &Field, picker: &mut Picker) -> Self {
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
        Self { nodes, leaf, ..Self::default() }
    }
}

impl JsonRows {
    pub fn new(request: Request) -> Result<Self> {
        let projection = Projection::new(&request, Syntax::Json, &[])?;
        let mut picker = Picker::default();
        let lookups =
            projection.fields.iter().map(|field| Lookup::new(field, &mut picker)).collect();
        let (key_spans, sample) = (Vec::new(), Vec::new());
        Ok(Self {
            request,
            projection,
            picker,
            lookups,
            keys: None,
            key_spans,
            sample,
            sampled_bytes: 0,
            has_rows: false,
        })
    }

    #[cold]
    fn adopt_keys(&mut self, record: &[u8], out: &mut Output) -> Result<()> {
        let (mut keys, mut names) = (HashMap::new(), Vec::new());
        for (key, _) in raw::members(record) {
            let name = key.to_str().map_err(|_| Error::not_utf8())?.to_owned();
            keys.entry(key.into_owned()).or_insert_with(|| {
                names.push(name);
                names.len() - 1
            });
        }
        self.projection = Projection::new(&self.request, Syntax::Json, &names)?;
        let lookup = |field: &Field| {
            let leaf = field.key.filter(|_| field.list.is_none());
            Lookup { nodes: leaf.into_iter().collect(), leaf, ..Lookup::default() }
        };
        self.lookups = self.projection.fields.iter().map(lookup).collect();
        self.keys = Some(keys);
        out.name_columns(&self.projection.names)
    }

    /// Without `-f`, every key must have a column.
    fn place_keys(&mut self, record: &[u8], out: &mut Output) -> Result<()> {
        if !raw::is_object(record) {
            return Err(Error::data(
                "a record that is not an object has no keys to be columns; give -f, such as -f '$'",
            ));
        }
        if self.keys.is_none() {
            self.adopt_keys(record, out)?;
        }
        let Some(keys) = &self.keys else { return Ok(()) };
        self.key_spans.clear();
        self.key_spans.resize(keys.len(), 0..0);
        for (key, value) in raw::members(record) {
            let index = keys.get(&*key).ok_or_else(|| {
                Error::data(format!(
                    "the key {} was not in the first record, so it has no column; list the columns \
                     with -f, as json-profile prints them",
                    quote(&key)
                ))
            })?;
            let start = value.as_ptr().addr() - record.as_ptr().addr();
            self.key_spans[*index] = start..start + value.len();
        }
        Ok(())
    }
}

fn absence(name: &str, known: &BTreeSet<String>) -> Finding {
    let dotted = name.strip_prefix("$.").unwrap_or(name);
    let subject = format!("the field {} is in no record", quote(name));
    let meant = columns::closest(dotted, known).filter(|meant| *meant != name);
    let message = format!("{subject}; {}", suggest(meant));
    Finding { subject, message, severity: Severity::WarnIfEverywhere }
}

fn suggest(meant: Option<&String>) -> String {
    meant.map_or("json-profile lists the names".into(), |meant| {
        format!("did you mean {}?", quote(meant))
    })
}

impl RecordSink for JsonRows {
    fn picker(&self) -> Picker {
        self.picker.clone()
    }

    fn start(&mut self, out: &mut Output) -> Result<()> {
        if self.request.fields.is_empty() {
            Ok(())
        } else {
            out.name_columns(&self.projection.names)
        }
    }

    #[inline]
    fn record(&mut self, record: Record, out: &mut Output) -> Result<()> {
        if self.sampled_bytes < SAMPLE_BYTES && record.text.len() < 16 * SAMPLE_BYTES {
            self.sampled_bytes += record.text.len();
            self.sample.push(record.text.into());
        }
        let record = if self.request.fields.is_empty() {
            self.place_keys(record.text, out)?;
            Record { picked: Some(&self.key_spans), ..record }
        } else {
            record
        };
        let start = out.bytes.len();
        let source = JsonSource { record, fields: &self.projection.fields, lookups: &self.lookups };
        self.projection.write_rows(&source, out)?;
        self.has_rows |= out.bytes.len() != start;
        Ok(())
    }

    fn findings(&self) -> Vec<Finding> {
        let mut known = BTreeSet::new();
        self.sample.iter().for_each(|record| gather_names("", record, &mut known));
        let was_sought = |index| {
            self.has_rows || (!self.sample.is_empty() && self.projection.is_tested_first(index))
        };
        let fields = self.projection.fields.iter().enumerate();
        let absent = fields.filter(|(index, field)| was_sought(*index) && !field.was_found.get());
        absent.map(|(_, field)| absence(&field.path.text, &known)).take(100).collect()
    }

    fn clashes(&self) -> Vec<Clash> {
        let clash = |(field, lookup): (&Field, &Lookup)| {
            let name = &field.path.text;
            let meant = Some(format!("{name}.#text")).filter(|_| !name.starts_with('$'));
            Clash {
                warning: format!(
                    "the field {} is text in some records and an object in others; {}",
                    quote(name),
                    suggest(meant.as_ref())
                ),
                seen: [TEXT, OBJECT].map(|shape| lookup.shapes.get() & shape != 0),
            }
        };
        let fields = self.projection.fields.iter().zip(&self.lookups);
        fields.filter(|(field, _)| field.key.is_none()).map(clash).collect()
    }
}

fn gather_names(parent: &str, value: &[u8], names: &mut BTreeSet<String>) {
    raw::elements(value).for_each(|element| gather_names(parent, element, names));
    for (name, child) in raw::members(value) {
        if names.len() < 2000 && parent.len() < 200 {
            let name = dotted_name(parent, &name.to_str_lossy());
            gather_names(&name, child, names);
            names.insert(name);
        }
    }
}

struct JsonSource<'a> {
    record: Record<'a>,
    fields: &'a [Field],
    lookups: &'a [Lookup],
}

impl<'a> JsonSource<'a> {
    #[inline]
    fn picked(&self, node: usize) -> Option<&'a [u8]> {
        self.record.text.get(self.record.picked?[node].clone()).filter(|value| !value.is_empty())
    }

    fn find(&self, index: usize) -> Option<Value<'a>> {
        let (mut from, mut hops_taken) = (self.record.text, 0);
        for &node in self.lookups[index].nodes.iter().filter(|_| self.record.picked.is_some()) {
            match self.picked(node) {
                Some(value) => (from, hops_taken) = (value, hops_taken + 1),
                None if raw::is_object(from) => return None,
                None => break,
            }
        }
        navigate::follow(&self.fields[index].path, hops_taken, from)
    }

    /// Where a field that is nothing but names lies, if the fast path found it.
    #[inline]
    fn leaf(&self, index: usize) -> Option<Range<usize>> {
        let span = self.record.picked?[self.lookups[index].leaf?].clone();
        (!span.is_empty()).then(|| {
            self.fields[index].was_found.set(true);
            span
        })
    }

    #[inline]
    fn note_shape(&self, index: usize, first: u8) {
        let shapes = &self.lookups[index].shapes;
        shapes.set(
            shapes.get() | (TEXT * u8::from(first == b'"')) | (OBJECT * u8::from(first == b'{')),
        );
    }
}

impl<'a> Source<'a> for JsonSource<'a> {
    fn value(&self, index: usize) -> Value<'a> {
        let field = &self.fields[index];
        let found = self
            .leaf(index)
            .map(|span| Value::from_json(&self.record.text[span]))
            .or_else(|| self.find(index));
        field.was_found.set(field.was_found.get() || found.is_some());
        found.unwrap_or_else(|| navigate::nothing(&field.path))
    }

    #[inline]
    fn write_cell(&self, index: usize, out: &mut Output) {
        if let Some(span) = self.leaf(index)
            && let Some(bytes) = out.escaped_cell()
        {
            self.note_shape(index, self.record.text[span.start]);
            return text::write_cell_at(self.record.text, span, bytes);
        }
        let value = self.value(index);
        if let Value::Json([first, ..]) = value {
            self.note_shape(index, *first);
        }
        value.write_cell(out);
    }
}
