//! The fast path: one pass that validates a record and notes where the wanted members lie.
//!
//! It never explains. Whatever is invalid, unfinished or unusual gives `None`, and serde_json
//! then has the say.

use std::collections::HashMap;
use std::ops::Range;

use howdah_scan::{Block, WIDTH, skip_space};

/// Deeper values are left to the general path, which enforces the real limit.
pub const DEPTH: usize = 64;

/// A tree of member names. Node 0 is the record.
#[derive(Clone)]
pub struct Picker {
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    /// Bit n is set if some child's name is n bytes long, modulo 64.
    lengths: u64,
    children: Vec<(Box<[u8]>, usize)>,
    by_name: HashMap<Box<[u8]>, usize>,
    is_trap: bool,
}

impl Default for Picker {
    fn default() -> Self {
        Self { nodes: vec![Node::default()] }
    }
}

impl Node {
    #[inline(always)]
    fn child(&self, name: &[u8]) -> Option<usize> {
        if self.lengths >> (name.len() % 64) & 1 == 0 {
            return None;
        }
        if self.children.len() > 32 {
            return self.by_name.get(name).copied();
        }
        let is_it =
            |key: &[u8]| key.len() == name.len() && key.first() == name.first() && key == name;
        self.children.iter().find(|(key, _)| is_it(key)).map(|&(_, node)| node)
    }
}

impl Picker {
    /// The node for the member `name` of `parent`.
    pub fn add(&mut self, parent: usize, name: &str) -> usize {
        let fresh = self.nodes.len();
        let node = &mut self.nodes[parent];
        if let Some(known) = node.child(name.as_bytes()) {
            return known;
        }
        node.lengths |= 1 << (name.len() % 64);
        node.children.push((name.as_bytes().into(), fresh));
        node.by_name.insert(name.as_bytes().into(), fresh);
        self.nodes.push(Node::default());
        fresh
    }

    /// Leaves the records that have this member to the general path.
    pub fn add_trap(&mut self, parent: usize, name: &str) {
        let node = self.add(parent, name);
        self.nodes[node].is_trap = true;
    }

    /// The length of the object that `bytes` starts with. Absent members get empty spans.
    #[inline]
    pub(crate) fn pick(&self, bytes: &[u8], spans: &mut Vec<Range<usize>>) -> Option<usize> {
        spans.clear();
        spans.resize(self.nodes.len(), 0..0);
        let len = self.pick_members(&self.nodes[0], bytes, 0, 1, spans)?;
        spans[0] = 0..len;
        Some(len)
    }

    fn pick_members(
        &self,
        node: &Node,
        bytes: &[u8],
        at: usize,
        depth: usize,
        spans: &mut [Range<usize>],
    ) -> Option<usize> {
        members(bytes, at, depth, |name, is_escaped, start, first| {
            let child = if is_escaped { escaped_child(node, name) } else { node.child(name) };
            let Some(child) = child else { return value(bytes, start, first, depth) };
            let wanted = &self.nodes[child];
            if wanted.is_trap || spans[child].end != 0 {
                return None;
            }
            let end = match first {
                b'{' if wanted.lengths != 0 => {
                    self.pick_members(wanted, bytes, start, depth + 1, spans)
                }
                _ => value(bytes, start, first, depth),
            }?;
            spans[child] = start..end;
            Some(end)
        })
    }
}

#[cold]
fn escaped_child(node: &Node, name: &[u8]) -> Option<usize> {
    node.child(&crate::text::decode(name))
}

/// The end of the value at `at`. A number must be followed by some byte.
#[inline]
pub fn skip(bytes: &[u8], at: usize) -> Option<usize> {
    value(bytes, at, *bytes.get(at)?, 0)
}

#[inline(always)]
fn value(bytes: &[u8], at: usize, first: u8, depth: usize) -> Option<usize> {
    let word = |word: &[u8]| (bytes.get(at..at + word.len())? == word).then_some(at + word.len());
    match first {
        b'"' => Some(string(bytes, at + 1)?.0),
        b'{' => object(bytes, at, depth + 1),
        b'[' => array(bytes, at, depth + 1),
        b't' => word(b"true"),
        b'f' => word(b"false"),
        b'n' => word(b"null"),
        _ => number(bytes, at + usize::from(first == b'-')),
    }
}

fn object(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    members(bytes, at, depth, |_, _, start, first| value(bytes, start, first, depth))
}

/// Walks an object. `member` gets a name, whether it has escapes, and where and with which byte
/// the value starts, and answers where it ends.
#[inline(always)]
fn members(
    bytes: &[u8],
    at: usize,
    depth: usize,
    mut member: impl FnMut(&[u8], bool, usize, u8) -> Option<usize>,
) -> Option<usize> {
    let (mut at, mut byte) = token(bytes, at + 1).filter(|_| depth <= DEPTH)?;
    if byte == b'}' {
        return Some(at + 1);
    }
    while byte == b'"' {
        let (name_end, is_escaped) = string(bytes, at + 1)?;
        let (colon, b':') = token(bytes, name_end)? else { return None };
        let (start, first) = token(bytes, colon + 1)?;
        let end = member(bytes.get(at + 1..name_end - 1)?, is_escaped, start, first)?;
        match token(bytes, end)? {
            (comma, b',') => (at, byte) = token(bytes, comma + 1)?,
            (brace, b'}') => return Some(brace + 1),
            _ => return None,
        }
    }
    None
}

fn array(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    let (mut at, mut first) = token(bytes, at + 1).filter(|_| depth <= DEPTH)?;
    if first == b']' {
        return Some(at + 1);
    }
    loop {
        match token(bytes, value(bytes, at, first, depth)?)? {
            (comma, b',') => (at, first) = token(bytes, comma + 1)?,
            (bracket, b']') => return Some(bracket + 1),
            _ => return None,
        }
    }
}

/// The next byte that is not white space, and its place.
#[inline(always)]
fn token(bytes: &[u8], at: usize) -> Option<(usize, u8)> {
    let byte = *bytes.get(at)?;
    if byte > b' ' {
        return Some((at, byte));
    }
    let next = *bytes.get(at + 1)?;
    if byte == b' ' && next > b' ' {
        return Some((at + 1, next));
    }
    let at = past_indentation(bytes, at);
    Some((at, *bytes.get(at)?))
}

#[inline(never)]
fn past_indentation(bytes: &[u8], at: usize) -> usize {
    skip_space(bytes, at)
}

/// The end of the string whose text starts at `at`, and whether it has escapes.
#[inline(always)]
fn string(bytes: &[u8], at: usize) -> Option<(usize, bool)> {
    if let Some(block) = Block::load(bytes, at) {
        let quotes = block.is(b'"').bits();
        let others = (block.is(b'\\') | block.at_most(0x1F)).bits();
        if quotes & others.wrapping_sub(1) & !others != 0 {
            return Some((at + quotes.trailing_zeros() as usize + 1, false));
        }
    }
    long_string(bytes, at)
}

#[inline(never)]
fn long_string(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut is_escaped = false;
    loop {
        while let Some(block) = Block::load(bytes, at) {
            let bits = (block.is(b'"') | block.is(b'\\') | block.at_most(0x1F)).bits();
            if bits != 0 {
                at += bits.trailing_zeros() as usize;
                break;
            }
            at += WIDTH;
        }
        match bytes.get(at..)? {
            [b'"', ..] => return Some((at + 1, is_escaped)),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => {
                (at, is_escaped) = (at + 2, true);
            }
            [b'\\', b'u', hex @ ..] if hex.get(..4)?.iter().all(u8::is_ascii_hexdigit) => {
                (at, is_escaped) = (at + 6, true);
            }
            [] | [b'\\' | ..b' ', ..] => return None,
            _ => at += 1,
        }
    }
}

/// The end of the number whose digits start at `at`.
#[inline(always)]
fn number(bytes: &[u8], at: usize) -> Option<usize> {
    let mut end = if *bytes.get(at)? == b'0' { at + 1 } else { digits(bytes, at)? };
    if *bytes.get(end)? == b'.' {
        end = digits(bytes, end + 1)?;
    }
    if *bytes.get(end)? | 0x20 == b'e' {
        end = digits(bytes, end + 1 + usize::from(matches!(bytes.get(end + 1)?, b'+' | b'-')))?;
    }
    Some(end)
}

#[inline(always)]
fn digits(bytes: &[u8], at: usize) -> Option<usize> {
    let near = Block::load(bytes, at).map(|block| block.between(b'0', b'9').first_miss());
    let len = match near {
        Some(len) if len < WIDTH => len,
        _ => bytes.get(at..)?.iter().position(|byte| !byte.is_ascii_digit())?,
    };
    (len > 0).then_some(at + len)
}
