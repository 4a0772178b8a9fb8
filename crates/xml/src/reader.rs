//! Finds the records in a stream of XML.

use howdah_record::{
    Ahead, BOM, Error, Fault, Finding, Output, Reader, Recovery, Result, Resume, Route, Step,
    Stepped,
};
use howdah_scan::{is_space, skip_space};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::content::{Builder, Events, Scratch};
use crate::extent::{self, Extent, tag_name};
use crate::json::{Links, Writer};
use crate::options::Options;
use crate::skeleton::{Skeleton, Surroundings};
use crate::tree::Tree;
use crate::vector::{self, Converter};

/// A record longer than this gets its tree only once its end is in view, so that one that
/// never ends is refused quickly and without filling the memory.
const LONG_RECORD: usize = 1 << 20;
/// What the tree's 32-bit offsets can address, with room for entities.
const LONGEST_RECORD: usize = 1 << 31;

pub struct XmlReader {
    options: Options,
    route: Route,
    skeleton: Skeleton,
    has_records: bool,
    keys: Vec<u64>,
    tree: Tree,
    scratch: Scratch,
    links: Links,
}

impl XmlReader {
    pub fn new(options: Options, route: Route) -> Self {
        Self {
            route: if vector::suits(&options) { route } else { Route::General },
            options,
            skeleton: Skeleton::default(),
            has_records: false,
            keys: Vec::new(),
            tree: Tree::default(),
            scratch: Scratch::default(),
            links: Links::default(),
        }
    }

    #[inline]
    fn is_record(&self, name: &[u8]) -> bool {
        self.options.records.0.is_empty() || self.options.records.has_element(name)
    }

    fn parent(&self) -> Option<&str> {
        self.skeleton.around.ancestors.last().map(String::as_str)
    }

    #[inline]
    fn record(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Vec<u8>) -> Stepped {
        self.has_records = true;
        let (declarations, start) = (&self.skeleton.around.declarations, out.len());
        let mut len = None;
        if self.route == Route::Vector && declarations.attributes.is_empty() {
            let has_own_entities = !declarations.entities.is_empty();
            len = Converter {
                bytes,
                out,
                options: &self.options,
                has_own_entities,
                keys: &mut self.keys,
            }
            .record();
        }
        if self.options.skips_bad
            && len.is_none_or(|len| len > extent::PATIENCE)
            && let Some(len) = extent::cut_short(bytes, self.parent(), self.is_like(bytes))
        {
            return Err(Fault::in_record(len)(Error::data(
                "a record that is not closed before the next starts",
            )));
        }
        if let Some(len) = len {
            return Ok(Step::Record(len));
        }
        out.truncate(start);
        self.general_record(bytes, ahead, out)
    }

    /// Tells the names that may start the record after the one that `bytes` starts with.
    fn is_like(&self, bytes: &[u8]) -> impl Fn(&[u8]) -> bool {
        let own_name = tag_name(&bytes[1..]);
        move |name| Some(name) == own_name || self.options.records.has_element(name)
    }

    #[inline(never)]
    fn general_record(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Vec<u8>) -> Stepped {
        let (near, far) = bytes.split_at(bytes.len().min(LONG_RECORD));
        let mut len = self.parse(near, if far.is_empty() { ahead } else { Ahead::More })?;
        if len.is_none() && !far.is_empty() {
            let whole = match extent::measure(bytes, self.parent(), |_| false).0 {
                Extent::OutOfView if ahead != Ahead::Nothing => return Ok(Step::More),
                Extent::Ends(len) => &bytes[..len],
                _ => bytes,
            };
            if whole.len() > LONGEST_RECORD {
                return Err(Error::data(
                    "an XML record over 2 GiB; pick smaller records with --record",
                )
                .into());
            }
            len = self.parse(whole, Ahead::Nothing)?;
        }
        let Some(len) = len else { return Ok(Step::More) };
        let mut writer =
            Writer { tree: &self.tree, options: &self.options, links: &mut self.links, out };
        writer.record().map(|()| Step::Record(len)).map_err(Fault::in_record(len))
    }

    fn parse(
        &mut self,
        bytes: &[u8],
        ahead: Ahead,
    ) -> std::result::Result<Option<usize>, Box<Fault>> {
        let mut events = Events::new(bytes, ahead);
        let declarations = &self.skeleton.around.declarations;
        let mut builder = Builder {
            tree: &mut self.tree,
            declarations,
            raw: &self.options.raw,
            scratch: &mut self.scratch,
        };
        match builder.element(&mut events) {
            Ok(is_whole) => Ok(is_whole.then(|| events.position())),
            Err(problem) => Err(problem.at(events.start, Recovery::Search)),
        }
    }
}

impl Reader for XmlReader {
    fn open(&mut self, state: Option<&Value>, _: &mut Output) -> Result<()> {
        self.skeleton.open(state.map(Surroundings::deserialize).transpose()?.unwrap_or_default());
        Ok(())
    }

    #[inline]
    fn step(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        match bytes {
            [first, ..] if is_space(*first) => Ok(Step::Pass(skip_space(bytes, 0))),
            [b'<', b'/' | b'!' | b'?', ..] => self.skeleton.step(bytes, ahead),
            [b'<', tag @ ..] => match tag_name(tag) {
                None if ahead != Ahead::Nothing => Ok(Step::More),
                name if self.is_record(name.unwrap_or(tag)) => {
                    self.record(bytes, ahead, &mut out.bytes)
                }
                _ => self.skeleton.step(bytes, ahead),
            },
            // Files that were joined with `cat` keep their byte order marks.
            _ if bytes.starts_with(BOM) => Ok(Step::Pass(BOM.len())),
            _ => self.skeleton.step(bytes, ahead),
        }
    }

    fn resume(&mut self, bytes: &[u8], ahead: Ahead) -> Resume {
        extent::resume(bytes, ahead, self.parent(), self.is_like(bytes))
    }

    fn state(&self) -> Value {
        json!(self.skeleton.around)
    }

    fn close(&mut self) -> Result<()> {
        self.skeleton.close()
    }

    fn findings(&self) -> Vec<Finding> {
        self.skeleton
            .finding(&self.options.records)
            .filter(|_| !self.has_records)
            .into_iter()
            .collect()
    }

    fn marker_lengths(&self, record: &[u8]) -> Vec<usize> {
        let name_end = tag_name(&record[1..]).map(|name| name.len() + 2);
        let first_attribute =
            record.iter().take(80).position(|byte| b"=>".contains(byte)).map(|at| at + 1);
        name_end.into_iter().chain(first_attribute).collect()
    }
}
