//! One pipeline of a job: a map, a reduce or the finish. Each of its tasks runs all its stages.

use std::ops::Range;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use howdah_record::codec::Codec;
use howdah_record::files::{Only, Unpacker, is_named_as_packed};
use howdah_record::{
    Dialect, Error, Finding, Format, Provenance, Result, RowForm, SMALL_FILE, Schema, columns,
};
use howdah_tables::Mapping;
use howdah_tools::{Scope, Setting, SideFile, Stage};
use serde::{Deserialize, Serialize};

use crate::foreign::Foreign;
use crate::shipping::find_side_file;
use crate::{InputFile, say};

/// The driver's own stage for `howdah tables`, which the survey puts at the end of the map.
pub const TABLES_STAGE: &str = "tables";
/// Foreign commands that only pick or reorder rows, and some that surely keep state.
const KEEP_ROWS: [&str; 7] = ["cat", "grep", "head", "shuf", "sort", "tac", "tail"];
const KEEP_STATE: [&str; 4] = ["head", "tail", "uniq", "wc"];
/// A foreign command may be slow however small its file, so that many tasks share the files.
const LEAST_FOREIGN_TASKS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Phase {
    pub name: String,
    pub grain: Grain,
    /// Empty unless it is a map. A task on a cluster is sent only its own.
    #[serde(skip)]
    pub inputs: Arc<Vec<InputFile>>,
    /// That of each input.
    pub provenance: Provenance,
    /// The globs of the driver's `--only`, and of the first stage's.
    pub only: Vec<Vec<String>>,
    /// What the survey has to say of the files that those do not pick.
    pub left_out: Vec<Finding>,
    pub stages: Vec<(Command, Setting)>,
    /// For the stage that would come next, so its `input` is what the phase writes.
    pub next: Setting,
    /// A reduce reads what it writes.
    pub is_shuffled: bool,
    /// Of its parts.
    pub codec: Codec,
    /// The stage that does the driver's own join, or tags its rows.
    pub join_stage: Option<usize>,
    /// The first stage's columns, if the first rows of the input name them.
    pub first_columns: Option<Vec<String>>,
    /// If it writes related tables.
    pub mapping: Option<Mapping>,
    /// A later pass over the same input will say all that there is to say of it.
    pub is_quiet: bool,
}

/// How the input is divided between tasks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grain {
    /// Large files are split, and small ones share a task.
    #[default]
    Splits,
    /// The stages start afresh for each file.
    Files,
    /// One task reads all the files in order, for this reason.
    OneTask(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Command {
    /// A tool's name and its arguments.
    Ours(Vec<String>),
    Foreign(Foreign),
}

impl Command {
    pub fn foreign(&self) -> Option<&Foreign> {
        if let Self::Foreign(foreign) = self { Some(foreign) } else { None }
    }
}

impl Phase {
    pub fn output(&self) -> &Schema {
        &self.next.input
    }

    /// A phase with no stages yet, which reads what this one writes.
    pub fn successor(&self, name: &str, scope: Scope) -> Self {
        Self { name: name.into(), next: Setting { scope, ..self.next.clone() }, ..Self::default() }
    }

    pub fn push(&mut self, command: Command) -> Result<()> {
        let setting = self.next.clone();
        if setting.input.form.as_ref().is_some_and(|form| form.dialect == Dialect::Parquet) {
            return Error::refusal(
                "nothing in a job can follow a stage that writes Parquet",
                "give --dialect to the driver",
            );
        }
        self.next.input = match &command {
            Command::Ours(words) => self.admit_ours(words)?,
            Command::Foreign(foreign) => self.admit_foreign(&foreign.program)?,
        };
        // Only the first stage can be told what the input's first rows were.
        self.next.precedent = None;
        self.stages.push((command, setting));
        Ok(())
    }

    /// The reduce that reads what this phase writes. It has no stages yet.
    pub fn shuffle_into(&mut self, name: &str) -> Self {
        self.is_shuffled = true;
        self.successor(name, Scope::Keys)
    }

    /// For a reduce: how many fields decide which of its tasks gets a row.
    pub fn key_fields(&self) -> Option<usize> {
        self.stages.first()?.1.input.format.key_fields()
    }

    pub fn push_join(&mut self, words: Vec<String>) -> Result<()> {
        self.join_stage = Some(self.stages.len());
        self.push(Command::Ours(words))
    }

    fn admit_foreign(&self, program: &str) -> Result<Schema> {
        if !self.inputs.is_empty() && self.grain == Grain::Splits && KEEP_STATE.contains(&program) {
            let problem = format!("with --stateless, {program} would run once for each split");
            return Error::refusal(problem, "move it to --finish");
        }
        let Schema { format, columns, root, .. } = self.output().clone();
        let keeps = KEEP_ROWS.contains(&program);
        let format = if keeps && format == Format::Rows { format } else { Format::Unknown };
        Ok(Schema { root, ..Schema::of(format, columns.filter(|_| keeps)) })
    }

    fn admit_ours(&mut self, words: &[String]) -> Result<Schema> {
        let stage = howdah_tools::stage(words, &self.next)?;
        let tool = stage.tool;
        let refuse = |problem, advice| Err(Error::usage(problem).advise(advice).in_tool(tool));
        if stage.input.files.iter().any(|file| file.as_os_str() != "-") {
            return refuse("the driver supplies this tool's input", "give it no FILE");
        }
        if !stage.input.only.is_empty() && (self.inputs.is_empty() || !self.stages.is_empty()) {
            return refuse("--only picks files, and this reads none", "give it to the driver");
        }
        if tool == TABLES_STAGE && !self.stages.is_empty() {
            check_gives_json(self.output())?;
        }
        let learns_alone = stage.heeds_first_rows && !self.stages.is_empty();
        let mut output = stage.describe()?;
        output.columns = self.first_columns.take().or(output.columns);
        if learns_alone && self.grain == Grain::Splits && !self.inputs.is_empty() {
            self.grain = Grain::OneTask(format!("{tool} goes by the first rows that it gets"));
        } else if self.grain == Grain::Files && tool == "csv2tsv" && output.columns.is_none() {
            return refuse("the files could have their columns in any order", "name them with -f");
        }
        Ok(output)
    }

    /// Names what the last stage writes, for one that cannot say so itself.
    pub fn name_columns(&mut self, names: Option<Vec<String>>) -> Result<()> {
        let (Some(names), columns) = (names, &mut self.next.input.columns) else { return Ok(()) };
        let problem = format!("{} names are given for the columns", names.len());
        let own = columns.as_ref().filter(|own| own.len() != names.len()).map(columns::some_of);
        *columns = Some(names);
        own.map_or(Ok(()), |own| Err(Error::usage(format!("{problem} {own}"))))
    }

    /// Refuses to put the output to a use that its format does not suit.
    pub fn require(&self, wanted: Format, option: &str) -> Result<()> {
        let (what, tool) = match wanted {
            _ if [wanted, Format::Unknown].contains(&self.output().format) => return Ok(()),
            Format::Nodes => ("XML nodes", "xmlwrap"),
            _ => ("rows", "json2tsv or csv2tsv"),
        };
        Error::refusal(format!("{option} needs {what}"), format!("end the pipeline with {tool}"))
    }

    /// The foreign stages, each with its index.
    pub fn foreign(&self) -> impl Iterator<Item = (usize, &Foreign)> {
        let commands = self.stages.iter().map(|(command, _)| command.foreign());
        commands.enumerate().filter_map(|(index, foreign)| Some((index, foreign?)))
    }

    /// The form and the names that the driver has asked of the last stage.
    pub fn table(&self) -> Option<&(RowForm, Option<Vec<String>>)> {
        self.stages.last()?.1.table.as_ref()
    }

    pub fn is_partitioned(&self) -> bool {
        self.mapping.is_some()
            || self.table().is_some_and(|(form, _)| !form.partition_by.is_empty())
    }

    pub fn is_parquet(&self) -> bool {
        self.mapping.is_some()
            || self.table().is_some_and(|(form, _)| form.dialect == Dialect::Parquet)
    }

    /// What the names of its parts end with.
    pub fn extension(&self) -> &'static str {
        if self.is_parquet() { ".parquet" } else { self.codec.extension() }
    }

    pub fn ends_with_ours(&self) -> bool {
        matches!(self.stages.last(), Some((Command::Ours(_), _)))
    }

    /// Builds a stage, unless it is foreign. Only with `shipped` can it do real work.
    pub fn stage(&self, index: usize, shipped: Option<&Path>) -> Result<Option<Stage>> {
        let (Command::Ours(words), setting) = &self.stages[index] else { return Ok(None) };
        let side_file = shipped.map(|shipped| SideFile::At(self.side_file(index, shipped)));
        let side_file = side_file.unwrap_or(SideFile::Unread);
        howdah_tools::stage(words, &Setting { side_file, ..setting.clone() }).map(Some)
    }

    /// Where tasks find the file that a stage reads besides its input.
    pub fn side_file(&self, index: usize, shipped: &Path) -> PathBuf {
        shipped.join(format!("{}-{index}.side", self.name))
    }

    /// Makes the files that its flags name travel with it. A side may be run twice.
    pub fn ship_side_files(&self, shipped: &Path) -> Result<()> {
        for index in 0..self.stages.len() {
            let (link, stage) = (self.side_file(index, shipped), self.stage(index, None)?);
            if let Some(named) = stage.and_then(|ours| ours.side_file).filter(|_| !link.exists()) {
                symlink(find_side_file(&named, shipped)?, link)?;
            }
        }
        Ok(())
    }

    pub fn unpacker(&self) -> Result<Unpacker> {
        let mut unpacker = Unpacker::new(Only::new(&self.only)?);
        unpacker.takes_any_format = self.foreign().next().is_some_and(|(index, _)| index == 0);
        Ok(unpacker)
    }

    /// Whether the rest of this file may be skipped if it is broken, as it can only when it is whole.
    pub fn may_give_up(&self, file: &InputFile) -> bool {
        let skips_bad = |first: Stage| first.rules.tolerance.skips_bad();
        let is_small = self.provenance == Provenance::OneOfMany && file.size <= SMALL_FILE;
        is_small && self.stage(0, None).ok().flatten().is_some_and(skips_bad)
    }

    /// Copies the list, if the listing still shares it.
    pub fn input_mut(&mut self, index: usize) -> &mut InputFile {
        &mut Arc::make_mut(&mut self.inputs)[index]
    }

    /// Has one task read a file that was to be split, and says why.
    pub fn keep_whole(&mut self, index: usize, reason: &str) {
        if !self.is_quiet {
            say(format!("{} is read whole, in one task: {reason}", self.inputs[index].name));
        }
        self.input_mut(index).split = None;
    }

    pub fn input_bytes(&self) -> u64 {
        self.inputs.iter().map(|file| file.size).sum()
    }

    /// The files that are not split, as the indexes that each task reads. Only neighbours share
    /// a task, so that the parts keep the order of the input.
    pub fn batches(&self, most_effort: u64, most_files: usize) -> Vec<Range<usize>> {
        let foreign_share = self.inputs.len().div_ceil(LEAST_FOREIGN_TASKS);
        let (most_effort, most_files) = match self.grain {
            Grain::Splits => (most_effort, most_files),
            Grain::Files => (most_effort, most_files.min(foreign_share)),
            Grain::OneTask(_) => (u64::MAX, usize::MAX),
        };
        let (mut batches, mut load) = (Vec::<Range<usize>>::new(), 0);
        for (index, file) in self.inputs.iter().enumerate().filter(|(_, it)| it.split.is_none()) {
            load += effort(file);
            match batches.last_mut().filter(|last| last.end == index && last.len() < most_files) {
                Some(last) if load <= most_effort => last.end += 1,
                _ => {
                    batches.push(index..index + 1);
                    load = effort(file);
                }
            }
        }
        batches
    }

    /// As it would be typed.
    pub fn pipeline(&self) -> String {
        let typed = |words: &[String]| shlex::try_join(words.iter().map(String::as_str));
        let text = |(command, _): &(Command, Setting)| match command {
            Command::Ours(words) => typed(words).unwrap_or_default(),
            Command::Foreign(foreign) => foreign.text.clone(),
        };
        Vec::from_iter(self.stages.iter().map(text)).join(" | ")
    }
}

/// About how many bytes of plain text would take as long to read.
pub fn effort(file: &InputFile) -> u64 {
    (file.size * if is_named_as_packed(&file.name) { 8 } else { 1 }).max(1 << 10)
}

/// Refuses a `--map` that is known to give something else than JSON.
fn check_gives_json(output: &Schema) -> Result<()> {
    let is_jsonl = output.form.as_ref().is_some_and(|form| form.dialect == Dialect::Jsonl);
    if is_jsonl || matches!(output.format, Format::Json | Format::Unknown) {
        return Ok(());
    }
    Error::refusal(
        "tables are made of JSON Lines",
        "end --map with xml2json, or give its last tool --dialect jsonl",
    )
}
