//! What Hadoop Streaming must be told, and what it sends and says. Nothing here starts a
//! process: the job crate does that.

pub mod by_hand;
pub mod counters;
pub mod framing;
pub mod installation;
pub mod log;
pub mod shuffle;
pub mod streaming;
pub mod task;
