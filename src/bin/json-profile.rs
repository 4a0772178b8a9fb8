use std::process::ExitCode;

use clap::Parser;
use howdah::flags::{EXIT_CODES, InputFlags, RecordFlags};
use howdah_hadoop::protocol::Format;
use howdah_json::JsonReader;
use howdah_ops::profile::{Profile, Report};

const EXAMPLES: &str = r#"As a job: howdah convert --map 'json-profile --partial' --finish 'json-profile --merge' …

Examples:
  $ echo '{"id":1,"by":"A"} {"id":2,"by":["B","C"]} {"id":3}' | json-profile
  path	types	records	values	repeats	example
  $	object	3	3	no	
  by	string|[string]	2	3	yes	C
  id	number	3	3	no	3

  json2tsv -f 'by,id'
  xml2json --array 'by'"#;

/// Report every path in JSON records, with its types, counts and an example
#[derive(Parser)]
#[command(name = "json-profile", version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
struct Flags {
    #[command(flatten)]
    records: RecordFlags,

    /// Write only the table, the fields for json2tsv -f, or the arrays for xml2json --array
    #[arg(long, value_name = "PART", conflicts_with = "partial")]
    print: Option<Report>,

    /// Write partial results, for --merge
    #[arg(long)]
    partial: bool,

    /// Combine what --partial wrote
    #[arg(long, conflicts_with_all = ["records", "member"])]
    merge: bool,

    #[command(flatten)]
    input: InputFlags,
}

fn main() -> ExitCode {
    howdah::main(|flags: Flags, session| {
        let report =
            if flags.partial { Report::Partial } else { flags.print.unwrap_or(Report::All) };
        if !flags.partial {
            session.host.require_whole_input(
                "a report",
                "use --partial here, and --finish 'json-profile --merge'",
            )?;
        }
        let format = match report {
            Report::Partial => Format::Json,
            _ => Format::Final,
        };
        let reader = JsonReader::new(
            flags.records.selection()?,
            howdah::route(),
            Profile::new(flags.merge, report),
        );
        session.write_lines(reader, &flags.input, format)
    })
}
