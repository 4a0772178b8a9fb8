//! From one record to its rows.

use std::borrow::Cow;

use howdah_record::decimal::Decimal;
use howdah_record::{Error, Output, Result, quote};

use crate::expression::{Expression, Scope};
use crate::field::Field;
use crate::navigate;
use crate::projection::Projection;
use crate::value::Value;
use crate::whence::Whence;

/// How many rows one record may give where its lists multiply.
const MOST_COMBINATIONS: usize = 1_000_000;
const HELD_BYTES: usize = 4 << 20;

/// A record, whose format knows how to find the fields that start from it.
pub trait Source<'a> {
    fn value(&self, field: usize) -> Result<Value<'a>>;

    fn write_cell(&self, field: usize, out: &mut Output) -> Result<()>;

    /// See [`Scope::plain`].
    fn plain(&self, field: usize) -> Option<&'a [u8]>;

    fn whence(&self) -> &'a Whence;
}

/// A record, with an element chosen from each of its first few lists.
struct Cursor<'a, 's, S> {
    projection: &'a Projection,
    source: &'s S,
    /// Each with its place in its list, unless the list is empty.
    elements: Vec<(Option<usize>, Value<'a>)>,
    held: Vec<Result<Value<'a>>>,
    combinations: usize,
}

impl Projection {
    #[inline]
    pub fn write_rows<'a>(&'a self, source: &impl Source<'a>, out: &mut Output) -> Result<()> {
        let (elements, held) = Default::default();
        let mut cursor = Cursor { projection: self, source, elements, held, combinations: 0 };
        if !self.lists.is_empty() {
            cursor.write_exploded(out)
        } else if cursor.passes()? {
            cursor.write_row(out)
        } else {
            Ok(())
        }
    }
}

impl<'a, S: Source<'a>> Cursor<'a, '_, S> {
    /// A bad record must leave no rows. If they are too many to hold, they are made once to be
    /// checked and again to be written.
    fn write_exploded(&mut self, out: &mut Output) -> Result<()> {
        self.held.resize(self.projection.held.len(), Ok(Value::Null));
        let (mark, start, mut is_too_much) = (out.mark(), out.bytes.len(), false);
        self.explode(&mut |cursor| {
            cursor.write_row(out)?;
            is_too_much |= out.bytes.len() > start + HELD_BYTES;
            if is_too_much {
                out.take_back(mark);
            }
            Ok(())
        })?;
        if !is_too_much {
            return Ok(());
        }
        self.combinations = 0;
        self.explode(&mut |cursor| cursor.write_row(out).and_then(|()| out.flush_if_full()))
    }

    /// Calls `row` with each combination of the remaining lists' elements that passes the tests.
    fn explode(&mut self, row: &mut impl FnMut(&Self) -> Result<()>) -> Result<()> {
        let (Projection { lists, fields, held, .. }, level) =
            (self.projection, self.elements.len());
        self.combinations += usize::from(level == lists.len() && self.projection.multiplies);
        if self.combinations > MOST_COMBINATIONS {
            let problem = format!(
                "several lists multiply to more than {MOST_COMBINATIONS} rows, which is the limit"
            );
            return Error::refusal(problem, "explode fewer at once");
        } else if !self.passes()? {
            return Ok(());
        }
        for (slot, (_, expression)) in held.iter().enumerate().filter(|(_, own)| own.0 == level) {
            self.held[slot] = expression.evaluate(self);
        }
        let Some(list) = lists.get(level) else { return row(self) };
        let source = if let Expression::Held(slot) = list { &held[*slot].1 } else { list };
        let is_dotted = matches!(source, Expression::Field(index) if !fields[*index].path.text.starts_with('$'));
        let lists = match list.evaluate(self)? {
            // `orders.items` finds one list for each order.
            Value::List(lists) if is_dotted => lists,
            list => vec![list],
        };
        let mut choices = lists
            .into_iter()
            .flat_map(Value::into_elements)
            .enumerate()
            .map(|(at, it)| (Some(at), it));
        let first = choices.next().unwrap_or((None, Value::Null));
        for element in [first].into_iter().chain(choices) {
            self.elements.push(element);
            self.explode(row)?;
            self.elements.pop();
        }
        Ok(())
    }

    /// Applies the tests that the last chosen element has made possible.
    #[inline]
    fn passes(&self) -> Result<bool> {
        if self.projection.is_seeking.get() {
            self.seek();
        }
        for (level, condition) in &self.projection.conditions {
            if *level == self.elements.len() && condition.test(self)? != Some(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Looks for the fields that have not been found, even those that no row will need, so that a
    /// misspelt one is noticed whatever the tests let through.
    #[inline(never)]
    fn seek(&self) {
        let Projection { fields, is_seeking, .. } = self.projection;
        for (index, field) in fields.iter().enumerate() {
            if field.is_lacking() && field.level() == self.elements.len() {
                // A fault in it counts only if a row uses it.
                _ = self.field(index);
            }
        }
        is_seeking.set(fields.iter().any(Field::is_lacking));
    }

    #[inline]
    fn write_row(&self, out: &mut Output) -> Result<()> {
        let (Projection { columns, fields, required, .. }, start) =
            (self.projection, out.bytes.len());
        for (name, expression) in required {
            if expression.evaluate(self)?.is_nothing() {
                return Err(Error::data(format!(
                    "{} is null, and --require names it",
                    quote(name)
                )));
            }
        }
        for column in columns {
            match column {
                Expression::Field(index) if fields[*index].list.is_none() => {
                    self.source.write_cell(*index, out)?;
                }
                derived => match &derived.evaluate(self) {
                    Ok(value) => value.write_cell(out),
                    Err(error) => return Err(error.clone()),
                },
            }
        }
        out.end_row();
        out.check_text(start)
    }
}

impl<'a, S: Source<'a>> Scope<'a> for Cursor<'a, '_, S> {
    fn field(&self, index: usize) -> Result<Value<'a>> {
        let field = &self.projection.fields[index];
        let found = match field.list.map(|list| &self.elements[list].1) {
            None => return self.source.value(index),
            // An empty list says nothing of what its elements would have.
            Some(Value::Null) if field.path.hops.is_empty() => return Ok(Value::Null),
            Some(Value::Null) => return Ok(navigate::nothing(&field.path)),
            Some(element) if field.path.hops.is_empty() => Some(element.clone()),
            Some(Value::Json(Cow::Borrowed(element))) => navigate::follow(field, 0, element)?,
            Some(Value::Json(element)) => {
                navigate::follow(field, 0, element)?.map(Value::into_owned)
            }
            Some(_) => None,
        };
        field.note(found.as_ref());
        Ok(found.unwrap_or_else(|| navigate::nothing(&field.path)))
    }

    #[inline(always)]
    fn plain(&self, index: usize) -> Option<&'a [u8]> {
        if self.projection.fields[index].list.is_none() { self.source.plain(index) } else { None }
    }

    fn index(&self, list: usize) -> Value<'a> {
        self.elements[list].0.map_or(Value::Null, |at| Value::Number(Decimal::whole(at as i128)))
    }

    fn held(&self, slot: usize) -> Result<Value<'a>> {
        self.held[slot].clone()
    }

    fn file(&self) -> Value<'a> {
        self.source.whence().value()
    }
}
