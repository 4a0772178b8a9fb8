//! What may stand inside parentheses. Each rule binds more tightly than the one above it.

use howdah_record::number::Numeral;
use howdah_record::time;
use winnow::Parser;
use winnow::ascii::multispace0;
use winnow::combinator::{alt, not, opt, preceded, repeat, separated, terminated};
use winnow::token::{one_of, take_while};

use super::tokens::{QUOTES, deeper, keyword, list_opening, name, quoted, refuse, sign};
use super::{Kind, Node, Operator, Parsed};
use crate::usage::usage;

type Rule = for<'a> fn(&mut &'a str, usize) -> Parsed<Node<'a>>;

/// The node for what has been parsed since `start`.
fn node<'a>(start: &'a str, input: &str, kind: Kind<'a>) -> Node<'a> {
    Node { text: start[..start.len() - input.len()].trim(), kind }
}

pub fn expression<'a>(input: &mut &'a str, level: usize) -> Parsed<Node<'a>> {
    chain(input, level, ("or", Operator::Or), |input, level| {
        chain(input, level, ("and", Operator::And), negation)
    })
}

fn chain<'a>(
    input: &mut &'a str,
    level: usize,
    (word, operator): (&'static str, Operator),
    operand: Rule,
) -> Parsed<Node<'a>> {
    let (start, operand) = (*input, |input: &mut &'a str| operand(input, level));
    let mut operands: Vec<_> = separated(1.., operand, keyword(word)).parse_next(input)?;
    Ok(if operands.len() == 1 {
        operands.remove(0)
    } else {
        node(start, input, Kind::Apply(operator, operands))
    })
}

fn negation<'a>(input: &mut &'a str, level: usize) -> Parsed<Node<'a>> {
    let start = *input;
    if opt(keyword("not")).parse_next(input)?.is_none() {
        return test(input, level);
    }
    let level = deeper(input, level)?;
    let operand = negation(input, level)?;
    Ok(node(start, input, Kind::Apply(Operator::Not, vec![operand])))
}

fn test<'a>(input: &mut &'a str, level: usize) -> Parsed<Node<'a>> {
    let start = *input;
    let mut operands = vec![sum(input, level)?];
    let pattern = alt(("~".value(false), "!~".value(true))).map(|not| (Operator::Matches, not));
    let comparison = sign.map(|sign| (Operator::Compare(sign), false));
    let mark = preceded(multispace0, alt((comparison, pattern)));
    let is =
        preceded(keyword("is"), opt(keyword("not"))).map(|not| (Operator::IsNull, not.is_some()));
    let list = list_opening.map(|not| (Operator::In, not));
    let Some((operator, is_negated)) = opt(alt((mark, is, list))).parse_next(input)? else {
        return Ok(operands.remove(0));
    };
    match operator {
        Operator::IsNull if opt(keyword("null")).parse_next(input)?.is_none() => {
            *input = input.trim_start();
            return refuse(input, "expected null");
        }
        Operator::IsNull => {}
        Operator::In => operands.extend(arguments(input, level)?),
        _ => operands.push(sum(input, level)?),
    }
    let test = node(start, input, Kind::Apply(operator, operands));
    Ok(if is_negated { node(start, input, Kind::Apply(Operator::Not, vec![test])) } else { test })
}

fn sum<'a>(input: &mut &'a str, level: usize) -> Parsed<Node<'a>> {
    arithmetic(input, level, ['+', '-'], |input, level| {
        arithmetic(input, level, ['*', '/'], operand)
    })
}

fn arithmetic<'a>(
    input: &mut &'a str,
    level: usize,
    signs: [char; 2],
    operand: Rule,
) -> Parsed<Node<'a>> {
    let (start, first) = (*input, operand(input, level)?);
    let next = (preceded(multispace0, one_of(signs)), |input: &mut &'a str| operand(input, level));
    let (signs, later): (Vec<_>, Vec<_>) =
        repeat::<_, _, Vec<_>, _, _>(0.., next).parse_next(input)?.into_iter().unzip();
    if signs.is_empty() {
        return Ok(first);
    }
    let operands = [first].into_iter().chain(later).collect();
    Ok(node(start, input, Kind::Apply(Operator::Arithmetic(signs), operands)))
}

/// What follows an opening parenthesis, with the closing one.
fn arguments<'a>(input: &mut &'a str, level: usize) -> Parsed<Vec<Node<'a>>> {
    let level = deeper(input, level)?;
    let argument = |input: &mut &'a str| {
        terminated(|input: &mut &'a str| expression(input, level), multispace0).parse_next(input)
    };
    let all = separated(1.., argument, ',').parse_next(input)?;
    match opt(')').parse_next(input)? {
        Some(_) => Ok(all),
        None => refuse(input, "expected an operator, a comma or a closing parenthesis"),
    }
}

/// The name of a function, and its parenthesis.
pub fn call_opening<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let word = take_while(1.., |c: char| c.is_ascii_alphanumeric() || c == '_');
    terminated(word.verify(|word: &str| usage(word).is_some()), '(').parse_next(input)
}

fn operand<'a>(input: &mut &'a str, level: usize) -> Parsed<Node<'a>> {
    *input = input.trim_start();
    let start = *input;
    let minus = ('-', not(one_of(|c: char| c.is_ascii_digit() || c == '.')));
    let kind = if opt('(').parse_next(input)?.is_some() {
        let mut inner = arguments(input, level)?;
        if inner.len() > 1 {
            *input = start;
            return refuse(input, "a list in parentheses must follow in");
        }
        Kind::Parentheses(inner.remove(0).into())
    } else if let Some(function) = opt(call_opening).parse_next(input)? {
        Kind::Call(function, arguments(input, level)?)
    } else if opt(minus).parse_next(input)?.is_some() {
        let level = deeper(input, level)?;
        Kind::Apply(Operator::Negate, vec![operand(input, level)?])
    } else if opt(terminated(quoted, not(one_of(['.', '['])))).parse_next(input)?.is_some() {
        Kind::Quoted
    } else if input.starts_with(QUOTES) && opt(quoted).parse_next(&mut { start })?.is_none() {
        return refuse(input, "this quote is never closed");
    } else {
        match name(input, level)? {
            "" | "+" | "*" | "/" => {
                *input = start;
                return refuse(input, "expected a field, a number, text in quotes or a function");
            }
            word => word_kind(word),
        }
    };
    Ok(node(start, input, kind))
}

fn word_kind(word: &str) -> Kind<'_> {
    let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
    match word.as_bytes() {
        _ if is("null") => Kind::Null,
        _ if is("true") || is("false") => Kind::Boolean(is("true")),
        word if Numeral::parse(word).is_some() || time::instant(word).is_some() => Kind::Bare,
        _ => Kind::Name,
    }
}
