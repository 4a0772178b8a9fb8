//! A mapping that has been checked, in the form in which records are led through it.

use std::collections::HashSet;

use howdah_json::Members;
use howdah_ops::profile::{ANY_KEY, INNER_ARRAY};
use howdah_record::types::{Scalar, Type};
use howdah_record::{Dialect, Error, Result, RowForm, quote};

use crate::mapping::{Mapping, OWN_KEY, Target, path_steps};
use crate::names::LONGEST_TABLE;

/// The first holds the records. Each comes after its parent.
#[derive(Default)]
pub struct Tables {
    pub all: Vec<Table>,
    pub(crate) nodes: Vec<Node>,
}

#[derive(Default)]
pub struct Table {
    pub name: String,
    /// The innermost table that has a row round each of this one's.
    pub parent: Option<usize>,
    /// Our own come first.
    pub columns: Vec<(String, Type)>,
    /// A row may lie inside another than its `_parent`, and by one of several paths.
    pub(crate) has_outer: bool,
    pub(crate) has_path: bool,
    /// The node of a row's own value.
    pub(crate) top: usize,
    /// The tables whose paths lead to it.
    sources: Vec<usize>,
}

/// A path in a table.
#[derive(Default)]
pub(crate) struct Node {
    pub steps: Vec<String>,
    pub members: Members,
    pub any_key: Option<usize>,
    pub inner_array: Option<usize>,
    /// For its value and for its name, counted after our own columns.
    pub column: Option<usize>,
    pub key_column: Option<usize>,
    /// Its values are rows of this table.
    pub table: Option<usize>,
    pub is_dropped: bool,
}

impl Table {
    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn form(&self) -> RowForm {
        RowForm { dialect: Dialect::Parquet, types: self.columns.clone(), ..RowForm::default() }
    }

    /// The columns that are not the data's.
    pub(crate) fn own_columns(&self) -> impl Iterator<Item = &'static str> + use<> {
        let is_child = self.parent.is_some();
        let all =
            [("_id", true), ("_file", !is_child), ("_parent", is_child), ("_index", is_child)];
        let all = all.into_iter().chain([("_outer", self.has_outer), ("_path", self.has_path)]);
        all.filter_map(|(name, is_there)| is_there.then_some(name))
    }

    /// The index of the column of this name, which is added if it is new.
    fn column(&mut self, name: &str, kind: Type) -> Result<usize> {
        let refuse =
            |problem: &str| Err(Error::usage(format!("the column {} {problem}", quote(name))));
        match self.columns.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)) {
            _ if name.is_empty() || name.starts_with('_') => {
                refuse("must have a name that does not start with _")
            }
            Some(known) if self.columns[known].0 != name => refuse("is also spelt in another case"),
            Some(known) if self.columns[known].1 != kind => refuse("has two types"),
            Some(known) => Ok(known),
            None => {
                self.columns.push((name.into(), kind));
                Ok(self.columns.len() - 1)
            }
        }
    }
}

impl Tables {
    /// A table that no path leads to is left out.
    pub fn new(mapping: &Mapping) -> Result<Self> {
        let mut tables = Self::default();
        let first = mapping.tables.keys().next().ok_or(Error::usage("there is no table"))?;
        tables.table(first)?;
        let mut index = 0;
        while let Some(name) = tables.all.get(index).map(|table| table.name.clone()) {
            let unknown =
                || Error::usage(format!("a path leads to {}, which is no table", quote(&name)));
            // What lies under a dropped path goes with it, wherever its line stands.
            let lines = mapping.tables.get(&name).ok_or_else(unknown)?;
            let (dropped, kept): (Vec<_>, Vec<_>) =
                lines.iter().partition(|(_, target)| target.drop);
            for (path, target) in dropped.into_iter().chain(kept) {
                let added = tables.add(index, path, target);
                added.map_err(|error| error.about(format!("{} in {name}", quote(path))))?;
            }
            index += 1;
        }
        tables.relate();
        Ok(tables)
    }

    /// One table, which drops every record. It serves a job that is only being planned.
    pub fn blank() -> Self {
        let mut tables = Self {
            all: vec![Table::default()],
            nodes: vec![Node { is_dropped: true, ..Node::default() }],
        };
        tables.relate();
        tables
    }

    pub fn named(&self, name: &str) -> Option<&Table> {
        self.all.iter().find(|table| table.name == name)
    }

    /// The index of the table of this name, which is added if it is new.
    fn table(&mut self, name: &str) -> Result<usize> {
        // It also names a folder.
        let is_legal = name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !is_legal || name.len() > LONGEST_TABLE {
            let advice =
                format!("use up to {LONGEST_TABLE} of a-z, 0-9 and _, with a letter first");
            return Error::refusal(format!("{} cannot name a table", quote(name)), advice);
        }
        Ok(self.all.iter().position(|table| table.name == name).unwrap_or_else(|| {
            self.all.push(Table { name: name.into(), top: self.nodes.len(), ..Table::default() });
            self.nodes.push(Node::default());
            self.all.len() - 1
        }))
    }

    fn child(&mut self, parent: usize, step: &str) -> usize {
        let (fresh, node) = (self.nodes.len(), &mut self.nodes[parent]);
        let child = match step {
            ANY_KEY => *node.any_key.get_or_insert(fresh),
            INNER_ARRAY => *node.inner_array.get_or_insert(fresh),
            name => node.members.get(name.as_bytes()).unwrap_or_else(|| {
                node.members.insert(name.as_bytes(), fresh);
                fresh
            }),
        };
        if child == fresh {
            let steps = [&node.steps[..], &[step.into()]].concat();
            self.nodes.push(Node { steps, ..Node::default() });
        }
        child
    }

    fn add(&mut self, table: usize, path: &str, target: &Target) -> Result<()> {
        let mut steps = path_steps(path)?;
        let is_key = steps.pop_if(|last| last == OWN_KEY).is_some();
        let mut node = self.all[table].top;
        for step in &steps {
            if self.nodes[node].table.is_some() {
                return Error::refusal(
                    "it lies under a path that has a table",
                    "move it to that table",
                );
            } else if !self.nodes[node].is_dropped {
                node = self.child(node, step);
            }
        }
        let Node { members, any_key, inner_array, column, key_column, is_dropped, .. } =
            &self.nodes[node];
        let is_used =
            !members.is_empty() || any_key.or(*inner_array).or(*column).or(*key_column).is_some();
        match (&target.column, &target.table) {
            _ if *is_dropped => {}
            _ if target.drop => self.nodes[node].is_dropped = !is_key,
            (Some(name), None) if self.nodes[node].table.is_none() => {
                let column = Some(self.all[table].column(name, target.kind.unwrap_or_default())?);
                *if is_key {
                    &mut self.nodes[node].key_column
                } else {
                    &mut self.nodes[node].column
                } = column;
            }
            (None, Some(name)) if !is_key && !is_used && !steps.is_empty() => {
                let inner = Some(self.table(name)?).filter(|&inner| inner > 0);
                let inner = inner.ok_or(Error::usage("the first table holds only the records"))?;
                self.all[inner].sources.push(table);
                self.nodes[node].table = Some(inner);
            }
            (None, None) => {}
            _ => {
                return Err(Error::usage(
                    "a path that has a table must be a member, with no column at it or under it",
                ));
            }
        }
        Ok(())
    }

    /// Finds each table's parent, and puts our own columns first.
    fn relate(&mut self) {
        let all = &mut self.all;
        let mut parents =
            Vec::from_iter(all.iter().map(|table| table.sources.first().copied().unwrap_or(0)));
        loop {
            // The innermost table round both. Going outwards, the indexes fall.
            let common = |mut one: usize, mut other: usize| {
                while one != other {
                    (one, other) = (one.min(other), parents[one.max(other)]);
                }
                one
            };
            let around = |table: &Table| table.sources.iter().copied().reduce(common).unwrap_or(0);
            let next = Vec::from_iter(all.iter().map(around));
            if std::mem::replace(&mut parents, next) == parents {
                break;
            }
        }
        for (table, parent) in all.iter_mut().zip(parents) {
            table.parent = (!table.sources.is_empty()).then_some(parent);
            table.has_outer = table.sources.iter().any(|&source| source != parent);
            table.has_path =
                HashSet::<&usize>::from_iter(&table.sources).len() < table.sources.len();
            let kind = |name| if name == "_index" { Scalar::Int } else { Scalar::String };
            let own = table
                .own_columns()
                .map(|name| (name.into(), Type { scalar: kind(name), is_list: false }));
            table.columns.splice(..0, own);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tables(json: &str) -> Result<Tables> {
        Tables::new(&Mapping::parse(format!(r#"{{"version":1,"tables":{{{json}}}}}"#).as_bytes())?)
    }

    #[test]
    fn a_parent_is_the_innermost_table_on_every_way_to_a_row() {
        let json = r#""r":{"a":{"table":"a"}},"a":{"l":{"table":"l"},"p":{"table":"p"},"q":{"table":"p"}},
            "l":{"i":{"table":"i"}},"i":{"l":{"table":"l"},"p":{"table":"p"}},"p":{},"unused":{}"#;
        let all = tables(json).unwrap().all;
        let shown = all.iter().map(|it| {
            format!("{} {:?} {}", it.name, it.parent.map(|it| &all[it].name), it.names().join(""))
        });
        let expected = [
            "r None _id_file",
            r#"a Some("r") _id_parent_index"#,
            r#"l Some("a") _id_parent_index_outer"#,
            r#"p Some("a") _id_parent_index_outer_path"#,
            r#"i Some("l") _id_parent_index"#,
        ];
        assert_eq!(Vec::from_iter(shown), expected);
    }

    #[test]
    fn a_mapping_that_could_lose_or_misplace_values_is_refused() {
        for json in [
            "",
            r#""../x":{}"#,
            r#""r":{"a":{"table":"gone"}}"#,
            r#""r":{"a":{"table":"r"}}"#,
            r#""r":{"a":{"column":"_id"}}"#,
            r#""r":{"a":{"column":"a"},"b":{"column":"A"}}"#,
            r#""r":{"a":{"column":"a","type":"int"},"b":{"column":"a"}}"#,
            r#""r":{"a":{"table":"t"},"a.b":{"column":"b"}},"t":{}"#,
            r#""r":{"a.b":{"column":"b"},"a":{"table":"t"}},"t":{}"#,
            r#""r":{"a":{"colum":"a"}}"#,
        ] {
            assert!(tables(json).is_err(), "{json}");
        }
    }
}
