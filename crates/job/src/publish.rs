//! From an engine's parts to the user's destinations, which appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use howdah_record::{Error, Format, Output, Result, Schema, Tally, tsv};
use howdah_write::{Dialect, HiveData, check_document, hive_table};
use tempfile::TempPath;

use crate::destination::{Target, resolved};
use crate::{Location, Phase, Plan, Run, Summary, pattern, say, staging};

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

/// Makes one file of a head, the parts and a tail. Unless the parts are to be kept, they are used
/// up, so that little room is needed.
pub fn join(
    parts: &[PathBuf],
    [head, tail]: [&[u8]; 2],
    keeps: bool,
    path: PathBuf,
) -> Result<PathBuf> {
    let write = || {
        let rest = match parts {
            [first, rest @ ..] if head.is_empty() && !keeps && fs::rename(first, &path).is_ok() => {
                rest
            }
            _ => fs::write(&path, head).map(|()| parts)?,
        };
        // Not in append mode, in which the kernel would not do the copying.
        let mut file = File::options().write(true).open(&path)?;
        file.seek(SeekFrom::End(0))?;
        for part in rest {
            io::copy(&mut File::open(part)?, &mut file)?;
            (!keeps).then(|| fs::remove_file(part)).transpose()?;
        }
        file.write_all(tail)
    };
    write().map_err(Error::io("cannot write the output")).map(|()| path)
}

pub fn publish(run: &Run, plan: &Plan, mut parts: Parts) -> Result<()> {
    let Run { options, destination, landing, summary, .. } = run;
    let schema = plan.phases().last().map(Phase::output).cloned().unwrap_or_default();
    let rejects = || join(&summary.rejects, [b"", b""], false, landing.join("rejects"));
    let rejects = (!summary.rejects.is_empty()).then(rejects).transpose()?;
    let (head, tail) = frame(run, plan, &schema)?;
    if !head.is_empty() {
        let whole = join(&parts.fetch(run)?, [&head, &tail], false, landing.join("framed"))?;
        if plan.root.is_some() && plan.phases().any(Phase::has_foreign) {
            check_document("the result", BufReader::new(File::open(&whole)?))?;
        }
        parts = Parts::Local(vec![whole]);
    }
    let whole =
        |_| join(&parts.fetch(run)?, [b"", b""], options.output.is_some(), landing.join("whole"));
    let whole = options.to.as_ref().map(whole).transpose()?;
    if let Some(output) = &destination.folder {
        publish_folder(run, output, parts, &schema, rejects.as_deref())?;
    }
    match (whole, &destination.files) {
        (Some(whole), Some(targets)) => publish_files(targets, &whole, rejects.as_deref())?,
        (Some(whole), None) => {
            match io::copy(&mut File::open(whole)?, &mut howdah_tools::stdout()?) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
                copied => _ = copied.map_err(Error::io("cannot write the output"))?,
            }
        }
        (None, _) => {}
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

fn publish_folder(
    run: &Run,
    output: &Location,
    parts: Parts,
    schema: &Schema,
    rejects: Option<&Path>,
) -> Result<()> {
    let (parent, timestamp) = (run.landing.join("output"), &run.script.timestamp);
    let local = parent.join(timestamp);
    fs::create_dir_all(&local).and_then(|()| fs::write(local.join("_SUCCESS"), ""))?;
    rejects.map(|rejects| fs::copy(rejects, local.join("_rejects.jsonl"))).transpose()?;
    let is_plain =
        matches!(schema.format, Format::Rows | Format::Unknown) && !run.options.table.header;
    if let Some(names) = schema.columns.as_ref().filter(|_| is_plain) {
        fs::write(local.join(pattern::COLUMNS_FILE), tsv::join_names(names) + "\n")?;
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
    let (staged, output) = match (output, parts) {
        (Location::Local(output), _) => {
            let moved =
                fs::create_dir_all(output).and_then(|()| fs::rename(local, output.join(timestamp)));
            return moved.map_err(Error::io(format!("cannot write in {}", output.display())));
        }
        (Location::Remote(output), Parts::Remote(staged)) => (staged, output),
        (Location::Remote(output), _) => {
            (staging::beside_output(run, output)?.join(timestamp).uri(), output)
        }
    };
    run.storage.upload(&parent, staged.trim_end_matches(timestamp))?;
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
        let (result, folder) =
            (stage(result, file, file)?, File::open(file.path.with_file_name(""))?);
        // Runs take turns from here. Where the file system has no locks, a new file is still safe.
        let _ = folder.lock();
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
        let _ =
            chown(file, Some(old.uid()), None).or(Ok(())).and(chown(file, None, Some(old.gid())));
        fs::set_permissions(file, old.permissions())?;
    }
    let staged =
        tempfile::NamedTempFile::with_prefix_in(".howdah-", target.path.with_file_name(""))?;
    // A rename cannot cross file systems.
    fs::rename(file, &staged).or_else(|_| fs::copy(file, &staged).map(drop))?;
    Ok(staged.into_temp_path())
}

/// Says how the job went, and prints the path of its result last.
fn announce(run: &Run, schema: &Schema) -> Result<()> {
    let Summary { read, tally: Tally { written, skipped, changed, .. }, shuffled_bytes, rejects } =
        &run.summary;
    let (files, table) = (run.destination.files.as_ref(), run.options.table);
    let output = run.options.output.as_ref().map(|output| output.trim_end_matches('/'));
    let folder = output.map(|output| format!("{output}/{}", run.script.timestamp));
    let kept = files.map(|[_, kept]| kept.name.clone());
    let kept = kept.or(folder.as_ref().map(|folder| format!("{folder}/_rejects.jsonl")));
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
