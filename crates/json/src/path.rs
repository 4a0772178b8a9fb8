//! The JSONPaths that can be followed without a tree of values.

use bstr::ByteSlice;
use howdah_record::list;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Name(String),
    Index(i64),
    Wildcard,
}

impl Segment {
    pub(crate) fn name(&self) -> Option<&String> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

/// The segments of a valid JSONPath, if each is one name, one index or `*`.
pub fn simple_path(path: &str) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    let mut rest = path.strip_prefix('$')?.trim_ascii_start();
    while !rest.is_empty() {
        let len = list::outside(rest)
            .skip(1)
            .find(|(_, c)| ".[".contains(*c))
            .map_or(rest.len(), |(at, _)| at);
        let (segment, after) = rest.split_at(len);
        segments.push(match segment.trim_ascii_end().split_at_checked(1)? {
            (".", "") => return None,
            (".", "*") => Segment::Wildcard,
            (".", name) => Segment::Name(name.into()),
            (_, selector) => bracketed(selector.strip_suffix(']')?.trim_ascii())?,
        });
        rest = after;
    }
    Some(segments)
}

fn bracketed(selector: &str) -> Option<Segment> {
    if let Some(body) = list::between_quotes(selector) {
        return Some(Segment::Name(crate::text::decode(body.as_bytes()).to_str().ok()?.into()));
    }
    if selector == "*" {
        Some(Segment::Wildcard)
    } else {
        selector.parse().ok().map(Segment::Index)
    }
}
