//! XML records as JSON.
//!
//! quick-xml fills a flat [`tree::Tree`], which [`json`] writes in any style. Plain records
//! skip both, through [`vector`]. [`shape`] tells both paths what the options ask for.

mod content;
mod doctype;
mod entities;
mod extent;
mod json;
mod lineage;
mod matching;
mod names;
mod options;
mod org_json;
mod reader;
mod record_path;
mod shape;
mod skeleton;
pub mod syntax;
mod tree;
mod vector;

pub use doctype::read_entities;
pub use entities::{Entities, html_entity};
pub use names::{Label, Names, is_named};
pub use options::{Options, Style, Type};
pub use reader::XmlReader;
pub use record_path::RecordPath;
