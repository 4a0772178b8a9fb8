//! What a Hadoop job has left to audit: its counters, and its tasks' reports.

use std::collections::BTreeMap;
use std::fs;

use howdah_hadoop::counters::Counters;
use howdah_record::codec::Codec;
use howdah_record::{Account, Error, Result};

use super::assignment::COVERAGE;
use crate::{Location, Phase, Report, Run, Verdict, audit};

/// A Hadoop job that has run.
pub struct Outcome {
    pub output: Location,
    pub report_folder: Location,
    pub log: String,
    pub counters: Counters,
    /// Of the attempts that succeeded.
    pub reports: Vec<Report>,
    pub has_rejects: bool,
    /// Why it failed, where no task has said.
    pub failure: Option<Error>,
}

impl Outcome {
    pub fn audit(&self, map: &mut Phase, files: &[usize]) -> Result<Verdict> {
        let Some(failure) = self.failure.clone() else {
            return match audit::check_splits(map, &self.reports)? {
                Verdict::Sound => audit::check_coverage(map, files, self.counters.get(COVERAGE)),
                replanned => Ok(replanned),
            };
        };
        // Hadoop does not say which archive it could not read, and our own decoder will.
        let split = map.inputs[files[0]].split.as_ref();
        let is_bzip2 = split.is_some_and(|split| split.codec == Codec::Bzip2);
        let reason = "Hadoop failed while it split the file";
        is_bzip2.then(|| audit::fall_back(map, files, reason)).flatten().ok_or(failure)
    }

    pub fn accounts(&mut self, phase: &Phase) -> Result<Vec<Account>> {
        let mut accounts = vec![Account::default(); phase.stages.len()];
        for (index, account) in accounts.iter_mut().enumerate() {
            let reports = self.reports.iter().filter(|report| report.phase == phase.name);
            for report in reports.clone().filter(|_| phase.join_stage == Some(index)) {
                account.matching.merge(report.matching.clone());
            }
            account.inputs =
                reports.clone().filter(|_| index == 0).flat_map(|it| it.inputs.clone()).collect();
            let found = reports.filter_map(|report| report.findings.get(index));
            account.findings = found.flatten().cloned().collect();
            account.clashes = phase.stage(index, None)?.map_or(Vec::new(), |s| s.reader.clashes());
        }
        self.counters.pool(&phase.name, &mut accounts);
        self.has_rejects |= accounts.iter().any(|account| account.tally.skipped > 0);
        Ok(accounts)
    }
}

/// One for each failure, and one for each task that succeeded, as two attempts say the same. What
/// cannot be read, such as the half that a killed attempt left, is missing.
pub fn fetch_reports(run: &Run, folder: Option<&Location>) -> Vec<Report> {
    let files = folder.and_then(|folder| run.storage.fetch(folder, "attempt_", &run.scratch).ok());
    let read = |file| serde_json::from_slice::<Report>(&fs::read(file).ok()?).ok();
    let keyed = |one: Report| ((one.phase.clone(), one.task, one.failed_attempt), one);
    BTreeMap::from_iter(files.iter().flatten().filter_map(read).map(keyed)).into_values().collect()
}
