use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Parser};
use howdah_ops::group::{Function, Grouper, Merger, Request};
use howdah_record::lines::{Names, TsvReader};
use howdah_record::{Format, Result};

use crate::flags::{self, EXIT_CODES, InputFlags, NameFlags, TableFlags};
use crate::{Scope, Setting, Stage, Tool};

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
#[command(name = Flags::NAME, version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
pub struct Flags {
    /// The columns to group by; without any, all rows are one group
    #[arg(short, long = "group", value_name = "COLUMNS")]
    groups: Vec<String>,

    /// As a mapper: write partial results, for a shuffle and --merge
    #[arg(long, conflicts_with_all = ["merge", "header", "dialect"])]
    partial: bool,

    /// As a reducer: combine the sorted rows that --partial wrote with the same flags
    #[arg(long, conflicts_with = "has_header")]
    merge: bool,

    /// The driver's --merge, which is given all the flags of its --partial. What those say of
    /// the input, such as its encoding and its header, is not true of the partial results.
    #[arg(long, hide = true)]
    second_half: bool,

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
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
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

    fn update_from_arg_matches(
        &mut self,
        matches: &ArgMatches,
    ) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|aggregates| *self = aggregates)
    }
}

impl Tool for Flags {
    const NAME: &'static str = "groupby";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let request = Request { groups: self.groups, aggregates: self.aggregates.0 };
        let (names, key_fields) = (setting.names(&self.names), request.key_fields());
        if self.merge || self.second_half {
            setting.require_shuffle(key_fields)?;
            let given = flags::names(&self.names.columns);
            let merger = Merger::new(&request, given.as_deref())?;
            let (merger, input) = match self.second_half {
                true => (
                    merger.named(setting.input.columns.clone()),
                    InputFlags { encoding: None, ..self.input },
                ),
                false => (merger, self.input),
            };
            let reader = TsvReader::new(Names::None, merger);
            return Stage::of_rows(Self::NAME, reader, self.table, input, setting);
        }
        if !self.partial && setting.scope == Scope::Split {
            setting.require_everything(
                "grouping",
                "use `howdah group`, or --partial here and --merge in the reducer",
            )?;
        }
        let grouper = Grouper::new(request, self.partial, setting.partition_fields(), self.memory);
        let reader = TsvReader::new(names, grouper);
        let stage = match self.partial {
            true => Stage::of_lines(
                Self::NAME,
                reader,
                Format::Shuffle { key_fields },
                self.input,
                setting,
            ),
            false => Stage::of_rows(Self::NAME, reader, self.table, self.input, setting),
        };
        Ok(stage?.heeding_first_rows(self.names.has_header))
    }
}
