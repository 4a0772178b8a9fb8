use clap::Parser;
use howdah_ops::profile::{Profile, Report};
use howdah_record::{Format, Result};

use crate::flags::{EXIT_CODES, InputFlags, RecordFlags};
use crate::{Setting, Stage, Tool};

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
#[command(name = Flags::NAME, version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
pub struct Flags {
    #[command(flatten)]
    records: RecordFlags,

    /// Write only the table, the fields for json2tsv -f, the arrays for xml2json --array, or the
    /// narrowest --types that hold every value
    #[arg(long, value_name = "PART", conflicts_with = "partial")]
    print: Option<Report>,

    /// Write partial results, for --merge
    #[arg(long)]
    partial: bool,

    /// Combine what --partial wrote
    #[arg(long, conflicts_with_all = ["records", "member", "prefix", "with"])]
    merge: bool,

    #[command(flatten)]
    input: InputFlags,
}

impl Tool for Flags {
    const NAME: &'static str = "json-profile";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let (report, format) = if self.partial {
            (Report::Partial, Format::Json)
        } else {
            setting.require_everything(
                "a report",
                "use --partial here, and --finish 'json-profile --merge'",
            )?;
            (self.print.unwrap_or(Report::All), Format::Final)
        };
        let reader = self.records.reader(Profile::new(self.merge, report), &[])?;
        Stage::of_lines(Self::NAME, reader, format, self.input, setting)
    }
}
