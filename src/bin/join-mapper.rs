use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use howdah::flags::{self, EXIT_CODES, InputFlags, JoinFlags, NameFlags, TableFlags};
use howdah_hadoop::protocol::Format;
use howdah_ops::join::{Broadcast, JoinType, Side, Table, Tagger};
use howdah_record::lines::{Names, TsvReader};
use howdah_record::{Input, Output, Pump, Reader, Result, Rules};

const EXAMPLES: &str = r#"Without --table it writes key, tag (0 for right, 1 for left) and columns, for sort and join-reducer.

Examples:
  $ printf '10\t5\n' | join-mapper --side left
  10	1	5

  $ printf '10\t5\n22\t7\n' | join-mapper --side left --type left --table <(printf '10\tMusic\n')
  10	5	Music
  22	7	\N"#;

/// Tag TSV rows for a join's shuffle, or join them against a small table in memory
#[derive(Parser)]
#[command(name = "join-mapper", version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
#[command(mut_arg("header", |flag| flag.requires("table")), mut_arg("dialect", |flag| flag.requires("table")))]
struct Flags {
    /// Which side of the join the input is
    #[arg(long, value_name = "SIDE")]
    side: Side,

    #[command(flatten)]
    join: JoinFlags,

    /// Hold this TSV file, the other side, in memory, and write the joined rows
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

fn load_table(path: &Path, flags: &Flags, is_ours: bool) -> Result<Table> {
    let unnamed = if flags.names.has_header { Names::Header(None) } else { Names::None };
    let names = flags::names(&flags.table_columns).map_or(unnamed, Names::Given);
    let mut reader =
        TsvReader::new(names, Table::new(flags.join.join(JoinType::Inner), flags.memory));
    let mut nowhere = Output::new(io::sink());
    reader.start(&mut nowhere)?;
    Pump::new(Rules { keeps_bom: is_ours, ..Rules::default() }).read(
        Input::open(path)?,
        &mut reader,
        &mut nowhere,
    )?;
    Ok(reader.sink)
}

fn main() -> ExitCode {
    howdah::main(|flags: Flags, session| {
        let names = session.names(&flags.names);
        if let Some(path) = &flags.table {
            let joiner = Broadcast::new(
                flags.side,
                load_table(path, &flags, session.host.task().is_some())?,
            )?;
            return session.write_table(TsvReader::new(names, joiner), &flags.input, flags.output);
        }
        // Not knowing the type, it must keep every row that any type would.
        let join = flags.join.join(JoinType::Full);
        session.description().key_fields = join.key_fields;
        session.write_lines(
            TsvReader::new(names, Tagger::new(join, flags.side)),
            &flags.input,
            Format::Shuffle,
        )
    })
}
