//! A survey of every path in JSON records. Surveys merge, to the same result in any order.

mod folding;
mod report;
mod typing;

use bstr::ByteSlice;
pub use folding::{ANY_KEY, INNER_ARRAY, MOST_KEYS, Structure};
use howdah_json::{Cursor, Members, Previous, Record, RecordSink, Token};
use howdah_record::{Error, Output, Result, check_utf8};
pub use report::Report;
use serde::{Deserialize, Serialize};
pub use typing::Typing;

/// More than this means that keys are data, and the survey would grow with the input.
const MOST_PATHS: usize = 1_000_000;
/// A report spells each path in full, so long ones multiply.
const MOST_PATH_BYTES: usize = 128 << 20;
const EXAMPLE_CHARS: usize = 60;
const TYPES: [&str; 6] = ["string", "number", "boolean", "null", "object", "array"];
const STRING: u8 = 1;
const NUMBER: u8 = 1 << 1;
const BOOLEAN: u8 = 1 << 2;
pub const SCALARS: u8 = STRING | NUMBER | BOOLEAN;
pub const NULL: u8 = 1 << 3;
pub const OBJECT: u8 = 1 << 4;
pub const ARRAY: u8 = 1 << 5;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Facts {
    /// A bit for each of [`TYPES`], for the path's own values and for its arrays' elements.
    pub types: u8,
    pub element_types: u8,
    /// How many records have the path.
    records: u64,
    /// How many values it has, with each element of an array counted.
    pub values: u64,
    /// The greatest text, which unlike the first does not depend on how the input was split.
    example: String,
    #[serde(default = "Typing::unknown")]
    pub typing: Typing,
    /// Only in a survey for tables.
    #[serde(default, skip_serializing_if = "Structure::is_blank")]
    pub structure: Structure,
}

impl Facts {
    #[inline(always)]
    fn note(&mut self, scalar: Token, is_number: bool, report: Report) {
        let is_typed = matches!(report, Report::Types | Report::Partial | Report::Structure);
        if is_typed && !self.typing.is_settled() {
            self.typing.note(&scalar.text(), is_number);
        }
        if report != Report::Structure {
            let (text, example) = (scalar.text(), self.example.as_bytes());
            if text.first() >= example.first() && *text > *example {
                self.example = text.chars().take(EXAMPLE_CHARS).collect();
            }
        }
    }

    pub fn merge(&mut self, more: Self) {
        self.types |= more.types;
        self.element_types |= more.element_types;
        self.typing.merge(more.typing);
        self.structure.merge(more.structure);
        self.records = self.records.saturating_add(more.records);
        self.values = self.values.saturating_add(more.values);
        self.example = more.example.max(std::mem::take(&mut self.example));
    }
}

#[derive(Default)]
pub struct Path {
    pub facts: Facts,
    children: Members,
    parent: usize,
    name: Box<[u8]>,
    /// The path under which the members of its objects are counted, if not itself.
    holder: Option<usize>,
    last_record: u64,
    /// Of its dotted name.
    len: usize,
}

impl Path {
    /// Each with its index, in the order of their names.
    pub fn children(&self) -> Vec<(&str, usize)> {
        let named =
            self.children.iter().map(|(name, child)| (name.to_str().unwrap_or_default(), child));
        let mut children = Vec::from_iter(named);
        children.sort_unstable();
        children
    }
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
    pub paths: Vec<Path>,
    /// The indexes of those that folding has done away with.
    vacant: Vec<usize>,
    records: u64,
    path_bytes: usize,
    /// The records are partial surveys.
    is_merging: bool,
    report: Report,
    /// How many of the open objects have their members counted elsewhere.
    open_folds: usize,
}

impl Profile {
    pub fn new(is_merging: bool, report: Report) -> Self {
        let (paths, vacant) = (vec![Path::default()], Vec::new());
        Self { paths, vacant, records: 0, path_bytes: 0, is_merging, report, open_folds: 0 }
    }

    #[inline(always)]
    fn child(&mut self, parent: usize, name: &[u8]) -> Result<usize> {
        match self.paths[parent].children.get(name) {
            Some(known) => Ok(known),
            None => self.new_child(parent, name),
        }
    }

    #[inline(never)]
    fn new_child(&mut self, parent: usize, name: &[u8]) -> Result<usize> {
        if self.takes_as_data(parent, name)? {
            return self.child(parent, ANY_KEY.as_bytes());
        }
        self.add_path(parent, name)
    }

    fn add_path(&mut self, parent: usize, name: &[u8]) -> Result<usize> {
        let len = self.paths[parent].len + 1 + name.len();
        self.path_bytes += len;
        if self.paths.len() > MOST_PATHS || self.path_bytes > MOST_PATH_BYTES {
            let problem =
                format!("paths past the limit of {MOST_PATHS} or {MOST_PATH_BYTES} bytes");
            return Error::refusal(
                problem,
                match self.report {
                    Report::Structure => {
                        "keep markup whole, with --map 'xml2json --record NAME --raw NAME'"
                    }
                    _ => "some keys are probably data; step past them with --records '$.*'",
                },
            );
        }
        let fresh = self.vacant.pop().unwrap_or_else(|| {
            self.paths.push(Path::default());
            self.paths.len() - 1
        });
        self.paths[fresh] = Path { parent, name: name.into(), len, ..Path::default() };
        self.paths[parent].children.insert(name, fresh);
        self.find_holder(fresh);
        Ok(fresh)
    }

    #[inline(always)]
    fn survey(&mut self, cursor: &mut Cursor, index: usize, is_element: bool) -> Result<()> {
        let Path { facts, last_record, .. } = &mut self.paths[index];
        let bit = match cursor.peek() {
            b'"' => STRING,
            b't' | b'f' => BOOLEAN,
            b'n' => NULL,
            b'{' => OBJECT,
            b'[' => ARRAY,
            _ => NUMBER,
        };
        *if is_element { &mut facts.element_types } else { &mut facts.types } |= bit;
        facts.records += u64::from(std::mem::replace(last_record, self.records) != self.records);
        facts.values += u64::from(bit != ARRAY);
        match bit {
            OBJECT => return self.survey_object(cursor, index),
            ARRAY => return self.survey_array(cursor, index, is_element),
            NULL => _ = cursor.scalar(),
            _ => facts.note(cursor.scalar(), bit == NUMBER, self.report),
        }
        Ok(())
    }

    fn survey_object(&mut self, cursor: &mut Cursor, index: usize) -> Result<()> {
        let (is_for_tables, holder) = (self.report == Report::Structure, self.begin_object(index));
        let (mut width, mut previous) = (0, Previous::default());
        cursor.enter();
        while let Some((name, known)) = self.paths[holder].children.next(cursor, &mut previous) {
            let child = known.map_or_else(|| self.new_child(holder, &name.text()), Ok)?;
            if is_for_tables {
                self.paths[child].facts.structure.note_member(width);
            }
            self.survey(cursor, child, false)?;
            width += 1;
        }
        if is_for_tables {
            self.end_object(index, holder, width);
        }
        Ok(())
    }

    fn survey_array(
        &mut self,
        cursor: &mut Cursor,
        mut index: usize,
        is_element: bool,
    ) -> Result<()> {
        if self.report == Report::Structure && (is_element || index == 0) {
            index = self.child(index, INNER_ARRAY.as_bytes())?;
            let facts = &mut self.paths[index].facts;
            (facts.types, facts.records) = (ARRAY, facts.records.max(1));
        }
        cursor.enter();
        while cursor.has_more() {
            self.survey(cursor, index, true)?;
        }
        Ok(())
    }

    /// Adds one line of a partial survey.
    pub fn merge(&mut self, line: &[u8]) -> Result<()> {
        let foreign = || {
            Error::data(
                "--merge reads what json-profile --partial wrote, and this is something else",
            )
        };
        let partial = serde_json::from_slice::<PartialLine>(line)
            .ok()
            .filter(|found| found.path.len() <= howdah_record::MAX_DEPTH);
        let PartialLine { path, facts } = partial.ok_or_else(foreign)?;
        let index = path.iter().try_fold(0, |parent, name| self.child(parent, name.as_bytes()))?;
        self.paths[index].facts.merge(facts);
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
        self.survey(&mut Cursor::new(record.text), 0, false)
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.report.write(&self.paths, out)
    }
}
