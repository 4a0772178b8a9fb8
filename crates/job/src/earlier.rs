//! Inputs that earlier jobs wrote. Their manifests say how to read them, and whether they are whole.

mod reading;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use howdah_record::{Dialect, Error, Result};
pub use reading::adopt;

use crate::holding::Holding;
use crate::listing::Listing;
use crate::manifest::Layout;
use crate::part::folder_of;
use crate::{InputFile, Manifest, Storage, manifest, say};

/// Checks the folders that have manifests, and leaves out what they do not count. Gives the layout
/// of the input, if it is all such folders' rows.
pub fn inspect(listing: &mut Listing, storage: &Storage) -> Result<Option<Layout>> {
    let mut folders = BTreeMap::<String, Holding>::new();
    let manifests = [&listing.manifests[..], &manifests_above(&listing.paths, storage)?].concat();
    storage.read_each(&manifests, &mut |InputFile { name, .. }, bytes, _| {
        folders.entry(folder_of(name).into()).or_default().add_manifest(name, bytes)
    })?;
    folders.retain(|_, holding| holding.current.is_some() || holding.next.is_some());
    if folders.is_empty() {
        return Ok(None);
    }
    let mut outsider = None;
    for InputFile { name, size, .. } in listing.files.iter() {
        let starts = name.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        let mut splits = starts.map(|len| name.split_at(len));
        match splits.find(|(folder, _)| folders.contains_key(*folder)) {
            Some((folder, path)) => {
                _ = folders.get_mut(folder).map(|it| it.files.insert(path.into(), *size))
            }
            None => _ = outsider.get_or_insert(name.clone()),
        }
    }
    // A glob may have matched a manifest and none of its parts.
    folders.retain(|_, holding| !holding.files.is_empty());
    let mut strays = HashSet::new();
    for (folder, holding) in &folders {
        holding.present_parts(folder, |_| true)?;
        if let Some(stranger) = holding.stranger() {
            let problem = format!("{folder} holds {stranger}, which its manifest does not list");
            return Error::refusal(problem, "move that away, or remove the manifest");
        }
        strays.extend(holding.strays().into_iter().map(|path| format!("{folder}{path}")));
    }
    if let Some(first) = strays.iter().min() {
        say(format!("left out {} parts of an unfinished load; the first: {first}", strays.len()));
        Arc::make_mut(&mut listing.files).retain(|file| !strays.contains(&file.name));
    }
    let manifests =
        Vec::from_iter(folders.iter().filter_map(|(folder, it)| Some((&**folder, it.manifest()?))));
    refuse_repeats(&manifests)?;
    common_layout(&manifests, outsider)
}

/// Those of the tables that the paths lead into, as `sales/dt=2024-05-*` does.
fn manifests_above(paths: &[String], storage: &Storage) -> Result<Vec<InputFile>> {
    let is_partition =
        |path: &&Path| path.file_name().is_some_and(|it| it.as_bytes().contains(&b'='));
    let inner = paths.iter().map(Path::new).filter(is_partition);
    let tables = inner.filter_map(|path| path.ancestors().find(|above| !is_partition(above)));
    let globs =
        BTreeSet::from_iter(tables.map(|it| it.join("_manifest*.json").display().to_string()));
    let mut found = Listing::of(&Vec::from_iter(globs), storage, true)?.files.to_vec();
    found.retain(|InputFile { name, .. }| manifest::is_manifest(&name[folder_of(name).len()..]));
    Ok(found)
}

/// A run that was tried again would count twice. Runs of a join may well share one side.
fn refuse_repeats(manifests: &[(&str, &Manifest)]) -> Result<()> {
    let is_join = |run: usize| manifests[run].1.inputs.iter().any(|input| input.is_right_side);
    let mut holders = HashMap::<_, Vec<usize>>::new();
    // For each two runs, a file of the left side and one of the right that both have read.
    let mut shared = BTreeMap::<_, [Option<&str>; 2]>::new();
    for (run, (_, manifest)) in manifests.iter().enumerate().filter(|_| manifests.len() > 1) {
        for input in manifest.inputs.iter().filter(|input| input.tally.records > 0) {
            let key = (input.identity(), input.content(), input.is_right_side, &manifest.only);
            let earlier = holders.entry(key).or_default();
            for &other in earlier.iter().filter(|&&other| other != run) {
                let sides = shared.entry((other, run)).or_default();
                sides[usize::from(input.is_right_side)] = Some(&input.path);
            }
            earlier.push(run);
        }
        let is_repeat = |&(one, other): &(_, _), right: Option<_>| {
            right.is_some() || !is_join(one) || !is_join(other)
        };
        let repeat =
            shared.iter().find(|(runs, [left, right])| left.is_some() && is_repeat(runs, *right));
        if let Some((&(one, other), [Some(path), _])) = repeat {
            let [one, other] = [one, other].map(|run| manifests[run].0);
            let advice =
                "remove the run that was repeated, or name the parts, as in 'DIR/*/part-*'";
            return Error::refusal(format!("{one} and {other} both hold {path}"), advice);
        }
        shared.clear();
    }
    Ok(())
}

fn common_layout(
    manifests: &[(&str, &Manifest)],
    outsider: Option<String>,
) -> Result<Option<Layout>> {
    let Some((folder, Manifest { layout, .. })) =
        manifests.iter().find(|it| !is_plain(&it.1.layout)).or(manifests.first())
    else {
        return Ok(None);
    };
    let differs =
        manifests.iter().find_map(|(other, it)| Some((other, it.layout.difference(layout)?)));
    let problem = match (differs, outsider) {
        (None, None) => return Ok(Some(layout.clone()).filter(|layout| layout.dialect.is_some())),
        _ if is_plain(layout) => return Ok(None),
        (Some((other, difference)), _) => {
            format!("{folder} and {other} differ: {difference}")
        }
        (_, Some(other)) => format!("{other} may not be in the form of {folder}"),
    };
    Error::refusal(problem, "read them in separate jobs, or name the parts, as in 'DIR/part-*'")
}

/// Whether it is read as any other file would be. For Parquet that ends in a refusal.
pub fn is_plain(layout: &Layout) -> bool {
    layout.is_our_tsv() || matches!(layout.dialect, None | Some(Dialect::Parquet))
}

#[cfg(test)]
mod tests {
    use howdah_record::FileTally;

    use super::*;
    use crate::loaded::Loaded;

    /// From the paths of a left side and, after a space, of a right one.
    fn run(paths: &str) -> Manifest {
        let tally = FileTally { records: 1, rejected: 0 };
        let input = |(side, path): (usize, &str)| Loaded {
            path: path.into(),
            tally,
            is_right_side: side == 1,
            ..Loaded::default()
        };
        let mut run = Manifest::default();
        run.inputs = paths.split(' ').enumerate().map(input).collect();
        run
    }

    #[test]
    fn runs_repeat_each_other_only_if_they_share_an_input_on_every_side() {
        let repeats = |one, other| refuse_repeats(&[("a", &run(one)), ("b", &run(other))]).is_err();
        assert!(repeats("x", "x") && repeats("x d", "x d") && repeats("x", "x d"));
        assert!(!repeats("x", "y") && !repeats("x d", "y d") && !repeats("d x", "d y"));
    }
}
