//! From a JSON value to a node, in the shape that `xml2json` reads back.

use std::collections::HashSet;

use bstr::ByteSlice;
use howdah_json::{Outline, raw, text};
use howdah_record::{Error, MOST_COLUMNS, Result, quote};
use howdah_xml::syntax::check_name;

use crate::escape::{self, format_tag};
use crate::{sitemap_url, solr};

/// What a record becomes.
#[derive(Clone, Debug)]
pub enum Shape {
    /// The content of an element of this name.
    Element(String),
    /// An object whose keys name the elements, as `xml2json` writes it.
    Keyed,
    /// With the element, `id` or `query`, for a value that has no key.
    SolrDelete(String),
    SolrAdd,
    Sitemap,
}

impl Shape {
    /// `prefixes` are those that the root declares, if there is a root to check against.
    pub(crate) fn write(
        &self,
        record: &[u8],
        prefixes: Option<&[String]>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let outline = &Outline::of(record);
        let mut writer = Writer { roots: prefixes, declared: HashSet::new(), outline, out };
        match self {
            Self::Element(name) => writer.repeated(name, record),
            Self::Keyed if raw::members(record).count() == 1 => raw::members(record)
                .try_for_each(|(name, value)| writer.repeated(utf8(&name)?, value)),
            Self::Keyed => Err(Error::data(
                "a record needs one key, its element's name; or name the element with --element",
            )),
            Self::SolrDelete(element) => solr::write_deletions(element, record, out),
            Self::SolrAdd => solr::write_doc(record, out),
            Self::Sitemap => sitemap_url::write(record, out),
        }
    }
}

pub fn utf8(name: &[u8]) -> Result<&str> {
    name.to_str().map_err(|_| Error::not_utf8())
}

/// The texts of a value that is one, or a list of them. Null has none.
pub fn texts<'a>(
    name: &'a str,
    value: &'a [u8],
) -> impl Iterator<Item = Result<std::borrow::Cow<'a, [u8]>>> {
    raw::elements(value).chain((!raw::is_array(value)).then_some(value)).filter_map(move |value| {
        if raw::is_object(value) || raw::is_array(value) {
            return Some(Err(Error::data(format!(
                "{} is nested, where XML needs text; flatten it with json2tsv",
                quote(name)
            ))));
        }
        text::of(value).map(Ok)
    })
}

/// The text of a value that must not repeat.
pub fn single_text<'a>(
    name: &'a str,
    value: &'a [u8],
) -> Result<Option<std::borrow::Cow<'a, [u8]>>> {
    let mut texts = texts(name, value);
    match (texts.next().transpose()?, texts.next()) {
        (text, None) => Ok(text),
        _ => Err(Error::data(format!("{} has several values, and can hold only one", quote(name)))),
    }
}

struct Writer<'a> {
    /// The prefixes that the root declares, and those that the open elements do.
    roots: Option<&'a [String]>,
    declared: HashSet<String>,
    outline: &'a Outline,
    out: &'a mut Vec<u8>,
}

impl Writer<'_> {
    fn repeated(&mut self, name: &str, value: &[u8]) -> Result<()> {
        if !raw::is_array(value) {
            return self.element(name, value);
        }
        self.outline.elements(value).try_for_each(|element| self.element(name, element))
    }

    fn element(&mut self, name: &str, value: &[u8]) -> Result<()> {
        if raw::is_array(value) {
            return Err(Error::data(format!(
                "{} is a list of lists, which XML has no form for",
                quote(name)
            )));
        }
        if raw::is_null(value) {
            return Ok(());
        }
        let members: Vec<_> = self
            .outline
            .members(value)
            .filter(|(_, value)| !raw::is_null(value))
            .take(MOST_COLUMNS + 1)
            .collect();
        if members.len() > MOST_COLUMNS {
            return Err(Error::usage(format!(
                "an object past the limit of {MOST_COLUMNS} members"
            )));
        }
        let declarations = members.iter().filter_map(|(key, _)| key.strip_prefix(b"@xmlns:"));
        let mut own_prefixes: Vec<String> =
            declarations.map(|it| it.to_str_lossy().into()).collect();
        own_prefixes.retain(|prefix| self.declared.insert(prefix.clone()));

        self.check(name)?;
        self.out.extend(b"<".iter().chain(name.as_bytes()));
        let mut written = HashSet::new();
        for (key, value) in &members {
            let Some(attribute) = utf8(key)?.strip_prefix('@') else { continue };
            self.check(attribute)?;
            if !written.insert(attribute) {
                return Err(Error::data(format!(
                    "the attribute {} twice in one element",
                    quote(attribute)
                )));
            }
            self.out.extend(b" ".iter().chain(attribute.as_bytes()).chain(b"=\""));
            escape::write(&single_text(attribute, value)?.unwrap_or_default(), true, self.out)?;
            self.out.push(b'"');
        }
        self.out.push(b'>');

        if !raw::is_object(value) {
            escape::write(&text::of(value).unwrap_or_default(), false, self.out)?;
        }
        for (key, value) in &members {
            match utf8(key)? {
                "#text" => escape::write(
                    &single_text("#text", value)?.unwrap_or_default(),
                    false,
                    self.out,
                )?,
                attribute if attribute.starts_with('@') => {}
                child => self.repeated(child, value)?,
            }
        }
        self.out.extend(format_tag("</", name));
        own_prefixes.iter().for_each(|prefix| _ = self.declared.remove(prefix));
        escape::check_size(self.out)
    }

    fn check(&self, name: &str) -> Result<()> {
        let is_declared =
            name.split_once(':').is_some_and(|(prefix, _)| self.declared.contains(prefix));
        check_qualified_name(name, self.roots.filter(|_| !is_declared))
    }
}

/// A parser that knows namespaces refuses a prefix that nothing declares.
pub fn check_qualified_name(name: &str, prefixes: Option<&[String]>) -> Result<()> {
    let rename = |error: Error| error.advise("rename it, as json2tsv -f NAME=SOURCE does");
    let Some((prefix, local)) = name.split_once(':') else {
        return check_name(name).map_err(rename);
    };
    if check_name(prefix).and(check_name(local)).is_err() || local.contains(':') {
        return Err(rename(Error::data(format!("{} is not an XML name", quote(name)))));
    }
    if prefixes.is_none_or(|known| {
        ["xml", "xmlns"].contains(&prefix) || known.iter().any(|known| known == prefix)
    }) {
        return Ok(());
    }
    Err(Error::data(format!(
        "the prefix of {} is not declared; add xmlns:{prefix}=\"URI\" after the name in --root",
        quote(name)
    )))
}
