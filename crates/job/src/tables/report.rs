//! What is said and written of related tables, besides their rows.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use howdah_record::files::{SCHEMA_FILE, STATEMENTS_FILE};
use howdah_record::{Error, Result};
use howdah_tables::{Mapping, Table, Tables};
use howdah_write::{HiveData, hive_table};

use crate::{Location, Part};

/// Writes the schema and the statements into `folder`, for the tables that will be in `place`.
pub fn describe(folder: &Path, mapping: &Mapping, place: &Location) -> Result<()> {
    let statement = |table: &Table| {
        let uri = place.join(&table.name).uri();
        Ok(hive_table(&table.name, &table.names(), &table.form(), HiveData::Folder(&uri))? + "\n")
    };
    let statements: Vec<_> =
        Tables::new(mapping)?.all.iter().map(statement).collect::<Result<_>>()?;
    fs::write(folder.join(STATEMENTS_FILE), statements.join("\n")).map_err(Error::writing)?;
    fs::write(folder.join(SCHEMA_FILE), mapping.to_string()).map_err(Error::writing)
}

/// Each table under its parent, with how many rows these parts add to it.
pub fn tree(mapping: &Mapping, parts: &[Part]) -> Result<String> {
    let (tables, mut rows) = (Tables::new(mapping)?.all, HashMap::<_, u64>::new());
    parts.iter().for_each(|part| {
        *rows.entry(part.folder().trim_end_matches('/')).or_default() += part.rows
    });
    let (mut lines, mut stack) = (Vec::new(), vec![(0, String::new(), String::new())]);
    while let Some((index, branch, indent)) = stack.pop() {
        lines.push((format!("{branch}{}", tables[index].name), &tables[index]));
        let children = (0..tables.len()).rev().filter(|&child| tables[child].parent == Some(index));
        for (later, child) in children.enumerate() {
            let [branch, below] =
                if later == 0 { ["└─ ", "   "] } else { ["├─ ", "│  "] };
            stack.push((child, format!("{indent}{branch}"), format!("{indent}{below}")));
        }
    }
    let width = lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    let digits = rows.values().max().unwrap_or(&0).to_string().len();
    let mut tree = String::new();
    for (label, table) in lines {
        let (rows, columns) = (rows.get(&*table.name).unwrap_or(&0), table.columns.len());
        let noun = if *rows == 1 { "row" } else { "rows" };
        let _ = writeln!(tree, "{label:width$}  {rows:digits$} {noun}, {columns} columns");
    }
    Ok(tree)
}
