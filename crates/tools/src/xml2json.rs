use std::path::{Path, PathBuf};

use clap::Parser;
use howdah_json::With;
use howdah_record::{Error, Format, Kind, Result, list, quote};
use howdah_xml::syntax::check_name;
use howdah_xml::{Entities, Names, Options, RecordPath, Style, Type, XmlReader, read_entities};

use crate::flags::{self, EXIT_CODES, InputFlags};
use crate::{Setting, Stage, Tool, route};

const EXAMPLES: &str = r##"--array, --raw, --text and --type take a name, or a path such as date.month or price.@currency.

Examples:
  $ echo '<shelf><book id="007"><by>A</by><by>B</by></book></shelf>' | xml2json --record book
  {"book":{"@id":"007","by":["A","B"]}}

  $ echo '<book><by>A</by><price>1.10</price></book>' | xml2json --unwrap --array by --type price=number
  {"by":["A"],"price":1.10}"##;

/// Turn XML records into JSON Lines
#[derive(Parser)]
#[command(name = Flags::NAME, version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
pub struct Flags {
    /// Make each outermost element of these names a record; without this, each top-level element.
    /// A name may follow its parent's, as in parent/name and parent/*
    #[arg(long, value_name = "NAMES")]
    record: Vec<String>,

    /// Add a member to each record, from an element round it, as in id=Stmt.Id or day=Doc.@day;
    /// '#file' adds the path of its file
    #[arg(long, value_name = "NAME=PATH")]
    with: Vec<String>,

    /// Leave out the object that names the record's element
    #[arg(long)]
    unwrap: bool,

    /// Always write these as arrays, even where there is one; json-profile lists them
    #[arg(long, value_name = "NAMES")]
    array: Vec<String>,

    /// Keep the content of these elements as XML, in a string
    #[arg(long, value_name = "NAMES")]
    raw: Vec<String>,

    /// Give the content of these elements as plain text, without the tags in it
    #[arg(long, value_name = "NAMES")]
    text: Vec<String>,

    /// Write an element or an @attribute as a JSON number or boolean
    #[arg(long = "type", value_name = "NAME=number|boolean")]
    types: Vec<String>,

    /// These names of the flags above need not match, even beside a name that is like theirs
    #[arg(long, value_name = "NAMES")]
    optional: Vec<String>,

    /// Read the declarations of entities from this file, such as the documents' DTD
    #[arg(long, value_name = "FILE")]
    entities: Option<PathBuf>,

    /// Drop the white space round each text
    #[arg(long)]
    trim: bool,

    /// Drop the prefixes from names, and the xmlns attributes
    #[arg(long)]
    strip_namespaces: bool,

    /// Write the shape that another library does
    #[arg(long, value_name = "NAME")]
    style: Option<Style>,

    #[command(flatten)]
    input: InputFlags,
}

fn element_names(flag: &[String]) -> Result<Names> {
    let names = flags::names(flag).unwrap_or_default();
    let advise = |error: Error| {
        error.with_kind(Kind::Usage).advise("give an element's bare name, such as book")
    };
    names.iter().try_for_each(|name| check_name(name).map_err(advise))?;
    Ok(Names(names))
}

fn record_paths(flag: &[String]) -> Result<Vec<RecordPath>> {
    let advise = |error: Error| {
        error
            .with_kind(Kind::Usage)
            .advise("give an element's bare name, such as book, or shelf/book")
    };
    let paths = flags::names(flag).unwrap_or_default();
    paths.iter().map(|path| RecordPath::parse(path).map_err(advise)).collect()
}

fn typed(item: &str) -> Result<(Names, Type)> {
    match item.split_once('=') {
        Some((name, "number")) => Ok((Names(vec![name.into()]), Type::Number)),
        Some((name, "boolean")) => Ok((Names(vec![name.into()]), Type::Boolean)),
        _ => Err(Error::usage(format!(
            "--type {} should be NAME=number or NAME=boolean",
            quote(item)
        ))),
    }
}

fn entities(named: &Path, setting: &Setting) -> Result<Entities> {
    let Some(path) = setting.side_file.path(named) else { return Ok(Entities::new()) };
    let flag = format!("--entities {}", named.display());
    let text = std::fs::read_to_string(path).map_err(Error::io(&flag))?;
    read_entities(&text).map_err(|error| error.with_kind(Kind::Usage).about(flag))
}

impl Tool for Flags {
    const NAME: &'static str = "xml2json";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        // An empty list is what json-profile prints where nothing repeats.
        let arrays: Vec<_> = self.array.into_iter().filter(|list| !list.is_empty()).collect();
        let entities = self.entities.as_ref().map(|named| entities(named, setting));
        let optional = flags::names(&self.optional).unwrap_or_default();
        let options = Options {
            records: record_paths(&self.record)?,
            withs: With::parse_all(&self.with, &optional)?,
            unwrap: self.unwrap,
            trim: self.trim,
            strip_namespaces: self.strip_namespaces,
            arrays: element_names(&arrays)?,
            raw: element_names(&self.raw)?,
            text: element_names(&self.text)?,
            optional,
            entities: entities.transpose()?.unwrap_or_default().into(),
            most_nodes: self.input.max_record_bytes / 17,
            types: list::items(&self.types).map(typed).collect::<Result<_>>()?,
            style: self.style.unwrap_or_default(),
            skips_bad: self.input.tolerance().with(setting.tolerance).skips_bad(),
        };
        let reader = XmlReader::new(options, route())?;
        let mut stage = Stage::of_lines(Self::NAME, reader, Format::Json, self.input, setting)?;
        stage.side_file = self.entities;
        Ok(stage)
    }
}
