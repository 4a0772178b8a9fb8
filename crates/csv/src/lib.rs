//! CSV rows, and the header that names their cells.

mod header;
mod reader;
mod row;
mod vector;

pub use reader::{CsvReader, Layout, RowSink};
pub use row::Row;
