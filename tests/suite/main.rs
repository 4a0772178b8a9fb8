//! All tests but those of other programs and of clusters. `scripts/test` runs them.

mod crashes;
mod driver;
mod limits;
mod manual;
mod properties;
mod round_trips;
mod shell;
mod transcripts;
