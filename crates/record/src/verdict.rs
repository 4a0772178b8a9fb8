//! The verdict on bad records and on findings. A pipe and a job are judged by the same rules.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Error, Finding, Matching, Result, Severity};

/// How many bad records may be skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tolerance(Option<u64>);

impl Tolerance {
    pub const ANY: Self = Self(Some(u64::MAX));

    pub fn new(skips_bad: bool, max_bad: Option<u64>) -> Self {
        Self(max_bad.or(skips_bad.then_some(u64::MAX)))
    }

    /// Either may allow skipping, and then the lower limit holds.
    pub fn with(self, other: Self) -> Self {
        Self(self.0.into_iter().chain(other.0).min())
    }

    pub fn skips_bad(self) -> bool {
        self.0.is_some()
    }

    fn limit_below(self, skipped: u64) -> Option<u64> {
        self.0.filter(|&limit| skipped > limit)
    }

    /// Why the run must stop at its `nth` bad record, if it must.
    pub(crate) fn objection(self, nth: u64) -> Option<String> {
        if !self.skips_bad() {
            return Some("--skip-bad skips bad records".into());
        }
        let limit = self.limit_below(nth)?;
        Some(format!("that is more bad records than --max-bad {limit} allows"))
    }

    /// Holds the sum over several tasks or stages to the limit.
    pub fn check_total(self, skipped: u64) -> Result<()> {
        let Some(limit) = self.limit_below(skipped) else { return Ok(()) };
        Err(Error::data(format!(
            "{skipped} bad records in the job are more than --max-bad {limit} allows"
        )))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub good: u64,
    pub skipped: u64,
    pub written: u64,
    /// Values that the dialect could not keep.
    pub changed: u64,
    /// The tasks that saw enough to have a say on findings.
    pub witnesses: u64,
    /// The files, members of archives and pieces of split files that were read.
    pub files: u64,
}

impl Tally {
    pub fn read(&self) -> u64 {
        self.good + self.skipped
    }

    pub fn named_counts(&mut self) -> [(&'static str, &mut u64); 6] {
        let Self { good, skipped, written, changed, witnesses, files } = self;
        [
            ("good", good),
            ("skipped", skipped),
            ("written", written),
            ("changed", changed),
            ("witnesses", witnesses),
            ("files", files),
        ]
    }
}

/// How the records of one input fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileTally {
    pub records: u64,
    pub rejected: u64,
}

impl std::ops::AddAssign for FileTally {
    fn add_assign(&mut self, more: Self) {
        *self =
            Self { records: self.records + more.records, rejected: self.rejected + more.rejected };
    }
}

/// Two things that are harmless apart and worth a warning together, whichever tasks saw them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clash {
    pub warning: String,
    pub seen: [bool; 2],
}

/// How one stage fared, in one task or in all of them.
#[derive(Clone, Debug, Default)]
pub struct Account {
    pub tally: Tally,
    pub first_skipped: Option<Error>,
    pub findings: Vec<Finding>,
    pub clashes: Vec<Clash>,
    pub matching: Matching,
    /// A job's files and pieces of them, each with the file's index.
    pub inputs: Vec<(usize, FileTally)>,
}

impl Account {
    /// Adds the account of a later task.
    pub fn merge(&mut self, mut later: Self) {
        for (sum, more) in self.tally.named_counts().into_iter().zip(later.tally.named_counts()) {
            *sum.1 += *more.1;
        }
        self.first_skipped = self.first_skipped.take().or(later.first_skipped);
        self.findings.extend(later.findings);
        self.matching.merge(later.matching);
        self.inputs.extend(later.inputs);
        for (index, clash) in later.clashes.into_iter().enumerate() {
            match self.clashes.get_mut(index) {
                Some(own) => own.seen = [0, 1].map(|side| own.seen[side] || clash.seen[side]),
                None => self.clashes.push(clash),
            }
        }
    }

    /// Gives the warnings, or fails. Without `is_whole`, other tasks may have seen what this lacks.
    pub fn judge(&self, tolerance: Tolerance, is_whole: bool) -> Result<Vec<String>> {
        let Tally { good, skipped, witnesses, .. } = self.tally;
        if skipped > 0 && good == 0 {
            let problem = format!("all {skipped} records are bad");
            return Err(match self.first_skipped.clone() {
                Some(first) => first.advise(problem),
                None => Error::data(problem).advise("run without --skip-bad to see why"),
            });
        }
        let mut by_subject: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
        for finding in &self.findings {
            by_subject.entry(&finding.subject).or_default().push(finding);
        }
        let mut warnings = Vec::new();
        for alike in by_subject.into_values() {
            warnings.extend(weigh(&alike, witnesses, is_whole)?);
        }
        tolerance.check_total(skipped)?;
        let clashes = self.clashes.iter().filter(|clash| clash.seen == [true; 2]);
        Ok(warnings.into_iter().chain(clashes.map(|clash| clash.warning.clone())).collect())
    }
}

/// Judges the findings that have one subject: an error, a warning or nothing.
fn weigh(alike: &[&Finding], witnesses: u64, is_whole: bool) -> Result<Option<String>> {
    let Finding { subject, message, severity } = alike[0];
    let (mut count, mut size) = (0, None);
    for finding in alike {
        match finding.severity {
            Severity::LeftOut(more) => count += more,
            Severity::FailIfThroughout { bytes, file_size } => {
                (count, size) = (count + bytes, size.or(file_size));
            }
            _ => {}
        }
    }
    let first = |test: &dyn Fn(&Finding) -> bool| alike.iter().find(|finding| test(finding));
    let has_reason = |finding: &Finding| !finding.message.is_empty();
    let problem = match severity {
        Severity::LeftOut(_) => return Ok(Some(format!("{subject} left out: {count}; {message}"))),
        Severity::Warn => return Ok(Some(message.clone())),
        Severity::Fail => Some(message.clone()),
        Severity::FailIfDifferent => first(&|other| other.message != *message).map(|other| {
            format!("one task has {message}, and another {}; name the columns", other.message)
        }),
        Severity::FailIfThroughout { .. } => {
            first(&has_reason).filter(|_| size == Some(count)).map(|piece| piece.message.clone())
        }
        _ if (alike.len() as u64) < witnesses => None,
        _ => match first(&|finding| finding.severity == Severity::FailIfEverywhere) {
            Some(grave) if is_whole => Some(grave.message.clone()),
            _ => return Ok(first(&has_reason).map(|finding| finding.message.clone())),
        },
    };
    problem.map_or(Ok(None), |problem| Err(Error::data(problem)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(good: u64, skipped: u64, found: Option<(&str, Severity)>) -> Account {
        let finding = |(message, severity): (&str, _)| Finding {
            subject: "s".into(),
            message: message.into(),
            severity,
        };
        Account {
            tally: Tally { good, skipped, witnesses: 1, ..Tally::default() },
            findings: found.map(finding).into_iter().collect(),
            ..Account::default()
        }
    }

    fn verdict(mut first: Account, second: Account, max_bad: u64) -> Option<Vec<String>> {
        first.merge(second);
        first.judge(Tolerance::new(false, Some(max_bad)), true).ok()
    }

    #[test]
    fn bad_records_count_over_all_tasks() {
        assert_eq!(verdict(task(0, 2, None), task(1, 1, None), 3), Some(vec![]));
        assert_eq!(verdict(task(0, 2, None), task(1, 1, None), 2), None);
        assert_eq!(verdict(task(0, 2, None), task(0, 1, None), 3), None);
    }

    #[test]
    fn a_finding_counts_only_if_every_witness_shares_it() {
        let [warn, fail] = [Severity::WarnIfEverywhere, Severity::FailIfEverywhere]
            .map(|severity| task(1, 0, Some(("lacking", severity))));
        assert_eq!(verdict(warn.clone(), warn, 0), Some(vec!["lacking".into()]));
        assert_eq!(verdict(fail.clone(), task(1, 0, None), 0), Some(vec![]));
        assert_eq!(verdict(fail.clone(), fail, 0), None);
    }

    #[test]
    fn one_task_s_reason_to_fail_is_enough_where_all_lack_a_name() {
        let warns = task(1, 0, Some(("lacking", Severity::WarnIfEverywhere)));
        assert_eq!(
            verdict(warns, task(1, 0, Some(("close", Severity::FailIfEverywhere))), 0),
            None
        );
    }

    #[test]
    fn what_is_left_out_is_added_up_and_said_once() {
        let [first, second] = [("a", 2), ("b", 3)]
            .map(|(message, count)| task(1, 0, Some((message, Severity::LeftOut(count)))));
        assert_eq!(verdict(first, second, 0), Some(vec!["s left out: 5; a".into()]));
    }

    #[test]
    fn a_split_file_fails_only_if_all_its_bytes_lack_the_name() {
        let piece = |message, bytes, file_size| {
            task(1, 0, Some((message, Severity::FailIfThroughout { bytes, file_size })))
        };
        assert_eq!(verdict(piece("", 4, None), piece("drift", 6, Some(10)), 0), None);
        assert_eq!(verdict(piece("drift", 4, None), piece("drift", 3, Some(10)), 0), Some(vec![]));
        assert_eq!(verdict(piece("", 4, None), piece("", 6, Some(10)), 0), Some(vec![]));
    }

    #[test]
    fn tasks_must_agree_where_a_finding_says_so() {
        let width = |cells| task(1, 0, Some((cells, Severity::FailIfDifferent)));
        assert_eq!(verdict(width("2"), width("2"), 0), Some(vec![]));
        assert_eq!(verdict(width("2"), width("3"), 0), None);
    }

    #[test]
    fn the_sides_of_a_clash_may_come_from_different_tasks() {
        let saw = |seen| Account {
            clashes: vec![Clash { warning: "both".into(), seen }],
            ..Account::default()
        };
        assert_eq!(verdict(saw([true, false]), saw([false, true]), 0), Some(vec!["both".into()]));
        assert_eq!(verdict(saw([true, false]), saw([true, false]), 0), Some(vec![]));
    }
}
