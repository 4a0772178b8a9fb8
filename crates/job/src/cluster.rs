//! The Hadoop engine: turns a plan's phases into Hadoop jobs, and audits each.

mod assignment;
mod brief;
mod client;
mod outbox;
mod outcome;
mod partition_folder;
pub mod task;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};

use assignment::{ASSIGNMENT_FILE, Assignment, Batch, GOT, PART_BYTES, REPORTS, SENT};
use howdah_hadoop::log;
use howdah_hadoop::streaming::{Job, Reading};
use howdah_record::{Account, Error, Result};
use outbox::Outbox;
use outcome::{Outcome, fetch_reports};

use crate::staging::Output;
use crate::storage::FILES_A_COMMAND;
use crate::{
    Location, Parts, Phase, Plan, Report, Run, Verdict, audit, folder, part, splits, staging,
};

/// A task that fetches its own files costs two JVMs, which a few small blocks would not repay.
const LEAST_BATCH: u64 = 32 << 20;

struct Cluster<'a> {
    run: &'a mut Run,
    plan: &'a Plan,
    /// The run's scratch folder, as Hadoop sees it.
    staging: Location,
    /// The lines that are on their way to the next reduce: their number, and the sum of their hashes.
    in_shuffle: (u64, u64),
}

/// A Hadoop job's map and its reduce. With no map, the mapper only copies.
type Phases<'a> = [Option<&'a Phase>; 2];

pub fn run(run: &mut Run, plan: &Plan) -> Result<Parts> {
    let staging = run.staging.clone().map_or_else(|| staging::prepare(run, plan), Ok)?;
    run.staging = Some(staging.clone());
    let mut cluster = Cluster { staging, run, plan, in_shuffle: (0, 0) };
    let (mut outputs, mut reduces) = (Vec::new(), &plan.reduces[..]);
    for map in &plan.maps {
        let (folders, has_shared) = cluster.map(map.clone())?;
        outputs.extend(folders);
        reduces = &reduces[usize::from(has_shared)..];
    }
    for reduce in reduces {
        let inputs = outputs.iter().map(|(folder, _)| folder.uri()).collect();
        let outcome = cluster.submit([None, Some(reduce)], 0, &[], Reading::Lines(inputs))?;
        outputs = cluster.conclude([None, Some(reduce)], vec![outcome])?;
    }
    staging::gather(cluster.run, outputs)
}

impl Cluster<'_> {
    /// Gives the output folders, and whether the first reduce shared the map's job, as it does if
    /// there is only one. The audit may replan files, and the map then starts again.
    fn map(&mut self, mut map: Phase) -> Result<(Vec<Output>, bool)> {
        let split_size = staging::split_size(self.run, &map)?;
        splits::find_splits(self.run, &mut map, split_size, true)?;
        let outbox = Outbox::new(self.run, &self.staging, &map.name)?;
        outbox.link_large_files(&mut map).and_then(|()| outbox.send(self.run))?;
        'plan: loop {
            let (passes, mut outcomes) = (passes(&map), Vec::new());
            let is_only_job = passes.len() == 1 && self.plan.maps.len() == 1;
            let reduce = self.plan.reduces.first().filter(|_| is_only_job);
            for (pass, files) in passes.iter().enumerate() {
                let reading = self.reading(&map, files, split_size)?;
                let outcome = self.submit([Some(&map), reduce], pass, files, reading)?;
                let is_real = !self.run.options.engine.dry_run;
                if is_real && outcome.audit(&mut map, files)? == Verdict::Replanned {
                    continue 'plan;
                }
                outcomes.push(outcome);
            }
            return Ok((self.conclude([Some(&map), reduce], outcomes)?, reduce.is_some()));
        }
    }

    fn reading(&self, map: &Phase, files: &[usize], split_size: u64) -> Result<Reading> {
        let Some(split) = map.inputs[files[0]].split.as_deref().cloned() else {
            return self.list_batches(map, split_size).map(Reading::List);
        };
        let files = files.iter().map(|&file| &map.inputs[file]);
        let files = files.map(|file| (file.location().uri(), file.size)).collect();
        Ok(Reading::Chunks { files, split, split_size })
    }

    /// Gives the URI of a file with a line for each task.
    fn list_batches(&self, map: &Phase, split_size: u64) -> Result<String> {
        let outbox = Outbox::new(self.run, &self.staging, &self.run.jobs.to_string())?;
        let least = if self.run.options.engine.split_size.is_some() { 0 } else { LEAST_BATCH };
        let mut list = BufWriter::new(File::create(outbox.local.join("list"))?);
        for indexes in map.batches(split_size.max(least), FILES_A_COMMAND) {
            let mut batch = Batch { first: indexes.start, files: map.inputs[indexes].into() };
            outbox.bundle_small_files(self.run, &mut batch)?;
            serde_json::to_writer(&mut list, &batch)?;
            writeln!(list)?;
        }
        list.flush()?;
        outbox.send(self.run).map(|()| outbox.brought.join("list").uri())
    }

    /// Fails if a task did and said why.
    fn submit(
        &mut self,
        phases: Phases,
        pass: usize,
        files: &[usize],
        reading: Reading,
    ) -> Result<Outcome> {
        self.run.jobs += 1;
        let (run, folder) = (&*self.run, self.staging.join(&format!("job-{}", self.run.jobs)));
        // Under this name, the output can be published by one move that fails if the name is taken.
        let (output, report_folder) = (folder.join(&run.script.timestamp), folder.join(REPORTS));
        let [map, reduce] = phases.map(Option::<&Phase>::cloned);
        let last_reduce = self.plan.reduces.last().map(|last| &last.name);
        let feeds_another_job = phases[1].map(|own| &own.name) != last_reduce;
        let is_result = !feeds_another_job && self.plan.finish.is_none();
        let part_prefix =
            if is_result { folder::part_prefix(run) } else { part::PART_PREFIX.into() };
        let is_itemised = run.destination.folder.is_some() || !folder.is_remote();
        let settings = run.options.engine.settings.clone();
        let inputs =
            map.iter().flat_map(|map| files.iter().map(|&index| (index, &map.inputs[index])));
        let split_files = inputs.filter(|(_, file)| file.split.is_some());
        let split_files = split_files.map(|(index, file)| (index, file.clone())).collect();
        let shuffle = phases[1].and_then(|reduce| self.shuffle(reduce));
        let assignment = Assignment {
            key_fields: shuffle.map_or(0, |(_, key_fields)| key_fields),
            map,
            reduce,
            split_files,
            pass,
            feeds_another_job,
            part_prefix,
            is_itemised,
            folder,
            settings,
        };
        fs::write(run.shipped.join(ASSIGNMENT_FILE), serde_json::to_vec(&assignment)?)?;
        let job = Job { reading, shuffle, output: output.uri() };
        let (log, failure) = client::run(run, &job, self.run.jobs, phases)?;

        let mut counters = log::counters(&log).unwrap_or_default();
        let (expected, has_failed) = (counters.get(REPORTS) as usize, failure.is_some());
        // Hadoop drops the counters of a reducer that had no input, but not its part.
        let is_idle_heard = shuffle.is_some() && (is_itemised || assignment.has_own_parts());
        let may_have_reports =
            has_failed || expected > 0 || is_idle_heard && !run.options.engine.dry_run;
        let mut reports = fetch_reports(run, Some(&report_folder).filter(|_| may_have_reports));
        let failed = reports.extract_if(.., |report| report.failed_attempt.is_some());
        let last_failed = failed.max_by_key(|report| report.failed_attempt).filter(|_| has_failed);
        last_failed.and_then(|report| report.problem).map_or(Ok(()), Err)?;
        if reports.len() < expected && !has_failed {
            return Err(audit::mismatch("the audit lacks the reports of some tasks".into()));
        }
        let name = phases[0].map_or("", |map| &map.name);
        let briefs = counters
            .0
            .keys()
            .filter_map(|it| brief::read(it, name, |task| assignment.part_name(task)));
        // A counter is surely that of the attempt that won, so it comes first, and is the one kept.
        reports.splice(..0, briefs);
        reports.sort_by(|one, other| (&one.phase, one.task).cmp(&(&other.phase, other.task)));
        reports.dedup_by(|one, other| (&one.phase, one.task) == (&other.phase, other.task));
        audit::count_pieces(&mut reports);
        let lost = reports.iter().flat_map(|report| &report.lost_counters);
        lost.for_each(|(name, &amount)| counters.add(name, amount));
        Ok(Outcome { output, report_folder, log, counters, reports, has_rejects: false, failure })
    }

    /// How many reducers the phase has, and how many fields its key.
    fn shuffle(&self, reduce: &Phase) -> Option<(u64, usize)> {
        let key_fields = reduce.key_fields()?;
        let gigabytes = self.plan.maps.iter().map(Phase::input_bytes).sum::<u64>() >> 30;
        let chosen = self.run.options.engine.reducers.map(u64::from);
        Some((chosen.unwrap_or((gigabytes + 1).min(256)), key_fields))
    }

    /// A reduce must have got just the lines that the phases before it sent.
    fn check_shuffle(
        &mut self,
        phase: &Phase,
        jobs: &[Outcome],
        accounts: &[Vec<Account>],
    ) -> Result<()> {
        let sum = |end| {
            jobs.iter()
                .map(|job| job.counters.get(&format!("{} {end}", phase.name)))
                .fold(0, u64::wrapping_add)
        };
        if phase.inputs.is_empty() {
            let ((sent, sent_sum), got) =
                (std::mem::take(&mut self.in_shuffle), accounts[0][0].tally.read());
            if (sent, sent_sum) != (got, sum(GOT)) {
                let other = if sent == got { " other ones" } else { "" };
                return Err(audit::mismatch(format!(
                    "{sent} rows went into the shuffle, and {got}{other} came out"
                )));
            }
        }
        let written = accounts.iter().filter_map(|job| job.last()).map(|last| last.tally.written);
        self.in_shuffle =
            (self.in_shuffle.0 + written.sum::<u64>(), self.in_shuffle.1.wrapping_add(sum(SENT)));
        Ok(())
    }

    /// Why a task failed, in jobs that Hadoop has called a success.
    fn forgiven_failure(&self, jobs: &[Outcome]) -> Option<Error> {
        let reports = Vec::from_iter(
            jobs.iter().flat_map(|job| fetch_reports(self.run, Some(&job.report_folder))),
        );
        reports.into_iter().max_by_key(|report| report.failed_attempt)?.problem
    }

    /// Judges phases whose jobs have all run, and takes their rejects out of the output.
    fn conclude(&mut self, phases: Phases, mut jobs: Vec<Outcome>) -> Result<Vec<Output>> {
        jobs.iter().find_map(|job| job.failure.clone()).map_or(Ok(()), Err)?;
        let skipped_before = self.run.summary.tally.skipped;
        let is_real = !self.run.options.engine.dry_run;
        for phase in phases.into_iter().flatten().filter(|_| is_real) {
            let accounts: Vec<_> =
                jobs.iter_mut().map(|job| job.accounts(phase)).collect::<Result<_>>()?;
            self.check_shuffle(phase, &jobs, &accounts)
                .map_err(|error| self.forgiven_failure(&jobs).unwrap_or(error))?;
            self.run.summary.add(phase, accounts)?;
        }
        let mut rejects = 0;
        for job in &jobs {
            for file in job
                .has_rejects
                .then(|| staging::take_rejects(self.run, &job.output))
                .transpose()?
                .into_iter()
                .flatten()
            {
                rejects += BufReader::new(File::open(&file)?).split(b'\n').count() as u64;
                self.run.summary.rejects.push(file);
            }
            self.run.summary.part_bytes += job.counters.get(PART_BYTES);
            self.run.summary.shuffled_bytes += log::shuffled_bytes(&job.log);
        }
        let skipped = self.run.summary.tally.skipped - skipped_before;
        if rejects != skipped {
            return Err(audit::mismatch(format!(
                "the tasks skipped {skipped} records, but left {rejects} rejects"
            )));
        }
        let parts =
            |reports: Vec<Report>| reports.into_iter().flat_map(|report| report.parts).collect();
        Ok(jobs.into_iter().map(|job| (job.output, parts(job.reports))).collect())
    }
}

/// A Hadoop job has one delimiter, so files that differ in it are read by separate jobs: the
/// passes. The files that are not split have one too, whose tasks fetch their stored bytes. The
/// largest comes first, since only that can leave its parts to Hadoop.
fn passes(map: &Phase) -> Vec<Vec<usize>> {
    let kind = |file: usize| map.inputs[file].split.as_ref().map(|it| (&it.delimiter, it.codec));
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
