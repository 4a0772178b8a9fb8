//! What the client tells the tasks of a Hadoop job, and the counters by which they answer.

use howdah_record::Format;
use serde::{Deserialize, Serialize};

use crate::part::PART_PREFIX;
use crate::{InputFile, Location, Phase};

pub const ASSIGNMENT_FILE: &str = "assignment.json";
/// Counters besides the stages' own.
pub const COVERAGE: &str = "coverage";
pub const REPORTS: &str = "reports";
pub const PART_BYTES: &str = "part bytes";
/// After a phase's name: the sums of the lines that it sent into a shuffle, and got from one.
pub const SENT: &str = "sent";
pub const GOT: &str = "got";
/// The exit code of a task that could not say what had gone wrong.
pub const MUTE_TASK: i32 = 5;

/// What the tasks of one Hadoop job are to do.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// `None` if the mapper only copies.
    pub map: Option<Phase>,
    pub reduce: Option<Phase>,
    /// Those that Hadoop reads for the map, each with its index among all the inputs.
    pub split_files: Vec<(usize, InputFile)>,
    /// Which of the map's jobs this is, from 0.
    pub pass: usize,
    pub feeds_another_job: bool,
    /// Of its shuffle, if it has one.
    pub key_fields: usize,
    /// What the names of its parts start with.
    pub part_prefix: String,
    /// The client needs to hear of each part and each input file.
    pub is_itemised: bool,
    /// The job's own folder, for its output and its reports.
    pub folder: Location,
    /// The user's `-D`.
    pub settings: Vec<String>,
}

/// The files that one task fetches itself. They are its line of the job's input.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    /// The index of the first among all the inputs.
    pub first: usize,
    pub files: Vec<InputFile>,
}

impl Assignment {
    pub fn last(&self) -> &Phase {
        self.reduce.as_ref().or(self.map.as_ref()).expect("a job has a phase")
    }

    pub fn part_name(&self, task: u64) -> String {
        let pass = if self.pass == 0 { String::new() } else { format!("{}-", self.pass) };
        format!("{}{pass}{task:05}{}", self.part_prefix, self.last().extension())
    }

    /// Tasks write their parts themselves where Hadoop would change a CR or a leading U+FEFF in
    /// them, throw away the count of 0 from a reducer with no input, or give a part another name than
    /// it needs. On a mounted file system that is also much the cheaper way.
    pub fn has_own_parts(&self) -> bool {
        let is_plain = self.last().ends_with_ours() && self.last().output().format != Format::Csv;
        let has_usual_name = self.part_prefix == PART_PREFIX && self.last().extension().is_empty();
        let has_usual_name = has_usual_name && self.pass == 0 && !self.last().is_partitioned();
        !is_plain || !has_usual_name || self.feeds_another_job || !self.folder.is_remote()
    }
}
