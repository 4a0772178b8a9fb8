//! Says what to do where a tool has failed on a file that is probably not of its format.

use howdah_record::codec::{bare_name, has_ending};
use howdah_record::{Error, Input, Kind, Provenance, Result, Runner, Start, Stop};

#[derive(Clone, Copy, PartialEq)]
struct Format {
    name: &'static str,
    tool: &'static str,
    /// The usual one comes first.
    endings: &'static [&'static str],
}

const XML: Format = Format { name: "XML", tool: "xml2json", endings: &[".xml"] };
const JSON: Format =
    Format { name: "JSON", tool: "json2tsv", endings: &[".json", ".jsonl", ".ndjson"] };
const CSV: Format = Format { name: "CSV", tool: "csv2tsv", endings: &[".csv", ".tsv"] };

impl Format {
    fn names(self, file: &str) -> bool {
        self.endings.iter().any(|ending| has_ending(bare_name(file), ending))
    }
}

/// What is known of a file on which a tool has failed.
struct Failure<'a> {
    tool: &'a str,
    file: &'a str,
    is_one_of_many: bool,
    /// `None` if the file has given a good record, or only a later piece of it was read.
    first_byte: Option<u8>,
}

/// [`Runner::read`], with that advice added to an error of its first stage.
pub fn read_advising(runner: &mut Runner, input: Input) -> Result<Stop> {
    let (file, start, good) = (input.name.clone(), input.start, runner.pump.tally.good);
    let is_one_of_many = input.provenance == Provenance::OneOfMany;
    runner.read(input).map_err(|error| {
        let Runner { tool, pump, .. } = &*runner;
        let is_unread = start == Start::File && pump.tally.good == good;
        let first_byte = pump.first_bytes.first().copied().filter(|_| is_unread);
        let is_own =
            matches!(error.kind, Kind::Data | Kind::Usage) && error.tool.as_deref() == Some(*tool);
        let advice = Failure { tool, file: &file, is_one_of_many, first_byte }.advice();
        advice.filter(|_| is_own).into_iter().fold(error, Error::advise)
    })
}

impl Failure<'_> {
    fn advice(&self) -> Option<String> {
        let own = match self.tool {
            "xml2json" => XML,
            "json2tsv" | "json-profile" | "tables" => JSON,
            "csv2tsv" => CSV,
            "xmlwrap" => return None,
            _ => return self.advice_for_rows(),
        };
        let first_byte = self.first_byte?;
        if self.is_one_of_many && !own.names(self.file) {
            let ending = own.endings[0];
            return Some(format!(
                "if this file is not data, pick the others, as in --only '*{ending}'"
            ));
        }
        let (Format { name, tool, .. }, is_likely) = match first_byte {
            b'<' => (XML, true),
            b'{' | b'[' => (JSON, true),
            letter if letter.is_ascii_alphabetic() => (CSV, false),
            _ => return None,
        };
        (tool != own.tool).then(|| match is_likely {
            true => format!("this looks like {name}, which {tool} reads"),
            false => format!("if this is {name}, {tool} reads it"),
        })
    }

    /// Nearly any line passes for a row of one cell, so only the name of the file can tell.
    fn advice_for_rows(&self) -> Option<String> {
        let formats = [XML, JSON, Format { endings: &[".csv"], ..CSV }];
        let Format { name, tool, .. } = formats.into_iter().find(|it| it.names(self.file))?;
        Some(format!("{name} needs {tool} first"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(tool: &str, file: &str, is_one_of_many: bool, first_byte: Option<u8>) -> String {
        Failure { tool, file, is_one_of_many, first_byte }.advice().unwrap_or_default()
    }

    #[test]
    fn a_stray_file_is_told_from_a_broken_one_and_from_another_format() {
        assert!(advice("xml2json", "in/LICENSE", true, Some(b'M')).ends_with("--only '*.xml'"));
        assert_eq!(advice("xml2json", "in/a.XML.gz", true, Some(b'<')), "");
        assert_eq!(advice("xml2json", "in/a.rss", true, None), "");
        assert_eq!(
            advice("json-profile", "a", false, Some(b'<')),
            "this looks like XML, which xml2json reads"
        );
        assert_eq!(advice("groupby", "a.csv", false, None), "CSV needs csv2tsv first");
        assert_eq!(advice("groupby", "a.tsv", true, Some(b'<')), "");
    }
}
