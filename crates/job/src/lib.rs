//! A job: options → survey → plan → engine → audit → publish. docs/architecture.md has the map.

mod audit;
mod cluster;
mod commands;
mod destination;
mod earlier;
mod engine;
mod flow;
mod folder;
mod foreign;
mod form;
mod holding;
mod janitor;
mod listing;
mod load;
mod loaded;
mod local;
mod local_shuffle;
mod location;
mod manifest;
mod merge;
mod moves;
mod options;
mod part;
mod part_writer;
mod parts;
mod phase;
mod plan;
mod process;
mod publish;
mod run;
mod shipping;
mod splits;
mod staging;
mod storage;
mod summary;
mod survey;
mod syntax;
mod tables;
mod task;

use audit::{Report, Verdict};
use clap::Parser;
use location::{InputFile, Location};
use manifest::Manifest;
use options::{Options, Script, Verb};
use part::Part;
use parts::Parts;
use phase::{Command, Grain, Phase};
use plan::Plan;
pub use process::program;
use run::Run;
use storage::Storage;
use summary::Summary;

pub fn main() -> std::process::ExitCode {
    let result = match Verb::parse() {
        Verb::Run(script) => flow::run(script),
        Verb::Task { shipped } => cluster::task::run(&shipped),
    };
    howdah_tools::exit("howdah: ", result)
}

/// Tells the user something, in the driver's name.
fn say(message: impl AsRef<str>) {
    eprintln!("howdah: {}", howdah_record::one_line(message.as_ref()));
}
