//! The life of one run.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use howdah_hadoop::installation::Hadoop;
use howdah_record::{BOM, Error, Kind, Result};

use crate::destination::Destination;
use crate::options::{Driver, Strategy};
use crate::storage::names_in;
use crate::survey::Survey;
use crate::{
    Grain, Location, Options, Parts, Phase, Plan, Script, Storage, Summary, cluster, folder,
    janitor, local, merge, parts, publish, say, tables,
};

/// In the shipped folder: what `--file` names.
pub const USERS_FILES: &str = "files";
/// With `--strategy auto`, a larger table is not held in memory.
const BROADCAST_TABLE_BYTES: u64 = 32 << 20;
const BROADCAST_TABLE_ROWS: u64 = 1_000_000;

pub struct Run {
    pub script: Script,
    pub options: Options,
    pub destination: Destination,
    pub storage: Storage,
    pub scratch: PathBuf,
    /// Where parts are written: on the destination's file system, so that publishing is renaming.
    pub landing: PathBuf,
    /// What a task needs besides its input. It travels to the cluster.
    pub shipped: PathBuf,
    pub summary: Summary,
    /// The scratch folder as Hadoop sees it, once there is one, and how many jobs it has had.
    pub staging: Option<Location>,
    pub jobs: usize,
}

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
        self.ship_users_files()?;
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
        plan.maps.iter().chain(&plan.finish).try_for_each(|phase| self.ship_side_files(phase))?;
        let parts = self.run_engine(&mut plan);
        // A change may also be what a task stumbled over, so it is looked for first.
        survey.listings.iter().try_for_each(|listing| listing.check_unchanged(&self.storage))?;
        let parts = self.finish(plan.finish.as_ref(), parts?)?;
        publish::publish(self, &plan, &survey, parts)
    }

    pub fn run_engine(&mut self, plan: &mut Plan) -> Result<Parts> {
        if self.options.runs_on_hadoop() {
            return cluster::run(self, plan);
        }
        let mut parts = Vec::new();
        for map in &mut plan.maps {
            parts.extend(local::map(self, map)?);
        }
        let reduce = |parts, reduce| local::reduce(self, reduce, parts);
        plan.reduces.iter().try_fold(parts, reduce).map(Parts::Local)
    }

    /// Runs the side of a join that is to be held, if any. Gives false if it proves too large.
    fn make_table(&mut self, plan: &mut Plan, file: PathBuf) -> Result<bool> {
        let Some(table) = &mut plan.table else { return Ok(true) };
        self.ship_side_files(table)?;
        // The reader drops one byte order mark, which must not be the start of the first key.
        let file = merge::join(&parts::files(local::map(self, table)?), BOM, file)?;
        let (rows, bytes) = (self.summary.tally.written, file.metadata()?.len());
        let is_small = rows <= BROADCAST_TABLE_ROWS && bytes <= BROADCAST_TABLE_BYTES;
        Ok(is_small || matches!(self.options.join, Some((_, Strategy::Broadcast))))
    }

    fn finish(&mut self, finish: Option<&Phase>, parts: Parts) -> Result<Parts> {
        let Some(finish) = finish else { return Ok(parts) };
        let merged =
            merge::join(&parts::files(parts.fetch(self)?), b"", self.landing.join("merged"))?;
        let files = self.shipped.join(USERS_FILES);
        let before = names_in(&files)?.len();
        let parts = local::run_once(self, finish, File::open(merged)?)?;
        if names_in(&files)?.len() > before {
            let problem = "--finish wrote a file among the shipped ones, which are temporary";
            return Error::refusal(problem, "give that file's full path");
        }
        Ok(Parts::Local(parts))
    }

    fn ship_users_files(&self) -> Result<()> {
        let folder = self.shipped.join(USERS_FILES);
        fs::create_dir_all(&folder)?;
        for file in &self.options.file {
            let flag = format!("--file {}", file.display());
            let real = file.canonicalize().map_err(Error::io(&flag))?;
            let link = folder.join(file.file_name().or(real.file_name()).unwrap_or_default());
            let twice = Error::usage("another shipped file has that name").about(flag);
            if link.exists() { Err(twice) } else { Ok(symlink(real, link)?) }?;
        }
        Ok(())
    }

    /// Makes the files that a phase's flags name travel with it. A side may be run twice.
    pub fn ship_side_files(&self, phase: &Phase) -> Result<()> {
        for index in 0..phase.stages.len() {
            let (link, stage) = (phase.side_file(index, &self.shipped), phase.stage(index, None)?);
            if let Some(named) = stage.and_then(|ours| ours.side_file).filter(|_| !link.exists()) {
                symlink(find_side_file(&named, &self.shipped)?, link)?;
            }
        }
        Ok(())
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

/// Among the shipped files, or else in the current folder.
pub fn find_side_file(named: &Path, shipped: &Path) -> Result<PathBuf> {
    let among_shipped = shipped.join(USERS_FILES).join(named).canonicalize();
    among_shipped.or(named.canonicalize()).map_err(Error::io(named.display()))
}
