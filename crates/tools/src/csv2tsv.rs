use clap::{Args, Parser, ValueEnum};
use howdah_csv::{CsvReader, Escape, Layout};
use howdah_expr::{CsvRows, Request};
use howdah_hadoop::by_hand::HandSplit;
use howdah_record::{Error, Precedent, Result};

use crate::flags::{self, EXIT_CODES, FieldFlags, InputFlags, TableFlags};
use crate::{Host, Scope, Setting, Stage, Tool, route};

const EXAMPLES: &str = r#"A field is a name from the header, in any letter case, or a number from 1.

Examples:
  $ printf 'Title;Likes\n"two\nlines";7\n' | csv2tsv -f title
  two\nlines

  $ printf '1,red|blue\n' | csv2tsv --columns id,tags --explode 'tag=split(tags,"|")' -f tag
  red
  blue"#;

/// Write chosen columns of CSV files
#[derive(Parser)]
#[command(name = Flags::NAME, version, after_help = format!("{}\n\n{EXAMPLES}\n\n{EXIT_CODES}", flags::functions()))]
pub struct Flags {
    #[command(flatten)]
    fields: FieldFlags,

    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Layout")]
struct LayoutFlags {
    /// The names of the input's columns, where it has no header
    #[arg(long, value_name = "NAMES")]
    columns: Vec<String>,

    /// The first row is data, and the columns are known by their numbers or by --columns
    #[arg(long, conflicts_with = "has_header")]
    no_header: bool,

    /// The first row is a header, whatever it looks like
    #[arg(long)]
    has_header: bool,

    /// Any text, with \t and \001; without this, the header shows whether it is , ; | a tab or Ctrl-A
    #[arg(short, long, value_name = "TEXT", value_parser = delimiter, allow_hyphen_values = true)]
    delimiter: Option<String>,

    /// What encloses a field; " without this
    #[arg(long, value_name = "CHAR|none", value_parser = mark)]
    quote: Option<Mark>,

    /// What makes text of a quote, a delimiter, a line break or itself
    #[arg(long, value_name = "CHAR|none", value_parser = mark)]
    escape: Option<Mark>,

    /// Read rows that our tools wrote in this dialect, with its escapes and nulls
    #[arg(long, value_name = "DIALECT", conflicts_with_all = ["quote", "escape"])]
    from: Option<Source>,

    /// A cell with this text and no quotes is null; repeat for more
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    nulls: Vec<String>,

    /// Pass over the lines that start with this
    #[arg(long, value_name = "TEXT", value_parser = delimiter, allow_hyphen_values = true)]
    comment: Option<String>,

    /// Drop the spaces round each field
    #[arg(long)]
    trim: bool,

    /// Give a short row nulls for the cells that it lacks
    #[arg(long)]
    ragged: bool,

    /// Keep the rows whose cells are all empty
    #[arg(long)]
    keep_empty: bool,

    /// Pass over so many lines at the top of each file
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_lines: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Source {
    Tsv,
    Hive,
}

#[derive(Clone, Copy)]
struct Mark(Option<u8>);

fn mark(text: &str) -> std::result::Result<Mark, &'static str> {
    match text.as_bytes() {
        b"none" => Ok(Mark(None)),
        b"\\\\" => Ok(Mark(Some(b'\\'))),
        &[byte] if byte.is_ascii_punctuation() => Ok(Mark(Some(byte))),
        _ => Err("give one ASCII punctuation mark, or none"),
    }
}

fn delimiter(typed: &str) -> std::result::Result<String, &'static str> {
    let (mut text, mut rest) = (String::new(), if typed == "tab" { "\t" } else { typed });
    while let Some(first) = rest.chars().next() {
        let coded = |start: &str, digits: usize, radix| {
            let code = u32::from_str_radix(rest.strip_prefix(start)?.get(..digits)?, radix).ok()?;
            Some((char::from_u32(code)?, start.len() + digits))
        };
        let (c, len) = match rest.as_bytes() {
            [b'\\', b't', ..] => ('\t', 2),
            [b'\\', b'\\', ..] => ('\\', 2),
            _ => (coded("\\", 3, 8).or(coded("\\x", 2, 16)).or(coded("\\u", 4, 16)))
                .unwrap_or((first, first.len_utf8())),
        };
        text.push(c);
        rest = &rest[len..];
    }
    let is_usable = !text.is_empty() && !text.contains(['\r', '\n', '\0']);
    is_usable.then_some(text).ok_or("give some text with no line break or NUL in it")
}

impl LayoutFlags {
    fn is_silent(&self) -> bool {
        let says_names = !self.columns.is_empty() || self.no_header || self.has_header;
        !says_names
            && self.delimiter.is_none()
            && self.quote.or(self.escape).is_none()
            && self.from.is_none()
    }

    fn layout(self, setting: &Setting) -> Result<Layout> {
        let quote = self.quote.map_or(Some(b'"'), |quote| quote.0).filter(|_| self.from.is_none());
        // A quote that escapes is the usual doubling.
        let escape = self.escape.map(|mark| mark.0.filter(|&mark| Some(mark) != quote));
        let is_marked = |byte| [quote, escape.flatten()].contains(&Some(byte));
        if self.delimiter.iter().flat_map(|text| text.bytes()).any(is_marked) {
            return Error::refusal(
                "the delimiter holds the quote or the escape",
                "see --quote none",
            );
        }
        let known =
            setting.input.columns.clone().filter(|_| self.from.is_some() && !self.has_header);
        let layout = Layout {
            delimiter: self.delimiter,
            quote: self.quote.map(|quote| quote.0),
            escape: escape.map(|mark| mark.map_or(Escape::None, Escape::Char)),
            nulls: self.nulls,
            comment: self.comment,
            trims: self.trim,
            is_ragged: self.ragged,
            keeps_empty: self.keep_empty,
            has_header: (self.has_header || self.no_header).then_some(self.has_header),
            columns: flags::names(&self.columns).or(known),
            skip_lines: self.skip_lines,
            has_lost_line_breaks: false,
        };
        Ok(match self.from {
            Some(Source::Tsv) => layout.in_dialect(Escape::Tsv),
            Some(Source::Hive) => layout.in_dialect(Escape::Hive),
            None => layout,
        })
    }
}

impl Tool for Flags {
    const NAME: &'static str = "csv2tsv";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let is_silent = self.layout.is_silent();
        let (request, mut layout) = (Request::from(self.fields), self.layout.layout(setting)?);
        let is_by_hand = (setting.host, setting.scope) == (Host::ByHand, Scope::Split)
            && self.input.files.is_empty();
        if is_by_hand
            && request.fields.is_empty()
            && layout.columns.is_none()
            && !HandSplit::is_only_task()
        {
            return Err(Error::cut("tasks could disagree on the columns")
                .advise("add -f to choose them, or --columns"));
        }
        layout.has_lost_line_breaks = is_by_hand && HandSplit::loses_line_breaks();
        // Our own rows, with their names known, read the same from any row on.
        let is_settled = layout.escape == Some(Escape::Tsv) && layout.columns.is_some();
        let heeds_first_rows =
            !is_settled || layout.has_header == Some(true) || layout.skip_lines > 0;
        let first_header = setting.precedent.as_ref().and_then(Precedent::header);
        let reader = CsvReader::new(layout, route(), CsvRows::new(request, first_header)?);
        let stage = Stage::of_rows(Self::NAME, reader, self.table, self.input, setting)?;
        Ok(stage.heeding_first_rows(heeds_first_rows).taking_known_rows(is_silent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delimiter_may_be_typed_with_escapes() {
        for (typed, meant) in
            [(r"\t|\001", "\t|\x01"), (r"\x1f\u00a6", "\x1f¦"), (r"\", r"\"), ("::", "::")]
        {
            assert_eq!(delimiter(typed).as_deref(), Ok(meant));
        }
        assert!(delimiter("").or(delimiter(r"\012")).is_err());
    }
}
