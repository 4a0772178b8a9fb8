//! The comma-separated lists that flags take.

/// The characters of `text` that stand outside brackets and quotes, with their offsets.
pub fn outside(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_usize;
    let mut quote = None;
    let mut escaped = false;
    let mut previous = ' ';
    text.char_indices().filter(move |&(_, c)| {
        let was_outside = depth == 0 && quote.is_none();
        match (quote, c) {
            _ if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = (c != open).then_some(open),
            // The mark in `men's` or `5"` opens nothing.
            (None, '"' | '\'') if !previous.is_alphanumeric() => quote = Some(c),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous = c;
        was_outside
    })
}

pub fn split_at(text: &str, separator: char) -> Vec<&str> {
    let mut start = 0;
    let mut items = Vec::new();
    for (at, _) in outside(text).filter(|&(_, c)| c == separator) {
        items.push(&text[start..at]);
        start = at + separator.len_utf8();
    }
    items.push(&text[start..]);
    items
}

/// The items of a flag that may be given several times.
pub fn items(flags: &[String]) -> impl Iterator<Item = &str> {
    flags.iter().flat_map(|flag| split_at(flag, ',')).map(str::trim_start)
}

/// Splits `NAME=SOURCE`, where the name is optional and a plain word.
pub fn named(item: &str) -> (Option<&str>, &str) {
    match item.split_once('=') {
        Some((name, source)) if is_output_name(name.trim()) => {
            (Some(name.trim()), source.trim_start())
        }
        _ => (None, item),
    }
}

/// A word, or what `xmlwrap` makes more of: `@id`, `#text`, `p:name` or `a/b/@c`.
fn is_output_name(text: &str) -> bool {
    let is_step = |step: &str| step.strip_prefix('@').unwrap_or(step).split(':').all(is_word);
    text.split('/').all(|step| step == "#text" || is_step(step))
}

pub fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

/// What stands between the quote marks, if `text` is quoted, with its backslashes.
pub fn between_quotes(text: &str) -> Option<&str> {
    let is_one_string = outside(text).count() == 1;
    ['"', '\'']
        .iter()
        .find_map(|&mark| text.strip_prefix(mark)?.strip_suffix(mark))
        .filter(|_| is_one_string)
}

/// The value of `text` if it is quoted, and otherwise `text` without the spaces round it.
pub fn unquote(text: &str) -> String {
    let text = text.trim();
    let Some(inner) = between_quotes(text) else { return text.into() };
    let mut value = String::new();
    let mut chars = inner.chars();
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            (_, None) => value.push(c),
            (_, Some('t')) => value.push('\t'),
            (_, Some('n')) => value.push('\n'),
            (_, Some('r')) => value.push('\r'),
            (_, Some(mark @ ('"' | '\'' | '\\'))) => value.push(mark),
            (_, Some(other)) => value.extend([c, other]),
        }
    }
    value
}

/// The inverse of [`unquote`].
pub fn quoted(value: &str) -> String {
    let escapes = [('\\', "\\\\"), ('"', "\\\""), ('\t', "\\t"), ('\n', "\\n"), ('\r', "\\r")];
    let text = escapes.iter().fold(value.to_owned(), |text, (c, escape)| text.replace(*c, escape));
    format!("\"{text}\"")
}
