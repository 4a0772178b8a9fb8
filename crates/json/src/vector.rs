//! The fast path: validates a value and finds its end.
//!
//! It never explains. Whatever is invalid, unfinished or unusual gives `None`, and serde_json
//! then has the say.

use std::ops::Range;

use howdah_scan::{Block, Hits, WIDTH, skip_space};

/// Deeper values are left to the general path, which enforces the real limit.
pub const DEPTH: usize = 64;

/// The end of the value at `at`. A number must be followed by some byte.
#[inline]
pub fn skip(bytes: &[u8], at: usize) -> Option<usize> {
    value(bytes, at, *bytes.get(at)?, 0)
}

#[inline(always)]
pub fn ends_text(block: Block) -> Hits {
    block.is(b'"') | block.is(b'\\') | block.at_most(0x1F)
}

/// The length of a string's text that ends in `block` and has no escapes. Whatever follows waits
/// for that length, so it is made of the quotes alone, and the rest is checked meanwhile.
#[inline(always)]
fn short_text(block: Block) -> Option<usize> {
    let (quotes, others) = (block.is(b'"').bits(), (block.is(b'\\') | block.at_most(0x1F)).bits());
    let before_quote = quotes.checked_sub(1)? & !quotes;
    (others & before_quote == 0).then(|| quotes.trailing_zeros() as usize)
}

/// One bounds check, after which the compiler needs none for a block's hits.
#[inline(always)]
fn window<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    bytes.get(at..at.wrapping_add(N))?.try_into().ok()
}

#[inline(always)]
pub fn value(bytes: &[u8], at: usize, first: u8, depth: usize) -> Option<usize> {
    if first == b'"' {
        return string(bytes, at + 1);
    }
    if first <= b'9' {
        return number(bytes, at + usize::from(first == b'-'));
    }
    if first | 0x20 == b'{' {
        return if first == b'{' {
            object(bytes, at, depth + 1)
        } else {
            array(bytes, at, depth + 1)
        };
    }
    // Which word it is would mostly be mispredicted, so nothing branches on that.
    let extra = usize::from(first == b'f');
    let word = window(bytes, at + extra)?;
    let is_word = if extra == 1 { word == b"alse" } else { (word == b"true") | (word == b"null") };
    is_word.then_some(at + extra + word.len())
}

fn object(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    members(bytes, at, depth, |member| value(bytes, member.start, member.first, depth))
}

pub struct Member {
    pub name: Range<usize>,
    pub is_escaped: bool,
    /// Where, and with which byte, the value starts.
    pub start: usize,
    pub first: u8,
}

/// Walks an object. `value_end` says where each member's value ends.
#[inline(always)]
pub fn members(
    bytes: &[u8],
    at: usize,
    depth: usize,
    mut value_end: impl FnMut(Member) -> Option<usize>,
) -> Option<usize> {
    let mut at = match token(bytes, at + 1).filter(|_| depth <= DEPTH)? {
        (quote, b'"') => quote + 1,
        (brace, b'}') => return Some(brace + 1),
        _ => return None,
    };
    loop {
        let end = value_end(member(bytes, at)?)?;
        at = match window(bytes, end) {
            Some([b',', b'"', _]) => end + 2,
            Some([b',', b' ', b'"']) => end + 3,
            _ => match token(bytes, end)? {
                (brace, b'}') => return Some(brace + 1),
                (comma, b',') => token(bytes, comma + 1).filter(|&(_, next)| next == b'"')?.0 + 1,
                _ => return None,
            },
        };
    }
}

/// The member whose name's text starts at `at`.
#[inline(always)]
fn member(bytes: &[u8], at: usize) -> Option<Member> {
    if let Some(near) = window::<{ WIDTH + 4 }>(bytes, at)
        && let Some(len) = short_text(Block::load(near, 0)?)
    {
        let plain = |gap: usize, first| {
            Some(Member { name: at..at + len, is_escaped: false, start: at + len + gap, first })
        };
        match near[len..] {
            [_, b':', first @ b'!'..=b'~', ..] => return plain(2, first),
            [_, b':', b' ', first @ b'!'..=b'~', ..] => return plain(3, first),
            _ => {}
        }
    }
    let (name_end, is_escaped) = long_string(bytes, at)?;
    let (colon, b':') = token(bytes, name_end)? else { return None };
    let (start, first) = token(bytes, colon + 1)?;
    Some(Member { name: at..name_end - 1, is_escaped, start, first })
}

fn array(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    let (mut at, mut first) = token(bytes, at + 1).filter(|_| depth <= DEPTH)?;
    if first == b']' {
        return Some(at + 1);
    }
    loop {
        match token(bytes, value(bytes, at, first, depth)?)? {
            (comma, b',') => {
                (at, first) = token(bytes, comma + 1 + usize::from(*bytes.get(comma + 1)? == b' '))?
            }
            (bracket, b']') => return Some(bracket + 1),
            _ => return None,
        }
    }
}

/// The next byte that is not white space, and its place.
#[inline(always)]
fn token(bytes: &[u8], at: usize) -> Option<(usize, u8)> {
    let byte = *bytes.get(at)?;
    if byte > b' ' { Some((at, byte)) } else { token_after_space(bytes, at) }
}

#[inline(never)]
fn token_after_space(bytes: &[u8], at: usize) -> Option<(usize, u8)> {
    let at = skip_space(bytes, at);
    Some((at, *bytes.get(at)?))
}

/// The end of the string whose text starts at `at`.
#[inline(always)]
fn string(bytes: &[u8], at: usize) -> Option<usize> {
    if let Some(near) = window::<WIDTH>(bytes, at)
        && let Some(len) = short_text(Block::load(near, 0)?)
    {
        return Some(at + len + 1);
    }
    Some(long_string(bytes, at)?.0)
}

/// Like [`string`], and also says whether it has escapes.
#[inline(never)]
fn long_string(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut is_escaped = false;
    loop {
        while let Some(block) = Block::load(bytes, at) {
            let bits = ends_text(block).bits();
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
