//! The driver's command line. It is defined here, like the tools', so that its help, its manual
//! and its completions come from one place.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser as Text;
use clap::{Arg, ArgGroup, Args, Parser, Subcommand, ValueEnum};
use howdah_hadoop::uri::GLOB_SIGNS;
use howdah_ops::join::{Join, JoinType};
use howdah_record::codec::Codec;
use howdah_tools::flags::{self, BadRecordFlags, DocumentFlags, EXIT_CODES, JoinFlags, TableFlags};

use crate::Location;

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

const TABLES: &str = r#"Examples:
  $ howdah tables --input samples/orders.jsonl --into shop
  records   4 rows, 4 columns
  └─ items  6 rows, 5 columns
  shop"#;

/// The flags of the other verbs that have no use in `tables`.
const NOT_FOR_TABLES: [&str; 15] = [
    "output",
    "to",
    "finish",
    "columns",
    "stateless",
    "partition_by",
    "compress",
    "root",
    "head",
    "max_records",
    "output_encoding",
    "header",
    "dialect",
    "types",
    "reducers",
];

/// The howdah driver's helper. Its verbs change without notice; run howdah instead
#[derive(Parser)]
#[command(name = "howdah-job", version)]
pub enum Verb {
    /// Run a job
    Run(Script),
    /// Be the mapper or the reducer of the job that was shipped in this folder
    Task { shipped: PathBuf },
}

/// What the shell driver passes on.
#[derive(Args)]
pub struct Script {
    pub timestamp: String,
    /// What starts a document, with {encoding} for that one's name
    pub declaration: String,
    /// What comes before the nodes for each root, with {tag} for its own
    pub opening: String,
    /// What comes after them, with {name} for its own
    pub closing: String,
    #[arg(last = true)]
    pub arguments: Vec<OsString>,
}

/// Run a pipeline of howdah's tools over files, by pipe or on Hadoop Streaming
#[derive(Parser)]
#[command(name = "howdah", version, after_help = format!("{CONVERT}\n\n{EXIT_CODES}"), disable_help_subcommand = true)]
pub struct Driver {
    #[command(subcommand)]
    front: Front,
}

/// The verbs are fronts to one flow: map → join → group → finish.
#[derive(Subcommand)]
enum Front {
    /// Pass every record through a pipeline
    #[command(after_help = CONVERT)]
    Convert(Single),
    /// Write one XML document, from a pipeline that writes its nodes
    #[command(after_help = XML, mut_arg("map", |flag| flag.required(true)))]
    Xml(Single),
    /// Aggregate the rows of a pipeline
    #[command(after_help = GROUP)]
    Group {
        /// The flags of groupby, such as '-g type --sum size'
        #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
        group: String,
        #[command(flatten)]
        single: Single,
    },
    /// Join the rows of two pipelines
    #[command(after_help = JOIN)]
    Join(Sides),
    /// Turn XML or JSON into related, typed tables in Parquet
    #[command(after_help = TABLES, mut_args = suit_to_tables)]
    #[command(override_usage = "howdah tables [OPTIONS] --input <PATH>... --into <DIR>")]
    Tables {
        #[command(flatten)]
        set: TableSet,
        #[command(flatten)]
        single: Single,
    },
}

fn suit_to_tables(flag: Arg) -> Arg {
    match flag.get_id().as_str() {
        "into" => flag.required(true).help("Write a folder for each table in this one"),
        "map" => flag
            .help("A pipeline that gives the records as JSON Lines; without one, they are found"),
        "overwrite" => flag.help("Replace the tables"),
        "append" => {
            flag.help("Add the files that the tables have not had yet, by their _schema.json")
        }
        id if NOT_FOR_TABLES.contains(&id) => flag.hide(true).conflicts_with("input"),
        _ => flag,
    }
}

#[derive(Args, Clone)]
pub struct TableSet {
    /// Where the records are: as for xml2json --record, or for JSON a path such as '$.items[*]'
    #[arg(long, value_name = "PATH", conflicts_with = "map")]
    pub record: Option<String>,
    /// Use this _schema.json, which may have been edited, and make no first pass
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
}

#[derive(Args)]
struct Single {
    /// Files, folders or globs; a plain path is local, and a URI such as hdfs:///data is Hadoop's
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    input: Vec<String>,
    /// A pipeline of our tools or other commands; without one, the input is TSV
    #[arg(long, value_name = "PIPELINE")]
    map: Option<String>,
    #[command(flatten)]
    options: Options,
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
    /// The columns of the key on both sides; without this or the next two, it is the first column
    #[arg(long, value_name = "COLUMNS", conflicts_with_all = ["left_on", "right_on", "key_fields"])]
    on: Vec<String>,
    /// The columns of the left side's key
    #[arg(long, value_name = "COLUMNS", conflicts_with = "key_fields")]
    left_on: Vec<String>,
    /// The columns of the right side's key, in the same order
    #[arg(long, value_name = "COLUMNS", conflicts_with = "key_fields")]
    right_on: Vec<String>,
    #[command(flatten)]
    join: JoinFlags,
    /// Whether a small side is held in each mapper, or both are shuffled
    #[arg(long, default_value = "auto")]
    strategy: Strategy,
    /// Then aggregate, with these flags of groupby
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    group: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
#[command(group = ArgGroup::new("destination").args(["output", "to", "into"]).required(true).multiple(true))]
#[command(group = ArgGroup::new("replaceable").args(["to", "into"]))]
#[command(mut_arg("root", |flag| flag.conflicts_with_all(["header", "dialect", "types"])))]
#[command(mut_arg("max_records", |flag| flag.conflicts_with("to")))]
pub struct Options {
    #[arg(skip)]
    pub verb: &'static str,
    /// One, or a join's left and right.
    #[arg(skip)]
    pub sources: Vec<Source>,
    #[arg(skip)]
    pub join: Option<(Join, Strategy)>,
    #[arg(skip)]
    pub group: Option<String>,
    #[arg(skip)]
    pub tables: Option<TableSet>,

    /// Read only the files and the members of archives whose names end so, as in '*.xml'
    #[arg(long, value_name = "GLOB")]
    pub only: Vec<String>,
    /// The names of the rows' columns, if the pipeline ends with a command that is not ours
    #[arg(long, value_name = "NAMES")]
    pub columns: Option<String>,
    /// A pipeline that runs once over the merged result, such as 'sort | head'
    #[arg(long, value_name = "PIPELINE")]
    pub finish: Option<String>,
    /// The other commands in a map treat each record on its own, so many tasks may run them
    #[arg(long)]
    pub stateless: bool,
    /// Ship a script or a data file; a map then runs in a folder that holds just these
    #[arg(long, value_name = "FILE")]
    pub file: Vec<PathBuf>,
    #[command(flatten)]
    pub bad: BadRecordFlags,

    /// Write DIR/<UTC timestamp>/part-*, and print that path
    #[arg(long, value_name = "DIR", value_parser = Text::new(), help_heading = "Output")]
    pub output: Option<String>,
    /// Write one local file, complete or not at all; {timestamp} is filled in, and - is stdout
    #[arg(long, value_name = "FILE", value_parser = Text::new(), help_heading = "Output")]
    pub to: Option<String>,
    /// Write exactly this folder, as a table that later runs may replace or add to
    #[arg(long, value_name = "DIR", value_parser = Text::new(), conflicts_with = "output", help_heading = "Output")]
    pub into: Option<String>,
    /// Replace the file of --to, or the table of --into, or those of its partitions that the job writes
    #[arg(long, requires = "replaceable", help_heading = "Output")]
    pub overwrite: bool,
    /// Add to the table of --into the records of the files that it has not had yet
    #[arg(long, requires = "into", conflicts_with_all = ["overwrite", "to", "output"], help_heading = "Output")]
    pub append: bool,
    /// Write a folder COLUMN=VALUE for each value of these columns, as Hive does
    #[arg(long, value_name = "COLUMNS", conflicts_with_all = ["to", "header", "root"], help_heading = "Output")]
    pub partition_by: Vec<String>,
    /// Compress text with gzip or zstd; a --to that ends in .gz or .zst needs no flag
    #[arg(long, value_name = "CODEC", value_parser = codec, help_heading = "Output")]
    pub compress: Option<Codec>,
    #[command(flatten)]
    pub table: TableFlags,
    #[command(flatten)]
    pub document: DocumentFlags,

    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct Engine {
    /// The default is local, unless a path is a URI
    #[arg(long)]
    engine: Option<EngineName>,
    /// The size of a map task's input; by default a block on HDFS, and a core's share locally
    #[arg(long, value_name = "BYTES", value_parser = flags::size)]
    pub split_size: Option<usize>,
    /// How many reducers a shuffle on Hadoop has; by default one for each GiB of input
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub reducers: Option<u32>,
    /// The folder in which a job on Hadoop keeps its own files, such as hdfs:///user/me/tmp; by
    /// default beside a remote output, or else in /tmp
    #[arg(long, value_name = "URI", value_parser = remote_folder)]
    pub staging: Option<String>,
    /// A setting for Hadoop
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<String>,
    /// Print the commands, and run nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Show Hadoop's own log
    #[arg(short, long)]
    pub verbose: bool,
}

fn remote_folder(text: &str) -> Result<String, &'static str> {
    let is_plain = Location::parse(text).is_remote() && !text.contains(|c| GLOB_SIGNS.contains(c));
    is_plain
        .then(|| text.into())
        .ok_or("it should be a URI such as hdfs:///tmp, with no pattern in it")
}

fn setting(text: &str) -> Result<String, &'static str> {
    if text.find('=') > Some(0) { Ok(text.into()) } else { Err("it should be KEY=VALUE") }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Strategy {
    Auto,
    Broadcast,
    Shuffle,
}

fn codec(name: &str) -> Result<Codec, &'static str> {
    match name {
        "gzip" => Ok(Codec::Gzip),
        "zstd" => Ok(Codec::Zstd),
        _ => Err("it should be gzip or zstd"),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum EngineName {
    Local,
    Hadoop,
}

pub struct Source {
    pub name: &'static str,
    pub paths: Vec<String>,
    pub map: Option<String>,
    pub columns: Option<String>,
    /// The columns of a join's key, unless they are the first.
    pub on: Option<Vec<String>>,
}

impl Options {
    /// Exits after a mistake or `--help`.
    pub fn parse(arguments: impl Iterator<Item = OsString>) -> Self {
        let side = |name, paths, map, columns, on| Source { name, paths, map, columns, on };
        let of_one = |verb, Single { input, map, options }, group| {
            let sources = vec![side("map", input, map, None, None)];
            Self { verb, sources, group, ..options }
        };
        match Driver::parse_from(["howdah".into()].into_iter().chain(arguments)).front {
            Front::Convert(single) => of_one("convert", single, None),
            Front::Xml(single) => of_one("xml", single, None),
            Front::Group { group, single } => of_one("group", single, Some(group)),
            Front::Tables { set, single } => {
                Self { tables: Some(set), ..of_one("tables", single, None) }
            }
            Front::Join(sides) => {
                let key = |own| flags::names(&[own, sides.on.clone()].concat());
                let (left_on, right_on) = (key(sides.left_on), key(sides.right_on));
                let left = side("left", sides.left, sides.left_map, sides.left_columns, left_on);
                let right =
                    side("right", sides.right, sides.right_map, sides.right_columns, right_on);
                let mut join = sides.join.join(JoinType::Inner);
                join.key_fields =
                    left.on.as_ref().or(right.on.as_ref()).map_or(join.key_fields, Vec::len);
                let join = Some((join, sides.strategy));
                let (sources, group) = (vec![left, right], sides.group);
                Self { verb: "join", sources, join, group, ..sides.options }
            }
        }
    }

    /// What the name of `--to` says.
    pub fn codec_of_name(&self) -> Codec {
        self.to.as_deref().map(Codec::by_name).unwrap_or_default()
    }

    /// The folder that the user named for the result.
    pub fn folder(&self) -> Option<&str> {
        self.output.as_deref().or(self.into.as_deref())
    }

    pub fn runs_on_hadoop(&self) -> bool {
        let inputs = self.sources.iter().flat_map(|source| &source.paths).map(String::as_str);
        let is_uri = |path: &str| path.contains("://") || path.starts_with("file:/");
        let has_uri = inputs.chain(self.folder()).any(is_uri);
        self.engine.engine.map_or(has_uri, |name| name == EngineName::Hadoop)
    }
}
