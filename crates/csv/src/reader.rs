//! Reads rows under a header.

use bstr::ByteSlice;
use howdah_record::columns::loose;
use howdah_record::{
    Ahead, BOM, Error, Fault, Output, Precedent, Reader, Recovery, Result, Route, Step, Stepped,
    trailing_tab,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::header;
use crate::row::{Row, Splitter, empty_row_len};

/// What the user says about the files.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub delimiter: Option<u8>,
    /// The names, for files with no header.
    pub columns: Option<Vec<String>>,
    pub skip_lines: usize,
    /// Hadoop's line reader has turned each CR and CRLF into LF.
    pub has_lost_line_breaks: bool,
}

/// Takes rows. A data error makes the row a bad record.
pub trait CsvSink {
    /// The columns that the header must have.
    fn wanted(&self) -> Vec<String>;

    fn start(&mut self, out: &mut Output) -> Result<()>;

    /// Called with each file's names, before its rows.
    fn header(&mut self, names: &[String], out: &mut Output) -> Result<()>;

    fn row(&mut self, row: &Row, out: &mut Output) -> Result<()>;
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Shape {
    delimiter: u8,
    names: Vec<String>,
    /// The file is a Hadoop job's output, with a tab added to each line.
    has_trailing_tabs: bool,
}

impl Layout {
    fn given_shape(&self) -> Option<Shape> {
        let names = self.columns.clone()?;
        Some(Shape { delimiter: self.delimiter.unwrap_or(b','), names, has_trailing_tabs: false })
    }
}

pub struct CsvReader<S> {
    sink: S,
    layout: Layout,
    route: Route,
    /// `None` until the header has been read.
    shape: Option<Shape>,
    splitter: Splitter,
    header_splitters: header::Splitters,
}

impl<S: CsvSink> CsvReader<S> {
    pub fn new(layout: Layout, route: Route, sink: S) -> Self {
        Self {
            sink,
            shape: layout.given_shape(),
            layout,
            route,
            header_splitters: header::Splitters::default(),
            splitter: Splitter::new(b',', route),
        }
    }

    fn adopt(&mut self, shape: Shape, out: &mut Output) -> Result<()> {
        self.sink.header(&shape.names, out)?;
        if shape.delimiter != self.splitter.delimiter {
            self.splitter = Splitter::new(shape.delimiter, self.route);
        }
        self.shape = Some(shape);
        Ok(())
    }

    #[cold]
    fn read_header(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let Some(header) =
            header::find(bytes, ahead, &self.layout, &self.sink.wanted(), &self.header_splitters)?
        else {
            return Ok(if ahead == Ahead::Nothing { Step::Pass(bytes.len()) } else { Step::More });
        };
        let has_trailing_tabs = header.delimiter != b'\t'
            && header.names.last().is_some_and(|name| trailing_tab::is_present(name.as_bytes()));
        let names = header.names.iter().map(|name| name.trim().to_owned()).collect();
        let shape = Shape { delimiter: header.delimiter, names, has_trailing_tabs };
        let is_garbled =
            str::from_utf8(&bytes[..header.len]).is_err() || bytes[..header.len].contains(&0);
        match self.adopt(shape, out) {
            Err(_) if is_garbled => Err(Error::not_utf8().into()),
            adopted => Ok(adopted.map(|()| Step::Pass(header.len))?),
        }
    }
}

fn repeats(row: &Row, names: &[String]) -> bool {
    let is_same = |index: usize| {
        let (cell, name) = (row.cell(index), &names[index]);
        let cell = cell.trim_ascii();
        cell.eq_ignore_ascii_case(name.as_bytes())
            || (!name.is_ascii()
                && str::from_utf8(cell).is_ok_and(|cell| loose(cell) == loose(name)))
    };
    match names {
        // In a single column, a value may well resemble its name.
        [name] => row.cell(0) == name.as_bytes(),
        _ => (0..names.len()).all(is_same),
    }
}

impl<S: CsvSink> Reader for CsvReader<S> {
    fn start(&mut self, out: &mut Output) -> Result<()> {
        self.sink.start(out)?;
        self.layout.columns.as_ref().map_or(Ok(()), |names| self.sink.header(names, out))
    }

    fn open(&mut self, state: Option<&Value>, out: &mut Output) -> Result<()> {
        self.shape = None;
        let Some(state) = state else { return Ok(()) };
        let shape = if state.is_null() {
            self.layout.given_shape()
        } else {
            Shape::deserialize(state).ok()
        };
        self.adopt(
            shape.ok_or_else(|| Error::cut("only the first split of a file has the header"))?,
            out,
        )
    }

    #[inline]
    fn step(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let Some(shape) = &self.shape else { return self.read_header(bytes, ahead, out) };
        let width = shape.names.len();
        let is_filler =
            |byte| width > 1 && (byte == shape.delimiter || byte == b' ' || byte == b'\t');
        match empty_row_len(bytes, is_filler, ahead) {
            // Files that were joined with `cat` keep their byte order marks.
            Some(0) if bytes.starts_with(BOM) => return Ok(Step::Pass(BOM.len())),
            Some(0) => {}
            Some(len) => return Ok(Step::Pass(len)),
            None => return Ok(Step::More),
        }
        let Some((mut row, len)) = self.splitter.split(bytes, ahead, 2 * width + 100)? else {
            return Ok(Step::More);
        };
        let trimmed;
        if shape.has_trailing_tabs && trailing_tab::is_present(row.text) {
            trimmed = trailing_tab::strip(row.text).to_vec();
            let Some((without_tab, _)) =
                self.splitter.split(&trimmed, Ahead::Nothing, 2 * width + 100)?
            else {
                return Ok(Step::Pass(len));
            };
            row = without_tab;
        }

        let mark = out.mark();
        let taken = if row.width() != width {
            Err(wrong_width(&row, width))
        } else if repeats(&row, &shape.names) {
            Err(Error::data(
                "the header again; give each file as an argument of its own, without cat",
            ))
        } else {
            self.sink.row(&row, out)
        };
        taken.map_err(|error| Fault::new(error, 0, Recovery::Skip(len)))?;
        if self.layout.has_lost_line_breaks && holds_line_break(&row, out.since(mark)) {
            let problem = "Hadoop's line reader may have changed a line break inside this row; \
                           add -D textinputformat.record.delimiter=$'\\n'";
            return Err(Error::cut(problem).into());
        }
        Ok(Step::Record(len))
    }

    fn state(&self) -> Value {
        match &self.shape {
            // A task that was told nothing assumes what the flags say.
            shape if *shape == self.layout.given_shape() => Value::Null,
            Some(shape) => json!(shape),
            None => json!("before the first row"),
        }
    }

    fn precedent(&self) -> Option<Precedent> {
        self.shape.as_ref().map(|shape| Precedent::Header(shape.names.clone()))
    }
}

/// `written` is the row's output, unless that has already gone.
fn holds_line_break(row: &Row, written: Option<&[u8]>) -> bool {
    row.text.contains(&b'\n') && written.is_none_or(|written| written.contains_str("\\n"))
}

#[cold]
fn wrong_width(row: &Row, width: usize) -> Error {
    let found =
        if row.width() > 2 * width + 99 { "far too many".into() } else { row.width().to_string() };
    Error::data(format!(
        "a row of {found} fields under a header of {width}; look for a stray quote or delimiter, \
         or for lines above the header (--skip-lines)"
    ))
}
