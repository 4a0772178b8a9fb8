//! The rejects file: one JSON object for each record that was skipped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::Value;

use crate::source::Origin;
use crate::{Error, Result};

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

/// Writes the line in one call, since several stages may share the file.
pub(crate) fn write(
    out: &mut impl Write,
    origin: &Origin,
    error: &Error,
    record: &[u8],
) -> io::Result<()> {
    let content = str::from_utf8(record)
        .map_or_else(|_| Content::RecordBase64(BASE64_STANDARD.encode(record)), Content::Record);
    let (file, line) = (&origin.input.0, origin.line.map(u64::from));
    let reject = Reject { file, line, offset: origin.offset, reason: &error.reason(), content };
    out.write_all((serde_json::to_string(&reject)? + "\n").as_bytes())
}

/// Replaces only earlier rejects: in `--rejects *.json` the shell puts a file of data there.
pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<BufWriter<File>> {
    let identity = |path: &Path| {
        path.metadata().ok().filter(|found| found.is_file()).map(|found| (found.dev(), found.ino()))
    };
    let mut read =
        inputs.iter().map(PathBuf::as_path).chain([Path::new("/dev/stdin")]).filter_map(identity);
    if identity(path).is_some_and(|rejects| read.any(|input| input == rejects)) {
        return Err(Error::usage(format!(
            "--rejects {} would overwrite the input",
            path.display()
        )));
    }
    let mut first_line = Vec::new();
    // A path such as /dev/stderr names a stream, even where that leads to a file.
    if path.is_file() && !path.starts_with("/dev") {
        File::open(path)
            .and_then(|file| BufReader::new(file.take(1 << 30)).read_until(b'\n', &mut first_line))
            .map_err(Error::io(path.display()))?;
    }
    let is_reject = |line: Value| {
        let has = |key: &str| line[key].is_string();
        has("file") && has("reason") && (has("record") || has("record_base64"))
    };
    if first_line.is_empty() || serde_json::from_slice(&first_line).is_ok_and(is_reject) {
        return File::create(path).map(BufWriter::new).map_err(Error::io(path.display()));
    }
    let problem = format!("--rejects {} would overwrite a file of other data", path.display());
    Err(Error::usage(problem).advise("name a new file"))
}
