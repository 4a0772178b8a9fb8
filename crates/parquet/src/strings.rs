//! A chunk of a column of strings. The library takes each string as an object of its own, which
//! costs more than all else that it does. But a column already holds its strings just as Parquet's
//! plain pages do, so its pages are cut straight from that.

use bytes::Bytes;
use howdah_scan::Block;
use indexmap::IndexSet;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

/// A dictionary is given up past this size, or if most of the first few strings differ.
const MOST_ENTRIES: usize = 1 << 15;
const SAMPLE: usize = 4096;
/// Small enough to stay in the CPU's cache while it is compressed.
const PAGE_BYTES: usize = 256 << 10;
/// A longer least or greatest string would swell the file's footer.
const LONGEST_BOUND: usize = 256;

/// Takes the string that `values` starts with, with the length that stands before it.
#[inline(always)]
fn next_value<'a>(values: &mut &'a [u8]) -> Option<&'a [u8]> {
    values.split_off(..4 + u32::from_le_bytes(*values.first_chunk()?) as usize)
}

/// The distinct values, and for each value the index of its equal.
fn dictionary(mut values: &[u8]) -> Option<(Vec<u8>, Vec<u16>)> {
    let (mut entries, mut indexes) =
        (IndexSet::<_, foldhash::fast::RandomState>::default(), Vec::new());
    while let Some(value) = next_value(&mut values) {
        indexes.push(entries.insert_full(value).0 as u16);
        if entries.len() > MOST_ENTRIES || indexes.len() == SAMPLE && entries.len() > SAMPLE / 4 * 3
        {
            return None;
        }
    }
    let repeats = entries.len() < indexes.len();
    repeats.then(|| (Vec::from_iter(entries).concat(), indexes))
}

/// How many strings there are, and the least and the greatest.
fn survey(mut values: &[u8]) -> (usize, Option<[&[u8]; 2]>) {
    let mut strings = std::iter::from_fn(|| next_value(&mut values)).map(|value| &value[4..]);
    let Some(first) = strings.next() else { return (0, None) };
    let (mut count, [mut least, mut greatest]) = (1, [first; 2]);
    for string in strings {
        // The first byte mostly shows that a string is neither.
        if string.first() <= least.first() || string.first() >= greatest.first() {
            (least, greatest) = (least.min(string), greatest.max(string));
        }
        count += 1;
    }
    (count, Some([least, greatest]))
}

/// The pages of a column that is no list, and what the file's footer says of them.
pub fn chunk(
    column: ColumnDescPtr,
    levels: &[i16],
    values: &[u8],
) -> Result<(Bytes, ColumnCloseResult)> {
    let mut sink = TrackedWrite::new(Vec::new());
    let (mut pages, mut plain_bytes) = (SerializedPageWriter::new(&mut sink), 0);
    let mut write = |plain: &[u8], page: &dyn Fn(Bytes) -> Page| -> Result<u64> {
        let page = page(snap::raw::Encoder::new().compress_vec(plain)?.into());
        let written = pages.write_page(CompressedPage::new(page, plain.len()))?;
        plain_bytes += written.uncompressed_size;
        Ok(written.bytes_written)
    };
    let (dictionary, mut data_start) = (dictionary(values), 0);
    let (count, bounds) = survey(dictionary.as_ref().map_or(values, |(entries, _)| entries));
    if let Some((entries, _)) = &dictionary {
        let (num_values, encoding) = (count as u32, Encoding::PLAIN);
        data_start = write(entries, &|buf| Page::DictionaryPage {
            buf,
            num_values,
            encoding,
            is_sorted: false,
        })?;
    }
    let encoding = if dictionary.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
    let (mut rest, mut page, mut written) = (values, Vec::new(), 0);
    for levels in levels.chunks((PAGE_BYTES * levels.len() / values.len().max(levels.len())).max(1))
    {
        page.clear();
        page.extend([0; 4]);
        write_run(levels.iter().map(|&level| level as u16), 1, &mut page);
        let len = page.len() as u32 - 4;
        page[..4].copy_from_slice(&len.to_le_bytes());
        let present = levels.iter().filter(|&&level| level > 0).count();
        if let Some((_, indexes)) = &dictionary {
            let width = count.ilog2() + 1;
            page.push(width as u8);
            write_run(indexes[written..written + present].iter().copied(), width, &mut page);
        } else {
            let start = rest;
            (0..present).for_each(|_| _ = next_value(&mut rest));
            page.extend_from_slice(&start[..start.len() - rest.len()]);
        }
        written += present;
        write(&page, &|buf| Page::DataPage {
            buf,
            num_values: levels.len() as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
    }
    let bytes = Bytes::from(sink.into_inner()?);
    let bounds = bounds.filter(|both| both.iter().all(|bound| bound.len() <= LONGEST_BOUND));
    let [least, greatest] = [0, 1].map(|side| bounds.map(|both| both[side].to_vec().into()));
    let nulls = Some((levels.len() - written) as u64);
    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(Compression::SNAPPY)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
        .set_num_values(levels.len() as i64)
        .set_dictionary_page_offset(dictionary.as_ref().map(|_| 0))
        .set_data_page_offset(data_start as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(plain_bytes as i64)
        .set_statistics(Statistics::byte_array(least, greatest, None, nulls, false));
    Ok((bytes, crate::closed(metadata.build()?, levels.len() as u64)))
}

/// One bit-packed run of Parquet's hybrid encoding: how many groups of eight it has, as a
/// variable-length integer with a flag, and then `width` bits for each number.
fn write_run(mut numbers: impl ExactSizeIterator<Item = u16>, width: u32, out: &mut Vec<u8>) {
    let groups = numbers.len().div_ceil(8);
    let header = groups << 1 | 1;
    let digits = (0..=header.ilog2() / 7).map(|digit| header >> (7 * digit));
    out.extend(digits.map(|rest| rest as u8 & 0x7F | u8::from(rest > 0x7F) << 7));
    for _ in 0..groups {
        let shifted = numbers
            .by_ref()
            .take(8)
            .zip(0..)
            .map(|(number, at)| u128::from(number) << (at * width));
        Block::padded(&shifted.sum::<u128>().to_le_bytes()).append(width as usize, out);
    }
}
