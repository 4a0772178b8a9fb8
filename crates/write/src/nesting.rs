//! Turns names such as `Addr/City` and `price/@currency` into objects inside each other.

use std::borrow::Cow;

use bstr::ByteSlice;
use howdah_json::{Outline, raw, text};
use howdah_record::{Error, MAX_DEPTH, MOST_COLUMNS, Result, quote};
use indexmap::IndexMap;

type Member<'a> = (Cow<'a, [u8]>, &'a [u8]);

/// Writes the same value with no slash in any name. Names that start alike share an element, which
/// stands where the first of them did, and is left out if all their values are null.
pub fn nest(value: &[u8], json: &mut Vec<u8>) -> Result<()> {
    write_value(&Outline::of(value), value, 0, json)
}

/// Stops just past the limit.
fn members_of<'a>(outline: &Outline, object: &'a [u8]) -> impl Iterator<Item = Member<'a>> {
    outline.members(object).take(MOST_COLUMNS + 1)
}

fn write_value(outline: &Outline, value: &[u8], depth: usize, json: &mut Vec<u8>) -> Result<()> {
    if raw::is_object(value) {
        return write_object(outline, members_of(outline, value).collect(), depth + 1, json);
    } else if !raw::is_array(value) {
        json.extend_from_slice(value);
        return Ok(());
    }
    json.push(b'[');
    for (index, element) in outline.elements(value).enumerate() {
        json.extend((index > 0).then_some(b','));
        write_value(outline, element, depth + 1, json)?;
    }
    json.push(b']');
    Ok(())
}

fn write_object(
    outline: &Outline,
    members: Vec<Member>,
    depth: usize,
    json: &mut Vec<u8>,
) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::too_deep());
    } else if members.len() > MOST_COLUMNS {
        return Err(Error::usage(format!("a record past the limit of {MOST_COLUMNS} names")));
    }
    let mut groups = IndexMap::<&[u8], Vec<Member>, foldhash::fast::RandomState>::default();
    members
        .iter()
        .filter_map(|(name, _)| name.split_once_str("/"))
        .for_each(|(first, _)| _ = groups.entry(first).or_default());
    for (name, value) in members.iter().filter(|(_, value)| !raw::is_null(value)) {
        let (first, rest) =
            name.split_once_str("/").map_or((&**name, None), |(first, rest)| (first, Some(rest)));
        match (groups.get_mut(first), rest) {
            (None, _) => {}
            (Some(group), Some(rest)) => group.push((rest.into(), value)),
            (Some(group), None) if raw::is_object(value) => {
                group.extend(members_of(outline, value))
            }
            (Some(_), None) if raw::is_array(value) => {
                return Err(Error::data(format!(
                    "{} is a list, so no name with a slash can lead into it",
                    quote(first)
                )));
            }
            (Some(group), None) => group.push((b"#text"[..].into(), value)),
        }
    }
    json.push(b'{');
    for (name, value) in &members {
        let first = name.split_once_str("/").map_or(&**name, |(first, _)| first);
        let group = groups.get_mut(first).map(std::mem::take);
        if group.as_ref().is_none_or(|group| !group.is_empty()) {
            json.extend((json.last() != Some(&b'{')).then_some(b','));
            text::write_string(first, json);
            json.push(b':');
            match group {
                Some(group) => write_object(outline, group, depth + 1, json)?,
                None => write_value(outline, value, depth, json)?,
            }
        }
    }
    json.push(b'}');
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_that_start_alike_share_an_element() {
        let mut json = Vec::new();
        let flat =
            br#"{"a/b/c":1,"x":[{"p/q":2}],"a/b/@k":3,"n/o":null,"t":"v","t/@u":4,"a":{"d":5}}"#;
        super::nest(flat, &mut json).unwrap();
        let expected =
            r##"{"a":{"b":{"c":1,"@k":3},"d":5},"x":[{"p":{"q":2}}],"t":{"#text":"v","@u":4}}"##;
        assert_eq!(str::from_utf8(&json), Ok(expected));
        assert!(super::nest(br#"{"a":[1],"a/@k":2}"#, &mut json).is_err());
    }
}
