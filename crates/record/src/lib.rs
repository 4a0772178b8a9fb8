//! What every tool shares: bytes → framing → records, and rows → output.
//!
//! A format implements [`Reader`]. A [`Pump`] feeds it one [`Input`] after another, and owns
//! everything that is the same for all formats: limits, bad records, places and split ends.

pub mod columns;
pub mod dialect;
mod error;
mod input;
pub mod lines;
pub mod list;
pub mod number;
mod output;
mod pump;
mod reader;
mod rejects;
pub mod time;
pub mod tsv;
mod window;

pub use error::{Error, Kind, Result, check_utf8, quote};
pub use input::{Context, Ending, Feed, Input, Slice, Start, decompress};
pub use output::Output;
pub use pump::{Pump, Rules, Stop, Tally};
pub use reader::{Ahead, Fault, Finding, Reader, Recovery, Resume, Route, Severity, Step, Stepped};

/// The deepest nesting that a record may have.
pub const MAX_DEPTH: usize = 1000;

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
