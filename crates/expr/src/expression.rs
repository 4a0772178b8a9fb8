//! A bound expression, and its evaluation.

mod call;

use howdah_record::decimal::Decimal;
use howdah_record::{Error, Result};
use regex::bytes::Regex;

use crate::compare::{Truth, compare, connect, of_any};
use crate::field::Field;
use crate::function::Function;
use crate::syntax::{Operator, Sign};
use crate::value::{Literal, Value, too_many_digits};

pub enum Expression {
    /// By its index in the projection's fields.
    Field(usize),
    /// A part that has been worked out at a lower level, by its slot.
    Held(usize),
    /// The place of the current element in this exploded list.
    Index(usize),
    /// The path of the file that is being read.
    File,
    Text(Literal),
    /// A number, a boolean or null.
    Constant(Value<'static>),
    Apply(Operation, Vec<Expression>),
}

pub enum Operation {
    Operator(Operator),
    Matches(Regex),
    Call(Function),
    /// Gives its second operand, or this error if the first has a value.
    Unless(Error),
}

/// Where an expression gets its values.
pub trait Scope<'a> {
    fn field(&self, index: usize) -> Result<Value<'a>>;

    /// A field's text, if it is one value that is not null and lies ready. Most are, and passing
    /// that along is several times faster than passing a [`Value`].
    fn plain(&self, index: usize) -> Option<&'a [u8]>;

    /// A fault in a part counts only if a row needs that part.
    fn held(&self, slot: usize) -> Result<Value<'a>>;

    fn index(&self, list: usize) -> Value<'a>;

    fn file(&self) -> Value<'a>;
}

impl Expression {
    pub fn call(function: Function, arguments: Vec<Self>) -> Self {
        Self::Apply(Operation::Call(function), arguments)
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Constant(_))
    }

    /// The highest level of its fields. Nothing in it may have been hoisted yet.
    pub fn level(&self, fields: &[Field]) -> usize {
        match self {
            Self::Field(index) => fields[*index].level(),
            Self::Index(list) => list + 1,
            Self::Apply(_, operands) => {
                operands.iter().map(|own| own.level(fields)).max().unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// Moves the parts that are settled below the level `used_at` into `held`. Gives its own level.
    pub fn hoist(
        &mut self,
        used_at: usize,
        fields: &[Field],
        held: &mut Vec<(usize, Self)>,
    ) -> usize {
        let level = self.level(fields);
        if let Self::Apply(operation, operands) = self {
            for operand in operands {
                // A held list would be copied for each row, where only its first value is wanted.
                if matches!(operation, Operation::Call(Function::First))
                    && operand.level(fields) < level
                {
                    *operand =
                        Self::call(Function::First, vec![std::mem::replace(operand, Self::File)]);
                }
                operand.hoist(level, fields, held);
            }
        }
        if level < used_at && !self.is_literal() {
            held.push((level, std::mem::replace(self, Self::Held(held.len()))));
        }
        level
    }

    #[inline]
    pub fn evaluate<'a>(&'a self, scope: &impl Scope<'a>) -> Result<Value<'a>> {
        match self {
            Self::Field(index) => scope.field(*index),
            Self::Held(slot) => scope.held(*slot),
            Self::Index(list) => Ok(scope.index(*list)),
            Self::File => Ok(scope.file()),
            Self::Text(literal) => Ok(Value::Literal(literal)),
            Self::Constant(value) => Ok(value.clone()),
            Self::Apply(operation, operands) => self.apply(operation, operands, scope),
        }
    }

    #[inline(always)]
    pub fn plain<'a>(&self, scope: &impl Scope<'a>) -> Option<&'a [u8]> {
        if let Self::Field(index) = self { scope.plain(*index) } else { None }
    }

    /// Leaves its value in `number`, or gives false for null. Handing a number back from each step
    /// would cost more than the arithmetic.
    #[inline(always)]
    fn read_number<'a>(&'a self, scope: &impl Scope<'a>, number: &mut Decimal) -> Result<bool> {
        match self.plain(scope).and_then(Decimal::of_plain) {
            Some(plain) => *number = plain,
            None => return self.evaluate_number(scope, number),
        }
        Ok(true)
    }

    #[inline(never)]
    fn evaluate_number<'a>(&'a self, scope: &impl Scope<'a>, number: &mut Decimal) -> Result<bool> {
        Ok(self.evaluate(scope)?.into_number()?.map(|own| *number = own).is_some())
    }

    /// Compares a plain field with a literal. `None` leaves anything else to [`compare`].
    #[inline(always)]
    fn compare_plain(field: Option<&[u8]>, sign: Sign, literal: &Self) -> Option<bool> {
        let order = match literal {
            Self::Constant(Value::Number(number)) => Decimal::of_plain(field?)?.compare(number),
            Self::Text(Literal { text, instant: None, has_form: false }) => {
                field?.cmp(text.as_bytes())
            }
            _ => return None,
        };
        Some(sign.holds(order))
    }

    fn apply<'a>(
        &'a self,
        operation: &'a Operation,
        operands: &'a [Self],
        scope: &impl Scope<'a>,
    ) -> Result<Value<'a>> {
        match operation {
            Operation::Call(function) => function.call(operands, scope),
            Operation::Unless(error) => {
                let is_clear = operands[0].evaluate(scope)?.is_null();
                if is_clear { operands[1].evaluate(scope) } else { Err(error.clone()) }
            }
            _ if self.is_arithmetic() => {
                let mut result = Decimal::ZERO;
                Ok(if self.calculate(scope, &mut result)? {
                    Value::Number(result)
                } else {
                    Value::Null
                })
            }
            _ => self.test(scope).map(Value::from_truth),
        }
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(
            self,
            Self::Apply(Operation::Operator(Operator::Negate | Operator::Arithmetic(_)), _)
        )
    }

    /// Like [`read_number`](Self::read_number), and does any arithmetic there and then.
    #[inline(always)]
    pub fn calculate<'a>(&'a self, scope: &impl Scope<'a>, result: &mut Decimal) -> Result<bool> {
        let (operator, operands) = match self {
            Self::Apply(Operation::Operator(it), operands) if self.is_arithmetic() => {
                (it, operands)
            }
            _ => return self.read_number(scope, result),
        };
        let (mut is_known, mut right) = (operands[0].read_number(scope, result)?, Decimal::ZERO);
        let Operator::Arithmetic(signs) = operator else {
            *result = result.clone().negated();
            return Ok(is_known);
        };
        for (&sign, operand) in signs.iter().zip(&operands[1..]) {
            is_known &= operand.read_number(scope, &mut right)?;
            if is_known {
                work_out(result, sign, &right)?;
            }
        }
        Ok(is_known)
    }

    pub fn test<'a>(&'a self, scope: &impl Scope<'a>) -> Truth {
        let Self::Apply(operation, operands) = self else { return self.evaluate(scope)?.truth() };
        let (tests, value) =
            (operands.iter().map(|it| it.test(scope)), |at: usize| operands[at].evaluate(scope));
        match operation {
            Operation::Operator(Operator::Or) => connect(true, tests),
            Operation::Operator(Operator::And) => connect(false, tests),
            Operation::Operator(Operator::Not) => Ok(operands[0].test(scope)?.map(|truth| !truth)),
            Operation::Operator(Operator::IsNull) => {
                Ok(Some(operands[0].plain(scope).is_none() && value(0)?.is_nothing()))
            }
            Operation::Operator(operator @ (Operator::Compare(_) | Operator::In)) => {
                let sign = if let Operator::Compare(sign) = operator { *sign } else { Sign::EQUAL };
                let plain = operands[0].plain(scope);
                let mut others = &operands[1..];
                while let Some(holds) =
                    others.first().and_then(|it| Self::compare_plain(plain, sign, it))
                {
                    others = &others[1..];
                    if holds || others.is_empty() {
                        return Ok(Some(holds));
                    }
                }
                let own = value(0)?;
                connect(
                    true,
                    others.iter().map(|other| compare(&own, sign, &other.evaluate(scope)?)),
                )
            }
            Operation::Matches(regex) => {
                of_any(&value(0)?, |it| Ok(it.text().map(|text| regex.is_match(&text))))
            }
            _ => self.evaluate(scope)?.truth(),
        }
    }
}

#[inline(always)]
fn work_out(left: &mut Decimal, sign: char, right: &Decimal) -> Result<()> {
    let done = match sign {
        '+' => left.add(right),
        '-' => left.add(&right.clone().negated()),
        '*' => left.multiply(right),
        _ if right.compare(&Decimal::ZERO).is_eq() => {
            return Err(
                Error::data("a division by zero").advise("if(b = 0, null, a / b) gives null")
            );
        }
        _ => left.divide(right).map(|quotient| *left = quotient),
    };
    done.ok_or_else(too_many_digits)
}
