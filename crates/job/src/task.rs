//! Runs a phase's stages once, on either engine. Our stages run in this process: each unbroken
//! run of them is a chain in one thread, and pipes connect the chains to the foreign commands.

use std::io::{self, BufWriter, PipeReader, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use howdah_record::files::Stored;
use howdah_record::{
    Account, Chain, Ending, Error, FileTally, Input, Kind, Output, Provenance, Result, Stop, quote,
};
use howdah_tools::{Progress, Scope, read_advising};

use crate::storage::NewFile;
use crate::{Grain, InputFile, Phase, Storage};

/// Takes one input after another.
pub type Intake<'a> = dyn FnMut(Input) -> Result<Stop> + 'a;
/// Hands a task its input, and gives what that adds to the first stage's account.
pub type Supply<'a> = Box<dyn FnOnce(&mut Intake) -> Result<Account> + 'a>;
pub type Sink<'a> = Box<dyn Write + Send + 'a>;
/// What a thread ends with: the first stage that it has an account of, and its accounts.
type Ended = (usize, Result<Vec<Account>>);

fn at_the_end(tally: FileTally) -> Stop {
    Stop { context: None, complete: true, ending: Ending::File, tally }
}

pub struct Task<'a> {
    pub phase: &'a Phase,
    pub shipped: &'a Path,
    pub rejects: &'a NewFile<'a>,
}

/// Feeds a task whole files in order, each with its own name, codec, encoding and header.
pub fn files<'a>(
    map: &'a Phase,
    (first, files): (usize, &'a [InputFile]),
    storage: &'a Storage,
    bar: &'a Progress,
) -> Supply<'a> {
    Box::new(move |intake| {
        let (mut unpacker, provenance, mut inputs) = (map.unpacker()?, map.provenance, Vec::new());
        storage.read_each(files, &mut |InputFile { name, .. }, stored, path| {
            let stored = Stored { name, bytes: &mut bar.watch(stored), path, provenance };
            let mut tally = FileTally::default();
            unpacker.read(stored, &mut |Input { name, feed, provenance, .. }| {
                intake(Input { provenance, ..Input::whole(name, bar.keep_alive(feed)) })
                    .map(|stop| tally += stop.tally)
            })?;
            inputs.push((first + inputs.len(), tally));
            Ok(())
        })?;
        Ok(Account { inputs, ..unpacker.account() })
    })
}

/// Feeds a phase or a stage bytes that are no file.
pub fn stream<'a>(reader: &str, bytes: impl Read + 'a) -> Supply<'a> {
    let name = format!("the input of the {reader}");
    only(Input { provenance: Provenance::Stream, ..Input::whole(name, bytes) })
}

fn only(input: Input) -> Supply {
    Box::new(|intake| intake(input).map(|_| Account::default()))
}

/// What a supply gives for a piece of a split file.
pub fn one_piece(file: usize, stop: &Stop) -> Account {
    let mut account = Account { inputs: vec![(file, stop.tally)], ..Account::default() };
    account.tally.files = 1;
    account
}

/// For stages that have read one file.
pub fn tally_of(accounts: &[Account]) -> FileTally {
    let rejected = accounts.iter().map(|account| account.tally.skipped).sum();
    FileTally { records: accounts[0].tally.read().saturating_sub(rejected), rejected }
}

/// Says which file a foreign command failed on, if its task had only one.
pub fn blame(problem: Error, files: &[InputFile]) -> Error {
    if let [only] = files { problem.in_file(&only.name) } else { problem }
}

impl Task<'_> {
    /// Gives an account for each stage.
    pub fn run(&self, supply: Supply, mut part: Sink) -> Result<Vec<Account>> {
        if self.phase.grain != Grain::Files {
            return self.run_stages(supply, part);
        }
        let mut totals = vec![Account::default(); self.phase.stages.len()];
        let supplied = supply(&mut |input| {
            let name = input.name.clone();
            let accounts = self.run_stages(only(input), Box::new(&mut part));
            let accounts = accounts.map_err(|problem| problem.in_file(&name))?;
            let tally = tally_of(&accounts);
            totals.iter_mut().zip(accounts).for_each(|(total, own)| total.merge(own));
            Ok(at_the_end(tally))
        })?;
        totals[0].merge(supplied);
        Ok(totals)
    }

    fn run_stages(&self, supply: Supply, part: Sink) -> Result<Vec<Account>> {
        let has_failed = AtomicBool::new(false);
        let mut ended = std::thread::scope(|scope| self.connect(supply, part, &has_failed, scope))?;
        ended.sort_by_key(|(stage, _)| *stage);
        // The earliest error is the cause, unless it only says that a later stage had gone.
        let errors = ended.iter().filter_map(|(_, result)| result.as_ref().err());
        match errors.min_by_key(|error| error.kind == Kind::ClosedPipe).cloned() {
            Some(cause) if cause.kind == Kind::ClosedPipe => return Err(cause.with_kind(Kind::Io)),
            cause => cause.map_or(Ok(()), Err)?,
        }
        let mut totals = vec![Account::default(); self.phase.stages.len()];
        for (first, accounts) in ended {
            totals[first..].iter_mut().zip(accounts?).for_each(|(total, own)| total.merge(own));
        }
        Ok(totals)
    }

    /// Starts the foreign commands and the chains round them, and runs the first chain itself.
    fn connect<'s>(
        &'s self,
        supply: Supply,
        part: Sink<'s>,
        has_failed: &'s AtomicBool,
        scope: &'s std::thread::Scope<'s, '_>,
    ) -> Result<Vec<Ended>> {
        let noted = move |stage: usize, result: Result<Vec<Account>>| {
            let is_fault = result.as_ref().is_err_and(|error| error.kind != Kind::ClosedPipe);
            has_failed.fetch_or(is_fault, Relaxed);
            (stage, result)
        };
        // Each chain: its stages, what the command before it writes, and where it writes.
        let mut chains: Vec<(Range<usize>, Option<PipeReader>, Sink)> = Vec::new();
        let (mut threads, mut start, mut before) = (Vec::new(), 0, None);
        for (index, foreign) in self.phase.foreign() {
            let (input, unread) = match before.take() {
                Some(pipe) if start == index => (pipe, None),
                before => {
                    let (input, sink) = io::pipe()?;
                    chains.push((start..index, before, Box::new(sink)));
                    (input.try_clone()?, Some(input))
                }
            };
            let mut command = foreign.command(self.shipped, self.phase.next.host)?;
            let (after, output) = io::pipe()?;
            let child = command.stdin(input).stdout(output).spawn().map_err(Error::io("bash"))?;
            threads.push(scope.spawn(move || {
                let (_, ended) = noted(index, self.excuse(index, foreign.wait(child)));
                let drained = unread.map(|unread| self.drain(&foreign.text, unread, has_failed));
                (index, ended.and_then(|none| drained.transpose().map(|_| none)))
            }));
            (start, before) = (index + 1, Some(after));
        }
        chains.push((start..self.phase.stages.len(), before, part));
        let (first_stages, _, first_sink) = chains.remove(0);
        for (stages, before, sink) in chains {
            let name = format!("{}, stage {}", self.phase.name, stages.start + 1);
            // The lines that a foreign last stage wrote go to its own account.
            let stage = stages.start - usize::from(stages.is_empty());
            let supply = move || stream(&name, before.expect("a command comes before"));
            threads.push(scope.spawn(move || noted(stage, self.chain(stages, supply(), sink))));
        }
        let first = noted(0, self.chain(first_stages, supply, first_sink));
        let later = threads.into_iter().map(|thread| thread.join().expect("tasks do not panic"));
        Ok([first].into_iter().chain(later).collect())
    }

    fn sees_everything(&self) -> bool {
        self.phase.next.scope == Scope::Everything
    }

    /// In `sort | head`, the first is meant to be cut off. In a task that sees a part, nothing is.
    fn excuse(&self, index: usize, ended: Result<()>) -> Result<Vec<Account>> {
        let feeds_foreign = self.phase.foreign().any(|(later, _)| later == index + 1);
        let is_meant = |error: &Error| error.kind == Kind::ClosedPipe && feeds_foreign;
        let fault = ended.err().filter(|error| !(is_meant(error) && self.sees_everything()));
        fault.map_or(Ok(Vec::new()), Err)
    }

    /// Reads what a command left unread, so that the stages before it still check all the input.
    fn drain(&self, command: &str, mut unread: PipeReader, has_failed: &AtomicBool) -> Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while !has_failed.load(Relaxed) && unread.read(&mut buffer)? > 0 {
            if !self.sees_everything() {
                let problem = format!("--stateless, but {} left input unread", quote(command));
                let advice = "name files with --input, and move a command such as head to --finish";
                return Error::refusal(problem, advice);
            }
        }
        Ok(())
    }

    /// Runs a chain of our stages.
    fn chain(&self, stages: Range<usize>, supply: Supply, sink: Sink) -> Result<Vec<Account>> {
        if stages.is_empty() {
            return self.relay(stages.start == 0, supply, sink).map(|account| vec![account]);
        }
        let start = |index, out| {
            let stage = self.phase.stage(index, Some(self.shipped))?.expect("the stage is ours");
            stage.start(out, Some(Box::new(BufWriter::new(self.rejects))))
        };
        let mut runner = start(stages.end - 1, Output::new(sink))?;
        for index in stages.clone().rev().skip(1) {
            runner = start(index, Output::into_stage(runner))?;
        }
        runner.judges_files = stages.start == 0 || self.sees_everything();
        let supplied = supply(&mut |input| read_advising(&mut runner, input))?;
        let mut accounts = runner.finish()?;
        accounts[0].merge(supplied);
        Ok(accounts)
    }

    /// Copies and counts the lines that go to a foreign first stage, or come from a last one.
    fn relay(&self, is_first: bool, supply: Supply, mut sink: Sink) -> Result<Account> {
        let (mut buffer, mut lines, mut missing) = (vec![0; 128 << 10], 0, "");
        let mut write = |bytes: &[u8]| sink.write_all(bytes).map_err(Error::writing);
        let mut account = supply(&mut |Input { name, mut feed, .. }| {
            // A text file with no last line break does not run into the next.
            write(missing.as_bytes())?;
            let (mut is_line_open, mut is_text, before) = (false, true, lines);
            while let len @ 1.. = feed.read(&mut buffer).map_err(Error::reading(&name))? {
                write(&buffer[..len])?;
                lines += memchr::memchr_iter(b'\n', &buffer[..len]).count() as u64;
                is_text &= !is_first || memchr::memchr(0, &buffer[..len]).is_none();
                is_line_open = buffer[len - 1] != b'\n';
            }
            lines += u64::from(is_line_open);
            missing = if is_line_open && is_text { "\n" } else { "" };
            Ok(at_the_end(FileTally { records: lines - before, rejected: 0 }))
        })?;
        // Nor does one task's part.
        write(if is_first || self.sees_everything() { b"" } else { missing.as_bytes() })?;
        *(if is_first { &mut account.tally.good } else { &mut account.tally.written }) = lines;
        Ok(account)
    }
}
