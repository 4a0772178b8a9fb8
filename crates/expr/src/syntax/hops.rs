//! Dotted names.

use howdah_record::{MAX_DEPTH, list};
use winnow::Parser;
use winnow::ascii::{dec_int, multispace0};
use winnow::combinator::{alt, delimited, eof, opt, peek, repeat, separated, terminated};
use winnow::token::{one_of, take_while};

use super::tokens::{deeper, quoted, refuse, until};
use super::{Checked, Mistake, Parsed, run};

#[derive(Clone, Debug, PartialEq)]
pub enum Hop {
    Name(String),
    Index(i64),
    Every,
    /// Keeps the elements in which a path gives this text.
    Select(Vec<Hop>, String),
}

pub fn hops(text: &str) -> Checked<'_, Vec<Hop>> {
    let whole = |input: &mut &str| match (path(input, 0, &['.', '['])?, opt(eof).parse_next(input)?)
    {
        (hops, Some(_)) if hops.len() <= MAX_DEPTH => Ok(hops),
        (_, Some(_)) => refuse(input, "more steps than the limit on nesting"),
        _ => refuse(input, "expected a dot"),
    };
    let advice =
        r#"a field looks like a.b, a[0] or a[key=value], and ["a.b"] is a name with punctuation"#;
    run(&mut { text }, whole).map_err(|mistake: Mistake| mistake.advise(advice))
}

/// A name ends at any of `ends`.
fn path(input: &mut &str, level: usize, ends: &'static [char]) -> Parsed<Vec<Hop>> {
    let part = |input: &mut &str| {
        let start = *input;
        let name = until(level, one_of(ends).void()).parse_next(input)?;
        let selector = |input: &mut &str| selector(input, level);
        let selectors: Vec<_> = repeat(0.., selector).parse_next(input)?;
        let is_call = name
            .split_once('(')
            .is_some_and(|(word, rest)| list::is_word(word) && rest.ends_with(')'));
        if is_call || name.is_empty() && selectors.is_empty() {
            *input = start;
            return refuse(
                input,
                if is_call {
                    "no function has this name; --help lists them, in lower case"
                } else {
                    "expected a name"
                },
            );
        }
        let name = (!name.is_empty()).then(|| Hop::Name(list::unquote(name)));
        Ok(Vec::from_iter(name.into_iter().chain(selectors)))
    };
    separated(1.., part, '.').map(|parts: Vec<Vec<_>>| parts.concat()).parse_next(input)
}

fn selector(input: &mut &str, level: usize) -> Parsed<Hop> {
    ('[', multispace0).parse_next(input)?;
    let level = deeper(input, level)?;
    let lone = alt((
        '*'.value(Hop::Every),
        quoted.map(|name| Hop::Name(list::unquote(name))),
        dec_int.map(Hop::Index),
    ));
    if let Some(hop) = opt(terminated(lone, (multispace0, ']'))).parse_next(input)? {
        return Ok(hop);
    }
    let member = path(input, level, &['.', '[', ']', '=', '!', '<', '>'])?;
    let value = delimited(take_while(1.., '='), until(level, ']'.void()), peek(']'));
    match opt(terminated(value, ']')).parse_next(input)? {
        Some(value) => Ok(Hop::Select(member, list::unquote(value))),
        None => refuse(input, "expected = and a value, and then ]"),
    }
}
