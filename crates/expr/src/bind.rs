//! From a syntax tree to an expression over numbered fields.

use std::rc::Rc;

use howdah_record::list::{between_quotes, quoted, unquote};
use howdah_record::number::Numeral;
use howdah_record::{Error, FILE_FIELD, columns, quote, time};
use regex::bytes::Regex;

use crate::expression::{Expression, Operation};
use crate::field::{Field, Role};
use crate::function::{self, Function};
use crate::path::Path;
use crate::syntax::{Checked, Hop, Kind, Mistake, Node, Operator, Syntax, doubtful_word};
use crate::usage::usage;
use crate::value::{Literal, Value, decimal};
use crate::whence::Partition;

/// A lone word is a field in every argument of these, even if it is a number or `null`.
const OF_FIELDS: [&str; 4] = ["split", "find", "first", "concat"];

/// Gathers fields, and knows which paths lead into an exploded list.
pub struct Binder {
    pub syntax: Syntax,
    pub fields: Vec<Field>,
    /// What each list's element is called, and the field that the list is, unless it is derived.
    pub lists: Vec<(Path, Option<usize>)>,
    /// Of the fields that are added next.
    pub role: Role,
    pub partitions: Vec<Rc<Partition>>,
}

impl Binder {
    pub fn new(syntax: Syntax) -> Self {
        let (fields, lists, partitions) = Default::default();
        Self { syntax, fields, lists, role: Role::List, partitions }
    }

    /// `key` says which of the record's own keys it is, where those are the columns.
    pub fn add(&mut self, path: Path, key: Option<usize>) -> Expression {
        let mut lists = self.lists.iter().enumerate().rev();
        let within = lists.find_map(|(index, (list, _))| Some((path.within(list)?, index)));
        let (path, list) = within.map_or((path, None), |(path, index)| (path, Some(index)));
        let outer = match list.map(|list| self.lists[list].1) {
            None => key.is_none().then(Vec::new),
            Some(source) => source.map(|source| self.fields[source].names.clone()),
        };
        if let Some(list) = list.filter(|_| path.hops == [Hop::Name("#index".into())]) {
            return Expression::Index(list);
        }
        // Only a record that has come down a pipe has this as a member.
        let is_file = key.is_none() && path.text == FILE_FIELD;
        let role = if is_file { Role::Aside } else { self.role };
        self.fields.push(Field::new(path, list, key, role, outer));
        let field = Expression::Field(self.fields.len() - 1);
        if is_file {
            Expression::call(Function::Coalesce, vec![field, Expression::File])
        } else {
            field
        }
    }

    /// Even in CSV, a dot after the name of an exploded element leads into it.
    pub fn path<'a>(&self, text: &'a str) -> Checked<'a, Path> {
        let leads_in = |(element, _): &(Path, _)| {
            text.strip_prefix(&element.text).is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        Path::parse(text, if self.lists.iter().any(leads_in) { Syntax::Json } else { self.syntax })
    }

    fn field<'a>(&mut self, text: &'a str) -> Checked<'a, Expression> {
        Ok(self.add(self.path(text)?, None))
    }

    pub fn bind<'a>(&mut self, node: &Node<'a>) -> Checked<'a, Expression> {
        Ok(match &node.kind {
            Kind::Name => self.field(node.text)?,
            Kind::Quoted => text(unquote(node.text), false),
            Kind::Bare | Kind::Doubtful => bare(node.text)?,
            Kind::Null => Expression::Constant(Value::Null),
            Kind::Boolean(truth) => Expression::Constant(Value::from_truth(Some(*truth))),
            Kind::Parentheses(inner) => self.bind(inner)?,
            Kind::Call(name, arguments) => self.call(node, name, arguments)?,
            Kind::Apply(operator, operands) => self.apply(operator, operands)?,
        })
    }

    /// Like [`bind`](Self::bind), for what must be true or false.
    pub fn bind_test<'a>(&mut self, node: &Node<'a>) -> Checked<'a, Expression> {
        match node.kind {
            Kind::Quoted
            | Kind::Bare
            | Kind::Apply(Operator::Arithmetic(_) | Operator::Negate, _) => {
                Err(Mistake::new(node.text, "this is a value, where a test is needed")
                    .advise(r#"write each test in full, as in a = "x" or a = "y""#))
            }
            _ => self.bind(node),
        }
    }

    fn apply<'a>(&mut self, operator: &Operator, operands: &[Node<'a>]) -> Checked<'a, Expression> {
        let bind = match operator {
            Operator::And | Operator::Or | Operator::Not => Self::bind_test,
            _ => Self::bind,
        };
        let mut bound =
            operands.iter().map(|node| bind(self, node)).collect::<Checked<Vec<_>>>()?;
        let is_test = matches!(
            operator,
            Operator::Compare(_) | Operator::In | Operator::IsNull | Operator::Matches
        );
        if is_test && bound.iter().all(Expression::is_literal) {
            self.refuse_column_number(&operands[0])?;
        }
        match (operator, operands) {
            (Operator::Matches, [_, pattern]) => {
                bound.truncate(1);
                return Ok(Expression::Apply(Operation::Matches(regex(pattern)?), bound));
            }
            (Operator::Compare(_), [_, null] | [null, _]) if null.kind == Kind::Null => {
                return Err(Mistake::new(null.text, "nothing compares with null")
                    .advise("write x is null, or x is not null"));
            }
            (_, [_, word]) if word.kind == Kind::Doubtful => {
                let literal = bound.remove(1);
                bound.push(self.unless_a_field(word.text, literal));
            }
            _ => {}
        }
        Ok(Expression::Apply(Operation::Operator(operator.clone()), bound))
    }

    /// For a number that is of no use where it stands, and so was meant as a column.
    fn refuse_column_number<'a>(&self, node: &Node<'a>) -> Checked<'a, ()> {
        if self.syntax == Syntax::Flat && columns::number(node.text).is_some() {
            let advice = format!("write [{}] for that column", node.text);
            return Err(Mistake::new(node.text, "here this is a number").advise(advice));
        }
        Ok(())
    }

    fn unless_a_field(&mut self, text: &str, literal: Expression) -> Expression {
        let word = doubtful_word(text);
        let Ok(path) = self.path(word) else { return literal };
        let role = std::mem::replace(&mut self.role, Role::Aside);
        let field = self.add(path, None);
        self.role = role;
        let meant = match word == text {
            true => "put the comparison in parentheses for the field",
            false => "put quotes round the value if that is a second test",
        };
        let advice = format!("{meant}, or write {} for the text", quoted(text));
        let which = if word == text { "which".into() } else { format!("and {}", quote(word)) };
        let error =
            Error::usage(format!("--where compares with {}, {which} is also a field", quote(text)));
        Expression::Apply(Operation::Unless(error.advise(advice)), vec![field, literal])
    }

    fn call<'a>(
        &mut self,
        call: &Node<'a>,
        name: &str,
        arguments: &[Node<'a>],
    ) -> Checked<'a, Expression> {
        let usage = usage(name).unwrap_or_default();
        let misuse = || Mistake::new(call.text, format!("this should look like {usage}"));
        let most = usage.replace("\",\"", "").split(',').count();
        let counts = match name {
            _ if usage.contains('…') => 1..=usize::MAX,
            "substr" | "round" | "if" => most - 1..=most,
            _ => most..=most,
        };
        let (values, last) = match arguments {
            _ if !counts.contains(&arguments.len()) => return Err(misuse()),
            [values @ .., last] if usage.ends_with("\")") => {
                (values, Some(last).filter(|it| it.kind == Kind::Quoted).ok_or_else(misuse)?)
            }
            _ => (arguments, call),
        };
        let function = function(name, last)?.ok_or_else(misuse)?;
        let mut bound = Vec::new();
        for (place, value) in values.iter().enumerate() {
            let is_word = matches!(value.kind, Kind::Bare | Kind::Null | Kind::Boolean(_));
            let is_subject = place == 0 && !["if", "coalesce"].contains(&name);
            let is_column =
                is_subject && self.syntax == Syntax::Flat && columns::number(value.text).is_some();
            if name == "coalesce" && place + 1 < values.len() {
                self.refuse_column_number(value)?;
            }
            bound.push(match name {
                _ if is_word && OF_FIELDS.contains(&name) || is_column => self.field(value.text)?,
                "if" if place == 0 => self.bind_test(value)?,
                _ => self.bind(value)?,
            });
        }
        if let Function::Partition(partition) = &function {
            self.partitions.push(partition.clone());
            bound.push(self.add(Path::key(FILE_FIELD), None));
        }
        Ok(Expression::call(function, bound))
    }
}

/// `last` is the quoted last argument, of those that have one. `None` if that will not do.
fn function<'a>(name: &str, last: &Node<'a>) -> Checked<'a, Option<Function>> {
    let text = unquote(last.text);
    let format = |check: fn(&str) -> howdah_record::Result<()>| {
        check(&text).map(|()| text.clone()).map_err(Mistake::at(last.text))
    };
    Ok(Some(match name {
        "lower" => Function::Lower,
        "upper" => Function::Upper,
        "trim" => Function::Trim,
        "substr" => Function::Substr,
        "replace" => Function::Replace,
        "unbase64" => Function::Unbase64,
        "concat" => Function::Concat,
        "split" if !text.is_empty() => Function::Split(text),
        "find" => Function::Find(regex(last)?),
        "list" => Function::List,
        "size" => Function::Size,
        "join" => Function::Join,
        "entries" => Function::Entries,
        "json" => Function::Json,
        "round" => Function::Round,
        "number" if text == "." || text == "," => Function::Number(text.as_bytes()[0]),
        "from_unixtime" => Function::FromUnixtime,
        "to_timestamp" => Function::ToTimestamp(format(function::check_format_to_read)?),
        "date_format" => Function::DateFormat(format(function::check_format)?),
        "if" => Function::If,
        "coalesce" => Function::Coalesce,
        "first" => Function::First,
        "partition" => Function::Partition(Partition::new(text).into()),
        _ => return Ok(None),
    }))
}

fn text(text: String, has_form: bool) -> Expression {
    Expression::Text(Literal { instant: time::instant(text.as_bytes()), text, has_form })
}

fn bare(typed: &str) -> Checked<'_, Expression> {
    let is_code = Numeral::parse(typed.as_bytes()).is_some_and(|numeral| numeral.is_code());
    let number = decimal(typed.as_bytes()).map_err(Mistake::at(typed))?.filter(|_| !is_code);
    Ok(match number {
        Some(number) => Expression::Constant(Value::Number(number)),
        None => text(typed.into(), !is_code && typed.starts_with(|c: char| c.is_ascii_digit())),
    })
}

/// The pattern keeps its backslashes, so that `\d` is typed once.
fn regex<'a>(node: &Node<'a>) -> Checked<'a, Regex> {
    let pattern = between_quotes(node.text)
        .ok_or_else(|| Mistake::new(node.text, "a pattern goes in quotes"))?;
    Regex::new(pattern).map_err(|error| {
        let explanation = error.to_string();
        let cause = explanation.lines().last().unwrap_or_default();
        Mistake::new(node.text, format!("{} is not a regular expression: {cause}", quote(pattern)))
    })
}
