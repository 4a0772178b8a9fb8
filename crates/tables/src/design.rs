//! From a profile to a mapping: which paths get tables, and what the tables and columns are called.

use std::collections::{BTreeMap, BTreeSet};

use howdah_ops::profile::{ANY_KEY, INNER_ARRAY, MOST_KEYS, NULL, OBJECT, Profile, SCALARS};
use howdah_record::types::{MOST_PRECISION, Scalar, Type};
use howdah_record::{Error, Result};

use crate::graph::Graph;
use crate::mapping::{Mapping, OWN_KEY, Target, path_text};
use crate::names;
use crate::records::Choice;

const MOST_TABLES: usize = 5000;
/// A later night's amounts may be larger, and up to so many digits cost nothing.
const USUAL_PRECISION: u8 = 18;
const TEXT: &str = "#text";

struct Designer {
    graph: Graph,
    /// The record's only member, if each has one. It holds what the first table is about.
    wrapper: Option<usize>,
    /// The nodes that have tables.
    tabled: BTreeSet<usize>,
}

/// What a path under a row leads to.
enum Line {
    /// Its type is worked out from these nodes.
    Column(Vec<usize>),
    Key,
    Table(usize),
    Empty,
}

type Lines = Vec<(Vec<String>, Line)>;

/// `documents` is how many files the profile is of.
pub fn design(profile: &Profile, choice: &Choice, documents: u64) -> Result<Mapping> {
    let mut graph = Graph::new(profile);
    if graph[0].facts.types == 0 {
        return Error::refusal(
            "the input has no records to make tables of",
            "--record says where they are",
        );
    }
    let headers = if choice.has_headers { headers(&graph, documents) } else { Vec::new() };
    headers.iter().for_each(|name| graph.remove(0, name));
    let wrapper = wrapper(&mut graph);
    graph.merge_data_keys(0);
    graph.merge_recursions(&[wrapper.unwrap_or(0)]);

    let mut designer = Designer { graph, wrapper, tabled: BTreeSet::new() };
    designer.choose_tables();
    let mut mapping = designer.mapping(choice)?;
    let dropped =
        headers.iter().map(|name| (path_text(&[name]), Target { drop: true, ..Target::default() }));
    mapping.tables[0].extend(dropped);
    Ok(mapping)
}

/// The elements beside the records that describe their document, as a feed's title does.
fn headers(graph: &Graph, documents: u64) -> Vec<String> {
    let kinds = graph.children(0);
    let count = |node: usize| graph[node].facts.values;
    let Some(&(_, main)) = kinds.iter().max_by_key(|kind| count(kind.1)) else { return Vec::new() };
    let has_elements =
        |node| graph.children(node).iter().any(|(name, _)| !name.starts_with(['@', '#']));
    let is_header = |node: usize| {
        let is_unlike = 2 * graph.shared_names(main, node) < graph.children(node).len().max(1);
        let is_slight = has_elements(main)
            && !has_elements(node)
            && 10 * count(node) <= count(main).max(50 * documents);
        count(node) < count(main) && is_unlike && (count(node) <= documents || is_slight)
    };
    kinds.iter().filter(|kind| is_header(kind.1)).map(|(name, _)| name.clone()).collect()
}

/// `xml2json` puts each record under its element's name. Several such names share their columns.
fn wrapper(graph: &mut Graph) -> Option<usize> {
    let (record, kinds) = (&graph[0], graph.children(0));
    let is_wrapped = record.facts.types == OBJECT && record.facts.structure.widest == 1;
    let is_content = |&(_, node): &(_, usize)| graph[node].has(OBJECT) && !graph[node].repeats();
    if !is_wrapped || !kinds.iter().all(is_content) {
        return None;
    } else if kinds.len() > 1 {
        graph.merge_keys(0);
    }
    Some(graph.children(0).first()?.1)
}

impl Designer {
    /// A path gets a table if it repeats, is any key, can be reached in several ways, or would make
    /// its table too wide.
    fn choose_tables(&mut self) {
        let (mut seen, mut queue) = (BTreeSet::new(), vec![0]);
        while let Some(node) = queue.pop() {
            for (name, child) in self.graph.children(node) {
                let (own, is_new) = (&self.graph[child], seen.insert(child));
                let has_elements = own.facts.element_types != 0 || own.has(SCALARS | OBJECT);
                if !is_new
                    || own.repeats() && has_elements
                    || name == ANY_KEY && Some(child) != self.wrapper
                {
                    self.tabled.insert(child);
                }
                queue.extend(is_new.then_some(child));
            }
        }
        for top in [0].into_iter().chain(self.tabled.clone()) {
            self.narrow(top);
        }
    }

    /// Gives about how many columns the node adds to its table.
    fn narrow(&mut self, node: usize) -> usize {
        let mut inner = self.graph.children(node);
        inner.retain(|(_, child)| !self.tabled.contains(child));
        let mut widths =
            Vec::from_iter(inner.into_iter().map(|(_, child)| (self.narrow(child), child)));
        let own = usize::from(widths.is_empty() || self.graph[node].facts.typing.has_values());
        let mut width = own + widths.iter().map(|it| it.0).sum::<usize>();
        widths.sort_unstable();
        while let Some((widest, child)) = widths.pop().filter(|it| it.0 > 1 && width > MOST_KEYS) {
            self.tabled.insert(child);
            width -= widest;
        }
        width
    }

    /// Adds the lines for a node and for all under it that have no table.
    fn lines(&self, node: usize, steps: &[String], is_keyed: bool, lines: &mut Lines) {
        let (own, children) = (&self.graph[node], self.graph.children(node));
        let under = |step: &str| [steps, &[step.into()]].concat();
        // An element's text is the element itself, or its `#text` where it also has attributes.
        let is_text = |(name, child): &&(String, usize)| {
            name == TEXT && !self.tabled.contains(child) && !self.graph[*child].has(OBJECT)
        };
        let text = children.iter().find(is_text).map(|&(_, text)| text);
        let sources = || Line::Column([node].into_iter().chain(text).collect());
        lines.extend(is_keyed.then(|| (under(OWN_KEY), Line::Key)));
        let is_leaf = children.is_empty() && !own.has(OBJECT);
        if own.facts.typing.has_values() || text.is_some() || is_leaf && own.has(SCALARS | NULL) {
            lines.push((steps.into(), sources()));
        } else if children.is_empty() && !steps.is_empty() {
            lines.push((steps.into(), Line::Empty));
        }
        for (name, child) in &children {
            match *child {
                child if Some(child) == text => lines.push((under(name), sources())),
                child if self.tabled.contains(&child) => {
                    lines.push((under(name), Line::Table(child)))
                }
                child => self.lines(child, &under(name), name == ANY_KEY, lines),
            }
        }
    }

    /// The steps that say something, for a name.
    fn words(&self, table: usize, steps: &[String]) -> Vec<String> {
        let is_wrapped = table == 0 && self.wrapper.is_some();
        let steps = steps.iter().skip(is_wrapped.into());
        let word = |step: &String| match &**step {
            TEXT | ANY_KEY => None,
            OWN_KEY => Some(if is_wrapped { "element" } else { "key" }.into()),
            INNER_ARRAY => Some("item".into()),
            _ => Some(step.clone()),
        };
        steps.filter_map(word).collect()
    }

    fn mapping(&self, choice: &Choice) -> Result<Mapping> {
        let keyed = self.tabled.iter().copied().chain([0]).flat_map(|top| self.reach(top));
        let keyed =
            BTreeSet::from_iter(keyed.filter(|(name, _)| name == ANY_KEY).map(|(_, node)| node));
        let wrapper_name =
            self.graph.children(0).pop().filter(|it| self.wrapper.is_some() && it.0 != ANY_KEY);
        let first_name = wrapper_name
            .map(|it| it.0)
            .or(choice.name.clone().filter(|_| !choice.is_xml))
            .unwrap_or("records".into());
        // Each table's node, and the words on the first way to it.
        let (mut tables, mut all_lines) = (vec![(0, vec![first_name])], Vec::new());
        let mut indexes = BTreeMap::new();
        while let Some((top, outer)) = tables.get(all_lines.len()).cloned() {
            let mut lines = Vec::new();
            self.lines(top, &[], keyed.contains(&top), &mut lines);
            for (steps, line) in &lines {
                if let Line::Table(node) = line
                    && !indexes.contains_key(node)
                {
                    let own = Some(self.words(top, steps)).filter(|own| !own.is_empty());
                    indexes.insert(*node, tables.len());
                    tables.push((
                        *node,
                        [outer.clone(), own.unwrap_or(vec!["entry".into()])].concat(),
                    ));
                }
            }
            all_lines.push(lines);
            if tables.len() > MOST_TABLES {
                let advice = "keep markup whole, with --map 'xml2json --record NAME --raw NAME'";
                return Error::refusal(format!("tables past the limit of {MOST_TABLES}"), advice);
            }
        }
        let names = names::of_tables(&Vec::from_iter(tables.iter().map(|(_, words)| &words[..])));
        let mut mapping = Mapping::new(choice.record.clone());
        for ((lines, (top, _)), name) in all_lines.iter().zip(&tables).zip(&names) {
            let targets = self.targets(*top, lines, |node| names[indexes[&node]].clone());
            mapping.tables.insert(
                name.clone(),
                lines.iter().map(|it| path_text(&it.0)).zip(targets).collect(),
            );
        }
        Ok(mapping)
    }

    /// The members at any depth under a node, as far as the next tables.
    fn reach(&self, node: usize) -> Vec<(String, usize)> {
        let children = self.graph.children(node);
        let inner = children
            .iter()
            .filter(|it| !self.tabled.contains(&it.1))
            .flat_map(|it| self.reach(it.1));
        [Vec::from_iter(inner), children].concat()
    }

    fn targets(
        &self,
        top: usize,
        lines: &Lines,
        table_name: impl Fn(usize) -> String,
    ) -> Vec<Target> {
        let mut taken = names::Taken::default();
        let mut columns = BTreeMap::new();
        // The shortest path gets the plain name, where several would have the same.
        let mut order = Vec::from_iter(lines.iter().enumerate());
        order.sort_by_key(|(_, (steps, _))| self.words(top, steps).len());
        let mut targets = vec![Target::default(); lines.len()];
        for (at, (steps, line)) in order {
            let mut name = || taken.claim(names::of_column(&self.words(top, steps)));
            let target = &mut targets[at];
            match line {
                Line::Column(nodes) => {
                    target.column = Some(columns.entry(nodes[0]).or_insert_with(name).clone());
                    target.kind = Some(self.kind(nodes));
                }
                Line::Key => (target.column, target.kind) = (Some(name()), Some(Type::default())),
                Line::Table(node) => target.table = Some(table_name(*node)),
                Line::Empty => {}
            }
        }
        targets
    }

    fn kind(&self, nodes: &[usize]) -> Type {
        let mut typing = self.graph[nodes[0]].facts.typing;
        nodes[1..].iter().for_each(|&node| typing.merge(self.graph[node].facts.typing));
        let scalar = match typing.faithful() {
            Scalar::Decimal(precision, scale) if precision + 2 <= USUAL_PRECISION => {
                Scalar::Decimal(USUAL_PRECISION, scale)
            }
            Scalar::Decimal(_, scale) => Scalar::Decimal(MOST_PRECISION, scale),
            other => other,
        };
        Type { scalar, is_list: false }
    }
}
