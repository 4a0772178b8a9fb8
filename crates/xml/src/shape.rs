//! What the options make of each name and each text. Both paths to JSON ask here, so each option
//! is written once.

use howdah_json::text::write_string;
use howdah_record::number::Numeral;
use howdah_record::types::boolean;
use howdah_record::{Error, Result, quote};

use crate::names::{Ancestry, Label};
use crate::options::{Options, Style, Type};
use crate::org_json;
use crate::syntax::is_space;
use crate::tree::Kind;

/// How an element's content becomes one string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flattening {
    Raw,
    Text,
}

/// A text, and whose it is.
pub struct Scalar<'a> {
    pub text: &'a str,
    pub kind: Kind,
    pub owner: &'a str,
    pub wanted: Option<Type>,
}

impl Options {
    /// Whether the key has an `@`, and its name.
    pub(crate) fn key<'a>(&self, Label { name, is_attribute }: Label<'a>) -> (bool, &'a str) {
        let local = || name.rsplit(':').next().filter(|local| !local.is_empty());
        let local = self.strip_namespaces.then(local).flatten();
        (is_attribute && self.style != Style::OrgJson, local.unwrap_or(name))
    }

    pub(crate) fn text_key(&self) -> &'static str {
        if self.style == Style::OrgJson { org_json::TEXT_KEY } else { "#text" }
    }

    pub(crate) fn drops(&self, Label { name, is_attribute }: Label) -> bool {
        self.strip_namespaces && is_attribute && name.split(':').next() == Some("xmlns")
    }

    pub(crate) fn flattening<'a>(&self, node: impl Ancestry<'a>) -> Option<Flattening> {
        let raw = self.raw.has(node.clone()).then_some(Flattening::Raw);
        raw.or_else(|| self.text.has(node).then_some(Flattening::Text))
    }

    pub(crate) fn wanted_type<'a>(&self, node: impl Ancestry<'a>) -> Option<Type> {
        self.types.iter().find(|(names, _)| names.has(node.clone())).map(|it| it.1)
    }

    /// What counts of an element's text.
    pub(crate) fn trimmed<'a>(&self, text: &'a str) -> &'a str {
        match self.style {
            Style::Howdah if self.trim => text.trim_matches(is_space),
            Style::Xmltodict => text.trim(),
            Style::OrgJson if org_json::trim_run(text).is_empty() => "",
            _ => text,
        }
    }

    /// Whether any text that has no `--type` may be written otherwise than it stands.
    pub(crate) fn reshapes_texts(&self) -> bool {
        self.trim || self.style != Style::Howdah
    }

    /// Whether this one may, given as it stands between the quotes of a JSON string. Its two ends
    /// decide that, so most texts need not be decoded.
    #[inline]
    pub(crate) fn may_reshape(&self, json: &[u8]) -> bool {
        let is_firm = |byte: u8| byte.is_ascii_graphic() && byte != b'\\';
        let ([first, ..], [.., last]) = (json, json) else { return true };
        let may_be_guessed = self.style == Style::OrgJson && org_json::may_be_guessed(json);
        !is_firm(*first) || !is_firm(*last) || matches!(json, [.., b'\\', _]) || may_be_guessed
    }

    pub(crate) fn write_scalar(&self, scalar: Scalar, out: &mut Vec<u8>) -> Result<()> {
        let Scalar { text, kind, owner, wanted } = scalar;
        match (wanted, self.style, kind) {
            (Some(wanted), ..) => {
                return write_typed(owner, text.trim_matches(is_space), wanted, out);
            }
            (_, Style::Xmltodict, Kind::Element) if text.is_empty() => {
                out.extend_from_slice(b"null")
            }
            (_, Style::OrgJson, Kind::Element | Kind::Text) => {
                org_json::write_guessed(org_json::trim_run(text), out)
            }
            (_, Style::OrgJson, Kind::Attribute) => org_json::write_guessed(text, out),
            _ => write_string(text.as_bytes(), out),
        }
        Ok(())
    }
}

fn write_typed(name: &str, text: &str, wanted: Type, out: &mut Vec<u8>) -> Result<()> {
    match (wanted, Numeral::parse(text.as_bytes()), boolean(text.as_bytes())) {
        _ if text.is_empty() => out.extend_from_slice(b"null"),
        (Type::Boolean, _, Some(truth)) => {
            out.extend_from_slice(if truth { b"true" } else { b"false" })
        }
        (Type::Number, Some(number), _) => {
            number.write_without_exponent(out);
            out.extend(text.bytes().skip_while(|byte| !matches!(byte, b'e' | b'E')));
        }
        _ => {
            let wanted = if wanted == Type::Number { "a number" } else { "true or false" };
            return Err(Error::data(format!(
                "{name} is {}, but --type says that it is {wanted}",
                quote(text)
            )));
        }
    }
    Ok(())
}
