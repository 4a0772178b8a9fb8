//! From an engine's parts to the user's destinations, which appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use howdah_record::{Error, Format, Kind, Output, Result, tsv};
use howdah_tools::flags::TableFlags;
use howdah_write::{Dialect, HiveData, check_document, hive_table};
use tempfile::TempPath;

use crate::audit::Summary;
use crate::cluster::make_remote_folder;
use crate::destination::{Destination, Target, resolved, shown};
use crate::pattern::COLUMNS_FILE;
use crate::plan::Plan;
use crate::storage::Location;
use crate::workspace::Workspace;
use crate::{Script, cleanup, say};

const REJECTS_FILE: &str = "_rejects.jsonl";

pub enum Parts {
    Local(Vec<PathBuf>),
    /// A folder in the job's staging, named by the timestamp.
    Remote(String),
}

impl Parts {
    pub fn fetch(&self, space: &Workspace) -> Result<Vec<PathBuf>> {
        match self {
            Self::Local(parts) => Ok(parts.clone()),
            Self::Remote(uri) => {
                space.storage.fetch(&Location::parse(uri), "part-*", &space.landing)
            }
        }
    }
}

pub struct Publisher<'a> {
    pub plan: &'a Plan,
    pub table: TableFlags,
    pub script: &'a Script,
    pub space: &'a Workspace,
    pub destination: &'a Destination,
    pub summary: &'a Summary,
}

/// Makes one file of `head`, the parts and `tail`. The parts are used up, so little room is needed.
pub fn concatenate(head: &[u8], parts: &[PathBuf], tail: &[u8], path: PathBuf) -> Result<PathBuf> {
    let join = || {
        let rest = match parts {
            [first, rest @ ..] if head.is_empty() && fs::rename(first, &path).is_ok() => rest,
            _ => fs::write(&path, head).map(|()| parts)?,
        };
        // Not in append mode, in which the kernel would not do the copying.
        let mut file = File::options().write(true).open(&path)?;
        io::Seek::seek(&mut file, io::SeekFrom::End(0))?;
        for part in rest {
            io::copy(&mut File::open(part)?, &mut file).and_then(|_| fs::remove_file(part))?;
        }
        file.write_all(tail)
    };
    join().map_err(Error::io("cannot write the output")).map(|()| path)
}

impl Publisher<'_> {
    pub fn publish(&self, mut parts: Parts) -> Result<()> {
        let Self { space, destination, summary, .. } = *self;
        let rejects = (!summary.rejects.is_empty())
            .then(|| concatenate(b"", &summary.rejects, b"", space.landing.join("rejects")));
        let rejects = rejects.transpose()?;
        let (head, tail) = self.frame()?;
        let mut whole = None;
        if !head.is_empty() || destination.files.is_some() || destination.is_stdout {
            let mut local = parts.fetch(space)?;
            if head.is_empty() && destination.folder.is_some() {
                parts = Parts::Local(local.clone());
                local = local.iter().map(|part| duplicate(part)).collect::<Result<_>>()?;
            }
            let file = whole.insert(concatenate(
                head.as_bytes(),
                &local,
                tail.as_bytes(),
                space.landing.join("whole"),
            )?);
            if self.plan.root.is_some() && self.plan.phases().any(|phase| phase.has_foreign()) {
                check_document(
                    "the result",
                    BufReader::with_capacity(128 << 10, File::open(&file)?),
                )?;
            }
            if !head.is_empty() && destination.folder.is_some() {
                parts = Parts::Local(vec![duplicate(file)?]);
            }
        }
        let stdout =
            whole.as_ref().filter(|_| destination.is_stdout).map(File::open).transpose()?;
        let folder = destination
            .folder
            .as_ref()
            .map(|output| self.publish_folder(output, parts, rejects.as_deref()));
        let folder = folder.transpose()?;
        if let Some((targets, whole)) = destination.files.as_ref().zip(whole) {
            publish_files(targets, &whole, rejects.as_deref())?;
        }
        if let Some(mut result) = stdout {
            match io::copy(&mut result, &mut howdah_tools::stdout()?)
                .map_err(Error::io("cannot write the output"))
            {
                Err(error) if error.kind != Kind::ClosedPipe => return Err(error),
                _ => {}
            }
        }
        self.announce(folder.as_ref())
    }

    /// What stands before and after the records: a root's tags, or a header.
    fn frame(&self) -> Result<(String, String)> {
        if let Some(root) = &self.plan.root {
            return Ok((
                self.script.opening.replace("{tag}", &root.tag),
                self.script.closing.replace("{name}", &root.name),
            ));
        }
        let mut header = Vec::new();
        let mut out = Output::new(&mut header);
        (out.wants_header, out.writer) =
            (self.table.header, self.table.dialect.and_then(Dialect::writer));
        out.name_columns(self.plan.output.columns.as_deref().unwrap_or_default())?;
        drop(out);
        Ok((String::from_utf8_lossy(&header).into(), String::new()))
    }

    /// Gives the result's own folder.
    fn publish_folder(
        &self,
        output: &Location,
        parts: Parts,
        rejects: Option<&Path>,
    ) -> Result<Location> {
        let (space, timestamp) = (self.space, &self.destination.timestamp);
        let (parent, published) = (space.landing.join("output"), output.join(timestamp));
        let local = parent.join(timestamp);
        fs::create_dir_all(&local)?;
        fs::write(local.join("_SUCCESS"), "")?;
        rejects.map(|rejects| fs::copy(rejects, local.join(REJECTS_FILE))).transpose()?;
        let is_plain =
            matches!(self.plan.output.format, Format::Rows | Format::Unknown) && !self.table.header;
        if let Some(names) = self.plan.output.columns.as_ref().filter(|_| is_plain) {
            fs::write(local.join(COLUMNS_FILE), tsv::join_names(names) + "\n")?;
        }
        let gather = |parts: Parts| {
            let parts = parts.fetch(space)?;
            // Enough digits that the names sort as the numbers do.
            let digits = parts.len().to_string().len().max(5);
            let mut numbered = parts.iter().enumerate();
            Result::Ok(numbered.try_for_each(|(number, part)| {
                fs::rename(part, local.join(format!("part-{number:0digits$}")))
            })?)
        };
        // A move fails if a folder of that name holds anything, so two runs cannot share one.
        match (output, parts) {
            (Location::Local(output), parts) => {
                gather(parts)?;
                let _signals_wait = cleanup::hold();
                let moved = fs::create_dir_all(output)
                    .and_then(|()| fs::rename(&local, output.join(timestamp)));
                moved.map_err(Error::io(format_args!("cannot write {}", shown(&published))))?;
            }
            (Location::Remote(output), parts) => {
                let staged = match parts {
                    Parts::Remote(staged) => {
                        space.storage.upload(&local, &staged).map(|()| staged)?
                    }
                    parts => {
                        let staging = gather(parts)
                            .and_then(|()| make_remote_folder(space, output, false, false))?;
                        space
                            .storage
                            .upload(&parent, &staging.uri())
                            .map(|()| staging.join(timestamp).uri())?
                    }
                };
                let _signals_wait = cleanup::hold();
                space.storage.fs(&["-mv", &staged, output])?;
            }
        }
        Ok(published)
    }

    /// Says how the job went, and prints the path of its result last.
    fn announce(&self, folder: Option<&Location>) -> Result<()> {
        let Summary { read, written, skipped, changed, shuffled_bytes, rejects } = self.summary;
        let files = self.destination.files.as_ref();
        let mut line = format!("{read} records read, {written} written, {skipped} skipped");
        let kept = files
            .map(|[_, rejects]| rejects.name.clone())
            .or(folder.map(|folder| shown(&folder.join(REJECTS_FILE))));
        line.extend(kept.filter(|_| !rejects.is_empty()).map(|kept| format!(" (see {kept})")));
        line.extend((*shuffled_bytes > 0).then(|| format!("; {shuffled_bytes} bytes shuffled")));
        line.extend(
            (*changed > 0)
                .then(|| format!("; the dialect could not keep {changed} values as they were")),
        );
        say(line);

        let (name, data, is_file) = match (folder, files) {
            _ if self.destination.is_stdout => return Ok(()),
            (Some(Location::Local(path)), _) => {
                (path.display().to_string(), Location::Local(resolved(path)?).uri(), false)
            }
            (Some(Location::Remote(uri)), _) => (uri.clone(), uri.clone(), false),
            (None, Some([file, _])) => (file.name.clone(), file.path.display().to_string(), true),
            (None, None) => return Ok(()),
        };
        if let (Some(Dialect::Hive), Some(columns)) =
            (self.table.dialect, &self.plan.output.columns)
        {
            let (table, data) = match is_file {
                true => (Path::new(&name).file_stem(), HiveData::LocalFile(&data)),
                false => {
                    (Path::new(&name).parent().and_then(Path::file_name), HiveData::Folder(&data))
                }
            };
            writeln!(
                io::stdout(),
                "{}",
                hive_table(
                    &table.unwrap_or_default().to_string_lossy(),
                    columns,
                    data,
                    self.table.header
                )
            )?;
        }
        Ok(writeln!(io::stdout(), "{name}")?)
    }
}

fn duplicate(file: &Path) -> Result<PathBuf> {
    let copy = file.with_extension("copy");
    fs::copy(file, &copy).map_err(Error::io("cannot write the output")).map(|_| copy)
}

/// The rejects go first, so that whoever sees the result also sees them.
fn publish_files([file, kept]: &[Target; 2], result: &Path, rejects: Option<&Path>) -> Result<()> {
    let _signals_wait = cleanup::hold();
    let publish = || {
        let (result, rejects) = (
            stage(result, file, file)?,
            rejects.map(|rejects| stage(rejects, kept, file)).transpose()?,
        );
        // Runs take turns from here. Where the file system has no locks, a new file is still safe.
        let folder = File::open(file.path.with_file_name(""))?;
        let _ = folder.lock();
        file.check_unchanged().and(kept.check_unchanged())?;
        match rejects {
            Some(rejects) => rename(rejects, kept)?,
            None if kept.existed() => fs::remove_file(&kept.path)?,
            None => {}
        }
        rename(result, file)
    };
    publish().map_err(|error| match Error::from(error) {
        error if error.kind == Kind::Usage => error,
        error => error.about(format_args!("cannot write {}", file.name)),
    })
}

/// Brings a file beside its target, with the mode and owner of what it replaces, or else of `model`.
fn stage(file: &Path, target: &Target, model: &Target) -> io::Result<TempPath> {
    if let Ok(old) = target.path.metadata().or(model.path.metadata()) {
        // Only root may give a file away, but anyone may keep its group.
        let _ = chown(file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| chown(file, None, Some(old.gid())));
        fs::set_permissions(file, old.permissions())?;
    }
    let staged = tempfile::Builder::new()
        .prefix(".howdah-")
        .tempfile_in(target.path.with_file_name(""))?
        .into_temp_path();
    // A rename cannot cross file systems.
    fs::rename(file, &staged).or_else(|_| fs::copy(file, &staged).map(drop)).map(|()| staged)
}

fn rename(staged: TempPath, target: &Target) -> io::Result<()> {
    Ok(if target.existed() {
        staged.persist(&target.path)
    } else {
        staged.persist_noclobber(&target.path)
    }?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;
    use crate::options::Options;

    fn targets(path: &Path) -> [Target; 2] {
        let arguments = ["convert", "--input", "in", "--overwrite", "--to", path.to_str().unwrap()];
        Destination::new(&Options::parse(arguments.into_iter().map(Into::into)).common, "T")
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
