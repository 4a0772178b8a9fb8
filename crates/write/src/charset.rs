//! `--output-encoding`. Documents are made in UTF-8, and then pass through a [`Transcoder`].

use std::io::Write;
use std::str::FromStr;

use encoding_rs::{
    EUC_JP, EUC_KR, Encoding, ISO_2022_JP, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, X_USER_DEFINED,
};
use howdah_record::{Error, Result, quote};

/// The web reads each of these as one of Windows' larger sets, but XML parsers do not.
const SUBSETS: [(&str, &str); 4] = [
    ("US-ASCII", "usascii ascii ansix3.41968"),
    ("ISO-8859-1", "iso88591 iso88591:1987 latin1 l1 cp819 ibm819 isoir100 csisolatin1"),
    ("ISO-8859-9", "iso88599 iso88599:1989 latin5 l5 isoir148 csisolatin5"),
    ("ISO-8859-11", "iso885911 tis620"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charset {
    /// As a declaration gives it.
    pub name: &'static str,
    encoding: &'static Encoding,
}

impl Default for Charset {
    fn default() -> Self {
        Self { name: UTF_8.name(), encoding: UTF_8 }
    }
}

impl FromStr for Charset {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self> {
        let advice = "use a name such as utf-8, iso-8859-1, windows-1252, utf-16 or shift_jis";
        let encoding = howdah_record::encoding_named(label)
            .filter(|it| ![ISO_2022_JP, X_USER_DEFINED].contains(it));
        let encoding = encoding.ok_or(Error::usage(advice))?;
        let bare = label.trim().to_lowercase().replace(['-', '_'], "");
        let subset =
            SUBSETS.iter().find(|(_, labels)| labels.split(' ').any(|known| known == bare));
        let own = if [UTF_16LE, UTF_16BE].contains(&encoding) { "UTF-16" } else { encoding.name() };
        Ok(Self { name: subset.map_or(own, |subset| subset.0), encoding })
    }
}

impl Charset {
    /// Fails where a character has no bytes and no reference can stand for it, as in a name.
    pub fn check(self, xml: &[u8]) -> Result<()> {
        if self == Self::default() || xml.is_ascii() {
            return Ok(());
        }
        Transcoder::new(self).write(xml, &mut Vec::new())
    }

    /// The bytes that every parser reads as this character, if there are any.
    fn bytes(self, character: &str) -> Option<Vec<u8>> {
        let (bytes, _, is_lost) = self.encoding.encode(character);
        let is_doubtful = match (self.name, &bytes[..]) {
            ("US-ASCII", _) => true,
            (name, [0x80..=0x9F]) if name != self.encoding.name() => true,
            // Vendors have added these, or disagree on them.
            (_, [0x87 | 0xED.., _]) if self.encoding == SHIFT_JIS => true,
            (_, [0xAD | 0xF5.., _]) if self.encoding == EUC_JP => true,
            (_, [..0xA1, _] | [_, ..0xA1]) if self.encoding == EUC_KR => true,
            _ if [SHIFT_JIS, EUC_JP].contains(&self.encoding) => {
                "～∥－￠￡￢―＼".contains(character)
            }
            _ => false,
        };
        let comes_back = self.encoding.decode_without_bom_handling(&bytes).0 == character;
        (!is_lost && !is_doubtful && comes_back && !character.starts_with(char::is_control))
            .then(|| bytes.to_vec())
    }
}

/// Whether a byte is the same in every encoding but UTF-16, and can start or end no markup.
#[inline(always)]
fn is_plain(byte: u8) -> bool {
    !matches!(byte, b'<' | b'>' | b'"' | b'\'' | b']' | b'-' | b'?' | b'\\' | b'~' | 0x80..)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    Text,
    Tag,
    /// With its quote.
    Value(char),
    Cdata,
    /// A comment or an instruction, with what ends it.
    Aside(&'static str),
}

pub struct Transcoder {
    charset: Charset,
    place: Place,
    known: foldhash::HashMap<char, Option<Vec<u8>>>,
}

impl Transcoder {
    pub fn new(charset: Charset) -> Self {
        Self { charset, place: Place::Start, known: Default::default() }
    }

    /// Takes the next whole lines of a well-formed document.
    pub fn write(&mut self, xml: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (mut rest, encoding) =
            (str::from_utf8(xml).map_err(|_| Error::not_utf8())?, self.charset.encoding);
        let is_start = self.place == Place::Start;
        if is_start {
            self.place = Place::Text;
        }
        if encoding == UTF_8 {
            out.extend_from_slice(xml);
            return Ok(());
        } else if self.charset.name == "UTF-16" {
            let bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
            out.extend(
                is_start.then_some(0xFEFF).into_iter().chain(rest.encode_utf16()).flat_map(bytes),
            );
            return Ok(());
        }
        while let Some(first) = rest.chars().next() {
            let len = self.advance(first, rest);
            let (taken, charset) = (&rest[..len], self.charset);
            // In Shift_JIS, some parsers read these two bytes as ¥ and ‾.
            if first.is_ascii() && !(encoding == SHIFT_JIS && matches!(first, '\\' | '~')) {
                out.extend_from_slice(taken.as_bytes());
            } else {
                let known = self
                    .known
                    .entry(first)
                    .or_insert_with(|| charset.bytes(taken).filter(|_| !first.is_ascii()));
                match (known, self.place) {
                    (Some(bytes), _) => out.extend_from_slice(bytes),
                    (_, Place::Text | Place::Value(_)) => write!(out, "&#{};", u32::from(first))?,
                    (_, Place::Cdata) => write!(out, "]]>&#{};<![CDATA[", u32::from(first))?,
                    _ => {
                        return Err(Error::data(format!(
                            "{} has no {}, for a name or a comment",
                            charset.name,
                            quote(taken)
                        )));
                    }
                }
            }
            rest = &rest[len..];
        }
        Ok(())
    }

    /// Follows the markup, and gives how many bytes to take at once.
    #[inline]
    fn advance(&mut self, first: char, rest: &str) -> usize {
        let (place, len) = match (self.place, first) {
            (Place::Text, '<') if rest.starts_with("<![CDATA[") => (Place::Cdata, 9),
            (Place::Text, '<') if rest.starts_with("<!--") => (Place::Aside("-->"), 4),
            (Place::Text, '<') if rest.starts_with("<?") => (Place::Aside("?>"), 2),
            (Place::Text, '<') => (Place::Tag, 1),
            (Place::Tag, '>') => (Place::Text, 1),
            (Place::Tag, '"' | '\'') => (Place::Value(first), 1),
            (Place::Value(quote), _) if first == quote => (Place::Tag, 1),
            (Place::Cdata, ']') if rest.starts_with("]]>") => (Place::Text, 3),
            (Place::Aside(end), _) if rest.starts_with(end) => (Place::Text, end.len()),
            (place, _) => {
                let plain = rest.bytes().position(|byte| !is_plain(byte)).unwrap_or(rest.len());
                (place, plain.max(first.len_utf8()))
            }
        };
        self.place = place;
        len
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(label: &str, xml: &str) -> Option<String> {
        let mut out = Vec::new();
        Transcoder::new(label.parse().unwrap()).write(xml.as_bytes(), &mut out).ok()?;
        Some(out.escape_ascii().to_string())
    }

    #[test]
    fn what_an_encoding_lacks_becomes_a_reference_where_one_may_stand() {
        let expected = r"<\xe9 k=\'>&#8364;\'>&#133;<![CDATA[\xe9]]>&#8364;<![CDATA[]]></\xe9>";
        assert_eq!(written("latin-1", "<é k='>€'>\u{85}<![CDATA[é€]]></é>").unwrap(), expected);
        assert_eq!(written("cp1252", "€").unwrap(), r"\x80");
        assert_eq!(written("ascii", "é").unwrap(), "&#233;");
        assert_eq!(written("shift_jis", "東¥①~").unwrap(), r"\x93\x8c&#165;&#9312;&#126;");
        assert_eq!(written("utf-16be", "é").unwrap(), r"\xfe\xff\x00\xe9");
        assert_eq!((written("latin1", "<名/>"), written("latin1", "<!--€-->")), (None, None));
    }
}
