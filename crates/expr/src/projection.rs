//! From one record to its rows.

use std::cell::Cell;

use howdah_record::{Error, Output, Result, check_utf8, list, quote};

use crate::condition::Condition;
use crate::expression::Expression;
use crate::navigate;
use crate::path::{Path, Syntax};
use crate::value::Value;

/// How many rows one record may give where several lists are exploded.
const MOST_COMBINATIONS: usize = 1_000_000;
const MOST_LISTS: usize = 8;
const HELD_BYTES: usize = 4 << 20;

/// The flags as typed.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub fields: Vec<String>,
    pub explodes: Vec<String>,
    pub conditions: Vec<String>,
}

pub struct Field {
    pub path: Path,
    /// The exploded list from whose element the path starts, if not from the record.
    pub list: Option<usize>,
    /// Which of the record's own keys this is, where those are the columns.
    pub key: Option<usize>,
    pub was_found: Cell<bool>,
}

/// A record, whose format knows how to find the fields that start from it.
pub trait Source<'a> {
    fn value(&self, field: usize) -> Value<'a>;

    fn write_cell(&self, field: usize, out: &mut Output);
}

pub struct Projection {
    pub fields: Vec<Field>,
    pub names: Vec<String>,
    columns: Vec<Expression>,
    lists: Vec<Expression>,
    conditions: Vec<Condition>,
}

/// Gathers fields, and knows which paths lead into an exploded list.
#[derive(Default)]
struct Binder {
    fields: Vec<Field>,
    lists: Vec<Path>,
}

impl Binder {
    fn add(&mut self, path: Path, key: Option<usize>) -> usize {
        let within = self
            .lists
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, list)| Some((path.within(list)?, index)));
        let (path, list) = within.map_or((path, None), |(path, index)| (path, Some(index)));
        self.fields.push(Field { path, list, key, was_found: Cell::new(false) });
        self.fields.len() - 1
    }

    fn parse(&mut self, text: &str, syntax: Syntax) -> Result<Expression> {
        Expression::parse(text, &mut |text| Ok(self.add(Path::parse(text, syntax)?, None)))
    }
}

impl Projection {
    /// `keys` are the columns if the request names none.
    pub fn new(request: &Request, syntax: Syntax, keys: &[String]) -> Result<Self> {
        let mut binder = Binder::default();
        let mut lists = Vec::new();
        let mut element_names = Vec::new();
        for item in list::items(&request.explodes) {
            if lists.len() == MOST_LISTS {
                return Err(Error::usage(format!("--explode takes at most {MOST_LISTS} lists")));
            }
            let (name, source) = list::named(item);
            lists.push(binder.parse(source, syntax)?);
            binder.lists.push(match (name, lists.last()) {
                (Some(name), _) => Path::key(name),
                (None, Some(Expression::Field(_))) => Path::parse(source, syntax)?,
                _ => {
                    return Err(Error::usage(format!(
                        "name the element: --explode {}",
                        quote(format!("NAME={source}"))
                    )));
                }
            });
            element_names.extend(name.filter(|name| !keys.iter().any(|key| key == name)));
        }

        let (mut names, mut columns) = (Vec::new(), Vec::new());
        for item in list::items(&request.fields) {
            let (name, source) = list::named(item);
            columns.push(binder.parse(source, syntax)?);
            names.push(name.map_or_else(|| list::unquote(source), str::to_owned));
        }
        if request.fields.is_empty() {
            for (index, name) in keys.iter().map(String::as_str).chain(element_names).enumerate() {
                columns.push(Expression::Field(binder.add(Path::key(name), Some(index))));
                names.push(name.into());
            }
        }

        let mut bind = |text: &str| Ok(binder.add(Path::parse(text, syntax)?, None));
        let conditions = request
            .conditions
            .iter()
            .map(|text| Condition::parse(text, &mut bind))
            .collect::<Result<_>>()?;
        Ok(Self { fields: binder.fields, names, columns, lists, conditions })
    }

    /// The field that a column copies, if it derives nothing.
    pub fn plain_field(&self, column: usize) -> Option<usize> {
        if let Expression::Field(index) = self.columns[column] { Some(index) } else { None }
    }

    /// Whether a field is looked for even in a record that `--where` drops.
    pub fn is_tested_first(&self, field: usize) -> bool {
        self.conditions.first().is_some_and(
            |first| matches!(first.subject, Expression::Field(index) if index == field),
        )
    }

    #[inline]
    pub fn write_rows<'a>(&'a self, source: &impl Source<'a>, out: &mut Output) -> Result<()> {
        let start = out.bytes.len();
        if self.lists.is_empty() {
            self.write_row(source, &[], out);
            return check_utf8(&out.bytes[start..]);
        }
        // A bad record must leave no rows. If they are too many to hold, they are made once
        // to be checked and again to be written.
        let (mark, mut rows, mut is_too_much) = (out.mark(), 0, false);
        self.explode(source, &mut Vec::new(), &mut |elements| {
            rows += 1;
            if rows > MOST_COMBINATIONS && self.lists.len() > 1 {
                let problem = format!("several lists multiply to more than {MOST_COMBINATIONS} rows, which is the limit; explode fewer at once");
                return Err(Error::usage(problem));
            }
            let row_start = out.bytes.len();
            self.write_row(source, elements, out);
            check_utf8(&out.bytes[row_start..])?;
            is_too_much |= out.bytes.len() > start + HELD_BYTES;
            if is_too_much {
                out.take_back(mark);
            }
            Ok(())
        })?;
        if !is_too_much {
            return Ok(());
        }
        self.explode(source, &mut Vec::new(), &mut |elements| {
            self.write_row(source, elements, out);
            out.flush_if_full()
        })
    }

    /// Calls `row` with each combination of the lists' elements.
    fn explode<'a>(
        &'a self,
        source: &impl Source<'a>,
        elements: &mut Vec<Value<'a>>,
        row: &mut impl FnMut(&[Value<'a>]) -> Result<()>,
    ) -> Result<()> {
        let Some(list) = self.lists.get(elements.len()) else { return row(elements) };
        let is_dotted = matches!(list, Expression::Field(index) if !self.fields[*index].path.text.starts_with('$'));
        let mut choices = match list.evaluate(&|index| self.field(index, source, elements)) {
            // `orders.items` finds one list for each order.
            Value::List(lists) if is_dotted => {
                lists.into_iter().flat_map(Value::into_elements).collect()
            }
            list => list.into_elements(),
        };
        if choices.is_empty() {
            choices.push(Value::Null);
        }
        for element in choices {
            elements.push(element);
            self.explode(source, elements, row)?;
            elements.pop();
        }
        Ok(())
    }

    #[inline]
    fn write_row<'a>(&'a self, source: &impl Source<'a>, elements: &[Value<'a>], out: &mut Output) {
        let field = |index| self.field(index, source, elements);
        if !self.conditions.iter().all(|condition| condition.holds(&field)) {
            return;
        }
        for column in &self.columns {
            match column {
                Expression::Field(index) if self.fields[*index].list.is_none() => {
                    source.write_cell(*index, out)
                }
                derived => derived.evaluate(&field).write_cell(out),
            }
        }
        out.end_row();
    }

    fn field<'a>(
        &self,
        index: usize,
        source: &impl Source<'a>,
        elements: &[Value<'a>],
    ) -> Value<'a> {
        let Field { path, list, was_found, .. } = &self.fields[index];
        let found = match list.map(|list| &elements[list]) {
            None => return source.value(index),
            Some(element) if path.hops.is_empty() => Some(element.clone()),
            Some(Value::Json(element)) => navigate::follow(path, 0, element),
            Some(_) => None,
        };
        was_found.set(was_found.get() || found.is_some());
        found.unwrap_or_else(|| navigate::nothing(path))
    }
}
