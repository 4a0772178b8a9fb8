//! How org.json 20250517 guesses types, for `--style org-json`.

use howdah_core::number::Numeral;
use howdah_json::text::write_string;

pub const TEXT_KEY: &str = "content";

/// Java's `String.trim`.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

pub fn write_guessed(text: &str, out: &mut Vec<u8>) {
    if let Some(word) =
        ["true", "false", "null"].iter().find(|word| text.eq_ignore_ascii_case(word))
    {
        return out.extend_from_slice(word.as_bytes());
    }
    let Some(mut number) = number(text) else { return write_string(text.as_bytes(), out) };
    if number.exponent == 0 {
        let kept =
            number.fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
        number.fraction = &number.fraction[..kept];
    }
    number.write_without_exponent(out);
    if number.exponent != 0 {
        out.extend_from_slice(format!("E{:+}", number.exponent).as_bytes());
    }
}

fn number(text: &str) -> Option<Numeral<'_>> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        return None;
    }
    if text.contains(['.', 'e', 'E']) || text == "-0" {
        // Java reads `1.5f` and `1.5d` as numbers.
        let text = trim(text);
        return Numeral::parse(text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text).as_bytes());
    }
    let number = Numeral::parse(text.as_bytes()).filter(|_| text == trim(text))?;
    (number.whole.len() == 1 || number.whole[0] != b'0').then_some(number)
}
