//! The read loop.

use std::io::Write;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

use crate::source::{Origin, Source};
use crate::window::Window;
use crate::{
    Ahead, BOM, Context, Ending, Error, Fault, FileTally, Input, Kind, LeftOut, Output, Provenance,
    Reader, Recovery, Result, Resume, Start, Step, Tally, Tolerance, rejects,
};

/// A file of up to this size may be given up, where it is one of many and bad records are skipped.
pub const SMALL_FILE: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Rules {
    /// Overrides what the input says of itself, unless it starts with a byte order mark.
    pub encoding: Option<&'static Encoding>,
    /// A leading U+FEFF is data, as it is where one of our tools wrote the input.
    pub keeps_bom: bool,
    pub max_record_bytes: usize,
    pub tolerance: Tolerance,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            encoding: None,
            keeps_bom: false,
            max_record_bytes: 128 << 20,
            tolerance: Tolerance::default(),
        }
    }
}

/// Where the reader stood when an input's bytes ran out.
#[derive(Debug)]
pub struct Stop {
    /// The next split may start here, if it assumes this context.
    pub context: Option<Context>,
    /// The file may end here.
    pub complete: bool,
    pub ending: Ending,
    /// Of this input, over all the stages that a [`Runner`](crate::Runner) leads to.
    pub tally: FileTally,
}

pub struct Pump<'a> {
    pub rules: Rules,
    pub tally: Tally,
    pub rejects: Option<Box<dyn Write + 'a>>,
    /// The first bad record that was skipped.
    pub first_skipped: Option<Error>,
    /// The small files whose rest was skipped.
    pub(crate) abandoned: LeftOut,
    /// The first bytes of the last file opened, which may show that it is of the wrong kind.
    pub first_bytes: Vec<u8>,
    /// The encoding that the last input was read in.
    pub encoding: &'static Encoding,
    /// Which bytes of its file the last input was, if that is known.
    pub(crate) extent: Option<Range<u64>>,
}

impl Pump<'_> {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            tally: Tally::default(),
            rejects: None,
            encoding: UTF_8,
            first_skipped: None,
            abandoned: LeftOut::default(),
            first_bytes: Vec::new(),
            extent: None,
        }
    }

    /// Reads one input, and fails unless it ends as its feed says that it should.
    pub fn read(
        &mut self,
        input: Input,
        reader: &mut (impl Reader + ?Sized),
        out: &mut Output,
    ) -> Result<Stop> {
        self.watch(input, reader, out, ignore)
    }

    /// Like [`read`](Self::read), and shows `see` what precedes each record, and the record.
    pub fn watch(
        &mut self,
        input: Input,
        reader: &mut (impl Reader + ?Sized),
        out: &mut Output,
        see: impl FnMut(&[u8], &[u8]),
    ) -> Result<Stop> {
        self.read_to_stop(input, reader, out, see).map_err(|error| {
            let is_doubtful = is_bad_input(&error) && reader.has_guessed();
            if is_doubtful { error.with_kind(Kind::Cut) } else { error }
        })
    }

    fn read_to_stop(
        &mut self,
        input: Input,
        reader: &mut (impl Reader + ?Sized),
        out: &mut Output,
        mut see: impl FnMut(&[u8], &[u8]),
    ) -> Result<Stop> {
        reader.name_file(input.file());
        let Input { name, feed, start, guess, provenance } = input;
        let mut source = Source::new(&name, feed, start);
        source.is_dispensable = provenance == Provenance::OneOfMany && guess.is_none();
        source.encoding_is_fixed = self.rules.encoding.is_some();
        if source.is_dispensable {
            // A small file's records are then parsed once, and not again as more of each arrives.
            source.view_rest(64 << 10)?;
        }
        let resumed = guess.as_ref().filter(|_| start != Start::File);
        self.choose_encoding(&mut source, resumed).map_err(|error| error.in_file(source.name()))?;
        reader.open(resumed.map(|context| &context.state), out).map_err(|e| e.in_file(&name))?;

        let ran = self.run(&mut source, Ahead::NextSplit, reader, out, &mut see);
        self.encoding = source.window.encoding();
        ran?;
        let ending = source.window.feed.ending();
        let context = source.context(|| reader.state());
        let continues = context.is_some() && (guess.is_none() || context == guess);
        let complete = match ending {
            Ending::Split if continues => false,
            Ending::Split => return Err(source.cut(context.is_some())),
            Ending::File | Ending::Unknown => {
                let skipped = self.tally.skipped;
                match self.close(&mut source, reader, out, &mut see) {
                    Err(error) if ending == Ending::File || !is_bad_input(&error) => {
                        return Err(error);
                    }
                    Err(_) if continues => false,
                    // What was skipped at an unknown ending may be the first half of a record.
                    Ok(()) if ending == Ending::File || self.tally.skipped == skipped => true,
                    _ => return Err(source.cut(context.is_some())),
                }
            }
        };
        let first = if let Start::Offset(first) = start { first } else { 0 };
        self.extent = source.origin(0).offset.map(|end| first..end);
        Ok(Stop {
            context: context.filter(|_| continues),
            complete,
            ending,
            tally: FileTally::default(),
        })
    }

    /// Reads what an earlier stage has pushed so far.
    pub(crate) fn advance(
        &mut self,
        source: &mut Source,
        reader: &mut (impl Reader + ?Sized),
        out: &mut Output,
    ) -> Result<()> {
        match source.window.is_drained() {
            true => self.close(source, reader, out, &mut ignore),
            false => self.run(source, Ahead::NextSplit, reader, out, &mut ignore),
        }
    }

    /// Reads the last bytes as the end of the file.
    fn close(
        &mut self,
        source: &mut Source,
        reader: &mut (impl Reader + ?Sized),
        out: &mut Output,
        see: &mut impl FnMut(&[u8], &[u8]),
    ) -> Result<()> {
        self.run(source, Ahead::Nothing, reader, out, see)?;
        match reader.close() {
            Err(error) if !source.is_abandoned => self.abandon(source, error, 0),
            _ => Ok(()),
        }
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
        if self.rules.encoding.is_none() && !self.rules.keeps_bom {
            refuse_unmarked_utf16(window)?;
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
        reader: &mut (impl Reader + ?Sized),
        out: &mut Output,
        see: &mut impl FnMut(&[u8], &[u8]),
    ) -> Result<()> {
        // A record of the largest size may need the byte after it to be seen as whole.
        let most = self.rules.max_record_bytes.saturating_add(1);
        let is_chained = out.next_stage().is_some();
        loop {
            if is_chained {
                out.attribute(source.origin(0));
            } else if let Some(offset) = &mut out.offset {
                *offset = source.origin(0).offset.unwrap_or(0);
            }
            let window = &source.window;
            let pending = window.pending();
            let bytes = &pending[..pending.len().min(most)];
            let ahead = match window.is_drained() && bytes.len() == pending.len() {
                true if last == Ahead::Nothing || window.feed.ending() != Ending::File => last,
                _ => Ahead::More,
            };
            let mark = out.mark();
            let step =
                if bytes.is_empty() { Ok(Step::More) } else { reader.step(bytes, ahead, out) };
            // Lines are short, so the little that this spares is much of their cost.
            if let (Ok(Step::Line(len)), None) = (&step, &out.writer) {
                see(window.behind(), &bytes[..*len]);
                self.tally.good += 1;
                source.window.consume_line(*len);
                out.flush_if_full()?;
                continue;
            }
            let step = match (step, out.take_misfit()) {
                (Ok(Step::Record(len) | Step::Line(len)), Some(misfit)) => {
                    Err(Fault::in_record(len)(misfit))
                }
                (step, _) => step,
            };
            let wants_more = match step {
                Ok(Step::Record(len) | Step::Line(len)) => {
                    see(window.behind(), &bytes[..len]);
                    let len = len + reader.layout_len(&bytes[len..]);
                    match out.misfit_rows.is_empty() {
                        true => self.tally.good += 1,
                        false => self.reject_rows(&source.origin(0), out)?,
                    }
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
                    out.take_back(mark);
                    !self.skip(source, *fault, bytes.len(), ahead, reader)?
                }
            };
            if !wants_more {
                continue;
            } else if !self.refill(source, last, most, out)? {
                return Ok(());
            } else if let Some(needs) = out.next_stage().and_then(|next| next.needs()) {
                reader.narrow(needs);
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
                self.abandon(source, Error::data("the input ends inside a record"), 0)?;
            }
            return Ok(false);
        }
        // Someone who types at us, or follows a log, sees each answer before we wait.
        out.flush()?;
        if source.is_pushed() {
            return Ok(false);
        }
        source.window.fill(most).map_err(|error| error.in_file(source.name()))?;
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
        reader: &mut (impl Reader + ?Sized),
    ) -> Result<bool> {
        let Fault { error, at, recovery } = fault;
        if matches!(recovery, Recovery::Impossible) || !is_bad_input(&error) {
            return Err(if error.kind == Kind::ClosedPipe {
                error
            } else {
                source.locate(error, at)
            });
        }
        let resume = match recovery {
            Recovery::Lost => return self.abandon(source, error, at).map(|()| true),
            _ if !self.rules.tolerance.skips_bad() => {
                let advice = self.rules.tolerance.objection(1).unwrap_or_default();
                return Err(source.locate(error.advise(advice), at));
            }
            Recovery::Skip(len) => Resume::At(len),
            _ => reader.resume(&source.window.pending()[..in_view], ahead),
        };
        match resume {
            Resume::At(len) => self.reject(source, error, at, len).map(|()| true),
            Resume::More if ahead != Ahead::Nothing => Ok(false),
            _ => self.abandon(source, error, at).map(|()| true),
        }
    }

    /// For a fault after which no record can be found. One small file should not cost a run the
    /// thousands beside it, so its rest is one bad record. The rest of a large one is too much.
    #[cold]
    fn abandon(&mut self, source: &mut Source, error: Error, at: usize) -> Result<()> {
        if !self.rules.tolerance.skips_bad() {
            return Err(source.locate(error, at));
        } else if !source.is_dispensable || !source.view_rest(SMALL_FILE)? {
            let advice = "--skip-bad cannot tell where the next record starts, so mend this one";
            let has_rest = !source.window.pending().is_empty();
            return Err(source.locate(if has_rest { error.advise(advice) } else { error }, at));
        }
        source.is_abandoned = true;
        self.abandoned.note_file(source.name());
        self.reject(source, error, at, source.window.pending().len())
    }

    /// Passes a bad record of `len` bytes, unless the run must stop at it.
    fn reject(&mut self, source: &mut Source, error: Error, at: usize, len: usize) -> Result<()> {
        let needs_place = self.first_skipped.is_none()
            || self.rules.tolerance.objection(self.tally.skipped + 1).is_some();
        let error = if needs_place { source.locate(error, at) } else { error };
        self.count_bad(&source.origin(0), error, &source.window.pending()[..len])?;
        source.window.consume(len);
        Ok(())
    }

    /// For the rows that did not fit the output's form, and are bad records of their own.
    #[cold]
    pub(crate) fn reject_rows(&mut self, origin: &Origin, out: &mut Output) -> Result<()> {
        let mut rows = out.misfit_rows.drain(..);
        rows.try_for_each(|(error, row)| {
            self.count_bad(origin, origin.locate(error, origin.line), &row)
        })
    }

    fn count_bad(&mut self, origin: &Origin, error: Error, record: &[u8]) -> Result<()> {
        self.tally.skipped += u64::from(self.rules.tolerance.skips_bad());
        if let Some(file) = self.rejects.as_mut().filter(|_| self.rules.tolerance.skips_bad()) {
            rejects::write(file, origin, &error, record)
                .map_err(Error::io("cannot write the rejects"))?;
        }
        if let Some(advice) = self.rules.tolerance.objection(self.tally.skipped) {
            return Err(error.advise(advice));
        }
        self.first_skipped.get_or_insert(error);
        Ok(())
    }
}

/// Its ASCII is valid UTF-8, with a NUL beside each character.
fn refuse_unmarked_utf16(window: &mut Window) -> Result<()> {
    while matches!(window.pending(), [0, _, _] | [_, 0, _]) && !window.is_drained() {
        window.fill(usize::MAX)?;
    }
    let name = match window.pending() {
        [1..=255, 0, 1..=255, 0, ..] => "utf-16le",
        [0, 1..=255, 0, 1..=255, ..] => "utf-16be",
        _ => return Ok(()),
    };
    let error = Error::data("this looks like UTF-16 with no byte order mark");
    Err(error.advise(format!("give --encoding {name}")))
}

fn ignore(_before: &[u8], _record: &[u8]) {}

/// Whether the fault lies in this stage's input, and not with a later stage or the machine.
fn is_bad_input(error: &Error) -> bool {
    error.kind == Kind::Data && error.tool.is_none()
}
