//! The forms of the output: rows in other programs' dialects, and XML with one node a line.

mod charset;
mod dialect;
mod document;
mod escape;
mod folder;
mod hive;
mod markup;
mod nesting;
mod node;
mod partition;
mod root;
mod sitemap;
mod solr;
mod sources;
mod well_formed;
mod writer;

pub use charset::{Charset, Transcoder};
pub use dialect::{encoder, row_writer};
pub use document::{Document, Envelope};
pub use folder::Folder;
pub use hive::{HiveData, hive_name, hive_table};
pub use node::Treatments;
pub use partition::{Division, begin_partitioned, end_partitioned, split_partitioned};
pub use root::{Root, Templates};
pub use sitemap::Site;
pub use sources::{LineReader, RowNodes};
pub use well_formed::check_document;
pub use writer::{NodeWriter, Shape};
