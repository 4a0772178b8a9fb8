//! The general path: serde_json says whether a value is valid and where it ends.

use howdah_record::{Ahead, Error, Fault, MAX_DEPTH, Recovery, quote};
use serde::de::IgnoredAny;

use crate::constants;
use crate::recover::{Mark, marks};

/// The length of the value that `bytes` starts with, or `None` if more bytes must decide.
pub fn value_len(bytes: &[u8], ahead: Ahead) -> Result<Option<usize>, Box<Fault>> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    let error = values.next().and_then(Result::err);
    let reached = error.as_ref().map_or(values.byte_offset(), |error| offset(bytes, error));
    check_depth(&bytes[..reached])?;

    let may_go_on = reached == bytes.len()
        && matches!(bytes.last(), Some(b'0'..=b'9' | b'a'..=b'z' | b'E' | b'.' | b'+' | b'-'));
    if ahead != Ahead::Nothing
        && (may_go_on || error.as_ref().is_some_and(serde_json::Error::is_eof))
    {
        return Ok(None);
    }
    let Some(error) = error else { return Ok(Some(reached)) };
    let stopped_at = &bytes[reached.saturating_sub(1)..];
    if ahead != Ahead::Nothing && constants::is_unfinished(stopped_at) {
        return Ok(None);
    }
    let (at, problem) = if let Some(len) = constants::len(stopped_at) {
        let constant = quote(&stopped_at[..len]);
        (reached - 1, format!("{constant} is not JSON; --allow-nan reads it as Python writes it"))
    } else if error.is_eof() {
        (0, "the input ends inside a JSON value".into())
    } else {
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
        let at = reached.saturating_sub(1);
        // Only what was parsed is shown, so the message does not depend on what is in view.
        (
            at,
            format!(
                "invalid JSON: {cause} at the end of {}",
                quote(&bytes[at.saturating_sub(24)..reached])
            ),
        )
    };
    Err(Fault::new(Error::data(problem), at, Recovery::Search))
}

fn offset(bytes: &[u8], error: &serde_json::Error) -> usize {
    let line_start = match error.line() {
        0 | 1 => 0,
        line => memchr::memchr_iter(b'\n', bytes).nth(line - 2).map_or(0, |at| at + 1),
    };
    (line_start + error.column()).min(bytes.len())
}

/// serde_json sets no limit on what it only skips.
fn check_depth(bytes: &[u8]) -> Result<(), Box<Fault>> {
    if bytes.len() <= MAX_DEPTH {
        return Ok(());
    }
    match marks(bytes).find(|(_, mark)| matches!(mark, Mark::Open(depth) if *depth > MAX_DEPTH)) {
        Some((at, _)) => Err(Fault::new(Error::too_deep(), at, Recovery::Impossible)),
        None => Ok(()),
    }
}
