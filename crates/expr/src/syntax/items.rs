//! The lists that `-f` and `--explode` take. Outside parentheses, whatever is typed is a name.

use howdah_record::list;
use winnow::Parser;
use winnow::ascii::multispace0;
use winnow::combinator::{alt, eof, opt, peek, separated};

use super::grammar::{call_opening, expression};
use super::tokens::{refuse, until};
use super::{Checked, Kind, Mistake, Node, Parsed, Syntax, run};

pub struct Item<'a> {
    pub name: Option<&'a str>,
    pub source: Node<'a>,
}

pub fn items(mut flag: &str, syntax: Syntax) -> Checked<'_, Vec<Item<'_>>> {
    let typed: Vec<_> =
        run(&mut flag, |input| separated(1.., until(0, ','.void()), ',').parse_next(input))?;
    let item = |(name, text)| Ok(Item { name, source: source(text, syntax)? });
    typed.into_iter().map(list::named).map(item).collect()
}

/// A name, or an expression that starts with a parenthesis or a function.
pub(super) fn source(text: &str, syntax: Syntax) -> Checked<'_, Node<'_>> {
    // JSONPath has its own rules for the white space at its end.
    if syntax == Syntax::Json && text.trim_start().starts_with('$') {
        return Ok(Node { text: text.trim_start(), kind: Kind::Name });
    }
    let (text, name) = (text.trim(), Node { text: text.trim(), kind: Kind::Name });
    if text.is_empty() {
        return Err(Mistake::new(text, "a field with no name").advise("look for a stray comma"));
    } else if peek(alt((call_opening, "("))).parse_next(&mut { text }).is_err() {
        return Ok(name);
    }
    // A column may be called `(a) note`, or `size(mm) at most`.
    let may_be_column = syntax == Syntax::Flat && !text.ends_with(')') && is_balanced(text);
    run(&mut { text }, whole_expression)
        .or_else(|mistake| if may_be_column { Ok(name) } else { Err(mistake) })
}

fn is_balanced(text: &str) -> bool {
    text.matches('(').count() == text.matches(')').count()
}

pub(super) fn whole_expression<'a>(input: &mut &'a str) -> Parsed<Node<'a>> {
    let node = expression(input, 0)?;
    match (multispace0, opt(eof)).parse_next(input)? {
        (_, Some(_)) => Ok(node),
        _ => refuse(input, "expected an operator, such as =, ~, in, is, and or or"),
    }
}
