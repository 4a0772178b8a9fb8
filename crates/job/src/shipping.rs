//! The user's files that travel with a job, in the folder that its tasks get.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use howdah_record::{Error, Result};

/// In the shipped folder: what `--file` names.
pub const USERS_FILES: &str = "files";

/// Among the shipped files, or else in the current folder.
pub fn find_side_file(named: &Path, shipped: &Path) -> Result<PathBuf> {
    let among_shipped = shipped.join(USERS_FILES).join(named).canonicalize();
    among_shipped.or(named.canonicalize()).map_err(Error::io(named.display()))
}

/// Links the files of `--file` into the shipped folder.
pub fn ship_users_files(files: &[PathBuf], shipped: &Path) -> Result<()> {
    let folder = shipped.join(USERS_FILES);
    fs::create_dir_all(&folder)?;
    for file in files {
        let flag = format!("--file {}", file.display());
        let real = file.canonicalize().map_err(Error::io(&flag))?;
        let link = folder.join(file.file_name().or(real.file_name()).unwrap_or_default());
        let twice =
            Error::usage("another shipped file has that name").about(flag).advise("rename one");
        if link.exists() { Err(twice) } else { Ok(symlink(real, link)?) }?;
    }
    Ok(())
}
