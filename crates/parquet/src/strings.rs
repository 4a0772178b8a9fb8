//! A chunk of strings that seldom repeat. The library takes each string as an object of its own,
//! which costs more than all else that it does. But a column already holds its strings just as
//! Parquet's plain pages do, so those are cut straight from it.

use std::collections::HashSet;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

/// If most of so many strings differ, a dictionary is not worth trying.
const SAMPLE: usize = 4096;
/// Small enough to stay in the CPU's cache while it is compressed.
const PAGE_BYTES: usize = 256 << 10;
/// A longer least or greatest string would swell the file's footer.
const LONGEST_BOUND: usize = 256;

/// Takes the string that `values` starts with, after its length.
#[inline]
fn next_string<'a>(values: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (len, rest) = values.split_first_chunk()?;
    let (string, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
    *values = rest;
    Some(string)
}

pub fn seldom_repeat(mut values: &[u8]) -> bool {
    let sample = std::iter::from_fn(|| next_string(&mut values)).take(SAMPLE);
    HashSet::<_, foldhash::fast::RandomState>::from_iter(sample).len() > SAMPLE / 4 * 3
}

/// The pages of a column that is no list, and what the file's footer says of them.
pub fn chunk(
    column: ColumnDescPtr,
    mut definitions: &[i16],
    mut values: &[u8],
) -> Result<(Bytes, ColumnCloseResult)> {
    let mut sink = TrackedWrite::new(Vec::with_capacity(values.len()));
    let mut pages = SerializedPageWriter::new(&mut sink);
    let (rows, mut plain, mut plain_bytes) = (definitions.len(), Vec::new(), 0);
    let nulls = definitions.iter().filter(|&&level| level == 0).count();
    let mut bounds = [next_string(&mut { values }).unwrap_or_default(); 2];
    while !definitions.is_empty() {
        let (start, mut count) = (values, 0);
        while count < definitions.len() && start.len() - values.len() < PAGE_BYTES {
            if let Some(string) =
                (definitions[count] > 0).then(|| next_string(&mut values)).flatten()
            {
                // The first byte mostly shows that a string is neither.
                if string.first() <= bounds[0].first() || string.first() >= bounds[1].first() {
                    bounds = [bounds[0].min(string), bounds[1].max(string)];
                }
            }
            count += 1;
        }
        plain.clear();
        write_levels(definitions.split_off(..count).unwrap_or_default(), &mut plain);
        plain.extend_from_slice(&start[..start.len() - values.len()]);
        let packed = snap::raw::Encoder::new().compress_vec(&plain);
        let page = Page::DataPage {
            buf: packed.map_err(|error| ParquetError::External(error.into()))?.into(),
            num_values: count as u32,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        plain_bytes += pages.write_page(CompressedPage::new(page, plain.len()))?.uncompressed_size;
    }
    let bytes = Bytes::from(sink.into_inner()?);
    let are_short = bounds.iter().all(|bound| bound.len() <= LONGEST_BOUND);
    let [least, greatest] = bounds.map(|bound| are_short.then(|| bound.to_vec().into()));
    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(Compression::SNAPPY)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
        .set_num_values(rows as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(plain_bytes as i64)
        .set_statistics(Statistics::byte_array(least, greatest, None, Some(nulls as u64), false));
    Ok((bytes, crate::closed(metadata.build()?, rows as u64)))
}

/// Their length, and then one run of bits after its own length as a variable-length integer.
fn write_levels(levels: &[i16], out: &mut Vec<u8>) {
    let header = levels.len().div_ceil(8) << 1 | 1;
    let digits = (0..=header.ilog2() / 7).map(|digit| header >> (7 * digit));
    let mut run = Vec::from_iter(digits.map(|rest| rest as u8 & 0x7F | u8::from(rest > 0x7F) << 7));
    let byte = |eight: &[i16]| eight.iter().rev().fold(0, |byte, &level| byte << 1 | level as u8);
    run.extend(levels.chunks(8).map(byte));
    out.extend_from_slice(&(run.len() as u32).to_le_bytes());
    out.extend_from_slice(&run);
}
