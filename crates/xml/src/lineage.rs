//! Follows the paths of `--with` through the elements round the records.

use howdah_json::{Heritage, With};
use howdah_record::{Error, Result};

use crate::names::is_called;
use crate::syntax::check_name;
use crate::tree::{Kind, Tree};

/// What a path takes from its last element.
pub enum Wanted<'a> {
    Value,
    Text,
    Attribute(&'a str),
}

/// An element that lies on a path.
pub struct Arrival {
    pub path: usize,
    /// How many steps lead to it from the ancestor that the path starts at.
    pub taken: usize,
}

/// The names of a path's elements, and what it takes from the last.
fn parts(with: &With) -> (&[String], Wanted<'_>) {
    match with.steps.split_last() {
        Some((last, elements)) if last == "#text" => (elements, Wanted::Text),
        Some((last, elements)) if last.starts_with('@') => {
            (elements, Wanted::Attribute(&last[1..]))
        }
        _ => (&with.steps, Wanted::Value),
    }
}

pub fn check(with: &With) -> Result<()> {
    if with.steps.len() == 1 || parts(with).0.iter().any(|name| check_name(name).is_err()) {
        let problem =
            format!("{} should start at an element round the records, and go on", with.flag());
        return Error::refusal(problem, "write it as in id=Stmt.Id or day=Doc.@day");
    }
    Ok(())
}

/// The paths that an element of this name lies on, under so many ancestors.
pub fn arrivals(heritage: &mut Heritage, name: &[u8], depth: usize) -> Vec<Arrival> {
    let mut found = Vec::new();
    for path in 0..heritage.withs.len() {
        let elements = parts(&heritage.withs[path]).0;
        let next = heritage.taken(path, depth).map(|taken| taken + 1);
        let steps = next.into_iter().chain([0]).filter(|&step| step < elements.len());
        match steps.clone().find(|&step| is_called(name, &elements[step])) {
            Some(taken) => found.push(Arrival { path, taken }),
            None => {
                for step in Vec::from_iter(steps) {
                    heritage.pass_by(path, step, &String::from_utf8_lossy(name));
                }
            }
        }
    }
    found
}

impl Arrival {
    /// `None` unless the path ends at this element.
    pub fn wanted<'a>(&self, heritage: &'a Heritage) -> Option<Wanted<'a>> {
        let (elements, wanted) = parts(&heritage.withs[self.path]);
        (self.taken + 1 == elements.len()).then_some(wanted)
    }

    /// Notes the attributes of a tag that lacks the one that the path ends with.
    pub fn miss_attribute(&self, heritage: &mut Heritage, tag: &Tree) {
        for node in attributes(tag) {
            heritage.pass_by(self.path, self.taken + 1, &format!("@{}", tag.name(node)));
        }
    }
}

/// Those of a tree that holds one start tag.
pub fn attributes(tag: &Tree) -> impl Iterator<Item = usize> {
    (0..tag.nodes.len()).filter(|&node| tag.nodes[node].kind == Kind::Attribute)
}
