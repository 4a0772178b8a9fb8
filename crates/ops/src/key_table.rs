//! A hash table over an [`Arena`].
//!
//! A large table costs little but the wait for memory. A general one has to wait three times for
//! each key, and cannot be asked to fetch ahead. This one waits twice, for many keys at once.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use howdah_scan::{Span, WIDTH};

use crate::arena::{Arena, Place};

/// A smaller table stays in the CPU's cache anyway.
const CACHED_BYTES: usize = 512 << 10;
/// How many keys are fetched at once.
const FETCHED_KEYS: usize = 64;
const FIRST_SLOTS: usize = 1 << 12;

/// A key's hash, which is never zero, above its place. Zero is an empty slot.
type Slot = u64;

pub struct KeyTable {
    /// What is pushed straight to it takes no slot, and cannot be found.
    pub arena: Arena,
    hasher: RandomState,
    /// A power of two of them, at most half in use. A key is in the first free one from its hash on.
    slots: Vec<Slot>,
    used_slots: usize,
    expected: Vec<u32>,
}

impl Default for KeyTable {
    fn default() -> Self {
        let (arena, hasher, used_slots, expected) = Default::default();
        Self { arena, hasher, slots: vec![0; FIRST_SLOTS], used_slots, expected }
    }
}

impl KeyTable {
    /// With the slots that so many keys need, so an emptied table has none.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.arena.bytes() + (2 * self.arena.count()).next_power_of_two() * size_of::<Slot>()
    }

    pub fn clear(&mut self) {
        self.arena.clear();
        self.slots.fill(0);
        self.used_slots = 0;
    }

    #[inline(always)]
    fn hash(&self, key: Span) -> u32 {
        let hash = match key.len() {
            ..=WIDTH => self.hasher.hash_one(key.head()),
            len if len <= 2 * WIDTH => self.hasher.hash_one((key.head(), key.tail())),
            _ => self.hasher.hash_one(key.get()),
        };
        // The product's upper half depends on all the bits of the hash.
        ((hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32).max(1)
    }

    #[inline(always)]
    fn index(&self, hash: u32, step: usize) -> usize {
        (hash as usize + step) & (self.slots.len() - 1)
    }

    /// The key's place, or else the index of the slot that it would take.
    #[inline(always)]
    fn probe(&self, key: Span, hash: u32) -> Result<Place, usize> {
        let mut step = 0;
        loop {
            let index = self.index(hash, step);
            match self.slots[index] {
                slot if hash_in(slot) == hash && self.arena.get(slot as Place).key == key => {
                    return Ok(slot as Place);
                }
                0 => return Err(index),
                _ => step += 1,
            }
        }
    }

    #[inline(always)]
    pub fn find(&self, key: Span) -> Option<Place> {
        self.probe(key, self.hash(key)).ok()
    }

    /// Finds a key, or adds it with `rest`. It also gives whether the key is new.
    #[inline(always)]
    pub fn enter(&mut self, key: Span, rest: &[Span]) -> (Place, bool) {
        let hash = self.hash(key);
        let index = match self.probe(key, hash) {
            Ok(place) => return (place, false),
            Err(index) => index,
        };
        (self.insert(index, hash, key, rest), true)
    }

    #[inline]
    fn insert(&mut self, index: usize, hash: u32, key: Span, rest: &[Span]) -> Place {
        let place = self.arena.push(&[key], rest);
        self.slots[index] = Slot::from(hash) << 32 | Slot::from(place);
        self.used_slots += 1;
        if 2 * self.used_slots > self.slots.len() {
            self.grow();
        }
        place
    }

    #[cold]
    fn grow(&mut self) {
        // Memory that starts as zeros would be faulted in twice: when read, and when written.
        let mut larger = Vec::with_capacity(2 * self.slots.len());
        larger.resize(2 * self.slots.len(), std::hint::black_box(0));
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|&it| it != 0) {
            let mut indexes = (0..).map(|step| self.index(hash_in(slot), step));
            let free = indexes.find(|&index| self.slots[index] == 0).expect("half are free");
            self.slots[free] = slot;
        }
    }

    /// Says that a key will soon be looked for. Gives whether it is worth naming more now.
    #[inline(always)]
    pub fn expect(&mut self, key: Span) -> bool {
        if self.arena.bytes() < CACHED_BYTES {
            return false;
        }
        self.expected.push(self.hash(key));
        if self.expected.len() < FETCHED_KEYS {
            return true;
        }
        self.fetch();
        false
    }

    #[inline(never)]
    fn fetch(&mut self) {
        let slot = |hash, step| self.slots[self.index(hash, step)];
        let hashes = self.expected.iter().copied();
        std::hint::black_box(
            hashes.clone().fold(0, |all, hash| all | slot(hash, 0) | slot(hash, 2)),
        );
        // Without a branch, which the CPU would guess wrong and then wait for.
        let place_if_same = |hash, slot| slot as Place * Place::from(hash_in(slot) == hash);
        self.arena.warm(hashes.map(|hash| {
            (0..3).fold(0, |place, step| place | place_if_same(hash, slot(hash, step)))
        }));
        self.expected.clear();
    }
}

#[inline(always)]
fn hash_in(slot: Slot) -> u32 {
    (slot >> 32) as u32
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_hash_map_as_it_grows() {
        let (mut random, mut table) = (fastrand::Rng::with_seed(1), KeyTable::default());
        let mut places = HashMap::new();
        for _ in 0..100_000 {
            let key = Vec::from_iter((0..random.usize(..24)).map(|_| random.u8(..2)));
            let (span, known) = (Span::from(&key[..]), places.get(&key).copied());
            table.expect(span);
            assert_eq!(table.find(span), known);
            let (place, is_new) = table.enter(span, &[span]);
            assert_eq!((place, is_new), (known.unwrap_or(place), known.is_none()));
            assert_eq!(table.arena.get(place).rest().get(), key);
            places.insert(key, place);
        }
        assert_eq!(table.arena.entries().count(), places.len());
    }
}
