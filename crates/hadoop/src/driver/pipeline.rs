//! Checks a pipeline before anything runs, and follows the column names through it.

use std::process::{Command, Stdio};

use bstr::ByteSlice;
use howdah_record::{Error, Result, columns, quote};

use super::launch::Launch;
use super::step::{Stage, Step};
use super::{TOOLS, shell, storage};
use crate::codec::Codec;
use crate::protocol::{Description, Format, Incoming, InputFile, Note, Order, Piece, Role};

/// Hands a foreign command the bytes of whole files.
pub const FEED: &str = "howdah-job feed";

/// Foreign commands that only pick or reorder rows.
const KEEP_COLUMNS: [&str; 7] = ["cat", "grep", "head", "shuf", "sort", "tac", "tail"];

impl Step {
    /// Adds the stages of `pipeline`.
    pub fn append(&mut self, pipeline: &str) -> Result<()> {
        let syntax = Command::new("bash")
            .args(["-n", "-c", pipeline])
            .output()
            .map_err(Error::io("bash"))?;
        if !syntax.status.success() || pipeline.trim().is_empty() {
            let cause = syntax.stderr.lines().next().unwrap_or(b"it is empty").to_str_lossy();
            return Err(Error::usage(format!(
                "{} is not a shell pipeline: {cause}",
                quote(pipeline)
            )));
        }
        let is_machines_own =
            |name: &&str| ["PATH", "HOME", "PWD", "TMPDIR", "USER"].contains(name);
        for name in
            shell::variables(pipeline).filter(|name| !name.is_empty() && !is_machines_own(name))
        {
            self.environment.extend(std::env::var(name).ok().map(|value| (name.into(), value)));
        }
        match shell::stages(pipeline) {
            Some(stages) => stages.into_iter().try_for_each(|stage| self.add_stage(stage))?,
            None => self.add_foreign(format!("(\n{pipeline}\n)")),
        }
        Ok(())
    }

    /// Names what the last stage writes, for one that cannot say so itself.
    pub fn name_columns(&mut self, names: Vec<String>) -> Result<()> {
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

    fn add_stage(&mut self, text: &str) -> Result<()> {
        let command = shell::command(text);
        let name = command.rsplit('/').next().unwrap_or(command);
        if TOOLS.contains(&name) {
            return self.add_tool(name, text);
        }
        self.check_foreign(command)?;
        let columns = self.output.columns.take().filter(|_| KEEP_COLUMNS.contains(&command));
        self.add_foreign(text.into());
        self.output.columns = columns;
        Ok(())
    }

    fn add_foreign(&mut self, text: String) {
        if self.stages.is_empty() && !self.inputs.is_empty() {
            self.stages.push(Stage {
                text: FEED.into(),
                tool: Some("howdah-job".into()),
                incoming: Incoming::default(),
            });
        }
        self.stages.push(Stage { text, tool: None, incoming: Incoming::default() });
        self.output = Description { root: self.output.root.take(), ..Description::default() };
    }

    fn check_foreign(&self, command: &str) -> Result<()> {
        let reads_splits =
            self.role == Role::Map && self.stages.first().is_some_and(|first| first.text != FEED);
        if reads_splits && ["head", "tail", "uniq", "wc"].contains(&command) {
            return Err(Error::usage(format!(
                "{command} would run once for each split; move it to --finish"
            )));
        }
        if !command.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
            return Ok(());
        }
        if self.bash(&format!("command -v -- {command}")).stdout(Stdio::null()).status()?.success()
        {
            return Ok(());
        }
        let tools = TOOLS.map(String::from);
        let advice = columns::closest(command, &tools)
            .map_or("ship a script of yours with --file".into(), |tool| {
                format!("did you mean {tool}?")
            });
        Err(Error::usage(format!("no command {}; {advice}", quote(command))))
    }

    fn add_tool(&mut self, name: &str, text: &str) -> Result<()> {
        let is_ours = self.output.format != Format::Other || self.role == Role::Reduce;
        let incoming = Incoming { columns: self.output.columns.take(), is_ours, header: None };
        self.stages.push(Stage { text: text.into(), tool: Some(name.into()), incoming });
        let last = self.stages.len() - 1;
        let mut description = self.ask(last, Order::Describe, None)?.description;
        if description.needs_header && last == 0 {
            for file in self
                .files()
                .filter(|file| file.size > 0 && Codec::of(&file.name) != Codec::Other)
                .take(10)
            {
                if description.header.is_none() {
                    description = self.ask(last, Order::Describe, Some(file))?.description;
                }
            }
            self.stages[last].incoming.header = description.header.clone();
        }
        self.output = description;
        Ok(())
    }

    /// Runs one of our stages alone, for its answer, with `file` as its input.
    pub(super) fn ask(&self, stage: usize, order: Order, file: Option<&InputFile>) -> Result<Note> {
        let (stdin, _download) = match file {
            Some(file) => {
                storage::open(&file.location, 0).map(|(stdin, download)| (stdin, Some(download)))?
            }
            None => (Stdio::null(), None),
        };
        let piece =
            file.map(|file| Piece { file: file.clone(), bytes: 0..file.size, delimiter: None });
        let launch = Launch::new(self, order, piece, false)?;
        let output = launch
            .command(self, &self.stage_command(stage))
            .stdin(stdin)
            .stdout(Stdio::null())
            .output()?;
        let tool = self.stages[stage].tool.as_deref().unwrap_or_default();
        match launch.notes()?.pop() {
            Some(Note { error: Some(error), .. }) => Err(error.at(tool)),
            Some(note) => Ok(note),
            // The argument parser has explained, in several lines.
            None => {
                let complaint = output.stderr.to_str_lossy();
                let lines = complaint.lines().map(str::trim).take_while(|line| {
                    !line.starts_with("Usage:") && !line.starts_with("For more")
                });
                let cause = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
                Err(Error::usage(format!(
                    "{tool}: {}; see {tool} --help",
                    cause.trim_start_matches("error: ")
                )))
            }
        }
    }

    /// Refuses to put the output to a use that its format does not suit.
    pub fn require_format(&self, wanted: Format, option: &str) -> Result<()> {
        if [wanted, Format::Other].contains(&self.output.format) {
            return Ok(());
        }
        let (what, tool) = if wanted == Format::Xml {
            ("XML nodes", "xmlwrap")
        } else {
            ("rows", "json2tsv or csv2tsv")
        };
        Err(Error::usage(format!("{option} needs {what}; end the pipeline with {tool}")))
    }
}
