//! What tells an input with no records from a selection that is wrong.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use howdah_record::likeness::is_close;
use howdah_record::{Finding, Lack, Severity, columns, quote};

use crate::{Segment, Selection};

const MOST_NAMES: usize = 100;

#[derive(Default)]
pub struct Survey {
    /// In the current file.
    pub has_records: bool,
    pub has_wrappers: bool,
    pub has_empty_list: bool,
    pub has_listed_objects: bool,
    /// Those outside records, in the current file.
    names: BTreeSet<String>,
    had_records: bool,
    earlier_names: BTreeSet<String>,
}

fn flag(selection: &Selection) -> &'static str {
    if let Selection::Member(_) = selection { "--member" } else { "--records" }
}

impl Survey {
    pub fn note_name(&mut self, name: &[u8]) {
        if !self.has_records && self.names.len() < MOST_NAMES {
            self.names.insert(name.to_str_lossy().into_owned());
        }
    }

    /// A file with no records has drifted if it has a name close to one that it lacks.
    pub fn take_lack(&mut self, selection: &Selection) -> Option<Lack> {
        let (has_records, names) = (self.has_records, std::mem::take(&mut self.names));
        (self.has_records, self.had_records) = (false, self.had_records || has_records);
        self.earlier_names
            .extend(names.iter().take(MOST_NAMES - self.earlier_names.len()).cloned());
        let wanted = match selection {
            Selection::Member(name) => vec![name],
            Selection::Path(segments) => segments.iter().filter_map(Segment::name).collect(),
            Selection::Natural | Selection::Query(_) => return None,
        };
        let is_lacked = |name: &&&String| !names.contains(**name);
        let is_meant = |name: &&String| {
            !wanted.contains(name) && wanted.iter().filter(is_lacked).any(|it| is_close(it, name))
        };
        let (subject, meant) = (flag(selection), names.iter().find(is_meant));
        let problem =
            meant.map(|it| format!("{subject} matches nothing; did you mean {}?", quote(it)));
        (!has_records).then(|| Lack { subject: subject.into(), problem })
    }

    pub fn finding(&self, selection: &Selection) -> Option<Finding> {
        let is_just_empty = !self.has_wrappers || (self.has_empty_list && !self.has_listed_objects);
        if self.has_records || self.had_records || is_just_empty {
            return None;
        }
        let mut message = format!("{} matches nothing", flag(selection));
        let names = columns::some_of(self.names.union(&self.earlier_names));
        message.extend((!names.is_empty()).then(|| format!("; the names found are {names}")));
        // A filter may rightly match nothing.
        let is_query = matches!(selection, Selection::Query(_));
        let severity =
            if is_query { Severity::WarnIfEverywhere } else { Severity::FailIfEverywhere };
        Some(Finding { subject: flag(selection).into(), message, severity })
    }
}
