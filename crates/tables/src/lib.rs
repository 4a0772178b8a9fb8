//! Related tables from nested records. docs/tables.md has the rules.
//!
//! [`records`] finds the records in the first bytes of a few files. A profile of them all gives a
//! [`graph`] of their paths, from which [`design`] writes a [`Mapping`]. That is what a user can edit.
//! [`Tables`] is a mapping that has been checked, and [`Shredder`] follows it to write the rows.

mod design;
mod graph;
mod mapping;
mod names;
pub mod records;
#[cfg(test)]
mod round_trip;
mod shredder;
mod tables;

pub use design::design;
pub use mapping::Mapping;
pub use shredder::Shredder;
pub use tables::{Table, Tables};
