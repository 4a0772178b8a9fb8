//! All tests but those of tests/consumers and tests/cluster. `scripts/test` runs them.

mod crashes;
mod driver;
mod limits;
mod manual;
mod properties;
mod round_trips;
mod shell;
mod transcripts;
