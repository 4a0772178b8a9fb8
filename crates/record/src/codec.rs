//! Compressed files. Every engine unpacks with this, so damage is noticed alike everywhere.

pub mod bzip2_blocks;

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};

use bzip2::bufread::BzDecoder;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use flate2::write::GzEncoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Hadoop writes blocks of 256 KiB unless it is told otherwise.
const LARGEST_BLOCK: usize = 64 << 20;
/// `xz -9` needs 65 MiB.
const MOST_XZ_MEMORY: u64 = 300 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    #[default]
    Plain,
    Gzip,
    Bzip2,
    Zstd,
    Xz,
    Deflate,
    Snappy,
    Lz4,
}

const EXTENSIONS: [(&str, Codec); 7] = [
    (".gz", Codec::Gzip),
    (".bz2", Codec::Bzip2),
    (".zst", Codec::Zstd),
    (".xz", Codec::Xz),
    (".deflate", Codec::Deflate),
    (".snappy", Codec::Snappy),
    (".lz4", Codec::Lz4),
];

impl Codec {
    /// What the ending of a name says.
    pub fn by_name(name: &str) -> Self {
        EXTENSIONS
            .iter()
            .find(|(end, _)| has_ending(name, end))
            .map_or(Self::Plain, |known| known.1)
    }

    pub fn by_signature(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1F, 0x8B, ..] => Self::Gzip,
            // A block follows, or the end of an empty stream.
            [b'B', b'Z', b'h', _, rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Self::Bzip2
            }
            // The second is a frame to pass over, with which pzstd starts.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Self::Zstd,
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            _ => return None,
        })
    }

    pub fn extension(self) -> &'static str {
        EXTENSIONS.iter().find(|known| known.1 == self).map_or("", |known| known.0)
    }

    pub fn can_pack(self) -> bool {
        matches!(self, Self::Gzip | Self::Zstd)
    }

    /// Compresses what is written, for gzip and zstd. Any other codec leaves it as it is.
    pub fn packer<W: Write>(self, file: W) -> io::Result<Packer<W>> {
        Ok(match self {
            Self::Gzip => Packer::Gzip(GzEncoder::new(file, flate2::Compression::new(3))),
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true).map(|()| Packer::Zstd(encoder))?
            }
            _ => Packer::Plain(file),
        })
    }

    /// Writes all of `content` to `file`, compressed.
    pub fn pack<W: Write>(self, content: &mut dyn Read, file: W) -> io::Result<W> {
        let mut packer = self.packer(file)?;
        io::copy(content, &mut packer).and_then(|_| packer.finish())
    }

    /// The content of the stored bytes.
    pub fn unpack<'a>(self, stored: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let buffered = |stored| BufReader::with_capacity(64 << 10, stored);
        let content: Box<dyn Read> = match self {
            Self::Plain => return Ok(Box::new(stored)),
            Self::Gzip => Streams::boxed(buffered(stored), GzDecoder::new, GzDecoder::into_inner),
            Self::Bzip2 => Streams::boxed(buffered(stored), BzDecoder::new, BzDecoder::into_inner),
            Self::Deflate => {
                Streams::boxed(buffered(stored), ZlibDecoder::new, ZlibDecoder::into_inner)
            }
            Self::Zstd => Box::new(zstd::Decoder::new(stored)?),
            Self::Xz => {
                let stream = Stream::new_stream_decoder(MOST_XZ_MEMORY, CONCATENATED)?;
                Box::new(XzDecoder::new_stream(buffered(stored), stream))
            }
            Self::Snappy | Self::Lz4 => Box::new(HadoopBlocks {
                codec: self,
                packed: buffered(stored),
                block: Cursor::default(),
            }),
        };
        Ok(Box::new(Unpacked(self.extension(), content)))
    }
}

pub enum Packer<W: Write> {
    Plain(W),
    Gzip(GzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Packer<W> {
    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::Plain(file) => Ok(file),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

impl<W: Write> Write for Packer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
            Self::Zstd(encoder) => encoder.write(bytes),
        }
    }

    /// Nobody reads a part before it is finished, and ending a block early would cost room.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// In any letter case.
pub fn has_ending(name: &str, ending: &str) -> bool {
    let start = name.len().saturating_sub(ending.len());
    name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
}

/// A name less the ending that its codec gave it.
pub fn bare_name(name: &str) -> &str {
    &name[..name.len() - Codec::by_name(name).extension().len()]
}

/// Tells damage to a file with this extension from a failure to read it.
pub(crate) fn damage(extension: &str, error: io::Error) -> Error {
    let is_ours = error.get_ref().is_some_and(|inner| inner.is::<Error>());
    if is_ours || error.raw_os_error().is_some() {
        return error.into();
    }
    Error::data(format!("not a whole {extension} file: {error}"))
        .advise("is it damaged, cut short or misnamed?")
}

/// What a decoder gives for a file with this extension.
pub(crate) struct Unpacked<R>(pub &'static str, pub R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|error| damage(self.0, error).into())
    }
}

/// Files that were joined with `cat` hold one stream after another, and those that were written
/// in whole blocks, as for a tape, end with zeros.
struct Streams<R, D> {
    decoder: Option<D>,
    start: fn(R) -> D,
    end: fn(D) -> R,
}

impl<'a, R: BufRead + 'a, D: Read + 'a> Streams<R, D> {
    fn boxed(stored: R, start: fn(R) -> D, end: fn(D) -> R) -> Box<dyn Read + 'a> {
        Box::new(Self { decoder: Some(start(stored)), start, end })
    }
}

impl<R: BufRead, D: Read> Read for Streams<R, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = self.decoder.as_mut().filter(|_| !buffer.is_empty()) {
            if let len @ 1.. = decoder.read(buffer)? {
                return Ok(len);
            }
            let Some(mut rest) = self.decoder.take().map(self.end) else { break };
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                rest.consume(zeros);
            }
            self.decoder = (!rest.fill_buf()?.is_empty()).then(|| (self.start)(rest));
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
            Codec::Xz => all(liblzma::read::XzEncoder::new(TEXT, 1)),
            Codec::Deflate => all(flate2::read::ZlibEncoder::new(TEXT, Default::default())),
            Codec::Snappy => block(snap::raw::Encoder::new().compress_vec(TEXT).unwrap()),
            Codec::Lz4 => block(lz4_flex::block::compress(TEXT)),
        }
    }

    fn content(name: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        let codec = Codec::by_signature(bytes).unwrap_or(Codec::by_name(name));
        codec.unpack(bytes)?.read_to_end(&mut content)?;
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
    fn zeros_may_follow_a_stream_but_nothing_else() {
        for codec in [Codec::Gzip, Codec::Bzip2, Codec::Xz] {
            let padded = [packed(codec), vec![0; 512]].concat();
            assert_eq!(content("", &padded.repeat(2)), Ok(TEXT.repeat(2)));
            assert!(content("", &[&padded, TEXT].concat()).is_err());
        }
    }

    #[test]
    fn a_misnamed_file_is_read_by_its_signature_or_refused() {
        for name in EXTENSIONS.map(|(extension, _)| extension) {
            for codec in [Codec::Gzip, Codec::Bzip2, Codec::Zstd, Codec::Xz] {
                assert_eq!(content(name, &packed(codec)), Ok(TEXT.into()));
            }
            assert!(content(name, TEXT).is_err(), "{name}");
        }
        assert_eq!(content("names", b"BZh, a name\n"), Ok(b"BZh, a name\n".into()));
    }
}
