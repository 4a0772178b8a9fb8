use std::path::{Path, PathBuf};

use clap::Parser;
use howdah_ops::join::{Broadcast, Join, JoinType, KeyFirst, Side, Table, Tagger};
use howdah_record::files::{self, Stored, Unpacker};
use howdah_record::lines::{Names, TsvReader};
use howdah_record::{Format, Input, Output, Precedent, Pump, Reader, Result, Rules};

use crate::flags::{self, EXIT_CODES, InputFlags, JoinFlags, NameFlags, TableFlags};
use crate::{Setting, SideFile, Stage, Tool};

const EXAMPLES: &str = r#"Without --table it writes key, tag (0 for right, 1 for left) and columns, for sort and join-reducer.

Examples:
  $ printf '10\t5\n' | join-mapper --side left
  10	1	5

  $ printf '10\t5\n22\t7\n' | join-mapper --side left --type left --table <(printf '10\tMusic\n')
  10	5	Music
  22	7	\N"#;

/// Tag TSV rows for a join's shuffle, or join them against a small table in memory
#[derive(Parser)]
#[command(name = Flags::NAME, version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
#[command(mut_arg("header", |flag| flag.requires("table")), mut_arg("dialect", |flag| flag.requires("table")))]
pub struct Flags {
    /// Which side of the join the input is
    #[arg(long, value_name = "SIDE")]
    side: Side,

    #[command(flatten)]
    join: JoinFlags,

    /// The columns of the key, if it is not first; they are moved to the front
    #[arg(long, value_name = "COLUMNS", conflicts_with = "key_fields")]
    on: Vec<String>,

    /// Hold this TSV file, the other side with its key first, in memory, and write the joined rows
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,

    /// The names of the table's columns; with --has-header, its first row has them
    #[arg(long, value_name = "NAMES", requires = "table")]
    table_columns: Vec<String>,

    /// Refuse a table that needs more memory
    #[arg(long, value_name = "BYTES", default_value = "512M", value_parser = flags::size)]
    memory: usize,

    #[command(flatten)]
    names: NameFlags,
    #[command(flatten)]
    output: TableFlags,
    #[command(flatten)]
    input: InputFlags,
}

impl Flags {
    fn join(&self, default: JoinType) -> Join {
        let join = self.join.join(default);
        flags::names(&self.on).map_or(join, |on| Join { key_fields: on.len(), ..join })
    }

    fn load_table(&self, named: &Path, setting: &Setting) -> Result<Table> {
        let unnamed = if self.names.has_header { Names::Header(None) } else { Names::None };
        let names = flags::names(&self.table_columns).map_or(unnamed, Names::Given);
        let table = Table::new(self.join(JoinType::Inner), self.memory);
        let (mut reader, mut nowhere) = (TsvReader::new(names, table), Output::nowhere());
        reader.start(&mut nowhere)?;
        let path = match &setting.side_file {
            SideFile::Unread => return Ok(reader.sink),
            SideFile::AsNamed => named,
            SideFile::At(path) => path,
        };
        let (name, mut pump) = (&named.display().to_string(), Pump::new(Rules::default()));
        let visit = &mut |input: Input| pump.read(input, &mut reader, &mut nowhere).map(drop);
        files::open(path, 1, |stored| {
            Unpacker::default().read(Stored { name, bytes: stored.bytes, ..stored }, visit)
        })?;
        Ok(reader.sink)
    }
}

impl Tool for Flags {
    const NAME: &'static str = "join-mapper";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let names = setting.names(&self.names);
        let on = flags::names(&self.on).unwrap_or_default();
        let width = setting.precedent.as_ref().and_then(Precedent::width);
        let heeds_first_rows = !matches!(names, Names::Given(_));
        let Some(path) = self.table.clone() else {
            // Not knowing the type, it must keep every row that any type would.
            let join = self.join(JoinType::Full);
            let reader =
                TsvReader::new(names, KeyFirst::new(on, Tagger::new(join, Some(self.side), width)));
            let format = Format::Shuffle { key_fields: join.key_fields };
            let stage = Stage::of_lines(Self::NAME, reader, format, self.input, setting)?;
            return Ok(stage
                .heeding_first_rows(heeds_first_rows)
                .taking_known_rows(!self.names.has_header));
        };
        let joiner = Broadcast::new(self.side, width, self.load_table(&path, setting)?)?;
        let reader = TsvReader::new(names, KeyFirst::new(on, joiner));
        let mut stage = Stage::of_rows(Self::NAME, reader, self.output, self.input, setting)?;
        stage.side_file = Some(path);
        Ok(stage.heeding_first_rows(heeds_first_rows).taking_known_rows(!self.names.has_header))
    }
}
