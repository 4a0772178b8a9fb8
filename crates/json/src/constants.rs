//! `NaN` and `Infinity`, which Python writes and JSON does not have.

const CONSTANTS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

/// The length of the constant that `bytes` starts with.
pub fn len(bytes: &[u8]) -> Option<usize> {
    CONSTANTS.iter().find(|constant| bytes.starts_with(constant)).map(|constant| constant.len())
}

/// Whether more bytes could make these a constant.
pub fn is_unfinished(bytes: &[u8]) -> bool {
    CONSTANTS.iter().any(|constant| constant.len() > bytes.len() && constant.starts_with(bytes))
}
