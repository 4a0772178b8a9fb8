//! Lines, rows and JSON objects as XML: one node a line, and the document round them.

mod document;
mod escape;
mod node;
mod sitemap_files;
mod sitemap_url;
mod solr;
mod sources;

pub use document::{Document, Root};
pub use node::Shape;
pub use sitemap_files::{SitemapFolder, Sitemaps};
pub use sources::{LineReader, NodeWriter, RowNodes};
