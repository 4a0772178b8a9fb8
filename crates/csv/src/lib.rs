//! CSV rows, and the header that names their cells.

mod header;
mod reader;
mod row;
mod vector;

pub use reader::{CsvReader, CsvSink, Layout};
pub use row::Row;
