//! CSV rows, and the header that names their cells.

mod doubts;
mod header;
mod layout;
mod plain;
mod reader;
mod row;
mod splitter;
mod vector;

pub use layout::{Escape, Layout};
pub use reader::{CsvReader, CsvSink};
pub use row::Row;
