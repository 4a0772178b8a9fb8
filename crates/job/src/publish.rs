//! From an engine's parts to the user's destinations, which appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use howdah_record::files::{COLUMNS_FILE, MANIFEST_FILE, REJECTS_FILE, TEMPORARY_PREFIX};
use howdah_record::{Dialect, Error, Kind, Output, Result, RowForm, tsv};
use howdah_write::check_document;
use tempfile::{NamedTempFile, TempPath};

use crate::announce::announce;
use crate::destination::Target;
use crate::manifest::{Layout, Loaded};
use crate::survey::Survey;
use crate::{Location, Manifest, Part, Parts, Plan, Run, parts, staging};

pub const PART_PREFIX: &str = "part-";

/// In a table, the parts of different runs must differ in name.
pub fn part_prefix(run: &Run) -> String {
    let stamp = run.destination.table.as_ref().map(|_| format!("{}-", run.script.timestamp));
    format!("{PART_PREFIX}{}", stamp.unwrap_or_default())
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

pub fn copy_all(files: &[&Path], path: &Path) -> Result<()> {
    let mut whole = File::create(path).map_err(Error::writing)?;
    files
        .iter()
        .try_for_each(|file| io::copy(&mut File::open(file)?, &mut whole).map(drop))
        .map_err(Error::writing)
}

pub fn publish(run: &Run, plan: &Plan, survey: &Survey, mut parts: Parts) -> Result<()> {
    let Run { options, destination, landing, summary, .. } = run;
    let rejects = || join(&summary.rejects, b"", landing.join(REJECTS_FILE));
    let rejects = (!summary.rejects.is_empty()).then(rejects).transpose()?;
    let (frame, whole) = (frame(run, plan)?, landing.join("whole"));
    if frame.is_some() || options.to.is_some() {
        merge(plan, &parts::files(parts.fetch(run)?), frame.unwrap_or_default(), &whole)?;
        let file = if options.to.is_some() && destination.folder.is_some() {
            landing.join("copy")
        } else {
            whole.clone()
        };
        let bytes = if file == whole { whole.metadata()?.len() } else { fs::copy(&whole, &file)? };
        parts = Parts::Local(vec![Part {
            file,
            bytes,
            rows: summary.tally.written,
            ..Part::default()
        }]);
    }
    if let Some(folder) = &destination.folder {
        publish_folder(run, (plan, survey), folder, parts, rejects.as_deref())?;
    }
    if let Some(targets) = &destination.files {
        publish_files(targets, &whole, rejects.as_deref())?;
    } else if options.to.is_some() {
        let failure = io::copy(&mut File::open(whole)?, &mut howdah_tools::stdout()?).err();
        let failure = failure.filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        failure.map(Error::writing).map_or(Ok(()), Err)?;
    }
    announce(run, plan.result().output())
}

/// What stands before and after the records: a root's tags, or a header.
fn frame(run: &Run, plan: &Plan) -> Result<Option<[Vec<u8>; 2]>> {
    if let Some(root) = &plan.root {
        let opening = run.script.opening.replace("{tag}", &root.tag);
        return Ok(Some([opening.into(), run.script.closing.replace("{name}", &root.name).into()]));
    }
    let Some((form, Some(names))) = plan.result().table().filter(|_| run.options.table.header)
    else {
        return Ok(None);
    };
    let mut header = Vec::new();
    let mut out = Output::new(&mut header);
    (out.wants_header, out.writer) = (true, howdah_write::row_writer(form));
    out.name_columns(names)?;
    drop(out);
    Ok(Some([header, Vec::new()]))
}

/// Makes one file of the result. Compressed streams may simply follow each other.
fn merge(plan: &Plan, parts: &[PathBuf], frame: [Vec<u8>; 2], whole: &Path) -> Result<()> {
    if plan.result().is_parquet() && parts.len() > 1 {
        return howdah_parquet::concatenate(parts, &File::create(whole).map_err(Error::writing)?);
    }
    let codec = plan.result().codec;
    let pack = |text: Vec<u8>| match text.is_empty() {
        true => Ok(text),
        false => codec
            .packer(Vec::new())
            .and_then(|mut packer| packer.write_all(&text).and(packer.finish())),
    };
    let [head, tail] = frame.map(pack);
    join(parts, &head?, whole.into())?;
    File::options().append(true).open(whole)?.write_all(&tail?).map_err(Error::writing)?;
    if plan.root.is_some() && plan.phases().any(|phase| phase.foreign().next().is_some()) {
        check_document("the result", BufReader::new(codec.unpack(File::open(whole)?)?))?;
    }
    Ok(())
}

/// The manifest of a run that has made no part yet.
pub fn planned(plan: &Plan, survey: &Survey) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    manifest.layout = Layout::of(plan.result().output())?;
    manifest.only = survey.maps.iter().flat_map(|(map, _)| map.only.concat()).collect();
    Ok(manifest)
}

fn publish_folder(
    run: &Run,
    (plan, survey): (&Plan, &Survey),
    folder: &Location,
    mut parts: Parts,
    rejects: Option<&Path>,
) -> Result<()> {
    let mut manifest = planned(plan, survey)?;
    if !(folder.is_remote() && matches!(parts, Parts::Remote(..))) {
        let (mut local, prefix) = (parts.fetch(run)?, part_prefix(run));
        // Enough digits that the names sort as the numbers do.
        let (digits, extension) = (local.len().to_string().len().max(5), plan.result().extension());
        for (number, part) in local.iter_mut().enumerate() {
            part.path = format!("{}{prefix}{number:0digits$}{extension}", part.folder());
        }
        parts = Parts::Local(local);
    }
    let (Parts::Local(listed) | Parts::Remote(_, listed)) = &parts;
    (manifest.parts, manifest.has_rejects) = (listed.clone(), rejects.is_some());
    for (side, ((map, _), listing)) in survey.maps.iter().zip(&survey.listings).enumerate() {
        let inputs = Loaded::all(&listing.files).zip(&run.summary.inputs[&map.name]);
        let is_right_side = side == 1;
        manifest.inputs.extend(inputs.map(|(input, it)| Loaded {
            records: it.records,
            rejected: it.rejected,
            is_right_side,
            ..input
        }));
    }
    let (rows, written) =
        (manifest.parts.iter().map(|part| part.rows).sum::<u64>(), run.summary.tally.written);
    if rows != written {
        return Err(Error::new(
            Kind::Io,
            format!("the tasks wrote {written} rows, but their parts have {rows}"),
        ));
    }
    match &run.destination.table {
        Some(table) => table.commit(run, manifest, parts, rejects),
        None => publish_run(run, folder, &manifest, parts, rejects),
    }
}

/// Moves local parts into a new folder, under their final names.
pub fn assemble(run: &Run, parts: &[Part]) -> Result<PathBuf> {
    let folder = run.landing.join(&run.script.timestamp);
    let place = |part: &Part| {
        fs::create_dir_all(folder.join(part.folder()))?;
        fs::rename(&part.file, folder.join(&part.path))
    };
    fs::create_dir_all(&folder)
        .and_then(|()| parts.iter().try_for_each(place))
        .map_err(Error::writing)?;
    Ok(folder)
}

/// Writes the files of a result's folder other than its parts.
pub fn describe(folder: &Path, manifest: &Manifest, rejects: &[&Path]) -> Result<()> {
    let Layout { dialect, header, columns, partition_by, .. } = &manifest.layout;
    let form = RowForm {
        dialect: dialect.unwrap_or(Dialect::Csv),
        header: *header,
        partition_by: partition_by.clone(),
        types: Vec::new(),
    };
    if let Some(names) = columns.as_ref().filter(|_| form == RowForm::default()) {
        fs::write(folder.join(COLUMNS_FILE), tsv::join_names(names) + "\n")?;
    }
    if !rejects.is_empty() {
        copy_all(rejects, &folder.join(REJECTS_FILE))?;
    }
    manifest.write(&folder.join(MANIFEST_FILE))?;
    fs::write(folder.join("_SUCCESS"), "").map_err(Error::writing)
}

/// A move fails if a folder of that name holds anything, so two runs cannot share one.
fn publish_run(
    run: &Run,
    output: &Location,
    manifest: &Manifest,
    parts: Parts,
    rejects: Option<&Path>,
) -> Result<()> {
    let local = assemble(run, if let Parts::Local(parts) = &parts { parts } else { &[] })?;
    describe(&local, manifest, rejects.as_slice())?;
    let output = match output {
        Location::Remote(output) => output,
        Location::Local(output) => {
            fs::create_dir_all(output).map_err(Error::io(output.display()))?;
            return fs::rename(local, output.join(&run.script.timestamp))
                .map_err(Error::io(output.display()));
        }
    };
    let staged = match parts {
        Parts::Remote(staged, _) => staged,
        Parts::Local(_) => staging::beside_output(run, output)?.join(&run.script.timestamp).uri(),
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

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
