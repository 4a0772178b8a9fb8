//! Runs a phase's stages once, on either engine. Our stages run in this process: each unbroken
//! run of them is a chain in one thread, and pipes connect the chains to the foreign commands.

use std::io::{self, BufWriter, PipeReader, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

use howdah_record::{Account, Ending, Error, Input, Kind, Output, Result, Runner, Stop, quote};
use howdah_tools::{Host, Progress, Scope};

use crate::foreign::Foreign;
use crate::phase::{Phase, Planned};
use crate::storage::Storage;
use crate::workspace::{USERS_FILES, stage_at};

/// Takes one input after another.
pub type Intake<'a> = dyn FnMut(Input) -> Result<Stop> + 'a;

pub struct Task<'a> {
    pub phase: &'a Phase,
    pub shipped: &'a Path,
    pub rejects: &'a Mutex<dyn Write + Send + 'a>,
}

/// The accounts that one thread has, each with the index of its stage.
type Accounts = Vec<(usize, Account)>;

/// Feeds a task whole files in order, each with its own name, codec, encoding and header.
pub fn read_files(
    phase: &Phase,
    batch: &[usize],
    storage: &Storage,
    progress: &Progress,
    intake: &mut Intake,
) -> Result<()> {
    let files: Vec<_> = batch.iter().map(|&index| &phase.inputs[index]).collect();
    storage.read_each(&files, |file, stored| {
        intake(Input::unpacked(&file.name, progress.watch(stored))?).map(drop)
    })
}

/// Says which file a foreign command failed on, if its task had only one.
pub fn blame(problem: Error, phase: &Phase, batch: &[usize]) -> Error {
    if let [only] = batch { problem.in_file(&phase.inputs[*only].name) } else { problem }
}

impl Task<'_> {
    /// Gives an account for each stage. `supply` is called once, to hand over the input.
    pub fn run(
        &self,
        supply: impl FnOnce(&mut Intake) -> Result<()>,
        part: &mut (dyn Write + Send),
    ) -> Result<Vec<Account>> {
        let has_failed = &AtomicBool::new(false);
        let noted = |result: Result<Accounts>| {
            result.inspect_err(|error| {
                _ = has_failed.fetch_or(error.kind != Kind::ClosedPipe, Relaxed)
            })
        };
        let results = thread::scope(|scope| {
            // From the last stage back, as each needs the pipe to the one after it.
            let (mut threads, mut end) = (Vec::new(), self.phase.stages.len());
            let (mut part, mut next_input) = (Some(part), None);
            for (index, foreign) in self.foreign().rev() {
                let output = match next_input.take() {
                    Some(pipe) if end == index + 1 => pipe,
                    pipe => {
                        let ((from_command, output), stages, sink) =
                            (io::pipe()?, index + 1..end, sink(pipe, &mut part));
                        let name = format!("the output of {}", quote(&foreign.text));
                        let supply = move |intake: &mut Intake| {
                            intake(Input::whole(name, from_command)).map(drop)
                        };
                        threads.push(scope.spawn(move || noted(self.chain(stages, supply, sink))));
                        output
                    }
                };
                let (input, to_command) = io::pipe()?;
                let is_fed_by_us =
                    index == 0 || matches!(self.phase.stages[index - 1], Planned::Ours(_));
                let unread = is_fed_by_us.then(|| input.try_clone()).transpose()?;
                let child =
                    foreign.start(self.shipped, self.is_among_shipped(foreign), input, output)?;
                threads.push(scope.spawn(move || {
                    let ended = noted(self.excuse(index, foreign.wait(child)).map(|()| Vec::new()));
                    let drained =
                        unread.map_or(Ok(()), |unread| self.drain(foreign, unread, has_failed));
                    ended.and_then(|none| drained.map(|()| none))
                }));
                (end, next_input) = (index, Some(to_command));
            }
            let first = noted(self.chain(0..end, supply, sink(next_input, &mut part)));
            let later = threads.into_iter().rev().map(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            Result::Ok([first].into_iter().chain(later).collect::<Vec<_>>())
        })?;

        // The earliest error is the cause, unless it only says that a later stage had gone.
        let errors = results.iter().filter_map(|result| result.as_ref().err());
        if let Some(cause) = errors.min_by_key(|error| error.kind == Kind::ClosedPipe).cloned() {
            return Err(if cause.kind == Kind::ClosedPipe {
                cause.with_kind(Kind::Io)
            } else {
                cause
            });
        }
        let mut accounts = vec![Account::default(); self.phase.stages.len()];
        results
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|(index, account)| accounts[index].merge(account));
        Ok(accounts)
    }

    fn foreign(&self) -> impl DoubleEndedIterator<Item = (usize, &Foreign)> {
        self.phase.stages.iter().enumerate().filter_map(|(index, stage)| match stage {
            Planned::Foreign(foreign) => Some((index, foreign)),
            Planned::Ours(_) => None,
        })
    }

    /// `--finish` stays in the current folder if it can, so that what it writes there is kept.
    fn is_among_shipped(&self, foreign: &Foreign) -> bool {
        match self.phase.setting.host {
            Host::Client => foreign.needs_shipped_files(self.shipped),
            _ => self.shipped.join(USERS_FILES).is_dir(),
        }
    }

    /// In `sort | head`, the first is meant to be cut off. In a task that sees a part, nothing is.
    fn excuse(&self, index: usize, ended: Result<()>) -> Result<()> {
        let feeds_foreign = matches!(self.phase.stages.get(index + 1), Some(Planned::Foreign(_)));
        let may_be_cut_off = feeds_foreign && self.phase.setting.scope == Scope::Everything;
        ended.or_else(|error| {
            if error.kind == Kind::ClosedPipe && may_be_cut_off { Ok(()) } else { Err(error) }
        })
    }

    /// Reads what a command left unread, so that the stages before it still check all the input.
    fn drain(
        &self,
        foreign: &Foreign,
        mut unread: PipeReader,
        has_failed: &AtomicBool,
    ) -> Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while !has_failed.load(Relaxed) && unread.read(&mut buffer)? > 0 {
            if self.phase.setting.scope != Scope::Everything {
                return Err(Error::usage(format!(
                    "{} did not read all its input, so it is not --stateless",
                    quote(&foreign.text)
                ))
                .advise(
                    "name the files with --input, and move a command such as head to --finish",
                ));
            }
        }
        Ok(())
    }

    /// Runs a chain of our stages. With none, the bytes go to or come from a foreign command.
    fn chain(
        &self,
        stages: Range<usize>,
        supply: impl FnOnce(&mut Intake) -> Result<()>,
        mut sink: Box<dyn Write + Send + '_>,
    ) -> Result<Accounts> {
        let Some(last) = stages.clone().last() else {
            let (mut account, is_first) = (Account::default(), stages.start == 0);
            let lines = if is_first { &mut account.tally.good } else { &mut account.tally.written };
            let may_run_on = is_first || self.phase.setting.scope != Scope::Everything;
            let mut is_line_open = false;
            supply(&mut |input| {
                // Files do not run into each other, and nor do the parts of several tasks.
                sink.write_all(if is_line_open { b"\n" } else { b"" })?;
                is_line_open = relay(input, &mut sink, lines)? && may_run_on;
                Ok(Stop { context: None, complete: true, ending: Ending::File })
            })?;
            sink.write_all(if is_line_open && !is_first { b"\n" } else { b"" })?;
            return Ok(vec![(stages.start.saturating_sub(1), account)]);
        };
        let mut runner = self.start(last, Output::new(sink))?;
        for index in (stages.start..last).rev() {
            runner = self.start(index, Output::into_stage(runner))?;
        }
        supply(&mut |input| runner.read(input))?;
        // What a stage with all the input writes last, such as sitemaps, must not follow a refusal.
        if self.phase.setting.host == Host::Client {
            runner
                .account()
                .judge(runner.pump.rules.tolerance, true)
                .map_err(|error| error.in_tool(runner.tool))?;
        }
        Ok(stages.zip(runner.finish()?).collect())
    }

    fn start<'a>(&'a self, index: usize, out: Output<'a>) -> Result<Runner<'a>> {
        let stage = stage_at(self.phase, index, self.shipped)?;
        let rejects =
            stage.own_rejects()?.unwrap_or_else(|| Box::new(BufWriter::new(Shared(self.rejects))));
        stage.start(out, Some(rejects))
    }
}

fn sink<'a>(
    pipe: Option<io::PipeWriter>,
    part: &mut Option<&'a mut (dyn Write + Send)>,
) -> Box<dyn Write + Send + 'a> {
    match pipe {
        Some(pipe) => Box::new(pipe),
        None => Box::new(part.take().expect("only the last chain has no pipe")),
    }
}

/// Copies and counts lines. Gives whether this is text whose last line has no line break.
fn relay(mut input: Input, sink: &mut dyn Write, lines: &mut u64) -> Result<bool> {
    let (mut buffer, mut is_line_open, mut is_text) = (vec![0; 128 << 10], false, true);
    while let len @ 1.. =
        input.feed.read(&mut buffer).map_err(|error| Error::from(error).in_file(&input.name))?
    {
        let bytes = &buffer[..len];
        sink.write_all(bytes).map_err(Error::io("cannot write the output"))?;
        *lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        is_text &= memchr::memchr(0, bytes).is_none();
        is_line_open = !bytes.ends_with(b"\n");
    }
    *lines += u64::from(is_line_open);
    Ok(is_line_open && is_text)
}

/// One file for the rejects of all the stages. Each write is whole lines.
struct Shared<'a, 'b>(&'a Mutex<dyn Write + Send + 'b>);

impl Write for Shared<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
