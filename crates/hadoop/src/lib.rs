//! All that knows about Hadoop and about splits.
//!
//! [`tool`] is a tool's view from inside a task. [`driver`] is what the shell driver calls on
//! to check, plan, run and audit a job. They talk through [`protocol`]. docs/splits.md says why
//! the result is exact.

mod codec;
pub mod driver;
pub mod protocol;
pub mod tool;

/// A job's setting, as Hadoop Streaming passes it to a task.
fn setting(name: &str) -> Option<String> {
    std::env::var(name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")).ok()
}

fn numeric_setting(name: &str) -> Option<u64> {
    setting(name)?.trim().parse().ok()
}

/// With a value larger than any file, this keeps files whole.
const MIN_SPLIT_SIZE: &str = "mapreduce.input.fileinputformat.split.minsize";

/// Adds to one of the job's counters. Hadoop sums only each task's successful attempt.
pub fn count(name: &str, amount: i64) {
    if amount != 0 {
        eprintln!("reporter:counter:howdah,{name},{amount}");
    }
}
