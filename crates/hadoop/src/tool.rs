//! A tool's view: at a prompt, in one of the driver's tasks, or in a hand-written Hadoop job.

mod by_hand;
mod framing;
mod guess;
mod piece;

use std::env;
use std::path::{Path, PathBuf};

pub use by_hand::HandSplit;
pub use guess::guess;
use howdah_record::{Error, Result};
pub use piece::{Coverage, open_piece};

use crate::protocol::{
    self, ASSIGNMENT_FILE, Assignment, FOLDER_VARIABLE, Incoming, Note, Piece, Role, STAGE_VARIABLE,
};
use crate::{numeric_setting, setting};

pub enum Host {
    Prompt,
    Driver(Box<DriverTask>),
    ByHand(Role),
}

pub struct DriverTask {
    pub assignment: Assignment,
    /// `None` for a tool inside a script or a compound command.
    pub stage: Option<usize>,
    folder: PathBuf,
}

impl DriverTask {
    pub fn piece(&self) -> Option<&Piece> {
        self.assignment.piece.as_ref().filter(|_| self.stage == Some(0))
    }

    /// A file of this process that the driver will collect.
    pub fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", std::process::id()))
    }

    pub fn leave(&self, note: &Note) -> Result<()> {
        protocol::save(&self.file("note"), note)
    }
}

impl Host {
    pub fn detect() -> Result<Self> {
        if let Some(folder) = env::var_os(FOLDER_VARIABLE) {
            let assignment = protocol::load(&Path::new(&folder).join(ASSIGNMENT_FILE))?;
            let stage = env::var(STAGE_VARIABLE).ok().and_then(|stage| stage.parse().ok());
            return Ok(Self::Driver(Box::new(DriverTask {
                assignment,
                stage,
                folder: folder.into(),
            })));
        }
        Ok(match setting("mapreduce.task.ismap").as_deref() {
            Some("false") => Self::ByHand(Role::Reduce),
            None if setting("mapreduce.map.input.file")
                .or(setting("mapreduce.task.id"))
                .is_none() =>
            {
                Self::Prompt
            }
            _ => Self::ByHand(Role::Map),
        })
    }

    pub fn role(&self) -> Role {
        match self {
            Self::Prompt => Role::Whole,
            Self::Driver(task) => task.assignment.role,
            Self::ByHand(role) => *role,
        }
    }

    pub fn is_on_hadoop(&self) -> bool {
        matches!(self, Self::ByHand(_))
            || self.task().is_some_and(|task| task.assignment.is_on_hadoop)
    }

    pub fn task(&self) -> Option<&DriverTask> {
        if let Self::Driver(task) = self { Some(task) } else { None }
    }

    pub fn incoming(&self) -> Incoming {
        self.task()
            .and_then(|task| task.assignment.incoming.get(task.stage?))
            .cloned()
            .unwrap_or_default()
    }

    /// Refuses, inside a task, an option that needs the whole input.
    pub fn require_whole_input(&self, option: &str, advice: &str) -> Result<()> {
        if self.role() == Role::Whole {
            return Ok(());
        }
        Err(Error::usage(format!(
            "{option} needs the whole input, but a task sees only a part; {advice}"
        )))
    }

    /// How many leading fields decide which reducer gets a row, or 0 if one gets all.
    pub fn partition_fields(&self) -> usize {
        if self.role() != Role::Reduce || !self.is_on_hadoop() || reducers() == 1 {
            return 0;
        }
        let key_fields = numeric_setting("stream.num.map.output.key.fields").unwrap_or(1) as usize;
        let is_by_fields = setting("mapred.partitioner.class")
            .is_some_and(|class| class.ends_with("KeyFieldBasedPartitioner"));
        let options = setting("mapreduce.partition.keypartitioner.options")
            .filter(|_| is_by_fields)
            .unwrap_or_default();
        let last_field = |range: &str| {
            let last = range
                .split_once(',')
                .and_then(|(_, last)| last.split(|c: char| !c.is_ascii_digit()).next());
            last.and_then(|last| last.parse().ok()).unwrap_or(key_fields)
        };
        options.split("-k").skip(1).map(last_field).max().unwrap_or(key_fields).min(key_fields)
    }

    /// Refuses a job that would not bring all the rows of a key to this tool.
    pub fn require_shuffle(&self, key_fields: usize) -> Result<()> {
        if self.role() == Role::Map {
            return Err(Error::usage("this reads sorted rows, so it belongs in the reducer"));
        }
        if self.partition_fields() <= key_fields {
            return Ok(());
        }
        Err(Error::usage(format!(
            "this job sends the rows of one key to different reducers; it needs \
             -D stream.num.map.output.key.fields={} \
             -D mapreduce.partition.keypartitioner.options=-k1,{key_fields} \
             -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
            key_fields + 1
        )))
    }
}

fn reducers() -> u64 {
    numeric_setting("mapreduce.job.reduces").unwrap_or(1)
}
