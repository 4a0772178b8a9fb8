//! The profile's paths, with those merged that are one kind of thing: all the keys that are data, and
//! all the levels of a recursion. Any merge is safe, as a merged path takes the values of both.

use std::collections::{BTreeMap, BTreeSet};

use howdah_ops::profile::{ANY_KEY, ARRAY, Facts, INNER_ARRAY, MOST_KEYS, OBJECT, Profile};

/// So many keys may be data, if each is in few of the objects or all hold the same.
const MANY_KEYS: usize = 32;
/// So many may be, if they look like ids.
const SEVERAL_KEYS: usize = 8;

#[derive(Default)]
pub struct Node {
    pub facts: Facts,
    children: BTreeMap<String, usize>,
    /// The node that it has been merged into.
    heir: Option<usize>,
}

/// The first node is the record.
pub struct Graph {
    nodes: Vec<Node>,
    /// Each deep node with the one further out under which the profile counted its members.
    folds: Vec<(usize, usize)>,
}

impl Node {
    pub fn repeats(&self) -> bool {
        self.facts.types & ARRAY != 0
    }

    pub fn has(&self, kinds: u8) -> bool {
        (self.facts.types | self.facts.element_types) & kinds != 0
    }
}

impl std::ops::Index<usize> for Graph {
    type Output = Node;

    fn index(&self, node: usize) -> &Node {
        &self.nodes[self.living(node)]
    }
}

impl Graph {
    pub fn new(profile: &Profile) -> Self {
        let mut graph = Self { nodes: Vec::new(), folds: Vec::new() };
        graph.copy(profile, 0, &mut Vec::new());
        graph
    }

    /// The nodes are numbered in the order of their names, whatever order the tasks met them in.
    fn copy(&mut self, profile: &Profile, path: usize, outer: &mut Vec<usize>) -> usize {
        let (node, facts) = (self.nodes.len(), profile.paths[path].facts.clone());
        let holders = facts
            .structure
            .folds
            .iter()
            .filter_map(|&steps| outer.get(outer.len().checked_sub(steps)?));
        self.folds.extend(holders.map(|&holder| (holder, node)));
        self.nodes.push(Node { facts, ..Node::default() });
        outer.push(node);
        for (name, child) in profile.paths[path].children() {
            let child = self.copy(profile, child, outer);
            self.nodes[node].children.insert(name.into(), child);
        }
        outer.pop();
        node
    }

    fn living(&self, node: usize) -> usize {
        std::iter::successors(Some(node), |&node| self.nodes[node].heir).last().unwrap_or(node)
    }

    /// In the order that they mostly have in their objects.
    pub fn children(&self, node: usize) -> Vec<(String, usize)> {
        let mut children = Vec::from_iter(
            self[node].children.iter().map(|(name, &it)| (name.clone(), self.living(it))),
        );
        let place = |node: usize| {
            let structure = &self[node].facts.structure;
            (u128::from(structure.places) << 16)
                .checked_div(structure.members.into())
                .unwrap_or(u128::MAX)
        };
        children.sort_by_key(|&(_, child)| place(child));
        children
    }

    pub fn remove(&mut self, node: usize, name: &str) {
        self.nodes[node].children.remove(name);
    }

    pub fn shared_names(&self, one: usize, other: usize) -> usize {
        self[one].children.keys().filter(|name| self[other].children.contains_key(*name)).count()
    }

    fn merge(&mut self, one: usize, other: usize) {
        let mut pairs = vec![(one, other)];
        while let Some(pair) = pairs.pop() {
            let [one, other] = [pair.0, pair.1].map(|node| self.living(node));
            let (heir, gone) = (one.min(other), one.max(other));
            if heir != gone {
                let Node { facts, children, .. } = std::mem::take(&mut self.nodes[gone]);
                self.nodes[gone].heir = Some(heir);
                self.nodes[heir].facts.merge(facts);
                for (name, child) in children {
                    pairs.push((*self.nodes[heir].children.entry(name).or_insert(child), child));
                }
                let children = &self.nodes[heir].children;
                if children.contains_key(ANY_KEY) || children.len() > MOST_KEYS {
                    pairs.extend(self.gather_keys(heir));
                }
            }
        }
    }

    /// Leaves the node one member for any key, and gives the merges that this calls for.
    fn gather_keys(&mut self, node: usize) -> Vec<(usize, usize)> {
        let children = &mut self.nodes[node].children;
        let inner = children.remove_entry(INNER_ARRAY);
        let keyed =
            Vec::from_iter(std::mem::replace(children, BTreeMap::from_iter(inner)).into_values());
        children.extend(keyed.first().map(|&first| (ANY_KEY.into(), first)));
        keyed.iter().map(|&child| (keyed[0], child)).collect()
    }

    pub fn merge_keys(&mut self, node: usize) {
        for (one, other) in self.gather_keys(self.living(node)) {
            self.merge(one, other);
        }
    }

    /// Merges the keys that are data, in this node and under it.
    pub fn merge_data_keys(&mut self, node: usize) {
        if self.has_data_keys(node) {
            self.merge_keys(node);
        }
        self.children(node).into_iter().for_each(|(_, child)| self.merge_data_keys(child));
    }

    fn has_data_keys(&self, node: usize) -> bool {
        let (mut keyed, objects) = (self.children(node), self[node].facts.structure.objects);
        keyed.retain(|(name, _)| name != INNER_ARRAY);
        let (count, Some(&(_, first))) = (keyed.len(), keyed.first()) else { return false };
        let members: u64 =
            keyed.iter().map(|&(_, child)| self[child].facts.structure.members).sum();
        let fill = members as f64 / (count as f64 * objects as f64);
        let kind = |node: usize| self[node].has(OBJECT);
        let is_even = keyed.iter().all(|&(_, child)| kind(child) == kind(first));
        let is_id = |name: &str| {
            name.contains(|c: char| c.is_ascii_digit() || c == '/') || name.rfind('@') > Some(0)
        };
        let are_ids = 10 * keyed.iter().filter(|(name, _)| is_id(name)).count() >= 9 * count;
        let are_numbers =
            keyed.iter().all(|(name, _)| name.starts_with(|c: char| c.is_ascii_digit()));
        let are_alike = keyed.iter().all(|&(_, child)| self.shared_names(first, child) > 0);
        count > MOST_KEYS
            || count > 1 && are_numbers
            || is_even && count >= SEVERAL_KEYS && are_ids && fill < 0.5
            || is_even
                && count >= MANY_KEYS
                && (fill < 0.1 || objects < 3 && (are_ids || are_alike))
    }

    /// Merges the levels of each recursion under these nodes, which stay apart from them all.
    pub fn merge_recursions(&mut self, tops: &[usize]) {
        let mut families = BTreeMap::new();
        for &top in tops {
            self.find_recursions(&mut vec![(String::new(), self.living(top))], &mut families);
        }
        let mut pairs = std::mem::take(&mut self.folds);
        for (scope, names) in families {
            self.gather_family(scope, "", &names, &mut BTreeMap::new(), &mut pairs);
        }
        pairs.into_iter().for_each(|(one, other)| self.merge(one, other));
    }

    /// For each node under which some object lies in its like, the names on the way between them.
    fn find_recursions(
        &self,
        path: &mut Vec<(String, usize)>,
        families: &mut BTreeMap<usize, BTreeSet<String>>,
    ) {
        let (outer, node) = path.last().cloned().unwrap_or_default();
        for (name, child) in self.children(node) {
            let name = family_name(&outer, &name);
            let is_folded = !self[child].facts.structure.folds.is_empty();
            let is_like = |(other, it): &(String, usize)| {
                *other == name && (is_folded || self.shared_names(*it, child) > 0)
            };
            if let Some(first) = path.iter().skip(1).position(is_like) {
                // A recursion that starts directly inside another is part of it.
                let joins = |&at: &usize| {
                    families.get(&path[at].1).is_some_and(|names| {
                        path[at + 1..=first].iter().all(|it| names.contains(&it.0))
                    })
                };
                let scope = path[(0..first).find(joins).unwrap_or(first)].1;
                families
                    .entry(scope)
                    .or_default()
                    .extend(path[first + 1..].iter().map(|it| it.0.clone()));
            }
            path.push((name, child));
            self.find_recursions(path, families);
            path.pop();
        }
    }

    /// Pairs each of a recursion's members, and each thing that repeats in one, with its first namesake.
    fn gather_family(
        &self,
        node: usize,
        outer: &str,
        names: &BTreeSet<String>,
        firsts: &mut BTreeMap<String, usize>,
        pairs: &mut Vec<(usize, usize)>,
    ) {
        for (name, child) in self.children(node) {
            let name = family_name(outer, &name);
            if names.contains(&name) || self[child].repeats() && !outer.is_empty() {
                pairs.push((*firsts.entry(name.clone()).or_insert(child), child));
            }
            if names.contains(&name) {
                self.gather_family(child, &name, names, firsts, pairs);
            }
        }
    }
}

/// A step that has no name of its own goes by that of what it lies in.
fn family_name(outer: &str, step: &str) -> String {
    match step {
        ANY_KEY | INNER_ARRAY => format!("{}{step}", outer.strip_suffix(step).unwrap_or(outer)),
        name => name.into(),
    }
}
