//! Readers of plain lines and of TSV rows.

use howdah_scan::Span;
use serde_json::Value;

use crate::{
    Ahead, Error, Fault, Finding, Kind, Locator, Matching, Output, Precedent, Reader, Result, Row,
    Severity, Step, Stepped, check_utf8, second_header, trailing_tab, tsv,
};

/// The first line without its line break, and its length with it.
#[inline]
pub fn first_line(bytes: &[u8], ahead: Ahead) -> Option<(&[u8], usize)> {
    let near = howdah_scan::Block::load(bytes, 0).map(|block| block.is(b'\n').first());
    let found = near.filter(|&at| at < howdah_scan::WIDTH).or_else(|| memchr::memchr(b'\n', bytes));
    let (line, len) = match found {
        Some(at) => (&bytes[..at], at + 1),
        None if ahead == Ahead::Nothing => (bytes, bytes.len()),
        None => return None,
    };
    Some((line.strip_suffix(b"\r").unwrap_or(line), len))
}

/// Passes rows on as they are.
pub struct Copier;

impl RowSink for Copier {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        names.map_or(Ok(()), |names| out.name_columns(names))
    }

    #[inline]
    fn row(&mut self, row: &Row, out: &mut Output) -> Taken {
        out.tsv_cells(row.line);
        out.end_row();
        Ok(())
    }
}

pub type Taken = std::result::Result<(), Refusal>;

/// Why a row was not taken.
pub enum Refusal {
    /// This row is at fault, and nothing of it was kept.
    BadRow(Error),
    Fatal(Error),
}

impl Refusal {
    /// `len` is the row's length in the input.
    #[cold]
    fn fault(self, len: usize, is_first_row: bool) -> Box<Fault> {
        match self {
            Self::BadRow(error)
                if is_first_row && error.kind == Kind::Data && error.tool.is_none() =>
            {
                let advice = ["a header needs --has-header", "CSV needs csv2tsv first"];
                Fault::in_record(len)(advice.into_iter().fold(error, Error::advise))
            }
            Self::BadRow(error) => Fault::in_record(len)(error),
            Self::Fatal(error) => error.into(),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

/// Takes the rows of a table.
pub trait RowSink {
    /// Its rows come from a shuffle, and have marks that are no escapes of a table's.
    const READS_SHUFFLE: bool = false;

    /// Called once, before the first row.
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()>;

    /// How many of a row's first cells it needs to have located.
    fn reach(&self) -> usize {
        0
    }

    fn row(&mut self, row: &Row, out: &mut Output) -> Taken;

    /// Shows it a row that is soon to come, not yet checked, so that it can have what that will
    /// need brought into the CPU's cache. Gives whether it wants to see the next too.
    fn foresee(&mut self, _row: &Row) -> bool {
        false
    }

    fn finish(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }

    fn findings(&self) -> Vec<Finding> {
        Vec::new()
    }

    fn matching(&self) -> Matching {
        Matching::default()
    }

    /// How many cells every row must have, where the first row has decided that.
    fn learned_width(&self) -> Option<usize> {
        None
    }
}

/// Where the names of a table's columns come from.
#[derive(Clone, Debug, Default)]
pub enum Names {
    #[default]
    None,
    Given(Vec<String>),
    /// Each file starts with them. The driver may know the first file's.
    Header(Option<Vec<String>>),
}

pub struct TsvReader<S> {
    pub sink: S,
    has_header: bool,
    awaits_header: bool,
    is_first_row: bool,
    names: Option<Vec<String>>,
    locator: Locator,
    /// How many rows will pass before the sink is shown those that follow.
    foreseen_rows: usize,
}

impl<S: RowSink> TsvReader<S> {
    pub fn new(names: Names, sink: S) -> Self {
        let (has_header, names) = match names {
            Names::None => (false, None),
            Names::Given(names) => (false, Some(names)),
            Names::Header(names) => (true, names),
        };
        let (awaits_header, is_first_row, locator, foreseen_rows) = Default::default();
        Self { sink, has_header, awaits_header, is_first_row, names, locator, foreseen_rows }
    }

    fn take_header(&mut self, names: Vec<String>, out: &mut Output) -> Result<()> {
        self.awaits_header = false;
        match &self.names {
            Some(first) if *first == names => Ok(()),
            Some(_) => Err(Error::data(
                "this header differs from the first file's; csv2tsv -f puts columns in one order",
            )),
            None => self.sink.columns(Some(self.names.insert(names)), out),
        }
    }

    fn check_text(row: &[u8]) -> Result<()> {
        check_utf8(row)?;
        if !howdah_scan::any(row, |block| block.is(b'\r') | block.is(b'\\')) {
            return Ok(());
        } else if row.contains(&b'\r') {
            let problem = "a bare CR, at which Hadoop would end the line; TSV writes it as \\r";
            return Err(Error::data(problem));
        }
        let advice = "read plain tab-separated text through csv2tsv --quote none";
        if S::READS_SHUFFLE {
            Ok(())
        } else {
            tsv::check_escapes(row).map_err(|it| it.advise(advice))
        }
    }

    /// The row, if it has a cell for each name.
    fn fit<'a>(&self, row: &'a [u8]) -> Result<&'a [u8]> {
        Self::check_text(row)?;
        let Some(names) = &self.names else { return Ok(row) };
        let width = tsv::width(row);
        match trailing_tab::strip(row) {
            _ if width == names.len() => Ok(row),
            cell if names.len() == 1 && tsv::width(cell) == 1 => Ok(cell),
            _ => Err(Error::data(format!("a row of {width} cells, in a table of {}", names.len()))),
        }
    }

    #[inline(never)]
    fn look_ahead(&mut self, mut bytes: &[u8]) {
        let mut count = 0;
        while let Some((row, _)) = self.locator.near(bytes, false) {
            (bytes, count) = (&bytes[row.line.len() + 1..], count + 1);
            if !self.sink.foresee(&row) {
                break;
            }
        }
        // A sink that has no use for it now may have one when it holds more.
        self.foreseen_rows = if count == 1 { 1000 } else { count.max(1) };
    }

    /// The general path.
    #[inline(never)]
    fn any_line(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let Some((line, len)) = first_line(bytes, ahead) else { return Ok(Step::More) };
        let is_narrow = self.names.as_ref().is_none_or(|names| names.len() == 1);
        // In a table of one column, an empty line is a row with an empty cell.
        if line.is_empty() && (self.awaits_header || !is_narrow) {
            return Ok(Step::Pass(len));
        }
        if self.awaits_header {
            self.take_header(tsv::split_names(trailing_tab::strip(line)), out)?;
            return Ok(Step::Pass(len));
        }
        if let Some(names) = self.names.as_ref().filter(|_| self.has_header && !is_narrow) {
            second_header::refuse(tsv::cells(line), names, len)?;
        }
        let is_first_row = std::mem::take(&mut self.is_first_row);
        let taken = self.fit(line).map_err(Refusal::BadRow).and_then(|text| {
            let row = self.locator.any(Span::new(bytes, text.len()), self.sink.reach());
            self.sink.row(&row, out)
        });
        taken.map(|()| Step::Record(len)).map_err(|refusal| refusal.fault(len, is_first_row))
    }
}

impl<S: RowSink> Reader for TsvReader<S> {
    fn start(&mut self, out: &mut Output) -> Result<()> {
        match (&self.names, self.has_header) {
            (None, true) => Ok(()),
            (names, _) => self.sink.columns(names.as_deref(), out),
        }
    }

    fn open(&mut self, state: Option<&Value>, out: &mut Output) -> Result<()> {
        self.awaits_header = self.has_header;
        self.is_first_row = state.is_none() && self.names.is_none() && !self.has_header;
        match state {
            Some(Value::Null) if self.has_header => {
                Err(Error::cut("only the first split of a file has the header"))
            }
            Some(names) if self.has_header => {
                self.take_header(serde_json::from_value(names.clone())?, out)
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn step(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        if self.foreseen_rows == 0 {
            self.look_ahead(bytes);
        }
        self.foreseen_rows -= 1;
        if !(self.awaits_header | self.is_first_row)
            && let Some((row, is_plain)) = self.locator.near(bytes, !S::READS_SHUFFLE)
            && self.names.as_ref().is_none_or(|names| {
                names.len() == row.width
                    && !(self.has_header && second_header::may_start_with(row.cell(0).get(), names))
            })
            && (is_plain || Self::check_text(row.text()).is_ok())
        {
            let len = row.line.len() + 1;
            let taken = self.sink.row(&row, out);
            return taken.map(|()| Step::Line(len)).map_err(|refusal| refusal.fault(len, false));
        }
        self.any_line(bytes, ahead, out)
    }

    fn state(&self) -> Value {
        self.names.clone().filter(|_| self.has_header && !self.awaits_header).into()
    }

    fn findings(&self) -> Vec<Finding> {
        let finding = |width| Finding {
            subject: "the width".into(),
            message: format!("rows of {width} columns"),
            severity: Severity::FailIfDifferent,
        };
        self.sink.learned_width().map(finding).into_iter().chain(self.sink.findings()).collect()
    }

    fn matching(&self) -> Matching {
        self.sink.matching()
    }

    fn precedent(&self) -> Option<Precedent> {
        match self.has_header {
            true => self.names.clone().map(Precedent::Header),
            false => self.sink.learned_width().map(Precedent::Width),
        }
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.sink.finish(out)
    }
}
