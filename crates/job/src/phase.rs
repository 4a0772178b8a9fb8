//! One pipeline of a job: a map, a reduce or the finish. Each of its tasks runs all its stages.

use std::path::{Path, PathBuf};

use howdah_record::codec::Codec;
use howdah_record::{Error, Format, Result, Schema, columns};
use howdah_tools::{Setting, SideFile, Stage};
use serde::{Deserialize, Serialize};

use crate::InputFile;
use crate::foreign::Foreign;

/// Foreign commands that only pick or reorder rows, and some that surely keep state.
const KEEP_ROWS: [&str; 7] = ["cat", "grep", "head", "shuf", "sort", "tac", "tail"];
const KEEP_STATE: [&str; 4] = ["head", "tail", "uniq", "wc"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Phase {
    pub name: String,
    pub grain: Grain,
    /// Empty unless it is a map.
    pub inputs: Vec<InputFile>,
    pub stages: Vec<(Command, Setting)>,
    /// For the stage that would come next, so its `input` is what the phase writes.
    pub next: Setting,
    /// The first stage's columns, if the first rows of the input name them.
    pub first_columns: Option<Vec<String>>,
}

/// How the input is divided between tasks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grain {
    /// Large files are split, and small ones share a task.
    #[default]
    Splits,
    /// A task for each file.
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

impl Phase {
    pub fn output(&self) -> &Schema {
        &self.next.input
    }

    pub fn push(&mut self, command: Command) -> Result<()> {
        let setting = self.next.clone();
        self.next.input = match &command {
            Command::Ours(words) => self.admit_ours(words)?,
            Command::Foreign(foreign) => self.admit_foreign(&foreign.program)?,
        };
        // Only the first stage can be told what the input's first rows were.
        self.next.precedent = None;
        self.stages.push((command, setting));
        Ok(())
    }

    fn admit_foreign(&self, program: &str) -> Result<Schema> {
        if !self.inputs.is_empty() && self.grain == Grain::Splits && KEEP_STATE.contains(&program) {
            let problem = format!("with --stateless, {program} would run once for each split");
            return Err(Error::usage(problem).advise("move it to --finish"));
        }
        let (Schema { format, columns, root }, keeps) =
            (self.output().clone(), KEEP_ROWS.contains(&program));
        let format = if keeps && format == Format::Rows { format } else { Format::Unknown };
        Ok(Schema { format, columns: columns.filter(|_| keeps), root })
    }

    fn admit_ours(&mut self, words: &[String]) -> Result<Schema> {
        let stage = howdah_tools::stage(words, &self.next)?;
        let tool = stage.tool;
        let refuse = |problem, advice| Err(Error::usage(problem).advise(advice).in_tool(tool));
        if stage.files.iter().any(|file| file.as_os_str() != "-") {
            return refuse("the driver supplies this tool's input", "give it no FILE");
        }
        let learns_alone =
            stage.heeds_first_rows && !self.stages.is_empty() && !self.inputs.is_empty();
        let mut output = stage.describe()?;
        output.columns = self.first_columns.take().or(output.columns);
        if learns_alone && self.grain == Grain::Splits {
            self.grain = Grain::OneTask(format!("{tool} goes by the first rows that it gets"));
        } else if self.grain == Grain::Files && tool == "csv2tsv" && output.columns.is_none() {
            return refuse("the files could have their columns in any order", "name them with -f");
        }
        Ok(output)
    }

    /// Names what the last stage writes, for one that cannot say so itself.
    pub fn name_columns(&mut self, names: Option<Vec<String>>) -> Result<()> {
        match (&self.output().columns, names) {
            (Some(own), Some(names)) if own.len() != names.len() => {
                let (given, width, own) = (names.len(), own.len(), columns::some_of(own));
                return Err(Error::usage(format!(
                    "{given} names are given for the {width} columns {own}"
                )));
            }
            (own, names) => self.next.input.columns = names.or(own.clone()),
        }
        Ok(())
    }

    /// Refuses to put the output to a use that its format does not suit.
    pub fn require(&self, wanted: Format, option: &str) -> Result<()> {
        let (what, tool) = match wanted {
            _ if [wanted, Format::Unknown].contains(&self.output().format) => return Ok(()),
            Format::Nodes => ("XML nodes", "xmlwrap"),
            _ => ("rows", "json2tsv or csv2tsv"),
        };
        let error = Error::usage(format!("{option} needs {what}"));
        Err(error.advise(format!("end the pipeline with {tool}")))
    }

    pub fn foreign(&self, index: usize) -> Option<&Foreign> {
        if let (Command::Foreign(foreign), _) = self.stages.get(index)? {
            Some(foreign)
        } else {
            None
        }
    }

    pub fn has_foreign(&self) -> bool {
        (0..self.stages.len()).any(|index| self.foreign(index).is_some())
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

    /// What messages call the input of a phase that reads no files.
    pub fn input_name(&self) -> String {
        format!("the input of the {}", self.name)
    }

    pub fn input_bytes(&self) -> u64 {
        self.inputs.iter().map(|file| file.size).sum()
    }

    /// The files that are not split, as the indexes that each task reads. Only neighbours share
    /// a task, so that the parts keep the order of the input.
    pub fn batches(&self, split_size: u64) -> Vec<Vec<usize>> {
        let (mut batches, mut load): (Vec<Vec<usize>>, u64) = (Vec::new(), 0);
        for (index, file) in self.inputs.iter().enumerate().filter(|(_, file)| file.split.is_none())
        {
            load += effort(file);
            let fits = matches!(self.grain, Grain::OneTask(_))
                || (self.grain == Grain::Splits && load <= split_size);
            match batches.last_mut().filter(|batch| fits && batch.last() == Some(&(index - 1))) {
                Some(batch) => batch.push(index),
                None => (load, _) = (effort(file), batches.push(vec![index])),
            }
        }
        batches
    }

    /// As it would be typed.
    pub fn pipeline(&self) -> String {
        let text = |(command, _): &(Command, Setting)| match command {
            Command::Ours(words) => {
                shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default()
            }
            Command::Foreign(foreign) => foreign.text.clone(),
        };
        Vec::from_iter(self.stages.iter().map(text)).join(" | ")
    }
}

/// About how many bytes of plain text would take as long to read.
pub fn effort(file: &InputFile) -> u64 {
    file.size * if Codec::by_name(&file.name) == Codec::Plain { 1 } else { 8 }
}
