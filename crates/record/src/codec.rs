//! Compressed files. Every engine unpacks with this, so damage is noticed alike everywhere.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Hadoop writes blocks of 256 KiB unless it is told otherwise.
const LARGEST_BLOCK: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    Plain,
    Gzip,
    Bzip2,
    Zstd,
    Deflate,
    Snappy,
    Lz4,
}

const EXTENSIONS: [(&str, Codec); 6] = [
    (".gz", Codec::Gzip),
    (".bz2", Codec::Bzip2),
    (".zst", Codec::Zstd),
    (".deflate", Codec::Deflate),
    (".snappy", Codec::Snappy),
    (".lz4", Codec::Lz4),
];

/// `?` stands for any byte.
const SIGNATURES: [(&[u8], Codec); 3] =
    [(b"\x1F\x8B", Codec::Gzip), (b"BZh?1AY&SY", Codec::Bzip2), (b"\x28\xB5\x2F\xFD", Codec::Zstd)];

impl Codec {
    /// What Hadoop takes the file for.
    pub fn by_name(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        EXTENSIONS.iter().find(|(end, _)| name.ends_with(end)).map_or(Self::Plain, |known| known.1)
    }

    pub fn extension(self) -> &'static str {
        EXTENSIONS.iter().find(|known| known.1 == self).map_or("", |known| known.0)
    }
}

/// The content of a file, whose first bytes count for more than its name.
pub fn unpack<'a>(
    name: &str,
    mut bytes: impl Read + 'a,
) -> io::Result<(Codec, Box<dyn Read + 'a>)> {
    let fits = |signature: &[u8], head: &[u8]| {
        signature.iter().zip(head).all(|(wanted, byte)| wanted == byte || *wanted == b'?')
    };
    // A byte at a time, so that someone who types a short line is not kept waiting.
    let mut head = Vec::new();
    let codec = loop {
        match SIGNATURES.iter().find(|(signature, _)| fits(signature, &head)) {
            Some((signature, codec)) if signature.len() == head.len() => break *codec,
            Some(_) if bytes.by_ref().take(1).read_to_end(&mut head)? > 0 => {}
            _ => break Codec::by_name(name),
        }
    };
    let bytes = Cursor::new(head).chain(bytes);
    let buffered = |bytes| BufReader::with_capacity(64 << 10, bytes);
    let content: Box<dyn Read> = match codec {
        Codec::Plain => return Ok((codec, Box::new(bytes))),
        Codec::Gzip => Box::new(MultiGzDecoder::new(buffered(bytes))),
        Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(bytes))),
        Codec::Zstd => Box::new(zstd::Decoder::new(bytes)?),
        Codec::Deflate => Box::new(ZlibStreams(Some(ZlibDecoder::new(buffered(bytes))))),
        Codec::Snappy | Codec::Lz4 => {
            Box::new(HadoopBlocks { codec, packed: buffered(bytes), block: Cursor::default() })
        }
    };
    Ok((codec, Box::new(Unpacked(codec, content))))
}

/// Tells damage to the data from a failure to read it.
struct Unpacked<R>(Codec, R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|error| {
            let is_ours = error.get_ref().is_some_and(|inner| inner.is::<Error>());
            if is_ours || error.raw_os_error().is_some() {
                return error;
            }
            Error::data(format!("not a whole {} file: {error}", self.0.extension()))
                .advise("is it damaged, cut short or misnamed?")
                .into()
        })
    }
}

/// Files that were joined with `cat` hold one stream after another.
struct ZlibStreams<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> Read for ZlibStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            match stream.read(buffer)? {
                0 if !buffer.is_empty() && !stream.get_mut().fill_buf()?.is_empty() => {
                    self.0 = self.0.take().map(|ended| ZlibDecoder::new(ended.into_inner()));
                }
                len => return Ok(len),
            }
        }
        Ok(0)
    }
}

/// Hadoop's own framing: the length of a block, and then chunks that each have their length.
struct HadoopBlocks<R> {
    codec: Codec,
    packed: R,
    block: Cursor<Vec<u8>>,
}

impl<R: BufRead> HadoopBlocks<R> {
    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.packed.read_exact(&mut bytes)?;
        let length = Some(u32::from_be_bytes(bytes) as usize).filter(|&len| len <= LARGEST_BLOCK);
        length.ok_or_else(|| io::Error::other("it is not in the blocks that Hadoop writes"))
    }

    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let (mut block, mut filled) = (vec![0; self.length()?], 0);
        while filled < block.len() {
            let mut chunk = vec![0; self.length()?];
            self.packed.read_exact(&mut chunk)?;
            let room = &mut block[filled..];
            filled += match self.codec {
                Codec::Snappy => snap::raw::Decoder::new().decompress(&chunk, room)?,
                _ => lz4_flex::block::decompress_into(&chunk, room).map_err(io::Error::other)?,
            };
        }
        Ok(block)
    }
}

impl<R: BufRead> Read for HadoopBlocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.packed.fill_buf()?.is_empty() {
            self.block = Cursor::new(self.next_block()?);
        }
        self.block.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kind, Result};

    const TEXT: &[u8] = b"one record\nanother record\n";

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    fn packed(codec: Codec) -> Vec<u8> {
        let length = |bytes: &[u8]| (bytes.len() as u32).to_be_bytes();
        let block = |chunk: Vec<u8>| [&length(TEXT)[..], &length(&chunk), &chunk].concat();
        match codec {
            Codec::Plain => TEXT.into(),
            Codec::Gzip => all(flate2::read::GzEncoder::new(TEXT, Default::default())),
            Codec::Bzip2 => all(bzip2::read::BzEncoder::new(TEXT, Default::default())),
            Codec::Zstd => zstd::encode_all(TEXT, 1).unwrap(),
            Codec::Deflate => all(flate2::read::ZlibEncoder::new(TEXT, Default::default())),
            Codec::Snappy => block(snap::raw::Encoder::new().compress_vec(TEXT).unwrap()),
            Codec::Lz4 => block(lz4_flex::block::compress(TEXT)),
        }
    }

    fn content(name: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        unpack(name, bytes)?.1.read_to_end(&mut content)?;
        Ok(content)
    }

    #[test]
    fn joined_files_are_read_to_the_end_and_a_cut_one_is_refused() {
        for (extension, codec) in EXTENSIONS {
            let (name, bytes) = (format!("A{}", extension.to_uppercase()), packed(codec));
            assert_eq!(content(&name, &bytes.repeat(2)), Ok(TEXT.repeat(2)), "{name}");
            for len in 1..bytes.len() {
                let kind = content(&name, &bytes[..len]).map_err(|error| error.kind);
                assert_eq!(kind, Err(Kind::Data), "{name} cut at {len}");
            }
        }
    }

    #[test]
    fn a_misnamed_file_is_read_by_its_signature_or_refused() {
        for name in EXTENSIONS.map(|(extension, _)| extension) {
            for (_, codec) in SIGNATURES {
                assert_eq!(content(name, &packed(codec)), Ok(TEXT.into()));
            }
            assert!(content(name, TEXT).is_err(), "{name}");
        }
        assert_eq!(content("names", b"BZh, a name\n"), Ok(b"BZh, a name\n".into()));
    }
}
