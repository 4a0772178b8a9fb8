//! One pipeline of a job, with its input. It lives in a file between the driver's calls, and
//! travels to the cluster in a folder with the tools (`bin`) and the user's files (`files`).

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use howdah_record::{Error, Result};
use serde::{Deserialize, Serialize};

use super::storage::Listing;
use crate::protocol::{self, Description, Incoming, InputFile, Role};

#[derive(Serialize, Deserialize)]
pub struct Step {
    #[serde(skip)]
    pub name: String,
    pub role: Role,
    pub max_bad: Option<u64>,
    pub root: Option<String>,
    pub(super) inputs: Vec<Planned>,
    pub(super) split_size: u64,
    pub(super) stages: Vec<Stage>,
    /// Of what the last stage writes.
    pub output: Description,
    /// The variables that the pipeline expands, which a cluster would lack.
    pub(super) environment: BTreeMap<String, String>,
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Planned {
    pub file: InputFile,
    /// `None` for a small file, which any delimiter will do for.
    pub delimiter: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stage {
    pub text: String,
    /// `None` for a foreign command.
    pub tool: Option<String>,
    pub incoming: Incoming,
}

impl Step {
    /// A step that reads the files of `paths`, or standard input if there are none.
    pub fn new(file: &Path, role: Role, paths: &[String]) -> Result<Self> {
        let listing = Listing::of(paths)?;
        Ok(Self {
            name: name_of(file),
            role,
            max_bad: None,
            root: None,
            inputs: listing
                .files
                .into_iter()
                .map(|file| Planned { file, delimiter: None })
                .collect(),
            split_size: u64::MAX,
            stages: Vec::new(),
            output: Description { columns: listing.columns, ..Description::default() },
            environment: BTreeMap::new(),
            folder: folder_of(file)?,
        })
    }

    pub fn load(file: &Path) -> Result<Self> {
        Ok(Self { name: name_of(file), folder: folder_of(file)?, ..protocol::load(file)? })
    }

    pub fn save(&self) -> Result<()> {
        protocol::save(&self.folder.join(format!("{}.json", self.name)), self)
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.inputs.iter().map(|planned| &planned.file)
    }

    pub fn input_bytes(&self) -> u64 {
        self.files().map(|file| file.size).sum()
    }

    pub fn pipeline(&self) -> String {
        self.stages.iter().map(|stage| &*stage.text).collect::<Vec<_>>().join(" | ")
    }

    /// The tools that a task needs. A foreign command might call any.
    pub fn tools(&self) -> Vec<&str> {
        let named: Option<Vec<_>> = self.stages.iter().map(|stage| stage.tool.as_deref()).collect();
        named.unwrap_or(super::TOOLS.into())
    }
}

fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn folder_of(file: &Path) -> Result<PathBuf> {
    let file = std::path::absolute(file).map_err(Error::io(file.display()))?;
    Ok(file.parent().unwrap_or(&file).into())
}
