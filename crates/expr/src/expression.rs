//! The functions that derive a value.

use std::borrow::Cow;

use bstr::ByteSlice;
use howdah_record::{Error, Result, list, quote};
use regex::bytes::Regex;

use crate::value::Value;

pub enum Expression {
    /// By its index in the projection's fields.
    Field(usize),
    Literal(String),
    Split(Box<Expression>, String),
    Find(Box<Expression>, Regex),
    First(Vec<Expression>),
    Concat(Vec<Expression>),
}

/// Gives a path's text its index.
pub type Bind<'a> = dyn FnMut(&str) -> Result<usize> + 'a;

impl Expression {
    pub fn parse(text: &str, bind: &mut Bind) -> Result<Self> {
        let call = text
            .trim()
            .split_once('(')
            .filter(|(name, _)| ["split", "find", "first", "concat"].contains(name));
        let Some((function, rest)) = call else { return bind(text).map(Self::Field) };
        let misuse = |form: &str| Error::usage(format!("{} should look like {form}", quote(text)));
        let inner = rest.strip_suffix(')').ok_or_else(|| misuse(&format!("{function}(…)")))?;
        let arguments: Vec<_> = list::split_at(inner, ',').into_iter().map(str::trim).collect();
        let mut argument = |text: &str| match list::between_quotes(text) {
            Some(_) => Ok(Self::Literal(list::unquote(text))),
            None => Self::parse(text, bind),
        };
        match (function, &arguments[..]) {
            ("split", [text, separator])
                if list::between_quotes(separator).is_some_and(|s| !s.is_empty()) =>
            {
                Ok(Self::Split(argument(text)?.into(), list::unquote(separator)))
            }
            ("split", _) => Err(misuse("split(tags,\"|\")")),
            ("find", [text, pattern]) => {
                // The pattern keeps its backslashes, so that `\d` is typed once.
                let pattern =
                    list::between_quotes(pattern).ok_or_else(|| misuse("find(text,\"regex\")"))?;
                let regex = Regex::new(pattern).map_err(|error| {
                    let explanation = error.to_string();
                    let cause = explanation.lines().last().unwrap_or_default();
                    Error::usage(format!("{} is not a regular expression: {cause}", quote(pattern)))
                })?;
                Ok(Self::Find(argument(text)?.into(), regex))
            }
            ("find", _) => Err(misuse("find(text,\"regex\")")),
            _ => {
                let arguments = arguments.into_iter().map(argument).collect::<Result<_>>()?;
                Ok(if function == "first" {
                    Self::First(arguments)
                } else {
                    Self::Concat(arguments)
                })
            }
        }
    }

    pub fn evaluate<'a>(&'a self, field: &impl Fn(usize) -> Value<'a>) -> Value<'a> {
        let elements = |list: &'a Self| list.evaluate(field).into_elements();
        match self {
            Self::Field(index) => field(*index),
            Self::Literal(text) => Value::Text(text.as_bytes().into()),
            Self::Split(text, separator) => pieces(text.evaluate(field), |text, add| {
                if !text.is_empty() {
                    text.split_str(separator).for_each(add);
                }
            }),
            Self::Find(text, regex) if regex.captures_len() == 1 => {
                pieces(text.evaluate(field), |text, add| {
                    regex.find_iter(text).for_each(|found| add(found.as_bytes()));
                })
            }
            Self::Find(text, regex) => pieces(text.evaluate(field), |text, add| {
                regex
                    .captures_iter(text)
                    .filter_map(|found| found.get(1))
                    .for_each(|group| add(group.as_bytes()));
            }),
            Self::First(choices) => choices
                .iter()
                .flat_map(elements)
                .find(|value| !value.is_null())
                .unwrap_or(Value::Null),
            Self::Concat(parts) => {
                let texts: Vec<_> =
                    parts.iter().filter_map(|part| part.evaluate(field).into_text()).collect();
                Value::Text(texts.concat().into())
            }
        }
    }
}

/// The list of what `cut` finds in a value, or in each of its elements.
fn pieces(value: Value, cut: impl Fn(&[u8], &mut dyn FnMut(&[u8]))) -> Value<'static> {
    if value.is_null() {
        return Value::Null;
    }
    let mut pieces = Vec::new();
    for text in value.into_elements().into_iter().filter_map(Value::into_text) {
        cut(&text, &mut |piece| pieces.push(Value::Text(Cow::Owned(piece.into()))));
    }
    Value::List(pieces)
}
