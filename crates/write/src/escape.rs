//! Text as XML: escaped, or in CDATA.

use bstr::ByteSlice;
use howdah_json::{raw, text};
use howdah_record::{Error, Result};
use howdah_scan::{Block, Hits, WIDTH};
use howdah_xml::syntax;

/// A node is held whole until it is known to be good, and may be many times its record's size.
const MOST_NODE_BYTES: usize = 256 << 20;
/// The size of a node is checked after each such piece of text.
const PIECE_BYTES: usize = 1 << 20;

#[inline(always)]
pub fn is_special(block: Block) -> Hits {
    block.is(b'&') | block.is(b'<') | block.is(b'>') | block.at_most(0x1F)
}

/// Writes text so that a parser gives it back unchanged, and the node stays on one line.
pub fn write(text: &[u8], in_attribute: bool, out: &mut Vec<u8>) -> Result<()> {
    syntax::check_chars(str::from_utf8(text).map_err(|_| Error::not_utf8())?)?;
    let quote = if in_attribute { b'"' } else { b'&' };
    for piece in text.chunks(PIECE_BYTES) {
        write_checked(piece, quote, out);
        if out.len() > MOST_NODE_BYTES {
            break;
        }
    }
    check_size(out)
}

#[inline]
pub fn check_size(node: &[u8]) -> Result<()> {
    let too_large = || Error::usage(format!("a node past the limit of {MOST_NODE_BYTES} bytes"));
    (node.len() <= MOST_NODE_BYTES).then_some(()).ok_or_else(too_large)
}

/// For text that has no forbidden character.
fn write_checked(text: &[u8], quote: u8, out: &mut Vec<u8>) {
    howdah_scan::escape(
        text,
        out,
        |block| is_special(block) | block.is(quote),
        |byte, out| {
            out.extend_from_slice(match byte {
                b'&' => b"&amp;",
                b'<' => b"&lt;",
                b'>' => b"&gt;",
                b'"' => b"&quot;",
                b'\t' => b"&#9;",
                b'\n' => b"&#10;",
                _ => b"&#13;",
            });
        },
    );
}

/// Like [`write`] for a scalar of valid JSON, whose UTF-8 is checked elsewhere.
#[inline(always)]
pub fn write_json(scalar: &[u8], in_attribute: bool, out: &mut Vec<u8>) -> Result<()> {
    let body = raw::string_body(scalar).unwrap_or(scalar);
    let needs_care = |block: Block| {
        block.is(b'&') | block.is(b'<') | block.is(b'>') | block.is(b'\\') | block.is(0xEF)
    };
    if howdah_scan::any(body, needs_care) {
        return write(&text::decode(body), in_attribute, out);
    }
    match body.len() {
        len @ ..=WIDTH => Block::padded(body).append(len, out),
        _ => out.extend_from_slice(body),
    }
    Ok(())
}

/// Writes text as CDATA. What a section cannot hold, or would break the line, stands between two.
pub fn write_cdata(text: &[u8], out: &mut Vec<u8>) -> Result<()> {
    syntax::check_chars(str::from_utf8(text).map_err(|_| Error::not_utf8())?)?;
    out.extend_from_slice(b"<![CDATA[");
    for &byte in text {
        match byte {
            b'\n' => out.extend_from_slice(b"]]>&#10;<![CDATA["),
            b'\r' => out.extend_from_slice(b"]]>&#13;<![CDATA["),
            b'>' if out.ends_with(b"]]") => out.extend_from_slice(b"]]><![CDATA[>"),
            _ => out.push(byte),
        }
        check_size(out)?;
    }
    out.extend_from_slice(b"]]>");
    Ok(())
}

/// The control characters that XML forbids would take six bytes each on their way there as JSON.
pub fn check_long_text(text: &[u8]) -> Result<()> {
    let forbidden = || text.chars().find(|&c| !syntax::is_char(c)).map(syntax::forbidden);
    if text.len() < 16 << 20 { Ok(()) } else { forbidden().map_or(Ok(()), Err) }
}
