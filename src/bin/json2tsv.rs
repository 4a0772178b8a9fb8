use std::process::ExitCode;

use clap::Parser;
use howdah::flags::{EXIT_CODES, FieldFlags, InputFlags, RecordFlags, TableFlags};
use howdah_expr::{JsonRows, Request};
use howdah_json::JsonReader;

const EXAMPLES: &str = r#"A field is a dotted name, such as book.@id or tag[@k=name].@v, or RFC 9535 JSONPath if it starts with $.

Examples:
  $ echo '{"geo":{"lat":33.50},"id":7} {"id":8}' | json2tsv -f id,lat=geo.lat --header --dialect csv
  id,lat
  7,33.50
  8,

  $ echo '{"items":[{"sku":"a","n":1},{"sku":"b","n":5}]}' | json2tsv --explode items -f items.sku --where 'items.n>2'
  b"#;

/// Write chosen fields of JSON records as columns
#[derive(Parser)]
#[command(name = "json2tsv", version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
struct Flags {
    #[command(flatten)]
    fields: FieldFlags,
    #[command(flatten)]
    records: RecordFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    input: InputFlags,
}

fn main() -> ExitCode {
    howdah::main(|flags: Flags, session| {
        let request = Request::from(flags.fields);
        if request.fields.is_empty() {
            session.host.require_whole_input(
                "running without -f",
                "list the columns with -f, as json-profile prints them",
            )?;
            session.description().needs_header = true;
        }
        let reader =
            JsonReader::new(flags.records.selection()?, howdah::route(), JsonRows::new(request)?);
        session.write_table(reader, &flags.input, flags.table)
    })
}
