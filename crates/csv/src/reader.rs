//! Reads rows under a header.

use bstr::ByteSlice;
use howdah_record::{
    Ahead, BOM, Error, Fault, Finding, LeftOut, Output, Precedent, Reader, Recovery, Result, Route,
    Step, Stepped, second_header, trailing_tab, tsv,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::doubts::Doubts;
use crate::plain::PlainRows;
use crate::row::{Form, Row};
use crate::splitter::{Splitter, empty_row_end, past_line_break};
use crate::{Escape, Layout, header};

/// Ends a text file that MS-DOS, or Windows' `copy`, wrote.
const CTRL_Z: u8 = 0x1A;

/// Takes rows. A data error makes the row a bad record.
pub trait CsvSink {
    /// The columns that the header must have.
    fn wanted(&self) -> Vec<String>;

    /// Whether the header's own names become those of the output.
    fn passes_names_on(&self) -> bool;

    fn start(&mut self, out: &mut Output) -> Result<()>;

    fn name_file(&mut self, path: Option<&str>);

    fn findings(&self) -> Vec<Finding>;

    /// Called with each file's names, before its rows.
    fn header(&mut self, names: &[String], out: &mut Output) -> Result<()>;

    fn row(&mut self, row: &Row, out: &mut Output) -> Result<()>;

    /// The cells that it writes, if after this header it does nothing but copy those.
    fn copied_cells(&self) -> Option<Vec<usize>>;
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Shape {
    delimiter: String,
    names: Vec<String>,
    /// No row is a header, even one that spells the names.
    is_headless: bool,
    /// The file is a Hadoop job's output, with a tab added to each line.
    has_trailing_tabs: bool,
    may_be_unquoted: bool,
}

impl Shape {
    fn new(layout: &Layout, delimiter: &str, names: &[String], has_quotes: bool) -> Self {
        let is_tabbed = delimiter == "\t";
        let has_tab = |name: &String| trailing_tab::is_present(name.as_bytes());
        Self {
            delimiter: delimiter.into(),
            names: names.iter().map(|name| name.trim().to_owned()).collect(),
            is_headless: layout.is_headless(true),
            has_trailing_tabs: !is_tabbed && names.last().is_some_and(has_tab),
            may_be_unquoted: is_tabbed && !has_quotes && layout.quote.is_none(),
        }
    }

    /// What the flags alone say.
    fn given(layout: &Layout) -> Option<Self> {
        Some(Self::new(layout, layout.delimiters()[0], layout.columns.as_ref()?, false))
    }

    /// For a row whose width is not the header's. Empty cells past that width do no harm.
    #[cold]
    fn check_width(&self, row: &Row, is_ragged: bool) -> Result<()> {
        let (found, width) = (row.width(), self.names.len());
        let is_spare = |cell| row.value(cell).is_none_or(|text| text.trim_ascii().is_empty());
        let (count, advice) = match found {
            _ if found >= widest(width) => ("far too many".into(), ""),
            _ if found > width && (width..found).all(is_spare) => return Ok(()),
            _ if found > width => (found.to_string(), ", or see --skip-lines, --trim and --escape"),
            _ if is_ragged => return Ok(()),
            _ => (found.to_string(), ", or see --ragged and --comment"),
        };
        let problem = format!("a row of {count} fields under a header of {width}");
        Err(Error::data(problem).advise(format!("look for a stray quote or delimiter{advice}")))
    }
}

/// How many cells of a row are kept.
fn widest(width: usize) -> usize {
    2 * width + (1 << 14)
}

pub struct CsvReader<S> {
    sink: S,
    layout: Layout,
    route: Route,
    /// `None` until the header has been read.
    shape: Option<Shape>,
    splitter: Splitter,
    plain: Option<PlainRows>,
    /// The cells to write, where the sink would only copy them to TSV.
    copied_cells: Option<Vec<usize>>,
    titles: LeftOut,
    empty_rows: LeftOut,
    unannounced_headers: LeftOut,
}

impl<S: CsvSink> CsvReader<S> {
    pub fn new(layout: Layout, route: Route, sink: S) -> Self {
        let (shape, splitter) = (Shape::given(&layout), Splitter::new(&layout, ",", route));
        let (plain, copied_cells, titles, empty_rows, unannounced_headers) = Default::default();
        Self {
            sink,
            layout,
            route,
            shape,
            splitter,
            plain,
            copied_cells,
            titles,
            empty_rows,
            unannounced_headers,
        }
    }

    fn adopt(&mut self, shape: Shape, out: &mut Output) -> Result<()> {
        self.sink.header(&shape.names, out)?;
        self.splitter = Splitter::new(&self.layout, &shape.delimiter, self.route);
        self.plain = PlainRows::new(&self.layout, &shape.delimiter, &shape.names)
            .filter(|_| self.route == Route::Vector && !shape.has_trailing_tabs);
        let has_all = |cells: &Vec<_>| cells.iter().max().is_some_and(|&it| it < shape.names.len());
        self.copied_cells =
            self.sink.copied_cells().filter(|it| out.writer.is_none() && has_all(it));
        self.shape = Some(shape);
        Ok(())
    }

    #[cold]
    fn read_header(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let Some(header) = header::find(bytes, ahead, &self.layout, &self.sink.wanted())? else {
            return self.pass_rowless(bytes, ahead, out);
        };
        let mut shape =
            Shape::new(&self.layout, &header.delimiter, &header.names, header.has_quotes);
        shape.is_headless |= header.text.is_none() && self.layout.columns.is_none();
        let text = header.text.map(|text| &bytes[text]);
        let is_garbled = |text: &[u8]| !text.is_utf8() || text.contains(&0);
        let has_own_names = self.layout.columns.is_none();
        if has_own_names && text.is_some_and(is_garbled) && self.sink.passes_names_on() {
            return Err(Error::not_utf8().about("the header").into());
        }
        let blame =
            |error| if is_garbled(&bytes[..header.len]) { Error::not_utf8() } else { error };
        self.adopt(shape, out).map_err(blame)?;
        header.titles.into_iter().for_each(|title| self.titles.note(&bytes[title]));
        self.empty_rows.absorb(header.empty_rows);
        let unannounced = text.filter(|_| !has_own_names && self.layout.has_header.is_none());
        unannounced.inspect(|text| self.unannounced_headers.note(text));
        Ok(Step::Pass(header.len))
    }

    /// For bytes in which no row has content, at least so far.
    fn pass_rowless(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        if ahead != Ahead::Nothing {
            return Ok(Step::More);
        }
        // Empty rows are then still kept or counted, unless they are only lines to skip.
        let one_column =
            || Shape::new(&self.layout, self.layout.delimiters()[0], &["1".into()], false);
        let headless =
            self.layout.is_headless(false) && self.sink.wanted().iter().all(|it| it == "1");
        match Shape::given(&self.layout).or(headless.then(one_column)) {
            Some(shape) if self.layout.skip_lines == 0 => {
                Ok(self.adopt(shape, out).map(|()| Step::Pass(0))?)
            }
            _ => {
                self.empty_rows.absorb(header::all_empty_rows(bytes, &self.layout));
                Ok(Step::Pass(bytes.len()))
            }
        }
    }

    #[inline(never)]
    fn any_row(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let bytes = match bytes {
            [rest @ .., CTRL_Z] if ahead == Ahead::Nothing && !self.layout.is_dialect() => rest,
            all => all,
        };
        let width = match &self.shape {
            _ if bytes.is_empty() => return Ok(Step::Pass(1)),
            Some(shape) => shape.names.len(),
            None => return self.read_header(bytes, ahead, out),
        };
        if let Some(step) = self.pass_filler(bytes, ahead, width) {
            return Ok(step);
        }
        let Self { shape: Some(shape), layout, splitter, sink, .. } = self else { unreachable!() };
        let split = splitter.split(bytes, ahead, widest(width));
        let Some((mut row, len)) = split.map_err(|error| Fault::new(error, 0, Recovery::Lost))?
        else {
            return Ok(Step::More);
        };
        if shape.has_trailing_tabs && trailing_tab::is_present(row.text) {
            let trimmed = trailing_tab::strip(&bytes[..row.text.len()]);
            row = splitter.split(trimmed, Ahead::Nothing, widest(width))?.expect("that is all").0;
        }
        let Shape { delimiter, may_be_unquoted, .. } = shape;
        if row.width() != width
            || *may_be_unquoted && row.text.contains(&b'"')
            || !matches!(row.form, Form::Raw(_))
        {
            Doubts { layout, delimiter, width, may_be_unquoted: *may_be_unquoted }.check(&row)?;
        }

        if !shape.is_headless {
            second_header::refuse(row.cells(), &shape.names, len)?;
        }

        let mark = out.mark();
        let mut take = || {
            if row.width() != width {
                shape.check_width(&row, layout.is_ragged)?;
            }
            if layout.escape == Some(Escape::Tsv) {
                tsv::check_escapes(row.text)
                    .map_err(|it| it.advise("plain text needs --quote none, not --from"))?;
            }
            sink.row(&row, out)
        };
        take().map_err(Fault::in_record(len))?;
        if layout.has_lost_line_breaks && holds_line_break(&row, out.since(mark)) {
            let problem = "Hadoop's line reader may have changed a line break inside this row; \
                           add -D textinputformat.record.delimiter=$'\\n'";
            return Err(Error::cut(problem).into());
        }
        Ok(Step::Record(len))
    }

    /// Passes over what `bytes` starts with, if that is not a row.
    #[inline]
    fn pass_filler(&mut self, bytes: &[u8], ahead: Ahead, width: usize) -> Option<Step> {
        let past = |end| past_line_break(bytes, end, ahead).map_or(Step::More, Step::Pass);
        let delimiter = &self.splitter.delimiter[..];
        let filler = |rest: &[u8]| match rest[0] {
            _ if width == 1 => 0,
            first if first == delimiter[0] && rest.starts_with(delimiter) => delimiter.len(),
            first => usize::from(first == b' ' || first == b'\t'),
        };
        match bytes {
            // Files that were joined with `cat` keep their byte order marks.
            [0xEF, ..] if bytes.starts_with(BOM) && !self.layout.is_dialect() => {
                return Some(Step::Pass(BOM.len()));
            }
            [CTRL_Z] | [CTRL_Z, b'\r' | b'\n', ..] if !self.layout.is_dialect() => {
                return Some(past(1));
            }
            _ => {}
        }
        if let Some(end) = self.layout.comment_len(bytes) {
            return Some(past(end));
        }
        let end = empty_row_end(bytes, filler)?;
        if self.layout.keeps_empty && (width == 1 || bytes[..end].contains_str(delimiter)) {
            return None;
        }
        let step = past(end);
        if let Step::Pass(_) = step {
            self.empty_rows.note(&bytes[..end]);
        }
        Some(step)
    }
}

impl<S: CsvSink> Reader for CsvReader<S> {
    fn start(&mut self, out: &mut Output) -> Result<()> {
        self.sink.start(out)?;
        self.layout.columns.as_ref().map_or(Ok(()), |names| self.sink.header(names, out))
    }

    fn name_file(&mut self, path: Option<&str>) {
        self.sink.name_file(path);
    }

    fn open(&mut self, state: Option<&Value>, out: &mut Output) -> Result<()> {
        (self.shape, self.plain) = (None, None);
        let Some(state) = state else { return Ok(()) };
        let shape = if state.is_null() {
            Shape::given(&self.layout)
        } else {
            Shape::deserialize(state).ok()
        };
        self.adopt(
            shape.ok_or_else(|| Error::cut("only the first split of a file has the header"))?,
            out,
        )
    }

    #[inline(always)]
    fn step(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        if let Some(plain) = &mut self.plain
            && let Some(len) = plain.find(bytes)
        {
            match &self.copied_cells {
                Some(cells) => plain.copy(bytes, cells, &mut out.bytes),
                None => self.sink.row(&plain.row(bytes), out).map_err(Fault::in_record(len))?,
            }
            return Ok(Step::Line(len));
        }
        self.any_row(bytes, ahead, out)
    }

    fn state(&self) -> Value {
        match &self.shape {
            // A task that was told nothing assumes what the flags say.
            shape if *shape == Shape::given(&self.layout) => Value::Null,
            Some(shape) => json!(shape),
            None => json!("before the first row"),
        }
    }

    fn findings(&self) -> Vec<Finding> {
        let headers = "headers that repeat --columns";
        let findings = [
            self.titles.finding("title lines", "--skip-lines passes over them in silence"),
            self.empty_rows.finding("empty rows", "--keep-empty keeps those that have every cell"),
            self.unannounced_headers.finding(headers, "--no-header keeps them as rows"),
        ];
        findings.into_iter().flatten().chain(self.sink.findings()).collect()
    }

    fn precedent(&self) -> Option<Precedent> {
        self.shape.as_ref().map(|shape| Precedent::Header(shape.names.clone()))
    }
}

/// `written` is the row's output, unless that has already gone.
fn holds_line_break(row: &Row, written: Option<&[u8]>) -> bool {
    row.text.contains(&b'\n') && written.is_none_or(|written| written.contains_str("\\n"))
}
