//! A job: options → survey → plan → engine → audit → publish. docs/architecture.md has the map.

mod announce;
mod audit;
mod brief;
mod client;
mod cluster;
mod cluster_task;
mod commands;
mod destination;
mod documents;
mod earlier;
mod folder;
mod foreign;
mod form;
mod guess;
mod janitor;
mod listing;
mod load;
mod local;
mod manifest;
mod merge;
mod moves;
mod options;
mod parts;
mod phase;
mod plan;
mod process;
mod publish;
mod run;
mod staging;
mod storage;
mod survey;
mod syntax;
mod tables;
mod task;

use audit::{Report, Summary, Verdict};
use clap::Parser;
use manifest::Manifest;
use options::{Options, Script, Verb};
use parts::{Part, Parts};
use phase::{Command, Grain, Phase};
use plan::Plan;
pub use process::program;
use run::Run;
use storage::{InputFile, Location, Storage};

pub fn main() -> std::process::ExitCode {
    let result = match Verb::parse() {
        Verb::Run(script) => run::run(script),
        Verb::Task { shipped } => cluster_task::run(&shipped),
    };
    howdah_tools::exit("howdah: ", result)
}

/// Tells the user something, in the driver's name.
fn say(message: impl AsRef<str>) {
    eprintln!("howdah: {}", howdah_record::one_line(message.as_ref()));
}
