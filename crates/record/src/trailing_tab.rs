//! Hadoop Streaming adds a tab to each output line that has none, so the output of other
//! people's jobs often has one. Readers drop it wherever it cannot be an empty last cell.

#[inline]
pub fn strip(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\t").unwrap_or(line)
}

#[inline]
pub fn is_present(line: &[u8]) -> bool {
    strip(line).len() < line.len()
}
