//! The four fields of a sitemap's URL, each valid against the protocol's schema or not written.

use bstr::ByteSlice;
use howdah_record::number::Numeral;
use howdah_record::time;
use percent_encoding::percent_encode_byte;

type Check = fn(&str) -> Option<String>;

/// In the schema's order, each with what it must be.
pub const FIELDS: [(&str, Check, &str); 4] = [
    ("loc", location, "an http or https URL of 12 to 2,047 characters with an ASCII host"),
    ("lastmod", date, "a date such as 2024-05-31 or 2024-05-31T12:00:00Z, as to_timestamp() gives"),
    ("changefreq", frequency, "always, hourly, daily, weekly, monthly, yearly or never"),
    ("priority", priority, "a number from 0 to 1"),
];

/// The URL with whatever may not stand in one percent-encoded, and nothing else changed.
pub fn location(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once(':')?;
    let rest = rest.strip_prefix("//")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (host, port) = authority
        .rsplit_once(':')
        .filter(|_| !authority.ends_with(']'))
        .unwrap_or((authority, "80"));
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => {
            !host.is_empty()
                && host
                    .bytes()
                    .all(|it| it.is_ascii_alphanumeric() || matches!(it, b'-' | b'.' | b'_'))
        }
    };
    let is_port = port.parse::<u16>().is_ok() && !port.starts_with('+');
    if !is_host || !is_port || !["http", "https"].iter().any(|it| it.eq_ignore_ascii_case(scheme)) {
        return None;
    }

    let (mut encoded, mut is_in_fragment) = (String::with_capacity(url.len()), false);
    encoded += &url[..url.len() - rest.len()];
    for (at, byte) in rest.bytes().enumerate() {
        let is_safe = match byte {
            b'#' => !std::mem::replace(&mut is_in_fragment, true),
            b'%' => rest
                .as_bytes()
                .get(at + 1..at + 3)
                .is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit)),
            b'"' | b'<' | b'>' | b'\\' | b'^' | b'`' | b'{' | b'|' | b'}' | b'[' | b']' => false,
            _ => byte.is_ascii_graphic(),
        };
        if is_safe { encoded.push(byte.into()) } else { encoded += percent_encode_byte(byte) }
    }
    (12..2048).contains(&encoded.len()).then_some(encoded)
}

fn date(text: &str) -> Option<String> {
    time::instant(text.as_bytes())?;
    let mut text = text.replacen(' ', "T", 1);
    let shape = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "0");
    // The protocol lets the seconds out, but its schema does not.
    if shape(&text).strip_prefix("0000-00-00T00:00").is_some_and(|rest| !rest.starts_with(':')) {
        text.insert_str(16, ":00");
    }
    // The protocol wants a zone with a time, and everywhere in these tools none means UTC.
    if text.get(19..).is_some_and(|rest| !rest.contains(['Z', '+', '-'])) {
        text.push('Z');
    }
    let is_valid = match shape(&text).strip_prefix("0000-00-00")? {
        "" => true,
        time => {
            let zone = time.strip_prefix("T00:00:00")?;
            let zone =
                zone.strip_prefix(".0").map_or(zone, |fraction| fraction.trim_start_matches('0'));
            let is_offset =
                ["+00:00", "-00:00"].contains(&zone) && text[text.len() - 5..] <= *"14:00";
            (is_offset || zone == "Z") && &text[17..19] != "60"
        }
    };
    (is_valid && !text.starts_with("0000")).then_some(text)
}

fn frequency(text: &str) -> Option<String> {
    let words = ["always", "hourly", "daily", "weekly", "monthly", "yearly", "never"];
    Some(text.to_lowercase()).filter(|word| words.contains(&&**word))
}

fn priority(text: &str) -> Option<String> {
    let number = Numeral::parse(text.as_bytes()).filter(|number| number.fraction.len() <= 18)?;
    let is_in_range = !number.negative && number.compare(&Numeral::parse(b"1")?).is_le();
    (is_in_range && text.as_bytes().find_byteset("eE").is_none()).then(|| text.into())
}
