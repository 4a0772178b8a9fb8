//! Finding the end of a record by its own tags alone, without parsing or checking the rest.

use bstr::ByteSlice;
use howdah_record::{Ahead, Resume};
use howdah_scan::is_space;

/// The name in the tag that `bytes` starts with, after its `<` or `</`, if it ends in view.
#[inline]
pub fn tag_name(bytes: &[u8]) -> Option<&[u8]> {
    let len =
        bytes.iter().position(|&byte| is_space(byte) || matches!(byte, b'>' | b'/' | b'<'))?;
    Some(&bytes[..len])
}

const MOST_UNCLOSED: usize = 40;

pub enum Extent {
    Ends(usize),
    /// The end tag of the element round the record came first.
    NeverEnds,
    /// More of its name are open than the fast path would read, and the first is laid out as its
    /// sibling. Looking further would take a pass over the whole file for each of them.
    Piles,
    OutOfView,
}

/// Also gives the first start tag inside for which `is_record` holds.
pub fn measure(
    bytes: &[u8],
    parent: Option<&str>,
    is_record: impl Fn(&[u8]) -> bool,
) -> (Extent, Option<usize>) {
    let (mut inner_record, mut may_pile) = (None, true);
    let mut search = || {
        let record = tag_name(&bytes[1..])?;
        let (mut depth, mut parents, mut at) = (0_usize, 0_usize, 0);
        loop {
            at += bytes[at..].find_byte(b'<')?;
            let rest = &bytes[at..];
            let skipped = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
            if matches!(rest.get(1)?, b'!' | b'?')
                && let Some((opener, closer)) =
                    skipped.iter().find(|(opener, _)| rest.starts_with_str(opener))
            {
                at += opener.len() + rest[opener.len()..].find(closer)?;
                continue;
            }
            let is_end = rest[1] == b'/';
            let name = tag_name(&rest[1 + usize::from(is_end)..])?;
            if !is_end && at > 0 && inner_record.is_none() && is_record(name) {
                inner_record = Some(at);
            }
            let count = match name {
                _ if name == record => &mut depth,
                _ if parent.is_some_and(|parent| parent.as_bytes() == name) => &mut parents,
                _ => {
                    at += 1;
                    continue;
                }
            };
            let len = tag_len(rest)?;
            at += len;
            match (is_end, count.checked_sub(1)) {
                (true, Some(fewer)) => *count = fewer,
                (true, None) => return Some(Extent::NeverEnds),
                (false, _) => *count += usize::from(!rest[..len].ends_with(b"/>")),
            }
            if depth == 0 {
                return Some(Extent::Ends(at));
            } else if depth == MOST_UNCLOSED
                && std::mem::take(&mut may_pile)
                && inner_record.is_some_and(|next| is_sibling(&bytes[..next]))
            {
                return Some(Extent::Piles);
            }
        }
    };
    (search().unwrap_or(Extent::OutOfView), inner_record)
}

/// Up to the tag's `>`, or to the next `<` if the tag is cut short.
fn tag_len(tag: &[u8]) -> Option<usize> {
    let mut quote = None;
    tag.iter().enumerate().skip(1).find_map(|(at, &byte)| {
        match (quote, byte) {
            (_, b'<') => return Some(at),
            (None, b'>') => return Some(at + 1),
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        None
    })
}

/// How far a record may stay open before its layout is taken as showing that it never closes.
pub const PATIENCE: usize = 64 << 10;

/// The length of a record that was cut short, judged without reading on to the end of the file.
/// If that is wrong, its end tag will close nothing, which stops the run.
pub fn cut_short(
    bytes: &[u8],
    parent: Option<&str>,
    is_record: impl Fn(&[u8]) -> bool,
) -> Option<usize> {
    match measure(&bytes[..bytes.len().min(PATIENCE)], parent, is_record) {
        (Extent::Piles, next) => next,
        (Extent::OutOfView, Some(next))
            if bytes.len() >= PATIENCE && is_sibling(&bytes[..next]) =>
        {
            Some(next)
        }
        _ => None,
    }
}

/// Where the bad record that starts `bytes` ends.
pub fn resume(
    bytes: &[u8],
    ahead: Ahead,
    parent: Option<&str>,
    is_record: impl Fn(&[u8]) -> bool,
) -> Resume {
    match measure(bytes, parent, is_record) {
        (Extent::Ends(len), _) => Resume::At(len),
        (Extent::OutOfView, _) if ahead != Ahead::Nothing => Resume::More,
        (_, Some(next)) if is_sibling(&bytes[..next]) => Resume::At(next),
        // The last document of a file with one a line.
        (_, None) if parent.is_none() && !bytes.trim_ascii_end().contains(&b'\n') => {
            Resume::At(bytes.len())
        }
        _ => Resume::Unknown,
    }
}

/// Whether the layout shows that a tag after `unclosed` starts the next record, and not a child.
fn is_sibling(unclosed: &[u8]) -> bool {
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let mut lines = unclosed.split(|&byte| byte == b'\n');
    let (Some(first), Some(own)) = (lines.next(), lines.next_back()) else { return false };
    own.trim_ascii().is_empty()
        && match lines.find(|line| !line.trim_ascii().is_empty()) {
            Some(child) => own.len() < indent(child),
            None => tag_len(first).is_none_or(|len| len < first.trim_ascii_end().len()),
        }
}
