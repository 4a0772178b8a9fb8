//! A Parquet file, written as its rows come.

use std::io::Write;
use std::sync::Arc;

use howdah_record::types::{self, Type};
use howdah_record::{Encoder, Error, Result};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Field;

use crate::column::{self, Column};
use crate::failure;

/// A row group is held whole, so this bounds the memory.
const GROUP_BYTES: usize = 16 << 20;

pub struct ParquetFile {
    typed: Vec<(String, Type)>,
    columns: Vec<Column>,
    held_bytes: usize,
    /// Its buffer is emptied after each row group. `None` until the columns have names.
    writer: Option<SerializedFileWriter<Vec<u8>>>,
}

pub(crate) fn properties() -> Arc<WriterProperties> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        // A column with more distinct values than this holds is not worth hashing.
        .set_dictionary_page_size_limit(128 << 10);
    properties.build().into()
}

impl ParquetFile {
    pub fn new(typed: Vec<(String, Type)>) -> Self {
        Self { typed, columns: Vec::new(), held_bytes: 0, writer: None }
    }

    fn write_group(&mut self, is_last: bool, file: &mut dyn Write) -> Result<()> {
        let unnamed = || {
            Error::usage("Parquet needs the names of the columns").advise("give -f or --columns")
        };
        let writer = self.writer.as_mut().ok_or_else(unnamed)?;
        let mut write = || {
            if std::mem::take(&mut self.held_bytes) > 0 {
                let (schema, mut group) = (writer.schema_descr().clone(), writer.next_row_group()?);
                for (column, described) in self.columns.iter_mut().zip(schema.columns()) {
                    column.write(described, &mut group)?;
                }
                group.close()?;
            }
            if is_last { writer.finish().map(drop) } else { Ok(writer.flush()?) }
        };
        write().map_err(failure)?;
        let written = file.write_all(writer.inner_mut()).and_then(|()| file.flush());
        writer.inner_mut().clear();
        written.map_err(Error::writing)
    }
}

impl Encoder for ParquetFile {
    fn name_columns(&mut self, names: &[String]) -> Result<()> {
        let types = types::of_columns(&self.typed, names)?;
        let start = || {
            let fields = names.iter().zip(&types).map(|(name, &kind)| column::field(name, kind));
            let schema = Field::group_type_builder("schema")
                .with_fields(fields.collect::<parquet::errors::Result<_>>()?);
            SerializedFileWriter::new(Vec::new(), schema.build()?.into(), properties())
        };
        self.writer = Some(start().map_err(failure)?);
        self.columns = types.into_iter().map(Column::new).collect();
        Ok(())
    }

    fn take(&mut self, mut rows: &[u8], file: &mut dyn Write) -> Result<()> {
        while !rows.is_empty() && !self.columns.is_empty() {
            let before = rows.len();
            rows = self.columns.iter_mut().fold(rows, |rows, column| column.take(rows));
            // Each cell also has its levels.
            self.held_bytes += before - rows.len() + 2 * self.columns.len();
            if self.held_bytes >= GROUP_BYTES {
                self.write_group(false, file)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, file: &mut dyn Write) -> Result<()> {
        self.write_group(true, file)
    }
}

#[cfg(test)]
mod tests {
    use howdah_record::Output;
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::record::RowAccessor;

    use super::*;
    use crate::TypedRows;

    #[test]
    fn rows_come_back_from_every_batch_and_one_that_does_not_fit_leaves_no_trace() {
        let typed = types::parse(&["l=list(int),d=decimal(20,1)".into()]).unwrap();
        let mut file = Vec::new();
        let mut out = Output::new(&mut file);
        out.writer = Some(Box::new(TypedRows::new(typed.clone())));
        out.encoder = Some(Box::new(ParquetFile::new(typed)));
        out.name_columns(&["s", "l", "d"].map(String::from)).unwrap();
        for row in ["a\t[1,null,3]\t-1.5", "x\t[1,0.5]\t1", "\\N\t[]\t", "\t7\t\\N", "b\t\\N\t2"]
            .repeat(3000)
        {
            out.tsv_cells(row.as_bytes());
            out.end_row();
        }
        out.finish().unwrap();
        drop(out);
        let reader = SerializedFileReader::new(bytes::Bytes::from(file)).unwrap();
        let rows =
            Vec::from_iter(reader.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()));
        let expected = [
            r#"{s: "a", l: [1, null, 3], d: -1.5}"#,
            "{s: null, l: [], d: null}",
            r#"{s: "", l: [7], d: null}"#,
            r#"{s: "b", l: null, d: 2.0}"#,
        ];
        assert!(rows == expected.repeat(3000), "{:?}", &rows[..4]);
    }

    #[test]
    fn strings_that_seldom_repeat_keep_their_nulls_and_have_bounds() {
        let cell = |n: usize| (!n.is_multiple_of(7)).then(|| format!("é{}", n * 7919 % 100_003));
        let mut file = Vec::new();
        let mut out = Output::new(&mut file);
        out.writer = Some(Box::new(TypedRows::new(Vec::new())));
        out.encoder = Some(Box::new(ParquetFile::new(Vec::new())));
        out.name_columns(&["s".into()]).unwrap();
        for cell in (0..70_000).map(cell) {
            out.cell_or_null(cell.as_ref().map(String::as_bytes));
            out.end_row();
        }
        out.finish().unwrap();
        drop(out);
        let reader = SerializedFileReader::new(bytes::Bytes::from(file)).unwrap();
        let rows = reader.get_row_iter(None).unwrap();
        assert!(rows.map(|row| row.unwrap().get_string(0).ok().cloned()).eq((0..70_000).map(cell)));
        let chunk = reader.metadata().row_group(0).column(0);
        let (facts, all) = (chunk.statistics().unwrap(), (0..70_000).filter_map(cell));
        assert_eq!((chunk.dictionary_page_offset(), facts.null_count_opt()), (None, Some(10_000)));
        assert_eq!(facts.min_bytes_opt(), all.clone().min().as_ref().map(String::as_bytes));
        assert_eq!(facts.max_bytes_opt(), all.max().as_ref().map(String::as_bytes));
    }
}
