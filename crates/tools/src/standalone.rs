//! A tool as its own process: at a prompt, or in a hand-written Hadoop job.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;

use howdah_hadoop::by_hand::HandSplit;
use howdah_hadoop::task;
use howdah_record::files::{self, Only, Stored, Unpacker};
use howdah_record::{Account, Chain, Error, Kind, Output, Provenance, Result, Tally, one_line};

use crate::{Host, Progress, Scope, Setting, Tool, manual, read_advising};

pub fn main<T: Tool>() -> ExitCode {
    let written = manual::write_if_asked(std::env::args_os().skip(1), T::command);
    let result = written.unwrap_or_else(|| run(T::parse(), &Setting::detect()));
    exit("", result.map_err(|error| error.in_tool(T::NAME)))
}

/// Turns whatever a program ends with into a message and an exit code.
pub fn exit(prefix: &str, result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.kind != Kind::ClosedPipe {
        eprintln!("{prefix}{error}");
    }
    error.kind.exit_code().into()
}

/// Rust's own handle would search all the output for line breaks.
pub fn stdout() -> Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

fn run<T: Tool>(flags: T, setting: &Setting) -> Result<()> {
    let stage = flags.stage(setting)?;
    let given = &stage.input.files;
    let files = if given.is_empty() { vec![PathBuf::from("-")] } else { given.clone() };
    let only = Only::new(std::slice::from_ref(&stage.input.only))?;
    let mut unpacker = Unpacker::new(only.clone());
    let mut runner = stage.start(Output::new(stdout()?), None)?;
    if runner.out.encoder.is_some() && io::stdout().is_terminal() {
        return Error::refusal("Parquet is not for a terminal", "send it to a file with >");
    }

    let progress = Progress::of_tool(T::NAME, setting.host == Host::ByHand);
    let is_split = (setting.host, setting.scope) == (Host::ByHand, Scope::Split);
    let mut read = |stored: Stored| {
        let bytes = &mut progress.watch(stored.bytes);
        if is_split && stored.provenance == Provenance::Stream {
            return HandSplit::current()?.read(bytes, &only, &mut runner).and(runner.out.flush());
        }
        unpacker.read(Stored { bytes, ..stored }, &mut |input| {
            read_advising(&mut runner, input).map(drop)
        })
    };
    files.iter().try_for_each(|file| files::open(file, files.len(), &mut read))?;
    drop(progress);

    // A failed run never reaches `finish`, so it leaves no closing tag and no totals.
    let is_whole = setting.scope == Scope::Everything || HandSplit::is_only_task();
    let mut account = runner.account();
    account.merge(unpacker.account());
    only.check_total(account.tally.files + u64::from(is_split))?;
    for warning in account.judge(runner.pump.rules.tolerance, is_whole)? {
        eprintln!("{}: warning: {}", T::NAME, one_line(&warning));
    }
    runner.finish()?.iter().for_each(|account| report(T::NAME, account, setting));
    Ok(())
}

fn report(tool: &str, account: &Account, setting: &Setting) {
    let (read, Tally { skipped, written, changed, .. }) = (account.tally.read(), account.tally);
    let counts = [("read", read), ("skipped", skipped), ("written", written), ("changed", changed)];
    for (what, count) in counts.into_iter().filter(|_| setting.host == Host::ByHand) {
        task::count(&format!("{tool} {what}"), count);
    }
    if let Some(first) = &account.first_skipped {
        eprintln!("{tool}: skipped {skipped} of {read} records; the first: {first}");
    }
    if changed > 0 {
        eprintln!("{tool}: the dialect could not keep {changed} values as they were");
    }
}
