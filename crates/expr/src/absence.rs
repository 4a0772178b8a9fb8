//! Tells a field that is rare from one that is misspelt, and from a file that has drifted.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use howdah_json::raw;
use howdah_record::number::Numeral;
use howdah_record::{Finding, Lack, Severity, columns, quote};

use crate::field::{Field, Presence, Role};
use crate::near::NearPaths;
use crate::path::dotted_name;
use crate::syntax::Hop;

/// The names in so many bytes of records are kept, to suggest from.
const SAMPLE_BYTES: usize = 64 << 10;
/// A message for each of more fields would help nobody.
const MOST_REPORTED: usize = 100;

#[derive(Default)]
pub struct Absences {
    /// By field: its presence in the files before this one.
    earlier: Vec<Presence>,
    /// In this file.
    near: NearPaths,
    sample: BTreeSet<String>,
    sampled_bytes: usize,
    /// Those of this file's first record, if that had none of the columns.
    first_names: Option<BTreeSet<String>>,
    pub has_rows: bool,
}

impl Absences {
    /// Learns from a record after which some field is still lacking.
    #[inline(never)]
    pub fn study(&mut self, fields: &[Field], record: &[u8]) {
        self.near.study(fields, record);
        if self.sampled_bytes < SAMPLE_BYTES {
            self.sampled_bytes += record.len();
            gather_names("", record, &mut self.sample);
        }
        if self.first_names.is_none() && !has_found(fields, Role::Column) {
            gather_names("", record, self.first_names.insert(BTreeSet::new()));
        }
    }

    /// The name in this file that a field seems to be a slip for.
    fn slip(&self, index: usize, field: &Field) -> Option<String> {
        self.near
            .meant(index, field)
            .filter(|_| field.presence.get() == Presence::Missed)
            .map(dotted)
    }

    /// Judges the file that has just ended, and forgets it.
    pub fn take_lacks(&mut self, fields: &[Field]) -> Vec<Lack> {
        let mut lacks = Vec::new();
        for (index, field) in lacking(fields) {
            let problem = self.slip(index, field).map(|meant| misspelt(field, &meant));
            if problem.is_some() || lacks.len() < MOST_REPORTED {
                lacks.push(Lack { subject: field.path.text.clone(), problem });
            }
        }
        if !lacks.is_empty() && !has_found(fields, Role::Column) {
            lacks.push(Lack { subject: "every field".into(), problem: self.drift(fields) });
        }
        self.earlier.resize(fields.len(), Presence::Unsought);
        for (earlier, field) in self.earlier.iter_mut().zip(fields) {
            *earlier = field.presence.take().max(*earlier);
        }
        (self.near, self.first_names, self.has_rows) = Default::default();
        lacks
    }

    /// For a file that has none of the columns. That is no fault if they only have filters that
    /// match nothing, or if `--where` found its field and dropped every row.
    fn drift(&self, fields: &[Field]) -> Option<String> {
        let is_names =
            |field: &Field| field.path.hops.iter().all(|hop| matches!(hop, Hop::Name(_)));
        let (_, missed) = lacking(fields).find(|(_, field)| {
            field.presence.get() == Presence::Missed && !field.names.is_empty() && is_names(field)
        })?;
        let names = self.first_names.as_ref()?;
        let meant = columns::closest(&dotted(&missed.names), names);
        let problem = format!(
            "no record has any of the fields{}; the names found are {}; say where the records are \
             with --records, or allow the absence with --optional",
            meant.map(|meant| format!(" (did you mean {}?)", quote(meant))).unwrap_or_default(),
            columns::some_of(names)
        );
        (self.has_rows || !has_found(fields, Role::Test)).then_some(problem)
    }

    /// For the fields that no file has had.
    pub fn findings(&self, fields: &[Field]) -> Vec<Finding> {
        let finding = |(index, field): (usize, &Field)| {
            let presence =
                field.presence.get().max(self.earlier.get(index).copied().unwrap_or_default());
            let subject = format!("the field {} is in no record", quote(&field.path.text));
            if presence == Presence::Found {
                return None;
            }
            let meant = self.slip(index, field).or_else(|| self.deeper(field, fields));
            let (message, severity) = match (presence, meant) {
                (Presence::Unsought, _) => (String::new(), Severity::WarnIfEverywhere),
                _ if self.is_arithmetic(field) => {
                    let advice = "arithmetic goes in parentheses, with spaces round its signs";
                    (format!("{subject}; {advice}, as in (a * b)"), Severity::FailIfEverywhere)
                }
                (_, Some(meant)) => (misspelt(field, &meant), Severity::FailIfEverywhere),
                _ => (format!("{subject}; {}", self.suggestion(field)), Severity::WarnIfEverywhere),
            };
            Some(Finding { subject, message, severity })
        };
        if self.sampled_bytes == 0 {
            Vec::new()
        } else {
            lacking(fields).filter_map(finding).take(MOST_REPORTED).collect()
        }
    }

    /// Whether the name is made of signs, numbers and the names of other fields, as `a*2` is.
    fn is_arithmetic(&self, field: &Field) -> bool {
        let is_sign = |c: char| "+-*/()".contains(c);
        let known = self.sample.iter().filter(|name| name.contains(is_sign));
        let text = known.fold(field.path.text.clone(), |text, name| text.replace(name, "0"));
        let terms = || text.split(is_sign).map(str::trim).filter(|term| !term.is_empty());
        let is_number = |term: &str| Numeral::parse(term.as_bytes()).is_some();
        let may_subtract = field.is_operand || field.role == Role::Test || text.contains(" - ");
        text.contains(|c| is_sign(c) && (c != '-' || may_subtract))
            && field.path.text.contains(char::is_alphabetic)
            && terms().all(|term| is_number(term) || self.sample.contains(term))
    }

    /// A path that ends with the field's, as `book.@id` does with `id`.
    fn deeper(&self, field: &Field, fields: &[Field]) -> Option<String> {
        let own = dotted(&field.names);
        let ends = [format!(".{own}"), format!(".@{own}")];
        let is_asked = |name: &str| fields.iter().any(|other| dotted(&other.names) == name);
        let is_meant =
            |name: &&String| ends.iter().any(|end| name.ends_with(end)) && !is_asked(name);
        self.sample.iter().find(is_meant).filter(|_| !self.sample.contains(&own)).cloned()
    }

    fn suggestion(&self, field: &Field) -> String {
        let own = dotted(&field.names);
        let meant = columns::closest(&own, &self.sample).filter(|meant| **meant != own);
        let asked = meant.map(|meant| format!("did you mean {}?", quote(meant)));
        asked.unwrap_or("json-profile lists the names".into())
    }
}

fn lacking(fields: &[Field]) -> impl Iterator<Item = (usize, &Field)> {
    // Without `-f`, a column is a key that the input has had.
    let named = fields.iter().enumerate().filter(|(_, field)| field.key.is_none());
    named.filter(|(_, field)| field.is_lacking())
}

fn has_found(fields: &[Field], role: Role) -> bool {
    fields.iter().any(|field| field.role == role && field.presence.get() == Presence::Found)
}

fn misspelt(field: &Field, meant: &str) -> String {
    let (name, meant) = (quote(&field.path.text), quote(meant));
    format!(
        "the field {name} is in no record (did you mean {meant}?); --optional {name} allows that"
    )
}

fn dotted(names: &[String]) -> String {
    names.iter().fold(String::new(), |parent, name| dotted_name(&parent, name))
}

fn gather_names(parent: &str, value: &[u8], names: &mut BTreeSet<String>) {
    for (name, child) in raw::flattened(value).take(100).flat_map(raw::members) {
        if names.len() >= 2000 || parent.len() >= 100 {
            return;
        }
        let name = dotted_name(parent, &name.to_str_lossy());
        gather_names(&name, child, names);
        names.insert(name);
    }
}
