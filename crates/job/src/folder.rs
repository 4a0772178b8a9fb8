//! A result as a folder: its parts under their names, and the files that describe them.

use std::fs;
use std::path::{Path, PathBuf};

use howdah_record::files::{COLUMNS_FILE, MANIFEST_FILE, REJECTS_FILE, SUCCESS_FILE};
use howdah_record::{Dialect, Error, Result, tsv};

use crate::manifest::Layout;
use crate::part::PART_PREFIX;
use crate::survey::Survey;
use crate::{Manifest, Part, Plan, Run, merge};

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
    fs::write(folder.join(SUCCESS_FILE), "").map_err(Error::writing)
}
