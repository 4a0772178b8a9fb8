//! `--preset sitemap`: what a record becomes, the root, and the index.

mod fields;

use bstr::ByteSlice;
use fields::{FIELDS, location};
use howdah_json::{raw, text};
use howdah_record::{Error, Finding, Result, Severity, columns, quote};

use crate::node::{single_text, utf8};
use crate::{Charset, Root, Templates, escape};

const NAMESPACE: &str = "http://www.sitemaps.org/schemas/sitemap/0.9";
/// The prefixes that a record may use without declaring them.
const EXTENSIONS: [(&str, &str); 4] = [
    ("xhtml", "http://www.w3.org/1999/xhtml"),
    ("image", "http://www.google.com/schemas/sitemap-image/1.1"),
    ("video", "http://www.google.com/schemas/sitemap-video/1.1"),
    ("news", "http://www.google.com/schemas/sitemap-news/0.9"),
];
/// The members of extensions that are URLs too.
const URLS: [(&str, &str); 2] = [("xhtml:link", "@href"), ("image:image", "image:loc")];
/// For a sitemap and for an index alike.
pub const MOST_ENTRIES: u64 = 50_000;
const MOST_BYTES: usize = 52_428_800;
/// This leaves room for the root.
pub const MOST_BODY_BYTES: usize = MOST_BYTES - 400;
pub const INDEX: &str = "sitemap-index.xml";

#[derive(Default)]
pub struct Site {
    /// Where the sitemaps will be served, with a slash at its end.
    base_url: Option<String>,
    /// The scheme and the host of that, or else of the first URL.
    origin: Option<String>,
    /// How many URLs have another, and the first.
    strangers: (u64, String),
    /// Which of [`EXTENSIONS`] the current sitemap uses.
    extensions: [bool; 4],
    /// The lines of the index, and their number.
    listed: (Vec<u8>, u64),
}

pub fn too_many() -> Error {
    let problem = format!("one sitemap holds at most {MOST_ENTRIES} URLs and {MOST_BYTES} bytes");
    Error::usage(problem).advise("--into DIR --base-url URL writes several, and their index")
}

fn root(name: &str, extensions: [bool; 4]) -> Root {
    let used = EXTENSIONS.iter().zip(extensions).filter(|(_, is_used)| *is_used);
    let declarations =
        String::from_iter(used.map(|((prefix, uri), _)| format!(" xmlns:{prefix}=\"{uri}\"")));
    format!("{name} xmlns=\"{NAMESPACE}\"{declarations}").parse().expect("this is a valid tag")
}

fn origin(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let origin = format!("{scheme}://{}", rest.split(['/', '?', '#']).next().unwrap_or_default())
        .to_lowercase();
    origin.trim_end_matches(if origin.starts_with("https") { ":443" } else { ":80" }).into()
}

impl Site {
    pub fn new(base_url: Option<&str>) -> Result<Self> {
        let base_url = base_url.map(|url| format!("{}/", url.trim_end_matches('/')));
        let site = Self { origin: base_url.as_deref().map(origin), base_url, ..Self::default() };
        site.base_url.iter().try_for_each(|_| site.url_of(INDEX).map(drop)).map(|()| site)
    }

    /// The root against which records are checked.
    pub fn root() -> Root {
        root("urlset", [true; 4])
    }

    /// That of the current sitemap, which declares only what that needs.
    pub(crate) fn take_root(&mut self) -> Root {
        root("urlset", std::mem::take(&mut self.extensions))
    }

    pub(crate) fn note_prefixes(&mut self, node: &[u8]) {
        for colon in node.find_iter(":") {
            for ((prefix, _), is_used) in EXTENSIONS.iter().zip(&mut self.extensions) {
                *is_used |= matches!(
                    node[..colon].strip_suffix(prefix.as_bytes()),
                    Some([.., b'<' | b' ' | b'\t'])
                );
            }
        }
    }

    fn url_of(&self, name: &str) -> Result<String> {
        let base = self.base_url.as_deref().unwrap_or_default();
        let invalid = || {
            Error::usage(format!(
                "--base-url {} is not the http or https URL of a folder",
                quote(base)
            ))
        };
        location(&format!("{base}{name}"))
            .filter(|url| !url.contains(['?', '#']))
            .ok_or_else(invalid)
    }

    /// Adds a sitemap to the index.
    pub(crate) fn list(&mut self, name: &str) -> Result<()> {
        let (url, (lines, count)) = (self.url_of(name)?, &mut self.listed);
        lines.extend_from_slice(b"<sitemap><loc>");
        escape::write(url.as_bytes(), false, lines)?;
        lines.extend_from_slice(b"</loc></sitemap>\n");
        *count += 1;
        match *count <= MOST_ENTRIES && lines.len() <= MOST_BODY_BYTES {
            true => Ok(()),
            false => Error::refusal(
                "more sitemaps than one index may list",
                "divide the URLs between folders",
            ),
        }
    }

    pub(crate) fn index(&self) -> Vec<u8> {
        let [opening, closing] =
            root("sitemapindex", [false; 4]).frame(Templates::default(), Charset::default());
        [opening.as_bytes(), &self.listed.0, closing.as_bytes()].concat()
    }

    pub(crate) fn finding(&self) -> Option<Finding> {
        let ((count, first), origin) = (&self.strangers, self.origin.as_ref()?);
        let advice = "search engines take those only if their own robots.txt names the sitemap";
        let message =
            format!("URLs on another host than {origin}: {count}; the first is {first}; {advice}");
        (*count > 0).then(|| Finding { subject: "hosts".into(), message, severity: Severity::Warn })
    }

    /// Writes the `url` element of a record, as JSON.
    pub(crate) fn url(&mut self, record: &[u8], json: &mut Vec<u8>) -> Result<()> {
        let (mut values, mut extensions) =
            ([(!raw::is_object(record)).then_some(record), None, None, None], Vec::new());
        for (name, value) in raw::members(record) {
            let loose = columns::loose(utf8(&name)?);
            match FIELDS.iter().position(|field| field.0 == loose) {
                Some(field) => values[field] = Some(value),
                None if name.contains(&b':') => extensions.push((name, value)),
                None => {
                    let problem = format!(
                        "a sitemap has loc, lastmod, changefreq and priority, but no {}",
                        quote(&loose)
                    );
                    return Err(Error::data(problem)
                        .advise("an extension has a prefix, as image:image does"));
                }
            }
        }
        for ((name, check, expected), value) in FIELDS.into_iter().zip(values) {
            let text = value
                .map(|value| single_text(name, value))
                .transpose()?
                .flatten()
                .unwrap_or_default();
            let text = utf8(text.trim_ascii())?;
            if !text.is_empty() || name == "loc" {
                let invalid =
                    || Error::data(format!("{name} is {}, but must be {expected}", quote(text)));
                let valid = check(text).ok_or_else(invalid)?;
                if name == "loc" {
                    self.note_host(&valid);
                }
                write_name(if name == "loc" { b'{' } else { b',' }, name.as_bytes(), json);
                text::write_string(valid.as_bytes(), json);
            }
        }
        for (name, value) in extensions {
            write_name(b',', &name, json);
            match URLS.iter().find(|(element, _)| element.as_bytes() == &*name) {
                Some((_, member)) => write_with_urls(value, member, json)?,
                None => json.extend_from_slice(value),
            }
        }
        json.push(b'}');
        Ok(())
    }

    fn note_host(&mut self, url: &str) {
        let known = self.origin.get_or_insert_with(|| origin(url));
        if !url.strip_prefix(&**known).is_some_and(|rest| rest.starts_with('/'))
            && origin(url) != *known
        {
            if self.strangers.0 == 0 {
                self.strangers.1 = quote(url);
            }
            self.strangers.0 += 1;
        }
    }
}

fn write_name(before: u8, name: &[u8], json: &mut Vec<u8>) {
    json.push(before);
    text::write_string(name, json);
    json.push(b':');
}

/// Copies one object or a list of them, with the URL in their `member` encoded as a `loc` is.
fn write_with_urls(value: &[u8], member: &str, json: &mut Vec<u8>) -> Result<()> {
    json.push(b'[');
    for (index, object) in raw::flattened(value).filter(|it| !raw::is_null(it)).enumerate() {
        json.extend((index > 0).then_some(b','));
        let invalid = |url: &[u8]| {
            Error::data(format!("{member} is {}, but must be {}", quote(url), FIELDS[0].2))
        };
        let given = raw::members(object).find(|(name, _)| **name == *member.as_bytes());
        let url = given
            .map(|(_, url)| single_text(member, url))
            .transpose()?
            .flatten()
            .unwrap_or_default();
        write_name(b'{', member.as_bytes(), json);
        text::write_string(
            location(utf8(url.trim_ascii())?).ok_or_else(|| invalid(&url))?.as_bytes(),
            json,
        );
        for (name, value) in raw::members(object).filter(|(name, _)| **name != *member.as_bytes()) {
            write_name(b',', &name, json);
            json.extend_from_slice(value);
        }
        json.push(b'}');
    }
    json.push(b']');
    Ok(())
}
