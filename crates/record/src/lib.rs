//! What every tool shares: bytes → framing → records, and rows → output.
//!
//! A format implements [`Reader`]. A [`Pump`] feeds it one [`Input`] after another, and owns
//! everything that is the same for all formats: limits, bad records, places and split ends.
//! A [`Runner`] holds the two with their [`Output`], which may lead to the next runner.

pub mod codec;
pub mod columns;
pub mod decimal;
mod error;
pub mod files;
mod finding;
mod input;
pub mod likeness;
pub mod lines;
pub mod list;
mod matching;
pub mod number;
mod output;
mod pump;
mod reader;
pub mod rejects;
mod row;
mod runner;
mod schema;
pub mod second_header;
mod source;
pub mod time;
pub mod trailing_tab;
pub mod tsv;
pub mod types;
mod verdict;
mod window;

pub use error::{Error, Kind, Place, Position, Result, check_utf8, one_line, quote};
pub use finding::{Finding, Lack, LeftOut, Severity};
pub use input::{Context, Ending, Feed, Input, Provenance, Slice, Start};
pub use matching::{Held, Matching};
pub use output::{Cell, Chain, Encoder, Mark, Output, RowWriter};
pub use pump::{Pump, Rules, SMALL_FILE, Stop};
pub use reader::{Ahead, Fault, Reader, Recovery, Resume, Route, Step, Stepped};
pub use row::{Locator, Row};
pub use runner::{AnyReader, Runner};
pub use schema::{Dialect, Format, Precedent, RowForm, Schema};
pub use verdict::{Account, Clash, FileTally, Tally, Tolerance};
pub use window::encoding_named;

/// The deepest nesting that a record may have.
pub const MAX_DEPTH: usize = 1000;

/// The most columns that a table may have.
pub const MOST_COLUMNS: usize = 1 << 20;
/// The most bytes that their names may have, of which several copies are kept.
pub const MOST_NAME_BYTES: usize = 16 << 20;

/// The field, or the member of a record, that holds the path of its file.
pub const FILE_FIELD: &str = "#file";

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
