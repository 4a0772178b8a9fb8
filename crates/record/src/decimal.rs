//! Exact decimal arithmetic.

mod small;

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Rem};

use num_bigint::{BigInt, Sign};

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
use small::write_small;
pub use small::{plain_digits, short_digits};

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

    /// For the usual number: see [`plain_digits`].
    #[inline(always)]
    pub fn of_plain(text: &[u8]) -> Option<Self> {
        plain_digits(text).map(|(digits, scale)| Narrow(digits.into(), scale.into()))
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

    #[inline(always)]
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
        Self::within_limit(self.wide_at(scale)? + other.wide_at(scale)?, scale)
    }

    #[inline(always)]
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

    pub fn negated(self) -> Self {
        match self {
            Narrow(digits, scale) if digits != i128::MIN => Narrow(-digits, scale),
            wide => Wide((-wide.digits()).into(), wide.scale()),
        }
    }

    /// The product has the sum of the scales. `None` past [`MOST_DIGITS`].
    #[inline(always)]
    pub fn multiply(&mut self, other: &Self) -> Option<()> {
        let scale = Some(self.scale() + other.scale())
            .filter(|it| it.unsigned_abs() as usize <= MOST_DIGITS)?;
        match (self.small_digits(), other.small_digits()) {
            (Some(one), Some(other)) => *self = Narrow(i128::from(one) * i128::from(other), scale),
            _ => *self = self.wide_product(other, scale)?,
        }
        Some(())
    }

    #[cold]
    fn wide_product(&self, other: &Self, scale: i32) -> Option<Self> {
        Self::within_limit(self.digits() * other.digits(), scale)
    }

    #[inline(always)]
    fn small_digits(&self) -> Option<i64> {
        if let Narrow(digits, _) = *self { digits.try_into().ok() } else { None }
    }

    /// The quotient to at least 18 significant digits, without trailing zeros after the point.
    /// `None` for a divisor of zero, and past [`MOST_DIGITS`].
    pub fn divide(&self, divisor: &Self) -> Option<Self> {
        const ROOMY: u128 = 10_u128.pow(37);
        let scale = self.scale() - divisor.scale();
        let quotient = match (self, divisor) {
            _ if divisor.compare(&Self::ZERO).is_eq() => return None,
            (Narrow(one, _), Narrow(other, _))
                if one.unsigned_abs().max(other.unsigned_abs()) < ROOMY =>
            {
                let (digits, scale) = quotient(one.unsigned_abs(), other.unsigned_abs(), scale);
                Narrow(digits.cast_signed() * one.signum() * other.signum(), scale)
            }
            _ => {
                let [(sign, one), (other_sign, other)] =
                    [self, divisor].map(|it| it.digits().into_parts());
                let (digits, scale) = quotient(one, other, scale);
                Self::within_limit(BigInt::from_biguint(sign * other_sign, digits), scale)?
            }
        };
        (quotient.scale().unsigned_abs() as usize <= 2 * MOST_DIGITS).then_some(quotient)
    }

    /// With exactly so many places, and a half rounded away from zero. `None` past [`MOST_DIGITS`].
    #[inline(always)]
    pub fn round(&self, places: i32) -> Option<Self> {
        let dropped =
            self.scale() - Some(places).filter(|it| it.unsigned_abs() as usize <= MOST_DIGITS)?;
        let (Some(digits), Ok(unneeded @ ..18)) = (self.small_digits(), u32::try_from(dropped - 1))
        else {
            return self.round_wide(places, dropped);
        };
        let tenfold = digits / 10_i64.pow(unneeded);
        Some(Narrow((tenfold / 10 + tenfold % 10 / 5).into(), places))
    }

    #[inline(never)]
    fn round_wide(&self, places: i32, dropped: i32) -> Option<Self> {
        let Ok(unneeded) = u32::try_from(dropped - 1) else {
            let wide = || Self::within_limit(self.wide_at(places)?, places);
            return self.narrow_at(places).map(|digits| Narrow(digits, places)).or_else(wide);
        };
        let tenfold = self.digits() / BigInt::from(10).pow(unneeded.min(2 * MOST_DIGITS as u32));
        Self::within_limit(&tenfold / 10 + tenfold % 10 / 5, places)
    }

    /// The number times 10 to the power of `places`, if that is whole and fits.
    #[inline(always)]
    pub fn whole_at(&self, places: i32) -> Option<i128> {
        if self.scale() <= places && matches!(self, Narrow(..)) {
            return self.narrow_at(places);
        }
        self.round(places).filter(|rounded| rounded.compare(self).is_eq())?.narrow_at(places)
    }

    fn within_limit(digits: BigInt, scale: i32) -> Option<Self> {
        if let Ok(digits) = i128::try_from(&digits) {
            return Some(Narrow(digits, scale));
        }
        let fits = digits.bits() < MOST_BITS || digits.magnitude().to_string().len() <= MOST_DIGITS;
        fits.then(|| Wide(digits.into(), scale))
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let (mut buffer, wide);
        let signed = match self {
            &Narrow(digits, places @ 0..=18) if i64::try_from(digits).is_ok() => {
                return write_small(digits as i64, places as usize, out);
            }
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

/// Long division, in integers of either width. It gives 18 digits, and six more places than `scale`
/// unless that would make more than 37 digits.
fn quotient<N>(size: N, divisor: N, mut scale: i32) -> (N, i32)
where
    N: Clone
        + Ord
        + From<u128>
        + Add<Output = N>
        + Mul<Output = N>
        + Div<Output = N>
        + Rem<Output = N>,
{
    let [zero, two, ten, enough, most] = [0, 2, 10, 10_u128.pow(17), 10_u128.pow(36)].map(N::from);
    let divided = |size: N| (size.clone() / divisor.clone(), size % divisor.clone());
    let ((mut digits, mut rest), least_scale) = (divided(size), scale + 6);
    while rest != zero && digits < *(if scale < least_scale { &most } else { &enough }) {
        let (digit, remainder) = divided(rest * ten.clone());
        (digits, rest, scale) = (digits * ten.clone() + digit, remainder, scale + 1);
    }
    digits = digits + N::from(u128::from(rest * two >= divisor));
    while scale > 0 && digits.clone() % ten.clone() == zero {
        (digits, scale) = (digits / ten.clone(), scale - 1);
    }
    (digits, scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_number_is_written_as_it_was_read() {
        for text in ["0", "-0.05", "10.00", "-9223372036854775808", "-9.223372036854775808"] {
            assert_eq!(shown(&read(text).unwrap()), text);
        }
    }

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
        assert_eq!(
            shown(&sum(&["4e40", "2"]).unwrap().divide(&Decimal::whole(2)).unwrap()),
            format!("2{:040}", 1)
        );
    }

    #[test]
    fn products_quotients_and_roundings_are_alike_at_any_width() {
        for (zeros, scaled) in [(0, ""), (40, "e-40")] {
            let of = |text: &str| read(&format!("{text}{}{scaled}", "0".repeat(zeros))).unwrap();
            let is = |number: Option<Decimal>, text| {
                number.unwrap().compare(&read(text).unwrap()).is_eq()
            };
            let mut product = of("-3");
            assert!(
                is(product.multiply(&of("11")).map(|()| product), "-33")
                    && is(of("-1").divide(&of("-8")), "0.125")
            );
            assert_eq!(shown(&of("-2").divide(&of("3")).unwrap()), "-0.666666666666666667");
            assert_eq!(
                [-1, 2].map(|places| shown(&of("-25").round(places).unwrap())),
                ["-30", "-25.00"]
            );
            assert_eq!((of("25").whole_at(1), of("25").whole_at(-1)), (Some(250), None));
            assert!(of("1").divide(&of("0")).is_none());
        }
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
