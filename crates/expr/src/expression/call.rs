//! Works out a function's arguments, as far as it needs them.

use howdah_record::Result;
use howdah_record::decimal::Decimal;

use crate::expression::{Expression, Scope};
use crate::function::{Function, lists, numbers};
use crate::value::Value;

impl Function {
    #[inline(always)]
    pub fn call<'a>(
        &'a self,
        arguments: &'a [Expression],
        scope: &impl Scope<'a>,
    ) -> Result<Value<'a>> {
        let value = |at: usize| arguments.get(at).map_or(Ok(Value::Null), |it| it.evaluate(scope));
        match self {
            Self::If => value(if arguments[0].test(scope)? == Some(true) { 1 } else { 2 }),
            Self::Coalesce | Self::First => self.choose(arguments, scope),
            Self::Concat => {
                let mut joined = Vec::with_capacity(64);
                for part in arguments {
                    joined.extend_from_slice(&part.evaluate(scope)?.text().unwrap_or_default());
                }
                Ok(Value::owned_text(joined))
            }
            Self::List => lists::list(value(0)?),
            Self::Size => Ok(lists::size(value(0)?)),
            Self::Join => Ok(lists::join(value(0)?, &value(1)?)),
            Self::Entries => lists::entries(value(0)?),
            Self::Json => lists::json(value(0)?),
            Self::Split(separator) => lists::split(value(0)?, separator),
            Self::Find(regex) => lists::find(value(0)?, regex),
            _ => {
                let (mut rest, worked_out) = ([&Value::Null; 2], &mut [None, None]);
                for ((argument, place), own) in arguments[1..].iter().zip(&mut rest).zip(worked_out)
                {
                    *place = match argument {
                        // Most are constants, which need no copy.
                        Expression::Constant(constant) => constant,
                        _ => own.insert(argument.evaluate(scope)?),
                    };
                }
                self.of_each(&arguments[0], &rest[..arguments.len() - 1], scope)
            }
        }
    }

    /// What is one element in this record may be several in the next, so a list is mapped.
    #[inline(always)]
    fn of_each<'a>(
        &self,
        subject: &'a Expression,
        rest: &[&Value],
        scope: &impl Scope<'a>,
    ) -> Result<Value<'a>> {
        if rest.iter().any(|value| value.is_null()) {
            return Ok(Value::Null);
        } else if let Some(text) = subject.plain(scope).filter(|_| !self.takes_numbers()) {
            return self.of_text(text.into(), rest);
        } else if matches!(self, Self::Round) && subject.is_arithmetic() {
            let mut number = Decimal::ZERO;
            let is_known = subject.calculate(scope, &mut number)?;
            return if is_known { numbers::round(&number, rest) } else { Ok(Value::Null) };
        }
        let subject = subject.evaluate(scope)?;
        if !subject.is_list() {
            return self.of_one(subject, rest);
        }
        self.of_list(subject, rest)
    }

    fn choose<'a>(&self, choices: &'a [Expression], scope: &impl Scope<'a>) -> Result<Value<'a>> {
        for choice in choices {
            let chosen = match (self, choice, choice.evaluate(scope)?) {
                // `hoist` has already reduced what is held to its first value.
                (Self::Coalesce, _, whole) | (_, Expression::Held(_), whole) => whole,
                (.., list) => list.into_elements().find(|it| !it.is_null()).unwrap_or(Value::Null),
            };
            if !chosen.is_nothing() {
                return Ok(chosen);
            }
        }
        Ok(Value::Null)
    }
}
