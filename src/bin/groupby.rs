use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Parser};
use howdah::flags::{self, EXIT_CODES, InputFlags, NameFlags, TableFlags};
use howdah_hadoop::protocol::{Format, Role};
use howdah_ops::group::{Function, Grouper, Merger, Request};
use howdah_record::lines::{Names, TsvReader};

const EXAMPLES: &str = r#"It writes the group columns, then the aggregates in the order given. Each takes COLUMN or
NAME=COLUMN, and leaves out nulls and empty cells.

Examples:
  $ printf 'a\t0.1\nb\t5\na\t0.20\n' | groupby -g 1 --count --sum 2
  a	2	0.30
  b	1	5

  $ printf 'u1\t2024-05-01\nu1\t2024-06-30\n' | groupby --columns user,day --count-distinct user --max last=day --header
  distinct_user	last
  1	2024-06-30"#;

/// Aggregate TSV rows by group, exactly and within a memory budget
#[derive(Parser)]
#[command(name = "groupby", version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
struct Flags {
    /// The columns to group by; without any, all rows are one group
    #[arg(short, long = "group", value_name = "COLUMNS")]
    groups: Vec<String>,

    /// As a mapper: write partial results, for a shuffle and --merge
    #[arg(long, conflicts_with_all = ["merge", "header", "dialect"])]
    partial: bool,

    /// As a reducer: combine the sorted rows that --partial wrote with the same flags
    #[arg(long, conflicts_with = "has_header")]
    merge: bool,

    /// Spill to disk, or pass on partial results, past this much memory
    #[arg(long, value_name = "BYTES", default_value = "96M", value_parser = flags::size)]
    memory: usize,

    #[command(flatten)]
    aggregates: Aggregates,
    #[command(flatten)]
    names: NameFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    input: InputFlags,
}

const FUNCTIONS: [(&str, Function, &str); 7] = [
    ("count", Function::Count, "The number of rows"),
    ("count-values", Function::CountValues, "The number of values"),
    ("count-distinct", Function::CountDistinct, "The exact number of different values"),
    ("sum", Function::Sum, "The exact sum"),
    ("min", Function::Min, "The least number or ISO date, as written"),
    ("max", Function::Max, "The greatest number or ISO date, as written"),
    ("mean", Function::Mean, "The mean, to 18 significant digits or more"),
];

/// In the order typed, which clap's derive would lose.
struct Aggregates(Vec<(Function, String)>);

impl Args for Aggregates {
    fn augment_args(command: Command) -> Command {
        command.args(FUNCTIONS.map(|(name, function, help)| {
            let flag = Arg::new(name)
                .long(name)
                .help(help)
                .help_heading("Aggregates")
                .action(ArgAction::Append);
            match function {
                Function::Count => flag
                    .value_name("NAME")
                    .num_args(0..=1)
                    .require_equals(true)
                    .default_missing_value(name),
                Function::CountDistinct => flag.value_name("COLUMNS").visible_alias("distinct"),
                _ => flag.value_name("COLUMNS"),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Aggregates {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut typed = Vec::new();
        for (name, function, _) in FUNCTIONS {
            let values = matches.get_many::<String>(name).into_iter().flatten();
            typed.extend(
                matches
                    .indices_of(name)
                    .into_iter()
                    .flatten()
                    .zip(values.map(|value| (function, value.clone()))),
            );
        }
        typed.sort_by_key(|(position, _)| *position);
        Ok(Self(typed.into_iter().map(|(_, aggregate)| aggregate).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|aggregates| *self = aggregates)
    }
}

fn main() -> ExitCode {
    howdah::main(|flags: Flags, session| {
        let request = Request { groups: flags.groups, aggregates: flags.aggregates.0 };
        let names = session.names(&flags.names);
        if flags.merge {
            session.host.require_shuffle(request.key_fields())?;
            let merger = Merger::new(
                &request,
                if let Names::Given(names) = &names { Some(names) } else { None },
            )?;
            return session.write_table(
                TsvReader::new(Names::None, merger),
                &flags.input,
                flags.table,
            );
        }
        if !flags.partial && session.host.role() == Role::Map {
            let advice = "use `howdah group`, or --partial here and --merge in the reducer";
            session.host.require_whole_input("grouping", advice)?;
        }
        session.description().key_fields = request.key_fields();
        let grouper =
            Grouper::new(request, flags.partial, session.host.partition_fields(), flags.memory);
        match TsvReader::new(names, grouper) {
            reader if flags.partial => session.write_lines(reader, &flags.input, Format::Shuffle),
            reader => session.write_table(reader, &flags.input, flags.table),
        }
    })
}
