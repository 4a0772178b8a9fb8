//! The three kinds of input. Lines and rows become JSON, so that one writer serves all.

use bstr::ByteSlice;
use howdah_json::{RecordSink, raw, text};
use howdah_record::lines::{Refusal, RowSink, Taken, first_line};
use howdah_record::{
    Ahead, Error, Fault, Finding, Output, Reader, Result, Row, Step, Stepped, columns, quote,
    trailing_tab, tsv,
};
use howdah_scan::copy_until;
use howdah_xml::syntax;
use serde_json::Value;

use crate::node::Tag;
use crate::{NodeWriter, Shape, escape};

pub struct LineReader {
    writer: NodeWriter,
    /// The start and end tags, where a line is simply an element's text.
    tags: Option<[Tag; 2]>,
    /// How this file's lines end, once that is known. Among LFs, a lone CR is text.
    line_break: Option<u8>,
    /// Nobody has said that the input is lines, so it may be our TSV.
    is_assumed: bool,
    json: Vec<u8>,
}

impl LineReader {
    pub fn new(writer: NodeWriter, is_assumed: bool) -> Self {
        let tags = match &writer.shape {
            Shape::Element(name) | Shape::SolrDelete(name) if writer.is_plain => {
                Some([format!("<{name}>"), format!("</{name}>\n")].map(|tag| Tag::new(&tag)))
            }
            _ => None,
        };
        Self { writer, tags, line_break: None, is_assumed, json: Vec::new() }
    }

    /// Writes a line of ASCII that needs no escapes, and gives its length.
    #[inline(always)]
    fn plain_line(&self, bytes: &[u8], out: &mut Vec<u8>) -> Option<usize> {
        let [start_tag, end_tag] = self.tags.as_ref()?;
        start_tag.write(out);
        let len = copy_until(bytes, 0, out, |block| {
            escape::is_special(block) | block.between(0x80, 0xFF) | block.is(b'\\')
        })?;
        end_tag.write(out);
        (len > 0 && bytes[len] == b'\n').then_some(len + 1)
    }

    #[inline(never)]
    fn any_line(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let found = match self.line_break {
            None if ahead == Ahead::Nothing && !bytes.contains(&b'\n') => {
                self.line_break = Some(b'\r');
                return Ok(Step::Pass(0));
            }
            Some(b'\r') => {
                let line = bytes.split(|&byte| byte == b'\r').next();
                line.map(|line| (line, bytes.len().min(line.len() + 1)))
            }
            _ => first_line(bytes, ahead),
        };
        let Some((line, len)) = found else { return Ok(Step::More) };
        self.line_break.get_or_insert(b'\n');
        let line = trailing_tab::strip(line);
        if self.is_assumed && looks_escaped(line) {
            let advice =
                "give --from tsv if our tools wrote it, or --from lines to take it as typed";
            let problem = format!("{} may hold escapes", quote(line));
            return Err(Error::data(problem).advise(advice).into());
        }
        let written = match &self.tags {
            _ if line.trim_ascii().is_empty() => return Ok(Step::Pass(len)),
            Some([start_tag, end_tag]) => {
                let start = out.bytes.len();
                start_tag.write(&mut out.bytes);
                let written = escape::write(line, false, &mut out.bytes)
                    .map(|()| end_tag.write(&mut out.bytes));
                written.and_then(|()| self.writer.document.add(start, out))
            }
            None => {
                self.json.clear();
                check_long_text(line).map_err(Fault::in_record(len))?;
                text::write_string(line, &mut self.json);
                self.writer.write(&self.json, out)
            }
        };
        written.map(|()| Step::Record(len)).map_err(Fault::in_record(len))
    }
}

/// Plain text often has `\n` or `\t`, as in `DOMAIN\name`, so those are no sign.
fn looks_escaped(line: &[u8]) -> bool {
    line.contains(&b'\\')
        && (line.contains_str("\\\\") || tsv::cells(line).any(|cell| cell == tsv::NULL))
        && tsv::check_escapes(line).is_ok()
}

impl Reader for LineReader {
    fn start(&mut self, out: &mut Output) -> Result<()> {
        self.writer.start(out)
    }

    fn open(&mut self, state: Option<&Value>, _: &mut Output) -> Result<()> {
        self.line_break = state.map(|_| b'\n');
        Ok(())
    }

    #[inline]
    fn step(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let start = out.bytes.len();
        if self.line_break.is_some()
            && let Some(len) = self.plain_line(bytes, &mut out.bytes)
        {
            self.writer.document.add(start, out)?;
            return Ok(Step::Record(len));
        }
        out.bytes.truncate(start);
        self.any_line(bytes, ahead, out)
    }

    fn state(&self) -> Value {
        Value::Null
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.writer.finish(out)
    }

    fn findings(&self) -> Vec<Finding> {
        self.writer.findings()
    }
}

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

/// The control characters that XML forbids would take six bytes each on their way there as JSON.
fn check_long_text(text: &[u8]) -> Result<()> {
    let forbidden = || text.chars().find(|&c| !syntax::is_char(c)).map(syntax::forbidden);
    if text.len() < 16 << 20 { Ok(()) } else { forbidden().map_or(Ok(()), Err) }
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
