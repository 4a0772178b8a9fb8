//! The names that the objects at one path may have, for a walk with a [`Cursor`].

use std::cell::Cell;

use foldhash::HashMap;
use howdah_scan::{Block, WIDTH};

use crate::{Cursor, Token, text};

/// Each name stands for a number. They mostly come in the same order, so the one that followed last
/// time is tried before any is looked up.
#[derive(Default)]
pub struct Members {
    known: Vec<Known>,
    places: HashMap<Box<[u8]>, usize>,
    first: Cell<usize>,
}

struct Known {
    /// The start of the name as JSON, and the length of all of that.
    quoted: Block,
    len: usize,
    number: usize,
    next: Cell<usize>,
}

/// Which member of an object came last.
#[derive(Default)]
pub struct Previous(Option<usize>);

impl Members {
    pub fn len(&self) -> usize {
        self.known.len()
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn get(&self, name: &[u8]) -> Option<usize> {
        self.places.get(name).map(|&place| self.known[place].number)
    }

    /// The name must be new.
    pub fn insert(&mut self, name: &[u8], number: usize) {
        let mut json = Vec::new();
        text::write_string(name, &mut json);
        let quoted = Block::padded(&json[..json.len().min(WIDTH)]);
        self.places.insert(name.into(), self.known.len());
        self.known.push(Known { quoted, len: json.len(), number, next: Cell::new(0) });
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], usize)> {
        self.places.iter().map(|(name, &place)| (&**name, self.known[place].number))
    }

    /// Like [`Cursor::next_name`], and also gives the name's number if it has one.
    #[inline(always)]
    pub fn next<'a>(
        &self,
        cursor: &mut Cursor<'a>,
        previous: &mut Previous,
    ) -> Option<(Token<'a>, Option<usize>)> {
        if !cursor.has_more() {
            return None;
        }
        let guess =
            previous.0.and_then(|place| self.known.get(place)).map_or(&self.first, |it| &it.next);
        if let Some(known) = self.known.get(guess.get())
            && let Some(name) = cursor.string_if(known.quoted, known.len)
        {
            previous.0 = Some(guess.get());
            return Some((name, Some(known.number)));
        }
        let name = cursor.scalar();
        previous.0 = self.places.get(&*name.text()).copied().inspect(|&place| guess.set(place));
        Some((name, previous.0.map(|place| self.known[place].number)))
    }
}
