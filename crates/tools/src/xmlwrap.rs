use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use howdah_json::{JsonReader, Selection};
use howdah_record::lines::TsvReader;
use howdah_record::{Error, Format, Result};
use howdah_write::{
    Document, LineReader, NodeWriter, Root, RowNodes, Shape, SitemapFolder, Sitemaps,
};

use crate::flags::{self, EXIT_CODES, InputFlags, NameFlags};
use crate::{Host, Setting, Stage, Tool, route};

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
#[command(name = Flags::NAME, version, after_help = format!("{EXAMPLES}\n\n{EXIT_CODES}"))]
pub struct Flags {
    /// The element that each record becomes. A JSON record with one key needs none
    #[arg(long, value_name = "NAME")]
    element: Option<String>,

    /// What a record is: lines without this, or in a job, rows after a stage that writes rows.
    /// A key or column @name is an attribute, and #text is the text
    #[arg(long, value_name = "FORMAT")]
    from: Option<Source>,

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

fn shape(flags: &Flags, from: Source) -> Result<Shape> {
    match (flags.preset, flags.element.as_deref(), from) {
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

fn preset_root(flags: &Flags) -> Option<&'static str> {
    match flags.preset? {
        Preset::SolrDelete => Some("delete"),
        Preset::SolrAdd => Some("add"),
        Preset::Sitemap => None,
    }
}

fn document(flags: &Flags, setting: &Setting) -> Result<Document> {
    if flags.preset == Some(Preset::Sitemap) {
        if flags.root.is_some() {
            return Err(Error::usage("a sitemap has its own root").advise("drop --root"));
        }
        setting.require_client("--preset sitemap", "give it to the driver's --finish")?;
        let folder = flags.into.clone().zip(flags.base_url.as_ref());
        let folder = folder.map(|(path, url)| SitemapFolder::new(path, url, flags.overwrite));
        return Ok(Document::Sitemaps(Box::new(Sitemaps::new(folder.transpose()?))));
    }
    if flags.into.is_some() {
        return Err(Error::usage("--into is for --preset sitemap"));
    }
    if let Some(root) = &flags.root {
        setting.require_everything("--root", "give it to the driver")?;
        return Ok(Document::Whole(root.clone()));
    }
    if setting.host == Host::Task || setting.root.is_some() {
        let drivers_root = setting.root.as_deref().or(preset_root(flags));
        return Ok(Document::Nodes(drivers_root.map(str::parse).transpose()?));
    }
    let Some(root) = preset_root(flags) else { return Ok(Document::Nodes(None)) };
    setting.require_everything("--preset", "let `howdah xml` run it, which adds the root once")?;
    root.parse().map(Document::Whole)
}

impl Tool for Flags {
    const NAME: &'static str = "xmlwrap";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let arrays = flags::names(&self.array).unwrap_or_default();
        let describes_rows =
            self.names.has_header || !self.names.columns.is_empty() || !arrays.is_empty();
        let follows_rows = setting.input.format == Format::Rows;
        let from = self.from.unwrap_or(if follows_rows { Source::Tsv } else { Source::Lines });
        if from != Source::Tsv && describes_rows {
            return Err(Error::usage("--columns, --has-header and --array describe rows")
                .advise("add --from tsv"));
        }
        let document = document(&self, setting)?;
        let (format, root) = match &document {
            Document::Nodes(_) => (Format::Nodes, preset_root(&self).map(String::from)),
            _ if self.into.is_some() => (Format::Final, None),
            _ => (Format::Document, None),
        };
        let writer = NodeWriter::new(shape(&self, from)?, document)?;
        let input = self.input;
        let mut stage = match from {
            Source::Lines => {
                let reader = LineReader::new(writer, self.from.is_none());
                Stage::of_lines(Self::NAME, reader, format, input, setting)
            }
            Source::Json => {
                let reader = JsonReader::new(Selection::Natural, route(), writer);
                Stage::of_lines(Self::NAME, reader, format, input, setting)
            }
            Source::Tsv => {
                let nodes = match self.from.is_some() || describes_rows {
                    true => RowNodes::new(writer, arrays),
                    false => RowNodes::like_lines(writer),
                };
                let reader = TsvReader::new(setting.names(&self.names), nodes);
                Stage::of_lines(Self::NAME, reader, format, input, setting)
            }
        }?;
        stage.root = root;
        let takes_rows = self.from.is_none_or(|from| from == Source::Tsv) && !self.names.has_header;
        Ok(stage.heeding_first_rows(self.names.has_header).taking_known_rows(takes_rows))
    }
}
