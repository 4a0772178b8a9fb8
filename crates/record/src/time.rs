//! ISO 8601 dates and times.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// Nanoseconds since 1970 of `YYYY-MM-DD`, with or without a time. No offset means UTC.
pub fn instant(text: &[u8]) -> Option<i128> {
    let text = str::from_utf8(text.trim_ascii()).ok().filter(|text| text.find('-') == Some(4))?;
    if let Ok(timestamp) = text.parse::<Timestamp>() {
        return Some(timestamp.as_nanosecond());
    }
    // Going by the civil calendar also admits 9999-12-31, the usual date for "never".
    let epoch = Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH);
    let civil: DateTime = text.trim_end_matches('Z').parse().ok()?;
    Some(civil.duration_since(epoch).as_nanos())
}
