//! All that a tool is told of where it runs, besides its own flags.

use howdah_hadoop::task;
use howdah_record::lines::Names;
use howdah_record::{Error, Precedent, Result, RowForm, Schema, Tolerance};
use serde::{Deserialize, Serialize};

use crate::SideFile;
use crate::flags::{self, NameFlags};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setting {
    pub host: Host,
    pub scope: Scope,
    pub input: Schema,
    /// From the job's first file.
    pub precedent: Option<Precedent>,
    /// The driver's own `--skip-bad` and `--max-bad`.
    pub tolerance: Tolerance,
    /// The root that the driver will put round the output.
    pub root: Option<String>,
    /// The form in which the driver wants the rows, and the names that it has for the columns.
    pub table: Option<(RowForm, Option<Vec<String>>)>,
    #[serde(skip)]
    pub side_file: SideFile,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Host {
    /// A shell, or the driver's `--finish`: the user's own machine.
    #[default]
    Client,
    /// One of the driver's tasks.
    Task,
    /// A task of a hand-written `hadoop jar` command.
    ByHand,
}

/// How much of the input the stage sees.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    #[default]
    Everything,
    Split,
    /// Some of the keys, sorted.
    Keys,
}

impl Setting {
    /// For a tool that is its own process.
    pub(crate) fn detect() -> Self {
        let scope = if task::is_reducer() { Scope::Keys } else { Scope::Split };
        let by_hand = Self { host: Host::ByHand, scope, ..Self::default() };
        if task::is_task() { by_hand } else { Self::default() }
    }

    /// The names of the columns of TSV input.
    pub(crate) fn names(&self, flags: &NameFlags) -> Names {
        if flags.has_header {
            return Names::Header(self.precedent.as_ref().and_then(Precedent::header));
        }
        let names = flags::names(&flags.columns).or_else(|| self.input.columns.clone());
        names.map_or(Names::None, Names::Given)
    }

    /// Refuses an option that needs the whole input, where the stage sees a part.
    pub(crate) fn require_everything(&self, option: &str, advice: &str) -> Result<()> {
        let problem = format!("{option} needs the whole input, but a task sees only a part");
        if self.scope == Scope::Everything { Ok(()) } else { Error::refusal(problem, advice) }
    }

    /// Refuses an option that writes files, where they could land on any node of a cluster.
    pub(crate) fn require_client(&self, option: &str, advice: &str) -> Result<()> {
        self.require_everything(option, advice)?;
        let problem = format!("{option} cannot be used in a task");
        if self.host == Host::Client { Ok(()) } else { Error::refusal(problem, advice) }
    }

    /// How many leading fields decide which reducer gets a row, or 0 if that is no concern.
    pub(crate) fn partition_fields(&self) -> usize {
        let is_reducer_by_hand = (self.host, self.scope) == (Host::ByHand, Scope::Keys);
        if is_reducer_by_hand { task::partition_fields() } else { 0 }
    }

    /// Refuses a job that would not bring all the rows of a key to this stage.
    pub(crate) fn require_shuffle(&self, key_fields: usize) -> Result<()> {
        if self.scope == Scope::Split {
            return Err(Error::usage("this reads sorted rows, so it belongs in the reducer"));
        }
        if self.partition_fields() <= key_fields {
            return Ok(());
        }
        let needed = howdah_hadoop::shuffle::shuffle_options(key_fields);
        let problem = "this job sends the rows of one key to different reducers";
        Error::refusal(problem, format!("it needs {needed}"))
    }
}
