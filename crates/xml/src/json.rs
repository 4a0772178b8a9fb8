//! Writes a [`Tree`] as JSON.

use std::borrow::Cow;
use std::ops::Range;

use howdah_record::{Error, Result};

use crate::options::{Options, Style, Type};
use crate::org_json;
use crate::shape::Scalar;
use crate::syntax::is_space;
use crate::tree::{Kind, Tree};

/// Mixed content may repeat a record's text so many times, within these bounds.
const MOST_COPIES: usize = 32;
const MIXED_BYTES: Range<usize> = 1 << 20..128 << 20;

pub struct Writer<'a> {
    pub tree: &'a Tree,
    pub options: &'a Options,
    pub links: &'a mut Links,
    pub out: &'a mut Vec<u8>,
    /// The bytes of `#text` that have been written for elements with children.
    pub mixed_bytes: usize,
}

/// Ties together the children of an element that share a key.
#[derive(Default)]
pub struct Links {
    sorted: Vec<u32>,
    /// By node: the next one with its key, or 0.
    next: Vec<u32>,
    is_repeat: Vec<bool>,
}

impl<'a> Writer<'a> {
    fn forget_links(&mut self) {
        let Links { next, is_repeat, .. } = &mut *self.links;
        next.clear();
        next.resize(self.tree.nodes.len(), 0);
        is_repeat.clear();
        is_repeat.resize(self.tree.nodes.len(), false);
    }

    /// The value of an element or an attribute, with no name round it.
    pub fn bare(&mut self, node: usize) -> Result<()> {
        self.forget_links();
        self.value(node)
    }

    /// All the text in the first element.
    pub fn text(&mut self) -> Result<()> {
        let text = self.tree.value(0);
        self.scalar(0, 0, if self.options.trim { text.trim_matches(is_space) } else { text })
    }

    pub fn record(&mut self) -> Result<()> {
        self.forget_links();
        if self.options.unwrap {
            self.value(0)?;
        } else {
            self.out.push(b'{');
            self.write_key(0);
            let start = self.out.len();
            self.value(0)?;
            self.end_lone_value(start);
            self.out.push(b'}');
        }
        self.out.push(b'\n');
        Ok(())
    }

    /// Whether the key has an `@`, and its name.
    fn key(&self, node: usize) -> (bool, &'a str) {
        match self.tree.nodes[node].kind {
            Kind::Text | Kind::CData => (false, self.options.text_key()),
            _ => self.options.key(self.tree.label(node)),
        }
    }

    fn write_key(&mut self, node: usize) {
        let (is_marked, name) = self.key(node);
        self.out.extend_from_slice(if is_marked { b"\"@" } else { b"\"" });
        self.out.extend_from_slice(name.as_bytes());
        self.out.extend_from_slice(b"\":");
    }

    fn is_member(&self, node: usize) -> bool {
        let is_org_json = self.options.style == Style::OrgJson;
        match self.tree.nodes[node].kind {
            Kind::Element | Kind::Attribute => !self.options.drops(self.tree.label(node)),
            Kind::Text => is_org_json && !org_json::trim_run(self.tree.value(node)).is_empty(),
            Kind::CData => is_org_json && !self.tree.value(node).is_empty(),
        }
    }

    /// Sorting keeps this fast where an element has very many distinct names.
    fn link_members(&mut self, element: usize) -> usize {
        let mut sorted = std::mem::take(&mut self.links.sorted);
        sorted.clear();
        sorted.extend(
            self.tree
                .children(element)
                .filter(|&node| self.is_member(node))
                .map(|node| node as u32),
        );
        let order = |node: u32| {
            let (is_marked, name) = self.key(node as usize);
            (name.len(), is_marked, name)
        };
        sorted.sort_unstable_by_key(|&node| (order(node), node));
        let mut keys = sorted.len();
        for pair in sorted.windows(2) {
            if self.key(pair[0] as usize) == self.key(pair[1] as usize) {
                self.links.next[pair[0] as usize] = pair[1];
                self.links.is_repeat[pair[1] as usize] = true;
                keys -= 1;
            }
        }
        self.links.sorted = sorted;
        keys
    }

    fn own_text(&self, element: usize) -> Cow<'a, str> {
        let tree = self.tree;
        let is_text = |&node: &usize| matches!(tree.nodes[node].kind, Kind::Text | Kind::CData);
        let mut runs = tree.children(element).filter(is_text).map(|node| tree.value(node));
        let has_elements =
            tree.children(element).any(|node| tree.nodes[node].kind == Kind::Element);
        match self.options.style {
            Style::OrgJson => "".into(),
            Style::Xmltodict if has_elements => {
                self.options.trimmed(&runs.collect::<String>()).to_owned().into()
            }
            Style::Howdah if has_elements && runs.all(|run| run.chars().all(is_space)) => "".into(),
            _ => self.options.trimmed(tree.value(element)).into(),
        }
    }

    fn value(&mut self, node: usize) -> Result<()> {
        let tree = self.tree;
        if tree.nodes[node].kind != Kind::Element {
            return self.scalar(node, node, tree.value(node));
        }
        let keys = self.link_members(node);
        let text = self.own_text(node);
        if keys == 0 || (text.is_empty() && self.is_typed_nil(node)) {
            return self.scalar(node, node, &text);
        } else if self.options.style == Style::Howdah && !text.is_empty() {
            self.count_mixed_text(node, text.len())?;
        }
        // org.json leaves `<meta content="x"/>` an object.
        let is_bare = keys == 1
            && self.options.style == Style::OrgJson
            && tree.children(node).any(|child| tree.nodes[child].kind != Kind::Attribute);
        let mut opener = b'{';
        for member in tree.children(node) {
            if self.links.is_repeat[member] || !self.is_member(member) {
                continue;
            }
            if is_bare && self.key(member).1 == org_json::TEXT_KEY {
                return self.values(node, member);
            }
            self.out.push(std::mem::replace(&mut opener, b','));
            self.write_key(member);
            self.values(node, member)?;
        }
        if !text.is_empty() {
            self.out.extend_from_slice(b",\"#text\":");
            self.scalar(node, node, &text)?;
        }
        self.out.push(b'}');
        Ok(())
    }

    /// Each level of mixed content repeats the text of those below it.
    fn count_mixed_text(&mut self, element: usize, len: usize) -> Result<()> {
        let tree = self.tree;
        if tree.children(element).any(|node| tree.nodes[node].kind == Kind::Element) {
            self.mixed_bytes += len;
        }
        let most = (MOST_COPIES * tree.text.len()).clamp(MIXED_BYTES.start, MIXED_BYTES.end);
        if self.mixed_bytes <= most {
            return Ok(());
        }
        let problem =
            format!("nested mixed content repeats its text past the limit of {most} bytes");
        Error::refusal(problem, "give --text or --raw for the outermost such element")
    }

    /// Whether the element has a `--type`, and nothing but an `xsi:nil` that is true.
    fn is_typed_nil(&self, element: usize) -> bool {
        let tree = self.tree;
        let is_nil =
            |node| tree.name(node).ends_with(":nil") && matches!(tree.value(node), "true" | "1");
        let is_declaration = |node| tree.name(node).starts_with("xmlns");
        self.wanted_type(element).is_some()
            && tree.children(element).any(is_nil)
            && tree.children(element).all(|node| {
                tree.nodes[node].kind == Kind::Attribute && (is_nil(node) || is_declaration(node))
            })
    }

    fn wanted_type(&self, node: usize) -> Option<Type> {
        self.options.wanted_type(self.tree.ancestry(node))
    }

    /// The value of `first`, or the array of all its parent's members with its key.
    fn values(&mut self, parent: usize, first: usize) -> Result<()> {
        let kind = self.tree.nodes[first].kind;
        let is_array = self.links.next[first] != 0
            || kind == Kind::Element && self.options.arrays.has(self.tree.ancestry(first));
        let start = self.out.len();
        let (mut node, mut opener) = (first, b'[');
        while node != 0 {
            if is_array {
                self.out.push(std::mem::replace(&mut opener, b','));
            }
            match self.tree.nodes[node].kind {
                Kind::Text | Kind::CData => self.scalar(parent, node, self.tree.value(node))?,
                _ => self.value(node)?,
            }
            node = self.links.next[node] as usize;
        }
        if is_array {
            self.out.push(b']');
        } else {
            self.end_lone_value(start);
        }
        Ok(())
    }

    fn end_lone_value(&mut self, start: usize) {
        if self.options.style == Style::OrgJson {
            org_json::nest_if_array(start, self.out);
        }
    }

    /// Writes the `text` of `node`, with the type of `owner`'s name.
    fn scalar(&mut self, owner: usize, node: usize, text: &str) -> Result<()> {
        let (kind, wanted) = (self.tree.nodes[node].kind, self.wanted_type(owner));
        self.options
            .write_scalar(Scalar { text, kind, owner: self.tree.name(owner), wanted }, self.out)
    }
}
