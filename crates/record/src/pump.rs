//! The read loop.

use std::io::Write;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use crate::window::Window;
use crate::{
    Ahead, BOM, Context, Ending, Error, Fault, Input, Kind, Output, Reader, Recovery, Result,
    Resume, Start, Step, rejects,
};

#[derive(Clone, Debug)]
pub struct Rules {
    /// Overrides what the input says of itself, unless it starts with a byte order mark.
    pub encoding: Option<&'static Encoding>,
    /// A leading U+FEFF is data, as it is where one of our tools wrote the input.
    pub keeps_bom: bool,
    pub max_record_bytes: usize,
    /// How many bad records may be skipped; `None` stops at the first.
    pub max_bad: Option<u64>,
}

impl Default for Rules {
    fn default() -> Self {
        Self { encoding: None, keeps_bom: false, max_record_bytes: 128 << 20, max_bad: None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub good: u64,
    pub skipped: u64,
}

/// Where the reader stood when an input's bytes ran out.
#[derive(Debug)]
pub struct Stop {
    /// The next split may start here, if it assumes this context.
    pub context: Option<Context>,
    /// The file may end here.
    pub complete: bool,
    pub ending: Ending,
}

pub struct Pump<'a> {
    pub rules: Rules,
    pub tally: Tally,
    pub rejects: Option<Box<dyn Write + 'a>>,
    /// Told the tally and the bytes read of the current input, about every 128 KiB.
    pub progress: Box<dyn FnMut(Tally, u64) + 'a>,
    /// The first bad record that was skipped.
    pub first_skipped: Option<Error>,
    /// The first bytes of the last file opened, which may show that it is of the wrong kind.
    pub first_bytes: Vec<u8>,
}

/// One input on its way through the pump.
struct Source<'a> {
    name: String,
    start: Start,
    window: Window<'a>,
    /// No declaration in the data can change the encoding.
    encoding_is_fixed: bool,
    has_bom: bool,
}

impl Pump<'_> {
    pub fn new(rules: Rules) -> Self {
        let progress = Box::new(|_, _| {});
        Self {
            rules,
            tally: Tally::default(),
            rejects: None,
            progress,
            first_skipped: None,
            first_bytes: Vec::new(),
        }
    }

    /// Reads one input, and fails unless it ends as its feed says that it should.
    pub fn read(
        &mut self,
        input: Input,
        reader: &mut impl Reader,
        out: &mut Output,
    ) -> Result<Stop> {
        self.watch(input, reader, out, |_, _| {})
    }

    /// Like [`read`](Self::read), and shows `see` what precedes each record, and the record.
    pub fn watch(
        &mut self,
        input: Input,
        reader: &mut impl Reader,
        out: &mut Output,
        mut see: impl FnMut(&[u8], &[u8]),
    ) -> Result<Stop> {
        let Input { name, feed, start, guess } = input;
        let (window, encoding_is_fixed) = (Window::new(feed), self.rules.encoding.is_some());
        let mut source = Source { name, start, window, encoding_is_fixed, has_bom: false };
        let resumed = guess.as_ref().filter(|_| start != Start::File);
        self.choose_encoding(&mut source, resumed).map_err(|error| error.at(&source.name))?;
        reader.open(resumed.map(|context| &context.state), out).map_err(|e| e.at(&source.name))?;

        self.run(&mut source, Ahead::NextSplit, reader, out, &mut see)?;
        let ending = source.window.feed.ending();
        let context = source.window.pending().is_empty().then(|| source.context(reader));
        let continues = context.is_some() && (guess.is_none() || context == guess);
        let complete = match ending {
            Ending::Split if continues => false,
            Ending::Split => return Err(source.cut(context.is_some())),
            Ending::File | Ending::Unknown => {
                let skipped = self.tally.skipped;
                let closed = self
                    .run(&mut source, Ahead::Nothing, reader, out, &mut see)
                    .and_then(|()| reader.close().map_err(|error| source.locate(error, 0)));
                match closed {
                    Err(error) if ending == Ending::File || error.kind != Kind::Data => {
                        return Err(error);
                    }
                    Err(_) if continues => false,
                    // What was skipped at an unknown ending may be the first half of a record.
                    Ok(()) if ending == Ending::File || self.tally.skipped == skipped => true,
                    _ => return Err(source.cut(context.is_some())),
                }
            }
        };
        Ok(Stop { context: context.filter(|_| continues), complete, ending })
    }

    fn choose_encoding(&mut self, source: &mut Source, resumed: Option<&Context>) -> Result<()> {
        let window = &mut source.window;
        if let Some(context) = resumed {
            return window
                .recode(Encoding::for_label(context.encoding.as_bytes()).unwrap_or(UTF_8));
        }
        while window.pending().len() < BOM.len() && !window.is_drained() {
            window.fill(usize::MAX)?;
        }
        self.first_bytes = window.pending().iter().copied().take(BOM.len()).collect();
        match Encoding::for_bom(window.pending()).filter(|_| !self.rules.keeps_bom) {
            Some((encoding, len)) => {
                window.consume(len);
                source.has_bom = true;
                source.encoding_is_fixed |= encoding != UTF_8;
                window.recode(encoding)
            }
            None => window.recode(self.rules.encoding.unwrap_or(UTF_8)),
        }
    }

    /// Steps until the bytes run out, or until the reader wants more than there is. With
    /// `Ahead::NextSplit` as `last`, the reader is told that only if the feed says so.
    fn run(
        &mut self,
        source: &mut Source,
        last: Ahead,
        reader: &mut impl Reader,
        out: &mut Output,
        see: &mut impl FnMut(&[u8], &[u8]),
    ) -> Result<()> {
        // A record of the largest size may need the byte after it to be seen as whole.
        let most = self.rules.max_record_bytes.saturating_add(1);
        loop {
            let window = &source.window;
            let pending = window.pending();
            let bytes = &pending[..pending.len().min(most)];
            let ahead = match window.is_drained() && bytes.len() == pending.len() {
                true if last == Ahead::Nothing || window.feed.ending() != Ending::File => last,
                _ => Ahead::More,
            };
            let mark = out.bytes.len();
            let step =
                if bytes.is_empty() { Ok(Step::More) } else { reader.step(bytes, ahead, out) };
            let wants_more = match step {
                Ok(Step::Record(len)) => {
                    see(window.behind(), &bytes[..len]);
                    self.tally.good += 1;
                    source.window.consume(len);
                    out.flush_if_full()?;
                    false
                }
                Ok(Step::Pass(len)) => {
                    source.window.consume(len);
                    false
                }
                Ok(Step::Recode(len, encoding)) => {
                    // An editor that adds a byte order mark leaves the old declaration behind.
                    let follows_bom =
                        source.has_bom && source.window.place(0).1 == BOM.len() as u64;
                    source.window.consume(len);
                    if !source.encoding_is_fixed && !follows_bom {
                        source.window.recode(encoding).map_err(|error| source.locate(error, 0))?;
                    }
                    false
                }
                Ok(Step::More) => true,
                Err(fault) => {
                    out.bytes.truncate(mark);
                    !self.skip(source, *fault, bytes.len(), ahead, reader)?
                }
            };
            if wants_more && !self.refill(source, last, most, out)? {
                return Ok(());
            }
        }
    }

    /// Whether there may be more to read.
    #[inline(never)]
    fn refill(
        &mut self,
        source: &mut Source,
        last: Ahead,
        most: usize,
        out: &mut Output,
    ) -> Result<bool> {
        let pending = source.window.pending().len();
        if pending >= most {
            let error = Error::data(format!(
                "a record of more than {} bytes; look for an unclosed quote or tag, choose smaller \
                 records with --record or --records, or raise --max-record-bytes",
                self.rules.max_record_bytes
            ));
            return Err(source.locate(error, 0));
        }
        if source.window.is_drained() {
            if last == Ahead::Nothing && pending > 0 {
                return Err(source.locate(Error::data("the input ends inside a record"), 0));
            }
            return Ok(false);
        }
        // Someone who types at us, or follows a log, sees each answer before we wait.
        out.flush()?;
        source.window.fill(most).map_err(|error| error.at(&source.name))?;
        (self.progress)(self.tally, source.window.place(0).1);
        Ok(true)
    }

    /// Skips a bad record if that is allowed. False asks for more bytes to find its end.
    #[cold]
    fn skip(
        &mut self,
        source: &mut Source,
        fault: Fault,
        in_view: usize,
        ahead: Ahead,
        reader: &mut impl Reader,
    ) -> Result<bool> {
        let Fault { error, at, recovery } = fault;
        if matches!(recovery, Recovery::Impossible) || error.kind != Kind::Data {
            return Err(if error.kind == Kind::ClosedPipe {
                error
            } else {
                source.locate(error, at)
            });
        }
        let Some(max_bad) = self.rules.max_bad else {
            return Err(source.locate(error.advise("--skip-bad skips bad records"), at));
        };
        let resume = match recovery {
            Recovery::Skip(len) => Resume::At(len),
            _ => reader.resume(&source.window.pending()[..in_view], ahead),
        };
        let len = match resume {
            Resume::At(len) => len,
            Resume::More if ahead != Ahead::Nothing => return Ok(false),
            _ => {
                let advice =
                    "--skip-bad cannot tell where the next record starts, so mend this one";
                return Err(source.locate(error.advise(advice), at));
            }
        };
        self.tally.skipped += 1;
        if let Some(file) = &mut self.rejects {
            let (line, offset) = source.place(0);
            let record = &source.window.pending()[..len];
            rejects::write(file, &source.name, line, offset, &error.message, record)
                .map_err(Error::io("the rejects file"))?;
        }
        if self.tally.skipped > max_bad {
            let advice = format!("that is more bad records than --max-bad {max_bad} allows");
            return Err(source.locate(error.advise(advice), at));
        }
        if self.first_skipped.is_none() {
            self.first_skipped = Some(source.locate(error, at));
        }
        source.window.consume(len);
        Ok(true)
    }
}

impl Source<'_> {
    fn context(&self, reader: &impl Reader) -> Context {
        Context { encoding: self.window.encoding().name().into(), state: reader.state() }
    }

    /// The line and the byte offset of a pending byte, as far as they are known.
    fn place(&mut self, at: usize) -> (Option<u64>, Option<u64>) {
        let (line, offset) = self.window.place(at);
        match self.start {
            Start::File => {
                (Some(line), self.window.encoding().is_ascii_compatible().then_some(offset))
            }
            Start::Offset(start) => (None, Some(start + offset)),
            Start::InSplit(_) => (None, None),
        }
    }

    fn locate(&mut self, error: Error, at: usize) -> Error {
        let place = match (self.place(at), self.start) {
            ((Some(line), _), _) => match self.place(0) {
                (Some(first), _) if first < line => {
                    format!("{line}: in the record from line {first}")
                }
                _ => format!("{line}"),
            },
            ((_, Some(offset)), _) => format!(" byte {offset}"),
            (_, Start::InSplit(start)) => format!(" in the split from byte {start}"),
            _ => String::new(),
        };
        error.at(format_args!("{}:{place}", self.name))
    }

    fn cut(&mut self, between_records: bool) -> Error {
        let problem = match between_records {
            true => "a split ends under other tags, headers or brackets than the next one assumes",
            false => "a split ends inside a record",
        };
        self.locate(Error::cut(problem), 0)
    }
}
