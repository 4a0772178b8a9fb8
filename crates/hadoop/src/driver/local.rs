//! The local engine: a pipeline for each core, on the same splits and audit as a cluster's.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use howdah_record::{Error, Result};

use super::audit::{self, Summary, Verdict};
use super::step::{Planned, Step};
use super::task::{Counters, Report, Sink};
use super::{in_parallel, storage};
use crate::codec::Codec;
use crate::protocol::Piece;

/// Writes `part-*` files, in the order of the input, and `_rejects-*` into `output`.
pub fn run_locally(step: &mut Step, split_size: Option<u64>, output: &Path) -> Result<Summary> {
    fs::create_dir_all(output).map_err(Error::io(output.display()))?;
    if step.inputs.is_empty() {
        let (counters, report) = run_task(step, 0, None, Stdio::inherit(), output)?;
        // `head` may leave input unread, and what feeds us must not take that for a failure.
        io::copy(&mut io::stdin().lock(), &mut io::sink())?;
        return report.problem.clone().map_or_else(|| step.conclude(&counters, &[report]), Err);
    }
    if let Some(file) = step.files().find(|file| Codec::of(&file.name) == Codec::Other) {
        return Err(Error::usage(format!(
            "{}: the local engine unpacks only .gz and .bz2; use --engine hadoop",
            file.name
        )));
    }
    step.plan_locally(split_size)?;

    // By task number: the input, and its bytes.
    let mut tasks = BTreeMap::new();
    for (index, planned) in step.inputs.iter().enumerate() {
        for bytes in pieces(planned, step.split_size).map_err(Error::io(&planned.file.name))? {
            tasks.insert(tasks.len() as u64, (index, bytes));
        }
    }
    let mut done = BTreeMap::new();
    loop {
        done.extend(run_tasks(
            step,
            tasks.iter().filter(|(task, _)| !done.contains_key(*task)).collect(),
            output,
        )?);
        if let Verdict::Sound =
            step.audit_splits(&done.values().map(|(_, report)| report).collect::<Vec<_>>())?
        {
            break;
        }
        // A file that is now whole keeps the number, and so the place, of its first task.
        for (task, (index, bytes)) in tasks.clone() {
            let file = &step.inputs[index].file;
            if file.split.is_none() && bytes != (0..file.size) {
                done.remove(&task);
                tasks.remove(&task);
                tasks.extend((bytes.start == 0).then_some((task, (index, 0..file.size))));
                discard(step, task, output)?;
            }
        }
    }
    let mut total = Counters::new();
    let (counters, reports): (Vec<Counters>, Vec<Report>) = done.into_values().unzip();
    counters.into_iter().flatten().for_each(|(name, amount)| audit::add(&mut total, name, amount));
    step.conclude(&total, &reports)
}

type Pending<'a> = Vec<(&'a u64, &'a (usize, Range<u64>))>;

/// Starts tasks in order, and no more once one has a problem.
fn run_tasks(
    step: &Step,
    pending: Pending,
    output: &Path,
) -> Result<Vec<(u64, (Counters, Report))>> {
    let (has_problem, finished) = (AtomicBool::new(false), AtomicU64::new(0));
    let (total, shows_progress) = (pending.len(), io::stderr().is_terminal());
    let startable = pending.into_iter().take_while(|_| !has_problem.load(Relaxed));
    let results = in_parallel(startable, |(&task, (index, bytes))| {
        let file = &step.inputs[*index].file;
        let result = storage::open(&file.location, bytes.start).and_then(|(stdin, download)| {
            let piece = Piece { file: file.clone(), bytes: bytes.clone(), delimiter: None };
            let (counters, report) = run_task(step, task, Some(piece), stdin, output)?;
            if report.problem.is_none() {
                download.finish(&file.name)?;
            }
            Ok((task, (counters, report)))
        });
        has_problem.fetch_or(
            !result.as_ref().is_ok_and(|(_, (_, report))| report.problem.is_none()),
            Relaxed,
        );
        if shows_progress {
            eprint!(
                "howdah: {}: {} of {total} tasks done\r",
                step.name,
                finished.fetch_add(1, Relaxed) + 1
            );
        }
        result
    });
    if shows_progress {
        eprint!("\x1b[K");
    }
    results.into_iter().collect()
}

/// Enough digits that the names sort as the numbers do.
fn file_names(step: &Step, task: u64) -> [String; 2] {
    let most_tasks = step.inputs.len() as u64 + step.input_bytes() / step.split_size;
    let digits = most_tasks.to_string().len().max(5);
    [format!("part-{task:0digits$}"), format!("_rejects-{}-{task:0digits$}", step.name)]
}

fn discard(step: &Step, task: u64, output: &Path) -> io::Result<()> {
    let paths = file_names(step, task).map(|name| output.join(name));
    paths.iter().filter(|path| path.exists()).try_for_each(fs::remove_file)
}

fn run_task(
    step: &Step,
    task: u64,
    piece: Option<Piece>,
    stdin: Stdio,
    output: &Path,
) -> Result<(Counters, Report)> {
    let create = |name: &str| {
        File::create(output.join(name)).map_err(Error::io(output.join(name).display().to_string()))
    };
    let [part, rejects] = file_names(step, task);
    let mut part = create(&part)?;
    let sink = if step.writes_plain_lines() {
        Sink::Direct(part.into())
    } else {
        Sink::Relayed(&mut part)
    };
    let outcome = step.run_task(task, piece, stdin, sink, false)?;
    outcome.keep_rejects(|| create(&rejects))?;
    Ok((outcome.counters, outcome.report))
}

/// Moves each boundary on to the next delimiter, as Hadoop does.
fn pieces(planned: &Planned, split_size: u64) -> io::Result<Vec<Range<u64>>> {
    let Planned { file, delimiter } = planned;
    let mut edges = vec![0];
    if let Some(delimiter) = delimiter.as_ref().filter(|_| file.split.is_some()) {
        let mut bytes = File::open(&file.location)?;
        let mut from = split_size;
        while let Some(found) = find(&mut bytes, from, delimiter.as_bytes())? {
            let edge = found + u64::from(delimiter == "\n");
            edges.extend((edge < file.size).then_some(edge));
            from = (edge / split_size + 1) * split_size;
        }
    }
    edges.push(file.size);
    Ok(edges.windows(2).map(|edge| edge[0]..edge[1]).collect())
}

fn find(file: &mut File, mut from: u64, delimiter: &[u8]) -> io::Result<Option<u64>> {
    const STRIDE: u64 = 64 << 10;
    let mut block = Vec::new();
    loop {
        block.clear();
        file.seek(SeekFrom::Start(from))?;
        let len = file.take(STRIDE + delimiter.len() as u64).read_to_end(&mut block)?;
        match memchr::memmem::find(&block, delimiter) {
            None if len as u64 > STRIDE => from += STRIDE,
            found => return Ok(found.map(|at| from + at as u64)),
        }
    }
}
