//! A survey of every path in JSON records. Surveys merge, to the same result in any order.

mod report;
mod typing;

use std::collections::BTreeMap;

use bstr::ByteSlice;
use howdah_json::{Outline, Record, RecordSink, raw, text};
use howdah_record::{Error, Output, Result, check_utf8};
pub use report::Report;
use serde::{Deserialize, Serialize};
use typing::Typing;

/// More than this means that keys are data, and the survey would grow with the input.
const MOST_PATHS: usize = 1_000_000;
/// A report spells each path in full, so long ones multiply.
const MOST_PATH_BYTES: usize = 128 << 20;
const EXAMPLE_CHARS: usize = 60;
const TYPES: [&str; 6] = ["string", "number", "boolean", "null", "object", "array"];
const SCALARS: u8 = 0b111;
const OBJECT: u8 = 1 << 4;
const ARRAY: u8 = 1 << 5;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Facts {
    /// A bit for each of [`TYPES`], for the path's own values and for its arrays' elements.
    types: u8,
    element_types: u8,
    /// How many records have the path.
    records: u64,
    /// How many values it has, with each element of an array counted.
    values: u64,
    /// The greatest text, which unlike the first does not depend on how the input was split.
    example: String,
    #[serde(default = "Typing::unknown")]
    typing: Typing,
}

#[derive(Default)]
struct Path {
    facts: Facts,
    children: BTreeMap<String, usize>,
    last_record: u64,
    /// Of its dotted name.
    len: usize,
}

/// One line of a partial survey.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PartialLine {
    path: Vec<String>,
    facts: Facts,
}

pub struct Profile {
    /// The first is the record itself.
    paths: Vec<Path>,
    records: u64,
    path_bytes: usize,
    /// The records are partial surveys.
    is_merging: bool,
    report: Report,
}

impl Profile {
    pub fn new(is_merging: bool, report: Report) -> Self {
        Self { paths: vec![Path::default()], records: 0, path_bytes: 0, is_merging, report }
    }

    fn child(&mut self, parent: usize, name: &str) -> Result<usize> {
        if let Some(&known) = self.paths[parent].children.get(name) {
            return Ok(known);
        }
        let fresh = self.paths.len();
        let len = self.paths[parent].len + 1 + name.len();
        self.path_bytes += len;
        if fresh > MOST_PATHS || self.path_bytes > MOST_PATH_BYTES {
            let problem = format!(
                "paths past the limit of {MOST_PATHS} or {MOST_PATH_BYTES} bytes, so some keys are probably data; step past them with --records '$.*'"
            );
            return Err(Error::usage(problem));
        }
        self.paths[parent].children.insert(name.into(), fresh);
        self.paths.push(Path { len, ..Path::default() });
        Ok(fresh)
    }

    fn survey(
        &mut self,
        outline: &Outline,
        index: usize,
        value: &[u8],
        is_element: bool,
    ) -> Result<()> {
        let Path { facts, last_record, .. } = &mut self.paths[index];
        let bit = match value[0] {
            b'"' => 1,
            b't' | b'f' => 1 << 2,
            b'n' => 1 << 3,
            b'{' => OBJECT,
            b'[' => ARRAY,
            _ => 1 << 1,
        };
        *if is_element { &mut facts.element_types } else { &mut facts.types } |= bit;
        facts.records += u64::from(std::mem::replace(last_record, self.records) != self.records);
        facts.values += u64::from(!raw::is_array(value));
        if bit & SCALARS != 0
            && let Some(text) = text::of(value)
        {
            if *text > *facts.example.as_bytes() {
                facts.example = text.chars().take(EXAMPLE_CHARS).collect();
            }
            if matches!(self.report, Report::Types | Report::Partial) && !facts.typing.is_settled()
            {
                facts.typing.note(&text, bit == 1 << 1);
            }
        }
        for (name, member) in outline.members(value) {
            let child = self.child(index, &name.to_str_lossy())?;
            self.survey(outline, child, member, false)?;
        }
        outline.elements(value).try_for_each(|element| self.survey(outline, index, element, true))
    }

    fn merge(&mut self, line: &[u8]) -> Result<()> {
        let foreign = || {
            Error::data(
                "--merge reads what json-profile --partial wrote, and this is something else",
            )
        };
        let partial = serde_json::from_slice::<PartialLine>(line)
            .ok()
            .filter(|found| found.path.len() <= howdah_record::MAX_DEPTH);
        let PartialLine { path, facts: more } = partial.ok_or_else(foreign)?;
        let index = path.iter().try_fold(0, |parent, name| self.child(parent, name))?;
        let facts = &mut self.paths[index].facts;
        facts.types |= more.types;
        facts.element_types |= more.element_types;
        facts.typing.merge(more.typing);
        facts.records = facts.records.saturating_add(more.records);
        facts.values = facts.values.saturating_add(more.values);
        facts.example = more.example.max(std::mem::take(&mut facts.example));
        Ok(())
    }
}

impl RecordSink for Profile {
    fn start(&mut self, out: &mut Output) -> Result<()> {
        self.report.start(out)
    }

    fn record(&mut self, record: Record, _: &mut Output) -> Result<()> {
        if self.is_merging {
            return self.merge(record.text);
        }
        check_utf8(record.text)?;
        self.records += 1;
        self.survey(&Outline::of(record.text), 0, record.text, false)
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.report.write(&self.paths, out)
    }
}
