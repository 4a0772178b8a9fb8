//! The driver's command line. It is defined here, like the tools', so that its help, its manual
//! and its completions come from one place; the shell gets the values as variables.

use std::path::Path;

use clap::builder::PossibleValuesParser;
use clap::{ArgAction, ArgGroup, Args, CommandFactory, Parser, Subcommand};
use howdah::flags::{self, BadRecordFlags, EXIT_CODES, JoinFlags, TableFlags};
use howdah_record::{Error, Result};
use howdah_write::Root;

const CONVERT: &str = r#"Examples:
  $ howdah convert --input samples/properties.xml --to - --map 'xml2json --record property | json2tsv -f property.name' --finish 'sort | head -1'
  buffer.size"#;

const XML: &str = r#"Examples:
  $ howdah xml --input samples/ids.txt --to delete.xml --map 'xmlwrap --element id' --root delete
  delete.xml"#;

const GROUP: &str = r#"Examples:
  $ howdah group --input samples/orders.jsonl --to - --map 'json2tsv --explode items -f sku=items.sku,price=items.price' --group '--sum price'
  66.70"#;

const JOIN: &str = r#"Examples:
  $ howdah join --left samples/videos.csv --left-map 'csv2tsv -f category_id,views' --right samples/categories.json --right-map 'json2tsv --member id -f id' --type anti --to -
  99	12"#;

/// Run a pipeline of howdah's tools over files, by pipe or on Hadoop Streaming
#[derive(Parser)]
#[command(name = "howdah", version, after_help = format!("{CONVERT}\n\n{EXIT_CODES}"), disable_help_subcommand = true)]
struct Driver {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Pass every record through a pipeline
    #[command(after_help = CONVERT)]
    Convert {
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        common: Common,
    },
    /// Write one XML document, from a pipeline that writes its nodes
    #[command(after_help = XML, mut_arg("map", |flag| flag.required(true)))]
    Xml {
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        common: Common,
    },
    /// Aggregate the rows of a pipeline
    #[command(after_help = GROUP)]
    Group {
        #[command(flatten)]
        source: Source,
        /// The flags of groupby, such as '-g type --sum size'
        #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
        group: String,
        #[command(flatten)]
        common: Common,
    },
    /// Join the rows of two pipelines on their first columns
    #[command(after_help = JOIN)]
    Join {
        #[command(flatten)]
        sides: Sides,
        #[command(flatten)]
        join: JoinFlags,
        /// Whether a small side is held in each mapper, or both are shuffled
        #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(["auto", "broadcast", "shuffle"]))]
        strategy: String,
        /// Then aggregate, with these flags of groupby
        #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
        group: Option<String>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args)]
struct Source {
    /// Files, folders or globs; a plain path is local, and a URI such as hdfs:///data is Hadoop's
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    input: Vec<String>,
    /// A shell pipeline that treats each record on its own; without one, the input is TSV
    #[arg(long, value_name = "PIPELINE")]
    map: Option<String>,
}

#[derive(Args)]
struct Sides {
    /// The left side's files, folders or globs
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    left: Vec<String>,
    /// The pipeline that gives its rows; without one, it is TSV
    #[arg(long, value_name = "PIPELINE")]
    left_map: Option<String>,
    /// The names of those rows' columns, if the pipeline ends with a command that is not ours
    #[arg(long, value_name = "NAMES")]
    left_columns: Option<String>,
    /// The right side's files, folders or globs
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    right: Vec<String>,
    /// Like --left-map
    #[arg(long, value_name = "PIPELINE")]
    right_map: Option<String>,
    /// Like --left-columns
    #[arg(long, value_name = "NAMES")]
    right_columns: Option<String>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("destination").args(["output", "to"]).required(true).multiple(true))]
struct Common {
    /// The names of the rows' columns, if the pipeline ends with a command that is not ours
    #[arg(long, value_name = "NAMES")]
    columns: Option<String>,
    /// A pipeline that runs once over the merged result, such as 'sort | head'
    #[arg(long, value_name = "PIPELINE")]
    finish: Option<String>,
    /// Ship a script or a data file; the pipelines then run in a folder that holds just these
    #[arg(long, value_name = "FILE")]
    file: Vec<String>,
    #[command(flatten)]
    bad: BadRecordFlags,

    /// Write DIR/<UTC timestamp>/part-*, and print that path
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    output: Option<String>,
    /// Write one local file, complete or not at all; {timestamp} is filled in, and - is stdout
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    to: Option<String>,
    /// Replace that file if it exists
    #[arg(long, requires = "to", help_heading = "Output")]
    overwrite: bool,
    /// Put this root element, which may have attributes, round the nodes
    #[arg(long, value_name = "TAG", conflicts_with_all = ["header", "dialect"], help_heading = "Output")]
    root: Option<Root>,
    #[command(flatten)]
    table: TableFlags,

    #[command(flatten)]
    engine: Engine,
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
struct Engine {
    /// The default is local, unless a path is a URI
    #[arg(long, value_parser = PossibleValuesParser::new(["local", "hadoop"]))]
    engine: Option<String>,
    /// The size of a map task's input; by default a block on HDFS, and a core's share locally
    #[arg(long, value_name = "BYTES", value_parser = flags::size)]
    split_size: Option<usize>,
    /// How many reducers a shuffle on Hadoop has; by default one for each GiB of input
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    reducers: Option<u32>,
    /// A setting for Hadoop
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = setting)]
    settings: Vec<String>,
    /// Print the commands, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Show Hadoop's own log
    #[arg(short, long)]
    verbose: bool,
}

fn setting(text: &str) -> std::result::Result<String, &'static str> {
    text.split_once('=')
        .filter(|(key, _)| !key.is_empty())
        .map(|_| text.into())
        .ok_or("it should be KEY=VALUE")
}

/// Writes `verb` and an `opt_NAME` for each option into `script`. After `--help` it does not.
pub fn parse(arguments: &[String], script: &Path) -> Result<()> {
    let mut driver = Driver::command();
    if let [flag, what] = arguments
        && flag == "--generate"
    {
        return howdah::manual::write(driver, what);
    }
    let matches = driver
        .clone()
        .get_matches_from(["howdah"].into_iter().chain(arguments.iter().map(String::as_str)));
    let Some((verb, matches)) = matches.subcommand() else { return Ok(()) };
    driver.build();

    let word = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let mut assignments = format!("verb={verb}\n");
    for option in driver.get_subcommands().flat_map(|verb| verb.get_arguments()) {
        let name = option.get_id().as_str();
        let raw = matches.try_get_raw(name).ok().flatten().into_iter().flatten();
        let values: Vec<_> = raw.map(|value| word(&value.to_string_lossy())).collect();
        let value = match option.get_action() {
            ArgAction::Append => format!("({})", values.join(" ")),
            ArgAction::SetTrue => values.concat().replace("'false'", ""),
            _ => values.concat(),
        };
        assignments += &format!("opt_{name}={value}\n");
    }
    std::fs::write(script, assignments).map_err(Error::io(script.display()))
}
