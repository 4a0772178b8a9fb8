//! `_manifest.json`: what an output folder holds, and what it was made from. docs/loading.md has
//! the format, which must stay readable.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use howdah_record::files::{MANIFEST_FILE, NEXT_MANIFEST_FILE};
use howdah_record::types::{self, Type};
use howdah_record::{Dialect, Error, Format, Result, RowForm, Schema, columns};
use howdah_tables::{Mapping, Tables};
use serde::{Deserialize, Serialize};

use crate::Part;
use crate::loaded::Loaded;

const WRITER: &str = "howdah";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(flatten)]
    label: Label,
    #[serde(flatten)]
    pub layout: Layout,
    /// If the folder holds related tables.
    #[serde(default, rename = "schema", skip_serializing_if = "Option::is_none")]
    pub mapping: Option<Mapping>,
    /// The globs of `--only`.
    pub only: Vec<String>,
    pub has_rejects: bool,
    pub parts: Vec<Part>,
    pub inputs: Vec<Loaded>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Label {
    written_by: String,
    version: u32,
}

impl Default for Label {
    fn default() -> Self {
        Self { written_by: WRITER.into(), version: VERSION }
    }
}

/// What all the parts of one table have in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// `None` if the parts hold no rows, but JSON or XML.
    pub dialect: Option<Dialect>,
    pub header: bool,
    /// With those that the partitions are by.
    pub columns: Option<Vec<String>>,
    pub types: Option<Vec<Type>>,
    pub partition_by: Vec<String>,
}

impl Layout {
    pub fn of(schema: &Schema) -> Result<Self> {
        // The user has vouched for what a foreign command writes by naming its columns.
        let is_vouched_for = schema.format == Format::Unknown && schema.columns.is_some();
        let Some(form) = schema.form.clone().or(is_vouched_for.then(RowForm::default)) else {
            return Ok(Self::default());
        };
        let names = schema.columns.as_deref();
        let types = names.map(|names| types::of_columns(&form.types, names)).transpose()?;
        let name =
            |column: &String| Ok(names.unwrap_or_default()[columns::find(column, names)?].clone());
        let partition_by = form.partition_by.iter().map(name).collect::<Result<_>>()?;
        let (dialect, columns) = (Some(form.dialect), schema.columns.clone());
        Ok(Self { dialect, header: form.header, columns, types, partition_by })
    }

    /// Whether the parts are rows as our tools pass them down a pipe.
    pub fn is_our_tsv(&self) -> bool {
        self.dialect == Some(Dialect::Tsv) && !self.header && self.partition_by.is_empty()
    }

    /// The first way in which this differs from an earlier one, for a message.
    pub fn difference(&self, earlier: &Self) -> Option<String> {
        let shown = |layout: &Self| {
            serde_json::to_value(layout).ok().and_then(|it| it.as_object().cloned())
        };
        let (now, before) = (shown(self)?, shown(earlier)?);
        let (name, value) = now.iter().find(|(name, value)| before[*name] != **value)?;
        Some(format!("{name} {} against {value}", before[name]))
    }
}

impl Manifest {
    /// `None` for a file of that name that another program wrote.
    pub fn parse(name: &str, json: &[u8]) -> Result<Option<Self>> {
        let damaged = |error| {
            Error::data(format!("this manifest is damaged: {error}"))
                .in_file(name)
                .advise("put it back as it was, or make the folder afresh")
        };
        match serde_json::from_slice::<Label>(json) {
            Ok(label) if label == Label::default() => {
                serde_json::from_slice(json).map(Some).map_err(damaged)
            }
            Ok(Label { written_by, version }) if written_by == WRITER => {
                let problem = format!("{name} has version {version} of the format");
                Error::refusal(problem, format!("this howdah reads {VERSION}, so upgrade it"))
            }
            Err(error) if !error.is_data() => Err(damaged(error)),
            _ => Ok(None),
        }
    }

    /// The first way in which its parts differ from an earlier one's, for a message.
    pub fn difference(&self, earlier: &Self) -> Result<Option<String>> {
        let tables = |it: &Self| {
            it.mapping.as_ref().map(Tables::new).transpose().map(Option::unwrap_or_default)
        };
        let (now, before) = (tables(self)?, tables(earlier)?);
        let mut names = before.all.iter().chain(&now.all).map(|table| &table.name);
        let columns = |tables: &Tables, name| {
            tables.named(name).map(|table| {
                (table.columns.clone(), table.parent.map(|it| tables.all[it].name.clone()))
            })
        };
        let changed = names.find(|name| columns(&now, name) != columns(&before, name));
        Ok(changed
            .map(|name| format!("the table {name} is not the same in both"))
            .or(self.layout.difference(&earlier.layout)))
    }

    /// The number of the run that wrote it.
    pub fn last_run(&self) -> u32 {
        self.inputs.last().map_or(0, |input| input.run)
    }

    pub fn last_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.run == self.last_run())
    }

    /// Whether the rejects of earlier runs stay in front of the last one's.
    pub fn keeps_rejects(&self) -> bool {
        self.has_rejects && self.inputs.iter().any(|input| input.run != self.last_run())
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || {
            let mut file = BufWriter::new(File::create(path)?);
            serde_json::to_writer(&mut file, self)?;
            writeln!(file).and_then(|()| file.flush())
        };
        write().map_err(Error::writing)
    }
}

pub fn is_manifest(path: &str) -> bool {
    [MANIFEST_FILE, NEXT_MANIFEST_FILE].contains(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_version_is_read_and_a_later_one_refused() {
        let first = include_str!("../../../tests/stored/manifest-1.json");
        let manifest = Manifest::parse("m", first.as_bytes()).unwrap().unwrap();
        assert_eq!(
            serde_json::to_value(manifest).unwrap(),
            first.parse::<serde_json::Value>().unwrap()
        );
        let later = first.replace(r#""version": 1"#, r#""version": 2"#);
        assert!(Manifest::parse("m", later.as_bytes()).unwrap_err().problem.contains("version 2"));
        assert!(Manifest::parse("m", &first.as_bytes()[..99]).is_err());
        assert_eq!(Manifest::parse("m", br#"{"version":1}"#), Ok(None));
    }
}
