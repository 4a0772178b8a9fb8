//! How org.json 20250517 trims text, guesses types and nests arrays, for `--style org-json`.

use howdah_json::text::write_string;
use howdah_record::number::Numeral;

pub const TEXT_KEY: &str = "content";
const WORDS: [&str; 3] = ["true", "false", "null"];

/// Java's `String.trim`.
fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// org.json skips Java's wider white space before a run of text, but not after it.
pub fn trim_run(text: &str) -> &str {
    let is_skipped =
        |c: char| c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}');
    trim(text.trim_start_matches(is_skipped))
}

/// False only for a text that [`write_guessed`] leaves a string.
#[inline]
pub fn may_be_guessed(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9' | b'-', ..])
        || WORDS.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn write_guessed(text: &str, out: &mut Vec<u8>) {
    if let Some(word) = WORDS.iter().find(|word| text.eq_ignore_ascii_case(word)) {
        out.extend_from_slice(word.as_bytes());
    } else if write_number(text, out).is_none() {
        write_string(text.as_bytes(), out);
    }
}

fn write_number(text: &str, out: &mut Vec<u8>) -> Option<()> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        return None;
    }
    if text.contains(['.', 'e', 'E']) || text == "-0" {
        return write_big_decimal(text, out).or_else(|| write_double(text, out));
    }
    if text.strip_prefix('-').unwrap_or(text).starts_with('0') && text != "0" {
        return None;
    }
    write_big_decimal(text, out)
}

/// Java's `BigDecimal`, which keeps every digit and allows no padding.
fn write_big_decimal(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i32 = exponent.parse().ok()?;
    let mut number = Numeral::parse(digits.as_bytes()).filter(|_| digits == trim(digits))?;
    if exponent == 0 {
        let kept =
            number.fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
        number.fraction = &number.fraction[..kept];
    }
    number.write_without_exponent(out);
    if exponent != 0 {
        out.extend_from_slice(format!("E{exponent:+}").as_bytes());
    }
    Some(())
}

/// Java's `Double`, which rounds, and also reads `1.5f`, `1.5d` and a padded number.
fn write_double(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let text = trim(text);
    let number: f64 = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text).parse().ok()?;
    write_big_decimal(&number.is_finite().then(|| format!("{number:?}"))?, out)
}

/// org.json keeps a key's values in an array, so a lone value that is one gets another round it.
pub fn nest_if_array(value_start: usize, out: &mut Vec<u8>) {
    if out[value_start] == b'[' {
        out.insert(value_start, b'[');
        out.push(b']');
    }
}
