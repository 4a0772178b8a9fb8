//! Paths as Hadoop reads them.

/// Hadoop takes these for a pattern in any path that it is given.
pub const GLOB_SIGNS: &str = ",*?[]{}\\";

/// The scheme with the authority, and the path.
pub fn split_uri(uri: &str) -> (&str, &str) {
    let after_scheme = uri.find("://").map_or(0, |scheme| scheme + 3);
    uri.split_at(uri[after_scheme..].find('/').map_or(uri.len(), |slash| after_scheme + slash))
}

/// Hadoop expands globs in every path that it is given, and splits `-input` at commas.
pub fn escape_glob(uri: &str) -> String {
    let (authority, path) = split_uri(uri);
    let escape = |c: char| match c {
        ',' => "{\\,}".into(),
        '\\' | '*' | '?' | '[' | ']' | '{' | '}' => format!("\\{c}"),
        _ => c.to_string(),
    };
    authority.to_owned() + &path.chars().map(escape).collect::<String>()
}
