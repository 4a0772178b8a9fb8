//! A job: options → survey → plan → engine → audit → publish. docs/architecture.md has the map.

mod audit;
mod cleanup;
mod cluster;
mod cluster_task;
mod commands;
mod destination;
mod foreign;
mod guess;
mod listing;
mod local;
mod options;
mod pattern;
mod phase;
mod plan;
mod process;
mod publish;
mod run;
mod storage;
mod survey;
mod syntax;
mod task;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
pub use process::bash;

/// The howdah driver's helper. Its verbs change without notice; run howdah instead
#[derive(Parser)]
#[command(name = "howdah-job", version)]
enum Verb {
    /// Run a job, given the driver's arguments
    Run {
        #[command(flatten)]
        script: Script,
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Be the mapper or the reducer of the job that was shipped in this folder
    Task { shipped: PathBuf },
}

/// What the shell driver decides.
#[derive(Args)]
struct Script {
    #[arg(long)]
    timestamp: String,
    /// What comes before the nodes of a document, with {tag} for the root's
    #[arg(long)]
    opening: String,
    /// What comes after them, with {name} for the root's
    #[arg(long)]
    closing: String,
}

pub fn main() -> ExitCode {
    let result = match Verb::parse() {
        Verb::Run { script, arguments } => run::run(&script, arguments),
        Verb::Task { shipped } => cluster_task::run(&shipped),
    };
    howdah_tools::exit("howdah: ", result)
}

/// Tells the user something, in the driver's name.
fn say(message: impl AsRef<str>) {
    eprintln!("howdah: {}", howdah_record::one_line(message.as_ref()));
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
