//! One pipeline of a job: a map, a reduce or the finish. Every task of a phase runs all its stages.

use std::fmt;
use std::path::PathBuf;

use howdah_record::{Error, Format, Result, Schema, Tolerance, columns};
use howdah_tools::{Recipe, Setting, SideFile};
use howdah_write::Dialect;
use serde::{Deserialize, Serialize};

use crate::commands::Command;
use crate::foreign::Foreign;
use crate::storage::InputFile;
use crate::survey::FirstRows;

#[derive(Clone, Serialize, Deserialize)]
pub struct Phase {
    pub name: String,
    pub grain: Grain,
    /// Empty unless it is a map.
    pub inputs: Vec<InputFile>,
    pub stages: Vec<Planned>,
    /// Of the last stage so far.
    pub output: Schema,
    /// What its stages have in common.
    pub setting: Setting,
    #[serde(skip)]
    pub first_rows: FirstRows,
}

/// How the input is divided between tasks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grain {
    /// Large files are split, and small ones share a task.
    Splits,
    /// A task for each file.
    Files,
    /// One task reads all the files in order, for this reason.
    OneTask(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Planned {
    Ours(Box<Ours>),
    Foreign(Foreign),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ours {
    pub recipe: Recipe,
    pub setting: Setting,
    /// Its own limit and the driver's, together.
    pub tolerance: Tolerance,
    /// As its flags name it.
    pub side_file: Option<PathBuf>,
}

impl Phase {
    pub fn new(name: &str, setting: Setting, input: Schema) -> Self {
        let (inputs, stages, first_rows) = Default::default();
        Self {
            name: name.into(),
            grain: Grain::Splits,
            inputs,
            stages,
            output: input,
            setting,
            first_rows,
        }
    }

    pub fn push_commands(&mut self, commands: &[Command]) -> Result<()> {
        commands.iter().try_for_each(|command| match command {
            Command::Ours(words) => self.push(Recipe::Tool(words.clone())),
            Command::Foreign(foreign) => self.push_foreign(foreign),
        })
    }

    fn push_foreign(&mut self, foreign: &Foreign) -> Result<()> {
        if !self.inputs.is_empty() && self.grain == Grain::Splits && foreign.surely_keeps_state() {
            let problem =
                format!("with --stateless, {} would run once for each split", foreign.program);
            return Err(Error::usage(problem).advise("move it to --finish"));
        }
        if !foreign.keeps_rows() {
            self.output.columns = None;
        }
        if !foreign.keeps_rows() || self.output.format != Format::Rows {
            self.output.format = Format::Unknown;
        }
        self.stages.push(Planned::Foreign(foreign.clone()));
        Ok(())
    }

    pub fn push(&mut self, recipe: Recipe) -> Result<()> {
        let first_rows =
            if self.stages.is_empty() { self.first_rows.clone() } else { FirstRows::default() };
        let (input, precedent) = (self.output.clone(), first_rows.precedent);
        let setting =
            Setting { input, precedent, side_file: SideFile::Unread, ..self.setting.clone() };
        let stage = recipe.stage(&setting)?;
        let refuse = |problem: &str, advice: &str| {
            Err(Error::usage(problem).advise(advice).in_tool(recipe.tool()))
        };
        if stage.files.iter().any(|file| file.as_os_str() != "-") {
            return refuse("the driver supplies this tool's input", "give it no FILE");
        }
        let (tolerance, side_file) = (stage.rules.tolerance, stage.side_file.clone());
        // Only the first stage can be told what the input's first rows were.
        let is_on_its_own =
            stage.heeds_first_rows && !self.stages.is_empty() && !self.inputs.is_empty();
        self.output = stage.describe()?;
        self.output.columns = first_rows.columns.or(self.output.columns.take());
        let has_unknown_order = self.output.format == Format::Rows && self.output.columns.is_none();
        match (&self.grain, &recipe) {
            (Grain::Splits, _) if is_on_its_own => {
                self.grain = Grain::OneTask(format!(
                    "{} goes by the first rows that it gets",
                    recipe.tool()
                ));
            }
            (Grain::Files, Recipe::Tool(_)) if is_on_its_own && has_unknown_order => {
                return refuse(
                    "the files could have their columns in different orders",
                    "name them with -f",
                );
            }
            _ => {}
        }
        self.stages.push(Planned::Ours(Box::new(Ours { recipe, setting, tolerance, side_file })));
        Ok(())
    }

    /// Names what the last stage writes, for one that cannot say so itself.
    pub fn name_columns(&mut self, names: Option<Vec<String>>) -> Result<()> {
        let Some(names) = names else { return Ok(()) };
        if let Some(own) = self.output.columns.as_ref().filter(|own| own.len() != names.len()) {
            let (given, listed) = (names.len(), columns::some_of(own));
            return Err(Error::usage(format!(
                "{given} names are given for the {} columns {listed}",
                own.len()
            )));
        }
        self.output.columns = Some(names);
        Ok(())
    }

    /// Refuses to put the output to a use that its format does not suit.
    pub fn require(&self, wanted: Format, option: &str) -> Result<()> {
        if [wanted, Format::Unknown].contains(&self.output.format) {
            return Ok(());
        }
        let (what, tool) = if wanted == Format::Nodes {
            ("XML nodes", "xmlwrap")
        } else {
            ("rows", "json2tsv or csv2tsv")
        };
        Err(Error::usage(format!("{option} needs {what}"))
            .advise(format!("end the pipeline with {tool}")))
    }

    /// Has the last stage write its rows in `dialect`, after adding one if that is not ours.
    pub fn end_in(&mut self, dialect: Option<Dialect>) -> Result<()> {
        if !matches!(self.stages.last(), Some(Planned::Ours(_))) {
            self.push(Recipe::Rows)?;
        }
        if let Some(Planned::Ours(last)) = self.stages.last_mut() {
            last.setting.dialect = dialect;
            self.output.format = last.recipe.stage(&last.setting)?.describe()?.format;
        }
        Ok(())
    }

    /// Our stages, each with its index.
    pub fn ours(&self) -> impl DoubleEndedIterator<Item = (usize, &Ours)> {
        self.stages.iter().enumerate().filter_map(|(index, stage)| match stage {
            Planned::Ours(ours) => Some((index, &**ours)),
            Planned::Foreign(_) => None,
        })
    }

    pub fn has_foreign(&self) -> bool {
        self.ours().count() < self.stages.len()
    }

    /// Whether the output is lines that Hadoop passes on unchanged: it takes a CR for a line break.
    pub fn writes_plain_lines(&self) -> bool {
        matches!(self.stages.last(), Some(Planned::Ours(_))) && self.output.format != Format::Csv
    }

    pub fn input_bytes(&self) -> u64 {
        self.inputs.iter().map(|file| file.size).sum()
    }

    /// The files that are not split, as the indexes that each task reads. Only neighbours share
    /// a task, so that the parts keep the order of the input.
    pub fn batches(&self, split_size: u64) -> Vec<Vec<usize>> {
        let mut batches: Vec<Vec<usize>> = Vec::new();
        let mut room: Option<u64> = None;
        for (index, file) in self.inputs.iter().enumerate() {
            let left = room.and_then(|room| room.checked_sub(file.effort()));
            room = match (&self.grain, batches.last_mut()) {
                _ if file.split.is_some() => None,
                (Grain::OneTask(_), Some(batch)) => {
                    batch.push(index);
                    None
                }
                (Grain::Splits, Some(batch)) if left.is_some() => {
                    batch.push(index);
                    left
                }
                _ => {
                    batches.push(vec![index]);
                    split_size.checked_sub(file.effort())
                }
            };
        }
        batches
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |stage: &Planned| match stage {
            Planned::Ours(ours) => ours.recipe.to_string(),
            Planned::Foreign(foreign) => foreign.text.clone(),
        };
        f.write_str(&self.stages.iter().map(text).collect::<Vec<_>>().join(" | "))
    }
}
