//! A stage as data, which a job's plan can carry to its tasks.

use std::fmt;
use std::path::Path;

use howdah_ops::join::{Broadcast, Join, Reducer, Side, Tagger};
use howdah_record::lines::{Copier, Names, TsvReader};
use howdah_record::{Error, Format, Result, Rules};
use serde::{Deserialize, Serialize};

use crate::flags::{InputFlags, TableFlags};
use crate::{
    Setting, Stage, Tool, csv2tsv, groupby, join_mapper, join_reducer, json_profile, json2tsv,
    xml2json, xmlwrap,
};

type Builder = fn(&[String], &Setting) -> Result<Stage>;

const fn entry<T: Tool>() -> (&'static str, Builder) {
    (T::NAME, |words, setting| parse::<T>(words)?.stage(setting))
}

/// The tools that a pipeline may name.
pub const TOOLS: [(&str, Builder); 8] = [
    entry::<xml2json::Flags>(),
    entry::<json2tsv::Flags>(),
    entry::<csv2tsv::Flags>(),
    entry::<xmlwrap::Flags>(),
    entry::<join_mapper::Flags>(),
    entry::<join_reducer::Flags>(),
    entry::<groupby::Flags>(),
    entry::<json_profile::Flags>(),
];

/// What messages call the stages that only the driver has.
const ROWS: &str = "rows";
const JOIN: &str = "join";

#[derive(Clone, Serialize, Deserialize)]
pub enum Recipe {
    /// A tool's name and its arguments.
    Tool(Vec<String>),
    /// Merges what `groupby` wrote with these words, among which is `--partial`.
    Merge(Vec<String>),
    /// Checks TSV rows, and passes them on.
    Rows,
    /// Prepares one side of a join: for a shuffle, or with no side, to be held in memory.
    Tag(Join, Option<Side>),
    /// Joins this side against the side file, whose columns have these names.
    Broadcast(Join, Side, Option<Vec<String>>),
    /// Joins the two sides after their shuffle.
    Join(Join, [Option<Vec<String>>; 2]),
}

impl Recipe {
    pub fn tool(&self) -> &str {
        match self {
            Self::Tool(words) | Self::Merge(words) => &words[0],
            Self::Rows => ROWS,
            Self::Tag(..) | Self::Broadcast(..) | Self::Join(..) => JOIN,
        }
    }

    pub fn stage(&self, setting: &Setting) -> Result<Stage> {
        let (table, input) = (TableFlags::default(), InputFlags::of_driver(setting));
        let (names, width) = (setting.input_names(), setting.first_width());
        let is_unnamed = setting.input.columns.is_none();
        let stage = || match self {
            Self::Tool(words) => match TOOLS.iter().find(|(name, _)| *name == words[0]) {
                Some((_, build)) => build(words, setting),
                None => Err(Error::usage("no such tool")),
            },
            Self::Merge(words) => parse::<groupby::Flags>(words)?.merging_stage(setting),
            Self::Rows => {
                Stage::of_rows(ROWS, TsvReader::new(names, Copier), table, input, setting)
            }
            Self::Tag(join, side) => {
                let reader = TsvReader::new(names, Tagger::new(*join, *side, width));
                let format = Format::Shuffle { key_fields: join.key_fields };
                Ok(Stage::of_lines(JOIN, reader, format, input, setting)?
                    .heeding_first_rows(is_unnamed))
            }
            Self::Broadcast(join, side, table_names) => {
                let table_names = table_names.clone().map_or(Names::None, Names::Given);
                let rules = Rules { keeps_bom: true, ..Rules::default() };
                let held = join_mapper::Held { join: *join, memory: join_mapper::MEMORY, rules };
                let held = held.load(Path::new("the table"), table_names, setting)?;
                let reader = TsvReader::new(names, Broadcast::new(*side, width, held)?);
                Ok(Stage::of_rows(JOIN, reader, table, input, setting)?
                    .heeding_first_rows(is_unnamed))
            }
            Self::Join(join, names) => {
                let reducer = Reducer::new(*join, names.clone(), join_reducer::MEMORY)?;
                Stage::of_rows(JOIN, TsvReader::new(Names::None, reducer), table, input, setting)
            }
        };
        stage().map_err(|error| error.in_tool(self.tool()))
    }
}

/// As the same work would be typed in a pipe, for `--dry-run`.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let typed = |words: &[String]| {
            shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
        };
        let text = match self {
            Self::Tool(words) => typed(words),
            Self::Merge(words) => typed(words).replacen("--partial", "--merge", 1),
            Self::Rows | Self::Tag(_, None) => "cat".into(),
            Self::Tag(join, Some(side)) => format!("join-mapper --side {} {join}", side.name()),
            Self::Broadcast(join, side, _) => {
                format!("join-mapper --side {} {join} --table TABLE", side.name())
            }
            Self::Join(join, _) => format!("join-reducer {join}"),
        };
        f.write_str(&text)
    }
}

fn parse<T: Tool>(words: &[String]) -> Result<T> {
    T::try_parse_from(words).map_err(|refusal| {
        // The parser explains in several lines, and then shows the usage.
        let explanation = refusal.to_string();
        let lines = explanation.trim_start_matches("error: ").lines().map(str::trim);
        let cause =
            lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        let cause: Vec<_> = cause.filter(|line| !line.is_empty()).collect();
        Error::usage(cause.join(" ")).advise(format!("see {} --help", T::NAME))
    })
}
