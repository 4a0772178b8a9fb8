//! Inputs that earlier jobs wrote. Their manifests say how to read them, and whether they are whole.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use howdah_record::{Dialect, Error, Result, RowForm, list};
use howdah_write::Division;

use crate::listing::Listing;
use crate::load::Holding;
use crate::manifest::Layout;
use crate::parts::folder_of;
use crate::{InputFile, Manifest, Storage, say};

/// Checks the folders that have manifests, and leaves out what they do not count. Gives the layout
/// of the input, if it is all such folders' rows.
pub fn inspect(listing: &mut Listing, storage: &Storage) -> Result<Option<Layout>> {
    let mut folders = BTreeMap::<String, Holding>::new();
    storage.read_each(&listing.manifests, &mut |InputFile { name, .. }, bytes, _| {
        let (folder, mut json) = (folder_of(name), Vec::new());
        bytes.read_to_end(&mut json)?;
        folders.entry(folder.into()).or_default().add_manifest(&name[folder.len()..], name, &json)
    })?;
    folders.retain(|_, holding| holding.current.is_some() || holding.next.is_some());
    if folders.is_empty() {
        return Ok(None);
    }
    let mut outsider = None;
    for InputFile { name, size, .. } in listing.files.iter() {
        let starts = name.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        match starts.map(|len| name.split_at(len)).find(|(folder, _)| folders.contains_key(*folder))
        {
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
        strays.extend(holding.strays().into_iter().map(|path| format!("{folder}{path}")));
    }
    if let Some(first) = strays.iter().min() {
        say(format!(
            "left out {} parts of a load that did not finish; the first: {first}",
            strays.len()
        ));
        Arc::make_mut(&mut listing.files).retain(|file| !strays.contains(&file.name));
    }
    let manifests =
        Vec::from_iter(folders.iter().filter_map(|(folder, it)| Some((&**folder, it.manifest()?))));
    refuse_repeats(&manifests)?;
    common_layout(&manifests, outsider)
}

/// A run that was tried again would count twice. Runs of a join may well share one side.
fn refuse_repeats(manifests: &[(&str, &Manifest)]) -> Result<()> {
    let (mut holders, mut shared) =
        (HashMap::<_, Vec<usize>>::new(), BTreeMap::<_, [Option<&str>; 2]>::new());
    let is_join =
        |index: usize| manifests[index].1.inputs.last().is_some_and(|it| it.is_right_side);
    for (index, (_, manifest)) in manifests.iter().enumerate().filter(|_| manifests.len() > 1) {
        for input in manifest.inputs.iter().filter(|input| input.records > 0) {
            let earlier = holders.entry((
                input.identity(),
                input.content(),
                input.is_right_side,
                &manifest.only,
            ));
            let earlier = earlier.or_default();
            for &other in earlier.iter().filter(|&&other| other != index) {
                let sides = shared.entry((other, index)).or_default();
                sides[usize::from(input.is_right_side)] = Some(&input.path);
                if let [Some(path), right] = sides
                    && (right.is_some() || !is_join(index) || !is_join(other))
                {
                    let problem = format!(
                        "{} and {} both hold the records of {path}",
                        manifests[other].0, manifests[index].0
                    );
                    return Error::refusal(
                        problem,
                        "remove the run that was repeated, or name the parts, as in 'DIR/*/part-*'",
                    );
                }
            }
            earlier.push(index);
        }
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
            format!("{folder} and {other} differ, with the {difference}")
        }
        (_, Some(other)) => format!("{other} may not be in the form of {folder}"),
    };
    Error::refusal(problem, "read them in separate jobs, or name the parts, as in 'DIR/part-*'")
}

/// Whether it is read as any other file would be. For Parquet that ends in a refusal.
fn is_plain(layout: &Layout) -> bool {
    let is_tsv =
        layout.dialect == Some(Dialect::Tsv) && !layout.header && layout.partition_by.is_empty();
    is_tsv || matches!(layout.dialect, None | Some(Dialect::Parquet))
}

/// The words of a stage that gives such a folder's rows as our TSV, unless they are that already.
pub fn reader(layout: &Layout) -> Result<Option<Vec<String>>> {
    let words: &[&str] = match layout.dialect.filter(|_| !is_plain(layout)) {
        None | Some(Dialect::Parquet) => return Ok(None),
        Some(Dialect::Jsonl) => &["json2tsv"],
        Some(Dialect::Tsv) => &["csv2tsv", "--from=tsv"],
        Some(Dialect::Hive) => &["csv2tsv", "--from=hive", "-d", "tab"],
        Some(Dialect::Csv) => {
            &["csv2tsv", "-d", ",", "--quote=\"", "--escape=none", "--null=", "--keep-empty"]
        }
        Some(Dialect::Pig) => {
            &["csv2tsv", "-d", "tab", "--quote=none", "--escape=none", "--null=", "--keep-empty"]
        }
    };
    let (mut words, is_json) = (
        Vec::from_iter(words.iter().map(|&word| word.to_owned())),
        layout.dialect == Some(Dialect::Jsonl),
    );
    if !is_json {
        words.extend(["--no-header".into(), format!("--skip-lines={}", u8::from(layout.header))]);
    }
    if let Some(names) = &layout.columns {
        let form = RowForm { partition_by: layout.partition_by.clone(), ..RowForm::default() };
        let levels = Division::of(&form, names)?.levels;
        let field = |column: usize| match levels.iter().find(|level| level.0 == column) {
            Some((_, name, _)) => format!("partition({})", list::quoted(name)),
            None if is_json => format!("[{}]", list::quoted(&names[column])),
            None => {
                format!("[{}]", 1 + column - levels.iter().filter(|level| level.0 < column).count())
            }
        };
        words.push(format!("--fields={}", Vec::from_iter((0..names.len()).map(field)).join(",")));
    }
    Ok(Some(words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Loaded;

    fn run(left: &str, right: Option<&str>) -> Manifest {
        let input = |path: &str, is_right_side| Loaded {
            path: path.into(),
            records: 1,
            is_right_side,
            ..Loaded::default()
        };
        let mut run = Manifest::default();
        run.inputs = [Some(input(left, false)), right.map(|it| input(it, true))]
            .into_iter()
            .flatten()
            .collect();
        run
    }

    #[test]
    fn runs_repeat_each_other_only_if_they_share_an_input_on_every_side() {
        let repeats = |one, other| refuse_repeats(&[("a", &one), ("b", &other)]).is_err();
        assert!(
            repeats(run("x", None), run("x", None))
                && repeats(run("x", Some("d")), run("x", Some("d")))
        );
        assert!(!repeats(run("x", None), run("y", None)));
        assert!(
            !repeats(run("x", Some("d")), run("y", Some("d")))
                && !repeats(run("d", Some("x")), run("d", Some("y")))
        );
    }
}
