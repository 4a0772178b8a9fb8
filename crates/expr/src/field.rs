//! The fields that a request names, and what has been seen of each.

use std::cell::Cell;

use howdah_record::{FILE_FIELD, Result};

use crate::expression::Expression;
use crate::path::{Hop, Path, Syntax};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    #[default]
    Unsought,
    Missed,
    Found,
}

/// Which flag names a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    List,
    Column,
    Test,
    /// `#file`, under any flag.
    File,
}

pub struct Field {
    pub path: Path,
    /// The exploded list from whose element the path starts, if not from the record.
    pub list: Option<usize>,
    /// Which of the record's own keys this is, where those are the columns.
    pub key: Option<usize>,
    pub role: Role,
    pub is_optional: bool,
    /// The members that lead to it from the record. Empty if it is not found by names.
    pub names: Vec<String>,
    /// In the current file.
    pub presence: Cell<Presence>,
    /// Some object had one of its names twice.
    pub was_repeated: Cell<bool>,
}

impl Field {
    /// How many lists must have an element chosen before it has a value.
    pub fn level(&self) -> usize {
        self.list.map_or(0, |list| list + 1)
    }

    #[inline]
    pub fn note(&self, is_found: bool) {
        let presence = if is_found { Presence::Found } else { Presence::Missed };
        self.presence.set(self.presence.get().max(presence));
    }

    pub fn is_lacking(&self) -> bool {
        self.presence.get() != Presence::Found && !self.is_optional
    }
}

/// Gathers fields, and knows which paths lead into an exploded list.
#[derive(Default)]
pub struct Binder {
    pub fields: Vec<Field>,
    /// What each list's element is called, and the field that the list is, unless it is derived.
    pub lists: Vec<(Path, Option<usize>)>,
    /// Of the fields that are added next.
    pub role: Role,
}

impl Binder {
    pub fn add(&mut self, path: Path, key: Option<usize>) -> usize {
        let mut lists = self.lists.iter().enumerate().rev();
        let within = lists.find_map(|(index, (list, _))| Some((path.within(list)?, index)));
        let (path, list) = within.map_or((path, None), |(path, index)| (path, Some(index)));
        let outer = match list.map(|list| self.lists[list].1) {
            None => key.is_none().then(Vec::new),
            Some(source) => source.map(|source| self.fields[source].names.clone()),
        };
        let own = path.hops.iter().filter_map(|hop| match hop {
            Hop::Name(name) if name != "#text" => Some(name.clone()),
            _ => None,
        });
        // Only a record that has come down a pipe has this as a member.
        let is_file = key.is_none() && path.text == FILE_FIELD;
        self.fields.push(Field {
            names: outer.map(|outer| outer.into_iter().chain(own).collect()).unwrap_or_default(),
            path,
            list,
            key,
            role: if is_file { Role::File } else { self.role },
            is_optional: is_file,
            presence: Cell::default(),
            was_repeated: Cell::default(),
        });
        self.fields.len() - 1
    }

    pub fn bind(&mut self, text: &str, syntax: Syntax) -> Result<usize> {
        Ok(self.add(Path::parse(text, syntax)?, None))
    }

    pub fn parse(&mut self, text: &str, syntax: Syntax) -> Result<Expression> {
        Expression::parse(text, &mut |text| self.bind(text, syntax))
    }
}
