//! A result as a folder: its parts under their names, and the files that describe them.

use std::fs;
use std::path::{Path, PathBuf};

use howdah_record::files::{COLUMNS_FILE, MANIFEST_FILE, REJECTS_FILE};
use howdah_record::{Dialect, Error, Kind, Result, tsv};

use crate::manifest::{Layout, Loaded};
use crate::parts::PART_PREFIX;
use crate::survey::Survey;
use crate::{Location, Manifest, Part, Parts, Plan, Run, merge, staging, tables};

const SUCCESS: &str = "_SUCCESS";

/// In a table, the parts of different runs must differ in name.
pub fn part_prefix(run: &Run) -> String {
    let stamp = run.destination.table.as_ref().map(|_| format!("{}-", run.script.timestamp));
    format!("{PART_PREFIX}{}", stamp.unwrap_or_default())
}

/// The manifest of a run that has made no part yet.
pub fn planned(plan: &Plan, survey: &Survey) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    manifest.layout = Layout::of(plan.result().output())?;
    manifest.mapping = plan.result().mapping.clone();
    manifest.layout.dialect =
        manifest.mapping.as_ref().map(|_| Dialect::Parquet).or(manifest.layout.dialect);
    manifest.only = survey.maps.iter().flat_map(|(map, _)| map.only.concat()).collect();
    Ok(manifest)
}

/// Gives the tree of the tables, if the result is several.
pub fn publish(
    run: &Run,
    plan: &Plan,
    survey: &Survey,
    mut parts: Parts,
    rejects: Option<&Path>,
) -> Result<Option<String>> {
    let folder = run.destination.folder.as_ref().expect("the caller has looked");
    if !(folder.is_remote() && matches!(parts, Parts::Remote(..))) {
        parts = Parts::Local(numbered(parts.fetch(run)?, run, plan.result().extension()));
    }
    let mut manifest = planned(plan, survey)?;
    (manifest.parts, manifest.has_rejects) = (parts.measure(run)?.into(), rejects.is_some());
    for (side, ((map, _), listing)) in survey.maps.iter().zip(&survey.listings).enumerate() {
        for (input, tally) in Loaded::all(&listing.files).zip(&run.summary.inputs[&map.name]) {
            manifest.inputs.push(Loaded { tally: *tally, is_right_side: side == 1, ..input });
        }
    }
    let (rows, written) =
        (manifest.parts.iter().map(|it| it.rows).sum::<u64>(), run.summary.tally.written);
    if rows != written {
        let problem = format!("the tasks wrote {written} rows, but their parts have {rows}");
        return Err(Error::new(Kind::Io, problem));
    }
    let tree = manifest.mapping.as_ref().map(|it| tables::tree(it, &manifest.parts)).transpose()?;
    match &run.destination.table {
        Some(table) => table.commit(run, manifest, parts, rejects)?,
        None => publish_run(run, folder, &manifest, parts, rejects)?,
    }
    Ok(tree)
}

fn numbered(mut parts: Vec<Part>, run: &Run, extension: &str) -> Vec<Part> {
    // Enough digits that the names sort as the numbers do.
    let (prefix, digits) = (part_prefix(run), parts.len().to_string().len().max(5));
    for (number, part) in parts.iter_mut().enumerate() {
        part.path = format!("{}{prefix}{number:0digits$}{extension}", part.folder());
    }
    parts
}

/// Moves local parts into a new folder, under their final names.
pub fn assemble(run: &Run, parts: &[Part]) -> Result<PathBuf> {
    let folder = run.landing.join(&run.script.timestamp);
    let place = |part: &Part| {
        fs::create_dir_all(folder.join(part.folder()))?;
        fs::rename(&part.file, folder.join(&part.path))
    };
    let placed = fs::create_dir_all(&folder).and_then(|()| parts.iter().try_for_each(place));
    placed.map_err(Error::writing).map(|()| folder)
}

/// Writes the files of a result's folder other than its parts.
pub fn describe(folder: &Path, manifest: &Manifest, rejects: &[&Path]) -> Result<()> {
    if let Some(names) = manifest.layout.columns.as_ref().filter(|_| manifest.layout.is_our_tsv()) {
        fs::write(folder.join(COLUMNS_FILE), tsv::join_names(names) + "\n")?;
    }
    if !rejects.is_empty() {
        merge::copy_all(rejects.iter().copied(), &folder.join(REJECTS_FILE))?;
    }
    manifest.write(&folder.join(MANIFEST_FILE))?;
    fs::write(folder.join(SUCCESS), "").map_err(Error::writing)
}

/// A move fails if a folder of that name holds anything, so two runs cannot share one.
fn publish_run(
    run: &Run,
    output: &Location,
    manifest: &Manifest,
    parts: Parts,
    rejects: Option<&Path>,
) -> Result<()> {
    let timestamp = &run.script.timestamp;
    let local = assemble(run, if let Parts::Local(parts) = &parts { parts } else { &[] })?;
    describe(&local, manifest, rejects.as_slice())?;
    let output = match output {
        Location::Remote(output) => output,
        Location::Local(output) => {
            fs::create_dir_all(output).map_err(Error::io(output.display()))?;
            return fs::rename(local, output.join(timestamp)).map_err(Error::io(output.display()));
        }
    };
    let staged = match parts {
        Parts::Remote(staged, _) => staging::bring_near(run, staged, output)?,
        Parts::Local(_) => staging::beside_output(run, output)?.join(timestamp).uri(),
    };
    // An object store moves a folder file by file, and the mark would come before the parts.
    let is_marked_last = !output.starts_with("hdfs:");
    if is_marked_last {
        fs::remove_file(local.join(SUCCESS))?;
    }
    run.storage.upload(&local, &Location::parse(&staged))?;
    if !staged.starts_with(&Location::parse(output).join("").uri()) {
        run.storage.fs(&["-mkdir", "-p", output])?;
    }
    run.storage.fs(&["-mv", &staged, output])?;
    let mark = Location::parse(output).join(timestamp).join(SUCCESS);
    run.storage.on_each(&["-touchz"], Some(mark).filter(|_| is_marked_last).as_slice(), &[])
}
