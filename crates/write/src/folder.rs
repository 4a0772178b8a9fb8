//! Sitemaps within the protocol's limits, and their index. None appears before all are whole.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use howdah_record::{Error, Output, Result, quote};
use tempfile::TempPath;

use crate::document::DECLARATION;
use crate::{escape, sitemap_url};

const NAMESPACE: &str = "http://www.sitemaps.org/schemas/sitemap/0.9";
/// For a sitemap and for an index alike.
const MOST_ENTRIES: usize = 50_000;
const MOST_BYTES: usize = 52_428_800;
const INDEX: &str = "sitemap-index.xml";

/// A sitemap or an index, as it fills.
struct List {
    root: &'static str,
    bytes: Vec<u8>,
    entries: usize,
}

impl List {
    fn new(root: &'static str) -> Self {
        Self {
            root,
            bytes: format!("{DECLARATION}<{root} xmlns=\"{NAMESPACE}\">\n").into(),
            entries: 0,
        }
    }

    /// Whether there was room.
    fn push(&mut self, line: &[u8]) -> bool {
        let closer = "</>\n".len() + self.root.len();
        let fits =
            self.entries < MOST_ENTRIES && self.bytes.len() + line.len() + closer <= MOST_BYTES;
        if fits {
            self.bytes.extend_from_slice(line);
            self.entries += 1;
        }
        fits
    }

    /// The whole document, leaving the list empty.
    fn take(&mut self) -> Vec<u8> {
        self.bytes.extend(escape::format_tag("</", self.root).chain(*b"\n"));
        std::mem::replace(self, Self::new(self.root)).bytes
    }
}

pub struct SitemapFolder {
    path: PathBuf,
    base_url: String,
    may_overwrite: bool,
    index: List,
    staged: Vec<(TempPath, PathBuf)>,
}

impl SitemapFolder {
    pub fn new(path: PathBuf, base_url: &str, may_overwrite: bool) -> Result<Self> {
        let base_url = format!("{}/", base_url.trim_end_matches('/'));
        let folder = Self {
            path,
            base_url,
            may_overwrite,
            index: List::new("sitemapindex"),
            staged: Vec::new(),
        };
        folder.location(INDEX)?;
        Ok(folder)
    }

    fn location(&self, name: &str) -> Result<String> {
        let url = sitemap_url::location(&format!("{}{name}", self.base_url))
            .filter(|url| !url.contains(['?', '#']));
        url.ok_or_else(|| {
            Error::usage(format!(
                "--base-url {} is not the http or https URL of a folder",
                quote(&self.base_url)
            ))
        })
    }

    fn vacant(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        if path.exists() && !self.may_overwrite {
            return Err(Error::usage(format!(
                "{} exists; --overwrite replaces it",
                path.display()
            )));
        }
        Ok(path)
    }

    fn stage(&mut self, name: &str, document: &[u8]) -> Result<()> {
        let destination = self.vacant(name)?;
        let write = || {
            fs::create_dir_all(&self.path)?;
            // A web server must be able to read it, as far as the umask allows.
            let mut file = tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(&self.path)?;
            file.write_all(document).map(|()| file.into_temp_path())
        };
        self.staged.push((write().map_err(Error::io(destination.display()))?, destination));
        Ok(())
    }

    fn add(&mut self, sitemap: &[u8]) -> Result<()> {
        let name = format!("sitemap-{}.xml", self.staged.len() + 1);
        let mut entry = b"<sitemap>".to_vec();
        escape::write_element("loc", self.location(&name)?.as_bytes(), &mut entry)?;
        entry.extend_from_slice(b"</sitemap>\n");
        if !self.index.push(&entry) {
            return Err(Error::usage(
                "more sitemaps than one index may list; divide the URLs between folders",
            ));
        }
        self.stage(&name, sitemap)
    }

    /// Gives the files their names, the index last, and lists them.
    fn publish(&mut self, out: &mut Output) -> Result<()> {
        let index = self.index.take();
        self.stage(INDEX, &index)?;
        for (file, path) in self.staged.drain(..) {
            file.persist(&path).map_err(|failure| Error::io(path.display())(failure.error))?;
            writeln!(out.bytes, "{}", path.display())?;
        }
        Ok(())
    }
}

pub struct Sitemaps {
    current: List,
    /// Without one, a single sitemap goes to the output.
    folder: Option<SitemapFolder>,
}

impl Sitemaps {
    pub fn new(folder: Option<SitemapFolder>) -> Self {
        Self { current: List::new("urlset"), folder }
    }

    /// Refuses a folder that has sitemaps already, before any input is read.
    pub(crate) fn start(&self) -> Result<()> {
        self.folder.as_ref().map_or(Ok(()), |folder| folder.vacant(INDEX).map(drop))
    }

    pub(crate) fn add(&mut self, url_line: &[u8]) -> Result<()> {
        if !self.current.push(url_line) {
            let too_many = || {
                Error::usage(format!(
                    "one sitemap holds at most {MOST_ENTRIES} URLs and {MOST_BYTES} bytes; \
                     --into DIR --base-url URL writes several, and their index"
                ))
            };
            self.folder.as_mut().ok_or_else(too_many)?.add(&self.current.take())?;
            self.current.push(url_line);
        }
        Ok(())
    }

    pub(crate) fn finish(&mut self, out: &mut Output) -> Result<()> {
        if self.current.entries == 0 {
            return Err(Error::data("there are no URLs, and a sitemap must have at least one"));
        }
        let last = self.current.take();
        let Some(folder) = &mut self.folder else {
            out.bytes = last;
            return Ok(());
        };
        folder.add(&last)?;
        folder.publish(out)
    }
}
