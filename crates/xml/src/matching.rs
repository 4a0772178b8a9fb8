//! Notices a name in the flags that matches nothing, and the name that was probably meant.

use std::collections::HashMap;

use howdah_record::likeness::{Letters, is_close};
use howdah_record::{Finding, Lack, Severity, columns, quote};

use crate::names::{is_called, is_named};
use crate::options::Options;
use crate::tree::{Kind, Tree};

/// After so many bytes, slips are looked for only for a few names.
const STUDIED_BYTES: usize = 256 << 10;
const FEW_NAMES: usize = 4;
const MOST_NAMES: usize = 1000;

/// `<tags>` is where a `<tag>` would be, so it is no slip for that.
fn is_slip(wanted: &str, found: &str) -> bool {
    let is_plural = found.ends_with(['s', 'S']) && !wanted.ends_with(['s', 'S']);
    !is_plural
        && Letters::of(wanted.as_bytes()).may_be_close(Letters::of(found.as_bytes()))
        && is_close(wanted, found)
}

fn misspelt(subject: &str, name: &str, meant: &str) -> String {
    format!("{subject} (did you mean {}?); --optional {} allows that", quote(meant), quote(name))
}

/// The names of `--array`, `--raw`, `--text` and `--type` that have not matched yet.
pub struct Unmatched {
    names: Vec<Sought>,
    studied_bytes: usize,
}

struct Sought {
    flag: &'static str,
    path: String,
    meant: Option<String>,
}

impl Unmatched {
    pub fn new(options: &Options) -> Self {
        let sought = |(flag, path): (_, &String)| Sought { flag, path: path.clone(), meant: None };
        let needed = options.paths().filter(|(_, path)| !options.optional.contains(path));
        Self { names: needed.map(sought).collect(), studied_bytes: 0 }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn study(&mut self, tree: &Tree, len: usize, options: &Options) {
        let seeks_slips = self.studied_bytes < STUDIED_BYTES || self.names.len() <= FEW_NAMES;
        self.studied_bytes += len;
        self.names.retain_mut(|Sought { flag, path, meant, .. }| {
            let is_candidate = |&node: &usize| match tree.nodes[node].kind {
                Kind::Element => true,
                kind => kind == Kind::Attribute && *flag == "--type",
            };
            for node in (0..tree.nodes.len()).filter(is_candidate) {
                if is_named(path, tree.ancestry(node)) {
                    return false;
                }
                let is_asked =
                    || options.paths().any(|(_, other)| is_named(other, tree.ancestry(node)));
                if seeks_slips && meant.is_none() {
                    *meant = near_path(path, tree, node).filter(|_| !is_asked());
                }
            }
            true
        });
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.names.iter().filter(|_| self.studied_bytes > 0).map(
            |Sought { flag, path, meant, .. }| {
                let subject = format!("{flag} {path} matches nothing");
                let (message, severity) = match meant {
                    Some(meant) => (misspelt(&subject, path, meant), Severity::FailIfEverywhere),
                    None => (subject.clone(), Severity::WarnIfEverywhere),
                };
                Finding { subject, message, severity }
            },
        )
    }
}

/// The node's own path, if each name in it is the wanted one or a slip for it.
fn near_path(wanted: &str, tree: &Tree, node: usize) -> Option<String> {
    let (outer, last) =
        wanted.rsplit_once('.').map_or((None, wanted), |(outer, last)| (Some(outer), last));
    let name = Some(tree.name(node)).filter(|name| is_slip(last, name))?;
    let own =
        if tree.nodes[node].kind == Kind::Attribute { format!("@{name}") } else { name.into() };
    let Some(outer) = outer else { return Some(own) };
    Some(format!("{}.{own}", near_path(outer, tree, tree.parent(node)?)?))
}

/// The elements outside records, and which names of `--record` have matched.
#[derive(Default)]
pub struct Census {
    /// In the current file: each name with its first depth, and whether it came again.
    names: HashMap<String, (usize, bool)>,
    /// In the current file, by the name's place in the flag.
    pub matched: Vec<bool>,
    pub has_more_than_roots: bool,
    had_records: bool,
    /// Those of the first file that had any, ranked.
    earlier_names: Vec<String>,
}

impl Census {
    pub fn note(&mut self, name: &str, depth: usize) {
        if let Some((_, repeats)) = self.names.get_mut(name) {
            *repeats = true;
        } else if self.names.len() < MOST_NAMES {
            self.names.insert(name.into(), (depth, false));
        }
    }

    /// The likeliest record first: it repeats, and is near the root.
    fn ranked(&self) -> Vec<String> {
        let mut names: Vec<_> = self.names.iter().collect();
        names.sort_by_key(|&(name, &(depth, repeats))| (!repeats, depth == 0, depth, name));
        names.into_iter().map(|(name, _)| name.clone()).collect()
    }

    /// Judges the file that has just ended, and forgets it.
    pub fn take_lacks(&mut self, options: &Options) -> Vec<Lack> {
        let (ranked, mut lacks) = (self.ranked(), Vec::new());
        for (path, is_matched) in options.records.iter().zip(&mut self.matched) {
            let name = &path.text;
            self.had_records |= *is_matched;
            if !std::mem::take(is_matched) && !options.optional.contains(name) {
                let subject = format!("--record {name} matches no element");
                let is_seen =
                    |step: &&String| ranked.iter().any(|it| is_called(it.as_bytes(), step));
                let mut unseen = path.spelt().filter(|step| !is_seen(step));
                let meant =
                    unseen.find_map(|step| ranked.iter().find(|found| is_slip(step, found)));
                lacks.push(Lack {
                    problem: meant.map(|meant| misspelt(&subject, name, meant)),
                    subject,
                });
            }
        }
        self.names.clear();
        if self.earlier_names.len() < 2 {
            self.earlier_names = ranked;
        }
        lacks
    }

    /// For an input in which no record was found.
    pub fn finding(&self, options: &Options) -> Option<Finding> {
        let wanted = Vec::from_iter(options.records.iter().map(|path| path.text.clone()));
        let is_excused = wanted.iter().all(|name| options.optional.contains(name));
        if self.had_records
            || self.matched.contains(&true)
            || !self.has_more_than_roots
            || is_excused
        {
            return None;
        }
        let names = if self.names.is_empty() { self.earlier_names.clone() } else { self.ranked() };
        let guess = wanted.iter().find_map(|name| columns::closest(name, &names));
        let message = format!(
            "--record {} matches no element{}; the names found are {}",
            wanted.join(","),
            guess.map(|name| format!(" (did you mean {name}?)")).unwrap_or_default(),
            columns::some_of(&names)
        );
        Some(Finding { subject: "--record".into(), message, severity: Severity::FailIfEverywhere })
    }
}
