//! From an engine's parts to the user's destinations, which appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use howdah_record::files::{COLUMNS_FILE, REJECTS_FILE, TEMPORARY_PREFIX};
use howdah_record::{Error, Format, Output, Result, Schema, Tally, tsv};
use howdah_write::{Dialect, HiveData, check_document, hive_table};
use tempfile::{NamedTempFile, TempPath};

use crate::destination::{Target, resolved};
use crate::{Location, Phase, Plan, Run, Summary, say, staging};

pub enum Parts {
    Local(Vec<PathBuf>),
    /// A folder in the run's staging, named by the timestamp.
    Remote(String),
}

impl Parts {
    pub fn fetch(&self, run: &Run) -> Result<Vec<PathBuf>> {
        match self {
            Self::Local(parts) => Ok(parts.clone()),
            Self::Remote(uri) => run.storage.fetch(&Location::parse(uri), "part-", &run.landing),
        }
    }
}

/// Makes one file of a head and the parts. They are used up, so that little room is needed.
pub fn join(parts: &[PathBuf], head: &[u8], path: PathBuf) -> Result<PathBuf> {
    let write = || {
        let first = parts.first().filter(|_| head.is_empty());
        let is_renamed = first.is_some_and(|it| fs::rename(it, &path).is_ok());
        // Not in append mode, in which the kernel would not do the copying.
        let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
        file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(head))?;
        let add = |it| io::copy(&mut File::open(it)?, &mut file).and_then(|_| fs::remove_file(it));
        parts[usize::from(is_renamed)..].iter().try_for_each(add)
    };
    write().map_err(Error::writing).map(|()| path)
}

pub fn publish(run: &Run, plan: &Plan, mut parts: Parts) -> Result<()> {
    let Run { options, destination, landing, summary, .. } = run;
    let schema = plan.phases().last().map(Phase::output).cloned().unwrap_or_default();
    let rejects = || join(&summary.rejects, b"", landing.join(REJECTS_FILE));
    let rejects = (!summary.rejects.is_empty()).then(rejects).transpose()?;
    let ((head, tail), whole) = (frame(run, plan, &schema)?, landing.join("whole"));
    if !head.is_empty() || options.to.is_some() {
        join(&parts.fetch(run)?, &head, whole.clone())?;
        File::options().append(true).open(&whole)?.write_all(&tail).map_err(Error::writing)?;
        if plan.root.is_some() && plan.phases().any(|phase| phase.foreign().next().is_some()) {
            check_document("the result", BufReader::new(File::open(&whole)?))?;
        }
        parts = Parts::Local(vec![whole.clone()]);
    }
    if let Some(output) = &destination.folder {
        let copy = options.to.as_ref().map(|_| fs::copy(&whole, landing.join("copy")));
        parts = copy.transpose()?.map_or(parts, |_| Parts::Local(vec![landing.join("copy")]));
        publish_folder(run, output, parts, &schema)?;
    }
    if let Some(targets) = &destination.files {
        publish_files(targets, &whole, rejects.as_deref())?;
    } else if options.to.is_some() {
        let failure = io::copy(&mut File::open(whole)?, &mut howdah_tools::stdout()?).err();
        let failure = failure.filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        failure.map(Error::writing).map_or(Ok(()), Err)?;
    }
    announce(run, &schema)
}

/// What stands before and after the records: a root's tags, or a header.
fn frame(run: &Run, plan: &Plan, schema: &Schema) -> Result<(Vec<u8>, Vec<u8>)> {
    if let Some(root) = &plan.root {
        let opening = run.script.opening.replace("{tag}", &root.tag);
        return Ok((opening.into(), run.script.closing.replace("{name}", &root.name).into()));
    }
    let (mut header, table) = (Vec::new(), run.options.table);
    let mut out = Output::new(&mut header);
    (out.wants_header, out.writer) = (table.header, table.dialect.and_then(Dialect::writer));
    out.name_columns(schema.columns.as_deref().unwrap_or_default())?;
    drop(out);
    Ok((header, Vec::new()))
}

fn publish_folder(run: &Run, output: &Location, parts: Parts, schema: &Schema) -> Result<()> {
    let (timestamp, local) = (&run.script.timestamp, run.landing.join(&run.script.timestamp));
    fs::create_dir_all(&local).and_then(|()| fs::write(local.join("_SUCCESS"), ""))?;
    let rejects = Some(run.landing.join(REJECTS_FILE)).filter(|file| file.exists());
    rejects.map(|rejects| fs::copy(rejects, local.join(REJECTS_FILE))).transpose()?;
    let is_plain = matches!(schema.format, Format::Rows | Format::Unknown);
    if let Some(names) = schema.columns.as_ref().filter(|_| is_plain) {
        fs::write(local.join(COLUMNS_FILE), tsv::join_names(names) + "\n")?;
    }
    if !matches!((output, &parts), (Location::Remote(_), Parts::Remote(_))) {
        let parts = parts.fetch(run)?;
        // Enough digits that the names sort as the numbers do.
        let digits = parts.len().to_string().len().max(5);
        for (number, part) in parts.iter().enumerate() {
            fs::rename(part, local.join(format!("part-{number:0digits$}")))?;
        }
    }
    // A move fails if a folder of that name holds anything, so two runs cannot share one.
    let output = match output {
        Location::Remote(output) => output,
        Location::Local(output) => {
            fs::create_dir_all(output).map_err(Error::io(output.display()))?;
            return fs::rename(local, output.join(timestamp)).map_err(Error::io(output.display()));
        }
    };
    let staged = match parts {
        Parts::Remote(staged) => staged,
        Parts::Local(_) => staging::beside_output(run, output)?.join(timestamp).uri(),
    };
    run.storage.upload(&local, &Location::parse(&staged))?;
    if !staged.starts_with(&Location::parse(output).join("").uri()) {
        run.storage.fs(&["-mkdir", "-p", output])?;
    }
    run.storage.fs(&["-mv", &staged, output]).map(drop)
}

/// The rejects go first, so that whoever sees the result also sees them.
fn publish_files([file, kept]: &[Target; 2], result: &Path, rejects: Option<&Path>) -> Result<()> {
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
        // Only root may give a file away, but a member of its group may keep that.
        let _ = [chown(file, Some(old.uid()), None), chown(file, None, Some(old.gid()))];
        fs::set_permissions(file, old.permissions())?;
    }
    let staged = NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, target.path.with_file_name(""))?;
    // A rename cannot cross file systems.
    fs::rename(file, &staged).or_else(|_| fs::copy(file, &staged).map(drop))?;
    Ok(staged.into_temp_path())
}

/// Says how the job went, and prints the path of its result last.
fn announce(run: &Run, schema: &Schema) -> Result<()> {
    let Summary { read, tally, shuffled_bytes, matching, rejects } = &run.summary;
    matching.report().into_iter().for_each(say);
    let Tally { written, skipped, changed, .. } = tally;
    let (files, table) = (run.destination.files.as_ref(), run.options.table);
    let output = run.options.output.as_ref().map(|output| output.trim_end_matches('/'));
    let folder = output.map(|output| format!("{output}/{}", run.script.timestamp));
    let kept = files.map(|[_, kept]| kept.name.clone());
    let kept = kept.or(folder.as_ref().map(|folder| format!("{folder}/{REJECTS_FILE}")));
    let mut line = format!("{read} records read, {written} written, {skipped} skipped");
    line.extend(kept.filter(|_| !rejects.is_empty()).map(|kept| format!(" (see {kept})")));
    line.extend((*shuffled_bytes > 0).then(|| format!("; {shuffled_bytes} bytes shuffled")));
    let lost = format!("; the dialect could not keep {changed} values as they were");
    say(line + if *changed > 0 { &lost } else { "" });

    let name = folder.clone().or(files.map(|[file, _]| file.name.clone()));
    let Some(name) = name.filter(|_| run.options.to.as_deref() != Some("-")) else { return Ok(()) };
    if let (Some(Dialect::Hive), Some(columns)) = (table.dialect, &schema.columns) {
        let uri = match Location::parse(&name) {
            Location::Local(path) => Location::Local(resolved(&path)?).uri(),
            Location::Remote(uri) => uri,
        };
        let (title, data) = match output {
            Some(output) => (Path::new(output).file_name(), HiveData::Folder(&uri)),
            None => (Path::new(&name).file_stem(), HiveData::LocalFile(&uri["file://".len()..])),
        };
        let title = title.unwrap_or_default().to_string_lossy();
        writeln!(io::stdout(), "{}", hive_table(&title, columns, data, table.header))?;
    }
    Ok(writeln!(io::stdout(), "{name}")?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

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
