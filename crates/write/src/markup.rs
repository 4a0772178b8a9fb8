//! XML that the user has written, or that `xml2json --raw` has kept, on its way into a document.

use bstr::ByteSlice;
use howdah_record::{Error, Result};
use howdah_xml::html_entity;
use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;

use crate::well_formed::{Bindings, Checker, ill_formed};
use crate::{Charset, escape};

/// Writes the content of an element as it stands, after checking it. But HTML's entities become
/// their characters, and with `is_one_line` its line breaks take a form that means the same.
pub fn write_content(
    xml: &str,
    is_one_line: bool,
    outer: Option<&Bindings>,
    charset: Charset,
    out: &mut Vec<u8>,
) -> Result<()> {
    // An element round it shows an end tag too many, and keeps a leading U+FEFF from being dropped.
    let (wrapped, start) =
        (format!("<x>{}</x>", xml.replace("\r\n", "\n").replace('\r', "\n")), out.len());
    let (mut reader, mut depth) = (Reader::from_str(&wrapped), 0);
    loop {
        let from = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(ill_formed)?;
        let written = &wrapped[from..reader.buffer_position() as usize];
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        match event {
            Event::End(_) if depth == 0 && from + written.len() == wrapped.len() => break,
            _ if depth == 0 => return Err(Error::data("an end tag closes nothing")),
            Event::Eof => return Err(Error::data("an element is never closed")),
            _ if from == 0 => {}
            Event::CData(text) if is_one_line => escape::write_cdata(text.as_bytes(), out)?,
            Event::Text(_) if is_one_line => written.as_bytes().replace_into("\n", "&#10;", out),
            Event::Start(_) | Event::Empty(_) | Event::GeneralRef(_) => {
                write_resolved(written, is_one_line, out)?
            }
            _ => out.extend(
                written.bytes().map(|byte| if byte == b'\n' && is_one_line { b' ' } else { byte }),
            ),
        }
        escape::check_size(out)?;
    }
    let whole = [b"<x>", &out[start..], b"</x>"].concat();
    Checker::new(outer).check_content(&whole, false).and_then(|()| charset.check(&whole))
}

/// For a tag or a reference. A parser takes a line break in a tag for a space.
pub fn write_resolved(mut markup: &str, is_one_line: bool, out: &mut Vec<u8>) -> Result<()> {
    while let Some(at) = markup.find(['&', '\n']) {
        out.extend_from_slice(&markup.as_bytes()[..at]);
        let (first, rest) = (markup.as_bytes()[at], &markup[at + 1..]);
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let is_html = first == b'&'
            && resolve_xml_entity(name).is_none()
            && rest[name.len()..].starts_with(';');
        markup = match is_html.then(|| html_entity(name)).flatten() {
            Some(text) => {
                escape::write(text.as_bytes(), true, out).map(|()| &rest[name.len() + 1..])?
            }
            None => {
                out.push(if first == b'\n' && is_one_line { b' ' } else { first });
                rest
            }
        };
    }
    out.extend_from_slice(markup.as_bytes());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(xml: &str) -> Option<String> {
        let mut out = Vec::new();
        write_content(xml, true, None, Charset::default(), &mut out).ok()?;
        String::from_utf8(out).ok()
    }

    #[test]
    fn content_stays_as_it_is_but_for_line_breaks_and_entities_of_html() {
        let plain = "\u{FEFF}a<p:b k='&quot;'/>&#233;<![CDATA[<]]><!-- c --><?pi x?>";
        assert_eq!(written(plain).unwrap(), plain);
        let expected = "a&#10;<b k='é'>\u{A0}<![CDATA[x]]>&#10;<![CDATA[y]]></b >";
        assert_eq!(
            written("a\r\n<b\nk='&eacute;'>&nbsp;<![CDATA[x\ny]]></b\n>").unwrap(),
            expected
        );
    }

    #[test]
    fn content_cannot_reach_out_of_its_element() {
        for xml in [
            "</x><x>",
            "</x>",
            "<x>",
            "</d>",
            "<!--",
            "<![CDATA[",
            "<?p ",
            "<a b='",
            "&own;",
            "a & b",
            "<!DOCTYPE x>",
        ] {
            assert_eq!(written(xml), None, "{xml}");
        }
    }
}
