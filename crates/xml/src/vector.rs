//! The fast path: one pass from a plain record's bytes to its JSON, with no tree.
//!
//! It never explains. A fault, a comment, mixed content, a name beyond ASCII, a repeat that is
//! not adjacent, or the end of the bytes gives `None`, and the general path then has the say.

use howdah_json::text::escape_into;
use howdah_scan::{Block, Hits, WIDTH, copy_until, is_space, skip_space};
use quick_xml::escape::resolve_xml_entity;

use crate::entities::html_entity;
use crate::options::{Options, Style};
use crate::syntax::numbered_char;

/// These bound the searches and moves below, which would not be linear without them.
const DEPTH: usize = 32;
const NAMES: usize = 256;

pub fn suits(options: &Options) -> bool {
    options.style == Style::Howdah
        && !(options.trim || options.strip_namespaces)
        && options.paths().all(|(flag, path)| flag == "--array" && !path.contains('.'))
}

pub struct Converter<'a> {
    pub bytes: &'a [u8],
    pub out: &'a mut Vec<u8>,
    pub options: &'a Options,
    /// The DOCTYPE may give HTML's entity names other meanings.
    pub has_own_entities: bool,
    /// The fingerprints of the keys of each open element.
    pub keys: &'a mut Vec<u64>,
}

#[derive(Clone, Copy)]
struct Name {
    start: usize,
    end: usize,
    /// Equal for equal names.
    fingerprint: u64,
}

/// The keys that one element has had.
struct Keys {
    first: usize,
    /// A Bloom filter, which spares most searches.
    filter: u64,
}

impl Converter<'_> {
    /// Converts the element that the bytes start with, and gives its length.
    #[inline(never)]
    pub fn record(&mut self) -> Option<usize> {
        self.keys.clear();
        let name = self.name(1)?;
        if !self.options.unwrap {
            self.write_key(b"{\"", name)?;
        }
        let len = self.element(name, 0)?;
        self.out.extend_from_slice(if self.options.unwrap { b"\n" } else { b"}\n" });
        simdutf8::basic::from_utf8(&self.bytes[..len]).ok().map(|_| len)
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> Option<u8> {
        self.bytes.get(at).copied()
    }

    #[inline(always)]
    fn name(&self, start: usize) -> Option<Name> {
        let in_name = |block: Block| {
            block.is_letter()
                | block.between(b'0', b':')
                | block.between(b'-', b'.')
                | block.is(b'_')
        };
        let first = Block::load(self.bytes, start)?;
        let mut len = in_name(first).first_miss();
        let head = u128::from_le_bytes(first.bytes());
        if len == 0 || (head as u8) < b':' {
            return None;
        }
        let kept = head << (8 * (WIDTH - len));
        let mut fingerprint = (kept >> 64) as u64 ^ (kept as u64).rotate_left(29);
        if len == WIDTH {
            while let more @ 1.. = in_name(Block::load(self.bytes, start + len)?).first_miss() {
                len += more;
            }
            fingerprint ^= u64::from_le_bytes(*self.bytes[..start + len].last_chunk()?)
                .rotate_left(13)
                ^ len as u64;
        }
        Some(Name { start, end: start + len, fingerprint })
    }

    /// Whether the name's bytes also stand at `at`.
    #[inline(always)]
    fn is_at(&self, name: Name, at: usize) -> Option<bool> {
        let len = name.end - name.start;
        if len > WIDTH {
            return Some(self.bytes.get(at..at + len)? == &self.bytes[name.start..name.end]);
        }
        Some(
            Block::load(self.bytes, at)?.equals(Block::load(self.bytes, name.start)?).first_miss()
                >= len,
        )
    }

    #[inline(always)]
    fn write_key<const N: usize>(&mut self, before: &[u8; N], name: Name) -> Option<()> {
        self.out.extend_from_slice(before);
        match name.end - name.start {
            len @ ..=WIDTH => Block::load(self.bytes, name.start)?.append(len, self.out),
            _ => self.out.extend_from_slice(&self.bytes[name.start..name.end]),
        }
        self.out.extend_from_slice(b"\":");
        Some(())
    }

    /// `None` if the element may have had this key.
    #[inline(always)]
    fn note_key(&mut self, keys: &mut Keys, fingerprint: u64) -> Option<()> {
        let bit = 1 << (fingerprint.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58);
        if keys.filter & bit != 0
            && (self.keys.len() > NAMES || self.keys[keys.first..].contains(&fingerprint))
        {
            return None;
        }
        keys.filter |= bit;
        self.keys.push(fingerprint);
        Some(())
    }

    /// Writes the value of the element whose start tag has been read up to its name's end.
    #[inline(always)]
    fn element(&mut self, name: Name, depth: usize) -> Option<usize> {
        let [b'>', first] = *self.bytes.get(name.end..)?.first_chunk()? else {
            return self.compound(name, depth);
        };
        if first <= b' ' || first == b'<' {
            return self.compound(name, depth);
        }
        self.out.push(b'"');
        let at = self.text(name.end + 1)?;
        self.out.push(b'"');
        self.end_tag(name, at)
    }

    fn compound(&mut self, name: Name, depth: usize) -> Option<usize> {
        let mut keys = Keys { first: self.keys.len(), filter: 0 };
        let mut at = self.attributes(name.end, &mut keys)?;
        let has_attributes = keys.filter != 0;
        let is_empty = self.byte(at)? == b'/';
        at += usize::from(is_empty);
        if self.byte(at)? != b'>' {
            return None;
        }
        at += 1;
        if is_empty {
            self.keys.truncate(keys.first);
            self.out.extend_from_slice(if has_attributes { b"}" } else { b"\"\"" });
            return Some(at);
        }

        let next = skip_space(self.bytes, at);
        if self.byte(next)? == b'<' && !matches!(self.byte(next + 1)?, b'/' | b'!') {
            at = self.children(next, &mut keys, depth + 1)?;
            self.out.push(b'}');
        } else if has_attributes {
            let before = self.out.len();
            self.out.extend_from_slice(b",\"#text\":\"");
            let start = self.out.len();
            at = self.text(at)?;
            if self.out.len() == start {
                self.out.truncate(before)
            } else {
                self.out.push(b'"')
            }
            self.out.push(b'}');
        } else {
            self.out.push(b'"');
            at = self.text(at)?;
            self.out.push(b'"');
        }
        self.keys.truncate(keys.first);
        self.end_tag(name, at)
    }

    /// Stops at the tag's `>` or `/`.
    #[inline(always)]
    fn attributes(&mut self, mut at: usize, keys: &mut Keys) -> Option<usize> {
        while is_space(self.byte(at)?) {
            at = if self.byte(at + 1)? > b' ' { at + 1 } else { skip_space(self.bytes, at) };
            if matches!(self.byte(at)?, b'>' | b'/') {
                break;
            }
            let name = self.name(at)?;
            let opener = if keys.filter == 0 { b'{' } else { b',' };
            self.note_key(keys, !name.fingerprint)?;
            self.write_key(&[opener, b'"', b'@'], name)?;
            let [b'=', quote @ (b'"' | b'\'')] = *self.bytes.get(name.end..)?.first_chunk()? else {
                return None;
            };
            self.out.push(b'"');
            at = self.attribute_value(name.end + 2, quote)?;
            self.out.push(b'"');
        }
        Some(at)
    }

    /// Starts at the first child's `<`, and stops at the end tag's.
    #[inline(always)]
    fn children(&mut self, mut at: usize, keys: &mut Keys, depth: usize) -> Option<usize> {
        let mut name = self.name(at + 1).filter(|_| depth < DEPTH)?;
        loop {
            let opener = if keys.filter == 0 { b'{' } else { b',' };
            self.note_key(keys, name.fingerprint)?;
            self.write_key(&[opener, b'"'], name)?;
            let value_start = self.out.len();
            let arrays = &self.options.arrays;
            let mut is_array =
                !arrays.0.is_empty() && arrays.has_element(&self.bytes[name.start..name.end]);
            if is_array {
                self.out.push(b'[');
            }
            let next = loop {
                at = skip_space(self.bytes, self.element(name, depth)?);
                let [b'<', second] = *self.bytes.get(at..)?.first_chunk()? else { return None };
                if second == b'/' {
                    break None;
                }
                let next = self.name(at + 1)?;
                if next.fingerprint != name.fingerprint {
                    break Some(next);
                }
                if next.end - next.start != name.end - name.start
                    || !self.is_at(name, next.start)?
                {
                    return None;
                }
                if !std::mem::replace(&mut is_array, true) {
                    self.out.insert(value_start, b'[');
                }
                self.out.push(b',');
                name = next;
            };
            if is_array {
                self.out.push(b']');
            }
            let Some(next) = next else { return Some(at) };
            name = next;
        }
    }

    /// Starts at a `<`.
    #[inline(always)]
    fn end_tag(&self, name: Name, at: usize) -> Option<usize> {
        let closer = at + 2 + name.end - name.start;
        (self.byte(at + 1)? == b'/' && self.is_at(name, at + 2)? && self.byte(closer)? == b'>')
            .then_some(closer + 1)
    }

    /// Stops at a `<` that opens no CDATA.
    #[inline(always)]
    fn text(&mut self, mut at: usize) -> Option<usize> {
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
        let mut at = self.bytes[at..].starts_with(b"<![CDATA[").then_some(at + 9)?;
        loop {
            at = copy_until(self.bytes, at, self.out, |block| needs_care(block) | block.is(b']'))?;
            if self.bytes.get(at..at + 3)? == b"]]>" {
                return Some(at + 3);
            }
            at = self.literal(at)?;
        }
    }

    /// Stops after the closing quote.
    #[inline(always)]
    fn attribute_value(&mut self, mut at: usize, quote: u8) -> Option<usize> {
        loop {
            at = copy_until(self.bytes, at, self.out, |block| is_special(block) | block.is(quote))?;
            at = match self.bytes[at] {
                byte if byte == quote => return Some(at + 1),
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
