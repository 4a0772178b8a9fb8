use std::num::NonZeroUsize;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches, Parser};
use howdah_ops::group::{
    Circumstances, Function, Grouper, Merger, RankMerger, Ranker, Ranking, Request,
};
use howdah_record::lines::{Names, RowSink, TsvReader};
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
  1	2024-06-30

  $ printf 'u1\t2024-05-01\told\nu1\t2024-06-30\tnew\n' | groupby -g 1 --top 1 --by 2
  u1	2024-06-30	new"#;

/// Aggregate TSV rows by group, exactly and within a memory budget
#[derive(Parser)]
#[command(name = Flags::NAME, version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
pub struct Flags {
    /// The columns to group by; without any, all rows are one group
    #[arg(short, long = "group", value_name = "COLUMNS")]
    groups: Vec<String>,

    /// As a mapper: write partial results, for a shuffle and --merge
    #[arg(long, conflicts_with_all = ["merge", "header", "dialect", "types"])]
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
    rank: RankFlags,
    #[command(flatten)]
    names: NameFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Whole rows, in place of aggregates")]
#[command(group = ArgGroup::new("end").args(["top", "bottom"]).requires("by").conflicts_with_all(FUNCTIONS.map(|it| it.0)))]
struct RankFlags {
    /// Write each group's N rows with the greatest values of --by
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    /// Write each group's N rows with the least values of --by
    #[arg(long, value_name = "N")]
    bottom: Option<NonZeroUsize>,

    /// The column of numbers or ISO dates that ranks the rows
    #[arg(long, value_name = "COLUMN", requires = "end")]
    by: Option<String>,
}

impl RankFlags {
    fn ranking(&self, groups: &[String]) -> Option<Ranking> {
        let (count, takes_least) = (self.top.or(self.bottom)?.get(), self.bottom.is_some());
        Some(Ranking { groups: groups.into(), by: self.by.clone()?, count, takes_least })
    }
}

const FUNCTIONS: [(&str, Function, &str); 9] = [
    ("count", Function::Count, "The number of rows"),
    ("count-values", Function::CountValues, "The number of values"),
    ("count-distinct", Function::CountDistinct, "The exact number of different values"),
    ("sum", Function::Sum, "The exact sum"),
    ("min", Function::Min, "The least number or ISO date, as written"),
    ("max", Function::Max, "The greatest number or ISO date, as written"),
    ("min-text", Function::MinText, "The least text, by its characters' code points"),
    ("max-text", Function::MaxText, "The greatest text"),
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

impl Flags {
    fn merging(self, sink: impl RowSink + 'static, setting: &Setting) -> Result<Stage> {
        let encoding = self.input.encoding.filter(|_| !self.second_half);
        let (reader, input) =
            (TsvReader::new(Names::None, sink), InputFlags { encoding, ..self.input });
        Stage::of_rows(Self::NAME, reader, self.table, input, setting)
    }

    fn grouping(
        self,
        sink: impl RowSink + 'static,
        key_fields: usize,
        setting: &Setting,
    ) -> Result<Stage> {
        if !self.partial && setting.scope == Scope::Split {
            let advice = "use `howdah group`, or --partial here and --merge in the reducer";
            setting.require_everything("grouping", advice)?;
        }
        let (reader, shuffle) =
            (TsvReader::new(setting.names(&self.names), sink), Format::Shuffle { key_fields });
        let stage = match self.partial {
            true => Stage::of_lines(Self::NAME, reader, shuffle, self.input, setting),
            false => Stage::of_rows(Self::NAME, reader, self.table, self.input, setting),
        };
        Ok(stage?
            .heeding_first_rows(self.names.has_header)
            .taking_known_rows(!self.names.has_header))
    }
}

impl Tool for Flags {
    const NAME: &'static str = "groupby";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let request =
            Request { groups: self.groups.clone(), aggregates: self.aggregates.0.clone() };
        let (ranking, key_fields) = (self.rank.ranking(&self.groups), request.key_fields());
        if !self.merge && !self.second_half {
            let given = Circumstances {
                is_partial: self.partial,
                partition_fields: setting.partition_fields(),
                memory: self.memory,
            };
            return match ranking {
                Some(it) => self.grouping(Ranker::new(it, given), key_fields, setting),
                None => self.grouping(Grouper::new(request, given), key_fields, setting),
            };
        }
        setting.require_shuffle(key_fields)?;
        let given = flags::names(&self.names.columns);
        let known = setting.input.columns.clone().filter(|_| self.second_half);
        match ranking {
            Some(ranking) => self.merging(RankMerger::new(ranking, known.or(given)), setting),
            None => self.merging(Merger::new(&request, given.as_deref())?.named(known), setting),
        }
    }
}
