//! Other programs' forms of a table.

use bstr::ByteSlice;
use clap::ValueEnum;

use crate::tsv;

/// Readers drop this from the start of a file, unless a quote or a backslash comes first.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Dialect {
    Tsv,
    Hive,
    Pig,
    Csv,
}

impl Dialect {
    /// Rewrites whole TSV lines, and counts the values that will not read back as they were.
    pub fn translate(self, lines: &[u8], out: &mut Vec<u8>) -> u64 {
        let mut changed = 0;
        for line in lines.lines() {
            for cell in tsv::cells(line) {
                changed += u64::from(!self.write(tsv::unescape(cell).as_deref(), out));
                out.push(if self == Self::Csv { b',' } else { b'\t' });
            }
            out.pop();
            out.push(b'\n');
        }
        changed
    }

    /// Whether the value survives.
    fn write(self, value: Option<&[u8]>, out: &mut Vec<u8>) -> bool {
        match (self, value) {
            (Self::Tsv | Self::Hive, None) => out.extend_from_slice(tsv::NULL),
            (Self::Pig | Self::Csv, None) => {}
            (Self::Tsv, Some(text)) => tsv::escape(text, out),
            (Self::Hive, Some(text)) => write_for_hive(text, out),
            (Self::Pig, Some(text)) => {
                let breaks_row = |byte: &u8| b"\t\n\r".contains(byte);
                out.extend(text.iter().map(|byte| if breaks_row(byte) { b' ' } else { *byte }));
                // Pig reads an empty string as null.
                return !text.is_empty() && !text.iter().any(breaks_row);
            }
            // Quotes tell the empty string from null, and `\.` from PostgreSQL's end of data.
            (Self::Csv, Some(text @ (b"" | b"\\."))) => write_quoted(text, out),
            (Self::Csv, Some(text))
                if text.find_byteset(",\"\n\r").is_some() || text.starts_with(BYTE_ORDER_MARK) =>
            {
                write_quoted(text, out);
            }
            (Self::Csv, Some(text)) => out.extend_from_slice(text),
        }
        true
    }
}

fn write_for_hive(text: &[u8], out: &mut Vec<u8>) {
    if text.starts_with(BYTE_ORDER_MARK) {
        out.push(b'\\');
    }
    for &byte in text {
        match byte {
            // Hive reads `\t` as the letter t.
            b'\t' => out.extend_from_slice(b"\\\t"),
            _ => tsv::escape_byte(byte, out),
        }
    }
}

fn write_quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    text.replace_into("\"", "\"\"", out);
    out.push(b'"');
}

/// Where Hive finds the rows.
pub enum HiveData<'a> {
    Folder(&'a str),
    LocalFile(&'a str),
}

/// The statements that make Hive read [`Dialect::Hive`].
pub fn hive_table(table: &str, columns: &[String], data: HiveData, has_header: bool) -> String {
    let mut names: Vec<String> = Vec::new();
    for column in columns {
        let base = hive_name(column);
        let mut numbered = (2..).map(|number| format!("{base}_{number}"));
        let mut name = base.clone();
        while names.contains(&name) {
            name = numbered.next().unwrap_or_default();
        }
        names.push(name);
    }
    let columns: Vec<_> = names.iter().map(|name| format!("  `{name}` STRING")).collect();
    let (table, columns) = (hive_name(table), columns.join(",\n"));
    let literal =
        |path: &str| path.replace('\\', "\\\\").replace('\'', "\\'").replace(';', "\\073");
    let skip = if has_header { "\nTBLPROPERTIES ('skip.header.line.count' = '1')" } else { "" };
    let rest = match data {
        HiveData::Folder(path) => format!("\nLOCATION '{}'{skip};", literal(path)),
        HiveData::LocalFile(path) => {
            format!("{skip};\nLOAD DATA LOCAL INPATH '{}' INTO TABLE `{table}`;", literal(path))
        }
    };
    format!(
        "CREATE EXTERNAL TABLE `{table}` (\n{columns}\n)\n\
         ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'\n\
         WITH SERDEPROPERTIES (\n  'field.delim' = '\\t',\n  'escape.delim' = '\\\\',\n  \
         'serialization.escape.crlf' = 'true'\n)\nSTORED AS TEXTFILE{rest}"
    )
}

/// Hive ignores case, and refuses dots and colons even between backquotes.
fn hive_name(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    if words.is_empty() { "value".into() } else { words.join("_").to_lowercase() }
}
