//! The flags that several tools have, each defined once.

use std::path::PathBuf;

use clap::Args;
use encoding_rs::Encoding;
use howdah_expr::Request;
use howdah_json::{JsonReader, Liberties, RecordSink, Selection, With};
use howdah_ops::join::{Join, JoinType};
use howdah_record::{Dialect, Error, Result, RowForm, Tolerance, list, types};
use howdah_write::{Charset, Envelope, Root};

use crate::SideFile;

pub const EXIT_CODES: &str =
    "Exit codes: 0 success, 1 bad data, 2 usage, 3 I/O, 4 a split cut a record.";

/// For the help of the tools that take [`FieldFlags`].
pub fn functions() -> String {
    format!(
        "Functions:\n  {}",
        howdah_expr::USAGES.chunks(4).map(|row| row.join("  ")).collect::<Vec<_>>().join("\n  ")
    )
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Files to read, which may be compressed, or be zip or tar archives; standard input without any, or for -
    #[arg(value_name = "FILE", help_heading = None)]
    pub files: Vec<PathBuf>,

    /// Read only the files and the members of archives whose names end so, as in '*.xml'
    #[arg(long, value_name = "GLOB")]
    pub only: Vec<String>,

    /// The input's encoding, such as windows-1252 or utf-16le, unless it has a byte order mark
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,

    #[command(flatten)]
    pub bad: BadRecordFlags,

    /// Skip bad records, and keep each one's bytes, place and reason in FILE as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub rejects: Option<PathBuf>,

    /// Refuse a longer record
    #[arg(long, value_name = "BYTES", default_value = "128M", value_parser = size)]
    pub max_record_bytes: usize,
}

#[derive(Args, Clone)]
pub struct BadRecordFlags {
    /// Skip and count bad records; without this the first one stops the run
    #[arg(long)]
    pub skip_bad: bool,

    /// Skip bad records, but fail if there are more than N
    #[arg(long, value_name = "N")]
    pub max_bad: Option<u64>,
}

impl BadRecordFlags {
    pub fn tolerance(&self) -> Tolerance {
        Tolerance::new(self.skip_bad, self.max_bad)
    }
}

impl InputFlags {
    pub fn tolerance(&self) -> Tolerance {
        self.bad.tolerance().with(Tolerance::new(self.rejects.is_some(), None))
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct TableFlags {
    /// Write the column names first
    #[arg(long)]
    pub header: bool,

    /// The form of the rows; tsv without this
    #[arg(long, value_name = "NAME")]
    pub dialect: Option<Dialect>,

    /// Parquet's types, such as id=int,price=decimal(9,2). The others are double, boolean, date,
    /// timestamp and list(TYPE), and a column that is not named is a string
    #[arg(long, value_name = "COLUMN=TYPE")]
    pub types: Vec<String>,
}

impl TableFlags {
    pub fn form(&self) -> Result<RowForm> {
        let (dialect, types) = (self.dialect.unwrap_or_default(), types::parse(&self.types)?);
        if !self.types.is_empty() && dialect != Dialect::Parquet {
            return Error::refusal("--types is for Parquet", "add --dialect parquet");
        } else if self.header && matches!(dialect, Dialect::Jsonl | Dialect::Parquet) {
            return Error::refusal("this dialect names its columns itself", "drop --header");
        }
        Ok(RowForm { dialect, header: self.header, types, partition_by: Vec::new() })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Documents")]
pub struct DocumentFlags {
    /// Make a whole document under this root. It may have attributes, and slashes nest:
    /// 'Feed version="2"/Items'
    #[arg(long, value_name = "TAG")]
    pub root: Option<Root>,

    /// Put the XML in this file first inside the outermost root
    #[arg(long, value_name = "FILE")]
    pub head: Option<PathBuf>,

    /// Start a new document after so many nodes
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_records: Option<u64>,

    /// Write the document in this encoding, such as iso-8859-1, with references for what that lacks
    #[arg(long, value_name = "NAME")]
    pub output_encoding: Option<Charset>,
}

impl DocumentFlags {
    /// The first that was given, other than `--root`.
    pub fn first_given(&self) -> Option<&'static str> {
        let Self { head, max_records, output_encoding, .. } = self;
        let flags = [
            ("--head", head.is_some()),
            ("--max-records", max_records.is_some()),
            ("--output-encoding", output_encoding.is_some()),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    /// `preset` is the root that serves without `--root`.
    pub fn envelope(&self, preset: Option<Root>, head: &SideFile) -> Result<Option<Envelope>> {
        let Some(mut root) = self.root.clone().or(preset) else {
            let needs_root =
                |flag| Error::refusal(format!("{flag} is for a whole document"), "add --root NAME");
            return self.first_given().map_or(Ok(None), needs_root);
        };
        let charset = self.output_encoding.unwrap_or_default();
        if let Some((name, file)) =
            self.head.as_deref().and_then(|name| Some((name, head.path(name)?)))
        {
            root.read_head(file, name, charset)?;
        }
        Ok(Some(Envelope { root, charset }))
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Column names")]
pub struct NameFlags {
    /// The names of the input's columns, where it has no header
    #[arg(long, value_name = "NAMES")]
    pub columns: Vec<String>,

    /// Each input file starts with a row of names
    #[arg(long, conflicts_with = "columns")]
    pub has_header: bool,
}

#[derive(Args)]
pub struct FieldFlags {
    /// The columns to write, each SOURCE or NAME=SOURCE. A source is a field, #file, a function such
    /// as lower(x), or an expression in parentheses such as (qty * price)
    #[arg(short, long, value_name = "LIST")]
    fields: Vec<String>,

    /// Write a row for each element of a list: FIELD, or NAME=SOURCE to name the element
    #[arg(long, value_name = "LIST")]
    explode: Vec<String>,

    /// Keep the rows that pass a test, such as 'stars>=4' or 'type in ("A","B") and id is not null'
    #[arg(long = "where", value_name = "TEST", allow_hyphen_values = true)]
    conditions: Vec<String>,

    /// These fields may be missing from a whole file, even beside a name that is like theirs
    #[arg(long, value_name = "NAMES")]
    optional: Vec<String>,

    /// A null in one of these fields makes a bad record
    #[arg(long = "require", value_name = "NAMES")]
    required: Vec<String>,
}

impl From<FieldFlags> for Request {
    fn from(FieldFlags { fields, explode, conditions, optional, required }: FieldFlags) -> Self {
        Self { fields, explodes: explode, conditions, optional, required }
    }
}

#[derive(Args)]
pub struct RecordFlags {
    /// Stream the records out of a larger value, such as '$.items[*]'; '$' takes each value whole
    #[arg(long, value_name = "JSONPATH")]
    records: Option<String>,

    /// Take each outermost object that has this member as a record
    #[arg(long, value_name = "NAME", conflicts_with = "records")]
    member: Option<String>,

    /// Add a member to each record, from the value round it, as in batch=head.batch; '#file' adds
    /// the path of its file
    #[arg(long, value_name = "NAME=PATH")]
    with: Vec<String>,

    /// Each line has some text before its object, which becomes the field NAME
    #[arg(long, value_name = "NAME", conflicts_with_all = ["records", "member"])]
    prefix: Option<String>,

    /// Read NaN, Infinity and -Infinity, as Python writes them
    #[arg(long)]
    allow_nan: bool,
}

impl RecordFlags {
    /// `optional` has the names of `--with` that need not match.
    pub fn reader<S: RecordSink>(self, sink: S, optional: &[String]) -> Result<JsonReader<S>> {
        let by_member = self.member.map(Selection::Member).unwrap_or_default();
        let selection = self.records.map_or(Ok(by_member), |path| Selection::path(&path))?;
        if sink.wants_keys() && matches!(selection, Selection::Query(_)) {
            let problem = "#key needs --records with nothing but names, indexes and *";
            return Error::refusal(problem, "move a filter to --where");
        }
        let mut reader = JsonReader::new(selection, crate::route(), sink);
        reader.liberties = Liberties { allows_nan: self.allow_nan, prefix: self.prefix };
        reader.with(With::parse_all(&self.with, optional)?)
    }
}

#[derive(Args)]
pub struct JoinFlags {
    /// The type of join; inner without this
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<JoinType>,

    /// How many leading columns are the key
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub key_fields: u16,
}

impl JoinFlags {
    pub fn join(&self, default: JoinType) -> Join {
        Join { kind: self.kind.unwrap_or(default), key_fields: self.key_fields.into() }
    }
}

/// The names in a list flag, if it was given.
pub fn names(flag: &[String]) -> Option<Vec<String>> {
    (!flag.is_empty()).then(|| list::items(flag).map(list::unquote).collect())
}

/// A number of bytes, with K, M or G for powers of 1,024.
pub fn size(text: &str) -> std::result::Result<usize, String> {
    let bytes = parse_size::Config::new()
        .with_binary()
        .parse_size(text)
        .map_err(|error| error.to_string())?;
    usize::try_from(bytes).ok().filter(|&bytes| bytes > 0).ok_or("it must be above 0".into())
}

fn encoding(label: &str) -> std::result::Result<&'static Encoding, &'static str> {
    howdah_record::encoding_named(label)
        .ok_or("use a name such as utf-8, windows-1252, iso-8859-2, utf-16le or shift_jis")
}
