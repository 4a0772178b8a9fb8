use clap::Parser;
use howdah_expr::{JsonRows, Request};
use howdah_record::Result;

use crate::flags::{self, EXIT_CODES, FieldFlags, InputFlags, RecordFlags, TableFlags};
use crate::{Setting, Stage, Tool};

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
#[command(name = Flags::NAME, version, after_help = format!("{}\n\n{EXAMPLES}\n\n{EXIT_CODES}", flags::functions()))]
pub struct Flags {
    #[command(flatten)]
    fields: FieldFlags,
    #[command(flatten)]
    records: RecordFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    input: InputFlags,
}

impl Tool for Flags {
    const NAME: &'static str = "json2tsv";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let request = Request::from(self.fields);
        let takes_first_keys = request.fields.is_empty();
        if takes_first_keys {
            setting.require_everything(
                "running without -f",
                "list the columns with -f, as json-profile prints them",
            )?;
        }
        let optional = flags::names(&request.optional).unwrap_or_default();
        let reader = self.records.reader(JsonRows::new(request)?, &optional)?;
        let stage = Stage::of_rows(Self::NAME, reader, self.table, self.input, setting)?;
        Ok(stage.heeding_first_rows(takes_first_keys))
    }
}
