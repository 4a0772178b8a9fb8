use howdah_record::{Error, Result};
use howdah_scan::{Block, Hits};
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

pub fn write_element(name: &str, text: &[u8], out: &mut Vec<u8>) -> Result<()> {
    out.extend(format_tag("<", name));
    write(text, false, out)?;
    out.extend(format_tag("</", name));
    Ok(())
}

pub fn format_tag(opener: &'static str, name: &str) -> impl Iterator<Item = u8> {
    opener.bytes().chain(name.bytes()).chain(*b">")
}
