//! What Hadoop Streaming must be told, and what it sends and says. This makes the commands of a
//! job, and the job crate runs them.

pub mod by_hand;
pub mod counters;
pub mod framing;
pub mod installation;
pub mod log;
pub mod shuffle;
pub mod streaming;
pub mod task;
pub mod uri;
