//! From the text of a flag to a tree. Only the text decides, and never the data.

mod grammar;
mod hops;
mod items;
mod short_form;
mod tokens;

use std::cmp::Ordering;

pub use hops::{Hop, hops};
use howdah_record::{Error, quote};
pub use items::{Item, items};
pub use short_form::{condition, doubtful_word};
use winnow::ModalResult;
use winnow::error::{ContextError, ErrMode};

/// How deep brackets may nest. Everything that walks the tree recurses.
const MOST_LEVELS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    /// A CSV column's name, in which dots and brackets are just text.
    Flat,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node<'a> {
    /// A slice of the flag, which is how an error finds its place.
    pub text: &'a str,
    pub kind: Kind<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind<'a> {
    Name,
    Quoted,
    /// A number, a time, or the right side of the short form, as it was typed.
    Bare,
    /// Like `Bare`, but so written that it would be a mistake if a field had this name.
    Doubtful,
    Null,
    Boolean(bool),
    Parentheses(Box<Node<'a>>),
    Apply(Operator, Vec<Node<'a>>),
    Call(&'a str, Vec<Node<'a>>),
}

/// Those that chain take any number of operands, so that a long chain is not a deep tree.
#[derive(Clone, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Not,
    IsNull,
    /// The first operand, and then those that it may equal.
    In,
    Compare(Sign),
    Matches,
    Negate,
    /// The signs between the operands, which apply from the left.
    Arithmetic(Vec<char>),
}

/// The orders of two values for which a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sign {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

impl Sign {
    pub const EQUAL: Self = Self { less: false, equal: true, greater: false };

    #[inline]
    pub fn holds(self, order: Ordering) -> bool {
        (self.less & order.is_lt()) | (self.equal & order.is_eq()) | (self.greater & order.is_gt())
    }

    /// Whether it asks which is the greater, and not just whether they differ.
    #[inline]
    pub fn orders(self) -> bool {
        self.less != self.greater
    }
}

/// A mistake in a flag.
#[derive(Debug)]
pub struct Mistake<'a> {
    /// A slice of the flag that starts at the mistake.
    at: &'a str,
    error: Error,
}

pub type Checked<'a, T> = Result<T, Mistake<'a>>;

impl<'a> Mistake<'a> {
    pub fn new(at: &'a str, problem: impl Into<String>) -> Self {
        Self { at, error: Error::usage(problem) }
    }

    /// For `map_err`.
    pub fn at(at: &'a str) -> impl FnOnce(Error) -> Self {
        move |error| Self { at, error }
    }

    pub fn advise(self, advice: impl std::fmt::Display) -> Self {
        Self { error: self.error.advise(advice), ..self }
    }

    /// `text` is the value of the flag.
    pub fn in_flag(self, flag: &str, text: &str) -> Error {
        let offset = self.at.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
        let place = match text.split_at_checked(offset) {
            None => String::new(),
            Some((before, "")) => {
                format!(", at its end (character {})", before.chars().count() + 1)
            }
            Some((before, rest)) => {
                format!(", at character {} ({})", before.chars().count() + 1, quote(rest))
            }
        };
        self.error.about(format!("{flag} {}{place}", quote(text)))
    }
}

/// The context of an error is its whole message.
type Failure = ErrMode<ContextError<&'static str>>;
type Parsed<T> = ModalResult<T, ContextError<&'static str>>;

/// Runs a parser, which leaves the input where it gave up.
fn run<'a, T>(
    input: &mut &'a str,
    parser: impl FnOnce(&mut &'a str) -> Parsed<T>,
) -> Checked<'a, T> {
    parser(input).map_err(|failure| {
        let innermost = failure.into_inner().ok().and_then(|error| error.context().next().copied());
        Mistake::new(input, innermost.unwrap_or("this is not understood"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tree, with brackets round each operation and a mark on each literal.
    fn shown(node: &Node) -> String {
        let all = |nodes: &[Node]| Vec::from_iter(nodes.iter().map(shown)).join(" ");
        match &node.kind {
            Kind::Name => format!("<{}>", node.text),
            Kind::Doubtful => format!("{}?", node.text),
            Kind::Parentheses(inner) => shown(inner),
            Kind::Call(name, arguments) => format!("[{name} {}]", all(arguments)),
            Kind::Apply(Operator::Arithmetic(signs), operands) => {
                format!("[{} {}]", String::from_iter(signs), all(operands))
            }
            Kind::Apply(Operator::Compare(_), operands) => format!("[cmp {}]", all(operands)),
            Kind::Apply(operator, operands) => format!("[{operator:?} {}]", all(operands)),
            _ => node.text.into(),
        }
    }

    fn test(text: &str) -> String {
        let parsed = condition(text, Syntax::Json);
        parsed.map_or_else(|mistake| mistake.in_flag("--where", text).to_string(), |it| shown(&it))
    }

    fn list(text: &str, syntax: Syntax) -> Vec<String> {
        let show =
            |item: &Item| format!("{}:{}", item.name.unwrap_or_default(), shown(&item.source));
        items(text, syntax).unwrap().iter().map(show).collect()
    }

    #[test]
    fn operators_bind_as_in_sql() {
        for (text, expected) in [
            ("a or b AND not c > 1", "[Or <a> [And <b> [Not [cmp <c> 1]]]]"),
            ("a - b-c * -d + -2 > 0", "[cmp [-+ <a> [* <b-c> [Negate <d>]] -2] 0]"),
            ("a not in (1,'x') or b is not null", "[Or [Not [In <a> 1 'x']] [Not [IsNull <b>]]]"),
            ("(Check In >= 2024-05-01 10:00)", "[cmp <Check In> 2024-05-01 10:00]"),
            (r#"(t[k=a b]."x y"~"(")"#, r#"[Matches <t[k=a b]."x y"> "("]"#),
            ("(notes = order)", "[cmp <notes> <order>]"),
        ] {
            assert_eq!(test(text), expected);
        }
    }

    #[test]
    fn the_short_form_has_a_literal_on_its_right() {
        for (text, expected) in [
            ("t=Rock and Roll", "[cmp <t> Rock and Roll?]"),
            ("t=Rock n Roll", "[cmp <t> Rock n Roll]"),
            ("t=men's (old)", "[cmp <t> men's (old)]"),
            ("2 > 5", "[cmp <2> 5]"),
            (r#""a=b"!="#, r#"[cmp <"a=b"> ]"#),
            ("first(a,b) = x", "[cmp [first <a> <b>] x?]"),
            ("a=1 and active", "[And [cmp <a> 1] <active>]"),
            ("total = q * p", "[cmp <total> [* <q> <p>]]"),
        ] {
            assert_eq!(test(text), expected);
        }
    }

    #[test]
    fn what_could_be_meant_otherwise_is_shown_in_both_spellings() {
        for (text, one, other) in [
            ("a>b", "(a > b)", r#"a > "b""#),
            ("o!=NULL", "o is not null", r#"o != "NULL""#),
            ("t=~^P", r#"t ~ "^P""#, r#"t = "~^P""#),
            ("t=A - B", "(t = A - B)", r#"t = "A - B""#),
            ("d>1/1/2024", "to_timestamp(d,", r#"d > "1/1/2024""#),
            ("d<=31.12.2024", "to_timestamp(d,", r#"d <= "31.12.2024""#),
            ("t=Push and n>1", "(t = Push)", r#"t = "Push""#),
        ] {
            assert!(test(text).contains(one) && test(text).contains(other), "{}", test(text));
        }
    }

    #[test]
    fn a_mistake_has_its_place() {
        for (text, place) in [
            ("(a > 1", "at its end (character 7)"),
            ("é > 1 and", "at its end (character 10)"),
            ("a like 'x'", "at character 8"),
            ("(a = 'x)", "at character 6"),
            ("a = 'x' b", "at character 9"),
            ("a is empty", "at character 6"),
        ] {
            assert!(test(text).contains(place), "{}", test(text));
        }
    }

    #[test]
    fn outside_parentheses_a_source_is_a_name_however_odd() {
        assert_eq!(
            list(r#"a + b, n="x,y",5",s=(1 + 2)"#, Syntax::Json),
            [":<a + b>", r#"n:<"x,y">"#, ":<5\">", "s:[+ 1 2]"]
        );
        assert_eq!(
            list("(a) b,size(mm) max,lower(Weight(kg))", Syntax::Flat),
            [":<(a) b>", ":<size(mm) max>", ":[lower <Weight(kg)>]"]
        );
    }

    #[test]
    fn deep_nesting_is_refused() {
        for start in ["(", "lower(", "not ", "- ", "a[", "(a["] {
            let text = start.repeat(100_000);
            assert!(test(&text).contains("limit"), "{start}");
        }
        assert!(test(&["a > 1"; 20_000].join(" or ")).starts_with("[Or"));
    }
}
