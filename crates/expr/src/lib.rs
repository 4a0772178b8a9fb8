//! Records → fields: the grammar of `-f`, `--explode` and `--where`, for JSON and CSV alike.
//!
//! `syntax` parses a flag into a tree, `bind` ties that to fields, and `expression` evaluates it.

mod absence;
mod bind;
mod compare;
mod csv_rows;
mod expression;
mod field;
mod function;
mod json_rows;
mod navigate;
mod near;
mod path;
mod projection;
mod rows;
mod syntax;
mod usage;
mod value;
mod whence;

pub use csv_rows::CsvRows;
pub use json_rows::JsonRows;
pub use path::dotted_name;
pub use projection::Request;
pub use usage::USAGES;
