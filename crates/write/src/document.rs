//! What surrounds the nodes.

use std::str::FromStr;

use howdah_json::raw;
use howdah_record::{Error, Input, Output, Pump, Result, Route, Rules, quote};
use howdah_xml::{Options, XmlReader};

use crate::node::{check_qualified_name, utf8};
use crate::{Sitemaps, escape};

pub const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

/// The root's start tag without its angle brackets: `delete`, or `add overwrite="false"`.
#[derive(Clone, Debug)]
pub struct Root {
    pub tag: String,
    pub name: String,
    pub(crate) prefixes: Vec<String>,
}

impl FromStr for Root {
    type Err = Error;

    fn from_str(tag: &str) -> Result<Self> {
        let invalid = || {
            Error::usage(format!(
                "{} is not a name, with attributes such as a=\"b\" after it",
                quote(tag)
            ))
        };
        let (element, mut json) = (
            format!("<{tag}></{}>", tag.split_whitespace().next().unwrap_or_default()),
            Vec::new(),
        );
        let mut out = Output::new(&mut json);
        let mut reader = XmlReader::new(Options::default(), Route::General)?;
        Pump::new(Rules::default())
            .read(Input::whole("", element.as_bytes()), &mut reader, &mut out)
            .map_err(|_| invalid())?;
        out.flush()?;
        drop(out);

        let (name, attributes) = raw::members(json.trim_ascii())
            .next()
            .filter(|_| !tag.contains(['<', '>']))
            .ok_or_else(invalid)?;
        let names: Vec<_> = raw::members(attributes)
            .map(|(key, _)| String::from_utf8_lossy(&key[1..]).into_owned())
            .collect();
        let prefixes: Vec<_> =
            names.iter().filter_map(|name| Some(name.strip_prefix("xmlns:")?.into())).collect();
        let name = utf8(&name)?.to_owned();
        names
            .iter()
            .chain([&name])
            .try_for_each(|name| check_qualified_name(name, Some(&prefixes)))?;
        Ok(Self { tag: tag.replace(['\n', '\r'], " "), name, prefixes })
    }
}

pub enum Document {
    /// Bare nodes, with the root that will be put round them, if that is known.
    Nodes(Option<Root>),
    Whole(Root),
    Sitemaps(Box<Sitemaps>),
}

impl Document {
    pub(crate) fn prefixes(&self) -> Option<&[String]> {
        match self {
            Self::Nodes(Some(root)) | Self::Whole(root) => Some(&root.prefixes),
            _ => None,
        }
    }

    pub(crate) fn start(&self, out: &mut Output) -> Result<()> {
        let root = match self {
            Self::Nodes(_) => return Ok(()),
            Self::Whole(root) => root,
            Self::Sitemaps(sitemaps) => return sitemaps.start(),
        };
        out.frame(|out| out.bytes.extend(format!("{DECLARATION}<{}>\n", root.tag).bytes()))
    }

    /// Ends the node that the output has from `start` on.
    pub(crate) fn end_node(&mut self, start: usize, out: &mut Output) -> Result<()> {
        if out.bytes.len() > start {
            out.bytes.push(b'\n');
        }
        match self {
            Self::Sitemaps(sitemaps) => sitemaps.add(out.bytes.drain(start..).as_slice()),
            _ => Ok(()),
        }
    }

    pub(crate) fn finish(&mut self, out: &mut Output) -> Result<()> {
        match self {
            Self::Nodes(_) => Ok(()),
            Self::Whole(root) => out
                .frame(|out| out.bytes.extend(escape::format_tag("</", &root.name).chain(*b"\n"))),
            Self::Sitemaps(sitemaps) => sitemaps.finish(out),
        }
    }
}
