//! The forms of the output: rows in other programs' dialects, and XML with one node a line.

mod charset;
mod dialect;
mod division;
mod document;
mod escape;
mod folder;
mod hive;
mod lines;
mod markup;
mod names;
mod nesting;
mod node;
mod partition;
mod root;
mod rows;
mod sitemap;
mod solr;

mod well_formed;
mod writer;

pub use charset::{Charset, Transcoder};
pub use dialect::encoder;
pub use division::Division;
pub use document::{Document, Envelope};
pub use folder::Folder;
pub use hive::{HiveData, hive_table};
use howdah_record::{Dialect, RowForm, RowWriter};
pub use lines::LineReader;
pub use node::Treatments;
pub use partition::{begin_partitioned, end_partitioned, split_partitioned};
pub use root::{Root, Templates};
pub use rows::RowNodes;
pub use sitemap::Site;
pub use well_formed::check_document;
pub use writer::{NodeWriter, Shape};

/// `None` for plain TSV, which an `Output` writes by itself.
pub fn row_writer(form: &RowForm) -> Option<Box<dyn RowWriter>> {
    match (form.dialect, &form.partition_by[..]) {
        (Dialect::Tsv, []) => None,
        (_, []) => Some(dialect::unpartitioned(form)),
        _ => Some(Box::new(partition::PartitionedRows::new(form.clone()))),
    }
}
