//! Finding the end of a value that may be invalid, by its brackets and its lines.

use bstr::ByteSlice;
use howdah_record::{Ahead, Resume};
use howdah_scan::skip_space;

/// Where line after line is cut short, each search for a record's end would otherwise go on to
/// the end of the file.
const MOST_UNCLOSED: usize = 32;

pub enum Mark {
    /// With the depth inside the bracket.
    Open(usize),
    /// With the depth after the bracket.
    Close(usize),
    /// A string ran into the end of its line.
    BrokenString,
}

/// The brackets outside strings.
pub fn marks(bytes: &[u8]) -> impl Iterator<Item = (usize, Mark)> {
    let mut depth = 0_usize;
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let at = next;
            next += 1;
            match bytes.get(at)? {
                b'{' | b'[' => {
                    depth += 1;
                    return Some((at, Mark::Open(depth)));
                }
                b'}' | b']' => {
                    depth = depth.saturating_sub(1);
                    return Some((at, Mark::Close(depth)));
                }
                b'"' => loop {
                    next += memchr::memchr3(b'"', b'\\', b'\n', bytes.get(next..)?)? + 1;
                    match bytes[next - 1] {
                        b'"' => break,
                        b'\n' => return Some((next - 1, Mark::BrokenString)),
                        _ => next += usize::from(bytes.get(next) != Some(&b'\n')),
                    }
                },
                _ => {}
            }
        }
    })
}

pub enum Balance {
    At(usize),
    /// The brackets cannot be trusted.
    Lost,
    Open,
}

/// Where the brackets of the object or array that starts `bytes` balance.
pub fn balance(bytes: &[u8]) -> Balance {
    balance_before(bytes, |_, _| false)
}

/// Gives up at a bracket for whose place and depth `is_hopeless` holds.
fn balance_before(bytes: &[u8], is_hopeless: impl Fn(usize, usize) -> bool) -> Balance {
    // A line that starts a value right after another one ended is a record of its own.
    let starts_record = |at: usize| {
        bytes[..at].ends_with(b"\n") && matches!(bytes[..at].trim_ascii_end(), [.., b'}' | b']'])
    };
    let found = marks(bytes).find_map(|(at, mark)| match mark {
        Mark::Close(0) => Some(Balance::At(at + 1)),
        Mark::BrokenString => Some(Balance::Lost),
        Mark::Open(depth) if starts_record(at) || is_hopeless(at, depth) => Some(Balance::Lost),
        _ => None,
    });
    found.unwrap_or(Balance::Open)
}

/// The end of a bad record inside an array or object.
pub fn nested(bytes: &[u8]) -> Resume {
    let len = match bytes[0] {
        b'{' | b'[' => match balance(bytes) {
            Balance::At(len) => len,
            Balance::Lost => return Resume::Unknown,
            Balance::Open => return Resume::More,
        },
        _ => match bytes.find_byteset(",]}\"[{") {
            Some(0) => return Resume::Unknown,
            Some(len) => len,
            None => return Resume::More,
        },
    };
    match bytes.get(skip_space(bytes, len)) {
        Some(b',' | b']' | b'}') => Resume::At(len),
        Some(_) => Resume::Unknown,
        None => Resume::More,
    }
}

/// The end of a bad record that stands alone, as in JSON Lines.
pub fn top_level(bytes: &[u8], ahead: Ahead) -> Resume {
    let or_all = |found: Option<usize>| match found {
        Some(len) => Resume::At(len),
        None if ahead == Ahead::Nothing => Resume::At(bytes.len()),
        None => Resume::More,
    };
    let line_end = bytes.find_byte(b'\n');
    if !matches!(bytes[0], b'{' | b'[') {
        return or_all(line_end);
    }
    let is_pile = |at, depth| depth > MOST_UNCLOSED && line_end.is_some_and(|end| at > end);
    match balance_before(bytes, is_pile) {
        Balance::At(len) => return Resume::At(len),
        Balance::Open if ahead != Ahead::Nothing => return Resume::More,
        Balance::Open | Balance::Lost => {}
    }
    let Some(line_end) = line_end else { return or_all(None) };
    let has_bracket_alone = bytes[1..line_end].trim_ascii().is_empty();
    let second = skip_space(bytes, line_end);
    if !has_bracket_alone || bytes.get(second).is_none_or(|&byte| byte == bytes[0]) {
        return Resume::At(line_end);
    }
    // In an indented value only the next record starts a line with its bracket.
    match bytes[second - 1] {
        b'\n' => Resume::Unknown,
        _ => or_all(bytes.find([b'\n', bytes[0]])),
    }
}
