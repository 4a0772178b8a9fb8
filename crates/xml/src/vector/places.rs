//! The fast path's memory. A place is a name under the names round it, as `title` is in `book`.
//! Its name is checked, and the options are asked about it, only when it is first met.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use howdah_scan::{Block, WIDTH};

use crate::names::{Ancestry, Label};
use crate::options::{Options, Type};
use crate::shape::Flattening;
use crate::syntax::check_name;

/// Names that are data would otherwise fill the memory.
const MOST_PLACES: usize = 16_000;
const LONGEST_NAME: usize = 256;
const KEY_WIDTH: usize = 2 * WIDTH;

pub type Id = usize;
/// The parent of the records.
pub const TOP: Id = 0;

/// The ways in which one place comes after another.
#[derive(Clone, Copy)]
pub enum Link {
    FirstAttribute,
    FirstChild,
    Sibling,
}

pub struct Place {
    name: Box<str>,
    /// The start of the name.
    head: Block,
    /// `"name":`, and its start in a size that is quick to copy.
    key: Box<[u8]>,
    short_key: [u8; KEY_WIDTH],
    parent: Id,
    /// What came by each [`Link`] last time, and so is likely to come again.
    guesses: [Id; 3],
    /// The first sibling that has its key, which may be itself.
    twin: Id,
    /// The last object that had its key.
    holder: u64,
    pub is_array: bool,
    /// By the options, and where a later stage has said what it needs.
    pub is_kept: [bool; 2],
    pub flattening: Option<Flattening>,
    pub treatment: Treatment,
}

/// What decides how a text is written.
#[derive(Clone, Copy)]
pub struct Treatment {
    pub is_attribute: bool,
    pub wanted: Option<Type>,
    /// It may be written otherwise than it stands.
    pub is_reshaped: bool,
}

#[derive(Default)]
pub struct Places {
    all: Vec<Place>,
    by_name: HashTable<Id>,
    by_key: HashMap<(Id, Box<[u8]>), Id>,
    hasher: RandomState,
    /// How many objects have been begun.
    objects: u64,
    /// The dotted names of all that the next stage looks at, once it has said.
    needs: Option<Vec<String>>,
    /// Some place has been added since this was last cleared.
    pub has_news: bool,
}

#[inline(always)]
fn ends_name(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\t' | b'\r' | b'>' | b'/' | b'=')
}

impl Place {
    fn identity(&self) -> (Id, bool, &[u8]) {
        (self.parent, self.treatment.is_attribute, self.name.as_bytes())
    }

    fn label(&self) -> Label<'_> {
        Label { name: &self.name, is_attribute: self.treatment.is_attribute }
    }

    /// Where its name ends, if that stands at `at`.
    #[inline(always)]
    pub fn name_at(&self, bytes: &[u8], at: usize) -> Option<usize> {
        let (len, same) = (self.name.len(), Block::load(bytes, at)?.equals(self.head).first_miss());
        let is_there =
            same >= len || same == WIDTH && bytes[at..].starts_with(self.name.as_bytes());
        is_there.then_some(at + len)
    }

    #[inline(always)]
    pub fn write_key(&self, out: &mut Vec<u8>) {
        if self.key.len() > KEY_WIDTH {
            return out.extend_from_slice(&self.key);
        }
        let end = out.len() + self.key.len();
        out.extend_from_slice(&self.short_key);
        out.truncate(end);
    }
}

impl std::ops::Index<Id> for Places {
    type Output = Place;

    #[inline(always)]
    fn index(&self, id: Id) -> &Place {
        &self.all[id]
    }
}

impl Places {
    #[inline]
    pub fn begin_record(&mut self, options: &Options) {
        if self.all.is_empty() || self.all.len() == MOST_PLACES {
            self.all.clear();
            self.by_name.clear();
            self.by_key.clear();
            self.add(TOP, Label { name: "", is_attribute: false }, options);
        }
    }

    /// They are the same every time.
    pub fn learn_needs(&mut self, needs: &[String]) {
        if self.needs.is_none() {
            self.needs = Some(needs.into());
            self.forget();
        }
    }

    pub fn forget(&mut self) {
        self.all.clear();
    }

    #[inline(always)]
    pub fn begin_object(&mut self) -> u64 {
        self.objects += 1;
        self.objects
    }

    /// `None` if the object has had this place's key.
    #[inline(always)]
    pub fn note_key(&mut self, id: Id, object: u64) -> Option<()> {
        let twin = self.all[id].twin;
        (std::mem::replace(&mut self.all[twin].holder, object) != object).then_some(())
    }

    /// The place whose name stands at `at`, and where that ends. A right guess spares the search
    /// for the name's end, for which everything after it would have to wait.
    #[inline(always)]
    pub fn find(
        &mut self,
        (before, link): (Id, Link),
        bytes: &[u8],
        at: usize,
        options: &Options,
    ) -> Option<(Id, usize)> {
        let confirm = |id: Id| {
            let end = self.all.get(id)?.name_at(bytes, at)?;
            ends_name(*bytes.get(end)?).then_some((id, end))
        };
        if let Some(found) = confirm(self.all[before].guesses[link as usize]) {
            return Some(found);
        } else if let Link::Sibling = link
            && let Some(repeat) = confirm(before)
        {
            return Some(repeat);
        }
        self.look_up((before, link), bytes, at, options)
    }

    #[inline(never)]
    fn look_up(
        &mut self,
        (before, link): (Id, Link),
        bytes: &[u8],
        at: usize,
        options: &Options,
    ) -> Option<(Id, usize)> {
        let len = bytes.get(at..)?.iter().take(LONGEST_NAME).position(|&byte| ends_name(byte))?;
        let (parent, is_attribute) = match link {
            Link::FirstAttribute => (before, true),
            Link::FirstChild => (before, false),
            Link::Sibling => (self.all[before].parent, self.all[before].treatment.is_attribute),
        };
        let name = &bytes[at..at + len];
        let own = (parent, is_attribute, name);
        let id = match self
            .by_name
            .find(self.hasher.hash_one(own), |&id| self.all[id].identity() == own)
        {
            Some(&known) => known,
            None => {
                let name = str::from_utf8(name).ok().filter(|name| check_name(name).is_ok())?;
                self.admit(parent, Label { name, is_attribute }, options)?
            }
        };
        self.all[before].guesses[link as usize] = id;
        Some((id, at + len))
    }

    #[cold]
    fn admit(&mut self, parent: Id, label: Label, options: &Options) -> Option<Id> {
        // org.json merges such a name with the text, which is left to the general path.
        if self.all.len() == MOST_PLACES || options.key(label).1 == options.text_key() {
            return None;
        }
        let id = self.add(parent, label, options);
        let Self { all, by_name, hasher, .. } = self;
        let hash = |&id: &Id| hasher.hash_one(all[id].identity());
        by_name.insert_unique(hash(&id), id, hash);
        self.has_news = true;
        Some(id)
    }

    fn add(&mut self, parent: Id, label: Label, options: &Options) -> Id {
        let id = self.all.len();
        let ancestry = || [label].into_iter().chain(self.ancestry(parent));
        let key = Box::<[u8]>::from(format!("\"{}\":", key_of(label, options)).as_bytes());
        let wanted = options.wanted_type(ancestry());
        let is_needed = self.needs.as_ref().is_none_or(|needs| {
            let mut keys = Vec::from_iter(ancestry().map(|label| key_of(label, options)));
            keys.truncate(keys.len() - usize::from(options.unwrap));
            keys.reverse();
            needs.iter().any(|need| serves(&keys.join("."), need))
        });
        let place = Place {
            name: label.name.into(),
            head: Block::padded(&label.name.as_bytes()[..label.name.len().min(WIDTH)]),
            short_key: std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)),
            parent,
            guesses: [Id::MAX; 3],
            holder: 0,
            is_array: !label.is_attribute && options.arrays.has(ancestry()),
            is_kept: [true, is_needed].map(|is_needed| is_needed && !options.drops(label)),
            flattening: options.flattening(ancestry()),
            treatment: Treatment {
                is_attribute: label.is_attribute,
                wanted,
                is_reshaped: wanted.is_some() || options.reshapes_texts(),
            },
            twin: *self.by_key.entry((parent, key.clone())).or_insert(id),
            key,
        };
        self.all.push(place);
        id
    }

    fn ancestry(&self, id: Id) -> impl Ancestry<'_> {
        let ids = std::iter::successors(Some(id), |&id| self.all.get(id).map(|place| place.parent));
        ids.take_while(|&id| id != TOP).map(|id| self.all[id].label())
    }
}

fn key_of(label: Label, options: &Options) -> String {
    let (is_marked, name) = options.key(label);
    format!("{}{name}", if is_marked { "@" } else { "" })
}

/// Whether the member with one dotted name leads to another that is needed, or is part of it.
fn serves(own: &str, need: &str) -> bool {
    let leads = |outer: &str, inner: &str| {
        let rest = inner.strip_prefix(outer);
        outer.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    // Asking for a `#text` is an error if the text lies in the element's children.
    let element = need.strip_suffix("#text").filter(|_| !own.contains('@'));
    leads(own, need) || leads(element.map_or(need, |it| it.trim_end_matches('.')), own)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_member_serves_what_it_leads_to_and_what_it_lies_in() {
        let serves =
            |need| ["", "a", "a.b", "a.b.c", "a.b.@k", "a.bc"].map(|own| super::serves(own, need));
        assert_eq!(serves("a.b"), [true, true, true, true, true, false]);
        assert_eq!(serves("a.b.#text"), [true, true, true, true, false, false]);
        assert_eq!(serves(""), [true; 6]);
    }
}
