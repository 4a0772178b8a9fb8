//! Exact decimal arithmetic.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};

use crate::number::Numeral;

/// Enough for the sum of any doubles, which span about 650 digits.
pub const MOST_DIGITS: usize = 1000;
/// 10 to the power of [`MOST_DIGITS`] needs this many.
const MOST_BITS: u64 = 3322;

/// Its digits ÷ 10 to the power of its scale. It never rounds or wraps.
#[derive(Clone, Debug)]
pub enum Decimal {
    Narrow(i128, i32),
    /// Only for what does not fit the other.
    Wide(Box<BigInt>, i32),
}

use Decimal::{Narrow, Wide};

impl Decimal {
    pub const ZERO: Self = Self::whole(0);

    pub const fn whole(digits: i128) -> Self {
        Narrow(digits, 0)
    }

    /// `None` past [`MOST_DIGITS`].
    #[inline]
    pub fn of(numeral: Numeral) -> Option<Self> {
        let Numeral { negative, whole, fraction, exponent } = numeral;
        let all = whole.iter().chain(fraction).map(|digit| digit - b'0');
        let scale = i32::try_from(fraction.len()).ok()? - exponent;
        if whole.len() + fraction.len() > 18 {
            return Self::of_many(negative, all, scale);
        }
        let digits = all.fold(0, |sum, digit| sum * 10 + i64::from(digit));
        Some(Narrow(if negative { -digits } else { digits }.into(), scale))
    }

    fn of_many(negative: bool, all: impl Iterator<Item = u8> + Clone, scale: i32) -> Option<Self> {
        let add = |sum: i128, digit: u8| sum.checked_mul(10)?.checked_add(digit.into());
        if let Some(digits) = all.clone().try_fold(0, add) {
            return Some(Narrow(if negative { -digits } else { digits }, scale));
        }
        let all: Vec<_> = all.skip_while(|&digit| digit == 0).take(MOST_DIGITS + 1).collect();
        let sign = if negative { Sign::Minus } else { Sign::Plus };
        let digits = BigInt::from_radix_be(sign, &all, 10).filter(|_| all.len() <= MOST_DIGITS);
        Some(Wide(digits?.into(), scale))
    }

    #[inline]
    fn scale(&self) -> i32 {
        let (Narrow(_, scale) | Wide(_, scale)) = self;
        *scale
    }

    #[inline]
    fn narrow_at(&self, scale: i32) -> Option<i128> {
        match *self {
            Narrow(digits, own) if own == scale || digits == 0 => Some(digits),
            Narrow(digits, own) => digits.checked_mul(10_i128.checked_pow(scale.abs_diff(own))?),
            Wide(..) => None,
        }
    }

    fn digits(&self) -> BigInt {
        match self {
            Narrow(digits, _) => BigInt::from(*digits),
            Wide(digits, _) => (**digits).clone(),
        }
    }

    fn wide_at(&self, scale: i32) -> Option<BigInt> {
        let (digits, shift) = (self.digits(), scale.abs_diff(self.scale()));
        if digits.sign() == Sign::NoSign {
            return Some(digits);
        }
        (shift as usize <= MOST_DIGITS).then(|| digits * BigInt::from(10).pow(shift))
    }

    /// Adds at the larger scale. `None` past [`MOST_DIGITS`].
    #[inline]
    pub fn add(&mut self, other: &Self) -> Option<()> {
        let scale = self.scale().max(other.scale());
        match (|| self.narrow_at(scale)?.checked_add(other.narrow_at(scale)?))() {
            Some(sum) => *self = Narrow(sum, scale),
            None => *self = self.wide_sum(other, scale)?,
        }
        Some(())
    }

    #[cold]
    fn wide_sum(&self, other: &Self, scale: i32) -> Option<Self> {
        let sum = self.wide_at(scale)? + other.wide_at(scale)?;
        let fits = sum.bits() < MOST_BITS || sum.magnitude().to_string().len() <= MOST_DIGITS;
        fits.then(|| Wide(sum.into(), scale))
    }

    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        let scale = self.scale().max(other.scale());
        if let (Some(left), Some(right)) = (self.narrow_at(scale), other.narrow_at(scale)) {
            return left.cmp(&right);
        }
        match (self.wide_at(scale), other.wide_at(scale)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // A number that is too long at the other's scale is the further from zero.
            (None, _) => self.digits().sign().cmp(&Sign::NoSign),
            (_, None) => Sign::NoSign.cmp(&other.digits().sign()),
        }
    }

    /// The quotient to at least 18 significant digits, without trailing zeros after the point.
    pub fn divide(&self, count: u64) -> Self {
        let (sign, size) = self.digits().into_parts();
        let (mut digits, mut scale) = (&size / count, self.scale());
        let mut rest = u128::try_from(size % count).expect("a remainder is below its divisor");
        let count = u128::from(count);
        let is_below = |digits: &BigUint, power| {
            u128::try_from(digits).is_ok_and(|digits| digits < 10_u128.pow(power))
        };
        while rest != 0 && is_below(&digits, if scale < self.scale() + 6 { 36 } else { 17 }) {
            (digits, rest) = (digits * 10_u8 + rest * 10 / count, rest * 10 % count);
            scale += 1;
        }
        digits += u8::from(2 * rest >= count);
        while scale > 0 && &digits % 10_u8 == BigUint::ZERO {
            (digits, scale) = (digits / 10_u8, scale - 1);
        }
        Wide(BigInt::from_biguint(sign, digits).into(), scale)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let (mut buffer, wide);
        let signed = match self {
            Narrow(digits, _) => {
                buffer = itoa::Buffer::new();
                buffer.format(*digits)
            }
            Wide(digits, _) => {
                wide = digits.to_string();
                &wide
            }
        };
        let (sign, digits) = signed.as_bytes().split_at(signed.starts_with('-').into());
        let places = self.scale().max(0) as usize;
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        out.extend_from_slice(sign);
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        if places > 0 {
            out.push(b'.');
            out.resize(out.len() + places - fraction.len(), b'0');
            out.extend_from_slice(fraction);
        } else if digits != b"0" {
            out.resize(out.len() + self.scale().unsigned_abs() as usize, b'0');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<Decimal> {
        Decimal::of(Numeral::parse(text.as_bytes())?)
    }

    fn shown(number: &Decimal) -> String {
        let mut text = Vec::new();
        number.write(&mut text);
        String::from_utf8(text).unwrap()
    }

    fn sum(terms: &[&str]) -> Option<Decimal> {
        terms.iter().try_fold(Decimal::ZERO, |mut sum, term| sum.add(&read(term)?).map(|()| sum))
    }

    #[test]
    fn a_sum_goes_past_128_bits_and_comes_back() {
        let nines = "9".repeat(40);
        assert_eq!(shown(&sum(&[&nines, "1"]).unwrap()), format!("1{}", "0".repeat(40)));
        assert_eq!(shown(&sum(&["1e40", "-0.5", "-1e40"]).unwrap()), "-0.5");
        assert_eq!(shown(&sum(&["4e40", "2"]).unwrap().divide(2)), format!("2{:040}", 1));
    }

    #[test]
    fn the_extremes_of_a_double_fit_and_more_does_not() {
        assert!(sum(&["1.7976931348623157e308", "4.9406564584124654e-324"]).is_some());
        assert!(sum(&[&"9".repeat(MOST_DIGITS)]).is_some());
        assert!(sum(&[&"9".repeat(MOST_DIGITS), "1"]).is_none());
        assert!(sum(&["1e600", "1e-600"]).is_none());
    }

    #[test]
    fn numbers_of_any_size_compare_by_value() {
        let rising = ["-1e5000", "-1e50", "-1e-50", "0", "1e-5000", "1", &"9".repeat(50), "1e50"];
        for (place, one) in rising.iter().enumerate() {
            for (other_place, other) in rising.iter().enumerate() {
                let order = read(one).unwrap().compare(&read(other).unwrap());
                assert_eq!(order, place.cmp(&other_place), "{one} {other}");
            }
        }
    }
}
