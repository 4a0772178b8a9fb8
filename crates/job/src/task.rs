//! Runs a phase's stages once, on either engine. Our stages run in this process: each unbroken
//! run of them is a chain in one thread, and pipes connect the chains to the foreign commands.

use std::io::{self, BufWriter, PipeReader, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use howdah_record::{Account, Ending, Error, Input, Kind, Output, Result, Stop, quote};
use howdah_tools::{Host, Progress, Scope};

use crate::storage::NewFile;
use crate::{Phase, Storage};

/// Takes one input after another.
pub type Intake<'a> = dyn FnMut(Input) -> Result<Stop> + 'a;
/// Hands a task its input.
pub type Supply<'a> = Box<dyn FnOnce(&mut Intake) -> Result<()> + 'a>;
pub type Sink<'a> = Box<dyn Write + Send + 'a>;
/// The accounts that one thread has, each with the index of its stage.
type Accounts = Vec<(usize, Account)>;

pub struct Task<'a> {
    pub phase: &'a Phase,
    pub shipped: &'a Path,
    pub rejects: &'a NewFile<'a>,
}

/// Feeds a task whole files in order, each with its own name, codec, encoding and header.
pub fn files<'a>(
    map: &'a Phase,
    batch: &[usize],
    storage: &'a Storage,
    progress: &'a Progress,
) -> Supply<'a> {
    let files: Vec<_> = batch.iter().map(|&index| &map.inputs[index]).collect();
    Box::new(move |intake| {
        storage.read_each(&files, |file, stored| {
            intake(Input::unpacked(&file.name, progress.watch(stored))?).map(drop)
        })
    })
}

pub fn stream<'a>(name: String, bytes: impl Read + 'a) -> Supply<'a> {
    Box::new(|intake| intake(Input::whole(name, bytes)).map(drop))
}

/// Says which file a foreign command failed on, if its task had only one.
pub fn blame(problem: Error, map: &Phase, batch: &[usize]) -> Error {
    if let [only] = batch { problem.in_file(&map.inputs[*only].name) } else { problem }
}

impl Task<'_> {
    /// Gives an account for each stage.
    pub fn run(&self, supply: Supply, part: Sink) -> Result<Vec<Account>> {
        let (phase, has_failed) = (self.phase, &AtomicBool::new(false));
        let noted = |result: Result<Accounts>| {
            has_failed
                .fetch_or(result.as_ref().is_err_and(|e| e.kind != Kind::ClosedPipe), Relaxed);
            result
        };
        let results = std::thread::scope(|scope| {
            // From the last stage back, as each needs the pipe to the one after it.
            let (mut threads, mut end, mut sink) = (Vec::new(), phase.stages.len(), part);
            let (mut from_before, mut output) = io::pipe()?;
            for (index, foreign) in (0..end).rev().filter_map(|at| Some((at, phase.foreign(at)?))) {
                let mut command = foreign.command(self.shipped, phase.next.host == Host::Client)?;
                let (input, to_command) = io::pipe()?;
                let is_fed_by_us = index == 0 || phase.foreign(index - 1).is_none();
                let unread = is_fed_by_us.then(|| input.try_clone()).transpose()?;
                let child =
                    command.stdin(input).stdout(output).spawn().map_err(Error::io("bash"))?;
                if phase.foreign(index + 1).is_none() {
                    let (name, stages) =
                        (format!("the output of {}", quote(&foreign.text)), index + 1..end);
                    let chain = move || noted(self.chain(stages, stream(name, from_before), sink));
                    threads.push(scope.spawn(chain));
                }
                threads.push(scope.spawn(move || {
                    let ended = noted(self.excuse(index, foreign.wait(child)));
                    let drained =
                        unread.map(|unread| self.drain(&foreign.text, unread, has_failed));
                    ended.and_then(|none| drained.transpose().map(|_| none))
                }));
                (end, (from_before, output)) = (index, io::pipe()?);
                match is_fed_by_us {
                    true => sink = Box::new(to_command),
                    false => (sink, output) = (Box::new(io::sink()), to_command),
                }
            }
            let first = noted(self.chain(0..end, supply, sink));
            let later = threads.into_iter().rev().map(|thread| thread.join().expect("no panic"));
            Result::Ok(Vec::from_iter([first].into_iter().chain(later)))
        })?;

        // The earliest error is the cause, unless it only says that a later stage had gone.
        let errors = results.iter().filter_map(|result| result.clone().err());
        if let Some(cause) = errors.min_by_key(|error| error.kind == Kind::ClosedPipe) {
            return Err(if cause.kind == Kind::ClosedPipe {
                cause.with_kind(Kind::Io)
            } else {
                cause
            });
        }
        let mut accounts = vec![Account::default(); phase.stages.len()];
        for (index, account) in results.into_iter().flatten().flatten() {
            accounts[index].merge(account);
        }
        Ok(accounts)
    }

    fn sees_everything(&self) -> bool {
        self.phase.next.scope == Scope::Everything
    }

    /// In `sort | head`, the first is meant to be cut off. In a task that sees a part, nothing is.
    fn excuse(&self, index: usize, ended: Result<()>) -> Result<Accounts> {
        let may_be_cut_off = self.phase.foreign(index + 1).is_some() && self.sees_everything();
        match ended {
            Err(error) if error.kind != Kind::ClosedPipe || !may_be_cut_off => Err(error),
            _ => Ok(Vec::new()),
        }
    }

    /// Reads what a command left unread, so that the stages before it still check all the input.
    fn drain(&self, command: &str, mut unread: PipeReader, has_failed: &AtomicBool) -> Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while !has_failed.load(Relaxed) && unread.read(&mut buffer)? > 0 {
            if !self.sees_everything() {
                let problem =
                    format!("{} left input unread, so it is not --stateless", quote(command));
                let advice = "name files with --input, and move a command such as head to --finish";
                return Err(Error::usage(problem).advise(advice));
            }
        }
        Ok(())
    }

    /// Runs a chain of our stages.
    fn chain(&self, stages: Range<usize>, supply: Supply, sink: Sink) -> Result<Accounts> {
        let start = |index, out| {
            let stage = self.phase.stage(index, Some(self.shipped))?.expect("the stage is ours");
            stage.start(out, Some(Box::new(BufWriter::new(self.rejects))))
        };
        let Some(last) = stages.clone().last() else {
            return self.relay(stages.start, supply, sink);
        };
        let mut runner = start(last, Output::new(sink))?;
        for index in (stages.start..last).rev() {
            runner = start(index, Output::into_stage(runner))?;
        }
        supply(&mut |input| runner.read(input))?;
        Ok(stages.zip(runner.finish()?).collect())
    }

    /// Copies and counts the lines that go to a foreign first stage, or come from a last one.
    fn relay(&self, position: usize, supply: Supply, mut sink: Sink) -> Result<Accounts> {
        let (mut buffer, mut lines, mut lacks_break) = (vec![0; 128 << 10], 0, false);
        let mut write =
            |bytes: &[u8]| sink.write_all(bytes).map_err(Error::io("cannot write the output"));
        supply(&mut |Input { name, mut feed, .. }| {
            // Text files do not run into each other.
            write(&b"\n"[..lacks_break.into()])?;
            let (mut is_line_open, mut is_text) = (false, true);
            while let len @ 1.. =
                feed.read(&mut buffer).map_err(|e| Error::from(e).in_file(&name))?
            {
                write(&buffer[..len])?;
                lines += memchr::memchr_iter(b'\n', &buffer[..len]).count() as u64;
                is_text &= memchr::memchr(0, &buffer[..len]).is_none();
                is_line_open = buffer[len - 1] != b'\n';
            }
            lines += u64::from(is_line_open);
            lacks_break = is_line_open && (is_text || position > 0);
            Ok(Stop { context: None, complete: true, ending: Ending::File })
        })?;
        // Nor do the parts of several tasks.
        write(&b"\n"[..(lacks_break && position > 0 && !self.sees_everything()).into()])?;
        let mut account = Account::default();
        *if position == 0 { &mut account.tally.good } else { &mut account.tally.written } = lines;
        Ok(vec![(position.saturating_sub(1), account)])
    }
}
