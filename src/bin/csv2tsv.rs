use std::process::ExitCode;

use clap::Parser;
use howdah::flags::{self, EXIT_CODES, FieldFlags, InputFlags, TableFlags};
use howdah_csv::{CsvReader, Layout};
use howdah_expr::{CsvRows, Request};
use howdah_hadoop::protocol::Role;
use howdah_hadoop::tool::{HandSplit, Host};
use howdah_record::Error;

const EXAMPLES: &str = r#"A field is a name from the header, in any letter case, or a number from 1.

Examples:
  $ printf 'Title;Likes\n"two\nlines";7\n' | csv2tsv -f title
  two\nlines

  $ printf '1,red|blue\n' | csv2tsv --columns id,tags --explode 'tag=split(tags,"|")' -f tag
  red
  blue"#;

/// Write chosen columns of CSV files
#[derive(Parser)]
#[command(name = "csv2tsv", version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
struct Flags {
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

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        &[byte] if !b"\"\r\n\0".contains(&byte) => Ok(byte),
        _ => Err("give one ASCII character other than a quote or a line break"),
    }
}

fn main() -> ExitCode {
    howdah::main(|flags: Flags, session| {
        let (request, columns) = (Request::from(flags.fields), flags::names(&flags.columns));
        let is_by_hand =
            matches!(session.host, Host::ByHand(Role::Map)) && flags.input.files.is_empty();
        if is_by_hand
            && request.fields.is_empty()
            && columns.is_none()
            && !HandSplit::is_only_task()
        {
            return Err(Error::cut(
                "tasks could disagree on the columns; add -f to choose them, or --columns",
            ));
        }
        session.description().needs_header = true;
        let has_lost_line_breaks = is_by_hand && HandSplit::loses_line_breaks();
        let layout = Layout {
            delimiter: flags.delimiter,
            columns,
            skip_lines: flags.skip_lines,
            has_lost_line_breaks,
        };
        let rows = CsvRows::new(request, session.host.incoming().header)?;
        session.write_table(
            CsvReader::new(layout, howdah::route(), rows),
            &flags.input,
            flags.table,
        )
    })
}
