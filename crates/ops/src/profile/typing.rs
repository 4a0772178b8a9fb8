//! The narrowest type that holds every value of a path.

use bstr::ByteSlice;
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
const BOOLEAN: u8 = 1;
const INT: u8 = 1 << 1;
const DECIMAL: u8 = 1 << 2;
const DOUBLE: u8 = 1 << 3;
const DATE: u8 = 1 << 4;
const TIMESTAMP: u8 = 1 << 5;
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
    /// A bit for each of the ways of writing below that some value had.
    habits: u8,
    /// How many fewer digits than 255 the shortest fraction had.
    shortness: u8,
}

/// From the typed value, nobody could tell how it was written.
const ODD: u8 = 1;
/// Text that ends its fraction with a zero.
const PADDED: u8 = 1 << 1;
const ZONED: u8 = 1 << 2;
const UNZONED: u8 = 1 << 3;
const DAY: u8 = 1 << 4;
/// Text, or more digits than a double shows.
const NO_DOUBLE: u8 = 1 << 5;

impl Typing {
    /// For a partial survey that does not say.
    pub fn unknown() -> Self {
        Self { refused: ALL, has_values: true, ..Self::default() }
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
        self.has_values = true;
        let fitting = match Numeral::parse(text) {
            _ if text.trim_ascii().len() < text.len() => 0,
            Some(numeral) => self.note_number(text, numeral, is_number),
            None => self.note_other(text),
        };
        self.refused |= ALL & !fitting;
    }

    /// Gives the candidates that it fits.
    #[inline]
    fn note_number(&mut self, text: &[u8], numeral: Numeral, is_number: bool) -> u8 {
        let Numeral { whole, fraction, negative, .. } = numeral;
        let plain_len = usize::from(negative)
            + whole.len()
            + fraction.len()
            + usize::from(!fraction.is_empty());
        // That leaves out an exponent, a plus, and a point with no digit after it.
        let is_plain = text.len() == plain_len;
        if numeral.is_code() || whole.is_empty() || !is_plain && !is_number {
            return 0;
        }
        let digits = |digits: &[u8]| u8::try_from(digits.len()).unwrap_or(u8::MAX);
        self.whole = self.whole.max(if whole == b"0" { 0 } else { digits(whole) });
        self.scale = self.scale.max(digits(fraction));
        self.shortness = self.shortness.max(!digits(fraction));
        let is_short = is_plain && text.len() <= 15;
        let is_shown = || {
            Scalar::Double.code(text).is_some_and(|bits| {
                let shown = format!("{:e}", f64::from_bits(bits as u64));
                Numeral::parse(shown.as_bytes())
                    .is_some_and(|shown| shown.compare(&numeral).is_eq())
            })
        };
        let may_be_double = self.refused & DOUBLE == 0;
        let habits = [
            (ODD, negative && whole == b"0" && numeral.significant_digits() == 0),
            (PADDED, !is_number && fraction.ends_with(b"0")),
            (NO_DOUBLE, !is_number || !is_short && may_be_double && !is_shown()),
        ];
        self.habits |= bits(habits);
        bits([
            (
                INT,
                is_plain && fraction.is_empty() && (is_short || Scalar::Int.code(text).is_some()),
            ),
            (DECIMAL, is_plain),
            (DOUBLE, is_short || may_be_double && Scalar::Double.code(text).is_some()),
        ])
    }

    #[inline]
    fn note_other(&mut self, text: &[u8]) -> u8 {
        if matches!(text, b"true" | b"false") {
            return BOOLEAN;
        }
        let fits = |bit: u8| {
            self.refused & bit == 0 && CANDIDATES[bit.ilog2() as usize].code(text).is_some()
        };
        let is_day = fits(DATE);
        let fitting = bits([
            (BOOLEAN, fits(BOOLEAN)),
            (DATE, is_day),
            (TIMESTAMP, is_day || fits(TIMESTAMP)),
        ]);
        let seconds = text
            .get(19..)
            .filter(|_| matches!(text[10..], [b'T' | b' ', _, _, b':', _, _, b':', ..]));
        let zone = seconds.map(|rest| rest.trim_start_with(|c| c == '.' || c.is_ascii_digit()));
        self.habits |= match zone {
            // Spark refuses older days, on which calendars differ.
            None if is_day && text >= &b"1583"[..] => DAY,
            _ if text < &b"1900"[..] => ODD,
            Some(b"Z" | b"+00:00") => ZONED,
            Some(b"") => UNZONED,
            _ => ODD,
        };
        fitting
    }

    pub fn merge(&mut self, other: Self) {
        self.refused |= other.refused;
        self.has_values |= other.has_values;
        (self.habits, self.shortness) =
            (self.habits | other.habits, self.shortness.max(other.shortness));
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

    /// Whether any text was not empty.
    pub fn has_values(self) -> bool {
        self.has_values
    }

    /// The narrowest type, if it also keeps apart what was written differently: `1.10` and `1.1`
    /// in XML, or one instant in two zones.
    pub fn faithful(self) -> Scalar {
        let has = |habits: u8| self.habits & habits != 0;
        let is_faithful = match self.narrowest() {
            Scalar::Double => !has(NO_DOUBLE),
            _ if has(ODD) => false,
            Scalar::Decimal(..) => !has(PADDED) || !self.shortness == self.scale,
            Scalar::Timestamp => !(has(DAY) || has(ZONED) && has(UNZONED)),
            _ => true,
        };
        if is_faithful { self.narrowest() } else { Scalar::String }
    }
}

#[inline(always)]
fn bits<const N: usize>(choices: [(u8, bool); N]) -> u8 {
    choices.into_iter().fold(0, |all, (bit, is_set)| all | (bit * u8::from(is_set)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faithful_type_shows_how_each_value_was_written() {
        for (texts, are_numbers, expected) in [
            ("1.10,2.50", false, "decimal(3,2)"),
            ("1.25,2.5,3", false, "decimal(3,2)"),
            ("1.10,1.1", false, "string"),
            ("1.10,1.1", true, "decimal(3,2)"),
            ("1,-0", true, "string"),
            ("1e-5,0.30000000000000004", true, "double"),
            ("1e-5,0.10000000000000001", true, "string"),
            ("true,FALSE", false, "string"),
            ("1600-01-01,2024-05-01", false, "date"),
            ("0001-01-01,2024-05-01", false, "string"),
            ("2024-05-01T10:00:00Z,2024-05-01 10:00:00.25+00:00", false, "timestamp"),
            ("2024-05-01T10:00:00Z,2024-05-01T10:00:00", false, "string"),
            ("2024-05-01T10:00:00Z,2024-05-01", false, "string"),
            ("2024-05-01T10:00:00+02:00", false, "string"),
        ] {
            assert_eq!(typing(texts, are_numbers).faithful().to_string(), expected, "{texts}");
        }
    }

    fn typing(texts: &str, are_numbers: bool) -> Typing {
        let mut all = Typing::default();
        for text in texts.split(',') {
            let mut own = Typing::default();
            own.note(text.as_bytes(), are_numbers);
            all.merge(own);
        }
        all
    }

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
            assert_eq!(typing(texts, are_numbers).narrowest().to_string(), expected, "{texts}");
        }
    }
}
