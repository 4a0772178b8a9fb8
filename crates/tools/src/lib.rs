//! The tools, as libraries. A tool's flags and its [`Setting`] make a [`Stage`], which its own
//! binary connects to standard input and output, and which a job's task connects to other stages.

mod catalog;
pub mod csv2tsv;
pub mod flags;
pub mod groupby;
pub mod join_mapper;
pub mod join_reducer;
pub mod json2tsv;
pub mod json_profile;
pub mod manual;
mod mismatch;
mod progress;
mod rows;
mod setting;
mod side_file;
mod stage;
mod standalone;
mod tables;
pub mod xml2json;
pub mod xmlwrap;

pub use catalog::{TOOLS, stage};
use howdah_record::{Result, Route};
pub use mismatch::read_advising;
pub use progress::Progress;
pub use setting::{Host, Scope, Setting};
pub use side_file::SideFile;
pub use stage::Stage;
pub use standalone::{exit, main, stdout};

pub trait Tool: clap::Parser {
    const NAME: &'static str;

    fn stage(self, setting: &Setting) -> Result<Stage>;
}

/// `HOWDAH_PARSER=general` turns the fast paths off, to check them or to measure their gain.
fn route() -> Route {
    if std::env::var_os("HOWDAH_PARSER").is_some_and(|name| name == "general") {
        Route::General
    } else {
        Route::Vector
    }
}
