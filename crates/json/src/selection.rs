//! Which values of the input are records.

use bstr::ByteSlice;
use howdah_core::{End, Result};
use howdah_scan::skip_space;

use crate::recover::{Balance, balance};
use crate::{Query, Segment, extent, raw, simple_path, text, vector};

/// How far into an object `--member` looks before it takes the object for a wrapper.
pub const MEMBER_REACH: usize = 2 << 20;

#[derive(Clone, Debug, Default)]
pub enum Selection {
    /// Each top-level value, or the elements of one that is an array of objects.
    #[default]
    Natural,
    Path(Vec<Segment>),
    /// A JSONPath that needs each top-level value in memory.
    Query(Query),
    /// Each outermost object that has this member.
    Member(String),
}

pub enum Role {
    Record,
    /// An object or array that may hold records.
    Wrapper,
    Ignored,
    /// More bytes must decide.
    Undecided,
}

impl Selection {
    pub fn path(path: &str) -> Result<Self> {
        let query = Query::parse(path)?;
        let streams =
            |segments: &Vec<_>| !segments.iter().any(|s| matches!(s, Segment::Index(..0)));
        Ok(simple_path(path).filter(streams).map_or(Self::Query(query), Self::Path))
    }

    pub(crate) fn segment(&self, depth: usize) -> Option<&Segment> {
        if let Self::Path(segments) = self { segments.get(depth) } else { None }
    }

    /// The role of the value that `bytes` starts with, inside `depth` wrappers.
    #[inline]
    pub(crate) fn role(&self, bytes: &[u8], depth: usize, end: End) -> Role {
        match (self, bytes[0]) {
            (Self::Natural, b'[') if depth == 0 => match bytes.get(skip_space(bytes, 1)) {
                Some(b'{' | b']') => Role::Wrapper,
                None if end != End::File => Role::Undecided,
                _ => Role::Record,
            },
            (Self::Natural | Self::Query(_), _) => Role::Record,
            (Self::Path(segments), first) => match (segments.get(depth), first) {
                (None, _) => Role::Record,
                (Some(Segment::Name(_) | Segment::Wildcard), b'{')
                | (Some(Segment::Index(_) | Segment::Wildcard), b'[') => Role::Wrapper,
                _ => Role::Ignored,
            },
            (Self::Member(name), b'{') => {
                let in_reach = &bytes[..bytes.len().min(MEMBER_REACH)];
                let may_wait = end == End::More && bytes.len() < MEMBER_REACH;
                role_by_member(in_reach, name).unwrap_or(if may_wait {
                    Role::Undecided
                } else {
                    Role::Wrapper
                })
            }
            (Self::Member(_), b'[') => Role::Wrapper,
            (Self::Member(_), _) => Role::Ignored,
        }
    }
}

/// `None` if the bytes run out first. An object whose own syntax is broken counts as a record,
/// so that it is reported as a bad one; a fault further in may be that of a record inside it.
fn role_by_member(bytes: &[u8], name: &str) -> Option<Role> {
    let mut at = 0;
    for is_name in [true, false].into_iter().cycle() {
        let start = skip_space(bytes, at + 1);
        let rest = bytes.get(start..).filter(|rest| !rest.is_empty())?;
        let len = match (vector::skip(rest, 0), rest[0]) {
            (_, b'}') if at == 0 => return Some(Role::Wrapper),
            (_, first) if is_name && first != b'"' => break,
            (Some(len), _) => len,
            (None, b'{' | b'[') => match balance(rest) {
                Balance::At(len) => len,
                Balance::Lost(at) if bytes[..start + at].contains_str("\n") => {
                    return Some(Role::Wrapper);
                }
                Balance::Lost(_) => break,
                Balance::Open => return None,
            },
            (None, _) => match extent::value_len(rest, End::More) {
                Ok(len) => len?,
                Err(_) => break,
            },
        };
        if is_name
            && raw::string_body(&rest[..len])
                .is_some_and(|body| text::decode(body) == name.as_bytes())
        {
            break;
        }
        at = skip_space(bytes, start + len);
        match (is_name, bytes.get(at)?) {
            (true, b':') | (false, b',') => {}
            (false, b'}') => return Some(Role::Wrapper),
            _ => break,
        }
    }
    Some(Role::Record)
}
