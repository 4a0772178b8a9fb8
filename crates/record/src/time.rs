//! ISO 8601 dates and times.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// Going by the civil calendar also admits 9999-12-31, the usual date for "never".
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// Nanoseconds since 1970 of `YYYY-MM-DD`, with or without a time. No offset means UTC.
pub fn instant(text: &[u8]) -> Option<i128> {
    let text = text.trim_ascii();
    let [b'0'..=b'9', _, _, _, b'-', ..] = text else { return None };
    // XML Schema lets a date have a zone.
    let pieces =
        Pieces::parse(text.strip_suffix(b"Z").filter(|day| day.len() == 10).unwrap_or(text))
            .ok()?;
    // The name of a zone, as in `[Europe/Paris]`, is not looked up.
    if pieces.time_zone_annotation().is_some() && pieces.offset().is_none() {
        return None;
    }
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(since_1970(civil, pieces.to_numeric_offset()))
}

pub fn since_1970(civil: DateTime, offset: Option<Offset>) -> i128 {
    civil.duration_since(EPOCH).as_nanos()
        - i128::from(offset.map_or(0, Offset::seconds)) * 1_000_000_000
}

/// The time in UTC, unless it lies outside the years 0 to 9999.
pub fn civil(instant: i128) -> Option<DateTime> {
    let civil = EPOCH.checked_add(SignedDuration::try_from_nanos_i128(instant)?).ok()?;
    (civil.year() >= 0).then_some(civil)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_instant_is_equal() {
        for text in ["1970-01-02", "1970-01-02Z", "1970-01-02 00:00", "1970-01-01T22:00:00.0-02:00"]
        {
            assert_eq!(instant(text.as_bytes()), Some(86_400_000_000_000), "{text}");
        }
        assert_eq!(
            instant(b"9999-12-31T23:59:59Z").and_then(civil),
            Some(date(9999, 12, 31).at(23, 59, 59, 0))
        );
        assert!(
            ["1970-02-30", "1970-01", "19700102", "1970-01-02T00:00[Europe/Paris]"]
                .iter()
                .all(|text| instant(text.as_bytes()).is_none())
        );
    }
}
