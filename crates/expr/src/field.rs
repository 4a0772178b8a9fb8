//! The fields that a request names, and what has been seen of each.

use std::cell::Cell;

use crate::path::Path;
use crate::syntax::Hop;
use crate::value::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    #[default]
    Unsought,
    Missed,
    Found,
}

/// Which flag names a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    List,
    Column,
    Test,
    /// Its absence says nothing of the input, as with `#file`.
    Aside,
}

pub struct Field {
    pub path: Path,
    /// The exploded list from whose element the path starts, if not from the record.
    pub list: Option<usize>,
    /// Which of the record's own keys this is, where those are the columns.
    pub key: Option<usize>,
    pub role: Role,
    pub is_optional: bool,
    /// It stands inside parentheses in `-f`, where `a-b` may have been meant as `a - b`.
    pub is_operand: bool,
    /// The members that lead to it from the record. Empty if it is not found by names.
    pub names: Vec<String>,
    /// In the current file.
    pub presence: Cell<Presence>,
    /// Some object had one of its names twice.
    pub was_repeated: Cell<bool>,
    /// A bit for having been a JSON string, and the next for having been an object.
    shapes: Cell<u8>,
}

impl Field {
    /// `outer` has the names that lead to where the path starts, if names do.
    pub fn new(
        path: Path,
        list: Option<usize>,
        key: Option<usize>,
        role: Role,
        outer: Option<Vec<String>>,
    ) -> Self {
        let own = path.hops.iter().filter_map(|hop| match hop {
            Hop::Name(name) if name != "#text" => Some(name.clone()),
            _ => None,
        });
        let names = outer.map(|outer| outer.into_iter().chain(own).collect()).unwrap_or_default();
        let (is_operand, presence, was_repeated, shapes) = Default::default();
        Self {
            path,
            list,
            key,
            role,
            is_optional: role == Role::Aside,
            is_operand,
            names,
            presence,
            was_repeated,
            shapes,
        }
    }

    /// How many lists must have an element chosen before it has a value.
    pub fn level(&self) -> usize {
        self.list.map_or(0, |list| list + 1)
    }

    #[inline]
    pub fn note(&self, found: Option<&Value>) {
        if let Some(Value::Json(value)) = found {
            self.note_shape(value[0]);
        }
        let presence = if found.is_some() { Presence::Found } else { Presence::Missed };
        self.presence.set(self.presence.get().max(presence));
    }

    /// `first` is the first byte of its JSON.
    #[inline]
    pub fn note_shape(&self, first: u8) {
        self.shapes.set(self.shapes.get() | u8::from(first == b'"') | u8::from(first == b'{') << 1);
    }

    /// Whether it has been text, and whether it has been an object.
    pub fn shapes(&self) -> [bool; 2] {
        [1, 2].map(|bit| self.shapes.get() & bit != 0)
    }

    pub fn is_lacking(&self) -> bool {
        self.presence.get() != Presence::Found && !self.is_optional
    }
}
