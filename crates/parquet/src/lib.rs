//! Rows as typed Parquet.
//!
//! [`TypedRows`] checks each cell and writes it in a simple binary form, from which a bad record
//! can still be taken back. [`ParquetFile`] sorts those rows into columns, a row group at a time.

mod column;
mod file;
mod merge;
mod rows;
mod strings;

pub use file::ParquetFile;
use howdah_record::{Error, Kind};
pub use merge::concatenate;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
pub use rows::TypedRows;

fn failure(error: ParquetError) -> Error {
    Error::new(Kind::Io, format!("cannot write Parquet: {error}"))
}

/// What the library needs to add a finished chunk to a row group.
fn closed(metadata: ColumnChunkMetaData, rows_written: u64) -> ColumnCloseResult {
    let (bytes_written, bloom_filter) = (metadata.compressed_size() as u64, None);
    ColumnCloseResult {
        bytes_written,
        rows_written,
        metadata,
        bloom_filter,
        column_index: None,
        offset_index: None,
    }
}
