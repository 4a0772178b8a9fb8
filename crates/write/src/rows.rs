//! TSV rows become JSON objects, so that one writer of nodes serves every kind of input.

use howdah_json::{RecordSink, raw, text};
use howdah_record::lines::{Refusal, RowSink, Taken};
use howdah_record::{Error, Finding, Output, Result, Row, columns, quote, trailing_tab, tsv};

use crate::escape::check_long_text;
use crate::{NodeWriter, Shape};

pub struct RowNodes {
    writer: NodeWriter,
    /// The columns whose cells are JSON arrays, as `json2tsv` writes them.
    array_columns: Vec<String>,
    /// Each column's name, and whether it is one of those.
    columns: Option<Vec<(String, bool)>>,
    /// A lone column is read as lines are: whatever its name, and with blanks dropped.
    is_like_lines: bool,
    json: Vec<u8>,
}

impl RowNodes {
    pub fn new(writer: NodeWriter, array_columns: Vec<String>) -> Self {
        Self { writer, array_columns, columns: None, is_like_lines: false, json: Vec::new() }
    }

    /// For rows that nobody asked to be read as rows, but that an earlier stage wrote.
    pub fn like_lines(writer: NodeWriter) -> Self {
        Self { is_like_lines: true, ..Self::new(writer, Vec::new()) }
    }

    fn convert(&mut self, row: &[u8]) -> Result<()> {
        check_long_text(row)?;
        let json = &mut self.json;
        json.clear();
        let Some(columns) = &self.columns else {
            let cell = trailing_tab::strip(row);
            if cell.contains(&b'\t') {
                return Err(Error::usage("name the columns with --columns a,b,c or --has-header"));
            }
            write_cell(cell, json);
            return Ok(());
        };
        let mut opener = b'{';
        for ((name, is_array), cell) in columns.iter().zip(tsv::cells(row)) {
            json.push(std::mem::replace(&mut opener, b','));
            text::write_string(name.as_bytes(), json);
            json.push(b':');
            // A dotted name gives a lone match without brackets.
            match tsv::unescape(cell).filter(|text| *is_array && raw::is_array(text)) {
                Some(array) if raw::is_valid(array.trim_ascii()) => {
                    json.extend_from_slice(array.trim_ascii())
                }
                Some(text) => {
                    return Err(Error::data(format!(
                        "{name} is {}, which is not a JSON array",
                        quote(text)
                    )));
                }
                None => write_cell(cell, json),
            }
        }
        json.push(b'}');
        Ok(())
    }
}

fn write_cell(cell: &[u8], json: &mut Vec<u8>) {
    match tsv::unescape(cell) {
        Some(text) => text::write_string(&text, json),
        None => json.extend_from_slice(b"null"),
    }
}

impl RowSink for RowNodes {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        let arrays: Vec<_> = self
            .array_columns
            .iter()
            .map(|column| columns::find(column, names))
            .collect::<Result<_>>()?;
        // A lone column is the value itself, unless its name says which part it is.
        let is_bare = |names: &[String]| match (&self.writer.shape, names) {
            (Shape::Element(_) | Shape::SolrDelete(_), [_]) if self.is_like_lines => true,
            (Shape::SolrDelete(_), [name]) => name != "query" && arrays.is_empty(),
            (Shape::Element(element), [name]) => name == element && arrays.is_empty(),
            (Shape::Sitemap, [_]) => true,
            _ => false,
        };
        let named = names.filter(|names| !is_bare(names));
        self.columns = named.map(|names| {
            names.iter().cloned().zip((0..).map(|index| arrays.contains(&index))).collect()
        });
        self.writer.start(out)
    }

    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        let row = row.text();
        if self.is_like_lines && self.columns.is_none() && row.trim_ascii().is_empty() {
            return Ok(());
        }
        self.convert(row).and_then(|()| self.writer.write(&self.json, out)).map_err(Refusal::BadRow)
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.writer.finish(out)
    }

    fn findings(&self) -> Vec<Finding> {
        self.writer.findings()
    }
}
