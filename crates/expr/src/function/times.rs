//! The functions on times, which they give as ISO 8601 in UTC.

use bstr::ByteSlice;
use howdah_record::{Error, Result, quote, time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;

use crate::compare::not_a_time;
use crate::value::Value;

fn written<'a>(instant: i128) -> Option<Value<'a>> {
    time::civil(instant).map(|civil| Value::owned_text(format!("{civil}Z")))
}

pub fn check_format(format: &str) -> Result<()> {
    let problem = match format_at(0, format) {
        Ok(_) if format.contains('%') => return Ok(()),
        Ok(_) => "it has no %".into(),
        Err(error) => error.to_string(),
    };
    Error::refusal(
        format!("{} is no format of a time: {problem}", quote(format)),
        "it looks like \"%Y-%m-%d %H:%M:%S\"",
    )
}

/// Refuses a format whose reading the parser would partly drop. Of two values for one unit it
/// keeps the last, so `%F %H:%m` would change the month.
pub fn check_format_to_read(format: &str) -> Result<()> {
    check_format(format)?;
    let directives = format.replace("%%", "");
    let letter = |directive: &str| directive.chars().find(char::is_ascii_alphabetic);
    let letters = Vec::from_iter(directives.split('%').skip(1).filter_map(letter));
    let units = [
        ("year", "YyFDC"),
        ("month", "mbBhFDj"),
        ("day", "deFDj"),
        ("hour", "HIklRT"),
        ("minute", "MRT"),
        ("second", "ST"),
    ];
    let count = |spellings: &str| letters.iter().filter(|&&it| spellings.contains(it)).count();
    let refuse = |problem, advice| Error::refusal(format!("{} {problem}", quote(format)), advice);
    if let Some((unit, _)) = units.iter().find(|(_, spellings)| count(spellings) > 1) {
        refuse(&*format!("reads the {unit} twice"), "%m is the month, and %M the minute")
    } else if count("Il") != count("pP") {
        refuse("has half of a 12-hour clock", "write %I with %p, or %H alone")
    } else if count("s") > 0 && letters.len() > 1 {
        refuse("has more than the seconds of %s", "from_unixtime(x) reads their fractions too")
    } else {
        Ok(())
    }
}

/// Two numbers with nothing between them that the text does not spell in full. The parser would
/// read `130` by `%H%M` as 13:00.
fn shortened_pair<'f>(parsed: &BrokenDownTime, text: &[u8], format: &'f str) -> Option<&'f str> {
    let is_number = |letter: &u8| b"YymdjHIMS".contains(letter);
    let is_pair =
        |it: &&str| matches!(it.as_bytes(), [_, a, b'%', b] if is_number(a) && is_number(b));
    let mut pairs =
        format.match_indices('%').filter_map(|(at, _)| format.get(at..at + 4).filter(is_pair));
    pairs.find(|pair| parsed.to_string(pair).is_ok_and(|full| !text.contains_str(full)))
}

pub fn from_unixtime<'a>(value: Value) -> Result<Value<'a>> {
    let Some(seconds) = value.clone().into_number()? else { return Ok(Value::Null) };
    seconds.round(9).and_then(|seconds| written(seconds.whole_at(9)?)).ok_or_else(|| {
        let problem = format!(
            "{} seconds from 1970 is outside the years 0 to 9999",
            quote(value.text().unwrap_or_default())
        );
        Error::data(problem).advise("for milliseconds, write from_unixtime(x / 1000)")
    })
}

pub fn to_timestamp<'a>(text: &[u8], format: &str) -> Result<Value<'a>> {
    if text.trim_ascii().is_empty() {
        return Ok(Value::Null);
    }
    let unfit =
        |why: String| Error::data(format!("{} does not fit {}: {why}", quote(text), quote(format)));
    let parsed = BrokenDownTime::parse(format, text.trim_ascii());
    let parsed = parsed.map_err(|error| unfit(error.to_string()))?;
    // To the parser, the `24` of `01/02/24` is a year of the first century.
    if parsed.year().is_some_and(|year| year < 1000 && !text.contains_str(format!("{year:04}"))) {
        return Err(unfit("%Y needs four digits, and %y reads two".into()));
    } else if let Some(pair) = shortened_pair(&parsed, text, format) {
        return Err(unfit(format!("{pair} needs all its digits")));
    }
    let instant = instant_of(parsed).map_err(|error| unfit(error.to_string()))?;
    written(instant).ok_or_else(|| unfit("it is outside the years 0 to 9999".into()))
}

fn instant_of(mut parsed: BrokenDownTime) -> std::result::Result<i128, jiff::Error> {
    if let Some(timestamp) = parsed.timestamp() {
        return Ok(timestamp.as_nanosecond());
    } else if let Some(zone) = parsed.iana_time_zone().filter(|_| parsed.offset().is_none()) {
        return Err(jiff::Error::from_args(format_args!("{zone} is a name, and not an offset")));
    }
    // A year or a month stands for its first day.
    let week = parsed.iso_week().or(parsed.sunday_based_week()).or(parsed.monday_based_week());
    let has_day = parsed.day().is_some() || parsed.day_of_year().is_some();
    if !has_day && week.is_none() && parsed.weekday().is_none() {
        parsed.set_month(parsed.month().or(Some(1)))?;
        parsed.set_day(Some(1))?;
    }
    Ok(time::since_1970(parsed.to_datetime()?, parsed.offset()))
}

pub fn date_format<'a>(text: &[u8], format: &str) -> Result<Value<'a>> {
    if text.trim_ascii().is_empty() {
        return Ok(Value::Null);
    }
    let instant = time::instant(text).ok_or_else(|| not_a_time(text))?;
    format_at(instant, format)
        .map(Value::owned_text)
        .map_err(|error| Error::data(error.to_string()).about(quote(text)))
}

fn format_at(instant: i128, format: &str) -> std::result::Result<String, jiff::Error> {
    let outside = || jiff::Error::from_args(format_args!("it is outside the years 0 to 9999"));
    let civil = time::civil(instant).ok_or_else(outside)?;
    // The last day of the year 9999 has no zoned time.
    let parts = civil
        .to_zoned(TimeZone::UTC)
        .map_or_else(|_| civil.into(), |zoned| BrokenDownTime::from(&zoned));
    parts.to_string(format)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_into_utc_or_refused() {
        let read = |text: &str, format| {
            Some(to_timestamp(text.as_bytes(), format).ok()?.text()?.to_str_lossy().into_owned())
        };
        for (text, format, expected) in [
            ("10/Oct/2000:13:55:36 -0700", "%d/%b/%Y:%T %z", Some("2000-10-10T20:55:36Z")),
            ("2024-05", "%Y-%m", Some("2024-05-01T00:00:00Z")),
            ("1.5.2024 3:07 PM", "%d.%m.%Y %I:%M %p", Some("2024-05-01T15:07:00Z")),
            ("31/12/9999", "%d/%m/%Y", Some("9999-12-31T00:00:00Z")),
            ("01/01/0001", "%d/%m/%Y", Some("0001-01-01T00:00:00Z")),
            ("01/02/24", "%d/%m/%y", Some("2024-02-01T00:00:00Z")),
            ("01/02/24", "%d/%m/%Y", None),
            ("24-02-01", "%F", None),
            ("31/02/2024", "%d/%m/%Y", None),
            ("31/12/2024 late", "%d/%m/%Y", None),
            ("2024 Europe/Paris", "%Y %Q", None),
            ("2024-366", "%Y-%j", Some("2024-12-31T00:00:00Z")),
            ("2023-366", "%Y-%j", None),
            ("2024-W10-3", "%G-W%V-%u", Some("2024-03-06T00:00:00Z")),
            ("2024-10", "%Y-%U", None),
            ("2024-10", "%Y-%V", None),
            ("2024 Mon", "%Y %a", None),
            ("20240501 0130", "%Y%m%d %H%M", Some("2024-05-01T01:30:00Z")),
            ("20240501 130", "%Y%m%d %H%M", None),
            ("2024111", "%Y%m%d", None),
        ] {
            assert_eq!(read(text, format).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_format_that_would_lose_something_is_refused() {
        for format in ["%F %T%.f%:z", "%-d %B %Y %I:%M %p", "%Y%%Y"] {
            assert_eq!(check_format_to_read(format), Ok(()), "{format}");
        }
        for format in
            ["%Y-%m-%d %H:%m", "%Y-%M-%d %R", "%F %-d", "%C%y", "%F %I:%M", "%F %R %p", "%s%.f"]
        {
            assert!(check_format_to_read(format).is_err(), "{format}");
        }
    }
}
