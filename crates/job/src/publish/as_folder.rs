//! `--output` and `--into`: a folder of parts, with its manifest.

use std::fs;
use std::path::Path;

use howdah_record::files::SUCCESS_FILE;
use howdah_record::{Error, Kind, Result};

use crate::folder::{assemble, describe, part_prefix, planned};
use crate::loaded::Loaded;
use crate::survey::Survey;
use crate::{Location, Manifest, Part, Parts, Plan, Run, staging, tables};

/// Gives the tree of the tables, if the result is several.
pub fn publish_folder(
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
        fs::remove_file(local.join(SUCCESS_FILE))?;
    }
    run.storage.upload(&local, &Location::parse(&staged))?;
    if !staged.starts_with(&Location::parse(output).join("").uri()) {
        run.storage.fs(&["-mkdir", "-p", output])?;
    }
    run.storage.fs(&["-mv", &staged, output])?;
    let mark = Location::parse(output).join(timestamp).join(SUCCESS_FILE);
    run.storage.on_each(&["-touchz"], Some(mark).filter(|_| is_marked_last).as_slice(), &[])
}
