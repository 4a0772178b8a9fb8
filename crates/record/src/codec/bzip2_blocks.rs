//! Hadoop's bzip2 reader checks each block that it finds, but passes over one whose mark is
//! damaged. Each stream ends with a checksum of its blocks' checksums, which shows a lost block
//! without unpacking anything.

use std::io::{self, Read};
use std::ops::Range;

use memchr::memmem;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
/// A mark of 48 bits and a checksum of 32, which may start at any bit of a byte.
const MARK_BITS: usize = 80;
const SPAN: usize = MARK_BITS / 8 + 1;
/// Far more than a block of 900 kB can take.
const LONGEST_BLOCK: usize = 8 << 20;

/// The content of a bzip2 file's last block, if every block and every stream's end can be found.
pub fn last_block(mut file: impl Read) -> io::Result<Option<Vec<u8>>> {
    let (mut bytes, mut searched, mut combined, mut end) = (Vec::new(), 0, 0_u32, 0);
    // The bits of the latest block, and its checksum.
    let (mut block, mut block_checksum) = (0..0, 0);
    loop {
        let is_last = file.by_ref().take(1 << 20).read_to_end(&mut bytes)? == 0;
        let size = bytes.len();
        // So that a mark at the very end has a whole span.
        bytes.extend(is_last.then_some(0));
        for (bit, mark, checksum) in marks(&bytes[searched..]) {
            let bit = 8 * searched + bit;
            if mark == BLOCK_MARK {
                combined = combined.rotate_left(1) ^ checksum;
                (block, block_checksum) = (bit..bit, checksum);
            } else if std::mem::take(&mut combined) != checksum {
                return Ok(None);
            } else if block.is_empty() {
                block.end = bit;
            }
            end = if mark == END_MARK { (bit + MARK_BITS).div_ceil(8) } else { 0 };
        }
        if is_last || size > block.start / 8 + LONGEST_BLOCK {
            return Ok(
                unpack_block(&bytes, block, block_checksum).filter(|_| is_last && end == size)
            );
        }
        let passed = bytes.drain(..block.start / 8).len();
        (block.start, block.end) = (block.start - 8 * passed, block.end - 8 * passed);
        (searched, end) = (bytes.len().saturating_sub(SPAN - 1), end.saturating_sub(passed));
    }
}

/// A block is a stream of its own once it has a header and an end.
fn unpack_block(bytes: &[u8], bits: Range<usize>, checksum: u32) -> Option<Vec<u8>> {
    let end = u128::from(END_MARK) << 32 | u128::from(checksum);
    let own = bits.map(|bit| bytes[bit / 8] >> (7 - bit % 8) & 1);
    let all = Vec::from_iter(own.chain((0..MARK_BITS).rev().map(|bit| (end >> bit) as u8 & 1)));
    let pack = |bits: &[u8]| bits.iter().zip((0..8).rev()).map(|(bit, at)| bit << at).sum();
    let stream = Vec::from_iter(b"BZh9".iter().copied().chain(all.chunks(8).map(pack)));
    let mut content = Vec::new();
    bzip2::read::BzDecoder::new(&stream[..]).read_to_end(&mut content).ok().map(|_| content)
}

/// The first bit, the mark and the checksum of those that start a whole span, in order.
fn marks(bytes: &[u8]) -> Vec<(usize, u64, u32)> {
    let mut found = Vec::new();
    for (mark, shift) in (0..8).flat_map(|shift| [(BLOCK_MARK, shift), (END_MARK, shift)]) {
        // These five bytes of the mark are whole at any shift.
        let whole = &(mark << (16 - shift)).to_be_bytes()[1..6];
        for start in memmem::find_iter(bytes, whole).filter_map(|at| at.checked_sub(1)) {
            let Some(span) = bytes.get(start..start + SPAN) else { continue };
            let bits = span.iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            if (bits >> (40 - shift)) as u64 & 0xFFFF_FFFF_FFFF == mark {
                found.push((8 * start + shift, mark, (bits >> (8 - shift)) as u32));
            }
        }
    }
    found.sort_unstable();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_lost_mark_or_tail_is_noticed() {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise: Vec<_> = (0..650_000).map(|_| rng.u8(..)).collect();
        let mut stream = Vec::new();
        bzip2::read::BzEncoder::new(&noise[..], bzip2::Compression::new(1))
            .read_to_end(&mut stream)
            .unwrap();
        let file = stream.repeat(2);
        assert!(
            last_block(&file[..]).unwrap().is_some_and(|it| it.len() > 9 && noise.ends_with(&it))
        );
        assert_eq!(last_block(&file[..file.len() - 1]).unwrap(), None);

        let marks = marks(&[&file[..], &[0]].concat());
        assert_eq!(marks.len(), 16);
        for (bit, ..) in marks {
            let mut damaged = file.clone();
            damaged[bit / 8 + 2] ^= 1;
            assert!(last_block(&damaged[..]).unwrap().is_none(), "at bit {bit}");
        }
    }
}
