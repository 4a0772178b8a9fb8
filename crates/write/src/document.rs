//! What surrounds the nodes: nothing, one document, or as many as the limits need.

use std::io::{self, Seek, Write};

use howdah_record::{Error, Output, Result};
use tempfile::SpooledTempFile;

use crate::sitemap::{self, Site};
use crate::well_formed::Bindings;
use crate::{Charset, Folder, Root, Templates, Transcoder};

/// More of a document that is being gathered waits in a temporary file.
const HELD_BYTES: usize = 8 << 20;

/// What is the same in each document.
pub struct Envelope {
    pub root: Root,
    pub charset: Charset,
}

pub enum Document {
    /// Bare nodes, with the root that will be put round them, if that is known.
    Nodes(Option<Root>),
    /// One document, written as its nodes come.
    Whole(Envelope, Transcoder),
    Gathered(Box<Series>),
}

/// Documents of a limited size, each of which is held until it is whole.
pub struct Series {
    envelope: Envelope,
    /// Without one, a single document goes to the output.
    folder: Option<Folder>,
    /// If they are sitemaps.
    site: Option<Site>,
    most_nodes: u64,
    transcoder: Transcoder,
    /// The current document's nodes, their number and their size.
    body: io::BufWriter<SpooledTempFile>,
    nodes: u64,
    bytes: usize,
    encoded: Vec<u8>,
}

impl Envelope {
    /// What stands before the nodes and after them, and what takes those.
    pub fn frame(&self, templates: Templates) -> Result<([Vec<u8>; 2], Transcoder)> {
        let (mut frame, mut transcoder) = ([Vec::new(), Vec::new()], Transcoder::new(self.charset));
        for (text, bytes) in self.root.frame(templates, self.charset).iter().zip(&mut frame) {
            transcoder
                .write(text.as_bytes(), bytes)
                .map_err(|error| error.with_kind(howdah_record::Kind::Usage))?;
        }
        Ok((frame, transcoder))
    }
}

impl Document {
    pub fn whole(envelope: Envelope) -> Result<Self> {
        let (_, transcoder) = envelope.frame(Templates::default())?;
        Ok(Self::Whole(envelope, transcoder))
    }

    pub fn series(
        envelope: Envelope,
        most_nodes: Option<u64>,
        folder: Option<Folder>,
        site: Option<Site>,
    ) -> Result<Self> {
        let limits = most_nodes.into_iter().chain(site.as_ref().map(|_| sitemap::MOST_ENTRIES));
        let (most_nodes, (_, transcoder)) =
            (limits.min().unwrap_or(u64::MAX), envelope.frame(Templates::default())?);
        let (body, encoded) = (io::BufWriter::new(SpooledTempFile::new(HELD_BYTES)), Vec::new());
        Ok(Self::Gathered(Box::new(Series {
            envelope,
            folder,
            site,
            most_nodes,
            transcoder,
            body,
            nodes: 0,
            bytes: 0,
            encoded,
        })))
    }

    /// Those of the root, if that is known, and the encoding.
    pub(crate) fn setting(&self) -> (Option<&Bindings>, Charset) {
        let envelope = match self {
            Self::Nodes(root) => {
                return (root.as_ref().map(|root| &root.bindings), Charset::default());
            }
            Self::Whole(envelope, _) => envelope,
            Self::Gathered(series) => &series.envelope,
        };
        (Some(&envelope.root.bindings), envelope.charset)
    }

    pub(crate) fn site(&mut self) -> Option<&mut Site> {
        if let Self::Gathered(series) = self { series.site.as_mut() } else { None }
    }

    pub(crate) fn findings(&self) -> Option<howdah_record::Finding> {
        if let Self::Gathered(series) = self { series.site.as_ref()?.finding() } else { None }
    }

    /// Refuses a folder that has documents already, before any input is read.
    pub(crate) fn start(&self, out: &mut Output) -> Result<()> {
        match self {
            Self::Nodes(_) => Ok(()),
            Self::Whole(envelope, _) => {
                let ([opening, _], _) = envelope.frame(Templates::default())?;
                out.frame(|out| out.bytes.extend(opening))
            }
            Self::Gathered(series) => {
                series.folder.as_ref().map_or(Ok(()), |it| it.check_vacant(series.stem()))
            }
        }
    }

    /// Takes the lines that the output has from `start` on.
    #[inline]
    pub(crate) fn add(&mut self, start: usize, out: &mut Output) -> Result<()> {
        match self {
            Self::Whole(envelope, transcoder) if envelope.charset != Charset::default() => {
                transcoder.write(&out.bytes.split_off(start), &mut out.bytes)
            }
            Self::Gathered(series) => {
                let nodes = out.bytes.drain(start..);
                nodes
                    .as_slice()
                    .split_inclusive(|&byte| byte == b'\n')
                    .try_for_each(|node| series.add(node))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn finish(&mut self, out: &mut Output) -> Result<()> {
        match self {
            Self::Nodes(_) => Ok(()),
            Self::Whole(envelope, _) => {
                let ([_, closing], _) = envelope.frame(Templates::default())?;
                out.frame(|out| out.bytes.extend(closing))
            }
            Self::Gathered(series) => series.finish(out),
        }
    }
}

impl Series {
    fn stem(&self) -> &'static str {
        if self.site.is_some() { "sitemap" } else { "part" }
    }

    fn add(&mut self, node: &[u8]) -> Result<()> {
        self.encoded.clear();
        self.transcoder.write(node, &mut self.encoded)?;
        let is_over =
            |bytes| self.site.is_some() && bytes + self.encoded.len() > sitemap::MOST_BODY_BYTES;
        if is_over(0) {
            return Err(Error::data("a URL with more in it than a whole sitemap may have"));
        } else if self.nodes == self.most_nodes || is_over(self.bytes) {
            self.stage()?;
        }
        self.site.iter_mut().for_each(|site| site.note_prefixes(node));
        (self.nodes, self.bytes) = (self.nodes + 1, self.bytes + self.encoded.len());
        self.body.write_all(&self.encoded).map_err(Error::writing)
    }

    /// Gives what writes the current document, and starts the next.
    fn take(&mut self) -> Result<impl FnOnce(&mut dyn Write) -> io::Result<()> + use<>> {
        let own = self
            .site
            .as_mut()
            .map(|site| Envelope { root: site.take_root(), charset: Charset::default() });
        let ([opening, closing], _) =
            own.as_ref().unwrap_or(&self.envelope).frame(Templates::default())?;
        self.body.flush().map_err(Error::writing)?;
        let mut body = std::mem::replace(self.body.get_mut(), SpooledTempFile::new(HELD_BYTES));
        (self.nodes, self.bytes) = (0, 0);
        Ok(move |file: &mut dyn Write| {
            body.rewind()?;
            file.write_all(&opening)
                .and_then(|()| io::copy(&mut body, file))
                .and_then(|_| file.write_all(&closing))
        })
    }

    fn stage(&mut self) -> Result<()> {
        let (write, stem) = (self.take()?, self.stem());
        let folder = self.folder.as_mut().ok_or_else(sitemap::too_many)?;
        // Parts are found by their order, and sitemaps by their index.
        let digits = if self.site.is_some() { 1 } else { 5 };
        let name = format!("{stem}-{:0digits$}.xml", folder.count() + 1);
        self.site.as_mut().map_or(Ok(()), |site| site.list(&name))?;
        folder.stage(&name, |file| write(file))
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        if self.nodes == 0 && self.site.is_some() {
            return Err(Error::data("there are no URLs, and a sitemap must have at least one"));
        } else if self.folder.is_none() {
            return Ok(self.take()?(&mut out.bytes)?);
        }
        self.stage()?;
        let (stem, Some(folder)) = (self.stem(), &mut self.folder) else { return Ok(()) };
        if let Some(site) = &self.site {
            folder.stage(sitemap::INDEX, |file| file.write_all(&site.index()))?;
        }
        folder.publish(stem, out)
    }
}
