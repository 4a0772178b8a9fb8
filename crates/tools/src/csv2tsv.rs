use clap::Parser;
use howdah_csv::{CsvReader, Layout};
use howdah_expr::{CsvRows, Request};
use howdah_hadoop::by_hand::HandSplit;
use howdah_record::{Error, Precedent, Result};

use crate::flags::{self, EXIT_CODES, FieldFlags, InputFlags, TableFlags};
use crate::{Host, Scope, Setting, Stage, Tool, route};

const EXAMPLES: &str = r#"A field is a name from the header, in any letter case, or a number from 1.

Examples:
  $ printf 'Title;Likes\n"two\nlines";7\n' | csv2tsv -f title
  two\nlines

  $ printf '1,red|blue\n' | csv2tsv --columns id,tags --explode 'tag=split(tags,"|")' -f tag
  red
  blue"#;

/// Write chosen columns of CSV files
#[derive(Parser)]
#[command(name = Flags::NAME, version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
pub struct Flags {
    #[command(flatten)]
    fields: FieldFlags,

    /// The names of the input's columns, where it has no header
    #[arg(long, value_name = "NAMES")]
    columns: Vec<String>,

    /// One character, or \t; without this, the header shows whether it is , ; | or a tab
    #[arg(short, long, value_name = "CHARACTER", value_parser = delimiter)]
    delimiter: Option<u8>,

    /// Pass over so many lines at the top of each file
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_lines: usize,

    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    input: InputFlags,
}

fn delimiter(text: &str) -> std::result::Result<u8, &'static str> {
    match text.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        &[byte] if !b"\"\r\n\0".contains(&byte) => Ok(byte),
        _ => Err("give one ASCII character other than a quote or a line break"),
    }
}

impl Tool for Flags {
    const NAME: &'static str = "csv2tsv";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let (request, columns) = (Request::from(self.fields), flags::names(&self.columns));
        let is_by_hand = (setting.host, setting.scope) == (Host::ByHand, Scope::Split)
            && self.input.files.is_empty();
        if is_by_hand
            && request.fields.is_empty()
            && columns.is_none()
            && !HandSplit::is_only_task()
        {
            return Err(Error::cut("tasks could disagree on the columns")
                .advise("add -f to choose them, or --columns"));
        }
        let layout = Layout {
            delimiter: self.delimiter,
            columns,
            skip_lines: self.skip_lines,
            has_lost_line_breaks: is_by_hand && HandSplit::loses_line_breaks(),
        };
        let first_header = setting.precedent.as_ref().and_then(Precedent::header);
        let reader = CsvReader::new(layout, route(), CsvRows::new(request, first_header)?);
        Ok(Stage::of_rows(Self::NAME, reader, self.table, self.input, setting)?
            .heeding_first_rows(true))
    }
}
