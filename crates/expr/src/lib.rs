//! Records → fields: the grammar of `-f`, `--explode` and `--where`, for JSON and CSV alike.

mod absence;
mod condition;
mod csv_rows;
mod expression;
mod field;
mod json_rows;
mod navigate;
mod near;
mod path;
mod projection;
mod rows;
mod value;
mod whence;

pub use csv_rows::CsvRows;
pub use json_rows::JsonRows;
pub use path::dotted_name;
pub use projection::Request;
