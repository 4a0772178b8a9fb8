//! What Hadoop starts as the mapper or the reducer.

use std::fs;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use howdah_hadoop::counters::Counters;
use howdah_hadoop::framing::{Coverage, Unframer};
use howdah_hadoop::installation::Hadoop;
use howdah_hadoop::shuffle::{Lines, Share};
use howdah_hadoop::task::{self as hadoop, numeric_setting, required_setting};
use howdah_hadoop::uri::split_uri;
use howdah_record::codec::Codec;
use howdah_record::codec::bzip2_blocks::last_block;
use howdah_record::{Account, BOM, Ending, Error, Input, Kind, Matching, Provenance, Result};
use howdah_tools::Progress;

use super::assignment::{
    ASSIGNMENT_FILE, Assignment, Batch, COVERAGE, GOT, MUTE_TASK, PART_BYTES, REPORTS, SENT,
};
use super::brief;
use super::partition_folder::PartitionFolder;
use crate::task::{self, Intake, Sink, Task};
use crate::{InputFile, Location, Phase, Report, Storage, audit, part_writer};

/// Adds up the bytes that pass through it.
struct Counted<'a>(Sink<'a>, &'a AtomicU64);

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&len| _ = self.1.fetch_add(len as u64, Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

struct Attempt<'a> {
    phase: &'a Phase,
    storage: &'a Storage,
    report: Report,
    counters: Counters,
    files: Vec<InputFile>,
}

pub fn run(shipped: &Path) -> Result<()> {
    let shipped = &std::path::absolute(shipped)?;
    let job: Assignment = serde_json::from_slice(&fs::read(shipped.join(ASSIGNMENT_FILE))?)?;
    let phase = job.map.as_ref().filter(|_| !hadoop::is_reducer()).unwrap_or(job.last());
    let storage = &Storage(Hadoop::new(&job.settings, true));
    let id = required_setting("mapreduce.task.attempt.id")?;
    let number = id.rsplit('_').next().and_then(|number| number.parse().ok()).unwrap_or(0);
    let task = numeric_setting("mapreduce.task.partition").unwrap_or(0);
    let report = Report { phase: phase.name.clone(), task, ..Report::default() };
    let (counters, files) = Default::default();
    let mut attempt = Attempt { phase, storage, report, counters, files };

    let result = attempt.run(&job, shipped, number);
    let Attempt { mut report, mut counters, .. } = attempt;
    // Hadoop shows the client nothing of a failed task but its exit code.
    if let Err(error) = &result {
        (report.failed_attempt, report.problem) = (Some(number), Some(error.clone()));
    }
    let has_findings = report.findings.iter().any(|found| !found.is_empty())
        || report.matching != Matching::default()
        || !report.parts.is_empty()
        || !report.inputs.is_empty()
        || !report.lost_counters.is_empty();
    let has_spare_counter =
        job.reduce.is_none() && task + (counters.0.len() as u64) < brief::MOST_COUNTERS;
    if let Some(name) = brief::of(&report, &job.part_name(task)).filter(|_| has_spare_counter) {
        counters.add(&name, 1);
    } else if report.problem.is_some() || report.open_end.is_some() || has_findings {
        let file = storage.create(job.folder.join(REPORTS).join(&id));
        let appended = file.append(&serde_json::to_vec(&report)?);
        if let Err(unsaid) = appended.map_err(Error::from).and_then(|()| file.close()) {
            result.err().into_iter().chain([unsaid]).for_each(|error| eprintln!("howdah: {error}"));
            std::process::exit(MUTE_TASK);
        }
        counters.add(REPORTS, 1);
    }
    result.map(|()| counters.0.iter().for_each(|(name, &amount)| hadoop::count(name, amount)))
}

impl Attempt<'_> {
    /// `number` is how many attempts at this task came before.
    fn run(&mut self, job: &Assignment, shipped: &Path, number: u64) -> Result<()> {
        let Self { phase, storage, report: Report { task, .. }, .. } = *self;
        // Only what lands in this folder is committed exactly once.
        let folder = Location::parse(&required_setting("mapreduce.task.output.dir")?);
        let name = job.part_name(task);
        let part = storage.create(folder.join(&name));
        let rejects = storage.create(folder.join(&format!("_rejects-{}-{task:05}", phase.name)));
        let (partitions, is_last) = (PartitionFolder::new(&folder)?, phase.name == job.last().name);
        // Hadoop drops one byte order mark from a file that it reads, which must not be data.
        let start = if job.feeds_another_job { BOM } else { b"" };
        let (bytes, is_own) =
            (AtomicU64::new(0), is_last && (job.has_own_parts() || hadoop::compresses_output()));
        let create = |partition: &str, _| -> Result<Sink> {
            let file: Sink = match partition {
                "" if is_own => Box::new(part.append(start).map(|()| &part)?),
                "" => Box::new(howdah_tools::stdout()?),
                _ => Box::new(partitions.create(partition, &name)?),
            };
            Ok(Box::new(Counted(file, &bytes)))
        };
        let (is_result, mut sent) = (is_last && !job.feeds_another_job, 0);
        let supply = Box::new(|intake: &mut Intake| self.supply(job, intake));
        let ran = part_writer::write(phase, &create, |sink| {
            let sink = if is_result { sink } else { Box::new(Lines::new(sink, &mut sent, None)) };
            Task { phase, shipped, rejects: &rejects }.run(supply, sink)
        });
        match ran.map_err(|problem| task::blame(problem, &self.files)) {
            Ok((accounts, mut parts)) => {
                parts.iter_mut().for_each(|part| part.path += &name);
                let bytes = if is_result { bytes.load(Relaxed) } else { 0 };
                // Hadoop makes no part of nothing, but a result should have at least one.
                let has_part = is_own
                    || bytes > 0
                    || is_result && task == 0 && part.append(b"").map(|()| true)?;
                parts.retain(|_| job.is_itemised && is_result && has_part);
                self.counters.add(&format!("{} {SENT}", phase.name), sent);
                self.counters.add(PART_BYTES, bytes);
                let is_idle = hadoop::is_reducer() && accounts[0].tally.read() == 0;
                self.report.parts = parts;
                self.note(job, accounts);
                // Hadoop drops the counters of a reducer that had no input, but not its part.
                if is_idle && (bytes > 0 || sent != 0) {
                    self.report.lost_counters = std::mem::take(&mut self.counters.0);
                }
            }
            // After a false boundary, good data looks bad. Only the audit can tell, and it needs
            // the other tasks to finish, so this one must not fail the job.
            Err(problem) => {
                // Our own stages would refuse the same data again, but another command might not.
                let is_final = problem.tool.is_some() || number + 1 >= hadoop::attempts_allowed();
                match (self.report.piece, problem.kind, is_final) {
                    (Some(_), Kind::Cut, _) | (Some((_, 1..)), Kind::Data, true) => {}
                    (Some(_), Kind::Data, true) if phase.may_give_up(&self.files[0]) => {}
                    _ => return Err(problem),
                }
                self.report.problem = Some(problem);
                io::copy(&mut io::stdin().lock(), &mut io::sink())?;
            }
        }
        partitions.send(storage).and(part.close()).and(rejects.close())
    }

    /// Puts in the counters what they can carry, and the rest in the report.
    fn note(&mut self, job: &Assignment, mut accounts: Vec<Account>) {
        let Self { phase, report, counters, .. } = self;
        // The counters say all that there is to say of a job's only file.
        if job.is_itemised && phase.provenance == Provenance::OneOfMany {
            report.inputs = std::mem::take(&mut accounts[0].inputs);
        }
        counters.pool(&phase.name, &mut accounts);
        if let Some(own) = phase.join_stage.map(|stage| accounts[stage].matching.clone()) {
            // On a cluster a report costs a JVM, which a count of held rows is not worth.
            report.matching.held = own.held.filter(|_| job.is_itemised);
            report.matching.keys = if own.matched == 0 { own.keys } else { Default::default() };
        }
        report.findings = accounts.into_iter().map(|stage| stage.findings).collect();
    }

    fn supply(&mut self, job: &Assignment, intake: &mut Intake) -> Result<Account> {
        let (phase, progress) = (self.phase, Progress::of_tool(&self.phase.name, true));
        if job.map.is_none() || hadoop::is_reducer() {
            // A cluster may insist on another number of reducers.
            let (reducer, reducers) =
                (self.report.task, numeric_setting("mapreduce.job.reduces").unwrap_or(1));
            let share = Share { key_fields: job.key_fields, reducer, reducers };
            let mut got = 0;
            let lines = Lines::new(progress.watch(io::stdin().lock()), &mut got, Some(share));
            let account = task::stream(&phase.name, lines)(intake);
            self.counters.add(&format!("{} {GOT}", phase.name), got);
            return account;
        } else if !job.split_files.is_empty() {
            let (index, file) = find_file(job, &required_setting("mapreduce.map.input.file")?)?;
            return self.read_split(*index, file, &progress, intake);
        }
        // The line comes after its offset and a tab.
        let line = io::read_to_string(io::stdin())?;
        let batch: Batch = serde_json::from_str(line.split_once('\t').map_or(&line, |(_, it)| it))?;
        for (file, index) in batch.files.iter().zip(batch.first..) {
            self.counters.add(COVERAGE, audit::coverage(index, 0..file.size));
        }
        self.files = batch.files;
        task::files(phase, (batch.first, &self.files), self.storage, &progress)(intake)
    }

    fn read_split(
        &mut self,
        index: usize,
        file: &InputFile,
        progress: &Progress,
        intake: &mut Intake,
    ) -> Result<Account> {
        let covered = Coverage::default();
        let split = file.split.as_ref().expect("only split files are found");
        let split_start = numeric_setting("mapreduce.map.input.start").unwrap_or(0);
        (self.report.piece, self.files) = (Some((index, split_start)), vec![file.clone()]);
        if split.codec == Codec::Bzip2 && split_start == 0 {
            let lost = Error::cut("its checksums do not show that Hadoop would find every block");
            let last = last_block(progress.watch(self.storage.open(file)?))?.ok_or(lost)?;
            let marker = split.delimiter.as_bytes();
            if marker != b"\n" && (last.ends_with(marker) || marker.ends_with(&last)) {
                return Err(Error::cut("it may end with a record's start, which Hadoop drops"));
            }
        }
        let frames = BufReader::with_capacity(64 << 10, progress.watch(io::stdin().lock()));
        let (feed, start) = Unframer::new(frames, split, file.size, split_start, &covered)?;
        let (name, guess) = (file.name.clone(), Some(split.context.clone()));
        let (feed, provenance) = (Box::new(feed), Provenance::File);
        let stop = intake(Input { name, feed, start, guess, provenance })?;
        self.counters.add(COVERAGE, audit::coverage(index, covered.take().unwrap_or_default()));
        let open_end = (stop.context.is_some(), stop.complete);
        self.report.open_end = (stop.ending == Ending::Unknown).then_some(open_end);
        Ok(task::one_piece(index, &stop))
    }
}

/// The URI may have gained an authority, and a JVM with no locale sends `?` for what is not ASCII.
fn find_file<'a>(job: &'a Assignment, uri: &str) -> Result<&'a (usize, InputFile)> {
    let path = |uri: &str| split_uri(uri).1.to_owned();
    let masked = |uri: &str| path(uri).replace(|c: char| !c.is_ascii(), "?");
    let views: [&dyn Fn(&str) -> String; 3] = [&str::to_owned, &path, &masked];
    let found = views.into_iter().find_map(|view| {
        let wanted = view(&Location::parse(uri).uri());
        let mut found =
            job.split_files.iter().filter(|(_, it)| view(&it.location().uri()) == wanted);
        found.next().filter(|_| found.next().is_none())
    });
    found.ok_or_else(|| {
        Error::new(Kind::Io, "a task got a file that the job did not list").in_file(uri)
    })
}
