//! `--to`: one local file and its rejects, which appear whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use howdah_record::files::TEMPORARY_PREFIX;
use howdah_record::{Error, Result};
use tempfile::{NamedTempFile, TempPath};

use crate::destination::{Target, imitate};

/// The rejects go first, so that whoever sees the result also sees them.
pub fn publish_files(
    [file, kept]: &[Target; 2],
    result: &Path,
    rejects: Option<&Path>,
) -> Result<()> {
    let rename = |staged: TempPath, Target { path, stamp, .. }: &Target| {
        if stamp.is_some() { staged.persist(path) } else { staged.persist_noclobber(path) }
    };
    let publish = || {
        let rejects = rejects.map(|rejects| stage(rejects, kept, file)).transpose()?;
        let result = stage(result, file, file)?;
        // Runs take turns from here. Where the file system has no locks, a new file is still safe.
        let _turn = File::open(file.path.with_file_name("")).inspect(|folder| _ = folder.lock());
        file.check_unchanged().and(kept.check_unchanged())?;
        match rejects {
            Some(rejects) => rename(rejects, kept)?,
            None if kept.stamp.is_some() => fs::remove_file(&kept.path)?,
            None => {}
        }
        io::Result::Ok(rename(result, file)?)
    };
    publish().map_err(Error::io(format!("cannot write {}", file.name)))
}

/// Brings a file beside its target, with the mode and owner of what it replaces, or of `model`.
fn stage(file: &Path, target: &Target, model: &Target) -> io::Result<TempPath> {
    if let Ok(old) = target.path.metadata().or(model.path.metadata()) {
        imitate(file, &old)?;
    }
    let staged = NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, target.path.with_file_name(""))?;
    // A rename cannot cross file systems.
    fs::rename(file, &staged).or_else(|_| fs::copy(file, &staged).map(drop))?;
    Ok(staged.into_temp_path())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    use howdah_record::Kind;

    use super::*;
    use crate::Options;
    use crate::destination::Destination;

    fn targets(path: &Path) -> [Target; 2] {
        let arguments = ["convert", "--input", "in", "--overwrite", "--to", path.to_str().unwrap()];
        Destination::new(&Options::parse(arguments.into_iter().map(Into::into)), "T")
            .unwrap()
            .files
            .unwrap()
    }

    fn publish(targets: &[Target; 2], text: &str) -> Result<()> {
        let [result, rejects] =
            ["result", "rejects"].map(|name| targets[0].path.with_file_name(name));
        fs::write(&result, text).and(fs::write(&rejects, text)).unwrap();
        publish_files(targets, &result, Some(&rejects))
    }

    #[test]
    fn of_two_runs_that_overlap_only_the_first_to_end_publishes() {
        let folder = tempfile::tempdir().unwrap();
        for text in ["where there was no file", "over an old one"] {
            let [first, second] = [(); 2].map(|()| targets(&folder.path().join("out")));
            assert_eq!(publish(&first, text), Ok(()));
            assert_eq!(publish(&second, "late").map_err(|error| error.kind), Err(Kind::Usage));
            assert_eq!(first.map(|target| fs::read_to_string(target.path).unwrap()), [text; 2]);
        }
    }

    #[test]
    fn a_link_is_followed_and_rejects_are_as_private_as_the_result() {
        let folder = tempfile::tempdir().unwrap();
        let [link, real, rejects] =
            ["link", "real", "link.rejects.jsonl"].map(|name| folder.path().join(name));
        fs::write(&real, "old")
            .and(fs::set_permissions(&real, PermissionsExt::from_mode(0o600)))
            .unwrap();
        symlink("real", &link).unwrap();
        publish(&targets(&link), "new").unwrap();
        assert!(link.is_symlink() && fs::read_to_string(&real).unwrap() == "new");
        assert_eq!([real, rejects].map(|path| path.metadata().unwrap().mode() & 0o777), [0o600; 2]);
    }
}
