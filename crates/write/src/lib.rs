//! The forms of the output: rows in other programs' dialects, and XML with one node a line.

mod dialect;
mod document;
mod escape;
mod hive;
mod node;
mod partition;
mod sitemap_files;
mod sitemap_url;
mod solr;
mod sources;
mod well_formed;

pub use dialect::{encoder, row_writer};
pub use document::{Document, Root};
pub use hive::{HiveData, hive_name, hive_table};
pub use node::Shape;
pub use partition::{Division, begin_partitioned, end_partitioned, split_partitioned};
pub use sitemap_files::{SitemapFolder, Sitemaps};
pub use sources::{LineReader, NodeWriter, RowNodes};
pub use well_formed::check_document;
