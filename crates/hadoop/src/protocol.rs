//! How the driver and the tools of a pipeline talk: through files in a folder of their own.
//!
//! `HOWDAH_TASK` names the folder, and `HOWDAH_STAGE` gives a tool its place in the pipeline.
//! The driver leaves an [`Assignment`] there, and each tool a [`Note`].

use std::fs::{self, File};
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;

use clap::ValueEnum;
use howdah_record::{Context, Error, Finding, Result, Tally};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const FOLDER_VARIABLE: &str = "HOWDAH_TASK";
pub const STAGE_VARIABLE: &str = "HOWDAH_STAGE";
pub const ASSIGNMENT_FILE: &str = "assignment";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
pub enum Role {
    /// Sees one split.
    Map,
    /// Sees some of the keys, sorted.
    Reduce,
    /// Sees all the input.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    Run,
    /// Check the flags and name the columns, reading the header if there is a piece.
    Describe,
    /// Say how the file of the piece can be split.
    Guess,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub order: Order,
    pub role: Role,
    /// What the first stage reads.
    pub piece: Option<Piece>,
    /// By stage.
    pub incoming: Vec<Incoming>,
    /// The driver's own `--skip-bad` and `--max-bad`.
    pub max_bad: Option<u64>,
    /// What the driver will put round the output.
    pub root: Option<String>,
    pub is_on_hadoop: bool,
}

/// What the driver knows of the table that a stage reads.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Incoming {
    pub columns: Option<Vec<String>>,
    /// One of our tools wrote it.
    pub is_ours: bool,
    /// The first file's header, so that all tasks agree on the columns.
    pub header: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    /// As the user knows it.
    pub name: String,
    /// Where the engine reads it.
    pub location: String,
    pub size: u64,
    /// `None` if it is read in one task.
    pub split: Option<Split>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    pub context: Context,
    pub has_bom: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    pub file: InputFile,
    pub bytes: Range<u64>,
    /// Set if Hadoop sends the bytes, as the chunks between occurrences of this.
    pub delimiter: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guess {
    /// Good for keeping Hadoop's chunks small, even where the file cannot be split.
    pub delimiter: String,
    /// Or why not.
    pub split: std::result::Result<Split, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
pub enum Format {
    Tsv,
    /// Lines that the next stage of a join or a grouping must read.
    Shuffle,
    /// A whole document, or rows in a form that our tools do not read back.
    Final,
    Json,
    Xml,
    /// Its quotes may hold line breaks, which Hadoop would change.
    Csv,
    /// Not ours to interpret, and perhaps with line breaks that Hadoop would change.
    #[default]
    Other,
}

/// What a tool says of its output.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Description {
    pub format: Format,
    pub columns: Option<Vec<String>>,
    pub header: Option<Vec<String>>,
    /// It reads a header, against which its flags can be checked.
    pub needs_header: bool,
    /// The root that its nodes need.
    pub root: Option<String>,
    /// How many leading fields of its rows must meet in one reducer.
    pub key_fields: usize,
}

/// What a tool has to say when it ends.
#[derive(Default, Serialize, Deserialize)]
pub struct Note {
    pub tool: String,
    pub stage: Option<usize>,
    pub description: Description,
    pub guess: Option<Guess>,
    pub tally: Tally,
    pub max_bad: Option<u64>,
    pub written: u64,
    pub changed: u64,
    pub findings: Vec<Finding>,
    pub error: Option<Error>,
    /// The bytes of the file that the task answers for.
    pub covered: Option<Range<u64>>,
    pub open_end: Option<OpenEnd>,
}

/// How a task ended that cannot know whether its file goes on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OpenEnd {
    pub may_go_on: bool,
    pub may_end: bool,
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let file = File::open(path).map_err(Error::io(path.display()))?;
    Ok(serde_json::from_reader(BufReader::new(file))?)
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    fs::write(path, serde_json::to_vec(value)?).map_err(Error::io(path.display()))
}
