//! A survey for tables stays small where keys are data and where objects nest in their like. It
//! counts all the keys of a crowded object as one, and a deep object under its namesake further out.

use howdah_record::Result;
use serde::{Deserialize, Serialize};

use super::{Profile, Report};

/// The names of two steps that are no members: any key at all, and an array directly in an array.
pub const ANY_KEY: &str = "\0*";
pub const INNER_ARRAY: &str = "\0[]";
/// Engines are slow with over 1,000 columns, and a table has a few of our own.
pub const MOST_KEYS: usize = 990;
/// Up to this depth, a name that comes again is kept apart, so that the two can be compared.
const UNFOLDED_DEPTH: usize = 6;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Structure {
    /// How often it was a member, and the sum of its places in those objects.
    pub members: u64,
    pub places: u64,
    /// How many objects it had, and the most members of any.
    pub objects: u64,
    pub widest: u64,
    /// How many steps further out the members of its objects are counted.
    pub folds: Vec<usize>,
}

impl Structure {
    pub(super) fn is_blank(&self) -> bool {
        self.members + self.objects == 0
    }

    #[inline(always)]
    pub(super) fn note_member(&mut self, place: u64) {
        (self.members, self.places) = (self.members + 1, self.places + place);
    }

    pub(super) fn merge(&mut self, more: Self) {
        self.members = self.members.saturating_add(more.members);
        self.places = self.places.saturating_add(more.places);
        self.objects = self.objects.saturating_add(more.objects);
        self.widest = self.widest.max(more.widest);
        self.folds.extend(more.folds);
        self.folds.sort_unstable();
        self.folds.dedup();
    }
}

impl Profile {
    /// The paths round this one, the innermost first, without the record.
    fn outer_paths(&self, index: usize) -> impl Iterator<Item = usize> {
        let parent = |&path: &usize| Some(self.paths[path].parent);
        std::iter::successors(parent(&index), parent).take_while(|&path| path != 0)
    }

    pub(super) fn find_holder(&mut self, fresh: usize) {
        let name = &self.paths[fresh].name;
        if self.report == Report::Structure && !name.starts_with(b"\0") {
            // The outermost may be the record's own name, whose table must hold nothing else.
            let is_namesake =
                |&it: &usize| self.paths[it].name == *name && self.paths[it].parent != 0;
            let is_deep = self.outer_paths(fresh).count() >= UNFOLDED_DEPTH;
            self.paths[fresh].holder =
                is_deep.then(|| self.outer_paths(fresh).find(is_namesake)).flatten();
        }
    }

    /// Gives the path under which to count the object's members.
    #[inline(always)]
    pub(super) fn begin_object(&mut self, index: usize) -> usize {
        let Some(holder) = self.paths[index].holder else { return index };
        if self.paths[index].facts.structure.folds.is_empty() {
            let steps = 1 + self.outer_paths(index).take_while(|&path| path != holder).count();
            self.paths[index].facts.structure.folds.push(steps);
        }
        self.open_folds += 1;
        holder
    }

    #[inline(always)]
    pub(super) fn end_object(&mut self, index: usize, holder: usize, width: u64) {
        let structure = &mut self.paths[holder].facts.structure;
        (structure.objects, structure.widest) =
            (structure.objects + 1, structure.widest.max(width));
        self.open_folds -= usize::from(holder != index);
    }

    /// Whether a new member counts as [`ANY_KEY`]. That goes by the number of keys alone, so the
    /// merged survey is the same however the input was split.
    pub(super) fn takes_as_data(&mut self, parent: usize, name: &[u8]) -> Result<bool> {
        let children = &self.paths[parent].children;
        if self.report != Report::Structure || name == INNER_ARRAY.as_bytes() {
            return Ok(false);
        } else if children.get(ANY_KEY.as_bytes()).is_some() {
            return Ok(true);
        }
        // Inside a fold, one of the paths that would be done away with may still be open.
        let is_crowded = children.len() > MOST_KEYS && self.open_folds == 0;
        if !is_crowded && name != ANY_KEY.as_bytes() {
            return Ok(false);
        }
        let old = std::mem::take(&mut self.paths[parent].children);
        let any = self.add_path(parent, ANY_KEY.as_bytes())?;
        for (name, child) in old.iter() {
            match name == INNER_ARRAY.as_bytes() {
                true => self.paths[parent].children.insert(name, child),
                false => self.absorb(any, child)?,
            }
        }
        Ok(true)
    }

    fn absorb(&mut self, into: usize, from: usize) -> Result<()> {
        let gone = std::mem::take(&mut self.paths[from]);
        self.vacant.push(from);
        self.path_bytes -= gone.len;
        self.paths[into].facts.merge(gone.facts);
        gone.children.iter().try_for_each(|(name, from)| {
            let into = self.child(into, name)?;
            self.absorb(into, from)
        })
    }
}
