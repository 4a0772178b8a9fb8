//! The Hadoop engine: turns a plan's phases into Hadoop jobs, and audits each.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use howdah_hadoop::counters::Counters;
use howdah_hadoop::log;
use howdah_hadoop::streaming::{Job, Reading};
use howdah_record::codec::Codec;
use howdah_record::{Account, Error, Format, Kind, Result};

use crate::cluster_task::{ASSIGNMENT_FILE, Assignment, COVERAGE, REPORTS};
use crate::publish::Parts;
use crate::storage::FILES_A_COMMAND;
use crate::{Location, Phase, Plan, Report, Run, Verdict, audit, client, staging, survey};

struct Cluster<'a> {
    run: &'a mut Run,
    /// The run's scratch folder, as Hadoop sees it.
    staging: Location,
    reducers: u64,
    jobs: usize,
}

/// A Hadoop job that has run.
struct Outcome {
    output: Location,
    counters: Counters,
    /// Of the attempts that succeeded.
    reports: Vec<Report>,
    shuffled_bytes: u64,
    /// Why it failed, where no task has said.
    failure: Option<Error>,
}

pub fn run(run: &mut Run, plan: &Plan) -> Result<Parts> {
    let gigabytes = plan.maps.iter().map(Phase::input_bytes).sum::<u64>() >> 30;
    let reducers = run.options.engine.reducers.map_or((gigabytes + 1).min(256), u64::from);
    let staging = staging::prepare(run, plan)?;
    let mut cluster = Cluster { run, staging, reducers, jobs: 0 };
    let (mut outputs, mut reduces) = (Vec::new(), Vec::from_iter(&plan.reduces));
    for map in &plan.maps {
        let may_share = reduces.first().copied().filter(|_| plan.maps.len() == 1);
        let (folders, has_shared) = cluster.map(map.clone(), may_share)?;
        outputs.extend(folders);
        reduces.drain(..usize::from(has_shared));
    }
    for reduce in reduces {
        let inputs = outputs.iter().map(Location::uri).collect();
        let outcome = cluster.submit(None, Some(reduce), 0, inputs, Reading::Lines)?;
        outputs = cluster.conclude(&[reduce], vec![outcome])?;
    }
    staging::gather(cluster.run, &outputs)
}

impl Cluster<'_> {
    /// Gives the output folders, and whether `reduce` shared the map's job, as it does if there is
    /// only one. The audit may replan files, and the map then starts again.
    fn map(&mut self, mut map: Phase, reduce: Option<&Phase>) -> Result<(Vec<Location>, bool)> {
        let split_size = staging::split_size(self.run, &self.staging, &map)?;
        survey::find_splits(self.run, &mut map, split_size, true)?;
        staging::bring_inputs(self.run, &self.staging, &mut map)?;
        'plan: loop {
            let (passes, mut outcomes) = (passes(&map), Vec::new());
            let reduce = reduce.filter(|_| passes.len() == 1);
            for (pass, files) in passes.iter().enumerate() {
                let files_read = files.iter().map(|&file| &map.inputs[file]);
                let (inputs, reading) = if let Some(split) = &map.inputs[files[0]].split {
                    let (delimiter, codec) = (&*split.delimiter, split.codec);
                    let total_bytes = files_read.clone().map(|file| file.size).sum();
                    let reading = Reading::Chunks { delimiter, codec, split_size, total_bytes };
                    (files_read.map(|file| file.location.uri()).collect(), reading)
                } else {
                    let lines =
                        map.batches(split_size).into_iter().map(|batch| format!("{batch:?}\n"));
                    let write = |local: &Path, _: &_| {
                        fs::write(local.join("list"), String::from_iter(lines))
                    };
                    let list = staging::bring(
                        self.run,
                        &self.staging,
                        &format!("list-{}", self.jobs),
                        write,
                    )?;
                    (vec![list.uri()], Reading::List)
                };
                let outcome = self.submit(Some(&map), reduce, pass, inputs, reading)?;
                if !self.run.options.engine.dry_run
                    && outcome.audit(&mut map, files)? == Verdict::Replanned
                {
                    continue 'plan;
                }
                outcomes.push(outcome);
            }
            let phases: Vec<_> = [&map].into_iter().chain(reduce).collect();
            return Ok((self.conclude(&phases, outcomes)?, reduce.is_some()));
        }
    }

    /// Fails if a task did and said why.
    fn submit(
        &mut self,
        map: Option<&Phase>,
        reduce: Option<&Phase>,
        pass: usize,
        inputs: Vec<String>,
        reading: Reading,
    ) -> Result<Outcome> {
        self.jobs += 1;
        let (run, folder) = (&*self.run, self.staging.join(&format!("job-{}", self.jobs)));
        // Under this name, the output can be published by one move that fails if the name is taken.
        let (output, reports) = (folder.join(&run.script.timestamp), folder.join(REPORTS));
        let (settings, phases) =
            (run.options.engine.settings.clone(), Vec::from_iter(map.into_iter().chain(reduce)));
        let assignment =
            Assignment { map: map.cloned(), reduce: reduce.cloned(), pass, folder, settings };
        fs::write(run.shipped.join(ASSIGNMENT_FILE), serde_json::to_vec(&assignment)?)?;
        let shuffle = reduce.map(|reduce| match reduce.stages[0].1.input.format {
            Format::Shuffle { key_fields } => (self.reducers, key_fields),
            _ => unreachable!("a reduce follows a stage that writes for a shuffle"),
        });
        let (shipped, has_own_parts) = (&run.shipped, assignment.has_own_parts());
        let job = Job {
            defaults: Vec::new(),
            shipped,
            inputs,
            reading,
            shuffle,
            output: output.uri(),
            has_own_parts,
        };
        let (log, failure) = client::run(run, job, self.jobs, &phases)?;

        let mute = Error::usage("Hadoop printed no counters, which the audit needs");
        let counters = log::counters(&log)
            .or((failure.is_some() || run.options.engine.dry_run).then(Counters::default));
        let counters = counters.ok_or(mute.advise("let its client log at level INFO"))?;
        let expected = counters.get(REPORTS) as usize;
        let reports = if failure.is_some() || expected > 0 {
            fetch_reports(run, &reports)
        } else {
            Vec::new()
        };
        let (failed, reports): (Vec<_>, Vec<_>) =
            reports.into_iter().partition(|report| report.failed_attempt.is_some());
        let last_failed = failed.into_iter().max_by_key(|report| report.failed_attempt);
        if let Some(problem) =
            last_failed.and_then(|report| report.problem).filter(|_| failure.is_some())
        {
            return Err(problem);
        } else if reports.len() < expected && failure.is_none() {
            return Err(Error::new(
                Kind::Io,
                "some tasks' reports are missing, so the job cannot be audited",
            ));
        }
        Ok(Outcome {
            output,
            counters,
            reports,
            shuffled_bytes: log::shuffled_bytes(&log),
            failure,
        })
    }

    /// Judges phases whose jobs have all run, and takes their rejects out of the output.
    fn conclude(&mut self, phases: &[&Phase], mut jobs: Vec<Outcome>) -> Result<Vec<Location>> {
        let mut accounts = vec![Vec::new(); phases.len()];
        for job in &mut jobs {
            job.failure.clone().map_or(Ok(()), Err)?;
            let own: Vec<_> =
                phases.iter().map(|phase| job.accounts(phase)).collect::<Result<_>>()?;
            if own.iter().flatten().any(|account| account.tally.skipped > 0) {
                let rejects = staging::take_rejects(self.run, &job.output)?;
                self.run.summary.rejects.extend(rejects);
            }
            accounts.iter_mut().zip(own).for_each(|(of_phase, own)| of_phase.push(own));
            self.run.summary.shuffled_bytes += job.shuffled_bytes;
        }
        phases
            .iter()
            .zip(accounts)
            .try_for_each(|(phase, jobs)| self.run.summary.add(phase, jobs))?;
        Ok(jobs.into_iter().map(|job| job.output).collect())
    }
}

impl Outcome {
    fn audit(&self, map: &mut Phase, files: &[usize]) -> Result<Verdict> {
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

    fn accounts(&mut self, phase: &Phase) -> Result<Vec<Account>> {
        let mut accounts = vec![Account::default(); phase.stages.len()];
        for (index, account) in accounts.iter_mut().enumerate() {
            account
                .clashes
                .extend(phase.stage(index, None)?.iter().flat_map(|ours| ours.reader.clashes()));
        }
        let reports = self.reports.iter().filter(|report| report.phase == phase.name);
        for (index, finding) in reports.flat_map(|report| report.findings.clone()) {
            accounts[index].findings.push(finding);
        }
        self.counters.pool(&phase.name, &mut accounts);
        Ok(accounts)
    }
}

/// One for each failure, and one for each task that succeeded, as two attempts say the same. What
/// cannot be read, such as the half that a killed attempt left, is missing.
fn fetch_reports(run: &Run, folder: &Location) -> Vec<Report> {
    let files = run.storage.fetch(folder, "attempt_", &run.scratch).unwrap_or_default();
    let read = |file| serde_json::from_slice::<Report>(&fs::read(file).ok()?).ok();
    let keyed =
        |report: Report| ((report.phase.clone(), report.task, report.failed_attempt), report);
    BTreeMap::from_iter(files.iter().filter_map(read).map(keyed)).into_values().collect()
}

/// A Hadoop job has one delimiter, so files that differ in it are read by separate jobs: the
/// passes. The files that are not split have one too, whose tasks fetch their stored bytes. The
/// largest comes first, since only that can leave its parts to Hadoop.
fn passes(map: &Phase) -> Vec<Vec<usize>> {
    let kind =
        |file: usize| map.inputs[file].split.as_ref().map(|split| (&split.delimiter, split.codec));
    let mut passes: Vec<Vec<usize>> = Vec::new();
    for file in 0..map.inputs.len() {
        let has_room = |pass: &[usize]| kind(file).is_none() || pass.len() < FILES_A_COMMAND;
        match passes.iter_mut().find(|pass| kind(pass[0]) == kind(file) && has_room(pass)) {
            Some(pass) => pass.push(file),
            None => passes.push(vec![file]),
        }
    }
    let bytes = |pass: &[usize]| pass.iter().map(|&file| map.inputs[file].size).sum::<u64>();
    passes.sort_by_cached_key(|pass| std::cmp::Reverse(bytes(pass)));
    passes
}
