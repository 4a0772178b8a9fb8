//! What the binaries share: their common flags, and the one way in and out of a tool.

pub mod flags;
pub mod manual;
mod progress;
mod session;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use howdah_record::{Kind, Result, Route};
pub use session::Session;

/// Parses the flags, and turns whatever `run` ends with into a message and an exit code.
pub fn main<Flags: Parser>(run: impl FnOnce(Flags, &mut Session) -> Result<()>) -> ExitCode {
    let name = Flags::command().get_name().to_owned();
    if let Some(written) = manual::write_if_asked(<Flags as CommandFactory>::command) {
        return exit(&name, written);
    }
    let flags = Flags::parse();
    exit(&name, Session::run(&name, |session| run(flags, session)))
}

/// `HOWDAH_PARSER=general` turns the fast paths off, to check them or to measure their gain.
pub fn route() -> Route {
    if std::env::var_os("HOWDAH_PARSER").is_some_and(|name| name == "general") {
        Route::General
    } else {
        Route::Vector
    }
}

pub fn exit(name: &str, result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.kind != Kind::ClosedPipe && !error.message.is_empty() {
        eprintln!("{name}: {error}");
    }
    error.kind.exit_code().into()
}
