//! The functions that derive a value.

use std::borrow::Cow;

use bstr::ByteSlice;
use howdah_record::{Error, FILE_FIELD, Result, list, quote};
use regex::bytes::Regex;

use crate::field::Field;
use crate::value::{MOST_ELEMENTS, Value};

pub enum Expression {
    /// By its index in the projection's fields.
    Field(usize),
    /// A part that has been worked out at a lower level, by its slot.
    Held(usize),
    Literal(String),
    /// The path of the file that is being read.
    File,
    Partition(Box<Expression>, String),
    Split(Box<Expression>, String),
    Find(Box<Expression>, Regex),
    First(Vec<Expression>),
    Concat(Vec<Expression>),
}

/// Gives a path's text its index.
pub type Bind<'a> = dyn FnMut(&str) -> Result<usize> + 'a;

/// Where an expression gets its values.
pub trait Scope<'a> {
    fn field(&self, index: usize) -> Result<Value<'a>>;

    fn held(&self, slot: usize) -> Value<'a>;

    fn file(&self) -> Value<'a>;
}

impl Expression {
    pub fn parse(text: &str, bind: &mut Bind) -> Result<Self> {
        let call = text
            .trim()
            .split_once('(')
            .filter(|(name, _)| ["split", "find", "first", "concat", "partition"].contains(name));
        let Some((function, rest)) = call else {
            let field = Self::Field(bind(text)?);
            return Ok(if text.trim() == FILE_FIELD {
                Self::First(vec![field, Self::File])
            } else {
                field
            });
        };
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
            ("partition", [name]) => {
                Ok(Self::Partition(argument(FILE_FIELD)?.into(), list::unquote(name)))
            }
            ("partition", _) => Err(misuse("partition(\"dt\")")),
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

    fn arguments(&mut self) -> &mut [Self] {
        match self {
            Self::Field(_) | Self::Held(_) | Self::Literal(_) | Self::File => &mut [],
            Self::Split(text, _) | Self::Find(text, _) | Self::Partition(text, _) => {
                std::slice::from_mut(text)
            }
            Self::First(arguments) | Self::Concat(arguments) => arguments,
        }
    }

    /// The highest level of its fields. Nothing in it may have been hoisted yet.
    pub fn level(&mut self, fields: &[Field]) -> usize {
        match self {
            Self::Field(index) => fields[*index].level(),
            _ => self.arguments().iter_mut().map(|own| own.level(fields)).max().unwrap_or(0),
        }
    }

    /// Moves the parts that are settled below the level `used_at` into `held`. Gives its own level.
    pub fn hoist(
        &mut self,
        used_at: usize,
        fields: &[Field],
        held: &mut Vec<(usize, Self)>,
    ) -> usize {
        let (level, takes_one) = (self.level(fields), matches!(self, Self::First(_)));
        for argument in self.arguments() {
            // A held list would be copied for each row, where only its first value is wanted.
            if takes_one && argument.level(fields) < level {
                *argument = Self::First(vec![std::mem::replace(argument, Self::Held(0))]);
            }
            argument.hoist(level, fields, held);
        }
        if level < used_at && !matches!(self, Self::Literal(_)) {
            held.push((level, std::mem::replace(self, Self::Held(held.len()))));
        }
        level
    }

    pub fn evaluate<'a>(&'a self, scope: &impl Scope<'a>) -> Result<Value<'a>> {
        match self {
            Self::Field(index) => scope.field(*index),
            Self::Held(slot) => Ok(scope.held(*slot)),
            Self::Literal(text) => Ok(Value::Text(text.as_bytes().into())),
            Self::File => Ok(scope.file()),
            Self::Partition(path, name) => {
                let path = path.evaluate(scope)?.into_text().unwrap_or_default();
                let value = crate::whence::partition(&path, name);
                Ok(value.map_or(Value::Null, |value| Value::Text(value.into_owned().into())))
            }
            Self::Split(text, separator) => pieces(text.evaluate(scope)?, |text, add| {
                if !text.is_empty() {
                    text.split_str(separator).for_each(add);
                }
            }),
            Self::Find(text, regex) if regex.captures_len() == 1 => {
                pieces(text.evaluate(scope)?, |text, add| {
                    regex.find_iter(text).for_each(|found| add(found.as_bytes()));
                })
            }
            Self::Find(text, regex) => pieces(text.evaluate(scope)?, |text, add| {
                regex
                    .captures_iter(text)
                    .filter_map(|found| found.get(1))
                    .for_each(|group| add(group.as_bytes()));
            }),
            Self::First(choices) => {
                for choice in choices {
                    let first = match (choice, choice.evaluate(scope)?) {
                        // `hoist` has already reduced it to its first value.
                        (Self::Held(_), first) => first,
                        (_, list) => {
                            list.into_elements().find(|it| !it.is_null()).unwrap_or(Value::Null)
                        }
                    };
                    if !first.is_null() {
                        return Ok(first);
                    }
                }
                Ok(Value::Null)
            }
            Self::Concat(parts) => {
                let mut joined = Vec::new();
                for part in parts {
                    joined
                        .extend_from_slice(&part.evaluate(scope)?.into_text().unwrap_or_default());
                }
                Ok(Value::Text(joined.into()))
            }
        }
    }
}

/// The list of what `cut` finds in a value, or in each of its elements.
fn pieces(value: Value, cut: impl Fn(&[u8], &mut dyn FnMut(&[u8]))) -> Result<Value<'static>> {
    if value.is_null() {
        return Ok(Value::Null);
    }
    let mut pieces = Vec::new();
    for text in value.into_elements().filter_map(Value::into_text) {
        cut(&text, &mut |piece| {
            if pieces.len() <= MOST_ELEMENTS {
                pieces.push(Value::Text(Cow::Owned(piece.into())));
            }
        });
    }
    Value::list(pieces)
}
