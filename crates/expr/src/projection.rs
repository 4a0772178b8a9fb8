//! What the flags ask of each record, bound to its fields.

use std::cell::Cell;

use howdah_record::columns::loose;
use howdah_record::{Error, Result, list, quote};

use crate::condition::Condition;
use crate::expression::Expression;
use crate::field::{Binder, Field, Role};
use crate::path::{Path, Syntax};

const MOST_LISTS: usize = 8;

/// The flags as typed.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub fields: Vec<String>,
    pub explodes: Vec<String>,
    pub conditions: Vec<String>,
    pub optional: Vec<String>,
    pub required: Vec<String>,
}

/// A level is a number of lists that have an element chosen. Each expression is worked out at the
/// lowest level that it can be, so that a parent's field costs the same however many rows it has.
#[derive(Default)]
pub struct Projection {
    pub fields: Vec<Field>,
    pub names: Vec<String>,
    /// Some field may not have been found in this file yet, so each record is searched for it.
    pub is_seeking: Cell<bool>,
    pub(crate) columns: Vec<Expression>,
    pub(crate) lists: Vec<Expression>,
    /// Each with its level.
    pub(crate) conditions: Vec<(usize, Condition)>,
    /// Each with its name.
    pub(crate) required: Vec<(String, Expression)>,
    /// What [`Expression::Held`] stands for, each with its level.
    pub(crate) held: Vec<(usize, Expression)>,
    /// Some list is not inside the one before it, so rows may far outnumber the record's values.
    pub(crate) multiplies: bool,
}

impl Projection {
    /// `keys` are the columns if the request names none.
    pub fn new(request: &Request, syntax: Syntax, keys: &[String]) -> Result<Self> {
        let (mut own, mut binder) = (Self::default(), Binder::default());
        let mut element_names = own.bind_lists(request, syntax, &mut binder)?;
        element_names.retain(|name| !keys.iter().any(|key| key == name));

        binder.role = Role::Column;
        // The source and the fields of each column that has a name of its own.
        let mut renamed = Vec::new();
        for (name, source) in list::items(&request.fields).map(list::named) {
            let first = binder.fields.len();
            own.columns.push(binder.parse(source, syntax)?);
            own.names.push(name.map_or_else(|| list::unquote(source), str::to_owned));
            renamed.extend(name.map(|name| (name, source, first..binder.fields.len())));
        }
        if request.fields.is_empty() {
            for (index, name) in keys.iter().map(String::as_str).chain(element_names).enumerate() {
                own.columns.push(Expression::Field(binder.add(Path::key(name), Some(index))));
                own.names.push(name.into());
            }
        }

        binder.role = Role::Test;
        for text in &request.conditions {
            own.conditions
                .push((0, Condition::parse(text, &mut |text| binder.bind(text, syntax))?));
        }
        let column = |name: &str| renamed.iter().find(|(own, ..)| *own == name.trim());
        for name in list::items(&request.required) {
            let source = column(name).map_or(name, |(_, source, _)| source);
            own.required.push((list::unquote(name), binder.parse(source, syntax)?));
        }
        own.fields = binder.fields;
        for name in list::items(&request.optional) {
            let fields = column(name).map_or(0..0, |(.., fields)| fields.clone());
            own.allow_absence(&Path::parse(name, syntax)?.text, fields)?;
        }
        own.assign_levels();
        Ok(own)
    }

    /// Gives the names of the elements that have one.
    fn bind_lists<'a>(
        &mut self,
        request: &'a Request,
        syntax: Syntax,
        binder: &mut Binder,
    ) -> Result<Vec<&'a str>> {
        let mut element_names = Vec::new();
        for (name, source) in list::items(&request.explodes).map(list::named) {
            if self.lists.len() == MOST_LISTS {
                return Err(Error::usage(format!("--explode takes at most {MOST_LISTS} lists")));
            }
            let list = binder.parse(source, syntax)?;
            let field = if let Expression::Field(index) = list { Some(index) } else { None };
            let element = match (name, field) {
                (Some(name), _) => Path::key(name),
                (None, Some(_)) => Path::parse(source, syntax)?,
                _ => {
                    let example = quote(format!("NAME={source}"));
                    return Err(Error::usage(format!("name the element: --explode {example}")));
                }
            };
            binder.lists.push((element, field));
            self.lists.push(list);
            element_names.extend(name);
        }
        Ok(element_names)
    }

    /// For the fields of that name, and those of the column of that name.
    fn allow_absence(&mut self, name: &str, of_column: std::ops::Range<usize>) -> Result<()> {
        let mut is_used = false;
        for (index, field) in self.fields.iter_mut().enumerate() {
            if of_column.contains(&index) || loose(&field.path.text) == loose(name) {
                (field.is_optional, is_used) = (true, true);
            }
        }
        let problem = format!("--optional {} is no field of -f, --explode or --where", quote(name));
        is_used.then_some(()).ok_or(Error::usage(problem))
    }

    fn assign_levels(&mut self) {
        let (fields, held, deepest) = (&self.fields, &mut self.held, self.lists.len());
        for (level, list) in self.lists.iter_mut().enumerate() {
            self.multiplies |= list.hoist(level, fields, held) < level;
        }
        for (level, condition) in &mut self.conditions {
            *level = condition.subject.level(fields);
            condition.subject.hoist(*level, fields, held);
        }
        let required = self.required.iter_mut().map(|(_, expression)| expression);
        for expression in self.columns.iter_mut().chain(required) {
            expression.hoist(deepest, fields, held);
        }
    }

    /// The field that a column copies, if it derives nothing.
    pub fn plain_field(&self, column: usize) -> Option<usize> {
        let source = match &self.columns[column] {
            Expression::Held(slot) => &self.held[*slot].1,
            own => own,
        };
        if let Expression::Field(index) = source { Some(*index) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(fields: &str, explodes: &str) -> Projection {
        let (fields, explodes) = (vec![fields.into()], vec![explodes.into()]);
        let request = Request { fields, explodes, ..Request::default() };
        Projection::new(&request, Syntax::Json, &[]).unwrap()
    }

    #[test]
    fn each_part_is_held_at_the_lowest_level_that_settles_it() {
        let projection = bound("id,concat(o.n,first(t),o.i)", "o,o.i");
        assert_eq!(Vec::from_iter(projection.held.iter().map(|held| held.0)), [0, 1, 0]);
        assert_eq!(projection.plain_field(0), Some(2));
    }

    #[test]
    fn only_lists_side_by_side_multiply() {
        assert!(!bound("id", "o,o.i").multiplies);
        assert!(bound("id", "o,t").multiplies);
    }

    #[test]
    fn a_field_of_a_named_element_knows_its_names_from_the_record() {
        let projection = bound("e.tag[0].#text,piece.x", r#"e=a.b,piece=split(t,",")"#);
        assert_eq!(projection.fields[2].names, ["a", "b", "tag"]);
        assert!(projection.fields[3].names.is_empty());
    }
}
