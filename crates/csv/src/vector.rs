//! The fast path: splits a row that follows RFC 4180, 64 bytes at a time.

use howdah_scan::{STRIDE, Stride};

/// Fills `ends` with where each cell ends, and gives the place of the row's line break.
/// `None` leaves the row to the general path: it has a stray quote or a backslash before a quote,
/// or too few bytes follow it.
#[inline]
pub fn split(
    bytes: &[u8],
    delimiter: u8,
    quote: Option<u8>,
    ends: &mut Vec<usize>,
) -> Option<usize> {
    ends.clear();
    // What the previous stride's last byte says about this one's first.
    let mut was_quoted = 0_u64;
    let mut was_edge = 1_u64;
    let mut was_closing = 0_u64;
    for (number, stride) in bytes.as_chunks::<STRIDE>().0.iter().enumerate() {
        let stride = Stride::load(stride, 0)?;
        let quotes = quote.map_or(0, |quote| stride.bits(|block| block.is(quote)));
        if quotes == 0 && was_quoted != 0 {
            continue;
        }
        let quoted = running_parity(quotes) ^ was_quoted;
        let breaks = stride.bits(|block| block.is(b'\n') | block.is(b'\r')) & !quoted;
        let delimiters = stride.bits(|block| block.is(delimiter)) & !quoted;
        let (opening, closing) = (quotes & quoted, quotes & !quoted);

        // A quote may open only after an edge, and close only before one. Doubled quotes are
        // a closing and an opening one, so each is an edge to the other.
        let edges = delimiters | closing;
        let strays = (opening & !(edges << 1 | was_edge))
            | ((closing << 1 | was_closing) & !(delimiters | breaks | opening));
        let in_row = breaks ^ breaks.wrapping_sub(1);
        let after_backslashes = || {
            stride.bits(|block| block.is(b'\\')) << 1
                | u64::from(bytes[..number * STRIDE].ends_with(b"\\"))
        };
        if strays & in_row != 0
            || (quotes & in_row != 0 && after_backslashes() & quotes & in_row != 0)
        {
            return None;
        }
        let mut cell_ends = (delimiters | breaks) & in_row;
        while cell_ends != 0 {
            ends.push(number * STRIDE + cell_ends.trailing_zeros() as usize);
            cell_ends &= cell_ends - 1;
        }
        if breaks != 0 {
            return ends.last().copied();
        }
        (was_quoted, was_edge, was_closing) =
            ((quoted >> 63).wrapping_neg(), edges >> 63, closing >> 63);
    }
    None
}

/// Bit n of the result is set if an odd number of bits up to n are.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |parity, shift| parity ^ parity << shift)
}
