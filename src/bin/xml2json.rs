use std::process::ExitCode;

use clap::Parser;
use howdah::flags::{self, EXIT_CODES, InputFlags};
use howdah_hadoop::protocol::Format;
use howdah_record::{Error, Result, list, quote};
use howdah_xml::syntax::check_name;
use howdah_xml::{Names, Options, Style, Type, XmlReader};

const EXAMPLES: &str = r##"Examples:
  $ echo '<shelf><book id="007"><by>A</by><by>B</by></book></shelf>' | xml2json --record book
  {"book":{"@id":"007","by":["A","B"]}}

  $ echo '<book><by>A</by><price>1.10</price></book>' | xml2json --unwrap --array by --type price=number
  {"by":["A"],"price":1.10}"##;

/// Turn XML records into JSON Lines
#[derive(Parser)]
#[command(name = "xml2json", version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
struct Flags {
    /// Make each outermost element of these names a record; without this, each top-level element
    #[arg(long, value_name = "NAMES")]
    record: Vec<String>,

    /// Leave out the object that names the record's element
    #[arg(long)]
    unwrap: bool,

    /// Always write these as arrays, even where there is one; json-profile lists them
    #[arg(long, value_name = "NAMES")]
    array: Vec<String>,

    /// Keep the content of these elements as XML, in a string
    #[arg(long, value_name = "NAMES")]
    raw: Vec<String>,

    /// Write an element or an @attribute as a JSON number or boolean
    #[arg(long = "type", value_name = "NAME=number|boolean")]
    types: Vec<String>,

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
        Error::usage(error.message).advise("give an element's bare name, such as book")
    };
    names.iter().try_for_each(|name| check_name(name).map_err(advise))?;
    Ok(Names(names))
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

fn main() -> ExitCode {
    howdah::main(|flags: Flags, session| {
        // An empty list is what json-profile prints where nothing repeats.
        let arrays: Vec<_> = flags.array.into_iter().filter(|list| !list.is_empty()).collect();
        let options = Options {
            records: element_names(&flags.record)?,
            unwrap: flags.unwrap,
            trim: flags.trim,
            strip_namespaces: flags.strip_namespaces,
            arrays: element_names(&arrays)?,
            raw: element_names(&flags.raw)?,
            types: list::items(&flags.types).map(typed).collect::<Result<_>>()?,
            style: flags.style.unwrap_or_default(),
            skips_bad: session.rules(&flags.input).max_bad.is_some(),
        };
        session.write_lines(XmlReader::new(options, howdah::route()), &flags.input, Format::Json)
    })
}
