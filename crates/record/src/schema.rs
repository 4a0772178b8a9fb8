//! What is known of a stream between two stages before any of it has been read.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::types::Type;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    pub format: Format,
    pub columns: Option<Vec<String>>,
    /// The root that a document of these nodes needs, if they have one of their own.
    pub root: Option<String>,
    /// If it is a table.
    pub form: Option<RowForm>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Tsv,
    Hive,
    Pig,
    Csv,
    Jsonl,
    Parquet,
}

/// How the rows of a table are written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowForm {
    pub dialect: Dialect,
    pub header: bool,
    /// Each with its column as it was typed. The others are strings.
    pub types: Vec<(String, Type)>,
    /// The columns whose values name folders, and are left out of the files.
    pub partition_by: Vec<String>,
}

impl RowForm {
    pub fn format(&self) -> Format {
        match self.dialect {
            Dialect::Tsv if !self.header && self.partition_by.is_empty() => Format::Rows,
            Dialect::Csv => Format::Csv,
            _ => Format::Final,
        }
    }

    /// Whether it cannot be written without the names of the columns.
    pub fn needs_names(&self) -> bool {
        self.header
            || matches!(self.dialect, Dialect::Jsonl | Dialect::Parquet)
            || !self.partition_by.is_empty()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// Our TSV, with no header.
    Rows,
    /// Lines for a join or a grouping. Those that agree in so many fields must meet.
    Shuffle {
        key_fields: usize,
    },
    Json,
    /// XML nodes, one a line.
    Nodes,
    /// A whole XML document.
    Document,
    /// A report, or rows in a form that our tools do not read back.
    Final,
    /// Final too, and its quotes may hold line breaks.
    Csv,
    /// A file, or what a command that is not ours wrote.
    #[default]
    Unknown,
}

impl Format {
    pub fn key_fields(self) -> Option<usize> {
        if let Self::Shuffle { key_fields } = self { Some(key_fields) } else { None }
    }
}

impl Schema {
    pub fn of(format: Format, columns: Option<Vec<String>>) -> Self {
        Self { format, columns, root: None, form: (format == Format::Rows).then(RowForm::default) }
    }

    /// What we wrote is UTF-8, and a U+FEFF at its start is data.
    pub fn is_ours(&self) -> bool {
        self.format != Format::Unknown
    }
}

/// What a pipe learns from its first rows. A job hands it to every task, so that they agree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Precedent {
    Header(Vec<String>),
    /// The number of cells in rows that have no names.
    Width(usize),
}

impl Precedent {
    pub fn header(&self) -> Option<Vec<String>> {
        if let Self::Header(names) = self { Some(names.clone()) } else { None }
    }

    pub fn width(&self) -> Option<usize> {
        if let Self::Width(width) = self { Some(*width) } else { None }
    }
}
