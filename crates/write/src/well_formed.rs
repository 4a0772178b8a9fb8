//! Checks a document that other commands have had a hand in. This is stricter than `xml2json`,
//! which puts up with HTML's entities, undeclared prefixes and several documents in one file.

use std::io::BufRead;

use howdah_record::{Error, Position, Result, quote};
use howdah_xml::syntax::{check_chars, check_name, numbered_char};
use quick_xml::NsReader;
use quick_xml::escape::{resolve_xml_entity, unescape_with};
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{NamespaceResolver, ResolveResult};

/// `name` is what a message calls the document.
pub fn check_document(name: &str, bytes: impl BufRead) -> Result<()> {
    let mut reader = NsReader::from_reader(bytes);
    reader.config_mut().check_comments = true;
    let (mut buffer, mut depth, mut has_root) = (Vec::new(), 0, false);
    loop {
        buffer.clear();
        let start = reader.buffer_position();
        let checked = match reader.read_event_into(&mut buffer) {
            Err(error) => Err(ill_formed(error)),
            Ok(Event::Eof) if depth == 0 => return Ok(()),
            Ok(Event::Eof) => Err(Error::data("an element is never closed")),
            Ok(Event::Decl(_)) if start == 0 => Ok(()),
            Ok(Event::Decl(_) | Event::DocType(_)) => {
                Err(Error::data("a declaration in mid-document"))
            }
            Ok(Event::Text(text)) if depth == 0 && text.trim_ascii().is_empty() => Ok(()),
            Ok(_) if depth == 0 && has_root => Err(Error::data("something follows the root's end")),
            Ok(Event::Start(tag)) => {
                (depth, has_root) = (depth + 1, true);
                check_tag(&tag, reader.resolver())
            }
            Ok(Event::Empty(tag)) => check_tag(&tag, reader.resolver()),
            Ok(Event::End(_)) => {
                depth -= 1;
                Ok(())
            }
            Ok(Event::GeneralRef(name)) => check_reference(&name),
            Ok(Event::Text(text)) if text.contains("]]>") => Err(Error::data("]]> in text")),
            Ok(other) => check_chars(&other),
        };
        checked
            .map_err(|error| error.about("not well-formed XML").at(name, Position::Byte(start)))?;
    }
}

fn ill_formed(cause: impl ToString) -> Error {
    Error::data(cause.to_string())
}

fn check_reference(name: &str) -> Result<()> {
    let number = name.strip_prefix('#').and_then(|number| numbered_char(number.as_bytes(), false));
    let is_known = number.is_some() || resolve_xml_entity(name).is_some();
    is_known.then_some(()).ok_or_else(|| Error::data(format!("XML has no entity {}", quote(name))))
}

fn check_tag(tag: &BytesStart, namespaces: &NamespaceResolver) -> Result<()> {
    let mut names = vec![tag.name()];
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(ill_formed)?;
        if attribute.value.contains('<') {
            return Err(Error::data("< in an attribute"));
        }
        check_chars(&unescape_with(&attribute.value, resolve_xml_entity).map_err(ill_formed)?)?;
        names.push(attribute.key);
    }
    names.into_iter().try_for_each(|name| match namespaces.resolve_attribute(name).0 {
        ResolveResult::Unknown(prefix) => {
            Err(Error::data(format!("the prefix {} is not declared", quote(prefix))))
        }
        _ => check_name(name.into_inner()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parses(nodes: &str) -> bool {
        let document = format!("<?xml version='1.0'?>\n<r xmlns:p='u'>\n{nodes}</r>\n");
        check_document("d", document.as_bytes()).is_ok()
    }

    #[test]
    fn only_what_any_parser_takes_passes() {
        assert!(parses("<p:a xml:lang='&lt;'>&amp;&#233;<![CDATA[<]]><!-- c --><?pi?></p:a><b/>"));
        for nodes in [
            "A & B",
            "&nbsp;",
            "&#0;",
            "\x07",
            "]]>",
            "<a>",
            "<a></b>",
            "<1/>",
            "<q:a/>",
            "<a b='1' b='2'/>",
            "<a b='<'/>",
            "<a b='&'/>",
            "</r><r>",
            "<?xml version='1.0'?>",
        ] {
            assert!(!parses(nodes), "{nodes}");
        }
    }
}
