//! Generated documents, and the laws that the property tests and the fuzzers check.

pub mod generate;
pub mod laws;
mod setup;

pub use setup::{Format, Outcome, Setup, Trickle, run};
