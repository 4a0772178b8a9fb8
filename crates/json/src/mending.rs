//! `--allow-nan`: makes valid JSON of a value that has Python's constants.

use howdah_record::{Ahead, Fault};

use crate::{constants, extent, vector};

/// The value that `bytes` starts with, with its constants made strings, and its length as it was
/// written. `None` if more bytes must decide.
pub fn as_strings(bytes: &[u8], ahead: Ahead) -> Result<Option<(Vec<u8>, usize)>, Box<Fault>> {
    // The value's end is unknown until it parses, so ever longer starts of the bytes are tried.
    let mut reach = 1 << 10;
    loop {
        let is_all = reach >= bytes.len();
        let (mut copy, quoted_at) = quote_all(&bytes[..reach.min(bytes.len())]);
        let as_written = |at: usize| at - 2 * quoted_at.partition_point(|&end| end <= at);
        match extent::value_len(&copy, if is_all { ahead } else { Ahead::More }) {
            Ok(Some(len)) => {
                copy.truncate(len);
                return Ok(Some((copy, as_written(len))));
            }
            Ok(None) if is_all => return Ok(None),
            Ok(None) => reach *= 2,
            Err(fault) => {
                return Err(Fault::new(fault.error, as_written(fault.at), fault.recovery));
            }
        }
    }
}

/// Also gives where each new string ends.
fn quote_all(mut rest: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut copy, mut ends) = (Vec::with_capacity(rest.len()), Vec::new());
    while let Some(&first) = rest.first() {
        let constant =
            if matches!(first, b'N' | b'I' | b'-') { constants::len(rest) } else { None };
        let other = || if first == b'"' { vector::skip(rest, 0).unwrap_or(rest.len()) } else { 1 };
        let (token, after) = rest.split_at(constant.unwrap_or_else(other));
        let mark = constant.map(|_| b'"');
        copy.extend(mark);
        copy.extend_from_slice(token);
        copy.extend(mark);
        ends.extend(mark.map(|_| copy.len()));
        rest = after;
    }
    (copy, ends)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_outside_strings_become_strings() {
        let mended = as_strings(br#"["NaN",NaN,-Infinity,-1] NaN"#, Ahead::More).unwrap();
        assert_eq!(mended, Some((br#"["NaN","NaN","-Infinity",-1]"#.into(), 24)));
        assert_eq!(as_strings(b"[NaN,-Inf", Ahead::More).unwrap(), None);
        assert!(as_strings(b"[NaN,NaNs]", Ahead::More).is_err());
    }
}
