//! Numbers of up to 18 digits, which nearly all are, read and written without a wide integer.

use howdah_scan::Span;

/// The digits and the scale of a number with nothing but a sign, a point and up to 18 digits.
#[inline(always)]
pub fn plain_digits(text: &[u8]) -> Option<(i64, u8)> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    if !(1..=18).contains(&unsigned.len()) {
        return None;
    }
    let (mut digits, mut point) = (0_i64, None);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() && at > 0 => point = Some(at),
            _ => return None,
        }
    }
    let scale = point.map_or(0, |point| unsigned.len() - point - 1) as u8;
    Some((if unsigned.len() < text.len() { -digits } else { digits }, scale))
}

/// [`plain_digits`], with no loop for up to eight bytes and no sign.
#[inline(always)]
pub fn short_digits(text: Span) -> Option<(i64, u8)> {
    const EACH: u64 = u64::MAX / 0xFF;
    let (Some(bytes), len @ 1..=8) = (text.view().first_chunk(), text.len() as u32) else {
        return plain_digits(text.get());
    };
    // Each digit's value in a byte, with the last one highest and zeros before the first.
    let (values, unused) = (u64::from_le_bytes(*bytes) ^ (EACH * 0x30), 64 - 8 * len);
    let (mut word, mut scale) = (values << unused, 0);
    let others = (word | word.wrapping_add(EACH * 0x76)) & (EACH * 0x80);
    if others != 0 {
        let shift = others.trailing_zeros() - 7;
        if !others.is_power_of_two() || (word >> shift) as u8 != b'.' ^ 0x30 || shift == unused {
            return plain_digits(text.get());
        }
        let before = (1 << shift) - 1;
        (word, scale) = (word & !before << 8 | (word & before) << 8, 7 - shift as u8 / 8);
    }
    // Neighbours are joined into pairs of digits, then fours, then all eight.
    word = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    word = word.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    Some(((word.wrapping_mul(10_000 << 32 | 1) >> 32) as i64, scale))
}

/// Most numbers are small. Copying each of their pieces on its own would cost more than making them.
#[inline(always)]
pub fn write_small(digits: i64, places: usize, out: &mut Vec<u8>) {
    const END: usize = 24;
    let (mut text, mut start, mut rest) = ([b'-'; 2 * END], END, digits.unsigned_abs());
    let mut prepend = |byte| {
        start -= 1;
        text[start] = byte;
    };
    for place in 0.. {
        if place == places && places > 0 {
            prepend(b'.');
        }
        prepend(b'0' + (rest % 10) as u8);
        rest /= 10;
        if rest == 0 && place >= places {
            break;
        }
    }
    start -= usize::from(digits < 0);
    let end = out.len() + END - start;
    out.extend_from_slice(&text[start..start + END]);
    out.truncate(end);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_number_is_read_alike_with_a_loop_and_without() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let bytes =
                [0; 12].map(|_| random.choice(*b"00112233445566778899..-/:e\xB0\xFF").unwrap());
            let text = Span::new(&bytes, random.usize(..10));
            assert_eq!(short_digits(text), plain_digits(text.get()), "{:?}", text.get());
        }
    }
}
