//! `--partition-by`: rows that each say which of Hive's folders they belong in.

use howdah_json::text;
use howdah_record::files::NULL_PARTITION;
use howdah_record::types::{Scalar, Type};
use howdah_record::{Cell, Error, Result, RowForm, RowWriter, check_utf8, quote};
use percent_encoding::percent_encode_byte;

use crate::Division;
use crate::dialect::unpartitioned;

/// On local disks and in HDFS.
const LONGEST_NAME: usize = 255;

/// Writes each row as its length, the row in the files' form, its folder's length, and its folder.
pub struct PartitionedRows {
    form: RowForm,
    levels: Vec<(usize, String, Type)>,
    /// `None` until the columns have names.
    inner: Option<Box<dyn RowWriter>>,
    /// Of the current row.
    folders: Vec<Vec<u8>>,
    start: usize,
}

/// Gives where the row starts, for [`end_partitioned`].
#[inline]
pub fn begin_partitioned(bytes: &mut Vec<u8>) -> usize {
    bytes.extend([0; 4]);
    bytes.len() - 4
}

/// `folders` are the levels of the row's folder, each with a slash at its end.
#[inline]
pub fn end_partitioned(
    start: usize,
    folders: &[impl AsRef<[u8]>],
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let len =
        u32::try_from(bytes.len() - start - 4).map_err(|_| Error::data("a row of over 4 GiB"))?;
    bytes[start..start + 4].copy_from_slice(&len.to_le_bytes());
    bytes.extend((folders.iter().map(|it| it.as_ref().len()).sum::<usize>() as u32).to_le_bytes());
    folders.iter().for_each(|folder| bytes.extend_from_slice(folder.as_ref()));
    Ok(())
}

/// The first row's folder, with a slash at its end, the row itself, and the rest.
pub fn split_partitioned(rows: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    fn counted(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
        let (len, rest) = bytes.split_first_chunk()?;
        rest.split_at_checked(u32::from_le_bytes(*len) as usize)
    }
    let (row, rest) = counted(rows)?;
    counted(rest).map(|(folder, rest)| (folder, row, rest))
}

impl PartitionedRows {
    pub fn new(form: RowForm) -> Self {
        Self { form, levels: Vec::new(), inner: None, folders: Vec::new(), start: 0 }
    }

    /// Gives whether the value will read back as it is, which the empty string will not.
    fn name_folder(&mut self, level: usize, cell: Cell) -> Result<bool> {
        let ((_, name, Type { scalar, .. }), folder) =
            (&self.levels[level], &mut self.folders[level]);
        let value = text::of_cell(cell);
        folder.clear();
        folder.extend(name.bytes().chain(*b"="));
        let Some(value) = value.as_deref().filter(|value| !value.is_empty()) else {
            folder.extend(NULL_PARTITION.iter().chain(b"/"));
            return Ok(value.is_none() || *scalar != Scalar::String);
        };
        // Engines parse a folder's name more strictly than we do a cell.
        let is_plain = || {
            value.iter().all(|byte| b"0123456789-.".contains(byte))
                && (*scalar != Scalar::Int || !value.contains(&b'.'))
        };
        let fits = match scalar {
            Scalar::String => true,
            Scalar::Boolean => matches!(value, b"true" | b"false"),
            _ => scalar.code(value).is_some() && is_plain(),
        };
        check_utf8(value)
            .and_then(|()| fits.then_some(()).ok_or_else(|| scalar.misfit(value).about(name)))?;
        for (at, &byte) in value.iter().enumerate() {
            match byte < b' '
                || b"\"#%'*/:=?\\\x7F{[]^".contains(&byte)
                || at == 0 && value == NULL_PARTITION
            {
                true => folder.extend_from_slice(percent_encode_byte(byte).as_bytes()),
                false => folder.push(byte),
            }
        }
        folder.push(b'/');
        let too_long =
            || Error::data(format!("{} is too long for a folder's name", quote(value))).about(name);
        (folder.len() <= LONGEST_NAME + 1).then_some(true).ok_or_else(too_long)
    }

    fn inner(&mut self) -> Result<&mut Box<dyn RowWriter>> {
        self.inner
            .as_mut()
            .ok_or_else(|| Error::usage("--partition-by needs the names of the columns"))
    }
}

impl RowWriter for PartitionedRows {
    fn name_columns(&mut self, names: &[String]) -> Result<()> {
        let Division { levels, form, names } = Division::of(&self.form, names)?;
        (self.folders, self.levels) = (vec![Vec::new(); levels.len()], levels);
        self.inner.insert(unpartitioned(&form)).name_columns(&names)
    }

    fn cell(&mut self, column: usize, cell: Cell, bytes: &mut Vec<u8>) -> Result<bool> {
        if column == 0 {
            self.start = begin_partitioned(bytes);
        }
        if let Some(level) = self.levels.iter().position(|level| level.0 == column) {
            return self.name_folder(level, cell);
        }
        let column = column - self.levels.iter().filter(|level| level.0 < column).count();
        self.inner()?.cell(column, cell, bytes)
    }

    fn end_row(&mut self, width: usize, bytes: &mut Vec<u8>) -> Result<()> {
        if self.levels.iter().any(|level| level.0 >= width) {
            return Err(Error::data(format!("a row of {width} cells lacks its partition's")));
        }
        let (row, width) = (self.start + 4, width - self.levels.len());
        self.inner()?.end_row(width, bytes)?;
        if self.inner()?.writes_text() {
            check_utf8(&bytes[row..])?;
        }
        end_partitioned(self.start, &self.folders, bytes)
    }

    fn writes_text(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;
    use howdah_record::Output;

    use super::*;

    #[test]
    fn a_value_stays_one_folder_s_name() {
        let form = RowForm { partition_by: vec!["c".into(), "1".into()], ..RowForm::default() };
        let mut out = Output::nowhere();
        out.writer = crate::row_writer(&form);
        out.name_columns(&["A.a", "b", "c"].map(String::from)).unwrap();
        let long = format!("{}\t0\t0", "x".repeat(300));
        for row in ["../x=é %\t1\t\\N", &long, "a\\n\t2\t__HIVE_DEFAULT_PARTITION__"] {
            out.tsv_cells(row.as_bytes());
            out.end_row();
        }
        let (folder, row, rest) = split_partitioned(&out.bytes).unwrap();
        assert_eq!(
            [folder, row].concat().as_bstr(),
            "c=__HIVE_DEFAULT_PARTITION__/a_a=..%2Fx%3Dé %25/1\n"
        );
        let (folder, row, rest) = split_partitioned(rest).unwrap();
        assert_eq!(
            [folder, row, rest].concat().as_bstr(),
            "c=%5F_HIVE_DEFAULT_PARTITION__/a_a=a%0A/2\n"
        );
    }
}
