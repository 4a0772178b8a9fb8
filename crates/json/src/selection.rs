//! Which values of the input are records.

use howdah_record::{Ahead, Result};
use howdah_scan::skip_space;

use crate::recover::{Balance, balance};
use crate::{Query, Segment, constants, extent, raw, simple_path, text, vector};

/// How far into an object `--member` looks before it takes the object for a wrapper. Each level
/// of wrappers reads those bytes again, so the time stays linear only if deep ones look less far.
pub fn member_reach(depth: usize) -> usize {
    if depth < 32 { 2 << 20 } else { 256 }
}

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
        let query = Query::parse(path)
            .map_err(|error| error.advise("--records looks like '$.items[*]'"))?;
        let streams =
            |segments: &Vec<_>| !segments.iter().any(|s| matches!(s, Segment::Index(..0)));
        Ok(simple_path(path).filter(streams).map_or(Self::Query(query), Self::Path))
    }

    pub(crate) fn segment(&self, depth: usize) -> Option<&Segment> {
        if let Self::Path(segments) = self { segments.get(depth) } else { None }
    }

    /// The role of the value that `bytes` starts with, inside `depth` wrappers.
    #[inline]
    pub(crate) fn role(&self, bytes: &[u8], depth: usize, ahead: Ahead) -> Role {
        match (self, bytes[0]) {
            (Self::Natural, b'[') if depth == 0 => match after_nulls(bytes) {
                [b'{', ..] => Role::Wrapper,
                [b']', ..] if bytes[skip_space(bytes, 1)] == b']' => Role::Wrapper,
                rest if b"null".starts_with(rest) && ahead != Ahead::Nothing => Role::Undecided,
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
                let reach = member_reach(depth);
                match search(&bytes[..bytes.len().min(reach)], name) {
                    Search::Found | Search::Broken { has_nested: false } => Role::Record,
                    Search::Absent | Search::Broken { has_nested: true } => Role::Wrapper,
                    Search::Open { .. } if bytes.len() >= reach => Role::Wrapper,
                    Search::Open { has_nested: true } if ahead != Ahead::More => Role::Wrapper,
                    Search::Open { .. } if ahead == Ahead::Nothing => Role::Record,
                    Search::Open { .. } => Role::Undecided,
                }
            }
            (Self::Member(_), b'[') => Role::Wrapper,
            (Self::Member(_), _) => Role::Ignored,
        }
    }
}

/// What follows an array's bracket and its leading nulls.
fn after_nulls(array: &[u8]) -> &[u8] {
    let mut rest = array[1..].trim_ascii_start();
    while let Some(after) = rest.strip_prefix(b"null").map(<[u8]>::trim_ascii_start) {
        let Some(next) = after.strip_prefix(b",") else { return after };
        rest = next.trim_ascii_start();
    }
    rest
}

/// An object that is broken or cut short is a bad record, unless records may be nested in it:
/// `--skip-bad` would then drop those with it.
enum Search {
    Found,
    Absent,
    Broken { has_nested: bool },
    Open { has_nested: bool },
}

/// Looks for a member of the object that `bytes` starts with.
fn search(bytes: &[u8], name: &str) -> Search {
    let (mut at, mut is_name, mut has_nested) = (0, true, false);
    loop {
        let start = skip_space(bytes, at + 1);
        let rest = &bytes[start..];
        let len = match rest.first() {
            None => return Search::Open { has_nested },
            Some(b'}') if at == 0 => return Search::Absent,
            Some(&first) if is_name && first != b'"' => return Search::Broken { has_nested },
            Some(b'{' | b'[') => {
                has_nested = true;
                match vector::skip(rest, 0).map_or_else(|| balance(rest), Balance::At) {
                    Balance::At(len) => len,
                    Balance::Lost => return Search::Broken { has_nested },
                    Balance::Open => return Search::Open { has_nested },
                }
            }
            Some(_) => match vector::skip(rest, 0)
                .or_else(|| constants::len(rest))
                .map_or_else(|| extent::value_len(rest, Ahead::More), |len| Ok(Some(len)))
            {
                Ok(Some(len)) => len,
                Ok(None) => return Search::Open { has_nested },
                Err(_) => return Search::Broken { has_nested },
            },
        };
        if is_name
            && raw::string_body(&rest[..len])
                .is_some_and(|body| text::decode(body) == name.as_bytes())
        {
            return Search::Found;
        }
        at = skip_space(bytes, start + len);
        match (is_name, bytes.get(at)) {
            (true, Some(b':')) | (false, Some(b',')) => is_name = !is_name,
            (false, Some(b'}')) => return Search::Absent,
            (_, Some(_)) => return Search::Broken { has_nested },
            (_, None) => return Search::Open { has_nested },
        }
    }
}
