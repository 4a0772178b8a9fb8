//! JSON records as rows.

mod source;

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use howdah_json::{Picker, Record, RecordSink, raw};
use howdah_record::{
    Clash, Error, Finding, Lack, MOST_COLUMNS, MOST_NAME_BYTES, Output, Result, Severity, quote,
};
use source::{JsonSource, KEY_FIELD, Lookup};

use crate::absence::Absences;
use crate::field::Field;
use crate::path::Rules;
use crate::projection::{Projection, Request};
use crate::syntax::{Hop, Syntax};
use crate::whence::Whence;

pub struct JsonRows {
    request: Request,
    projection: Projection,
    picker: Picker,
    lookups: Vec<Lookup>,
    /// Without `-f`: the first record's keys, each with its index.
    keys: Option<HashMap<Vec<u8>, usize>>,
    key_spans: Vec<Range<usize>>,
    absences: Absences,
    whence: Whence,
    /// Every field is a member's name, which only an object can have.
    needs_objects: bool,
    /// The dotted names under which the fields lie.
    needs: Vec<String>,
}

impl JsonRows {
    pub fn new(request: Request) -> Result<Self> {
        let projection = Projection::new(&request, Syntax::Json, &[])?;
        let mut picker = Picker::default();
        let lookups =
            projection.fields.iter().map(|field| Lookup::new(field, &mut picker)).collect();
        let mut roots = projection.fields.iter().filter(|field| field.list.is_none());
        let is_member = |field: &Field| matches!(field.path.hops.first(), Some(Hop::Name(name)) if name != "#text" && name != KEY_FIELD);
        let needs_objects = roots.clone().all(is_member) && roots.any(|field| !field.is_optional);
        let stem = |field: &Field| {
            let names = field.path.leading_names();
            let len =
                names.iter().position(|name| *name == "#text").map_or(names.len(), |at| at + 1);
            names[..len].join(".")
        };
        let needs = projection.fields.iter().filter(|it| it.list.is_none()).map(stem).collect();
        projection.is_seeking.set(true);
        let (keys, key_spans, absences, whence) = Default::default();
        Ok(Self {
            request,
            projection,
            picker,
            lookups,
            keys,
            key_spans,
            absences,
            whence,
            needs_objects,
            needs,
        })
    }

    /// A row of nulls, or one of lists, would hide that the records are not where they seem.
    #[cold]
    fn check_lone_value(&self, record: &[u8]) -> Result<()> {
        let is_dotted = |field: &Field| matches!(field.path.rules, Rules::Lenient);
        let advice = match raw::elements(record).next() {
            // `xml2json --unwrap` writes an empty element so.
            _ if matches!(record, b"\"\"" | b"[]") => return Ok(()),
            Some([b'{' | b'[', ..]) => return Ok(()),
            _ if raw::is_array(record) && !self.projection.fields.iter().any(is_dotted) => {
                return Ok(());
            }
            Some(_) => "for a list of records give --records '$[*]'",
            None => {
                "--prefix NAME reads a key before each object, and --optional allows the absence"
            }
        };
        Err(Error::data(format!("{} is no object, so it has no fields", quote(record)))
            .advise(advice))
    }

    #[cold]
    fn adopt_keys(&mut self, record: &[u8], out: &mut Output) -> Result<()> {
        let (mut keys, mut names, mut name_bytes) = (HashMap::new(), Vec::new(), 0);
        for (key, _) in raw::members(record) {
            name_bytes += key.len();
            if names.len() == MOST_COLUMNS || name_bytes > MOST_NAME_BYTES {
                let problem = format!(
                    "keys past the limit of {MOST_COLUMNS} columns or {MOST_NAME_BYTES} bytes"
                );
                return Error::refusal(problem, "if its keys are data, give --records '$.*'");
            }
            let name = key.to_str().map_err(|_| Error::not_utf8())?.to_owned();
            keys.entry(key.into_owned()).or_insert_with(|| {
                names.push(name);
                names.len() - 1
            });
        }
        self.projection = Projection::new(&self.request, Syntax::Json, &names)?;
        self.projection.is_seeking.set(true);
        let lookup = |field: &Field| {
            let leaf = field.key.filter(|_| field.list.is_none());
            Lookup { nodes: leaf.into_iter().collect(), leaf }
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
            let earlier =
                std::mem::replace(&mut self.key_spans[*index], start..start + value.len());
            if !earlier.is_empty() && record[earlier] != *value {
                let field = self.projection.plain_field(*index);
                field.inspect(|&field| self.projection.fields[field].was_repeated.set(true));
            }
        }
        Ok(())
    }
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
        let record = if self.request.fields.is_empty() {
            self.place_keys(record.text, out)?;
            Record { picked: Some(&self.key_spans), ..record }
        } else {
            if self.needs_objects && !raw::is_object(record.text) {
                self.check_lone_value(record.text)?;
            }
            record
        };
        let start = out.bytes.len();
        let source = JsonSource {
            record,
            fields: &self.projection.fields,
            lookups: &self.lookups,
            whence: &self.whence,
        };
        self.projection.write_rows(&source, out)?;
        if self.projection.is_seeking.get() {
            self.absences.has_rows |= out.bytes.len() != start;
            self.absences.study(&self.projection.fields, record.text);
        }
        Ok(())
    }

    fn wants_keys(&self) -> bool {
        self.projection.fields.iter().any(|field| field.path.text == KEY_FIELD)
    }

    fn name_file(&mut self, path: Option<&str>) {
        self.whence.set(path);
    }

    /// While a field is lacking, the other members may show that it is misspelt.
    fn needs(&self) -> Option<&[String]> {
        (!self.request.fields.is_empty() && !self.projection.is_seeking.get())
            .then_some(&self.needs)
    }

    fn take_lacks(&mut self) -> Vec<Lack> {
        self.projection.is_seeking.set(true);
        self.absences.take_lacks(&self.projection.fields)
    }

    fn findings(&self) -> Vec<Finding> {
        let fields = &self.projection.fields;
        let repeat = |field: &Field| {
            let subject = format!("a key of {} is twice in one object", quote(&field.path.text));
            let message = format!("{subject}; the last value counts, and the others are left out");
            Finding { subject, message, severity: Severity::Warn }
        };
        let repeats = fields.iter().filter(|field| field.was_repeated.get()).take(100).map(repeat);
        self.absences
            .findings(fields)
            .into_iter()
            .chain(repeats)
            .chain(self.projection.path_findings(&self.whence))
            .collect()
    }

    fn clashes(&self) -> Vec<Clash> {
        let clash = |index: usize| {
            let name = &self.projection.fields[index].path.text;
            let advice = match name.starts_with('$') {
                true => "json-profile lists the names".into(),
                false => format!("did you mean {}?", quote(format!("{name}.#text"))),
            };
            let name = quote(name);
            Clash {
                warning: format!(
                    "the field {name} is text in some records and an object in others; {advice}"
                ),
                seen: self.projection.fields[index].shapes(),
            }
        };
        let named = if self.request.fields.is_empty() { 0 } else { self.projection.names.len() };
        (0..named).filter_map(|column| self.projection.plain_field(column)).map(clash).collect()
    }
}
