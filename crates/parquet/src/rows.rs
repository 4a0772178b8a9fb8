//! The binary form of rows. Each cell is a mark, and then a value or the cells of a list. A string
//! is its length in four bytes and then its text, and any other value is its [`Scalar::code`].

use std::collections::HashSet;

use howdah_json::{raw, text};
use howdah_record::types::{self, Scalar, Type};
use howdah_record::{Cell, Error, Result, RowWriter, check_utf8, quote};

pub const NULL: u8 = 0;
pub const VALUE: u8 = 1;
pub const LIST_START: u8 = 2;
pub const LIST_END: u8 = 3;

/// How many bytes of its code a value keeps.
pub fn width(scalar: Scalar) -> usize {
    if matches!(scalar, Scalar::Decimal(19.., _)) { 16 } else { 8 }
}

pub struct TypedRows {
    typed: Vec<(String, Type)>,
    names: Vec<String>,
    types: Vec<Type>,
}

impl TypedRows {
    pub fn new(typed: Vec<(String, Type)>) -> Self {
        Self { typed, names: Vec::new(), types: Vec::new() }
    }

    #[cold]
    fn wrong_width(&self) -> Error {
        Error::data(format!("a row that does not have the table's {} columns", self.names.len()))
    }
}

#[inline(always)]
fn write_scalar(scalar: Scalar, cell: Cell, bytes: &mut Vec<u8>) -> Result<()> {
    let text = text::of_cell(cell);
    match &text {
        Some(text) if scalar == Scalar::String => {
            let len =
                i32::try_from(text.len()).map_err(|_| Error::data("a value of over 2 GiB"))?;
            bytes.push(VALUE);
            bytes.extend_from_slice(&len.to_le_bytes());
            bytes.extend_from_slice(text);
            return check_utf8(text);
        }
        // An empty cell is how most files write that there is no number or date.
        Some(text) if !text.is_empty() => {
            let code = scalar.code(text).ok_or_else(|| scalar.misfit(text))?;
            bytes.push(VALUE);
            bytes.extend_from_slice(&code.to_le_bytes());
            bytes.truncate(bytes.len() - (16 - width(scalar)));
        }
        _ => bytes.push(NULL),
    }
    Ok(())
}

fn write_list(scalar: Scalar, cell: Cell, bytes: &mut Vec<u8>) -> Result<()> {
    let array = match cell {
        Cell::Json(b"\"\"") if scalar != Scalar::String => {
            return write_scalar(scalar, Cell::Null, bytes);
        }
        Cell::Null | Cell::Text(b"") => return write_scalar(scalar, Cell::Null, bytes),
        Cell::Json(array) if raw::is_array(array) => Some(array),
        // That is how a list comes out of TSV.
        Cell::Text(array) if raw::is_array(array) && raw::is_valid(array) => Some(array),
        _ => None,
    };
    bytes.push(LIST_START);
    match array {
        Some(array) => {
            raw::elements(array).try_for_each(|it| write_scalar(scalar, Cell::Json(it), bytes))?
        }
        None => write_scalar(scalar, cell, bytes)?,
    }
    bytes.push(LIST_END);
    Ok(())
}

impl RowWriter for TypedRows {
    fn name_columns(&mut self, names: &[String]) -> Result<()> {
        let mut seen = HashSet::new();
        if let Some(name) =
            names.iter().find(|name| name.is_empty() || !seen.insert(name.to_lowercase()))
        {
            let problem = format!(
                "Parquet needs a different name for each column, and {} is not one",
                quote(name)
            );
            return Error::refusal(problem, "name them in -f, as in NAME=FIELD");
        }
        (self.types, self.names) = (types::of_columns(&self.typed, names)?, names.into());
        Ok(())
    }

    #[inline]
    fn cell(&mut self, column: usize, cell: Cell, bytes: &mut Vec<u8>) -> Result<bool> {
        let written = match *self.types.get(column).ok_or_else(|| self.wrong_width())? {
            Type { scalar, is_list: true } => write_list(scalar, cell, bytes),
            Type { scalar, .. } => write_scalar(scalar, cell, bytes),
        };
        written.map(|()| true).map_err(|error| error.about(&self.names[column]))
    }

    fn end_row(&mut self, width: usize, _: &mut Vec<u8>) -> Result<()> {
        if width == self.types.len() { Ok(()) } else { Err(self.wrong_width()) }
    }

    fn writes_text(&self) -> bool {
        false
    }
}
