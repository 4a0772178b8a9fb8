//! The life of one run.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use howdah_hadoop::installation::Hadoop;
use howdah_record::{Error, Kind, Result};
use rustix::io::Errno;

use crate::audit::Summary;
use crate::destination::Destination;
use crate::local::Local;
use crate::options::{Options, Strategy};
use crate::phase::{Grain, Phase};
use crate::plan::Plan;
use crate::publish::{Parts, Publisher, concatenate};
use crate::storage::Storage;
use crate::survey::Survey;
use crate::workspace::{USERS_FILES, Workspace, side_file};
use crate::{Script, cleanup, cluster, say};

/// With `--strategy auto`, a larger table is not held in memory.
const BROADCAST_TABLE_BYTES: u64 = 32 << 20;
const BROADCAST_TABLE_ROWS: u64 = 1_000_000;

pub fn run(script: &Script, arguments: Vec<OsString>) -> Result<()> {
    if let Some(written) =
        howdah_tools::manual::write_if_asked(arguments.iter().cloned(), Options::command)
    {
        return written;
    }
    let options = Options::parse(arguments.into_iter());
    let destination = Destination::new(&options.common, &script.timestamp)?;
    cleanup::follow_the_driver()?;
    let result = run_job(script, &options, &destination)
        .map_err(|error| explain_lack_of_room(error, &destination));
    drop(cleanup::clean_up());
    result
}

fn run_job(script: &Script, options: &Options, destination: &Destination) -> Result<()> {
    let engine = &options.common.engine;
    let storage =
        Storage(options.needs_hadoop().then(|| Hadoop::find(&engine.settings)).transpose()?);
    let landing_parent = destination.landing_parent().filter(|_| !engine.dry_run);
    let space = &Workspace::new(storage, landing_parent, &options.common.file)?;
    let survey = Survey::new(options, &space.storage, &space.shipped)?;
    let sources = || options.sources.iter().zip(&survey.sources);
    sources().try_for_each(|(source, surveyed)| {
        destination.check_outside(&source.paths, &surveyed.listing.files)
    })?;

    let mut plan = Plan::new(options, &survey, true)?;
    for phase in plan.phases() {
        space.ship_side_files(phase)?;
        if let Grain::OneTask(reason) = &phase.grain {
            say(format!("one task reads the whole input in order: {reason}"));
        }
    }
    let mut summary = Summary::default();
    let parts = run_engine(&mut plan, options, &survey, space, destination, &mut summary);
    if engine.dry_run {
        return parts.map(drop);
    }
    // A change may also be what a task stumbled over, so it is looked for first.
    sources().try_for_each(|(source, surveyed)| {
        surveyed.listing.check_unchanged(&source.paths, &space.storage)
    })?;
    let mut parts = parts?;
    if let Some(finish) = &plan.finish {
        parts = Parts::Local(run_finish(finish, &parts, space, &mut summary)?);
    }
    Publisher {
        plan: &plan,
        table: options.common.table,
        script,
        space,
        destination,
        summary: &summary,
    }
    .publish(parts)
}

fn run_engine(
    plan: &mut Plan,
    options: &Options,
    survey: &Survey,
    space: &Workspace,
    destination: &Destination,
    summary: &mut Summary,
) -> Result<Parts> {
    let engine = &options.common.engine;
    if !engine.dry_run && !make_table(plan, options, space, summary)? {
        (*plan, *summary) = (Plan::new(options, survey, false)?, Summary::default());
    }
    if options.runs_on_hadoop() {
        return cluster::run(plan, options, space, destination, summary);
    }
    let (mut local, mut parts) = (Local { space, summary }, Vec::new());
    if engine.dry_run {
        for phase in plan.phases() {
            let is_shuffled = plan.reduces.iter().any(|reduce| reduce.name == phase.name);
            writeln!(io::stdout(), "{}{phase}", if is_shuffled { "LC_ALL=C sort | " } else { "" })?;
        }
        return Ok(Parts::Local(parts));
    }
    for map in &mut plan.maps {
        parts.extend(local.map(map, engine.split_size.map(|size| size as u64))?);
    }
    plan.reduces
        .iter()
        .try_fold(parts, |parts, reduce| local.reduce(reduce, &parts))
        .map(Parts::Local)
}

/// Runs the side of a join that is to be held, if any. Gives false if it proves too large.
fn make_table(
    plan: &mut Plan,
    options: &Options,
    space: &Workspace,
    summary: &mut Summary,
) -> Result<bool> {
    let Some(table) = &mut plan.table else { return Ok(true) };
    let parts = Local { space, summary }.map(table, None)?;
    let file = concatenate(b"", &parts, b"", space.landing.join("table"))?;
    let is_large =
        summary.written > BROADCAST_TABLE_ROWS || file.metadata()?.len() > BROADCAST_TABLE_BYTES;
    if is_large && options.join.is_some_and(|(_, strategy)| strategy == Strategy::Auto) {
        return Ok(false);
    }
    let map = &plan.maps[0];
    let holder =
        map.ours().find(|(_, ours)| matches!(ours.recipe, howdah_tools::Recipe::Broadcast(..)));
    holder
        .map(|(index, _)| std::os::unix::fs::symlink(file, side_file(map, index, &space.shipped)))
        .transpose()?;
    Ok(true)
}

fn run_finish(
    finish: &Phase,
    parts: &Parts,
    space: &Workspace,
    summary: &mut Summary,
) -> Result<Vec<PathBuf>> {
    let merged = concatenate(b"", &parts.fetch(space)?, b"", space.landing.join("merged"))?;
    let count_files = || space.shipped.join(USERS_FILES).read_dir().map_or(0, Iterator::count);
    let before = count_files();
    let parts =
        Local { space, summary }.run_once(finish, "the merged result", File::open(merged)?)?;
    if count_files() > before {
        return Err(Error::usage(
            "--finish wrote a file among the shipped ones, which are temporary",
        )
        .advise("give that file's full path"));
    }
    Ok(parts)
}

/// A full disk fails whichever program writes next, and each says so in its own way, if at all.
fn explain_lack_of_room(error: Error, destination: &Destination) -> Error {
    let is_said = [Errno::NOSPC, Errno::DQUOT].iter().any(|errno| {
        let message = io::Error::from(*errno).to_string();
        error.problem.contains(message.split(" (").next().unwrap_or(&message))
    });
    let is_full = || {
        tempfile::tempfile()
            .and_then(|mut probe| probe.write_all(&[0; 4096]))
            .is_err_and(|error| error.kind() == io::ErrorKind::StorageFull)
    };
    if !is_said && (error.tool.is_some() || error.kind == Kind::Usage || !is_full()) {
        return error;
    }
    let mut advice = format!(
        "make room in {}, or set TMPDIR to a folder that has some",
        std::env::temp_dir().display()
    );
    advice.extend(
        destination
            .landing_parent()
            .map(|folder| format!("; the result is written in {}", folder.display())),
    );
    error.with_kind(Kind::Io).advise(advice)
}
