//! Keys, each with some more bytes, packed one after another in one allocation.

use howdah_scan::Span;

/// Entries start at multiples of this, so that a small [`Place`] reaches far.
const ALIGNMENT: usize = 8;
/// The lengths of the key and of the rest.
const HEADER: usize = 8;
/// The largest budget for which every entry has a [`Place`], with room for one large row more.
pub const MOST_BYTES: usize = 24 << 30;

/// Later entries have greater places.
pub type Place = u32;

#[derive(Default)]
pub struct Arena {
    bytes: Vec<u8>,
    count: usize,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub key: Span<'a>,
    /// The key and the rest.
    pub whole: Span<'a>,
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub fn rest(self) -> Span<'a> {
        self.whole.part(self.key.len(), self.whole.len())
    }
}

impl Arena {
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.count = 0;
    }

    /// The key and the rest are each given in parts.
    #[inline(always)]
    pub fn push(&mut self, key: &[Span], rest: &[Span]) -> Place {
        let place = (self.bytes.len() / ALIGNMENT) as Place;
        let len_of = |parts: &[Span]| parts.iter().map(|part| part.len()).sum::<usize>();
        let (key_len, rest_len) = (len_of(key), len_of(rest));
        let len = u32::try_from(key_len + rest_len).expect("a row has less than 4 GiB");
        self.bytes.extend_from_slice(&(u64::from(len) << 32 | key_len as u64).to_le_bytes());
        for parts in [key, rest] {
            for part in parts {
                part.append_to(&mut self.bytes);
            }
        }
        let end = self.bytes.len().next_multiple_of(ALIGNMENT);
        self.bytes.extend_from_slice(&[0; ALIGNMENT]);
        self.bytes.truncate(end);
        self.count += 1;
        place
    }

    #[inline(always)]
    pub fn get(&self, place: Place) -> Entry<'_> {
        let (header, view) = self.bytes[place as usize * ALIGNMENT..]
            .split_first_chunk::<HEADER>()
            .expect("an entry starts there");
        let lengths = u64::from_le_bytes(*header);
        let [key, whole] = [lengths as u32, (lengths >> 32) as u32].map(|len| len as usize);
        Entry { key: Span::new(view, key), whole: Span::new(view, whole) }
    }

    #[inline(always)]
    pub fn rest_mut(&mut self, place: Place) -> &mut [u8] {
        let Entry { key, whole } = self.get(place);
        let (start, key, whole) = (place as usize * ALIGNMENT + HEADER, key.len(), whole.len());
        &mut self.bytes[start + key..start + whole]
    }

    /// In the order of their coming.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (Place, Entry<'_>)> {
        let mut next = 0;
        (0..self.count).map(move |_| {
            let (place, entry) = (next, self.get(next));
            next += (HEADER + entry.whole.len()).div_ceil(ALIGNMENT) as Place;
            (place, entry)
        })
    }

    /// Reads the start of these entries, only so that they are in the CPU's cache. The loads do not
    /// depend on each other, so the CPU waits for all of them at once, and not for each in turn.
    #[inline]
    pub fn warm(&self, places: impl Iterator<Item = Place>) {
        // An entry may lie across two of the cache's lines.
        let last = (self.bytes.len() / self.count.max(1)).clamp(1, 64) - 1;
        let byte = |at: usize| self.bytes.get(at).copied().unwrap_or(0);
        let starts = places.map(|place| place as usize * ALIGNMENT);
        std::hint::black_box(starts.fold(0, |all, at| all | byte(at) | byte(at + last)));
    }
}
