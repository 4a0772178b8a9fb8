//! The rejects file: one JSON object for each record that was skipped.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

#[derive(Serialize)]
struct Reject<'a> {
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u64>,
    reason: &'a str,
    #[serde(flatten)]
    content: Content<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Content<'a> {
    Record(&'a str),
    /// For bytes that a JSON string cannot hold.
    RecordBase64(String),
}

pub fn write(
    out: &mut impl Write,
    file: &str,
    line: Option<u64>,
    offset: Option<u64>,
    reason: &str,
    record: &[u8],
) -> io::Result<()> {
    let content = str::from_utf8(record)
        .map_or_else(|_| Content::RecordBase64(BASE64_STANDARD.encode(record)), Content::Record);
    serde_json::to_writer(&mut *out, &Reject { file, line, offset, reason, content })?;
    out.write_all(b"\n")
}
