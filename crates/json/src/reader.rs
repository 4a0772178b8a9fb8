//! Streams records out of any sequence of JSON values.

mod inherit;
mod wrappers;

use std::ops::Range;

use howdah_record::lines::first_line;
use howdah_record::{
    Ahead, BOM, Clash, Error, Fault, Finding, Lack, Output, Reader, Recovery, Result, Resume,
    Route, Step, Stepped,
};
use howdah_scan::{is_space, skip_space};
use serde::Deserialize;
use serde_json::{Value, json};
use wrappers::Wrapper;

use crate::selection::Role;
use crate::siblings::Siblings;
use crate::survey::Survey;
use crate::{
    Heritage, Picker, Record, RecordSink, Selection, constants, extent, mending, prefix, raw,
    recover,
};

/// What starts each value in a text sequence of RFC 7464.
const RECORD_SEPARATOR: u8 = 0x1E;

/// What the input may have that JSON does not.
#[derive(Clone, Debug, Default)]
pub struct Liberties {
    pub allows_nan: bool,
    /// The name for the text before each line's object.
    pub prefix: Option<String>,
}

pub struct JsonReader<S> {
    pub sink: S,
    pub liberties: Liberties,
    selection: Selection,
    route: Route,
    picker: Picker,
    spans: Vec<Range<usize>>,
    wrappers: Vec<Wrapper>,
    is_mid_file: bool,
    /// With `--member`, an open object may be a record whose member lies in another split.
    has_doubtful_wrapper: bool,
    survey: Survey,
    siblings: Siblings,
    /// A line's record, with its prefix.
    rewritten: Vec<u8>,
    /// For [`Record::key`], each with the depth of its object. `None` unless the sink wants them.
    keys: Option<Vec<(usize, Vec<u8>)>>,
    heritage: Heritage,
    /// A record, with the members of `--with`.
    extended: Vec<u8>,
}

impl<S: RecordSink> JsonReader<S> {
    pub fn new(selection: Selection, route: Route, sink: S) -> Self {
        Self {
            picker: sink.picker(),
            keys: sink.wants_keys().then(Vec::new),
            sink,
            liberties: Liberties::default(),
            selection,
            route,
            spans: Vec::new(),
            wrappers: Vec::new(),
            is_mid_file: false,
            has_doubtful_wrapper: false,
            survey: Survey::default(),
            siblings: Siblings::default(),
            rewritten: Vec::new(),
            heritage: Heritage::default(),
            extended: Vec::new(),
        }
    }

    fn member(&self) -> Option<&str> {
        if let Selection::Member(name) = &self.selection { Some(name) } else { None }
    }

    #[inline]
    fn value(&mut self, bytes: &[u8], is_on_path: bool, ahead: Ahead, out: &mut Output) -> Stepped {
        let depth = self.wrappers.len();
        let role =
            if is_on_path { self.selection.role(bytes, depth, ahead) } else { Role::Ignored };
        if let (Role::Wrapper, Ahead::NextSplit, b'{') = (&role, ahead, bytes[0]) {
            self.has_doubtful_wrapper = self.member().is_some();
        }
        match role {
            Role::Record => self.record(bytes, ahead, out),
            Role::Undecided => Ok(Step::More),
            role if !self.heritage.is_empty() => self.inherit(bytes, role, ahead),
            Role::Wrapper => self.enter(bytes, true),
            Role::Ignored => self.ignore(bytes, ahead),
        }
    }

    #[inline]
    fn record(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let is_plain = self.route == Route::Vector && bytes[0] == b'{';
        let fast = if is_plain { self.picker.pick(bytes, &mut self.spans) } else { None };
        let len = match fast.map_or_else(|| extent::value_len(bytes, ahead), |len| Ok(Some(len))) {
            Err(fault)
                if self.liberties.allows_nan && constants::len(&bytes[fault.at..]).is_some() =>
            {
                let mended = mending::as_strings(bytes, ahead)?;
                return mended
                    .map_or(Ok(Step::More), |(text, len)| self.take(&text, len, false, out));
            }
            Err(mut fault) if self.wrappers.is_empty() && prefix::is_likely(bytes) => {
                fault.error = fault.error.advise("--prefix NAME reads the text before each object");
                return Err(fault);
            }
            len => len?,
        };
        len.map_or(Ok(Step::More), |len| self.take(&bytes[..len], len, fast.is_some(), out))
    }

    /// Hands on a valid record, which took `len` bytes of the input.
    #[inline]
    fn take(&mut self, text: &[u8], len: usize, is_picked: bool, out: &mut Output) -> Stepped {
        self.count_value();
        let taken = if let Selection::Query(query) = &self.selection {
            let found = query.matches(text)?;
            self.survey.has_wrappers = true;
            if found.is_empty() {
                return Ok(Step::Pass(len));
            }
            found.into_iter().try_for_each(|text| self.hand_on(text, false, out))
        } else {
            self.hand_on(text, is_picked, out)
        };
        if self.member().is_some() {
            self.siblings.note_record();
        }
        self.survey.has_records = true;
        taken.map(|()| Step::Record(len)).map_err(Fault::in_record(len))
    }

    #[inline]
    fn hand_on(&mut self, text: &[u8], is_picked: bool, out: &mut Output) -> Result<()> {
        let (text, is_picked) = if self.heritage.is_empty() {
            (text, is_picked)
        } else {
            self.extended.clear();
            self.heritage.extend(text, &mut self.extended)?;
            let is_fast = self.route == Route::Vector;
            (
                &self.extended[..],
                is_fast && self.picker.pick(&self.extended, &mut self.spans).is_some(),
            )
        };
        let key = self.keys.as_ref().and_then(|keys| keys.last()).map(|(_, key)| &key[..]);
        self.sink.record(Record { text, picked: is_picked.then_some(&self.spans[..]), key }, out)
    }

    #[inline(never)]
    fn prefixed_line(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        let Some((line, len)) = first_line(bytes, ahead) else { return Ok(Step::More) };
        if line.trim_ascii().is_empty() {
            return Ok(Step::Pass(len));
        }
        let mut record = std::mem::take(&mut self.rewritten);
        let name = self.liberties.prefix.as_deref().unwrap_or_default();
        prefix::as_member(name, line, &mut record).map_err(Fault::in_record(len))?;
        let error = match self.record(&record, Ahead::Nothing, out) {
            Ok(Step::Record(used)) if used == record.len() => {
                self.rewritten = record;
                return Ok(Step::Record(len));
            }
            Ok(_) => Error::data("text after the line's object"),
            Err(fault) if matches!(fault.recovery, Recovery::Impossible) => {
                return Err(fault.error.into());
            }
            Err(fault) => fault.error,
        };
        Err(Fault::in_record(len)(error))
    }
}

impl<S: RecordSink> Reader for JsonReader<S> {
    fn start(&mut self, out: &mut Output) -> Result<()> {
        self.sink.start(out)
    }

    fn name_file(&mut self, path: Option<&str>) {
        self.heritage.name_file(path);
        self.sink.name_file(path);
    }

    fn open(&mut self, state: Option<&Value>, _: &mut Output) -> Result<()> {
        self.is_mid_file = state.is_some();
        let (wrappers, levels, frames, keys) =
            state.map(<_>::deserialize).transpose()?.unwrap_or_default();
        self.wrappers = wrappers;
        self.has_doubtful_wrapper =
            self.member().is_some() && self.wrappers.iter().any(|open| open.is_object);
        self.siblings.open(levels);
        self.heritage.open(frames);
        let keys: Option<_> = keys;
        self.keys = self.keys.take().map(|_| keys.unwrap_or_default());
        Ok(())
    }

    #[inline]
    fn step(&mut self, bytes: &[u8], ahead: Ahead, out: &mut Output) -> Stepped {
        if self.liberties.prefix.is_some() {
            return self.prefixed_line(bytes, ahead, out);
        } else if is_space(bytes[0]) {
            let is_lone = bytes.get(1).is_some_and(|&next| next > b' ');
            return Ok(Step::Pass(if is_lone { 1 } else { skip_space(bytes, 1) }));
        }
        match self.wrappers.last() {
            Some(&wrapper) => self.inside(wrapper, bytes, ahead, out),
            // Files that were joined with `cat` keep their byte order marks.
            None if bytes.starts_with(BOM) => Ok(Step::Pass(BOM.len())),
            None if BOM.starts_with(bytes) && ahead != Ahead::Nothing => Ok(Step::More),
            None if bytes[0] == RECORD_SEPARATOR => Ok(Step::Pass(1)),
            None => self.value(bytes, true, ahead, out),
        }
    }

    #[inline]
    fn layout_len(&self, bytes: &[u8]) -> usize {
        usize::from(bytes.starts_with(b"\n"))
    }

    fn resume(&mut self, bytes: &[u8], ahead: Ahead) -> Resume {
        let resume = if self.wrappers.is_empty() {
            recover::top_level(bytes, ahead)
        } else {
            recover::nested(bytes)
        };
        if let Resume::At(_) = resume {
            self.count_value();
        }
        resume
    }

    fn state(&self) -> Value {
        json!((&self.wrappers, self.siblings.state(), &self.heritage.frames, &self.keys))
    }

    fn has_guessed(&self) -> bool {
        self.has_doubtful_wrapper && !self.wrappers.is_empty()
    }

    fn close(&mut self) -> Result<()> {
        let Some(open) = self.wrappers.last() else { return Ok(()) };
        let closer = if open.is_object { '}' } else { ']' };
        Err(Error::data(format!(
            "the input ends before its closing {closer}; is the file cut short?"
        )))
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.sink.finish(out)
    }

    fn needs(&self) -> Option<&[String]> {
        let takes_whole_values = matches!(self.selection, Selection::Natural)
            && self.heritage.is_empty()
            && self.liberties.prefix.is_none();
        self.sink.needs().filter(|_| takes_whole_values)
    }

    fn take_lacks(&mut self) -> Vec<Lack> {
        let own = self.survey.take_lack(&self.selection);
        own.into_iter().chain(self.heritage.take_lacks()).chain(self.sink.take_lacks()).collect()
    }

    fn findings(&self) -> Vec<Finding> {
        let siblings = self.member().and_then(|member| self.siblings.finding(member));
        let own = self.survey.finding(&self.selection).into_iter().chain(siblings);
        own.chain(self.heritage.findings()).chain(self.sink.findings()).collect()
    }

    fn clashes(&self) -> Vec<Clash> {
        self.sink.clashes()
    }

    fn marker_lengths(&self, record: &[u8]) -> Vec<usize> {
        let first_name =
            record.iter().take(80).position(|&byte| byte == b':').map(|colon| colon + 1);
        if raw::is_object(record) {
            [Some(1), first_name].into_iter().flatten().collect()
        } else {
            Vec::new()
        }
    }
}
