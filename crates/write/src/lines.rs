//! Plain lines, each of which becomes the text of a node.

use bstr::ByteSlice;
use howdah_json::{RecordSink, text};
use howdah_record::lines::first_line;
use howdah_record::{
    Ahead, Error, Fault, Finding, Output, Reader, Result, Step, Stepped, quote, trailing_tab, tsv,
};
use howdah_scan::copy_until;
use serde_json::Value;

use crate::escape::check_long_text;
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
