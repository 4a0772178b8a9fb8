//! The groups that are in memory.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use howdah_record::Result;

use super::state::State;
use crate::spill::Visit;

#[derive(Default)]
pub struct Table {
    hasher: RandomState,
    index: HashTable<usize>,
    entries: Vec<Entry>,
    keys: Vec<u8>,
    states: Vec<State>,
    /// At least as many as the states hold.
    pub text_bytes: usize,
}

struct Entry {
    key: Range<usize>,
    states: Range<usize>,
}

impl Table {
    pub fn bytes(&self) -> usize {
        // The index is under half full just after it has grown.
        let entry = size_of::<Entry>() + 3 * size_of::<usize>();
        self.keys.len()
            + self.entries.len() * entry
            + self.states.len() * State::BYTES
            + self.text_bytes
    }

    /// The states of a group, which are `fresh` if it is new.
    #[inline]
    pub fn states(&mut self, key: &[u8], fresh: impl Iterator<Item = State>) -> &mut [State] {
        let Self { hasher, index, entries, keys, states, .. } = self;
        let key_of = |&entry: &usize| &keys[entries[entry].key.clone()];
        let slot = index.entry(
            hasher.hash_one(key),
            |entry| key_of(entry) == key,
            |entry| hasher.hash_one(key_of(entry)),
        );
        let entry = *slot.or_insert(entries.len()).get();
        if entry == entries.len() {
            let (key_start, first_state) = (keys.len(), states.len());
            keys.extend_from_slice(key);
            states.extend(fresh);
            entries.push(Entry { key: key_start..keys.len(), states: first_state..states.len() });
        }
        &mut states[entries[entry].states.clone()]
    }

    /// Remembers a key that has no states.
    pub fn note(&mut self, key: &[u8]) {
        self.states(key, std::iter::empty());
    }

    /// Empties the table, as sorted partial rows.
    pub fn drain(&mut self, write: &mut Visit) -> Result<()> {
        let Self { index, entries, keys, states, .. } = self;
        entries.sort_unstable_by_key(|entry| &keys[entry.key.clone()]);
        let mut line = Vec::new();
        for entry in entries.drain(..) {
            keys[entry.key].clone_into(&mut line);
            for state in &states[entry.states] {
                line.push(b'\t');
                state.write_partial(&mut line);
            }
            write(&line)?;
        }
        index.clear();
        keys.clear();
        states.clear();
        self.text_bytes = 0;
        Ok(())
    }
}
