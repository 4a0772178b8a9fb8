//! Other programs' forms of a table.

use std::collections::HashSet;

use bstr::ByteSlice;
use howdah_json::text;
use howdah_parquet::{ParquetFile, TypedRows};
use howdah_record::{BOM, Cell, Dialect, Encoder, Error, Result, RowForm, RowWriter, quote, tsv};

pub(crate) fn unpartitioned(form: &RowForm) -> Box<dyn RowWriter> {
    let delimited = |separator, null, write| Box::new(Delimited { separator, null, write });
    match form.dialect {
        Dialect::Tsv => delimited(b'\t', tsv::NULL, tsv_cell as WriteText),
        Dialect::Hive => delimited(b'\t', tsv::NULL, hive_cell),
        Dialect::Pig => delimited(b'\t', b"", pig_cell),
        Dialect::Csv => delimited(b',', b"", csv_cell),
        Dialect::Jsonl => Box::new(JsonLines::default()),
        Dialect::Parquet => Box::new(TypedRows::new(form.types.clone())),
    }
}

/// What makes a file of the writer's rows, if they are not that already.
pub fn encoder(form: &RowForm) -> Option<Box<dyn Encoder + Send>> {
    (form.dialect == Dialect::Parquet).then(|| Box::new(ParquetFile::new(form.types.clone())) as _)
}

/// Gives whether the text will read back as it is.
type WriteText = fn(&[u8], &mut Vec<u8>) -> bool;

struct Delimited {
    separator: u8,
    null: &'static [u8],
    write: WriteText,
}

impl RowWriter for Delimited {
    fn cell(&mut self, column: usize, cell: Cell, bytes: &mut Vec<u8>) -> Result<bool> {
        bytes.extend((column > 0).then_some(self.separator));
        Ok(match text::of_cell(cell) {
            Some(text) => (self.write)(&text, bytes),
            None => {
                bytes.extend_from_slice(self.null);
                true
            }
        })
    }

    fn end_row(&mut self, _: usize, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.push(b'\n');
        Ok(())
    }
}

fn tsv_cell(text: &[u8], bytes: &mut Vec<u8>) -> bool {
    tsv::escape(text, bytes);
    true
}

fn hive_cell(text: &[u8], bytes: &mut Vec<u8>) -> bool {
    // Readers drop a byte order mark from the start of a file, unless something comes first.
    if text.starts_with(BOM) {
        bytes.push(b'\\');
    }
    for &byte in text {
        match byte {
            // Hive reads `\t` as the letter t.
            b'\t' => bytes.extend_from_slice(b"\\\t"),
            _ => tsv::escape_byte(byte, bytes),
        }
    }
    true
}

fn pig_cell(text: &[u8], bytes: &mut Vec<u8>) -> bool {
    let breaks_row = |byte: &u8| b"\t\n\r".contains(byte);
    bytes.extend(text.iter().map(|byte| if breaks_row(byte) { b' ' } else { *byte }));
    // Pig reads an empty string as null.
    !text.is_empty() && !text.iter().any(breaks_row)
}

fn csv_cell(text: &[u8], bytes: &mut Vec<u8>) -> bool {
    // Quotes also tell the empty string from null, `\.` from PostgreSQL's end of data, and
    // a leading U+FEFF from a byte order mark.
    let could_be_misread = matches!(text, b"" | b"\\.") || text.starts_with(BOM);
    if could_be_misread || text.find_byteset(",\"\n\r").is_some() {
        bytes.push(b'"');
        text.replace_into("\"", "\"\"", bytes);
        bytes.push(b'"');
    } else {
        bytes.extend_from_slice(text);
    }
    true
}

#[derive(Default)]
struct JsonLines {
    /// What comes before each column's value.
    keys: Vec<Vec<u8>>,
}

impl RowWriter for JsonLines {
    fn name_columns(&mut self, names: &[String]) -> Result<()> {
        let mut seen = HashSet::new();
        for name in names {
            if !seen.insert(name) {
                let problem = format!("an object cannot have the name {} twice", quote(name));
                return Error::refusal(problem, "name the columns in -f, as in NAME=FIELD");
            }
            let mut key = vec![if self.keys.is_empty() { b'{' } else { b',' }];
            text::write_string(name.as_bytes(), &mut key);
            self.keys.push([&key[..], b":"].concat());
        }
        Ok(())
    }

    fn cell(&mut self, column: usize, cell: Cell, bytes: &mut Vec<u8>) -> Result<bool> {
        bytes.extend_from_slice(self.keys.get(column).map_or(b"", Vec::as_slice));
        match cell {
            Cell::Null => bytes.extend_from_slice(b"null"),
            Cell::Text(text) => text::write_string(text, bytes),
            Cell::Json(value) => text::write_compact(value, bytes),
        }
        Ok(true)
    }

    fn end_row(&mut self, width: usize, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.extend_from_slice(if width == 0 { b"{}\n" } else { b"}\n" });
        let uneven =
            || Error::data(format!("a row of {width} cells, in a table of {}", self.keys.len()));
        (width == self.keys.len()).then_some(()).ok_or_else(uneven)
    }
}

#[cfg(test)]
mod tests {
    use howdah_record::Output;

    use super::*;
    use crate::row_writer;

    #[test]
    fn each_dialect_writes_its_rows_and_forgets_one_that_is_taken_back() {
        for (dialect, expected, changed) in [
            (Dialect::Tsv, "a\\t\"\\n\t\t\\N\n", 0),
            (Dialect::Hive, "a\\\t\"\\n\t\t\\N\n", 0),
            (Dialect::Pig, "a \" \t\t\n", 2),
            (Dialect::Csv, "\"a\t\"\"\n\",\"\",\n", 0),
        ] {
            let mut bytes = Vec::new();
            let mut out = Output::new(&mut bytes);
            out.writer = row_writer(&RowForm { dialect, ..RowForm::default() });
            let mark = out.mark();
            out.cell(b"");
            out.end_row();
            out.cell(b"half a row");
            out.take_back(mark);
            out.tsv_cells(b"a\\t\"\\n\t\t\\N");
            out.end_row();
            out.flush().unwrap();
            assert_eq!((out.written, out.changed), (1, changed), "{dialect:?}");
            drop(out);
            assert_eq!(bytes.as_bstr(), expected);
        }
    }
}
