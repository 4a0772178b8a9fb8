//! One input on its way through the pump, and where its records come from.

use std::io;
use std::num::NonZeroU64;
use std::rc::Rc;

use serde_json::Value;

use crate::window::Window;
use crate::{Context, Ending, Error, Feed, Position, Result, Slice, Start};

/// The place in a file of a record, or of the record from which an earlier stage made it.
/// Each record of a chain of stages has one, so it is small.
#[derive(Clone)]
pub struct Origin {
    pub input: Rc<(String, Start)>,
    pub line: Option<NonZeroU64>,
    pub offset: Option<u64>,
}

impl Origin {
    /// `record_line` is where the record starts that this lies in.
    pub fn locate(&self, error: Error, record_line: Option<NonZeroU64>) -> Error {
        let (file, start) = &*self.input;
        let position = match (self.line.zip(record_line), self.offset, *start) {
            (Some((line, record_line)), ..) => {
                Position::Line { line: line.get(), record_line: record_line.get() }
            }
            (_, Some(offset), _) => Position::Byte(offset),
            (.., Start::InSplit(start)) => Position::InSplit(start),
            _ => Position::Unknown,
        };
        error.at(file, position)
    }

    /// For what no single record gave, such as totals.
    pub fn all_of(what: &str) -> Self {
        Self { input: Rc::new((what.into(), Start::File)), line: None, offset: None }
    }
}

/// From which offset on the bytes that an earlier stage has pushed have which origin.
#[derive(Default)]
struct Origins {
    all: Vec<(u64, Origin)>,
    /// That of the first pending byte, or an earlier one.
    current: usize,
}

impl Origins {
    #[inline(always)]
    fn at(&mut self, offset: u64) -> Option<&Origin> {
        while self.all.get(self.current + 1).is_some_and(|(start, _)| *start <= offset) {
            self.current += 1;
        }
        self.all.get(self.current).map(|(_, origin)| origin)
    }
}

pub struct Source<'a> {
    /// Its name, and where in its file it starts.
    input: Rc<(String, Start)>,
    pub window: Window<'a>,
    /// No declaration in the data can change the encoding.
    pub encoding_is_fixed: bool,
    pub has_bom: bool,
    /// It is a whole file among many.
    pub is_dispensable: bool,
    /// Its rest has been skipped.
    pub is_abandoned: bool,
    /// If an earlier stage pushes the bytes.
    origins: Option<Origins>,
}

impl<'a> Source<'a> {
    pub fn new(name: &str, feed: Box<dyn Feed + 'a>, start: Start) -> Self {
        let (input, window) = (Rc::new((name.into(), start)), Window::new(feed));
        let (encoding_is_fixed, has_bom, is_dispensable, is_abandoned, origins) =
            Default::default();
        Self { input, window, encoding_is_fixed, has_bom, is_dispensable, is_abandoned, origins }
    }

    /// The output of the stage before.
    pub fn pushed() -> Self {
        let feed = Box::new(Slice(io::empty(), Ending::File));
        let source = Self::new("the stage before", feed, Start::File);
        Self { encoding_is_fixed: true, origins: Some(Origins::default()), ..source }
    }

    /// Brings the rest of the input into view, if all of it has at most so many bytes.
    pub fn view_rest(&mut self, most: u64) -> Result<bool> {
        while self.window.place(usize::MAX).1 <= most {
            if self.window.is_drained() {
                return Ok(true);
            }
            self.window.fill(usize::MAX).map_err(|error| error.in_file(self.name()))?;
        }
        Ok(false)
    }

    pub fn name(&self) -> &str {
        &self.input.0
    }

    pub fn is_pushed(&self) -> bool {
        self.origins.is_some()
    }

    /// `origins` go by offsets in all that has been pushed, and are left empty.
    pub fn push(&mut self, bytes: &[u8], origins: &mut Vec<(u64, Origin)>) {
        let own = self.origins.get_or_insert_default();
        let consumed = self.window.consumed();
        let is_spent = |origins: &[(u64, _)]| origins.first().is_some_and(|it| it.0 <= consumed);
        if is_spent(origins) {
            own.all.clear();
            std::mem::swap(&mut own.all, origins);
        } else {
            own.at(consumed);
            own.all.drain(..own.current);
            own.all.append(origins);
        }
        own.current = 0;
        self.window.push(bytes);
    }

    /// The origin of a pending byte.
    #[inline(always)]
    pub fn origin(&mut self, at: usize) -> Origin {
        if let Some(origins) = &mut self.origins {
            let unknown = || Origin { input: self.input.clone(), line: None, offset: None };
            return origins.at(self.window.consumed()).map_or_else(unknown, Origin::clone);
        }
        let (line, offset) = self.window.place(at);
        let (line, offset) = match self.input.1 {
            Start::File => (NonZeroU64::new(line), self.window.has_offsets().then_some(offset)),
            Start::Offset(start) => (None, Some(start + offset)),
            Start::InSplit(_) => (None, None),
        };
        Origin { input: self.input.clone(), line, offset }
    }

    pub fn locate(&mut self, error: Error, at: usize) -> Error {
        self.origin(at).locate(error, self.origin(0).line)
    }

    /// What a task that starts here would need, if one could. In an encoding that is not
    /// ASCII-compatible, such as ISO-2022-JP, the decoder has a state that no context holds.
    pub fn context(&self, state: impl FnOnce() -> Value) -> Option<Context> {
        let encoding = self.window.encoding();
        (self.window.pending().is_empty() && encoding.is_ascii_compatible())
            .then(|| Context { encoding: encoding.name().into(), state: state() })
    }

    pub fn cut(&mut self, between_records: bool) -> Error {
        let problem = match between_records {
            true => "a split ends under other tags, headers or brackets than the next one assumes",
            false => "a split ends inside a record",
        };
        self.locate(Error::cut(problem), 0)
    }
}
