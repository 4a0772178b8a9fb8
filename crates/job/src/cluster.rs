//! The Hadoop engine: turns a plan's phases into Hadoop jobs, and audits each.

mod client;
mod staging;

use std::collections::BTreeMap;
use std::fs;

use howdah_hadoop::counters::Counters;
use howdah_hadoop::installation::Hadoop;
use howdah_hadoop::log;
use howdah_hadoop::streaming::{Job, Reading, Reducer};
use howdah_record::codec::Codec;
use howdah_record::{Account, Error, Format, Kind, Result};
use staging::Staging;
pub use staging::make_remote_folder;

use crate::audit::{self, Report, Summary, Verdict};
use crate::cluster_task::{ASSIGNMENT_FILE, Assignment, COVERAGE, REPORTS};
use crate::destination::Destination;
use crate::options::Options;
use crate::phase::Phase;
use crate::plan::Plan;
use crate::publish::Parts;
use crate::storage::Location;
use crate::survey::{find_splits, keep_whole};
use crate::workspace::Workspace;

const TASK_COMMAND: &str = "ship/bin/howdah-job task ship";

pub struct Cluster<'a> {
    options: &'a Options,
    space: &'a Workspace,
    hadoop: &'a Hadoop,
    summary: &'a mut Summary,
    staging: Staging<'a>,
    reducers: u64,
    jobs: usize,
}

/// A Hadoop job has one delimiter, so files that differ in it are read by separate jobs. The files
/// that are not split have a job of their own, whose tasks fetch their bytes as they are stored.
struct Pass {
    split: Option<(String, Codec)>,
    files: Vec<usize>,
}

/// A Hadoop job that has run.
#[derive(Default)]
struct Outcome {
    counters: Counters,
    reports: Vec<Report>,
    shuffled_bytes: u64,
    /// Why it failed, as far as Hadoop says.
    failure: Option<Error>,
}

/// The output of a job that passed its audit.
type Audited = (Location, Outcome);

pub fn run(
    plan: &Plan,
    options: &Options,
    space: &Workspace,
    destination: &Destination,
    summary: &mut Summary,
) -> Result<Parts> {
    let hadoop =
        space.storage.0.as_ref().ok_or_else(|| Error::usage("this engine needs Hadoop"))?;
    hadoop.streaming_jar()?;
    let gigabytes = plan.maps.iter().map(Phase::input_bytes).sum::<u64>() >> 30;
    let reducers = options.common.engine.reducers.map_or((gigabytes + 1).min(256), u64::from);
    let staging = Staging::new(plan, options, space, destination)?;
    let mut cluster = Cluster { options, space, hadoop, summary, staging, reducers, jobs: 0 };

    let (mut folders, mut waiting, mut last) = (Vec::new(), &plan.reduces[..], &plan.maps[0]);
    for map in &plan.maps {
        let (outputs, has_reduced) = cluster.map(map.clone(), waiting, plan.maps.len() == 1)?;
        folders.extend(outputs);
        if has_reduced {
            (last, waiting) = (&waiting[0], &waiting[1..]);
        }
    }
    for (index, reduce) in waiting.iter().enumerate() {
        let (assignment, output) = cluster.assign(None, Some(reduce), index + 1 < waiting.len(), 0);
        let inputs = folders.iter().map(Location::uri).collect();
        let outcome = cluster.submit(&assignment, inputs, Reading::Lines, last, &output)?;
        outcome.check(reduce)?;
        (folders, last) = (cluster.conclude(&[reduce], vec![(output, outcome)])?, reduce);
    }
    cluster.staging.gather(&folders)
}

impl Cluster<'_> {
    /// Gives the output folders, and whether the first of `reduces` shared the map's job, as it
    /// does if there is only one. The audit may replan files, and the map then starts again.
    fn map(
        &mut self,
        mut map: Phase,
        reduces: &[Phase],
        is_only_map: bool,
    ) -> Result<(Vec<Location>, bool)> {
        let split_size = self.staging.split_size(&map)?;
        let can_split = |_: &_, codec| matches!(codec, Codec::Plain | Codec::Bzip2);
        find_splits(&mut map, split_size, can_split, &self.space.storage, &self.space.shipped)?;
        self.staging.bring_inputs(&mut map)?;
        'plan: loop {
            let passes = passes(&map);
            let reduce = reduces.first().filter(|_| is_only_map && passes.len() == 1);
            let mut jobs = Vec::new();
            for (number, Pass { split, files }) in passes.iter().enumerate() {
                let is_intermediate = reduces.len() > usize::from(reduce.is_some());
                let (mut assignment, output) =
                    self.assign(Some(&map), reduce, is_intermediate, number);
                assignment.reads_batches = split.is_none();
                let sizes = files.iter().map(|&file| map.inputs[file].size);
                let (inputs, reading) = match split {
                    None => (
                        vec![self.staging.list_batches(self.jobs, &map.batches(split_size))?],
                        Reading::List,
                    ),
                    Some((delimiter, codec)) => (
                        files.iter().map(|&file| map.inputs[file].location.uri()).collect(),
                        Reading::Chunks {
                            delimiter,
                            codec: *codec,
                            split_size,
                            total_bytes: sizes.sum(),
                        },
                    ),
                };
                let outcome = self.submit(&assignment, inputs, reading, &map, &output)?;
                if !self.options.common.engine.dry_run
                    && outcome.audit_map(&mut map, files)? == Verdict::Replanned
                {
                    continue 'plan;
                }
                outcome.check(reduce.unwrap_or(&map))?;
                jobs.push((output, outcome));
            }
            let phases: Vec<_> = [&map].into_iter().chain(reduce).collect();
            return Ok((self.conclude(&phases, jobs)?, reduce.is_some()));
        }
    }

    /// Begins the next job, and gives its output folder too.
    fn assign(
        &mut self,
        map: Option<&Phase>,
        reduce: Option<&Phase>,
        is_intermediate: bool,
        pass: usize,
    ) -> (Assignment, Location) {
        self.jobs += 1;
        let folder = self.staging.folder.join(&format!("job-{}", self.jobs));
        // Tasks write their parts themselves where Hadoop would change a CR in them, give two
        // passes' parts one name, or throw away the count of 0 from a reducer with no input. On
        // a mounted file system that is also much the cheaper way.
        let needs_own_parts = !reduce.or(map).is_some_and(Phase::writes_plain_lines)
            || if is_intermediate { reduce.is_some() } else { pass > 0 }
            || !folder.is_remote();
        let prefix = if pass == 0 { "part-".into() } else { format!("part-{pass}-") };
        let assignment = Assignment {
            map: map.cloned(),
            reduce: reduce.cloned(),
            reads_batches: false,
            own_parts: needs_own_parts.then_some(prefix),
            is_intermediate,
            reports: folder.join("reports"),
        };
        (assignment, folder.join(self.staging.timestamp))
    }

    /// `mapped` is the phase whose output the mappers write.
    fn submit(
        &self,
        assignment: &Assignment,
        inputs: Vec<String>,
        reading: Reading,
        mapped: &Phase,
        output: &Location,
    ) -> Result<Outcome> {
        let phases: Vec<_> = assignment.map.iter().chain(&assignment.reduce).collect();
        let title = format!(
            "job {} ({})",
            self.jobs,
            Vec::from_iter(phases.iter().map(|phase| &*phase.name)).join(", ")
        );
        let key_fields =
            if let Format::Shuffle { key_fields } = mapped.output.format { key_fields } else { 1 };
        let job = Job {
            defaults: self.staging.settings(&format!("howdah {}: {title}", self.options.verb)),
            shipped: &self.space.shipped,
            inputs,
            reading,
            mapper: if assignment.map.is_some() { TASK_COMMAND } else { "cat" },
            reducer: assignment.reduce.as_ref().map(|_| Reducer {
                command: TASK_COMMAND,
                count: self.reducers,
                key_fields,
            }),
            output: output.uri(),
            has_own_parts: assignment.own_parts.is_some(),
        };
        let mut command = job.command(self.hadoop, &self.space.scratch.join("inputs.xml"))?;
        if self.options.common.engine.dry_run {
            return client::show(&command, &phases).map(|()| Outcome::default());
        }
        fs::write(self.space.shipped.join(ASSIGNMENT_FILE), serde_json::to_vec(assignment)?)?;
        self.staging.confine(&mut command)?;
        let (log, failure) =
            client::run(command, self.hadoop, &title, self.options.common.engine.verbose)?;

        let counters = log::counters(&log)
            .or(failure.as_ref().map(|_| Counters::default()))
            .ok_or_else(|| {
                Error::usage("Hadoop printed no counters, which the audit needs")
                    .advise("let its client log at level INFO")
            })?;
        let reports = match (&failure, counters.get(REPORTS)) {
            (None, 0) => Vec::new(),
            (None, expected) => self.fetch_reports(&assignment.reports, expected)?,
            // Trouble with the reports must not hide the failure.
            (Some(_), _) => self.fetch_reports(&assignment.reports, 0).unwrap_or_default(),
        };
        Ok(Outcome { counters, reports, shuffled_bytes: log::shuffled_bytes(&log), failure })
    }

    /// One for each task that succeeded, as two attempts say the same, and one for each failure.
    fn fetch_reports(&self, folder: &Location, expected: u64) -> Result<Vec<Report>> {
        let files = self.space.storage.fetch(folder, "attempt_*[0-9]", &self.space.scratch)?;
        // An attempt that was killed may have left half a report.
        let whole = files
            .iter()
            .filter_map(|file| serde_json::from_slice::<Report>(&fs::read(file).ok()?).ok());
        let reports: BTreeMap<_, _> = whole
            .map(|report| ((report.phase.clone(), report.task, report.failed_attempt), report))
            .collect();
        if (reports.values().filter(|report| report.failed_attempt.is_none()).count() as u64)
            < expected
        {
            return Err(Error::new(
                Kind::Io,
                "some tasks' reports are missing, so the job cannot be audited",
            ));
        }
        Ok(reports.into_values().collect())
    }

    /// Judges phases whose jobs have all run, and takes their rejects out of the output.
    fn conclude(&mut self, phases: &[&Phase], jobs: Vec<Audited>) -> Result<Vec<Location>> {
        let mut has_rejects = vec![false; jobs.len()];
        for phase in phases {
            let mut totals = vec![Account::default(); phase.stages.len()];
            for ((_, outcome), has_rejects) in jobs.iter().zip(&mut has_rejects) {
                let accounts = outcome.accounts(phase)?;
                *has_rejects |= accounts.iter().any(|account| account.tally.skipped > 0);
                totals.iter_mut().zip(accounts).for_each(|(total, account)| total.merge(account));
            }
            self.summary.add(phase, &totals)?;
        }
        for ((folder, outcome), has_rejects) in jobs.iter().zip(has_rejects) {
            self.summary.shuffled_bytes += outcome.shuffled_bytes;
            self.summary.rejects.extend(if has_rejects {
                self.staging.take_rejects(folder)?
            } else {
                Vec::new()
            });
        }
        Ok(jobs.into_iter().map(|(folder, _)| folder).collect())
    }
}

impl Outcome {
    /// The reports of the phase's tasks that succeeded.
    fn reports<'a>(&'a self, phase: &'a str) -> impl Iterator<Item = &'a Report> {
        self.reports
            .iter()
            .filter(move |report| report.phase == phase && report.failed_attempt.is_none())
    }

    /// Fails if the job did, with the message of the phase's last failed attempt if there is one.
    fn check(&self, phase: &Phase) -> Result<()> {
        let Some(failure) = &self.failure else { return Ok(()) };
        Err(self.last_failure(phase).unwrap_or(failure).clone())
    }

    fn last_failure(&self, phase: &Phase) -> Option<&Error> {
        let failed = self
            .reports
            .iter()
            .filter(|report| report.phase == phase.name && report.failed_attempt.is_some());
        failed.max_by_key(|report| report.failed_attempt)?.problem.as_ref()
    }

    fn audit_map(&self, map: &mut Phase, files: &[usize]) -> Result<Verdict> {
        let name = map.name.clone();
        if self.failure.is_none() {
            return match audit::check_splits(map, self.reports(&name))? {
                Verdict::Sound => audit::check_coverage(map, files, self.counters.get(COVERAGE)),
                replanned => Ok(replanned),
            };
        }
        // Hadoop does not say which archive it could not read, and our own decoder will.
        let is_bzip2 =
            map.inputs[files[0]].split.as_ref().is_some_and(|split| split.codec == Codec::Bzip2);
        if is_bzip2 && self.reports.iter().all(|report| report.failed_attempt.is_none()) {
            files.iter().for_each(|&file| {
                keep_whole(&mut map.inputs[file], "Hadoop failed while it split the file")
            });
            return Ok(Verdict::Replanned);
        }
        self.last_failure(map).map_or(Ok(()), |problem| Err(problem.clone()))?;
        // Some tasks never ran: a cut is still a cut, but nothing else is certain.
        let is_cut = |report: &&Report| {
            report.problem.as_ref().is_some_and(|problem| problem.kind == Kind::Cut)
        };
        match audit::check_splits(map, self.reports(&name).filter(is_cut))? {
            Verdict::Sound => self
                .reports(&name)
                .find_map(|report| report.problem.clone())
                .map_or(Ok(Verdict::Sound), Err),
            replanned => Ok(replanned),
        }
    }

    fn accounts(&self, phase: &Phase) -> Result<Vec<Account>> {
        let mut accounts = vec![Account::default(); phase.stages.len()];
        for (index, ours) in phase.ours() {
            accounts[index].clashes = ours.recipe.stage(&ours.setting)?.reader.clashes();
            let found = self.reports(&phase.name).filter_map(|report| report.findings.get(index));
            accounts[index].findings = found.flatten().cloned().collect();
        }
        self.counters.read_accounts(&phase.name, &mut accounts);
        Ok(accounts)
    }
}

/// The largest first, since only the first can leave its parts to Hadoop.
fn passes(map: &Phase) -> Vec<Pass> {
    let mut passes: Vec<Pass> = Vec::new();
    for (index, file) in map.inputs.iter().enumerate() {
        let split = file.split.as_ref().map(|split| (split.delimiter.clone(), split.codec));
        match passes.iter_mut().find(|pass| pass.split == split) {
            Some(pass) => pass.files.push(index),
            None => passes.push(Pass { split, files: vec![index] }),
        }
    }
    passes.sort_by_cached_key(|pass| {
        std::cmp::Reverse(pass.files.iter().map(|&file| map.inputs[file].size).sum::<u64>())
    });
    passes
}
