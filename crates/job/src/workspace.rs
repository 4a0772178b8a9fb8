//! The folders of one run, and the one among them that every task needs.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use howdah_record::{Error, Kind, Result};
use howdah_tools::{Setting, SideFile, Stage};

use crate::cleanup::temporary_folder;
use crate::phase::{Phase, Planned};
use crate::storage::Storage;

/// In the shipped folder: what `--file` names.
pub const USERS_FILES: &str = "files";

pub struct Workspace {
    pub scratch: PathBuf,
    /// Where parts are written: on the destination's file system, so that publishing is renaming.
    pub landing: PathBuf,
    /// What a task needs besides its input. It travels to the cluster.
    pub shipped: PathBuf,
    pub storage: Storage,
}

impl Workspace {
    pub fn new(
        storage: Storage,
        landing_parent: Option<&Path>,
        users_files: &[PathBuf],
    ) -> Result<Self> {
        let scratch =
            temporary_folder(&env::temp_dir()).map_err(|error| error.advise("set TMPDIR"))?;
        let landing = temporary_folder(landing_parent.unwrap_or(&scratch))?;
        let shipped = scratch.join("ship");
        fs::create_dir(&shipped)?;
        for file in users_files {
            let flag = format!("--file {}", file.display());
            let real = file.canonicalize().map_err(Error::io(&flag))?;
            let link = shipped
                .join(USERS_FILES)
                .join(file.file_name().or(real.file_name()).unwrap_or_default());
            if link.exists() {
                return Err(Error::usage("another shipped file has that name").about(flag));
            }
            fs::create_dir_all(shipped.join(USERS_FILES)).and_then(|()| symlink(real, link))?;
        }
        Ok(Self { scratch, landing, shipped, storage })
    }

    /// Makes the files that a phase's flags name travel with it.
    pub fn ship_side_files(&self, phase: &Phase) -> Result<()> {
        for (index, ours) in phase.ours() {
            if let Some(named) = &ours.side_file {
                symlink(
                    find_side_file(named, &self.shipped)?,
                    side_file(phase, index, &self.shipped),
                )?;
            }
        }
        Ok(())
    }
}

/// Among the shipped files, or else in the current folder.
pub fn find_side_file(named: &Path, shipped: &Path) -> Result<PathBuf> {
    let places = [shipped.join(USERS_FILES).join(named), named.into()];
    let found =
        places.into_iter().find(|path| path.is_file()).and_then(|path| path.canonicalize().ok());
    found.ok_or_else(|| Error::new(Kind::Io, "no such file").in_file(&named.to_string_lossy()))
}

pub fn side_file(phase: &Phase, index: usize, shipped: &Path) -> PathBuf {
    shipped.join(format!("{}-{index}.side", phase.name))
}

/// Builds one of a phase's stages for real work.
pub fn stage_at(phase: &Phase, index: usize, shipped: &Path) -> Result<Stage> {
    let Planned::Ours(ours) = &phase.stages[index] else {
        unreachable!("only our stages are built")
    };
    let side_file = SideFile::At(side_file(phase, index, shipped));
    ours.recipe.stage(&Setting { side_file, ..ours.setting.clone() })
}
