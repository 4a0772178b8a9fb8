//! One file from several, without decoding them.

use std::fs::File;
use std::path::PathBuf;

use howdah_record::Result;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::writer::SerializedFileWriter;

/// The parts must have one schema, and there must be at least one.
pub fn concatenate(parts: &[PathBuf], whole: &File) -> Result<()> {
    let open = |part: &PathBuf| {
        let file = File::open(part)?;
        ParquetMetaDataReader::new().parse_and_finish(&file).map(|metadata| (file, metadata))
    };
    let write = || {
        let schema = open(&parts[0])?.1.file_metadata().schema_descr().root_schema_ptr();
        let mut writer = SerializedFileWriter::new(whole, schema, crate::file::properties())?;
        for part in parts {
            let (file, metadata) = open(part)?;
            for source in metadata.row_groups() {
                let mut group = writer.next_row_group()?;
                for column in source.columns() {
                    let chunk = crate::closed(column.clone(), source.num_rows() as u64);
                    group.append_column(&file, chunk)?;
                }
                group.close()?;
            }
        }
        writer.close()
    };
    write().map(drop).map_err(crate::failure)
}
