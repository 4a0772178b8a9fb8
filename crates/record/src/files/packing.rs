//! What kind of file some bytes are. Their start counts for more than their name.

use std::io::{self, Cursor, Read};

use crate::codec::{Codec, has_ending};
use crate::{Error, Result};

/// Where a tar's header has its signature.
const TAR_SIGNATURE: usize = 257;
const HEAD_BYTES: usize = TAR_SIGNATURE + 8;

/// No record of these is good, so they must not pass for a few bad ones.
const FOREIGN: [(&[u8], &str); 19] = [
    (b"PAR1", "a Parquet file"),
    (b"PARE", "a Parquet file"),
    (b"ORC", "an ORC file"),
    (b"Obj\x01", "an Avro file"),
    (b"SEQ", "a SequenceFile"),
    (b"RCF\x01", "an RCFile"),
    (b"ARROW1", "an Arrow file"),
    (b"SQLite format 3", "an SQLite database"),
    (b"%PDF-", "a PDF file"),
    (b"\x89PNG", "a PNG image"),
    (b"\xFF\xD8\xFF", "a JPEG image"),
    (b"\xD0\xCF\x11\xE0", "an Excel or Word file"),
    (b"7z\xBC\xAF", "a 7z archive"),
    (b"Rar!", "a RAR archive"),
    (b"\x89LZO", "an LZO file"),
    (b"\x04\x22\x4D\x18", "a file from the lz4 command"),
    (b"\xFF\x06\0\0sNaPpY", "a framed Snappy file"),
    (b"\x1F\x9D", "a file from the compress command"),
    (b"LZIP", "an lzip file"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Text,
    Compressed(Codec),
    Zip,
    Tar,
    /// What it is, for a message.
    Foreign(&'static str),
}

/// Enough of the first bytes to tell. A line break is enough too, so that someone who types a
/// short line is not kept waiting.
pub fn peek(bytes: &mut (impl Read + ?Sized)) -> io::Result<Vec<u8>> {
    let (mut head, mut len) = (vec![0; 4096], 0);
    while len < HEAD_BYTES && !head[..len].contains(&b'\n') {
        match bytes.read(&mut head[len..]) {
            Ok(0) => break,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            more => len += more?,
        }
    }
    head.truncate(len);
    Ok(head)
}

/// The content of stored bytes, if that is text and is packed by `codec` and by nothing else.
pub fn plain_text(mut bytes: Box<dyn Read>, codec: Codec) -> io::Result<Option<Box<dyn Read>>> {
    let compression = (codec != Codec::Plain).then_some((Packing::Compressed(codec), codec));
    for (expected, codec) in compression.into_iter().chain([(Packing::Text, Codec::Plain)]) {
        let head = peek(&mut bytes)?;
        if Packing::of("", &head) != expected {
            return Ok(None);
        }
        bytes = codec.unpack(Cursor::new(head).chain(bytes))?;
    }
    Ok(Some(bytes))
}

impl Packing {
    pub fn of(name: &str, head: &[u8]) -> Self {
        // A table may well start with a column `SEQ` or `ORCID`, but it has no such bytes.
        let is_binary = || {
            let is_control = |byte: &u8| *byte < b' ' && !b"\t\n\r\x01".contains(byte);
            head.starts_with(b"%PDF-") || head.iter().take(32).any(is_control)
        };
        let foreign = FOREIGN.iter().find(|(start, _)| head.starts_with(start) && is_binary());
        match (head.get(TAR_SIGNATURE..HEAD_BYTES), head, Codec::by_signature(head), foreign) {
            (_, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, ..], ..) => {
                Self::Zip
            }
            (.., Some(codec), _) => Self::Compressed(codec),
            (Some(b"ustar\x0000" | b"ustar  \0"), ..) => Self::Tar,
            (.., Some((_, what))) => Self::Foreign(what),
            _ if has_ending(name, ".zip") => Self::Zip,
            _ if has_ending(name, ".tar") => Self::Tar,
            _ => match Codec::by_name(name) {
                Codec::Plain => Self::Text,
                codec => Self::Compressed(codec),
            },
        }
    }

    /// For bytes that a reader is about to get as they are.
    pub fn require_text(self, name: &str) -> Result<()> {
        let (what, advice) = match self {
            Self::Text => return Ok(()),
            Self::Foreign(what) => (what, "--only picks the files to read"),
            _ => ("an archive", "`howdah convert` unpacks it"),
        };
        Err(Error::data(format!("{what}, which these tools do not read"))
            .advise(advice)
            .in_file(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_format_is_told_from_a_header_that_starts_like_it() {
        for head in
            ["PAR1\x15\x04", "ORC\n\x06\n\x04\0", "Obj\x01\x04\x16avro.schema", "SEQ\x06!org"]
        {
            assert!(
                matches!(Packing::of("a.json", head.as_bytes()), Packing::Foreign(_)),
                "{head}"
            );
        }
        for head in ["PAR1,PAR2\r\n", "ORCID\tname\n", "Obj\x01Size\n", "SEQ\n1\n", "PK,name\n"] {
            assert_eq!(Packing::of("a", head.as_bytes()), Packing::Text, "{head}");
        }
    }
}
