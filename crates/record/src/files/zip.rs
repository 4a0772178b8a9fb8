//! The members of a zip. Only the directory at its end says truly what they are.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use rawzip::{
    CompressionMethod, RECOMMENDED_BUFFER_SIZE, RangeReader, ReaderAt, ZipArchive,
    ZipFileHeaderRecord,
};

use super::Member;
use crate::codec::{Codec, Unpacked, damage};
use crate::{Error, Result};

/// A larger zip that arrives as a stream is copied to a temporary file.
const HELD_BYTES: usize = 4 << 20;
/// A spreadsheet or a text document is a zip with one of these members.
const DOCUMENT_MARKS: [&[u8]; 2] = [b"[Content_Types].xml", b"META-INF/manifest.xml"];

trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

fn damaged(error: rawzip::Error) -> Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(error) => damage(".zip", error),
        other => fault(&other.to_string()),
    }
}

fn fault(problem: &str) -> Error {
    damage(".zip", io::Error::other(problem))
}

/// With `wants_data`, a zip that is really one document is refused.
pub fn read(
    name: &str,
    stored: &mut dyn Read,
    path: Option<&Path>,
    wants_data: bool,
    member: &mut Member,
) -> Result<()> {
    let own = |error: Error| error.in_file(name);
    let buffer = &mut vec![0; RECOMMENDED_BUFFER_SIZE];
    let mut file = seekable(stored, path).map_err(own)?;
    let size = file.seek(io::SeekFrom::End(0))?;
    let archive = ZipArchive::from_seekable(file, buffer).map_err(damaged).map_err(own)?;
    check_directory(&archive, buffer, size, wants_data).map_err(own)?;

    let mut entries = archive.entries(buffer);
    while let Some(entry) = entries.next_entry().map_err(damaged).map_err(own)? {
        let path = entry.file_path();
        if entry.mode().is_symlink() {
            member(path.as_bytes(), None)?;
        } else if !entry.is_dir() || entry.uncompressed_size_hint() > 0 {
            let open = || content(&archive, &entry);
            member(path.as_bytes(), Some(&mut Lazy { open, content: None }))?;
        }
    }
    Ok(())
}

fn seekable(stored: &mut dyn Read, path: Option<&Path>) -> Result<Box<dyn Seekable>> {
    if let Some(path) = path {
        return Ok(Box::new(File::open(path)?));
    }
    let mut copy = tempfile::spooled_tempfile(HELD_BYTES);
    io::copy(&mut BufReader::with_capacity(64 << 10, stored), &mut copy)?;
    Ok(Box::new(copy))
}

/// Makes sure that the directory lists every member once, and accounts for the whole file.
fn check_directory(
    archive: &ZipArchive<impl ReaderAt>,
    buffer: &mut [u8],
    size: u64,
    wants_data: bool,
) -> Result<()> {
    let (mut count, mut first, mut packed) = (0_u64, archive.directory_offset(), 0_u64);
    let mut entries = archive.entries(buffer);
    while let Some(entry) = entries.next_entry().map_err(damaged)? {
        if wants_data && DOCUMENT_MARKS.contains(&entry.file_path().as_bytes()) {
            let advice = "save it as CSV, or pick its parts with --only";
            return Err(
                Error::data("a spreadsheet or a document, not an archive of files").advise(advice)
            );
        }
        (count, first) = (count + 1, first.min(entry.local_header_offset()));
        packed = packed.saturating_add(entry.compressed_size_hint());
    }
    let after = RangeReader::new(archive.get_ref(), archive.end_offset().min(size)..size);
    let has_tail = BufReader::new(after).bytes().any(|byte| !matches!(byte, Ok(0)));
    // Some old writers let the count wrap, and some start with a mark of four bytes.
    if count % (1 << 16) != archive.entries_hint() % (1 << 16)
        || packed > archive.directory_offset()
    {
        return Err(fault("its directory does not fit its members"));
    } else if first > 4 || has_tail {
        return Err(fault("it holds more than its directory lists, as zips joined with cat do"));
    }
    Ok(())
}

/// A member's bytes, which fail at their end if the size or the checksum is wrong.
fn content<'a>(
    archive: &'a ZipArchive<impl ReaderAt>,
    listed: &ZipFileHeaderRecord,
) -> Result<Box<dyn Read + 'a>> {
    let advice = "unpack the archive first";
    if listed.flags().is_encrypted() {
        return Err(Error::data("it is encrypted").advise(advice));
    }
    let entry = archive.get_entry(listed.wayfinder()).map_err(damaged)?;
    let packed = entry.reader();
    let content: Box<dyn Read> = match listed.compression_method() {
        CompressionMethod::STORE => Box::new(packed),
        CompressionMethod::DEFLATE => Box::new(flate2::read::DeflateDecoder::new(packed)),
        CompressionMethod::DEFLATE64 => Box::new(deflate64::Deflate64Decoder::new(packed)),
        CompressionMethod::BZIP2 => Codec::Bzip2.unpack(packed)?,
        CompressionMethod::ZSTD => Codec::Zstd.unpack(packed)?,
        CompressionMethod::XZ => Codec::Xz.unpack(packed)?,
        method => {
            return Err(
                Error::data(format!("it is packed by zip's method {method}")).advise(advice)
            );
        }
    };
    Ok(Box::new(Unpacked(".zip", entry.verifying_reader(content))))
}

/// A member that is not picked costs nothing, and may be packed in any way.
struct Lazy<F, R> {
    open: F,
    content: Option<R>,
}

impl<F: Fn() -> Result<R>, R: Read> Read for Lazy<F, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.content {
            Some(content) => content.read(buffer),
            None => self.content.insert((self.open)()?).read(buffer),
        }
    }
}
