//! The local engine: a task on each core, with the same splits and audit as a cluster's.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use howdah_ops::sort::Sorter;
use howdah_record::{Account, Ending, Error, Input, Result, Slice};
use howdah_tools::Progress;
use rayon::prelude::*;

use crate::local_shuffle::{self, SortedRun};
use crate::task::{self, Supply, Task};
use crate::{
    InputFile, Location, Part, Phase, Report, Run, Verdict, audit, part_writer, phase, splits,
};

/// A smaller piece is not worth a task, and larger ones would leave cores idle at the end.
const SPLIT_SIZES: Range<u64> = 8 << 20..512 << 20;
/// A task sorts this much at a time. More would no longer stay in the CPU's last cache.
const SORTED_BYTES: usize = 32 << 20;

/// From which file to which a task reads, and which bytes if it has a piece of one. Tasks sort as
/// the input.
type Work = ((usize, usize), Option<(u64, u64)>);

/// A task's parts, the file for its rejects, and its accounts.
type Done = (Vec<Part>, PathBuf, Vec<Account>);

/// Gives the parts, in the order of the input.
pub fn map(run: &mut Run, map: &mut Phase) -> Result<Vec<Part>> {
    let split_size = share(run, map.inputs.iter().map(phase::effort).sum());
    splits::find_splits(run, map, split_size, false)?;
    let mut done = BTreeMap::<Work, Done>::new();
    loop {
        let batches = map.batches(split_size, usize::MAX).into_iter();
        let mut work = Vec::from_iter(batches.map(|all| ((all.start, all.end), None)));
        for (index, file) in map.inputs.iter().enumerate() {
            let edges = edges(file, split_size).map_err(Error::io(&file.name))?;
            work.extend(edges.windows(2).map(|at| ((index, index + 1), Some((at[0], at[1])))));
        }
        work.sort();
        // After a fallback, the tasks of the other files still stand.
        done.retain(|task, _| work.binary_search(task).is_ok());
        work.retain(|task| !done.contains_key(task));
        let mut reports = Vec::new();
        for ((files, bytes), result) in run_tasks(run, map, work) {
            let piece = bytes.map(|(start, _)| (files.0, start));
            let own = &map.inputs[files.0..files.1];
            let problem = result.as_ref().err().map(|it| task::blame(it.clone(), own));
            reports.push(Report { piece, problem, ..Report::default() });
            done.extend(result.map(|task| ((files, bytes), task)));
        }
        if audit::check_splits(map, &reports)? == Verdict::Sound {
            return conclude(run, map, done.into_values().collect());
        }
    }
}

/// Starts tasks in order, and no more once one has a problem.
fn run_tasks(run: &Run, map: &Phase, work: Vec<Work>) -> BTreeMap<Work, Result<Done>> {
    let progress = Progress::of_job(&map.name, Some(map.input_bytes()));
    let has_problem = AtomicBool::new(false);
    let run_one = |(files, bytes): Work| {
        let supply = match bytes {
            None => {
                task::files(map, (files.0, &map.inputs[files.0..files.1]), &run.storage, &progress)
            }
            Some((start, end)) => piece(map, files.0, start..end, &progress),
        };
        let result = run_task(run, map, supply);
        has_problem.fetch_or(result.is_err(), Relaxed);
        ((files, bytes), result)
    };
    work.into_iter().take_while(|_| !has_problem.load(Relaxed)).par_bridge().map(run_one).collect()
}

pub fn reduce(run: &mut Run, reduce: &Phase, parts: Vec<Part>) -> Result<Vec<Part>> {
    let key_fields = reduce.key_fields().expect("a reduce follows a shuffle");
    let sent = parts.iter().map(|part| part.rows).sum();
    let runs = parts.into_iter().flat_map(|part| part.sorted_runs).collect();
    let runs = local_shuffle::thin(runs, key_fields, &run.landing).map_err(Error::writing)?;
    let bytes: u64 = runs.iter().map(SortedRun::len).sum();
    let reducers = bytes.div_ceil(share(run, bytes).max(1)).clamp(1, cores());
    let progress = Progress::of_job(&reduce.name, Some(bytes));
    let run_one = |share: &Vec<SortedRun>| {
        let lines = progress.watch(local_shuffle::merge(share, key_fields)?);
        run_task(run, reduce, task::stream(&reduce.name, lines))
    };
    let done = Vec::from_par_iter(
        local_shuffle::divide(&runs, key_fields, reducers)?.par_iter().map(run_one),
    );
    drop(progress);
    local_shuffle::remove(&runs);
    let done: Vec<Done> = done.into_iter().collect::<Result<_>>()?;
    audit::check_local_shuffle(sent, done.iter().map(|(.., accounts)| &accounts[0]))?;
    conclude(run, reduce, done)
}

fn cores() -> u64 {
    rayon::current_num_threads() as u64
}

/// Runs a phase as one task over one stream.
pub fn run_once(run: &mut Run, phase: &Phase, bytes: impl Read) -> Result<Vec<Part>> {
    let progress = Progress::of_job(&phase.name, None);
    let done = run_task(run, phase, task::stream(&phase.name, progress.watch(bytes)))?;
    drop(progress);
    conclude(run, phase, vec![done])
}

fn run_task(run: &Run, phase: &Phase, supply: Supply) -> Result<Done> {
    let folder = tempfile::Builder::new()
        .prefix("task-")
        .tempdir_in(&run.landing)
        .map_err(Error::writing)?
        .keep();
    let (file, rejects_file) =
        (|count: usize| folder.join(count.to_string()), folder.join("rejects"));
    let create =
        |_: &str, count| Ok(Box::new(File::create(file(count)).map_err(Error::writing)?) as _);
    let rejects = &run.storage.create(Location::Local(rejects_file.clone()));
    let task = Task { phase, shipped: &run.shipped, rejects };
    if let Some(key_fields) = phase.output().format.key_fields().filter(|_| phase.is_shuffled) {
        let shuffled = File::create(file(0)).map_err(Error::writing)?;
        let mut sorter = Sorter::new(shuffled, key_fields + 1, SORTED_BYTES);
        let accounts = task.run(supply, Box::new(&mut sorter))?;
        let runs = sorter.finish()?.into_iter().map(|bytes| SortedRun { file: file(0), bytes });
        let rows = accounts.last().map_or(0, |last| last.tally.written);
        let part = Part { rows, sorted_runs: runs.collect(), ..Part::default() };
        return Ok((vec![part], rejects_file, accounts));
    }
    let (accounts, mut parts) = part_writer::write(phase, &create, |sink| task.run(supply, sink))?;
    parts.iter_mut().zip(0..).for_each(|(part, count)| part.file = file(count));
    Ok((parts, rejects_file, accounts))
}

fn conclude(run: &mut Run, phase: &Phase, tasks: Vec<Done>) -> Result<Vec<Part>> {
    let (parts, rejects, accounts): (Vec<Vec<_>>, Vec<_>, Vec<_>) = tasks.into_iter().collect();
    run.summary.rejects.extend(rejects.into_iter().filter(|file: &PathBuf| file.exists()));
    run.summary.add(phase, accounts).map(|()| parts.concat())
}

/// How many of so many bytes a task gets. Unless the user says, each core has as many tasks.
fn share(run: &Run, bytes: u64) -> u64 {
    if let Some(chosen) = run.options.engine.split_size {
        return chosen as u64;
    }
    let cores = cores();
    let tasks = bytes.div_ceil(SPLIT_SIZES.end).max(1).next_multiple_of(cores);
    if cores == 1 { u64::MAX } else { bytes.div_ceil(tasks).max(SPLIT_SIZES.start) }
}

fn open_at(file: &InputFile, offset: u64) -> io::Result<File> {
    let Location::Local(path) = file.location() else { unreachable!("remote files are not split") };
    let mut stored = File::open(path)?;
    stored.seek(SeekFrom::Start(offset)).map(|_| stored)
}

fn piece<'a>(
    map: &'a Phase,
    index: usize,
    bytes: Range<u64>,
    progress: &'a Progress,
) -> Supply<'a> {
    Box::new(move |intake| {
        let file = &map.inputs[index];
        let stored = file.exactly(open_at(file, bytes.start)?, bytes.end - bytes.start);
        let ending = if bytes.end < file.size { Ending::Split } else { Ending::File };
        let stored = Slice(progress.watch(stored), ending);
        let guess = file.split.as_ref().map(|split| &split.context);
        let offset = (bytes.start > 0).then_some(bytes.start);
        intake(Input::piece(&file.name, stored, offset, guess))
            .map(|stop| task::one_piece(index, &stop))
    })
}

/// Where a split file's pieces meet: each boundary moves on to a delimiter, as on Hadoop.
fn edges(file: &InputFile, split_size: u64) -> io::Result<Vec<u64>> {
    const STRIDE: u64 = 64 << 10;
    let Some(split) = &file.split else { return Ok(Vec::new()) };
    let (delimiter, mut edges, mut from) = (split.delimiter.as_bytes(), vec![0], split_size);
    while from < file.size {
        let mut block = Vec::new();
        open_at(file, from)?.take(STRIDE + delimiter.len() as u64).read_to_end(&mut block)?;
        let found = memchr::memmem::find(&block, delimiter);
        let edge = found.map(|at| from + at as u64 + u64::from(delimiter == b"\n"));
        edges.extend(edge.filter(|&edge| edge < file.size));
        from = edge.map_or(from + STRIDE, |edge| (edge / split_size + 1) * split_size);
    }
    Ok([edges, vec![file.size]].concat())
}
