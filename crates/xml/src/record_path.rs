//! An item of `--record`: a name, perhaps after those of its parents, in which `*` is any name.

use howdah_record::Result;

use crate::names::is_called;
use crate::syntax::check_name;

const ANY: &str = "*";

#[derive(Clone, Debug)]
pub struct RecordPath {
    pub text: String,
    /// The innermost first. An empty one, from a leading slash, is the top of the document.
    parents: Vec<String>,
    /// `None` for any.
    name: Option<String>,
}

impl RecordPath {
    pub fn parse(text: &str) -> Result<Self> {
        let named = text.strip_prefix('/').unwrap_or(text).split('/');
        named.filter(|step| *step != ANY).try_for_each(check_name)?;
        let mut steps = text.rsplit('/').map(String::from);
        let name = steps.next().filter(|name| name != ANY);
        Ok(Self { text: text.into(), parents: steps.collect(), name })
    }

    #[inline]
    pub fn matches(&self, name: &[u8], ancestors: &[String]) -> bool {
        self.name.as_ref().is_none_or(|wanted| is_called(name, wanted)) && self.is_in(ancestors)
    }

    /// Like [`matches`](Self::matches), but not by a `*`.
    pub fn names(&self, name: &[u8], ancestors: &[String]) -> bool {
        self.name.is_some() && self.matches(name, ancestors)
    }

    /// Whether any child of the last of these would be a record, so that none is no mistake.
    pub fn takes_all_in(&self, ancestors: &[String]) -> bool {
        self.name.is_none() && self.is_in(ancestors)
    }

    #[inline]
    fn is_in(&self, ancestors: &[String]) -> bool {
        let mut ancestors = ancestors.iter().rev();
        self.parents.iter().all(|wanted| match ancestors.next() {
            Some(name) => wanted == ANY || !wanted.is_empty() && is_called(name.as_bytes(), wanted),
            None => wanted.is_empty(),
        })
    }

    /// The names that it spells.
    pub fn spelt(&self) -> impl Iterator<Item = &String> {
        self.name.iter().chain(self.parents.iter().filter(|step| !["", ANY].contains(&&***step)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_held_against_the_innermost_ancestors() {
        let ancestors = ["r", "x:t"].map(String::from);
        let matches = |path| RecordPath::parse(path).unwrap().matches(b"o", &ancestors);
        assert!(["o", "t/o", "t/*", "r/*/o", "/r/x:t/o"].into_iter().all(matches));
        assert!(!["r/o", "t/p", "/t/o", "q/r/t/o"].into_iter().any(matches));
        assert!(["t/", "t//o", "t/@a"].iter().all(|path| RecordPath::parse(path).is_err()));
    }
}
