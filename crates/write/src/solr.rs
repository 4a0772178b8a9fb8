//! Solr's update messages. Solr trims nothing, so no value is ever indented.

use howdah_json::raw;
use howdah_record::{Error, Result, quote};

use crate::escape;
use crate::node::{texts, utf8};

pub fn write_deletions(default_element: &str, record: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let mut write = |element: &str, value| {
        if !["id", "query"].contains(&element) {
            return Err(Error::data(format!(
                "Solr deletes by id or by query, not by {}",
                quote(element)
            )));
        }
        texts(element, value).try_for_each(|text| match text? {
            text if text.is_empty() => Ok(()),
            text => escape::write_element(element, &text, out),
        })
    };
    if !raw::is_object(record) {
        return write(default_element, record);
    }
    raw::members(record).try_for_each(|(name, value)| write(utf8(&name)?, value))
}

pub fn write_doc(record: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if !raw::is_object(record) {
        return Err(Error::data(
            "a Solr document needs named fields; use --from json, or --from tsv with --columns",
        ));
    }
    out.extend_from_slice(b"<doc>");
    for (name, value) in raw::members(record) {
        for text in texts(utf8(&name)?, value) {
            out.extend_from_slice(b"<field name=\"");
            escape::write(&name, true, out)?;
            out.extend_from_slice(b"\">");
            escape::write(&text?, false, out)?;
            out.extend_from_slice(b"</field>");
        }
    }
    out.extend_from_slice(b"</doc>");
    Ok(())
}
