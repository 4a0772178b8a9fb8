//! Leads each record through its shape, the node writer and the document.

use howdah_json::{Cursor, Record, RecordSink, raw};
use howdah_record::{Error, Finding, Kind, Output, Result};

use crate::nesting::nest;
use crate::node::{Nodes, Notes, Places, Treatments};
use crate::{Document, solr};

/// What a record becomes. A preset only rewrites the record's JSON.
#[derive(Clone, Debug)]
pub enum Shape {
    /// The content of an element of this name.
    Element(String),
    /// An object whose key names the element, as `xml2json` writes it.
    Keyed,
    /// With the element, `id` or `query`, for a value that has no key.
    SolrDelete(String),
    SolrAdd,
    Sitemap,
}

pub struct NodeWriter {
    pub(crate) shape: Shape,
    pub(crate) document: Document,
    /// No flag changes how a text is written.
    pub(crate) is_plain: bool,
    places: Places,
    elements: u64,
    /// Some record has had a name with a slash, so the others probably do.
    has_paths: bool,
    /// The record after nesting, and after its preset.
    nested: Vec<u8>,
    shaped: Vec<u8>,
}

impl NodeWriter {
    pub fn new(shape: Shape, document: Document, treatments: Treatments) -> Result<Self> {
        let is_plain = treatments.raw.is_empty() && treatments.cdata.is_empty();
        let (bindings, charset) = document.setting();
        if let Shape::Element(name) = &shape {
            let (places, out) = (&mut Places::new(Treatments::default(), charset), &mut Vec::new());
            let checked = places.add(0, name.as_bytes()).and_then(|place| {
                let (cursor, notes) = (Cursor::new(b"0"), Notes::default());
                Nodes { places, cursor, out, charset, elements: &mut 0, notes }
                    .record(Some(place), bindings)
            });
            checked.map_err(|error| error.with_kind(Kind::Usage).about("--element"))?;
        }
        let (places, nested, shaped) = (Places::new(treatments, charset), Vec::new(), Vec::new());
        Ok(Self {
            shape,
            document,
            is_plain,
            places,
            elements: 0,
            has_paths: false,
            nested,
            shaped,
        })
    }

    pub(crate) fn write(&mut self, record: &[u8], out: &mut Output) -> Result<()> {
        let (start, had_paths) = (out.bytes.len(), self.has_paths);
        let mut written = self.write_nodes(record, &mut out.bytes);
        if written.is_err() && self.has_paths != had_paths {
            out.bytes.truncate(start);
            written = self.write_nodes(record, &mut out.bytes);
        }
        written.and_then(|()| self.document.add(start, out))
    }

    fn write_nodes(&mut self, record: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let Self { shape, document, places, elements, has_paths, nested, shaped, .. } = self;
        let is_nested = *has_paths || matches!(shape, Shape::Sitemap) && raw::is_object(record);
        if is_nested {
            nested.clear();
            nest(record, nested)?;
        }
        let record = if is_nested { &nested[..] } else { record };
        shaped.clear();
        let (element, json) = match (&*shape, document.site()) {
            (Shape::Element(name), _) => (Some(&**name), record),
            (Shape::SolrDelete(name), _) => {
                solr::deletions(name, record, shaped).map(|()| (None, &**shaped))?
            }
            (Shape::SolrAdd, _) => {
                solr::document(record, shaped).map(|()| (Some("doc"), &**shaped))?
            }
            (_, Some(site)) => site.url(record, shaped).map(|()| (Some("url"), &**shaped))?,
            _ if raw::is_object(record) => (None, record),
            _ => return Err(needs_one_key()),
        };
        places.begin_record();
        let element = element.map(|name| places.child(0, name.as_bytes())).transpose()?;
        let ((bindings, charset), cursor) = (document.setting(), Cursor::new(json));
        let mut nodes = Nodes { places, cursor, out, charset, elements, notes: Notes::default() };
        let written = nodes.record(element, bindings);
        *has_paths |= nodes.notes.has_paths;
        let is_doubtful = written.is_err() || nodes.notes.keys != 1;
        if matches!(shape, Shape::Keyed) && is_doubtful && raw::members(record).count() != 1 {
            return Err(needs_one_key());
        }
        written
    }
}

fn needs_one_key() -> Error {
    Error::data("a record needs one key, its element's name; or name the element with --element")
}

impl RecordSink for NodeWriter {
    fn start(&mut self, out: &mut Output) -> Result<()> {
        self.document.start(out)
    }

    fn record(&mut self, record: Record, out: &mut Output) -> Result<()> {
        self.write(record.text, out)
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.document.finish(out)
    }

    fn findings(&self) -> Vec<Finding> {
        self.places.findings().chain(self.document.findings()).collect()
    }
}
