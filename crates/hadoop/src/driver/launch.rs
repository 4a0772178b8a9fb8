//! Starts a step's commands, with their assignment, and collects their notes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use howdah_record::{Error, Result};
use tempfile::TempDir;

use super::step::Step;
use crate::protocol::{
    self, ASSIGNMENT_FILE, Assignment, FOLDER_VARIABLE, Note, Order, Piece, STAGE_VARIABLE,
};

/// The folder through which one run of a pipeline talks to us.
pub struct Launch {
    folder: TempDir,
}

impl Launch {
    pub fn new(
        step: &Step,
        order: Order,
        piece: Option<Piece>,
        is_on_hadoop: bool,
    ) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("howdah-")
            .tempdir()
            .map_err(Error::io("cannot make a temporary folder"))?;
        let incoming = step.stages.iter().map(|stage| stage.incoming.clone()).collect();
        let assignment = Assignment {
            order,
            role: step.role,
            piece,
            incoming,
            max_bad: step.max_bad,
            root: step.root.clone(),
            is_on_hadoop,
        };
        protocol::save(&folder.path().join(ASSIGNMENT_FILE), &assignment)?;
        Ok(Self { folder })
    }

    pub fn command(&self, step: &Step, script: &str) -> Command {
        let mut command = step.bash(script);
        command.env(FOLDER_VARIABLE, self.folder.path());
        command
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn files(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let paths: Vec<_> = fs::read_dir(&self.folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<_>>()?;
        Ok(paths
            .into_iter()
            .filter(|path| path.extension().is_some_and(|found| found == extension))
            .collect())
    }

    /// In the order of their stages.
    pub fn notes(&self) -> Result<Vec<Note>> {
        let mut notes: Vec<Note> =
            self.files("note")?.iter().map(|path| protocol::load(path)).collect::<Result<_>>()?;
        notes.sort_by_key(|note| note.stage.unwrap_or(usize::MAX));
        Ok(notes)
    }
}

impl Step {
    pub(super) fn bash(&self, script: &str) -> Command {
        let (files, tools) = (self.folder.join("files"), self.folder.join("bin"));
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(
            [tools, files.clone()].into_iter().chain(std::env::split_paths(&inherited)),
        );
        let mut command = Command::new("bash");
        command
            .args(["-o", "pipefail", "-c", script])
            .envs(&self.environment)
            .env("HOWDAH_FOLDER", &self.folder);
        command.env("PATH", path.unwrap_or(inherited));
        if files.is_dir() {
            command.current_dir(files);
        }
        command
    }

    pub(super) fn stage_command(&self, index: usize) -> String {
        let stage = &self.stages[index];
        if stage.tool.is_some() {
            format!("{STAGE_VARIABLE}={index} {}", stage.text)
        } else {
            stage.text.clone()
        }
    }
}
