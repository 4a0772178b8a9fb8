//! Judges a step from its tasks' counters and reports.

use std::collections::BTreeMap;

use howdah_record::{Error, Kind, Result, Severity};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::say;
use super::step::Step;
use super::task::{Counters, Report};
use crate::protocol::{InputFile, Note, Piece};

pub enum Verdict {
    Sound,
    /// Some files are now planned whole, and must be read again.
    Replanned,
}

#[derive(Default)]
pub struct Summary {
    pub read: u64,
    pub written: u64,
    pub skipped: u64,
    pub changed: u64,
}

/// Each task adds this for its first byte and takes it away for its end, so that over a file
/// whose tasks meet exactly, only the file's own two ends remain.
fn link(file: &InputFile, offset: u64) -> i64 {
    xxh3_64_with_seed(file.location.as_bytes(), offset) as i64
}

pub fn add(counters: &mut Counters, name: String, amount: i64) {
    let sum = counters.entry(name).or_default();
    *sum = sum.wrapping_add(amount);
}

impl Step {
    /// What the names of a tool's counters start with.
    pub(super) fn label(&self, note: &Note) -> String {
        format!(
            "{} {} {}",
            self.name,
            note.stage.map_or("inner".into(), |stage| (stage + 1).to_string()),
            note.tool
        )
    }

    pub(super) fn count(
        &self,
        notes: &[Note],
        piece: Option<&Piece>,
        relayed: Option<u64>,
        report: &Report,
    ) -> Counters {
        let mut counters = Counters::new();
        let mut count = |label: &str, what: &str, amount: u64| {
            add(&mut counters, format!("{label} {what}"), amount as i64)
        };
        for note in notes {
            let label = self.label(note);
            count(&label, "good", note.tally.good);
            count(&label, "skipped", note.tally.skipped);
            count(&label, "judged", u64::from(note.tally.good > 0 || !note.findings.is_empty()));
            count(&self.name, "changed", note.changed);
            if let Some((piece, covered)) = piece.zip(note.covered.as_ref()) {
                count(
                    &self.name,
                    "links",
                    link(&piece.file, covered.start).wrapping_sub(link(&piece.file, covered.end))
                        as u64,
                );
            }
            // The limit is the same in every task, so its sum and the number of tasks give it back.
            if let Some(limit) =
                note.max_bad.filter(|&limit| limit < u32::MAX.into() && note.tally.skipped > 0)
            {
                count(&label, "limits", limit);
                count(&label, "limited", 1);
            }
        }
        let last = notes.iter().find(|note| note.stage == Some(self.stages.len() - 1));
        count(&self.name, "written", relayed.or(last.map(|note| note.written)).unwrap_or(0));
        count(&self.name, "reports", report.has_news().into());
        counters
    }

    pub(super) fn counter(&self, counters: &Counters, what: &str) -> i64 {
        counters.get(&format!("{} {what}", self.name)).copied().unwrap_or(0)
    }

    /// Goes by each file's first problem. All the tasks before that one ended where the next
    /// assumed, so it started right; any later task may not have.
    pub(super) fn audit_splits(&mut self, reports: &[&Report]) -> Result<Verdict> {
        let mut by_file: BTreeMap<&str, BTreeMap<u64, &Report>> = BTreeMap::new();
        for report in reports {
            match (&report.place, &report.problem) {
                (Some((location, start)), _) => {
                    by_file.entry(location).or_default().insert(*start, report);
                }
                (None, Some(problem)) => return Err(problem.clone()),
                (None, None) => {}
            }
        }
        let mut cuts = Vec::new();
        for (index, file) in self.files().enumerate() {
            match by_file.get(&*file.location).and_then(|reports| first_problem(file, reports)) {
                Some(cut) if cut.kind == Kind::Cut && self.may_fall_back(index) => {
                    cuts.push((index, cut))
                }
                Some(problem) => return Err(problem),
                None => {}
            }
        }
        for (index, cut) in &cuts {
            self.keep_whole(*index, &cut.message);
        }
        Ok(if cuts.is_empty() { Verdict::Sound } else { Verdict::Replanned })
    }

    fn may_fall_back(&self, index: usize) -> bool {
        self.inputs[index].file.split.is_some() || self.inputs[index].delimiter.is_none()
    }

    /// Checks that the tasks read every byte of these files once.
    pub(super) fn audit_coverage(
        &mut self,
        inputs: &[usize],
        counters: &Counters,
    ) -> Result<Verdict> {
        let ends = |file: &InputFile| link(file, 0).wrapping_sub(link(file, file.size));
        if inputs
            .iter()
            .fold(0, |sum: i64, &index| sum.wrapping_add(ends(&self.inputs[index].file)))
            == self.counter(counters, "links")
        {
            return Ok(Verdict::Sound);
        }
        let suspects: Vec<_> =
            inputs.iter().copied().filter(|&index| self.may_fall_back(index)).collect();
        if suspects.is_empty() {
            return Err(Error::new(
                Kind::Io,
                "the tasks did not read each input byte exactly once; did the input change?",
            ));
        }
        suspects.into_iter().for_each(|index| {
            self.keep_whole(index, "the splits of its job did not add up to their files")
        });
        Ok(Verdict::Replanned)
    }

    /// The judgements that need all the tasks: too many bad records, and findings that all share.
    pub(super) fn conclude(&self, counters: &Counters, reports: &[Report]) -> Result<Summary> {
        let get = |label: &str, what: &str| {
            counters.get(&format!("{label} {what}")).map_or(0, |&sum| sum as u64)
        };
        let own = format!("{} ", self.name);
        let labels = counters
            .keys()
            .filter(|name| name.starts_with(&own))
            .filter_map(|name| name.strip_suffix(" skipped"));
        let mut skipped = 0;
        for label in labels {
            let (tool, bad) = (tool_of(label), get(label, "skipped"));
            skipped += bad;
            if bad > 0 && get(label, "good") == 0 {
                return Err(Error::data(format!(
                    "{tool}: all {bad} records are bad; run without --skip-bad to see why"
                )));
            }
            if let Some(limit) =
                get(label, "limits").checked_div(get(label, "limited")).filter(|&limit| bad > limit)
            {
                return Err(Error::data(format!(
                    "{tool}: {bad} bad records in the job are more than --max-bad {limit} allows"
                )));
            }
        }

        let mut findings = BTreeMap::new();
        for (label, finding) in reports.iter().flat_map(|report| &report.findings) {
            findings.entry((label, &finding.subject)).or_insert((0, finding)).0 += 1;
        }
        for ((label, _), (tasks, finding)) in findings {
            let message = format!("{}: {}", tool_of(label), finding.message);
            match finding.severity {
                Severity::FailIfEverywhere | Severity::WarnIfEverywhere
                    if tasks < get(label, "judged") => {}
                Severity::FailIfEverywhere => return Err(Error::data(message)),
                _ => say(format!("warning: {message}")),
            }
        }
        let first = format!(
            "{} 1 {}",
            self.name,
            self.stages.first().and_then(|stage| stage.tool.as_deref()).unwrap_or_default()
        );
        let read = get(&first, "good") + get(&first, "skipped");
        Ok(Summary {
            read,
            written: get(&self.name, "written"),
            skipped,
            changed: get(&self.name, "changed"),
        })
    }
}

fn tool_of(label: &str) -> &str {
    label.rsplit(' ').next().unwrap_or(label)
}

fn first_problem(file: &InputFile, reports: &BTreeMap<u64, &Report>) -> Option<Error> {
    reports.values().enumerate().find_map(|(index, report)| {
        // All the tasks of a compressed file that got any bytes report, so the last is known.
        let is_last = index + 1 == reports.len();
        match (&report.problem, report.open_end) {
            (Some(problem), _) => Some(problem.clone()),
            (_, Some(end)) if is_last && !end.may_end => Some(
                Error::data("the input ends before its document does; is the file cut short?")
                    .at(&file.name),
            ),
            (_, Some(end)) if !is_last && !end.may_go_on => {
                Some(Error::cut("a document ends where a split does"))
            }
            _ => None,
        }
    })
}
