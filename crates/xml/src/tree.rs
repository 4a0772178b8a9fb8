//! One record, in flat buffers that the next record reuses.

use std::ops::Range;

use crate::names::{Ancestry, Label};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Element,
    Attribute,
    Text,
    CData,
}

/// Offsets fit 32 bits because the reader refuses records that would not.
pub type Span = Range<u32>;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    /// In `labels`.
    pub name: Span,
    /// An attribute's value, in `labels`; otherwise all the text inside, in `text`.
    pub value: Span,
    /// The index of the first node that is not inside this one.
    pub after: u32,
    /// The first node is its own.
    parent: u32,
}

#[derive(Default)]
pub struct Tree {
    /// In document order, each element's attributes first.
    pub nodes: Vec<Node>,
    pub labels: String,
    /// In reading order, so that an element's text is one slice, its children's included.
    pub text: String,
}

impl Tree {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.labels.clear();
        self.text.clear();
    }

    pub fn name(&self, index: usize) -> &str {
        slice(&self.labels, &self.nodes[index].name)
    }

    pub fn value(&self, index: usize) -> &str {
        let node = &self.nodes[index];
        slice(if node.kind == Kind::Attribute { &self.labels } else { &self.text }, &node.value)
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        (index > 0).then(|| self.nodes[index].parent as usize)
    }

    pub fn label(&self, index: usize) -> Label<'_> {
        Label { name: self.name(index), is_attribute: self.nodes[index].kind == Kind::Attribute }
    }

    pub fn ancestry(&self, index: usize) -> impl Ancestry<'_> {
        std::iter::successors(Some(index), |&node| self.parent(node)).map(|node| self.label(node))
    }

    /// An element's attributes, runs of text and child elements.
    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        let after = self.nodes[index].after as usize;
        let inside = move |child: usize| (child < after).then_some(child);
        std::iter::successors(inside(index + 1), move |&child| {
            inside(self.nodes[child].after as usize)
        })
    }

    /// Adds a node with nothing inside it yet.
    pub fn push(&mut self, kind: Kind, name: &str, parent: usize) -> usize {
        let start = self.labels.len() as u32;
        self.labels.push_str(name);
        let here = if kind == Kind::Attribute { self.labels.len() } else { self.text.len() } as u32;
        let index = self.nodes.len();
        self.nodes.push(Node {
            kind,
            name: start..self.labels.len() as u32,
            value: here..here,
            after: index as u32 + 1,
            parent: parent as u32,
        });
        index
    }

    /// Makes all that was added since a node part of it.
    pub fn extend(&mut self, index: usize) {
        let after = self.nodes.len() as u32;
        let node = &mut self.nodes[index];
        node.after = after;
        node.value.end =
            if node.kind == Kind::Attribute { self.labels.len() } else { self.text.len() } as u32;
    }
}

fn slice<'a>(text: &'a str, span: &Span) -> &'a str {
    &text[span.start as usize..span.end as usize]
}
