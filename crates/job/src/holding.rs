//! What is in an output folder, and how much of that counts.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use howdah_record::files::{NEXT_MANIFEST_FILE, SUCCESS_FILE, is_hidden};
use howdah_record::{Error, Result};

use crate::part::{PART_PREFIX, is_part};
use crate::{Manifest, Part};

#[derive(Default)]
pub struct Holding {
    /// At any depth, each with its size.
    pub files: BTreeMap<String, u64>,
    pub current: Option<Manifest>,
    /// Of a commit that has begun. It counts from the moment that all its new parts are there.
    pub next: Option<Manifest>,
}

impl Holding {
    /// Takes one of the folder's manifests. `name` is its whole path.
    pub fn add_manifest(&mut self, name: &str, bytes: &mut dyn Read) -> Result<()> {
        let slot =
            if name.ends_with(NEXT_MANIFEST_FILE) { &mut self.next } else { &mut self.current };
        let mut json = Vec::new();
        bytes.read_to_end(&mut json).map_err(Error::io(name))?;
        Manifest::parse(name, &json).map(|manifest| *slot = manifest)
    }

    fn has(&self, part: &Part) -> bool {
        self.files.get(&part.path) == Some(&part.bytes)
    }

    pub fn is_next_committed(&self) -> bool {
        // The old manifest is removed only after the last part has come.
        let has_replaced = |next: &Manifest| next.last_run() > 0 && self.current.is_none();
        let has_come = |next: &Manifest| next.last_parts().all(|part| self.has(part));
        self.next.as_ref().is_some_and(|next| has_come(next) || has_replaced(next))
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        if self.is_next_committed() { &self.next } else { &self.current }.as_ref()
    }

    fn listed(&self) -> HashSet<&str> {
        self.manifest().iter().flat_map(|it| &it.parts).map(|part| &*part.path).collect()
    }

    fn visible(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str).filter(|path| !path.split('/').any(is_hidden))
    }

    /// The parts that a commit which was cut short has not yet removed, or should not have added.
    pub fn strays(&self) -> HashSet<&str> {
        let (listed, is_committed) = (self.listed(), self.is_next_committed());
        let coming = self.next.iter().flat_map(Manifest::last_parts);
        let coming = HashSet::<&str>::from_iter(coming.map(|part| &*part.path));
        let is_stray =
            |path: &&str| if is_committed { is_part(path) } else { coming.contains(path) };
        self.visible().filter(|path| !listed.contains(path)).filter(is_stray).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.manifest().is_none() && self.visible().count() == self.strays().len()
    }

    /// A file that no job wrote. Before there were manifests, a job left numbered parts and a mark.
    pub fn stranger(&self) -> Option<&str> {
        let (listed, strays) = (self.listed(), self.strays());
        let is_released = self.manifest().is_none() && self.files.contains_key(SUCCESS_FILE);
        let is_number = |text: &str| text.bytes().all(|it| it.is_ascii_digit() || it == b'-');
        let is_old_part =
            |path: &str| is_released && path.strip_prefix(PART_PREFIX).is_some_and(is_number);
        self.visible().find(|it| !(listed.contains(it) || strays.contains(it) || is_old_part(it)))
    }

    /// The wanted parts, which must be as they were written. Removing a whole partition's folder
    /// is how old data is dropped, so that is no damage.
    pub fn present_parts(
        &self,
        name: &str,
        is_wanted: impl Fn(&Part) -> bool,
    ) -> Result<Vec<Part>> {
        let has_folder = |folder: &str| {
            self.files.range(folder.to_owned()..).next().is_some_and(|it| it.0.starts_with(folder))
        };
        let listed = self.manifest().into_iter().flat_map(|manifest| &manifest.parts);
        let is_expected = |part: &&Part| !part.folder().contains('=') || has_folder(part.folder());
        let kept = Vec::from_iter(listed.filter(|it| is_wanted(it)).filter(is_expected).cloned());
        let Some(Part { path, .. }) = kept.iter().find(|it| !self.has(it)) else { return Ok(kept) };
        let error = Error::data(format!("its manifest lists {path}, which is missing or changed"));
        Err(error.advise("put that back, or make the folder afresh").in_file(name))
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::loaded::Loaded;

    /// A run of one input, with a part in each of these partitions.
    pub fn run(input: &str, partitions: &[&str]) -> Manifest {
        let mut run = Manifest::default();
        run.layout.partition_by = vec!["d".into()];
        run.inputs = vec![Loaded { path: input.into(), ..Loaded::default() }];
        run.parts = partitions
            .iter()
            .map(|it| Part { path: format!("d={it}/part-{input}"), ..Part::default() })
            .collect();
        run
    }

    pub fn holding(manifest: Manifest) -> Holding {
        let files = manifest.parts.iter().map(|part| (part.path.clone(), 0)).collect();
        Holding { files, current: Some(manifest), next: None }
    }

    #[test]
    fn a_commit_counts_once_its_last_part_is_there() {
        let mut holding =
            Holding { next: Some(run("b", &["1", "2"])), ..holding(run("a", &["1"])) };
        holding.files.insert("d=1/part-b".into(), 0);
        assert_eq!(
            (holding.manifest(), holding.strays()),
            (holding.current.as_ref(), ["d=1/part-b"].into())
        );
        holding.files.insert("d=2/part-b".into(), 0);
        assert_eq!(
            (holding.manifest(), holding.strays()),
            (holding.next.as_ref(), ["d=1/part-a"].into())
        );
        assert_eq!(holding.stranger(), None);
    }

    #[test]
    fn parts_are_never_taken_for_strays_because_a_manifest_is_lost() {
        let holding = Holding { current: None, ..holding(run("a", &["1"])) };
        assert!(holding.strays().is_empty() && holding.stranger() == Some("d=1/part-a"));
    }

    #[test]
    fn a_partition_may_be_dropped_whole_but_not_in_part() {
        let mut holding = holding(run("a", &["1", "2"]));
        holding.files.remove("d=1/part-a");
        assert_eq!(holding.present_parts("t", |_| true).unwrap().len(), 1);
        holding.files.insert("d=2/part-a".into(), 7);
        assert!(holding.present_parts("t", |_| true).is_err());
    }
}
