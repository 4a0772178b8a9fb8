//! The local engine: a task on each core, with the same splits and audit as a cluster's.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use howdah_record::codec::Codec;
use howdah_record::{Account, Ending, Error, Input, Result, Slice, Start};
use howdah_tools::Progress;
use rayon::prelude::*;

use crate::audit::{self, Report, Summary, Verdict};
use crate::phase::Phase;
use crate::process::{Helper, program};
use crate::storage::{Exactly, InputFile, Location};
use crate::task::{self, Intake, Task};
use crate::workspace::Workspace;
use crate::{cores, survey};

/// A smaller piece is not worth a task, and larger ones would leave cores idle at the end.
const SPLIT_SIZES: Range<u64> = 8 << 20..512 << 20;

pub struct Local<'a> {
    pub space: &'a Workspace,
    pub summary: &'a mut Summary,
}

#[derive(Clone, PartialEq)]
enum Work {
    Files(Vec<usize>),
    Piece(usize, Range<u64>),
}

/// The index of a task's first file and the offset in it, by which tasks are ordered.
type Key = (usize, u64);

struct Done {
    part: PathBuf,
    rejects: Option<PathBuf>,
    accounts: Vec<Account>,
}

impl Local<'_> {
    /// Gives the parts, in the order of the input.
    pub fn map(&mut self, map: &mut Phase, split_size: Option<u64>) -> Result<Vec<PathBuf>> {
        let split_size = split_size
            .unwrap_or_else(|| even_share(map.inputs.iter().map(InputFile::effort).sum()));
        let can_split =
            |file: &InputFile, codec| codec == Codec::Plain && !file.location.is_remote();
        survey::find_splits(map, split_size, can_split, &self.space.storage, &self.space.shipped)?;

        let mut work: BTreeMap<Key, Work> = map
            .batches(split_size)
            .into_iter()
            .map(|batch| ((batch[0], 0), Work::Files(batch)))
            .collect();
        for (index, file) in map.inputs.iter().enumerate() {
            let pieces = pieces(file, split_size).map_err(Error::io(&file.name))?;
            work.extend(
                pieces.into_iter().map(|bytes| ((index, bytes.start), Work::Piece(index, bytes))),
            );
        }
        let mut done = BTreeMap::new();
        loop {
            let reports = self.run_tasks(map, &work, &mut done);
            if audit::check_splits(map, &reports)? == Verdict::Sound {
                return self.conclude(map, done.into_values());
            }
            for (&key, _) in work.clone().iter().filter(|(_, work)| matches!(work, Work::Piece(file, _) if map.inputs[*file].split.is_none())) {
                done.remove(&key).map(|spoilt| fs::remove_file(spoilt.part)).transpose()?;
                work.remove(&key);
                work.insert((key.0, 0), Work::Files(vec![key.0]));
            }
        }
    }

    /// Starts the tasks that are not done, in order, and no more once one has a problem. Gives
    /// the problems.
    fn run_tasks(
        &self,
        map: &Phase,
        work: &BTreeMap<Key, Work>,
        done: &mut BTreeMap<Key, Done>,
    ) -> Vec<Report> {
        let (progress, has_problem) =
            (Progress::of_job(&map.name, Some(map.input_bytes())), AtomicBool::new(false));
        let startable = work
            .iter()
            .filter(|(key, _)| !done.contains_key(key))
            .take_while(|_| !has_problem.load(Relaxed));
        let run = |(&key, work): (&Key, &Work)| {
            let result = self.run_task(map, key, |intake| match work {
                Work::Files(batch) => {
                    task::read_files(map, batch, &self.space.storage, &progress, intake)
                }
                Work::Piece(file, bytes) => {
                    read_piece(&map.inputs[*file], bytes, &progress, intake)
                }
            });
            has_problem.fetch_or(result.is_err(), Relaxed);
            (key, result)
        };
        let results: BTreeMap<_, _> = startable.par_bridge().map(run).collect();
        let mut reports = Vec::new();
        for (key, result) in results {
            match result {
                Ok(task) => drop(done.insert(key, task)),
                Err(problem) => {
                    let (piece, problem) = match &work[&key] {
                        Work::Piece(..) => (Some(key), problem),
                        Work::Files(batch) => (None, task::blame(problem, map, batch)),
                    };
                    reports.push(Report { piece, problem: Some(problem), ..Report::default() });
                }
            }
        }
        reports
    }

    pub fn reduce(&mut self, reduce: &Phase, parts: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut command = program("sort");
        command
            .env("LC_ALL", "C")
            .args(["--files0-from=-", "-S", "128M", "-T"])
            .arg(&self.space.landing);
        let mut sort = Helper::start("sort", command)?;
        sort.write_all(
            &parts
                .iter()
                .flat_map(|part| [part.as_os_str().as_bytes(), b"\0"])
                .collect::<Vec<_>>()
                .concat(),
        )?;
        self.run_once(reduce, &format!("the rows shuffled for the {}", reduce.name), sort)
    }

    /// Runs a phase as one task over one stream.
    pub fn run_once(
        &mut self,
        phase: &Phase,
        name: &str,
        bytes: impl Read,
    ) -> Result<Vec<PathBuf>> {
        let progress = Progress::of_job(&phase.name, None);
        let done = self.run_task(phase, (0, 0), |intake| {
            intake(Input::whole(name, progress.watch(bytes))).map(drop)
        })?;
        drop(progress);
        self.conclude(phase, [done])
    }

    fn run_task(
        &self,
        phase: &Phase,
        (file, start): Key,
        supply: impl FnOnce(&mut Intake) -> Result<()>,
    ) -> Result<Done> {
        let [part, rejects] = ["part", "rejects"]
            .map(|what| self.space.landing.join(format!("{}-{what}-{file}-{start}", phase.name)));
        let shared = Mutex::new(self.space.storage.create(Location::Local(rejects.clone())));
        let mut output = File::create(&part).map_err(Error::io("cannot write the output"))?;
        let accounts = Task { phase, shipped: &self.space.shipped, rejects: &shared }
            .run(supply, &mut output)?;
        let has_rejects = shared.into_inner().is_ok_and(|file| file.close() == Ok(true));
        Ok(Done { part, rejects: has_rejects.then_some(rejects), accounts })
    }

    fn conclude(
        &mut self,
        phase: &Phase,
        tasks: impl IntoIterator<Item = Done>,
    ) -> Result<Vec<PathBuf>> {
        let (mut parts, mut totals) = (Vec::new(), vec![Account::default(); phase.stages.len()]);
        for Done { part, rejects, accounts } in tasks {
            totals.iter_mut().zip(accounts).for_each(|(total, account)| total.merge(account));
            self.summary.rejects.extend(rejects);
            parts.push(part);
        }
        self.summary.add(phase, &totals).map(|()| parts)
    }
}

/// The split size that gives each core the same number of tasks.
fn even_share(bytes: u64) -> u64 {
    let tasks = match cores() as u64 {
        1 => 1,
        cores => bytes.div_ceil(SPLIT_SIZES.end).max(1).next_multiple_of(cores),
    };
    bytes.div_ceil(tasks).max(SPLIT_SIZES.start)
}

fn open_at(file: &InputFile, offset: u64) -> io::Result<File> {
    let Location::Local(path) = &file.location else {
        unreachable!("only local files are split here")
    };
    let mut stored = File::open(path)?;
    stored.seek(SeekFrom::Start(offset)).map(|_| stored)
}

fn read_piece(
    file: &InputFile,
    bytes: &Range<u64>,
    progress: &Progress,
    intake: &mut Intake,
) -> Result<()> {
    let stored = open_at(file, bytes.start).map_err(Error::io(&file.name))?;
    let stored = progress.watch(Exactly::new(stored, bytes.end - bytes.start, &file.name));
    let feed =
        Box::new(Slice(stored, if bytes.end < file.size { Ending::Split } else { Ending::File }));
    let start = if bytes.start == 0 { Start::File } else { Start::Offset(bytes.start) };
    let guess = file.split.as_ref().map(|split| split.context.clone());
    intake(Input { name: file.name.clone(), feed, start, guess }).map(drop)
}

/// Moves each boundary on to the next delimiter, as Hadoop does. A file that is not split has none.
fn pieces(file: &InputFile, split_size: u64) -> io::Result<Vec<Range<u64>>> {
    const STRIDE: u64 = 64 << 10;
    let Some(split) = &file.split else { return Ok(Vec::new()) };
    let (mut edges, mut from, mut block) = (vec![0], split_size, Vec::new());
    while from < file.size {
        block.clear();
        open_at(file, from)?.take(STRIDE + split.delimiter.len() as u64).read_to_end(&mut block)?;
        let Some(found) = memchr::memmem::find(&block, split.delimiter.as_bytes()) else {
            from += STRIDE;
            continue;
        };
        let edge = from + found as u64 + u64::from(split.delimiter == "\n");
        edges.extend((edge < file.size).then_some(edge));
        from = (edge / split_size + 1) * split_size;
    }
    edges.push(file.size);
    Ok(edges.windows(2).map(|edge| edge[0]..edge[1]).collect())
}
