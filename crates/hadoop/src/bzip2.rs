//! Hadoop's bzip2 reader checks each block that it finds, but passes over one whose mark is
//! damaged. Each stream ends with a checksum of its blocks' checksums, which shows a lost block
//! without unpacking anything.

use std::io::{self, Read};

use memchr::memmem;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
/// A mark of 48 bits and a checksum of 32, which may start at any bit of a byte.
const MARK_BITS: usize = 80;
const SPAN: usize = MARK_BITS / 8 + 1;

/// Whether every block and every stream's end of a bzip2 file can be found.
pub fn has_all_its_blocks(mut file: impl Read) -> io::Result<bool> {
    let (mut bytes, mut offset, mut combined, mut last_end) = (Vec::new(), 0, 0_u32, 0);
    loop {
        let is_last = file.by_ref().take(1 << 20).read_to_end(&mut bytes)? == 0;
        let size = offset + bytes.len();
        // So that a mark at the very end has a whole span.
        bytes.extend(is_last.then_some(0));
        for (bit, mark, checksum) in marks(&bytes) {
            if mark == BLOCK_MARK {
                combined = combined.rotate_left(1) ^ checksum;
            } else if std::mem::take(&mut combined) == checksum {
                last_end = offset + (bit + MARK_BITS).div_ceil(8);
            } else {
                return Ok(false);
            }
        }
        if is_last {
            return Ok(last_end == size);
        }
        offset += bytes.drain(..bytes.len().saturating_sub(SPAN - 1)).len();
    }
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
        ::bzip2::read::BzEncoder::new(&noise[..], ::bzip2::Compression::new(1))
            .read_to_end(&mut stream)
            .unwrap();
        let file = stream.repeat(2);
        assert!(has_all_its_blocks(&file[..]).unwrap());
        assert!(!has_all_its_blocks(&file[..file.len() - 1]).unwrap());

        let marks = marks(&[&file[..], &[0]].concat());
        assert_eq!(marks.len(), 16);
        for (bit, ..) in marks {
            let mut damaged = file.clone();
            damaged[bit / 8 + 2] ^= 1;
            assert!(!has_all_its_blocks(&damaged[..]).unwrap(), "at bit {bit}");
        }
    }
}
