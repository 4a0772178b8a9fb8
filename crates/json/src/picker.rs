//! Notes where the wanted members of a record lie, in the pass that validates it.

use std::ops::Range;

use foldhash::HashMap;
use howdah_scan::{Block, WIDTH};

use crate::vector::{self, Member};

/// A tree of member names. Node 0 is the record.
#[derive(Clone)]
pub struct Picker {
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    children: HashMap<Box<[u8]>, usize>,
    /// A bit for each [`bucket`] that a child's name falls in, which turns most others away.
    buckets: u64,
    /// By bucket: its children, if they are few and all have short names.
    short: Vec<Option<Vec<Short>>>,
    is_trap: bool,
}

#[derive(Clone, Copy)]
struct Short {
    name: Block,
    len: usize,
    child: usize,
}

#[inline(always)]
fn bucket(first: u8, len: usize) -> usize {
    (usize::from(first) + 5 * len) % 64
}

impl Default for Picker {
    fn default() -> Self {
        Self { nodes: vec![Node::default()] }
    }
}

impl Node {
    #[inline(always)]
    fn child(&self, bytes: &[u8], member: &Member) -> Option<usize> {
        let (start, len) = (member.name.start, member.name.end - member.name.start);
        if !member.is_escaped {
            let bucket = bucket(bytes[start], len);
            if self.buckets >> bucket & 1 == 0 {
                return None;
            }
            if let (Some(short), Some(name)) = (&self.short[bucket], Block::load(bytes, start)) {
                let is_it = |it: &&Short| it.len == len && name.equals(it.name).first_miss() >= len;
                return short.iter().find(is_it).map(|it| it.child);
            }
        }
        self.ask(&bytes[member.name.clone()])
    }

    #[inline(never)]
    fn ask(&self, name: &[u8]) -> Option<usize> {
        self.children.get(&*crate::text::decode(name)).copied()
    }
}

impl Picker {
    /// The node for the member `name` of `parent`.
    pub fn add(&mut self, parent: usize, name: &str) -> usize {
        let child = self.nodes.len();
        let node = &mut self.nodes[parent];
        if let Some(&known) = node.children.get(name.as_bytes()) {
            return known;
        }
        node.children.insert(name.as_bytes().into(), child);
        // In a record, an empty name is followed at once by its closing quote.
        let (bucket, len) = (bucket(name.bytes().next().unwrap_or(b'"'), name.len()), name.len());
        node.short.resize(64, Some(Vec::new()));
        let short = &mut node.short[bucket];
        short.take_if(|short| short.len() == 4 || len > WIDTH);
        short.iter_mut().for_each(|short| {
            short.push(Short { name: Block::padded(name.as_bytes()), len, child })
        });
        node.buckets |= 1 << bucket;
        self.nodes.push(Node::default());
        child
    }

    /// Leaves the records that have this member to the general path.
    pub fn add_trap(&mut self, parent: usize, name: &str) {
        let node = self.add(parent, name);
        self.nodes[node].is_trap = true;
    }

    /// The length of the object that `bytes` starts with. Absent members get empty spans.
    #[inline]
    pub(crate) fn pick(&self, bytes: &[u8], spans: &mut Vec<Range<usize>>) -> Option<usize> {
        if spans.len() != self.nodes.len() {
            spans.resize(self.nodes.len(), 0..0);
        }
        spans.fill(0..0);
        self.pick_members(&self.nodes[0], bytes, 0, 1, spans)
    }

    fn pick_members(
        &self,
        node: &Node,
        bytes: &[u8],
        at: usize,
        depth: usize,
        spans: &mut [Range<usize>],
    ) -> Option<usize> {
        vector::members(bytes, at, depth, |member| {
            let Member { start, first, .. } = member;
            let Some(child) = node.child(bytes, &member) else {
                return vector::value(bytes, start, first, depth);
            };
            let wanted = &self.nodes[child];
            if wanted.is_trap || spans[child].end != 0 {
                return None;
            }
            let end = match first {
                b'{' if wanted.buckets != 0 => {
                    self.pick_members(wanted, bytes, start, depth + 1, spans)
                }
                _ => vector::value(bytes, start, first, depth),
            }?;
            spans[child] = start..end;
            Some(end)
        })
    }
}
