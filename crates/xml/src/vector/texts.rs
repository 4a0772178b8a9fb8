//! Copies text from its form in XML to its form inside a JSON string.

use howdah_json::text::escape_into;
use howdah_scan::{Block, Hits, WIDTH, copy_until};
use quick_xml::escape::resolve_xml_entity;

use super::Converter;
use crate::entities::html_entity;
use crate::options::Style;
use crate::syntax::numbered_char;

/// Where a text ends with `closer`, if it is the same in JSON.
#[inline(always)]
pub fn plain_end(bytes: &[u8], mut at: usize, closer: u8) -> Option<usize> {
    loop {
        let blocks = [Block::load(bytes, at)?, Block::load(bytes, at + WIDTH)?];
        let bits =
            |test: &dyn Fn(Block) -> Hits| test(blocks[0]).bits() | test(blocks[1]).bits() << WIDTH;
        // Whatever follows waits for the end, so that is found alone, and the rest is checked meanwhile.
        let closers = bits(&|block| block.is(closer));
        let others = bits(&|block| is_special(block) | block.is(b'>'));
        if others & closers.wrapping_sub(1) & !closers != 0 {
            return None;
        } else if closers != 0 {
            at += closers.trailing_zeros() as usize;
            return (*bytes.get(at + 1)? != b'!').then_some(at);
        }
        at += 2 * WIDTH;
    }
}

impl Converter<'_> {
    /// Writes a text that ends with `closer` elsewhere than to the output.
    #[inline(never)]
    pub(super) fn decode(&mut self, at: usize, closer: u8, out: &mut Vec<u8>) -> Option<usize> {
        std::mem::swap(self.out, out);
        let end = if closer == b'<' { self.text(at) } else { self.attribute_value(at, closer) };
        std::mem::swap(self.out, out);
        end
    }

    /// Stops at a `<` that opens no CDATA.
    #[inline(always)]
    pub(super) fn text(&mut self, mut at: usize) -> Option<usize> {
        loop {
            at = copy_until(self.bytes, at, self.out, |block| is_special(block) | block.is(b'>'))?;
            at = match self.bytes[at] {
                b'<' if self.byte(at + 1)? != b'!' => return Some(at),
                b'<' => self.cdata(at)?,
                b'&' => self.reference(at)?,
                b'>' if self.bytes[..at].ends_with(b"]]") => return None,
                _ => self.literal(at)?,
            };
        }
    }

    #[inline(never)]
    fn cdata(&mut self, at: usize) -> Option<usize> {
        // For org.json, each section is a value of its own.
        let is_text = self.options.style != Style::OrgJson;
        let mut at = (is_text && self.bytes[at..].starts_with(b"<![CDATA[")).then_some(at + 9)?;
        loop {
            at = copy_until(self.bytes, at, self.out, |block| needs_care(block) | block.is(b']'))?;
            if self.bytes.get(at..at + 3)? == b"]]>" {
                return Some(at + 3);
            }
            at = self.literal(at)?;
        }
    }

    /// Stops at the closing quote.
    #[inline(always)]
    pub(super) fn attribute_value(&mut self, mut at: usize, quote: u8) -> Option<usize> {
        loop {
            at = copy_until(self.bytes, at, self.out, |block| is_special(block) | block.is(quote))?;
            at = match self.bytes[at] {
                byte if byte == quote => return Some(at),
                b'&' => self.reference(at)?,
                b'<' | ..b' ' => return None,
                _ => self.literal(at)?,
            };
        }
    }

    /// Writes a byte that stands for itself.
    #[inline(always)]
    fn literal(&mut self, at: usize) -> Option<usize> {
        match self.bytes[at] {
            b'\n' => self.out.extend_from_slice(b"\\n"),
            byte @ (b'"' | b'\\') => self.out.extend_from_slice(&[b'\\', byte]),
            b'\t' => self.out.extend_from_slice(b"\\t"),
            b'\r' if self.byte(at + 1)? == b'\n' => {}
            ..b' ' => return None,
            0xEF if matches!(self.bytes.get(at + 1..at + 3)?, [0xBF, 0xBE | 0xBF]) => return None,
            byte => self.out.push(byte),
        }
        Some(at + 1)
    }

    #[inline(always)]
    fn reference(&mut self, at: usize) -> Option<usize> {
        // Looking up by the first letter spares the branches that would mostly be mispredicted.
        let word = u64::from_le_bytes(*self.bytes.get(at + 1..)?.first_chunk()?);
        let common = &COMMON[(word as usize) % COMMON.len()];
        if word & common.mask != common.name {
            return self.rare_reference(at);
        }
        let end = self.out.len() + common.json_len;
        self.out.extend_from_slice(&common.json);
        self.out.truncate(end);
        Some(at + 1 + common.len)
    }

    #[inline(never)]
    fn rare_reference(&mut self, at: usize) -> Option<usize> {
        let len = Block::load(self.bytes, at + 1)?.is(b';').first();
        let name = self.bytes.get(at + 1..at + 1 + len).filter(|_| len < WIDTH)?;
        let mut buffer = [0; 4];
        let text = match name.strip_prefix(b"#") {
            Some(number) => numbered_char(number, false)?.encode_utf8(&mut buffer),
            None => {
                let name = str::from_utf8(name).ok()?;
                resolve_xml_entity(name)
                    .or_else(|| html_entity(name).filter(|_| !self.has_own_entities))?
            }
        };
        escape_into(text.as_bytes(), self.out);
        Some(at + len + 2)
    }
}

/// What JSON escapes, XML forbids, or may start U+FFFE and U+FFFF.
#[inline(always)]
fn needs_care(block: Block) -> Hits {
    block.is(b'"') | block.is(b'\\') | block.at_most(0x1F) | block.is(0xEF)
}

#[inline(always)]
fn is_special(block: Block) -> Hits {
    needs_care(block) | block.is(b'<') | block.is(b'&')
}

#[derive(Clone, Copy)]
struct Reference {
    /// What follows the `&`, as a little-endian word.
    name: u64,
    mask: u64,
    len: usize,
    json: [u8; 2],
    json_len: usize,
}

/// Indexed by the low bits of a reference's first byte.
static COMMON: [Reference; 32] = {
    let mut table = [Reference { name: 1, mask: 0, len: 0, json: [0; 2], json_len: 0 }; 32];
    let mut rest: &[(&[u8], &[u8])] =
        &[(b"lt;", b"<"), (b"gt;", b">"), (b"amp;", b"&"), (b"quot;", b"\\\""), (b"#xA;", b"\\n")];
    while let [(name, json), more @ ..] = rest {
        let mut word = [0; 8];
        word.split_at_mut(name.len()).0.copy_from_slice(name);
        table[name[0] as usize % table.len()] = Reference {
            name: u64::from_le_bytes(word),
            mask: (1 << (8 * name.len())) - 1,
            len: name.len(),
            json: [json[0], json[json.len() - 1]],
            json_len: json.len(),
        };
        rest = more;
    }
    table
};
