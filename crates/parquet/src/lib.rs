//! Rows as typed Parquet.
//!
//! [`TypedRows`] checks each cell and writes it in a simple binary form, from which a bad record
//! can still be taken back. [`ParquetFile`] sorts those rows into columns, a row group at a time.

mod column;
mod file;
mod merge;
mod rows;

pub use file::ParquetFile;
use howdah_record::{Error, Kind};
pub use merge::concatenate;
use parquet::errors::ParquetError;
pub use rows::TypedRows;

fn failure(error: ParquetError) -> Error {
    Error::new(Kind::Io, format!("cannot write Parquet: {error}"))
}
