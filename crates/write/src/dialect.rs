//! Other programs' forms of a table.

use bstr::ByteSlice;
use clap::ValueEnum;

use howdah_record::{BOM, RowWriter, tsv};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Dialect {
    Tsv,
    Hive,
    Pig,
    Csv,
}

impl Dialect {
    /// `None` for TSV, which an `Output` writes by itself.
    pub fn writer(self) -> Option<Box<dyn RowWriter>> {
        match self {
            Self::Tsv => None,
            Self::Hive => Some(Box::new(Hive)),
            Self::Pig => Some(Box::new(Pig)),
            Self::Csv => Some(Box::new(Csv)),
        }
    }
}

struct Hive;

impl RowWriter for Hive {
    fn separator(&self) -> u8 {
        b'\t'
    }

    fn cell(&self, text: &[u8], bytes: &mut Vec<u8>) -> bool {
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

    fn null(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(tsv::NULL);
    }
}

struct Pig;

impl RowWriter for Pig {
    fn separator(&self) -> u8 {
        b'\t'
    }

    fn cell(&self, text: &[u8], bytes: &mut Vec<u8>) -> bool {
        let breaks_row = |byte: &u8| b"\t\n\r".contains(byte);
        bytes.extend(text.iter().map(|byte| if breaks_row(byte) { b' ' } else { *byte }));
        // Pig reads an empty string as null.
        !text.is_empty() && !text.iter().any(breaks_row)
    }

    fn null(&self, _: &mut Vec<u8>) {}
}

struct Csv;

impl RowWriter for Csv {
    fn separator(&self) -> u8 {
        b','
    }

    fn cell(&self, text: &[u8], bytes: &mut Vec<u8>) -> bool {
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

    fn null(&self, _: &mut Vec<u8>) {}
}

#[cfg(test)]
mod tests {
    use howdah_record::Output;

    use super::*;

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
            out.writer = dialect.writer();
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
