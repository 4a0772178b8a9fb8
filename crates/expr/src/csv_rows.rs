//! CSV rows with their columns chosen.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use howdah_csv::{CsvSink, Row};
use howdah_record::{Error, Finding, Output, Result, columns, quote};

use crate::projection::{Projection, Request};
use crate::rows::Source;
use crate::syntax::Syntax;
use crate::value::Value;
use crate::whence::Whence;

pub struct CsvRows {
    request: Request,
    projection: Projection,
    /// Without `-f`: the first file's names, which every other file must have.
    first_names: Option<Vec<String>>,
    /// The current file's cell for each field. One that the file lacks is past any row's end.
    cells: Vec<usize>,
    whence: Whence,
}

impl CsvRows {
    pub fn new(request: Request, first_names: Option<Vec<String>>) -> Result<Self> {
        let projection =
            Projection::new(&request, Syntax::Flat, first_names.as_deref().unwrap_or_default())?;
        Ok(Self { request, projection, first_names, cells: Vec::new(), whence: Whence::default() })
    }

    /// The field of a column that was given as a bare number, and so takes the header's name.
    fn numbered_field(&self, column: usize) -> Option<usize> {
        let is_number = columns::number(&self.projection.names[column]).is_some();
        self.projection.plain_field(column).filter(|_| is_number && !self.request.fields.is_empty())
    }

    /// Where this file has each of the first file's columns.
    fn match_first_file(&mut self, names: &[String]) -> Result<Vec<usize>> {
        if self.first_names.is_none() {
            self.projection = Projection::new(&self.request, Syntax::Flat, names)?;
        }
        let first = self.first_names.get_or_insert_with(|| names.into());
        if first == names {
            return Ok((0..names.len()).collect());
        }
        let mut places: HashMap<_, _> =
            names.iter().map(|name| columns::loose(name)).zip(0..).collect();
        let differs = |name: &str, how: &str| {
            Error::data(format!("the column {} is {how}; choose the columns with -f", quote(name)))
        };
        let take = |name: &String| {
            places
                .remove(&columns::loose(name))
                .ok_or_else(|| differs(name, "in the first file only"))
        };
        let order: Vec<_> = first.iter().map(take).collect::<Result<_>>()?;
        let used: HashSet<_> = order.iter().copied().collect();
        match (0..names.len()).find(|index| !used.contains(index)) {
            Some(extra) => Err(differs(&names[extra], "not in the first file")),
            None => Ok(order),
        }
    }
}

impl CsvSink for CsvRows {
    fn wanted(&self) -> Vec<String> {
        let named = self
            .projection
            .fields
            .iter()
            .filter(|field| field.list.is_none() && field.key.is_none() && !field.is_optional);
        named.map(|field| field.path.text.clone()).collect()
    }

    fn passes_names_on(&self) -> bool {
        let mut columns = 0..self.projection.names.len();
        self.request.fields.is_empty()
            || columns.any(|column| self.numbered_field(column).is_some())
    }

    fn start(&mut self, out: &mut Output) -> Result<()> {
        let names = &self.projection.names;
        let needs_header = self.request.fields.is_empty() && self.first_names.is_none()
            || (0..names.len()).any(|column| self.numbered_field(column).is_some());
        if needs_header { Ok(()) } else { out.name_columns(names) }
    }

    fn name_file(&mut self, path: Option<&str>) {
        self.whence.set(path);
    }

    fn findings(&self) -> Vec<Finding> {
        self.projection.path_findings(&self.whence)
    }

    fn header(&mut self, names: &[String], out: &mut Output) -> Result<()> {
        let order =
            if self.request.fields.is_empty() { self.match_first_file(names)? } else { Vec::new() };
        let cells = self.projection.fields.iter().map(|field| match (field.list, field.key) {
            (Some(_), _) => Ok(0),
            (None, Some(key)) => Ok(order[key]),
            (None, None) if field.is_optional && !columns::has(&field.path.text, names) => {
                Ok(usize::MAX)
            }
            (None, None) => columns::find(&field.path.text, Some(names)),
        });
        self.cells = cells.collect::<Result<_>>()?;
        let name = |(column, typed): (usize, &String)| {
            let own = self.numbered_field(column).and_then(|field| names.get(self.cells[field]));
            own.unwrap_or(typed).clone()
        };
        out.name_columns(&self.projection.names.iter().enumerate().map(name).collect::<Vec<_>>())
    }

    #[inline(never)]
    fn row(&mut self, row: &Row, out: &mut Output) -> Result<()> {
        self.projection
            .write_rows(&CsvSource { row, cells: &self.cells, whence: &self.whence }, out)
    }

    fn copied_cells(&self) -> Option<Vec<usize>> {
        let Projection { lists, conditions, required, names, .. } = &self.projection;
        let cell = |column| self.projection.plain_field(column).map(|field| self.cells[field]);
        let only_copies = lists.is_empty() && conditions.is_empty() && required.is_empty();
        (0..names.len()).map(cell).collect::<Option<_>>().filter(|_| only_copies)
    }
}

struct CsvSource<'a> {
    row: &'a Row<'a>,
    cells: &'a [usize],
    whence: &'a Whence,
}

impl<'a> Source<'a> for CsvSource<'a> {
    #[inline]
    fn plain(&self, field: usize) -> Option<&'a [u8]> {
        if let Some(Cow::Borrowed(text)) = self.row.value(self.cells[field]) {
            Some(text)
        } else {
            None
        }
    }

    fn whence(&self) -> &'a Whence {
        self.whence
    }

    fn value(&self, field: usize) -> Result<Value<'a>> {
        Ok(self.row.value(self.cells[field]).map_or(Value::Null, Value::Text))
    }

    #[inline]
    fn write_cell(&self, field: usize, out: &mut Output) -> Result<()> {
        self.row.write_cell(self.cells[field], out);
        Ok(())
    }
}
