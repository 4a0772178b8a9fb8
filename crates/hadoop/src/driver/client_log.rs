//! Audits a Hadoop job from what its client printed and what its tasks reported.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use howdah_record::{Error, Kind, Result};
use serde::{Deserialize, Serialize};

use super::audit::{self, Summary, Verdict};
use super::step::Step;
use super::storage::{ask_hadoop, escape_glob};
use super::task::{Counters, Report};
use crate::protocol;

const JOB_COUNTERS: &str = " Counters: ";

/// What the passes of a step have shown so far.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    counters: Counters,
    reports: Vec<Report>,
}

/// `map` is the mapper's step with the number of its pass, unless the mapper only copies.
pub fn audit_job(
    map: Option<(&mut Step, usize)>,
    reduce: Option<&Step>,
    log: &Path,
    reports: &str,
    succeeded: bool,
) -> Result<Verdict> {
    let log = fs::read(log).map_err(Error::io(log.display()))?;
    let log = log.to_str_lossy();
    let counters = counters(&log);
    let expected = counters
        .iter()
        .filter(|(name, _)| name.ends_with(" reports"))
        .map(|(_, count)| count)
        .sum::<i64>();
    // Trouble with the reports must not hide the failure.
    let all = match succeeded {
        true if expected == 0 => Vec::new(),
        true => fetch(reports)?,
        false => fetch(reports).unwrap_or_default(),
    };
    let (failures, reports): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|report| report.failed_attempt.is_some());
    // Two attempts at one task say the same.
    let reports: BTreeMap<_, _> =
        reports.into_iter().map(|report| ((report.step.clone(), report.task), report)).collect();
    let of = |step: &Step| -> Vec<Report> {
        reports.values().filter(|report| report.step == step.name).cloned().collect()
    };
    let last_failure = |step: &Step| {
        let own = failures.iter().filter(|report| !succeeded && report.step == step.name);
        own.max_by_key(|report| report.failed_attempt)
            .and_then(|report| report.problem.clone())
            .map_or(Ok(()), Err)
    };

    let mut mapped = None;
    if let Some((step, pass)) = map {
        last_failure(step)?;
        let (inputs, own) = (step.passes().swap_remove(pass).1, of(step));
        // In a job that failed, some tasks never ran: a cut is still a cut, but nothing else is certain.
        let is_certain = |report: &&Report| {
            succeeded || report.problem.as_ref().is_some_and(|problem| problem.kind == Kind::Cut)
        };
        let mut verdict = step.audit_splits(&own.iter().filter(is_certain).collect::<Vec<_>>())?;
        if succeeded && matches!(verdict, Verdict::Sound) {
            if !log.contains(JOB_COUNTERS) {
                return Err(Error::usage(
                    "Hadoop printed no counters, which the audit needs; let its client log at level INFO",
                ));
            }
            verdict = step.audit_coverage(&inputs, &counters)?;
        }
        if let Verdict::Replanned = verdict {
            protocol::save(&step.ledger_file(), &Ledger::default())?;
            return step.save().map(|()| verdict);
        }
        own.iter().find_map(|report| report.problem.clone()).map_or(Ok(()), Err)?;
        mapped = Some(&*step);
    }
    reduce.map(last_failure).transpose()?;
    if !succeeded {
        return Err(Error::new(Kind::Io, format!("Hadoop failed: {}", cause(&log))));
    }
    if (reports.len() as i64) < expected {
        return Err(Error::new(
            Kind::Io,
            "some tasks' reports are missing, so the job cannot be audited",
        ));
    }
    for step in mapped.into_iter().chain(reduce) {
        let mut ledger = step.ledger()?;
        counters
            .iter()
            .for_each(|(name, &amount)| audit::add(&mut ledger.counters, name.clone(), amount));
        ledger.reports.extend(of(step));
        protocol::save(&step.ledger_file(), &ledger)?;
    }
    Ok(Verdict::Sound)
}

impl Step {
    /// Beside the folder that is shipped, not in it.
    fn ledger_file(&self) -> PathBuf {
        self.folder.with_file_name(format!("{}.ledger", self.name))
    }

    fn ledger(&self) -> Result<Ledger> {
        if self.ledger_file().exists() {
            protocol::load(&self.ledger_file())
        } else {
            Ok(Ledger::default())
        }
    }

    /// Judges the step as a whole, once all its jobs have been audited.
    pub fn conclude_jobs(&self) -> Result<Summary> {
        let Ledger { counters, reports } = self.ledger()?;
        self.conclude(&counters, &reports)
    }
}

fn fetch(folder: &str) -> Result<Vec<Report>> {
    let text = match folder.strip_prefix("file://") {
        Some(path) => fs::read_dir(path)?
            .map(|entry| fs::read_to_string(entry?.path()))
            .collect::<std::io::Result<_>>()?,
        None => ask_hadoop(&["-cat", &format!("{}/*[0-9]", escape_glob(folder))])?,
    };
    Ok(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// Our group of the counters that the client prints when a job ends.
fn counters(log: &str) -> Counters {
    // The local job runner also prints each task's own, before the job's.
    let log = log.rsplit_once(JOB_COUNTERS).map_or("", |(_, counters)| counters);
    let ours = log
        .lines()
        .skip_while(|line| *line != "\thowdah")
        .skip(1)
        .map_while(|line| line.strip_prefix("\t\t"));
    ours.filter_map(|line| {
        line.rsplit_once('=').and_then(|(name, sum)| Some((name.into(), sum.parse().ok()?)))
    })
    .collect()
}

/// The line that says most about a failure, without the stack trace.
fn cause(log: &str) -> &str {
    let last_with =
        |clue: &str| log.lines().rfind(|line| line.contains(clue) && !line.starts_with("\tat "));
    let clues = [
        "Caused by: ",
        "Error: ",
        "Exception: ",
        "Error Launching job",
        "failed with state",
        "ERROR",
    ];
    let line = clues
        .into_iter()
        .find_map(last_with)
        .or(log.lines().last())
        .unwrap_or("it printed nothing");
    line.split_once(" ERROR ")
        .or(line.split_once("Caused by: "))
        .map_or(line, |(_, rest)| rest)
        .trim()
}
