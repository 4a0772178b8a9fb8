//! What Hadoop starts as the mapper or the reducer.

use std::fs;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::sync::Mutex;

use howdah_hadoop::counters::Counters;
use howdah_hadoop::framing::{Coverage, Unframer};
use howdah_hadoop::installation::Hadoop;
use howdah_hadoop::streaming::split_uri;
use howdah_hadoop::task::{self as hadoop, Role, numeric_setting, required_setting};
use howdah_record::codec::Codec;
use howdah_record::{BOM, Ending, Error, Input, Kind, Result};
use howdah_tools::Progress;
use serde::{Deserialize, Serialize};

use crate::audit::{self, OpenEnd, Report};
use crate::phase::Phase;
use crate::storage::{Location, NewFile, Storage};
use crate::task::{self, Intake, Task};

/// Files in the shipped folder.
pub const ASSIGNMENT_FILE: &str = "assignment.json";
pub const SETTINGS_FILE: &str = "settings.xml";
/// Counters besides the stages' own.
pub const COVERAGE: &str = "coverage";
pub const REPORTS: &str = "reports";

/// What the tasks of one Hadoop job are to do.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// `None` if the mapper only copies.
    pub map: Option<Phase>,
    pub reduce: Option<Phase>,
    /// A mapper is sent the indexes of files to read, and not a split of one.
    pub reads_batches: bool,
    /// What the names of the parts start with, if the tasks write those themselves.
    pub own_parts: Option<String>,
    /// Hadoop will read the parts, for a later job.
    pub is_intermediate: bool,
    pub reports: Location,
}

struct Attempt<'a> {
    assignment: &'a Assignment,
    phase: &'a Phase,
    shipped: &'a Path,
    storage: &'a Storage,
    /// How many attempts at this task came before.
    number: u64,
    report: Report,
    counters: Counters,
}

pub fn run(shipped: &Path) -> Result<()> {
    let shipped = &std::path::absolute(shipped)?;
    let assignment: &Assignment =
        &serde_json::from_slice(&fs::read(shipped.join(ASSIGNMENT_FILE))?)?;
    let phase =
        if hadoop::role() == Some(Role::Reduce) { &assignment.reduce } else { &assignment.map };
    let phase =
        phase.as_ref().ok_or_else(|| Error::usage("this job has nothing for such a task to do"))?;
    let storage = &Storage(Some(Hadoop::Task { settings: shipped.join(SETTINGS_FILE) }));
    let id = required_setting("mapreduce.task.attempt.id")?;
    let number = id.rsplit('_').next().and_then(|number| number.parse().ok()).unwrap_or(0);
    let task = numeric_setting("mapreduce.task.partition").unwrap_or(0);
    let report = Report { phase: phase.name.clone(), task, ..Report::default() };
    let mut attempt = Attempt {
        assignment,
        phase,
        shipped,
        storage,
        number,
        report,
        counters: Counters::default(),
    };

    let result = attempt.run();
    let Attempt { mut report, mut counters, .. } = attempt;
    // Hadoop shows the client nothing of a failed task but its exit code.
    if let Err(error) = &result {
        (report.failed_attempt, report.problem) = (Some(number), Some(error.clone()));
    }
    if report.has_news() {
        let mut file = new_file(storage, &assignment.reports, &id)?;
        file.write_all(&serde_json::to_vec(&report)?)?;
        file.close()?;
        counters.add(REPORTS.into(), 1);
    }
    result.map(|()| counters.0.iter().for_each(|(name, &amount)| hadoop::count(name, amount)))
}

fn new_file<'a>(storage: &'a Storage, folder: &Location, name: &str) -> Result<NewFile<'a>> {
    if let Location::Local(path) = folder {
        fs::create_dir_all(path)?;
    }
    Ok(storage.create(folder.join(name)))
}

impl Attempt<'_> {
    fn run(&mut self) -> Result<()> {
        let Self { assignment, phase, shipped, storage, .. } = *self;
        // Only what lands in this folder is committed exactly once.
        let folder = Location::parse(&required_setting("mapreduce.task.output.dir")?);
        let (task, is_last_phase) =
            (self.report.task, phase.inputs.is_empty() || assignment.reduce.is_none());
        let prefix = assignment.own_parts.as_ref().filter(|_| is_last_phase);
        let mut part = prefix
            .map(|prefix| new_file(storage, &folder, &format!("{prefix}{task:05}")))
            .transpose()?;
        let rejects =
            Mutex::new(new_file(storage, &folder, &format!("_rejects-{}-{task:05}", phase.name))?);

        let mut stdout = howdah_tools::stdout()?;
        let sink: &mut (dyn Write + Send) =
            if let Some(part) = &mut part { part } else { &mut stdout };
        let mut sink =
            MarkKeeper { sink, is_at_start: assignment.is_intermediate && is_last_phase };
        let mut batch = Vec::new();
        let ran = Task { phase, shipped, rejects: &rejects }
            .run(|intake| self.supply(&mut batch, intake), &mut sink);
        match ran.map_err(|problem| task::blame(problem, phase, &batch)) {
            Ok(mut accounts) => {
                self.counters.add_accounts(&phase.name, &mut accounts);
                self.report.findings =
                    accounts.into_iter().map(|account| account.findings).collect();
            }
            Err(problem) => self.leave_to_the_audit(problem)?,
        }
        if let Some(mut part) = part {
            // Even an empty result has one part.
            if task == 0 {
                part.open()?;
            }
            part.close()?;
        }
        rejects.into_inner().map_or(Ok(false), NewFile::close).map(drop)
    }

    /// After a false boundary, good data looks bad. Only the audit can tell, and it needs the
    /// other tasks to finish, so this one must not fail the job.
    fn leave_to_the_audit(&mut self, problem: Error) -> Result<()> {
        // Our own stages would refuse the same data again, but another command might not.
        let is_final = problem.tool.is_some() || self.number + 1 >= hadoop::attempts_allowed();
        match (self.report.piece, problem.kind) {
            (Some(_), Kind::Cut) => {}
            (Some((_, 1..)), Kind::Data) if is_final => {}
            (Some((file, _)), _) => return Err(problem.in_file(&self.phase.inputs[file].name)),
            (None, _) => return Err(problem),
        }
        eprintln!("howdah: {problem}");
        self.report.problem = Some(problem);
        Ok(io::copy(&mut io::stdin().lock(), &mut io::sink()).map(drop)?)
    }

    fn supply(&mut self, batch: &mut Vec<usize>, intake: &mut Intake) -> Result<()> {
        let (phase, progress) = (self.phase, Progress::of_tool(&self.phase.name, true));
        if phase.inputs.is_empty() {
            let name = format!("the rows shuffled for the {}", phase.name);
            return intake(Input::whole(name, progress.watch(io::stdin().lock()))).map(drop);
        }
        if !self.assignment.reads_batches {
            return self.read_split(&progress, intake);
        }
        // Hadoop puts each line's offset and a tab before it.
        for line in io::read_to_string(io::stdin())?.lines() {
            batch.extend(serde_json::from_str::<Vec<usize>>(
                line.rsplit('\t').next().unwrap_or(line),
            )?);
        }
        for &file in &*batch {
            self.counters.add(COVERAGE.into(), audit::coverage(file, 0..phase.inputs[file].size));
        }
        task::read_files(phase, batch, self.storage, &progress, intake)
    }

    fn read_split(&mut self, progress: &Progress, intake: &mut Intake) -> Result<()> {
        let uri = required_setting("mapreduce.map.input.file")?;
        let unlisted =
            || Error::new(Kind::Io, format!("{uri} is not one of the files that were listed"));
        let index = find_file(self.phase, &uri).ok_or_else(unlisted)?;
        let (file, split_start) =
            (&self.phase.inputs[index], numeric_setting("mapreduce.map.input.start").unwrap_or(0));
        let split = file.split.as_ref().ok_or_else(unlisted)?;
        self.report.piece = Some((index, split_start));
        if split.codec == Codec::Bzip2
            && split_start == 0
            && !howdah_hadoop::bzip2::has_all_its_blocks(
                progress.watch(self.storage.open(&file.location)?),
            )?
        {
            return Err(Error::cut("its checksums do not show that Hadoop would find every block"));
        }
        let (frames, covered) = (
            BufReader::with_capacity(64 << 10, progress.watch(io::stdin().lock())),
            Coverage::default(),
        );
        let (feed, start) = Unframer::new(frames, split, file.size, split_start, &covered)?;
        let guess = Some(split.context.clone());
        let stop = intake(Input { name: file.name.clone(), feed: Box::new(feed), start, guess })?;
        self.counters
            .add(COVERAGE.into(), covered.take().map_or(0, |bytes| audit::coverage(index, bytes)));
        self.report.open_end = (stop.ending == Ending::Unknown)
            .then_some(OpenEnd { may_go_on: stop.context.is_some(), may_end: stop.complete });
        Ok(())
    }
}

/// The URI may have gained an authority, and a JVM with no locale sends `?` for what is not ASCII.
fn find_file(map: &Phase, uri: &str) -> Option<usize> {
    let path = |uri: &str| split_uri(uri).1.to_owned();
    let masked = |uri: &str| path(uri).replace(|c: char| !c.is_ascii(), "?");
    let views: [&dyn Fn(&str) -> String; 3] = [&str::to_owned, &path, &masked];
    views.into_iter().find_map(|view| {
        let (wanted, files) = (view(&Location::parse(uri).uri()), map.inputs.iter().enumerate());
        let mut found =
            files.filter(|(_, file)| file.split.is_some() && view(&file.location.uri()) == wanted);
        found.next().filter(|_| found.next().is_none()).map(|(index, _)| index)
    })
}

/// Hadoop drops a U+FEFF from the start of a file, so a part that starts with one gets another.
struct MarkKeeper<'a> {
    sink: &'a mut (dyn Write + Send),
    is_at_start: bool,
}

impl Write for MarkKeeper<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.is_at_start) && bytes.starts_with(BOM) {
            self.sink.write_all(BOM)?;
        }
        self.sink.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
