//! Finding a column by its name or number.

use crate::{Error, Result, quote};

/// How people vary a name without meaning another: letter case, and spaces round it.
pub fn loose(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The index of a column that is given as a number from 1.
pub fn number(column: &str) -> Option<usize> {
    column.parse::<usize>().ok()?.checked_sub(1).filter(|_| !column.starts_with(['0', '+']))
}

/// Whether `column` is one of the names, or the number of one.
pub fn has(column: &str, names: &[String]) -> bool {
    let wanted = loose(column);
    names.iter().any(|name| loose(name) == wanted)
        || number(column).is_some_and(|it| it < names.len())
}

/// The index of `column`. An exact name comes first, then a loose one, then a number.
pub fn find(column: &str, names: Option<&[String]>) -> Result<usize> {
    let Some(names) = names else {
        return number(column).ok_or_else(|| {
            Error::usage(format!(
                "the columns have no names, so {} is unknown; give --columns a,b,c or \
                 --has-header, or use a number from 1",
                quote(column)
            ))
        });
    };
    let matching = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&index| test(&names[index])).collect()
    };
    let mut found = matching(&|name| name == column);
    if found.is_empty() {
        let wanted = loose(column);
        found = matching(&|name| loose(name) == wanted);
    }
    match found[..] {
        [index] => Ok(index),
        [] => number(column)
            .filter(|&index| index < names.len())
            .ok_or_else(|| unknown(column, names)),
        [first, second, ..] => Err(Error::usage(format!(
            "{} names both column {} and column {}; use the number",
            quote(column),
            first + 1,
            second + 1
        ))),
    }
}

fn unknown(column: &str, names: &[String]) -> Error {
    let guess = closest(column, names).map(|name| format!(" (did you mean {}?)", quote(name)));
    Error::usage(format!(
        "no column {}{}; the columns are {}",
        quote(column),
        guess.unwrap_or_default(),
        some_of(names)
    ))
}

/// The name that `wrong` was probably meant to be.
pub fn closest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a String>) -> Option<&'a String> {
    let wrong = loose(wrong);
    let likeness = |name: &str| {
        let name = loose(name);
        let last = |path: &str| path.rsplit(['.', '@']).next().map(str::to_owned);
        let whole = strsim::normalized_damerau_levenshtein(&wrong, &name);
        if last(&wrong) == last(&name) { 0.7 + 0.3 * whole } else { whole }
    };
    let short_names = names.into_iter().filter(|name| name.len() <= 200);
    let scored = short_names.map(|name| (likeness(name), name)).filter(|(score, _)| *score >= 0.6);
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Names for a message, cut short if there are many.
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(30).map(quote).collect();
    shown.join(", ") + if names.next().is_some() { ", …" } else { "" }
}
