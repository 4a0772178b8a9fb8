//! Lines that have some text before their object, as a log's and a Hadoop job's do.

use bstr::ByteSlice;
use howdah_record::{Error, Result, quote};
use howdah_scan::skip_space;

use crate::text;

/// Whether the first line starts with text and goes on to an object.
pub fn is_likely(bytes: &[u8]) -> bool {
    let line = bytes[..bytes.len().min(1000)].lines().next().unwrap_or_default();
    !matches!(line, [b'{', ..] | [b'[', b'{', ..]) && line.contains_str("{\"")
}

/// The line's object, with the text before it as its first member. It is not yet validated.
pub fn as_member(name: &str, line: &[u8], record: &mut Vec<u8>) -> Result<()> {
    let line = line.trim_ascii_end();
    // A key may itself have braces, so the tab after it is the better sign.
    let start = line.find("\t{").map(|tab| tab + 1).or_else(|| line.find_byte(b'{'));
    let absent = || Error::data(format!("--prefix needs an object in each line: {}", quote(line)));
    let (before, object) = line.split_at(start.ok_or_else(absent)?);
    record.clear();
    record.push(b'{');
    text::write_string(name.as_bytes(), record);
    record.push(b':');
    text::write_string(before.strip_suffix(b"\t").unwrap_or(before.trim_ascii_end()), record);
    record.extend((object.get(skip_space(object, 1)) != Some(&b'}')).then_some(b','));
    record.extend_from_slice(&object[1..]);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_before_the_object_becomes_a_member() {
        for (line, expected) in [
            ("17\t{\"a\":1}\t", r#"{"k":"17","a":1}"#),
            ("{x}\t\t{ }", r#"{"k":"{x}\t" }"#),
            ("[09:00] \"GET\" {\"a\":{}}", r#"{"k":"[09:00] \"GET\"","a":{}}"#),
        ] {
            let mut record = Vec::new();
            as_member("k", line.as_bytes(), &mut record).unwrap();
            assert_eq!(record.as_bstr(), expected);
        }
    }
}
