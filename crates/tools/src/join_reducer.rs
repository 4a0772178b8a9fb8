use clap::Parser;
use howdah_ops::join::{JoinType, Reducer};
use howdah_record::Result;
use howdah_record::lines::{Names, TsvReader};

use crate::flags::{self, EXIT_CODES, InputFlags, JoinFlags, TableFlags};
use crate::{Setting, Stage, Tool};

const EXAMPLES: &str = r#"It writes the key, the left columns and the right columns. Null and empty keys match nothing.

Examples:
  $ { printf '10\t5\n22\t7\n' | join-mapper --side left; printf '10\tMusic\n' | join-mapper --side right; } | LC_ALL=C sort | join-reducer --type left
  10	5	Music
  22	7	\N"#;

/// Join the sorted rows that join-mapper tagged
#[derive(Parser)]
#[command(name = Flags::NAME, version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
pub struct Flags {
    #[command(flatten)]
    join: JoinFlags,

    /// The names of the left side's columns, its key first
    #[arg(long, value_name = "NAMES")]
    left_columns: Vec<String>,

    /// The names of the right side's columns, its key first
    #[arg(long, value_name = "NAMES")]
    right_columns: Vec<String>,

    /// Spill one key's right rows to disk past this much memory
    #[arg(long, value_name = "BYTES", default_value = "64M", value_parser = flags::size)]
    memory: usize,

    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    input: InputFlags,
}

impl Tool for Flags {
    const NAME: &'static str = "join-reducer";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let join = self.join.join(JoinType::Inner);
        setting.require_shuffle(join.key_fields)?;
        let names = [flags::names(&self.left_columns), flags::names(&self.right_columns)];
        let reader = TsvReader::new(Names::None, Reducer::new(join, names, self.memory)?);
        Stage::of_rows(Self::NAME, reader, self.table, self.input, setting)
    }
}
