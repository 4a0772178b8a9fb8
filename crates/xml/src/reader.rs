//! Finds the records in a stream of XML.

use howdah_json::{Heritage, MOST_INHERITED_BYTES};
use howdah_record::{
    Ahead, BOM, Error, Fault, Finding, Kind, Lack, Output, Reader, Recovery, Result, Resume, Route,
    Step, Stepped,
};
use howdah_scan::{STRIDE, is_space, skip_space};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::content::{Builder, Events, Scratch};
use crate::extent::{self, Extent, tag_name};
use crate::json::{Links, Writer};
use crate::lineage::{self, Wanted};
use crate::matching::Unmatched;
use crate::names::is_called;
use crate::options::Options;
use crate::skeleton::Skeleton;
use crate::tree::Tree;
use crate::vector::{Converter, Places, Templates};

/// A record longer than this gets its tree only once its end is in view, so that one that
/// never ends is refused quickly and without filling the memory.
const LONG_RECORD: usize = 1 << 20;
/// What the tree's 32-bit offsets can address, with room for entities.
const LONGEST_RECORD: usize = 1 << 31;
const MOST_PADDED: usize = 256 << 10;

pub struct XmlReader {
    options: Options,
    route: Route,
    skeleton: Skeleton,
    unmatched: Unmatched,
    places: Places,
    templates: Templates,
    text: Vec<u8>,
    /// The next stage has said what it needs of this file's records.
    is_narrowed: bool,
    may_pad: bool,
    tree: Tree,
    scratch: Scratch,
    links: Links,
    heritage: Heritage,
    /// A record's JSON, before it gets the members of `--with`.
    own_json: Vec<u8>,
}

impl XmlReader {
    pub fn new(options: Options, route: Route) -> Result<Self> {
        options.withs.iter().try_for_each(lineage::check)?;
        let mut skeleton = Skeleton::default();
        skeleton.census.matched = vec![false; options.records.len()];
        Ok(Self {
            heritage: Heritage::new(options.withs.clone()),
            own_json: Vec::new(),
            route,
            unmatched: Unmatched::new(&options),
            options,
            skeleton,
            places: Places::default(),
            templates: Templates::default(),
            text: Vec::new(),
            is_narrowed: false,
            may_pad: true,
            tree: Tree::default(),
            scratch: Scratch::default(),
            links: Links::default(),
        })
    }

    #[inline]
    fn is_record(&mut self, name: &[u8]) -> bool {
        let ancestors = &self.skeleton.around.ancestors;
        let found = self.options.records.iter().position(|path| path.matches(name, ancestors));
        found.inspect(|&index| self.skeleton.census.matched[index] = true);
        found.is_some() || self.options.records.is_empty()
    }

    fn parent(&self) -> Option<&str> {
        self.skeleton.around.ancestors.last().map(String::as_str)
    }

    /// The fast path reads a little past a record's end, and so could never take a small file's
    /// last record, which is often its only one. Once in a file it gets a padded copy.
    #[inline]
    fn plain_record(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Option<usize> {
        let is_narrowed = self.is_narrowed;
        let Self {
            options,
            places,
            templates,
            text: scratch,
            skeleton: Skeleton { around, .. },
            ..
        } = self;
        let has_own_entities =
            !around.declarations.entities.is_empty() || !options.entities.is_empty();
        let (start, may_pad) = (out.len(), self.may_pad && bytes.len() <= MOST_PADDED);
        let mut convert = |bytes: &[u8]| {
            out.truncate(start);
            templates.record(&mut Converter {
                bytes,
                out,
                options,
                places,
                scratch,
                has_own_entities,
                is_narrowed,
                slots: None,
            })
        };
        let is_whole_document = may_pad && around.ancestors.is_empty();
        let len = if is_whole_document { None } else { convert(bytes) };
        if len.is_some() || !may_pad {
            return len;
        }
        self.may_pad = false;
        convert(&[bytes, &[0; STRIDE]].concat())
    }

    #[inline]
    fn record(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Vec<u8>) -> Stepped {
        let has_defaults = !self.skeleton.around.declarations.attributes.is_empty();
        let (start, is_plain) = (out.len(), self.route == Route::Vector && !has_defaults);
        let len = if is_plain { self.plain_record(bytes, out) } else { None };
        if self.options.skips_bad
            && len.is_none_or(|len| len > extent::PATIENCE)
            && let Some(len) = extent::cut_short(bytes, self.parent(), self.is_like(bytes))
        {
            return Err(Fault::in_record(len)(Error::data(
                "a record that is not closed before the next starts",
            )));
        }
        // Only a new place can match a name of the flags that has not matched yet.
        if let Some(len) = len.filter(|_| self.unmatched.is_empty() || !self.places.has_news) {
            self.skeleton.budget.earn(len);
            return Ok(Step::Record(len));
        }
        out.truncate(start);
        self.general_record(bytes, ahead, out)
    }

    /// Tells the names that may start the record after the one that `bytes` starts with.
    fn is_like(&self, bytes: &[u8]) -> impl Fn(&[u8]) -> bool {
        let own_name = tag_name(&bytes[1..]);
        let (records, ancestors) = (&self.options.records, &self.skeleton.around.ancestors);
        move |name| Some(name) == own_name || records.iter().any(|path| path.names(name, ancestors))
    }

    #[inline(never)]
    fn record_with_members(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Vec<u8>) -> Stepped {
        let mut json = std::mem::take(&mut self.own_json);
        json.clear();
        let step = self.record(bytes, ahead, &mut json)?;
        if let Step::Record(_) = step {
            self.heritage.extend(json.trim_ascii_end(), out)?;
            out.push(b'\n');
        }
        self.own_json = json;
        Ok(step)
    }

    /// Passes the start tag of an element that is no record, and takes what `--with` wants of it.
    fn start_ancestor(&mut self, name: &[u8], bytes: &[u8], ahead: Ahead) -> Stepped {
        let depth = self.skeleton.around.ancestors.len();
        let arrivals = lineage::arrivals(&mut self.heritage, name, depth);
        let needs_content = |it: &&lineage::Arrival| {
            matches!(it.wanted(&self.heritage), Some(Wanted::Value | Wanted::Text))
        };
        if let Some(arrival) = arrivals.iter().find(needs_content)
            && !self.look_at(arrival.path, bytes, ahead)?
        {
            return Ok(Step::More);
        }
        let step = self.skeleton.step(bytes, ahead, &self.options)?;
        for arrival in arrivals.iter().filter(|_| matches!(step, Step::Pass(_))) {
            let Self {
                tree, options, links, heritage, skeleton: Skeleton { tree: tag, .. }, ..
            } = self;
            let mut json = Vec::new();
            let mut writer = Writer { tree, options, links, out: &mut json, mixed_bytes: 0 };
            match arrival.wanted(heritage) {
                Some(Wanted::Value) => writer.bare(0)?,
                Some(Wanted::Text) => writer.text()?,
                Some(Wanted::Attribute(wanted)) => {
                    match lineage::attributes(tag)
                        .find(|&it| is_called(tag.name(it).as_bytes(), wanted))
                    {
                        Some(node) => Writer { tree: tag, ..writer }.bare(node)?,
                        None => arrival.miss_attribute(heritage, tag),
                    }
                }
                None => {}
            }
            let value = (!json.is_empty()).then(|| String::from_utf8_lossy(&json).into());
            heritage.enter(arrival.path, depth + 1, arrival.taken, value);
        }
        self.settle(step)
    }

    /// Builds the tree of an element without consuming it, as it may hold records. Gives false if
    /// it needs more bytes.
    fn look_at(
        &mut self,
        path: usize,
        bytes: &[u8],
        ahead: Ahead,
    ) -> std::result::Result<bool, Box<Fault>> {
        let (is_full, budget) = (bytes.len() >= MOST_INHERITED_BYTES, self.skeleton.budget);
        let (near, ahead) =
            if is_full { (&bytes[..MOST_INHERITED_BYTES], Ahead::More) } else { (bytes, ahead) };
        let parsed = self.parse(near, ahead);
        self.skeleton.budget = budget;
        match parsed {
            Ok(None) if is_full => Err(self.heritage.withs[path].too_large().into()),
            Err(fault) if matches!(fault.recovery, Recovery::Search) => {
                Err(Fault::new(fault.error, fault.at, Recovery::Lost))
            }
            parsed => parsed.map(|len| len.is_some()),
        }
    }

    /// Tells `--with` of the elements that a step has ended.
    fn settle(&mut self, step: Step) -> Stepped {
        Ok(self.heritage.leave(self.skeleton.around.ancestors.len()).map(|()| step)?)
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
        let Self { tree, options, links, .. } = self;
        self.unmatched.study(tree, len, options);
        self.places.has_news = false;
        match (Writer { tree, options, links, out, mixed_bytes: 0 }).record() {
            Ok(()) => Ok(Step::Record(len)),
            // A limit, which `--skip-bad` does not excuse.
            Err(error) if error.kind == Kind::Usage => Err(error.with_kind(Kind::Data).into()),
            Err(error) => Err(Fault::in_record(len)(error)),
        }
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
            options: &self.options,
            scratch: &mut self.scratch,
        };
        let mut budget = self.skeleton.budget;
        let parsed = builder.element(&mut events, &mut budget);
        // A record that is not yet whole is parsed again, and pays then.
        if !matches!(parsed, Ok(false)) {
            budget.earn(events.position());
            self.skeleton.budget = budget;
        }
        match parsed {
            Ok(is_whole) => Ok(is_whole.then(|| events.position())),
            Err(problem) => Err(problem.at(events.start, Recovery::Search)),
        }
    }
}

impl Reader for XmlReader {
    fn name_file(&mut self, path: Option<&str>) {
        self.heritage.name_file(path);
    }

    fn open(&mut self, state: Option<&Value>, _: &mut Output) -> Result<()> {
        let (around, frames) = state.map(<_>::deserialize).transpose()?.unwrap_or_default();
        self.skeleton.open(around, &self.options);
        self.heritage.open(frames);
        self.may_pad = true;
        Ok(())
    }

    #[inline]
    fn step(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        match bytes {
            [first, ..] if is_space(*first) => Ok(Step::Pass(skip_space(bytes, 0))),
            [b'<', b'/' | b'!' | b'?', ..] => {
                self.skeleton.step(bytes, ahead, &self.options).and_then(|step| self.settle(step))
            }
            [b'<', tag @ ..] => match tag_name(tag) {
                None if ahead != Ahead::Nothing => Ok(Step::More),
                _ if self.skeleton.is_past_its_document() => Ok(self.skeleton.forget_prolog()),
                name if self.is_record(name.unwrap_or(tag)) => {
                    let step = match self.heritage.is_empty() {
                        true => self.record(bytes, ahead, &mut out.bytes),
                        false => self.record_with_members(bytes, ahead, &mut out.bytes),
                    };
                    // The places that a bad record has added were never matched against the flags.
                    if step.is_err() && self.places.has_news && !self.unmatched.is_empty() {
                        self.places.forget();
                    }
                    let is_skipped = |fault: &Fault| matches!(fault.recovery, Recovery::Skip(_));
                    if step
                        .as_ref()
                        .map_or_else(|it| is_skipped(it), |it| matches!(it, Step::Record(_)))
                    {
                        self.skeleton.use_prolog();
                    }
                    step
                }
                name => self.start_ancestor(name.unwrap_or(tag), bytes, ahead),
            },
            // Files that were joined with `cat` keep their byte order marks.
            _ if bytes.starts_with(BOM) => Ok(Step::Pass(BOM.len())),
            _ => self.skeleton.step(bytes, ahead, &self.options),
        }
    }

    #[inline]
    fn layout_len(&self, bytes: &[u8]) -> usize {
        skip_space(bytes, 0)
    }

    fn resume(&mut self, bytes: &[u8], ahead: Ahead) -> Resume {
        let resume = extent::resume(bytes, ahead, self.parent(), self.is_like(bytes));
        if let Resume::At(_) = resume {
            self.skeleton.use_prolog();
        }
        resume
    }

    fn state(&self) -> Value {
        json!((&self.skeleton.around, &self.heritage.frames))
    }

    fn close(&mut self) -> Result<()> {
        self.skeleton.close()
    }

    fn narrow(&mut self, needs: &[String]) {
        // A member of `--with` must not take the name of any of the record's own.
        self.is_narrowed = self.heritage.is_empty();
        self.places.learn_needs(needs);
    }

    fn take_lacks(&mut self) -> Vec<Lack> {
        self.is_narrowed = false;
        let own = self.skeleton.census.take_lacks(&self.options);
        own.into_iter().chain(self.heritage.take_lacks()).collect()
    }

    fn findings(&self) -> Vec<Finding> {
        let own = self.unmatched.findings().chain(self.skeleton.census.finding(&self.options));
        own.chain(self.heritage.findings()).collect()
    }

    fn marker_lengths(&self, record: &[u8]) -> Vec<usize> {
        let name_end = tag_name(&record[1..]).map(|name| name.len() + 2);
        let first_attribute =
            record.iter().take(80).position(|byte| b"=>".contains(byte)).map(|at| at + 1);
        name_end.into_iter().chain(first_attribute).collect()
    }
}
