//! The life of one run: survey, plan, engine, finish and publish.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use clap::CommandFactory;
use howdah_hadoop::installation::Hadoop;
use howdah_record::{BOM, Error, Kind, Result};

use crate::destination::Destination;
use crate::options::{Driver, Strategy};
use crate::shipping::{USERS_FILES, ship_users_files};
use crate::storage::names_in;
use crate::survey::Survey;
use crate::{
    Grain, Options, Parts, Phase, Plan, Run, Script, Storage, Summary, cluster, engine, folder,
    janitor, local, merge, part, publish, say, tables,
};

/// With `--strategy auto`, a larger table is not held in memory.
const BROADCAST_TABLE_BYTES: u64 = 32 << 20;
const BROADCAST_TABLE_ROWS: u64 = 1_000_000;

pub fn run(script: Script) -> Result<()> {
    let arguments = || script.arguments.iter().cloned();
    if let Some(written) = howdah_tools::manual::write_if_asked(arguments(), Driver::command) {
        return written;
    }
    let options = Options::parse(arguments());
    let destination = Destination::new(&options, &script.timestamp)?;
    janitor::introduce()?;
    let scratch = janitor::temporary_folder(&std::env::temp_dir());
    let scratch = scratch.map_err(|error| error.advise("set TMPDIR to a folder with room"))?;
    let parent = destination.landing_parent().filter(|_| !options.engine.dry_run);
    let landing = parent.map_or(Ok(scratch.clone()), janitor::temporary_folder)?;
    let storage = Storage(Hadoop::new(&options.engine.settings, false));
    let (shipped, summary) = (scratch.join("ship"), Summary::default());
    let mut run = Run {
        script,
        options,
        destination,
        storage,
        scratch,
        landing,
        shipped,
        summary,
        staging: None,
        jobs: 0,
    };
    run.execute().map_err(|error| run.explain_lack_of_room(error))
}

impl Run {
    fn execute(&mut self) -> Result<()> {
        ship_users_files(&self.options.file, &self.shipped)?;
        let table = self.destination.table.as_ref();
        let holding = table.map(|table| table.look(&self.storage)).transpose()?.unwrap_or_default();
        let mut survey =
            Survey::new(&self.options, &self.storage, &self.shipped, holding.manifest())?;
        if let Some(table) = table.filter(|_| survey.maps.is_empty()) {
            say("no new files");
            table.tidy(self, &holding)?;
            return Ok(writeln!(io::stdout(), "{}", table.name)?);
        }
        for listing in &survey.listings {
            self.destination.check_outside(listing, &self.options, &self.script.timestamp)?;
        }
        if let Some(asked) = self.options.tables.clone() {
            // A folder that cannot take the result is refused before the first pass.
            table.map(|table| table.check_mode(&holding)).transpose()?;
            tables::prepare(self, &asked, &mut survey, &holding)?;
        }
        let held = self.scratch.join("table");
        let mut plan = Plan::new(&self.options, &survey, Some(&held.to_string_lossy()))?;
        if let Some(table) = &self.destination.table {
            table.successor(&holding, folder::planned(&plan, &survey)?)?;
        }
        drop(holding);
        for phase in plan.phases() {
            if let Grain::OneTask(reason) = &phase.grain {
                say(format!("one task reads the whole input in order: {reason}"));
            }
        }
        if self.options.engine.dry_run && self.options.runs_on_hadoop() {
            return cluster::run(self, &plan).map(drop);
        } else if self.options.engine.dry_run {
            let show = |one: &Phase| writeln!(io::stdout(), "{}: {}", one.name, one.pipeline());
            return Ok(plan.phases().try_for_each(show)?);
        }
        if !self.make_table(&mut plan, held)? {
            (plan, self.summary) = (Plan::new(&self.options, &survey, None)?, Summary::default());
        }
        plan.maps
            .iter()
            .chain(&plan.finish)
            .try_for_each(|phase| phase.ship_side_files(&self.shipped))?;
        let parts = engine::run(self, &mut plan);
        // A change may also be what a task stumbled over, so it is looked for first.
        survey.listings.iter().try_for_each(|listing| listing.check_unchanged(&self.storage))?;
        let parts = self.finish(plan.finish.as_ref(), parts?)?;
        publish::publish(self, &plan, &survey, parts)
    }

    /// Runs the side of a join that is to be held, if any. Gives false if it proves too large.
    fn make_table(&mut self, plan: &mut Plan, file: PathBuf) -> Result<bool> {
        let Some(table) = &mut plan.table else { return Ok(true) };
        table.ship_side_files(&self.shipped)?;
        // The reader drops one byte order mark, which must not be the start of the first key.
        let file = merge::join(&part::files(local::map(self, table)?), BOM, file)?;
        let (rows, bytes) = (self.summary.tally.written, file.metadata()?.len());
        let is_small = rows <= BROADCAST_TABLE_ROWS && bytes <= BROADCAST_TABLE_BYTES;
        Ok(is_small || matches!(self.options.join, Some((_, Strategy::Broadcast))))
    }

    fn finish(&mut self, finish: Option<&Phase>, parts: Parts) -> Result<Parts> {
        let Some(finish) = finish else { return Ok(parts) };
        let merged =
            merge::join(&part::files(parts.fetch(self)?), b"", self.landing.join("merged"))?;
        let files = self.shipped.join(USERS_FILES);
        let before = names_in(&files)?.len();
        let parts = local::run_once(self, finish, File::open(merged)?)?;
        if names_in(&files)?.len() > before {
            let problem = "--finish wrote a file among the shipped ones, which are temporary";
            return Error::refusal(problem, "give that file's full path");
        }
        Ok(Parts::Local(parts))
    }

    /// A full disk fails whichever program writes next, and each says so in its own way, if at all.
    fn explain_lack_of_room(&self, error: Error) -> Error {
        let is_said = |words| error.problem.contains(words);
        let is_full = || fs::write(self.scratch.join("probe"), [0; 4096]).is_err();
        let is_unexplained = error.tool.is_none() && error.kind != Kind::Usage;
        if !(is_said("No space left") || is_said("quota exceeded") || is_unexplained && is_full()) {
            return error;
        }
        let [scratch, landing] = [&self.scratch, &self.landing].map(|own| own.with_file_name(""));
        let mut advice = format!("make room in TMPDIR ({})", scratch.display());
        advice.extend((landing != scratch).then(|| format!(", and in {}", landing.display())));
        error.with_kind(Kind::Io).advise(advice)
    }
}
