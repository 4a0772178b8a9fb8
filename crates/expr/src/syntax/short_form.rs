//! `--where` is an expression, or one comparison whose right side is a literal with no quotes.

use howdah_record::list::quoted;
use howdah_record::number::Numeral;
use howdah_record::time;
use winnow::Parser;
use winnow::combinator::eof;

use super::items::{source, whole_expression};
use super::tokens::{QUOTES, sign, until};
use super::{Checked, Kind, Mistake, Node, Operator, Sign, Syntax, run};

/// A comparison as it was typed.
struct Comparison<'a> {
    left: &'a str,
    sign: Sign,
    mark: &'a str,
    right: &'a str,
    is_spaced: bool,
}

impl<'a> Comparison<'a> {
    /// `None` unless the text has exactly one sign outside its quotes and brackets.
    fn of(mut text: &'a str) -> Option<Self> {
        let side = || until(0, sign.void());
        let (left, (sign, mark), right, _) =
            (side(), sign.with_taken(), side(), eof).parse_next(&mut text).ok()?;
        let is_spaced = left.ends_with(' ') && right.starts_with(' ');
        Some(Self { left: left.trim(), sign, mark, right: right.trim(), is_spaced })
    }

    /// The other thing that the right side could mean than its own text.
    fn refuse<T>(&self, meaning: &str, spelling: &str) -> Checked<'a, T> {
        let Self { left, mark, right, .. } = self;
        let advice =
            format!("write {spelling} for that, or {left} {mark} {} for the text", quoted(right));
        Err(Mistake::new(right, format!("this could be {meaning}")).advise(advice))
    }

    fn refuse_as_expression<T>(&self, meaning: &str) -> Checked<'a, T> {
        self.refuse(meaning, &format!("({} {} {})", self.left, self.mark, self.right))
    }

    /// Takes the right side for a literal, unless it could as well be something else.
    fn literal(&self, parsed: Option<&Node>) -> Checked<'a, Node<'a>> {
        let (Self { left, right, .. }, is_equal) = (self, self.sign == Sign::EQUAL);
        let is_word =
            !right.trim_start_matches(['-', '+', '.']).starts_with(|c: char| c.is_ascii_digit());
        let kind = match parsed.map(|node| &node.kind) {
            Some(Kind::Quoted) => Kind::Quoted,
            _ if right.eq_ignore_ascii_case("null") || *right == r"\N" => {
                let not = if is_equal { "" } else { "not " };
                return self.refuse("a test for null", &format!("{left} is {not}null"));
            }
            _ if right.len() > 1 && right.starts_with('~') => {
                let (not, pattern) =
                    (if is_equal { "" } else { "!" }, right[1..].trim().trim_matches(QUOTES));
                return self.refuse("a pattern", &format!("{left} {not}~ \"{pattern}\""));
            }
            Some(Kind::Apply(Operator::Arithmetic(_), _) | Kind::Call(..)) => {
                return self.refuse_as_expression("a value to work out");
            }
            _ if self.sign.orders() && !right.is_empty() && is_word => {
                return self.refuse_as_expression("a field");
            }
            _ if self.sign.orders()
                && !right.chars().all(|c| c.is_ascii_digit() || "+-.:/ TZeE".contains(c)) =>
            {
                return self.refuse("a number", "it with nothing but digits and a point");
            }
            _ if self.sign.orders() && !sorts_as_meant(right) => {
                let spelling =
                    format!(r#"to_timestamp({left},"%d/%m/%Y") {} YYYY-MM-DD"#, self.mark);
                return self.refuse("a date", &spelling);
            }
            Some(&Kind::Boolean(truth)) => Kind::Boolean(truth),
            Some(Kind::Name) if self.is_spaced || doubtful_word(right) != *right => Kind::Doubtful,
            _ => Kind::Bare,
        };
        Ok(Node { text: right, kind })
    }
}

pub fn condition(text: &str, syntax: Syntax) -> Checked<'_, Node<'_>> {
    let parsed = run(&mut { text }, whole_expression);
    let Some(short) = Comparison::of(text) else { return parsed.and_then(refuse_bare_words) };
    let right = match &parsed {
        Ok(node) => match first_comparison(node) {
            Some([left, right]) if is_short(node, &short, left, right) => Some(right),
            _ => return parsed.and_then(refuse_bare_words),
        },
        Err(_) if short.right.starts_with(QUOTES) && !is_one_text(short.right) => return parsed,
        Err(_) if short.left.is_empty() || short.left.ends_with('(') || has_connective(&short) => {
            return parsed;
        }
        Err(_) => None,
    };
    let quoted = Node { text: short.right, kind: Kind::Quoted };
    let right = if is_one_text(short.right) { Some(&quoted) } else { right };
    let operands = vec![source(short.left, syntax)?, short.literal(right)?];
    Ok(Node { text, kind: Kind::Apply(Operator::Compare(short.sign), operands) })
}

/// The part of a literal that would mean something else if a field had that name: all of it, or
/// its last word where that could be a test of its own, as in `type=Push and public`.
pub fn doubtful_word(literal: &str) -> &str {
    let mut words = literal.rsplit(' ').filter(|word| !word.is_empty());
    let is_link = |word: &str| ["and", "or", "not"].iter().any(|it| word.eq_ignore_ascii_case(it));
    words.next().filter(|_| words.next().is_some_and(is_link)).unwrap_or(literal)
}

/// A number and an ISO time have their own order. Bytes give the order of `2024/05` and `09:30`,
/// whose largest unit comes first, but not that of `1/5/2024`.
fn sorts_as_meant(literal: &str) -> bool {
    let mut widths = literal.split(|c: char| !c.is_ascii_digit()).map(str::len);
    let leads = widths.next() >= Some(4) || literal.find(':') == Some(2);
    literal.is_empty()
        || Numeral::parse(literal.as_bytes()).is_some()
        || time::instant(literal.as_bytes()).is_some()
        || leads && widths.all(|width| width != 1)
}

fn is_one_text(text: &str) -> bool {
    howdah_record::list::between_quotes(text).is_some()
}

/// Whether text that does not parse was still meant to be several tests.
fn has_connective(short: &Comparison) -> bool {
    let is_connective =
        |word: &str| word.eq_ignore_ascii_case("and") || word.eq_ignore_ascii_case("or");
    let follows_value = short.is_spaced || short.sign.orders();
    short.left.split(' ').any(is_connective)
        || follows_value && short.right.split(' ').any(is_connective)
}

/// The sides of the comparison that a chain of `and` and `or` starts with.
fn first_comparison<'n, 'a>(node: &'n Node<'a>) -> Option<&'n [Node<'a>; 2]> {
    match &node.kind {
        Kind::Apply(Operator::Compare(_), sides) => sides.first_chunk(),
        Kind::Apply(Operator::And | Operator::Or, tests) => first_comparison(&tests[0]),
        _ => None,
    }
}

/// Whether text that reads as an expression is the short form all the same.
fn is_short(whole: &Node, short: &Comparison, left: &Node, right: &Node) -> bool {
    let is_worked_out =
        |node: &Node| matches!(node.kind, Kind::Apply(Operator::Arithmetic(_), _) | Kind::Call(..));
    match (&whole.kind, &left.kind) {
        (_, Kind::Apply(Operator::Arithmetic(_), _) | Kind::Parentheses(_)) => false,
        (Kind::Apply(Operator::Compare(_), _), _) => {
            !(short.is_spaced || short.sign.orders())
                || !is_worked_out(right) && !matches!(right.kind, Kind::Parentheses(_))
        }
        // As in `title=Rock and Roll`.
        _ => right.kind == Kind::Name && count_tests(whole) == 1,
    }
}

/// In a chain of `and` and `or`, the links that are more than a word.
fn count_tests(node: &Node) -> usize {
    match &node.kind {
        Kind::Apply(Operator::And | Operator::Or | Operator::Not, links) => {
            links.iter().map(count_tests).sum()
        }
        Kind::Apply(..) | Kind::Call(..) => 1,
        _ => 0,
    }
}

/// In `type=Push and n>1` the word looks like the short form's literal, and would be a field.
fn refuse_bare_words(node: Node<'_>) -> Checked<'_, Node<'_>> {
    fn check<'a>(node: &Node<'a>) -> Checked<'a, ()> {
        match &node.kind {
            Kind::Apply(Operator::And | Operator::Or | Operator::Not, tests) => {
                tests.iter().try_for_each(check)
            }
            Kind::Apply(Operator::Compare(_), sides) if sides[1].kind == Kind::Name => {
                let tight = Comparison::of(node.text).filter(|comparison| !comparison.is_spaced);
                tight.map_or(Ok(()), |comparison| comparison.refuse_as_expression("a field"))
            }
            _ => Ok(()),
        }
    }
    check(&node).map(|()| node)
}
