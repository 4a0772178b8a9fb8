//! The words of the grammar.

use winnow::Parser;
use winnow::ascii::{Caseless, multispace0, multispace1};
use winnow::combinator::{alt, cut_err, eof, fail, not, opt, peek, preceded, repeat};
use winnow::token::{any, none_of, one_of, take_while};

use super::{Failure, MOST_LEVELS, Parsed, Sign};

pub const QUOTES: [char; 2] = ['"', '\''];

/// Gives up here, with this message.
pub fn refuse<T>(input: &mut &str, problem: &'static str) -> Parsed<T> {
    cut_err(fail.context(problem)).parse_next(input)
}

/// The level inside one more bracket.
pub fn deeper(input: &mut &str, level: usize) -> Parsed<usize> {
    if level < MOST_LEVELS {
        Ok(level + 1)
    } else {
        refuse(input, "nested past the limit of 64 levels")
    }
}

/// Text in quotes, with them.
pub fn quoted<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let whole = |input: &mut &'a str| {
        let mark = one_of(QUOTES).parse_next(input)?;
        let character = alt((preceded('\\', any), none_of([mark, '\\'])));
        (repeat::<_, _, (), _, _>(0.., character), mark).void().parse_next(input)
    };
    whole.take().parse_next(input)
}

/// A little of a name: some letters, text in quotes, all of a bracket, or any other character.
fn piece(input: &mut &str, level: usize) -> Parsed<()> {
    let bracket = |input: &mut &str| {
        one_of(['(', '[']).parse_next(input)?;
        let level = deeper(input, level)?;
        (until(level, one_of([')', ']']).void()), opt(any)).void().parse_next(input)
    };
    // The mark in `men's` or `5"` opens nothing.
    let letters = (take_while(1.., char::is_alphanumeric), opt(one_of(QUOTES)));
    alt((letters.void(), quoted.void(), bracket, any.void())).parse_next(input)
}

/// The text up to where `end` matches outside quotes and brackets.
pub fn until<'a>(
    level: usize,
    end: impl Parser<&'a str, (), Failure>,
) -> impl Parser<&'a str, &'a str, Failure> {
    let piece = move |input: &mut &'a str| piece(input, level);
    repeat::<_, _, (), _, _>(0.., preceded(not(end), piece)).take()
}

/// A word in any letter case, which no more of a name follows.
pub fn keyword<'a>(word: &'static str) -> impl Parser<&'a str, (), Failure> {
    let boundary =
        alt((eof.void(), one_of(|c: char| c.is_whitespace() || "(),\"'".contains(c)).void()));
    (multispace0, Caseless(word), peek(boundary)).void()
}

pub fn sign(input: &mut &str) -> Parsed<Sign> {
    let of = |mark: &str| Sign {
        less: mark.contains(['<', '!']),
        equal: mark.contains('=') && mark != "!=",
        greater: mark.contains(['>', '!']),
    };
    alt(("!=", "<>", "<=", ">=", "==", "=", "<", ">")).map(of).parse_next(input)
}

/// `in (` or `not in (`. Gives whether it has the `not`.
pub fn list_opening(input: &mut &str) -> Parsed<bool> {
    let opening = (opt(keyword("not")), keyword("in"), multispace0, '(');
    opening.map(|(not, ..)| not.is_some()).parse_next(input)
}

/// A name inside parentheses. It may hold spaces, and a sign that has none round it.
pub fn name<'a>(input: &mut &'a str, level: usize) -> Parsed<&'a str> {
    let mark = alt((eof.void(), one_of([',', ')', '~']).void(), "!~".void(), sign.void()));
    let arithmetic = (one_of(['+', '-', '*', '/']), alt((multispace1, "(", ")", eof))).void();
    let words = alt((keyword("and"), keyword("or"), keyword("is"), list_opening.void()));
    let spaced = (multispace1, alt((arithmetic, words, one_of(QUOTES).void())));
    until(level, alt((preceded(multispace0, mark), spaced.void()))).parse_next(input)
}
