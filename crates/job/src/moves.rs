//! Moves and removes the parts in remote folders with few commands, as each costs a JVM.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use howdah_record::Result;
use rayon::prelude::*;

use crate::part::folder_of;
use crate::storage::{listed_uri, path_below};
use crate::{Location, Storage};

/// Moves the files at these paths from one folder to the same paths in another. The partitions
/// that it lacks go in one command, but each that it has costs its own.
pub fn move_parts<'a>(
    storage: &Storage,
    from: &Location,
    paths: impl Iterator<Item = &'a str>,
    to: &Location,
) -> Result<()> {
    let (paths, uri) = (Vec::from_iter(paths), to.uri());
    let is_flat = paths.iter().all(|path| !path.contains('/'));
    let listed = if is_flat { String::new() } else { storage.list_if_there(&uri)? };
    let folders = listed.lines().filter(|line| line.starts_with('d')).filter_map(listed_uri);
    let folders = Vec::from_iter(folders.map(|(_, folder)| path_below(&uri, folder) + "/"));
    let folders = folders.iter().map(String::as_str).collect();
    let mut moves = BTreeMap::<_, BTreeSet<_>>::new();
    for top in paths.into_iter().map(|path| topmost(path, &folders)) {
        moves.entry(folder_of(top)).or_default().insert(top);
    }
    moves.into_par_iter().try_for_each(|(folder, tops)| {
        let sources = Vec::from_iter(tops.into_iter().map(|top| from.join(top)));
        storage.on_each(&["-mv"], &sources, &[to.join(folder)])
    })
}

/// What to remove so that `leaving` are gone from `all`, and no folder is left empty.
pub fn removals<'a>(
    all: impl Iterator<Item = &'a str>,
    leaving: &HashSet<&'a str>,
) -> BTreeSet<&'a str> {
    let folders = |path: &'a str| path.match_indices('/').map(move |(slash, _)| &path[..=slash]);
    let staying = all.filter(|path| !leaving.contains(path)).flat_map(folders).collect();
    leaving.iter().map(|path| topmost(path, &staying)).collect()
}

/// The path up to its first folder that is not one of these, or else all of it.
fn topmost<'a>(path: &'a str, folders: &HashSet<&str>) -> &'a str {
    let mut slashes = path.match_indices('/').map(|(slash, _)| slash);
    slashes.find(|&slash| !folders.contains(&path[..=slash])).map_or(path, |slash| &path[..slash])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_goes_only_if_nothing_in_it_stays() {
        let all = ["y=1/m=1/a", "y=1/m=1/b", "y=1/m=2/a", "y=2/m=1/a", "c"];
        let leaving = HashSet::from([all[0], all[2], all[3], all[4]]);
        let expected = BTreeSet::from(["c", "y=1/m=1/a", "y=1/m=2", "y=2"]);
        assert_eq!(removals(all.into_iter(), &leaving), expected);
    }
}
