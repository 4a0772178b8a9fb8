use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use howdah::Session;
use howdah::flags::{self, EXIT_CODES, InputFlags, NameFlags};
use howdah_hadoop::protocol::{Format, Role};
use howdah_json::{JsonReader, Selection};
use howdah_record::lines::TsvReader;
use howdah_record::{Error, Result};
use howdah_write::{
    Document, LineReader, NodeWriter, Root, RowNodes, Shape, SitemapFolder, Sitemaps,
};

const EXAMPLES: &str = r#"Examples:
  $ printf 'a&b\n007\n' | xmlwrap --preset solr-delete
  <?xml version="1.0" encoding="UTF-8"?>
  <delete>
  <id>a&amp;b</id>
  <id>007</id>
  </delete>

  $ echo '{"@id":"7","by":["A","B"]}' | xmlwrap --from json --element book
  <book id="7"><by>A</by><by>B</by></book>"#;

/// Write lines, rows or JSON objects as XML nodes, or as a whole document
#[derive(Parser)]
#[command(name = "xmlwrap", version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
struct Flags {
    /// The element that each record becomes. A JSON record with one key needs none
    #[arg(long, value_name = "NAME")]
    element: Option<String>,

    /// What a record is. A key or column @name is an attribute, and #text is the text
    #[arg(long, value_name = "FORMAT", default_value = "lines")]
    from: Source,

    /// Make a whole document under this root, which may have attributes: 'add overwrite="false"'
    #[arg(long, value_name = "TAG")]
    root: Option<Root>,

    /// Write a document in a known format
    #[arg(long, value_name = "NAME")]
    preset: Option<Preset>,

    /// These columns hold JSON arrays, whose elements repeat
    #[arg(long, value_name = "NAMES")]
    array: Vec<String>,

    /// Write as many sitemaps as the limits need, and their index, into this folder
    #[arg(long, value_name = "DIR", requires = "base_url", help_heading = "Sitemaps")]
    into: Option<PathBuf>,

    /// The URL at which that folder will be served
    #[arg(long, value_name = "URL", requires = "into", help_heading = "Sitemaps")]
    base_url: Option<String>,

    /// Replace files that exist
    #[arg(long, requires = "into", help_heading = "Sitemaps")]
    overwrite: bool,

    #[command(flatten)]
    names: NameFlags,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Source {
    Lines,
    Tsv,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Preset {
    SolrDelete,
    SolrAdd,
    Sitemap,
}

fn shape(flags: &Flags) -> Result<Shape> {
    match (flags.preset, flags.element.as_deref(), flags.from) {
        (None, Some(name), _) => Ok(Shape::Element(name.into())),
        (None, None, Source::Json) => Ok(Shape::Keyed),
        (None, None, _) => {
            Err(Error::usage("say what each record becomes, with --element NAME or --preset"))
        }
        (Some(Preset::SolrDelete), name @ (None | Some("id" | "query")), _) => {
            Ok(Shape::SolrDelete(name.unwrap_or("id").into()))
        }
        (Some(_), Some(_), _) => Err(Error::usage(
            "a preset names its own elements; only solr-delete takes --element, id or query",
        )),
        (Some(Preset::SolrAdd), _, Source::Lines) => {
            Err(Error::usage("a Solr document has named fields; add --from json or --from tsv"))
        }
        (Some(Preset::SolrAdd), ..) => Ok(Shape::SolrAdd),
        (Some(_), ..) => Ok(Shape::Sitemap),
    }
}

fn document(flags: &Flags, session: &mut Session) -> Result<Document> {
    let host = &session.host;
    let preset_root = match flags.preset {
        Some(Preset::Sitemap) if flags.root.is_some() => {
            return Err(Error::usage("a sitemap has its own root; drop --root"));
        }
        Some(Preset::Sitemap) => {
            host.require_whole_input("--preset sitemap", "give it to the driver's --finish")?;
            let folder = flags.into.clone().zip(flags.base_url.as_ref());
            let folder = folder
                .map(|(path, url)| SitemapFolder::new(path, url, flags.overwrite))
                .transpose()?;
            return Ok(Document::Sitemaps(Box::new(Sitemaps::new(folder))));
        }
        _ if flags.into.is_some() => return Err(Error::usage("--into is for --preset sitemap")),
        Some(Preset::SolrDelete) => Some("delete"),
        Some(Preset::SolrAdd) => Some("add"),
        None => None,
    };
    if let Some(root) = &flags.root {
        host.require_whole_input("--root", "give it to the driver")?;
        return Ok(Document::Whole(root.clone()));
    }
    let drivers_root = host.task().and_then(|task| task.assignment.root.as_deref());
    if host.task().is_some() && (host.role() != Role::Whole || drivers_root.is_some()) {
        let root = drivers_root.or(preset_root).map(str::parse).transpose()?;
        session.description().root = preset_root.map(str::to_owned);
        return Ok(Document::Nodes(root));
    }
    let Some(root) = preset_root else { return Ok(Document::Nodes(None)) };
    host.require_whole_input("--preset", "let `howdah xml` run it, which adds the root once")?;
    root.parse().map(Document::Whole)
}

fn main() -> ExitCode {
    howdah::main(|flags: Flags, session| {
        let arrays = flags::names(&flags.array).unwrap_or_default();
        if flags.from != Source::Tsv
            && (flags.names.has_header || !flags.names.columns.is_empty() || !arrays.is_empty())
        {
            return Err(Error::usage(
                "--columns, --has-header and --array describe rows; add --from tsv",
            ));
        }
        let document = document(&flags, session)?;
        let format =
            if matches!(document, Document::Nodes(_)) { Format::Xml } else { Format::Final };
        let writer = NodeWriter::new(shape(&flags)?, document)?;
        match flags.from {
            Source::Lines => session.write_lines(LineReader::new(writer), &flags.input, format),
            Source::Json => session.write_lines(
                JsonReader::new(Selection::Natural, howdah::route(), writer),
                &flags.input,
                format,
            ),
            Source::Tsv => {
                let reader =
                    TsvReader::new(session.names(&flags.names), RowNodes::new(writer, arrays));
                session.write_lines(reader, &flags.input, format)
            }
        }
    })
}
