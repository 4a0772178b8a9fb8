//! What the flags ask of each record, bound to its fields.

use std::cell::Cell;
use std::rc::Rc;

use howdah_record::columns::loose;
use howdah_record::{Error, Finding, Result, list, quote};

use crate::bind::Binder;
use crate::expression::Expression;
use crate::field::{Field, Role};
use crate::path::Path;
use crate::syntax::{self, Checked, Item, Kind, Mistake, Syntax};
use crate::whence::{Partition, Whence};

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
    pub(crate) conditions: Vec<(usize, Expression)>,
    /// Each with its name.
    pub(crate) required: Vec<(String, Expression)>,
    /// What [`Expression::Held`] stands for, each with its level.
    pub(crate) held: Vec<(usize, Expression)>,
    /// Some list is not inside the one before it, so rows may far outnumber the record's values.
    pub(crate) multiplies: bool,
    partitions: Vec<Rc<Partition>>,
}

/// Shows `take` each item of a list flag.
fn each_item<'a>(
    (flag, texts): (&str, &'a [String]),
    syntax: Syntax,
    mut take: impl FnMut(Item<'a>) -> Checked<'a, ()>,
) -> Result<()> {
    texts.iter().try_for_each(|text| {
        let taken =
            syntax::items(text, syntax).and_then(|items| items.into_iter().try_for_each(&mut take));
        taken.map_err(|mistake| mistake.in_flag(flag, text))
    })
}

impl Projection {
    /// `keys` are the columns if the request names none.
    pub fn new(request: &Request, syntax: Syntax, keys: &[String]) -> Result<Self> {
        let (mut own, mut binder) = (Self::default(), Binder::new(syntax));
        let mut element_names = Vec::new();
        each_item(("--explode", &request.explodes), syntax, |item| {
            element_names.extend(item.name.filter(|name| !keys.iter().any(|key| key == name)));
            own.bind_list(item, &mut binder)
        })?;

        binder.role = Role::Column;
        // The source and the fields of each column that has a name of its own.
        let mut renamed = Vec::new();
        each_item(("-f", &request.fields), syntax, |Item { name, source }| {
            let first = binder.fields.len();
            own.columns.push(binder.bind(&source)?);
            binder.fields[first..]
                .iter_mut()
                .for_each(|it| it.is_operand = source.kind != Kind::Name);
            own.names.push(name.map_or_else(|| list::unquote(source.text), str::to_owned));
            renamed.extend(name.map(|name| (name, source, first..binder.fields.len())));
            Ok(())
        })?;
        if request.fields.is_empty() {
            for (index, name) in keys.iter().map(String::as_str).chain(element_names).enumerate() {
                own.columns.push(binder.add(Path::key(name), Some(index)));
                own.names.push(name.into());
            }
        }

        binder.role = Role::Test;
        for text in &request.conditions {
            let bound = syntax::condition(text, syntax).and_then(|node| binder.bind_test(&node));
            own.conditions.push((0, bound.map_err(|mistake| mistake.in_flag("--where", text))?));
        }
        let column = |name: &str| renamed.iter().find(|(own, ..)| *own == name);
        each_item(("--require", &request.required), syntax, |Item { source, .. }| {
            let bound =
                binder.bind(column(source.text).map_or(&source, |(_, source, _)| source))?;
            own.required.push((list::unquote(source.text), bound));
            Ok(())
        })?;
        own.fields = std::mem::take(&mut binder.fields);
        own.partitions = std::mem::take(&mut binder.partitions);
        each_item(("--optional", &request.optional), syntax, |Item { source, .. }| {
            let fields = column(source.text).map_or(0..0, |(.., fields)| fields.clone());
            own.allow_absence(&binder.path(source.text)?.text, fields)
                .map_err(Mistake::at(source.text))
        })?;
        own.assign_levels();
        Ok(own)
    }

    fn bind_list<'a>(
        &mut self,
        Item { name, source }: Item<'a>,
        binder: &mut Binder,
    ) -> Checked<'a, ()> {
        let refuse = |problem: String| Err(Mistake::new(source.text, problem));
        let element = match (name, &source.kind) {
            _ if self.lists.len() == MOST_LISTS => {
                return refuse(format!("--explode takes at most {MOST_LISTS} lists"));
            }
            (_, Kind::Call("first", _)) => {
                return refuse(
                    "first() keeps one value of a list; coalesce() keeps the list whole".into(),
                );
            }
            (Some(name), _) => Path::key(name),
            (None, Kind::Name) => binder.path(source.text)?,
            _ => {
                return refuse(format!(
                    "name the element: --explode {}",
                    quote(format!("NAME={}", source.text))
                ));
            }
        };
        let list = binder.bind(&source)?;
        binder
            .lists
            .push((element, if let Expression::Field(index) = list { Some(index) } else { None }));
        self.lists.push(list);
        Ok(())
    }

    /// For the fields of that name, and those of the column of that name.
    fn allow_absence(&mut self, name: &str, of_column: std::ops::Range<usize>) -> Result<()> {
        let mut is_used = false;
        for (index, field) in self.fields.iter_mut().enumerate() {
            if of_column.contains(&index) || loose(&field.path.text) == loose(name) {
                (field.is_optional, is_used) = (true, true);
            }
        }
        is_used.then_some(()).ok_or(Error::usage("this is no field of -f, --explode or --where"))
    }

    fn assign_levels(&mut self) {
        let (fields, held, deepest) = (&self.fields, &mut self.held, self.lists.len());
        for (level, list) in self.lists.iter_mut().enumerate() {
            self.multiplies |= list.hoist(level, fields, held) < level;
        }
        for (level, condition) in &mut self.conditions {
            *level = condition.level(fields);
            condition.hoist(*level, fields, held);
        }
        let required = self.required.iter_mut().map(|(_, expression)| expression);
        for expression in self.columns.iter_mut().chain(required) {
            expression.hoist(deepest, fields, held);
        }
    }

    /// What the flags ask of the records' paths, and those have lacked.
    pub(crate) fn path_findings(&self, whence: &Whence) -> Vec<Finding> {
        let unmet = self.partitions.iter().filter_map(|partition| partition.finding());
        unmet.chain(whence.finding()).collect()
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
