//! Numbers as they are written.

use std::cmp::Ordering;

/// The parts of a number as written: `-12.50e3`, and also `+1`, `007`, `.5` and `5.`.
#[derive(Clone, Copy)]
pub struct Numeral<'a> {
    pub negative: bool,
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: i32,
}

impl<'a> Numeral<'a> {
    #[inline]
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let digits =
            |text: &'a [u8]| text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
        let (negative, rest) = match text.trim_ascii() {
            [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
            rest => (false, rest),
        };
        let (whole, rest) = digits(rest);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => {
                str::from_utf8(exponent).ok()?.parse::<i16>().ok()?.into()
            }
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self { negative, whole, fraction, exponent })
    }

    /// Whether it has a leading zero, as a postcode has and a quantity does not.
    pub fn is_code(&self) -> bool {
        matches!(self.whole, [b'0', _, ..])
    }

    /// Writes the digits in the form that JSON asks for.
    pub fn write_without_exponent(&self, out: &mut Vec<u8>) {
        if self.negative {
            out.push(b'-');
        }
        let first = self.whole.iter().position(|&digit| digit != b'0');
        out.extend_from_slice(first.map_or(b"0", |first| &self.whole[first..]));
        if !self.fraction.is_empty() {
            out.push(b'.');
            out.extend_from_slice(self.fraction);
        }
    }

    /// Compares values, however many digits they have.
    pub fn compare(&self, other: &Self) -> Ordering {
        let (sign, other_sign) = (self.sign(), other.sign());
        if sign != other_sign || sign == 0 {
            return sign.cmp(&other_sign);
        }
        let len = self.significant().count().max(other.significant().count());
        let padded =
            |numeral: &Self| numeral.significant().chain(std::iter::repeat(b'0')).take(len);
        let by_size =
            self.magnitude().cmp(&other.magnitude()).then_with(|| padded(self).cmp(padded(other)));
        if self.negative { by_size.reverse() } else { by_size }
    }

    /// From the first that is not zero to the last that is not.
    pub fn significant_digits(&self) -> usize {
        self.significant()
            .zip(1..)
            .filter(|(digit, _)| *digit != b'0')
            .last()
            .map_or(0, |(_, count)| count)
    }

    fn significant(&self) -> impl Iterator<Item = u8> + use<'a> {
        self.whole.iter().chain(self.fraction).copied().skip_while(|&digit| digit == b'0')
    }

    fn sign(&self) -> i8 {
        self.significant().next().map_or(0, |_| if self.negative { -1 } else { 1 })
    }

    fn magnitude(&self) -> i64 {
        self.significant().count() as i64 - self.fraction.len() as i64 + i64::from(self.exponent)
    }
}
