//! JSON records, kept as the text that they were written with.
//!
//! Nothing here builds a tree of values, except a JSONPath query that needs one. A "raw" value
//! is a slice that has been validated and has no white space round it.

mod constants;
mod cursor;
mod extent;
mod heritage;
mod members;
mod mending;
mod outline;
mod path;
mod picker;
mod prefix;
mod query;
pub mod raw;
mod reader;
mod recover;
mod selection;
mod siblings;
mod sink;
mod survey;
pub mod text;
mod vector;

pub use cursor::{Cursor, Token};
pub use heritage::{Heritage, MOST_INHERITED_BYTES, With};
pub use members::{Members, Previous};
pub use outline::Outline;
pub use path::{Segment, simple_path};
pub use picker::Picker;
pub use query::Query;
pub use reader::{JsonReader, Liberties};
pub use selection::Selection;
pub use sink::{Record, RecordSink};
