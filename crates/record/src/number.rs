//! Exact decimal numbers.

use std::cmp::Ordering;

/// `digits` ÷ 10 to the power of `scale`. It holds 38 digits, and never rounds or wraps.
#[derive(Clone, Copy, Debug)]
pub struct Decimal {
    digits: i128,
    scale: i32,
}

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

    fn significant(&self) -> impl Iterator<Item = u8> + use<'a> {
        self.whole.iter().chain(self.fraction).copied().skip_while(|&digit| digit == b'0')
    }

    fn sign(&self) -> i8 {
        self.significant().next().map_or(0, |_| if self.negative { -1 } else { 1 })
    }

    fn magnitude(&self) -> i64 {
        self.significant().count() as i64 - self.fraction.len() as i64 + i64::from(self.exponent)
    }

    /// `None` past 38 digits.
    #[inline]
    pub fn to_decimal(self) -> Option<Decimal> {
        let mut all = self.whole.iter().chain(self.fraction).map(|digit| digit - b'0');
        let digits = if self.whole.len() + self.fraction.len() <= 18 {
            all.fold(0, |sum, digit| sum * 10 + i64::from(digit)).into()
        } else {
            all.try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit.into()))?
        };
        let scale = i32::try_from(self.fraction.len()).ok()? - self.exponent;
        Some(Decimal { digits: if self.negative { -digits } else { digits }, scale })
    }
}

impl Decimal {
    pub const ZERO: Self = Self::whole(0);

    pub const fn whole(digits: i128) -> Self {
        Self { digits, scale: 0 }
    }

    #[inline]
    fn digits_at(self, scale: i32) -> Option<i128> {
        if scale == self.scale || self.digits == 0 {
            return Some(self.digits);
        }
        self.digits.checked_mul(10_i128.checked_pow(scale.abs_diff(self.scale))?)
    }

    /// The sum, at the larger scale.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Some(Self { digits: self.digits_at(scale)?.checked_add(other.digits_at(scale)?)?, scale })
    }

    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        let scale = self.scale.max(other.scale);
        match (self.digits_at(scale), other.digits_at(scale)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // A number that overflows at the other's scale is the further from zero.
            (None, _) => self.digits.cmp(&0),
            (_, None) => 0.cmp(&other.digits),
        }
    }

    /// The quotient to at least 18 significant digits, without trailing zeros after the point.
    pub fn divide(self, count: u64) -> Self {
        let count = u128::from(count);
        let (mut digits, mut rest) =
            (self.digits.unsigned_abs() / count, self.digits.unsigned_abs() % count);
        let mut scale = self.scale;
        while rest != 0 && digits < 10_u128.pow(if scale < self.scale + 6 { 36 } else { 17 }) {
            (digits, rest) = (digits * 10 + rest * 10 / count, rest * 10 % count);
            scale += 1;
        }
        digits += u128::from(2 * rest >= count);
        while scale > 0 && digits % 10 == 0 {
            (digits, scale) = (digits / 10, scale - 1);
        }
        Self { digits: (digits as i128).wrapping_mul(self.digits.signum()), scale }
    }

    pub fn write(self, out: &mut Vec<u8>) {
        if self.digits < 0 {
            out.push(b'-');
        }
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.digits.unsigned_abs()).as_bytes();
        let places = self.scale.max(0) as usize;
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        if places > 0 {
            out.push(b'.');
            out.resize(out.len() + places - fraction.len(), b'0');
            out.extend_from_slice(fraction);
        } else if self.digits != 0 {
            out.resize(out.len() + self.scale.unsigned_abs() as usize, b'0');
        }
    }
}
