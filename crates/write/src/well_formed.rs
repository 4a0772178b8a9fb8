//! Checks XML as a parser that knows namespaces would. This is stricter than `xml2json`, which
//! puts up with HTML's entities, undeclared prefixes and several documents in one file.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;

use howdah_record::{Error, Position, Result, quote};
use howdah_xml::syntax::{check_chars, check_name, is_space, numbered_char};
use quick_xml::Reader;
use quick_xml::escape::{resolve_xml_entity, unescape_with};
use quick_xml::events::{BytesStart, Event};

const XML: &str = "http://www.w3.org/XML/1998/namespace";
const XMLNS: &str = "http://www.w3.org/2000/xmlns/";

/// The namespace that each prefix stands for.
pub type Bindings = HashMap<String, String>;

pub struct Checker<'a> {
    /// Those of the elements round all that it sees. `None` if they are unknown, and may be any.
    outer: Option<&'a Bindings>,
    /// The innermost last.
    bindings: HashMap<String, Vec<String>>,
    /// The prefixes that each open element declares.
    open: Vec<Vec<String>>,
}

/// `name` is what a message calls the document.
pub fn check_document(name: &str, bytes: impl BufRead) -> Result<()> {
    let (mut reader, none) = (Reader::from_reader(bytes), Bindings::new());
    reader.config_mut().check_comments = true;
    let (mut buffer, mut checker, mut has_root) = (Vec::new(), Checker::new(Some(&none)), false);
    loop {
        buffer.clear();
        let (start, is_outside) = (reader.buffer_position(), checker.open.is_empty());
        let checked = match reader.read_event_into(&mut buffer) {
            Err(error) => Err(ill_formed(error)),
            Ok(Event::Eof) if is_outside => return Ok(()),
            Ok(Event::Decl(_)) if start == 0 => Ok(()),
            Ok(Event::Text(text)) if is_outside && text.trim_ascii().is_empty() => Ok(()),
            Ok(_) if is_outside && has_root => Err(Error::data("something follows the root's end")),
            Ok(event) => checker.check(&event),
        };
        has_root |= !checker.open.is_empty();
        checked
            .map_err(|error| error.about("not well-formed XML").at(name, Position::Byte(start)))?;
    }
}

pub fn ill_formed(cause: impl ToString) -> Error {
    Error::data(cause.to_string())
}

/// Gives the prefix, if there is one, and the rest.
pub fn split_name(name: &str) -> Result<(Option<&str>, &str)> {
    let (prefix, local) =
        name.split_once(':').map_or((None, name), |(prefix, local)| (Some(prefix), local));
    let is_name = |part: &str| check_name(part).is_ok() && !part.contains(':');
    match prefix.is_none_or(is_name) && is_name(local) {
        true => Ok((prefix, local)),
        false => Err(Error::data(format!("{} is not an XML name", quote(name)))),
    }
}

impl<'a> Checker<'a> {
    pub fn new(outer: Option<&'a Bindings>) -> Self {
        Self { outer, bindings: HashMap::new(), open: Vec::new() }
    }

    /// Checks elements and text, or with `may_stay_open`, their start.
    pub fn check_content(&mut self, xml: &[u8], may_stay_open: bool) -> Result<()> {
        let mut reader = Reader::from_reader(xml);
        reader.config_mut().check_comments = true;
        loop {
            match reader.read_event().map_err(ill_formed)? {
                Event::Eof if self.open.is_empty() || may_stay_open => return Ok(()),
                event => self.check(&event)?,
            }
        }
    }

    /// Those in force where it stands.
    pub fn into_bindings(self) -> Bindings {
        self.bindings
            .into_iter()
            .filter_map(|(prefix, mut all)| Some((prefix, all.pop()?)))
            .collect()
    }

    fn check(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::Empty(tag) => self.start(tag).map(|()| self.end()),
            Event::End(_) => {
                self.end();
                Ok(())
            }
            Event::Eof => Err(Error::data("an element is never closed")),
            Event::Decl(_) | Event::DocType(_) => Err(Error::data("a declaration in mid-document")),
            Event::PI(it)
                if it.target().eq_ignore_ascii_case("xml")
                    || !matches!(split_name(it.target()), Ok((None, _))) =>
            {
                Err(Error::data(format!("{} cannot name an instruction", quote(it.target()))))
            }
            Event::GeneralRef(name) => {
                let number =
                    name.strip_prefix('#').and_then(|it| numbered_char(it.as_bytes(), false));
                let is_known = number.is_some() || resolve_xml_entity(name).is_some();
                is_known
                    .then_some(())
                    .ok_or_else(|| Error::data(format!("XML has no entity {}", quote(&**name))))
            }
            Event::Text(text) if text.contains("]]>") => Err(Error::data("]]> in text")),
            other => check_chars(other),
        }
    }

    fn start(&mut self, tag: &BytesStart) -> Result<()> {
        let (mut declared, mut names) = (Vec::new(), Vec::new());
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(ill_formed)?;
            let name = attribute.key.into_inner();
            if attribute.value.contains('<')
                || !tag[..name.as_ptr().addr() - tag.as_ptr().addr()].ends_with(is_space)
            {
                return Err(Error::data(format!(
                    "the attribute {} has a <, or no space before it",
                    quote(name)
                )));
            }
            let value = unescape_with(&attribute.value, resolve_xml_entity).map_err(ill_formed)?;
            check_chars(&value)?;
            let (prefix, local) = split_name(name)?;
            names.push((prefix, local));
            if name == "xmlns" {
                check_binding("", &value)?;
            } else if prefix == Some("xmlns") {
                check_binding(local, &value)?;
                self.bindings.entry(local.into()).or_default().push(value.into());
                declared.push(local.into());
            }
        }
        self.open.push(declared);
        match split_name(tag.name().into_inner())? {
            (Some("xmlns"), _) => return Err(Error::data("no element may have the prefix xmlns")),
            (prefix, local) => _ = self.namespace(prefix, local)?,
        }
        let mut seen = HashSet::new();
        for (prefix, local) in names {
            if !seen.insert((self.namespace(prefix, local)?, local)) {
                return Err(Error::data(format!(
                    "the attribute {} twice in one element",
                    quote(local)
                )));
            }
        }
        Ok(())
    }

    fn end(&mut self) {
        for prefix in self.open.pop().into_iter().flatten() {
            self.bindings.get_mut(&prefix).map(Vec::pop);
        }
    }

    /// One that is unknown goes by its prefix.
    fn namespace<'s>(&'s self, prefix: Option<&'s str>, local: &str) -> Result<Option<&'s str>> {
        let Some(prefix) = prefix else { return Ok(None) };
        let bound = self
            .bindings
            .get(prefix)
            .and_then(|all| all.last())
            .or_else(|| self.outer?.get(prefix));
        if bound.is_none() && self.outer.is_some() && !["xml", "xmlns"].contains(&prefix) {
            let problem =
                format!("the prefix of {} is not declared", quote(format!("{prefix}:{local}")));
            return Err(Error::data(problem)
                .advise(format!("add xmlns:{prefix}=\"URI\" after the name in --root")));
        }
        Ok(Some(bound.filter(|_| prefix != "xml").map_or(prefix, String::as_str)))
    }
}

/// The prefix is empty for the default namespace.
fn check_binding(prefix: &str, namespace: &str) -> Result<()> {
    let is_reserved =
        prefix == "xmlns" || namespace == XMLNS || (prefix == "xml") != (namespace == XML);
    let is_no_uri = namespace.contains(|c: char| c.is_whitespace() || "<>\"{}|\\^`".contains(c));
    if is_reserved || is_no_uri || namespace.is_empty() && !prefix.is_empty() {
        let what = if prefix.is_empty() { "xmlns".into() } else { format!("xmlns:{prefix}") };
        return Err(Error::data(format!("{what} cannot be {}", quote(namespace))));
    }
    Ok(())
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
            "<a b='1'c='2'/>",
            "<a b='&#1;'/>",
            "<a:b:c/>",
            "<?XML?>",
            "<?p:i?>",
            "<xmlns:a/>",
            "<a xmlns:q=''/>",
            "<a xmlns:q='a b'/>",
            "<a xmlns:xml='u'/>",
            "<a xmlns:xmlns='u'/>",
            "<a xmlns='http://www.w3.org/XML/1998/namespace'/>",
            "<a xmlns:q='&#117;' p:k='1' q:k='2'/>",
            "<a xmlns:q='v'/><q:b/>",
            "</r><r>",
            "<?xml version='1.0'?>",
        ] {
            assert!(!parses(nodes), "{nodes}");
        }
    }
}
