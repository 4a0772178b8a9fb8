//! One input on its way through the pump, and where its records come from.

use std::collections::VecDeque;
use std::io;
use std::rc::Rc;

use crate::window::Window;
use crate::{Context, Ending, Error, Feed, Position, Reader, Result, Slice, Start};

/// The place in a file of a record, or of the record from which an earlier stage made it.
#[derive(Clone)]
pub struct Origin {
    pub file: Rc<str>,
    pub line: Option<u64>,
    pub offset: Option<u64>,
    split_start: Option<u64>,
}

impl Origin {
    /// `record_line` is where the record starts that this lies in.
    pub fn locate(&self, error: Error, record_line: Option<u64>) -> Error {
        let position = match (self.line.zip(record_line), self.offset, self.split_start) {
            (Some((line, record_line)), ..) => Position::Line { line, record_line },
            (_, Some(offset), _) => Position::Byte(offset),
            (.., Some(start)) => Position::InSplit(start),
            _ => Position::Unknown,
        };
        error.at(&self.file, position)
    }

    /// For what no single record gave, such as totals.
    pub fn all_of(what: &str) -> Self {
        Self { file: what.into(), line: None, offset: None, split_start: None }
    }
}

pub struct Source<'a> {
    pub name: Rc<str>,
    start: Start,
    pub window: Window<'a>,
    /// No declaration in the data can change the encoding.
    pub encoding_is_fixed: bool,
    pub has_bom: bool,
    /// It is a whole file among many.
    pub is_dispensable: bool,
    /// Its rest has been skipped.
    pub is_abandoned: bool,
    /// If an earlier stage pushes the bytes: from which offset on they have which origin.
    origins: Option<VecDeque<(u64, Origin)>>,
}

impl<'a> Source<'a> {
    pub fn new(name: &str, feed: Box<dyn Feed + 'a>, start: Start) -> Self {
        let (name, window) = (name.into(), Window::new(feed));
        let (encoding_is_fixed, has_bom, is_dispensable, is_abandoned, origins) =
            Default::default();
        Self {
            name,
            start,
            window,
            encoding_is_fixed,
            has_bom,
            is_dispensable,
            is_abandoned,
            origins,
        }
    }

    /// The output of the stage before.
    pub fn pushed() -> Self {
        let feed = Box::new(Slice(io::empty(), Ending::File));
        let source = Self::new("the stage before", feed, Start::File);
        Self { encoding_is_fixed: true, origins: Some(VecDeque::new()), ..source }
    }

    /// Brings the rest of the input into view, if all of it has at most so many bytes.
    pub fn view_rest(&mut self, most: u64) -> Result<bool> {
        while self.window.place(usize::MAX).1 <= most {
            if self.window.is_drained() {
                return Ok(true);
            }
            self.window.fill(usize::MAX).map_err(|error| error.in_file(&self.name))?;
        }
        Ok(false)
    }

    pub fn is_pushed(&self) -> bool {
        self.origins.is_some()
    }

    pub fn push(&mut self, bytes: &[u8], origins: &mut Vec<(usize, Origin)>) {
        let base = self.window.consumed() + self.window.pending().len() as u64;
        let placed = origins.drain(..).map(|(at, origin)| (base + at as u64, origin));
        self.origins.get_or_insert_default().extend(placed);
        self.window.push(bytes);
    }

    /// Forgets the origins of the bytes that have been consumed.
    #[inline]
    pub fn drop_past_origins(&mut self) {
        let Some(origins) = &mut self.origins else { return };
        while origins.get(1).is_some_and(|(start, _)| *start <= self.window.consumed()) {
            origins.pop_front();
        }
    }

    /// The origin of a pending byte.
    #[inline(always)]
    pub fn origin(&mut self, at: usize) -> Origin {
        self.drop_past_origins();
        if let Some(origins) = &self.origins {
            return origins
                .front()
                .map_or_else(|| Origin::all_of(&self.name), |first| first.1.clone());
        }
        let (line, offset) = self.window.place(at);
        let has_offsets = || self.window.encoding().is_ascii_compatible();
        let (line, offset, split_start) = match self.start {
            Start::File => (Some(line), has_offsets().then_some(offset), None),
            Start::Offset(start) => (None, Some(start + offset), None),
            Start::InSplit(start) => (None, None, Some(start)),
        };
        Origin { file: self.name.clone(), line, offset, split_start }
    }

    pub fn locate(&mut self, error: Error, at: usize) -> Error {
        self.origin(at).locate(error, self.origin(0).line)
    }

    /// What a task that starts here would need, if one could. In an encoding that is not
    /// ASCII-compatible, such as ISO-2022-JP, the decoder has a state that no context holds.
    pub fn context(&self, reader: &(impl Reader + ?Sized)) -> Option<Context> {
        let encoding = self.window.encoding();
        (self.window.pending().is_empty() && encoding.is_ascii_compatible())
            .then(|| Context { encoding: encoding.name().into(), state: reader.state() })
    }

    pub fn cut(&mut self, between_records: bool) -> Error {
        let problem = match between_records {
            true => "a split ends under other tags, headers or brackets than the next one assumes",
            false => "a split ends inside a record",
        };
        self.locate(Error::cut(problem), 0)
    }
}
