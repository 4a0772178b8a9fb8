//! The rules of XML 1.0 for characters and names, which quick-xml does not check.

use howdah_record::{Error, Result, quote};

pub fn is_char(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

pub fn forbidden(c: char) -> Error {
    Error::data(format!("the character U+{:04X}, which XML 1.0 forbids", u32::from(c)))
}

#[inline]
pub fn check_chars(text: &str) -> Result<()> {
    // U+FFFE and U+FFFF start with 0xEF. Testing bytes without a branch lets this vectorise.
    let is_suspect = |byte: u8| (byte < b' ') & (byte != b'\n') | (byte == 0xEF);
    if !text.bytes().fold(false, |any, byte| any | is_suspect(byte)) {
        return Ok(());
    }
    text.chars().find(|&c| !is_char(c)).map_or(Ok(()), |c| Err(forbidden(c)))
}

fn is_name_start(c: char) -> bool {
    matches!(c, 'a'..='z' | 'A'..='Z' | '_' | ':' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}'
        | '\u{F8}'..='\u{2FF}' | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{200C}' | '\u{200D}'
        | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}'
        | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}' | '\u{10000}'..='\u{EFFFF}')
}

pub fn is_name_char(c: char) -> bool {
    is_name_start(c)
        || matches!(c, '0'..='9' | '-' | '.' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}' | '\u{2040}')
}

pub fn check_name(name: &str) -> Result<()> {
    if name.starts_with(is_name_start) && name.chars().all(is_name_char) {
        return Ok(());
    }
    Err(Error::data(format!("{} is not an XML name", quote(name))))
}

pub fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | '\r')
}

/// The character of a reference such as `#10` or `#xA`, given what follows the `#`. XML 1.1 lets
/// one stand for a control character.
#[inline]
pub fn numbered_char(number: &[u8], is_xml_1_1: bool) -> Option<char> {
    let (digits, radix) = number.strip_prefix(b"x").map_or((number, 10), |hex| (hex, 16));
    let add = |code: u32, &digit: &u8| {
        code.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?)
    };
    char::from_u32(digits.iter().try_fold(0, add)?)
        .filter(|&c| is_char(c) || (is_xml_1_1 && ('\x01'..' ').contains(&c)))
}
