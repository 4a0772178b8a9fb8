//! The narrowest type that holds every value of a path.

use howdah_record::number::Numeral;
use howdah_record::types::{MOST_PRECISION, Scalar};
use serde::{Deserialize, Serialize};

/// In order of preference. The decimal's size is worked out from the values.
const CANDIDATES: [Scalar; 6] = [
    Scalar::Boolean,
    Scalar::Int,
    Scalar::Decimal(0, 0),
    Scalar::Double,
    Scalar::Date,
    Scalar::Timestamp,
];
const ALL: u8 = (1 << CANDIDATES.len()) - 1;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Typing {
    /// A bit for each of [`CANDIDATES`] that some value does not fit.
    refused: u8,
    has_values: bool,
    /// The most digits before the point, and after it.
    whole: u8,
    scale: u8,
}

impl Typing {
    /// For a partial survey that does not say.
    pub fn unknown() -> Self {
        Self { refused: ALL, ..Self::default() }
    }

    #[inline]
    pub fn is_settled(self) -> bool {
        self.refused == ALL
    }

    /// This is stricter than the types are, so that text only gets one if it plainly has it.
    pub fn note(&mut self, text: &[u8], is_number: bool) {
        if text.is_empty() {
            return;
        }
        let is_tidy = text.trim_ascii() == text
            && (is_number || !text.starts_with(b".") && !text.ends_with(b"."));
        let has_exponent = text.iter().any(|byte| byte | 0x20 == b'e');
        let numeral = Numeral::parse(text)
            .filter(|it| !it.is_code() && text[0] != b'+' && (is_number || !has_exponent));
        let digits = |digits: &[u8]| u8::try_from(digits.len()).unwrap_or(u8::MAX);
        if let Some(Numeral { whole, fraction, .. }) = numeral {
            self.whole = self.whole.max(if whole == b"0" { 0 } else { digits(whole) });
            self.scale = self.scale.max(digits(fraction));
        }
        for (bit, candidate) in CANDIDATES.into_iter().enumerate() {
            let is_plausible = || match candidate {
                Scalar::Boolean => text.len() > 1,
                Scalar::Int => numeral.is_some_and(|it| it.fraction.is_empty()) && !has_exponent,
                Scalar::Double => numeral.is_some(),
                _ => true,
            };
            let fits = || match candidate {
                Scalar::Decimal(..) => numeral.is_some() && !has_exponent,
                _ => is_plausible() && candidate.code(text).is_some(),
            };
            if self.refused >> bit & 1 == 0 && !(is_tidy && fits()) {
                self.refused |= 1 << bit;
            }
        }
        self.has_values = true;
    }

    pub fn merge(&mut self, other: Self) {
        self.refused |= other.refused;
        self.has_values |= other.has_values;
        (self.whole, self.scale) = (self.whole.max(other.whole), self.scale.max(other.scale));
    }

    pub fn narrowest(self) -> Scalar {
        let precision = self.whole.saturating_add(self.scale).max(1);
        let open = CANDIDATES
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| self.has_values && self.refused >> bit & 1 == 0);
        let mut sized = open.filter_map(|(_, candidate)| match candidate {
            Scalar::Decimal(..) => {
                (precision <= MOST_PRECISION).then_some(Scalar::Decimal(precision, self.scale))
            }
            other => Some(other),
        });
        sized.next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_type_is_the_narrowest_that_holds_all_the_values() {
        for (texts, are_numbers, expected) in [
            ("1,,-20", false, "int"),
            ("1,9223372036854775808", true, "decimal(19,0)"),
            ("0.125,12.5", false, "decimal(5,3)"),
            ("1,1e-3", true, "double"),
            ("1,1e3", false, "string"),
            ("1e0,9007199254740993", true, "string"),
            ("10001,01067", false, "string"),
            ("1, 2", false, "string"),
            ("true,FALSE", false, "boolean"),
            ("true,1", false, "string"),
            ("2024-05-01,2024-05-01T10:00Z", false, "timestamp"),
            ("", false, "string"),
        ] {
            let mut all = Typing::default();
            for text in texts.split(',') {
                let mut own = Typing::default();
                own.note(text.as_bytes(), are_numbers);
                all.merge(own);
            }
            assert_eq!(all.narrowest().to_string(), expected, "{texts}");
        }
    }
}
