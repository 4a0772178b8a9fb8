use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use howdah_json::{JsonReader, Selection};
use howdah_record::lines::TsvReader;
use howdah_record::{Error, Format, Result};
use howdah_write::{
    Charset, Document, Envelope, Folder, LineReader, NodeWriter, Root, RowNodes, Shape, Site,
    Treatments,
};

use crate::flags::{self, DocumentFlags, EXIT_CODES, InputFlags, NameFlags};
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
    /// A key or column @name is an attribute, #text is the text, and a/b nests
    #[arg(long, value_name = "FORMAT")]
    from: Option<Source>,

    /// Write a document in a known format
    #[arg(long, value_name = "NAME")]
    preset: Option<Preset>,

    /// These columns hold JSON arrays, whose elements repeat
    #[arg(long, value_name = "NAMES")]
    array: Vec<String>,

    /// The text of these elements is XML, as xml2json --raw keeps it. It is checked, and not escaped
    #[arg(long, value_name = "NAMES")]
    raw: Vec<String>,

    /// Write the text of these elements as CDATA
    #[arg(long, value_name = "NAMES")]
    cdata: Vec<String>,

    #[command(flatten)]
    document: DocumentFlags,

    /// Write as many documents as the limits need into this folder, and for sitemaps their index
    #[arg(long, value_name = "DIR", help_heading = "Documents")]
    into: Option<PathBuf>,

    /// The URL at which that folder of sitemaps will be served
    #[arg(long, value_name = "URL", requires = "into", help_heading = "Documents")]
    base_url: Option<String>,

    /// Replace the documents that an earlier run wrote there
    #[arg(long, requires = "into", help_heading = "Documents")]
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

fn sitemaps(flags: &Flags, folder: Option<Folder>, setting: &Setting) -> Result<Document> {
    let DocumentFlags { root, head, output_encoding, max_records } = &flags.document;
    let charset = Charset::default();
    if root.is_some() || head.is_some() || output_encoding.is_some_and(|asked| asked != charset) {
        return Error::refusal(
            "a sitemap has its own root, and is in UTF-8",
            "drop --root, --head and --output-encoding",
        );
    } else if folder.is_some() && flags.base_url.is_none() {
        return Error::refusal("an index lists its sitemaps by their URLs", "add --base-url URL");
    }
    setting.require_client("--preset sitemap", "give it to the driver's --finish")?;
    let site = Site::new(flags.base_url.as_deref())?;
    Document::series(Envelope { root: Site::root(), charset }, *max_records, folder, Some(site))
}

fn document(flags: &Flags, setting: &Setting) -> Result<Document> {
    let folder = flags.into.clone().map(|path| Folder::new(path, flags.overwrite));
    let (own, preset) = (&flags.document, preset_root(flags).map(str::parse::<Root>).transpose()?);
    let asked = own
        .root
        .as_ref()
        .map(|_| "--root")
        .or(own.first_given())
        .or(folder.as_ref().map(|_| "--into"));
    if let Some(flag) = asked.filter(|_| flags.preset != Some(Preset::Sitemap)) {
        setting.require_everything(flag, "give it to the driver")?;
    }
    if own.max_records.is_some() && folder.is_none() {
        return Error::refusal("--max-records writes several documents", "add --into DIR");
    } else if flags.preset == Some(Preset::Sitemap) {
        return sitemaps(flags, folder, setting);
    } else if flags.base_url.is_some() {
        return Err(Error::usage("--base-url is for --preset sitemap"));
    } else if asked.is_none() && (setting.host == Host::Task || setting.root.is_some()) {
        return Ok(Document::Nodes(
            setting.root.as_deref().map(str::parse).transpose()?.or(preset),
        ));
    }
    match (own.envelope(preset, &setting.side_file)?, folder) {
        (None, None) => Ok(Document::Nodes(None)),
        (None, _) => Error::refusal("--into is for whole documents", "add --root NAME"),
        (Some(envelope), None) => {
            setting.require_everything(
                "--preset",
                "let `howdah xml` run it, which adds the root once",
            )?;
            Document::whole(envelope)
        }
        (Some(envelope), folder) => {
            setting.require_client("--into", "give it to the driver")?;
            Document::series(envelope, own.max_records, folder, None)
        }
    }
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
        let [raw, cdata] =
            [&self.raw, &self.cdata].map(|flag| flags::names(flag).unwrap_or_default());
        let writer = NodeWriter::new(shape(&self, from)?, document, Treatments { raw, cdata })?;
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
        (stage.root, stage.side_file) = (root, self.document.head);
        let takes_rows = self.from.is_none_or(|from| from == Source::Tsv) && !self.names.has_header;
        Ok(stage.heeding_first_rows(self.names.has_header).taking_known_rows(takes_rows))
    }
}
