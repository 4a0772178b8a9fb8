//! The view from inside a task: the job's settings come in, and counters go out.

use howdah_record::{Error, Result};

use crate::counters::GROUP;
use crate::shuffle::{KEY_FIELDS, PARTITIONER, PARTITIONER_OPTIONS};

/// The variables by which a tool knows that it is a task of a hand-written job.
pub const TELLTALES: [&str; 3] =
    ["mapreduce_task_ismap", "mapreduce_map_input_file", "mapreduce_task_id"];

pub fn is_task() -> bool {
    TELLTALES.into_iter().any(|name| setting(name).is_some())
}

pub fn is_reducer() -> bool {
    setting("mapreduce.task.ismap").as_deref() == Some("false")
}

/// A job's setting, as Hadoop Streaming passes it to a task.
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")).ok()
}

pub fn numeric_setting(name: &str) -> Option<u64> {
    setting(name)?.trim().parse().ok()
}

pub fn required_setting(name: &str) -> Result<String> {
    setting(name).ok_or_else(|| Error::usage(format!("Hadoop did not pass the setting {name}")))
}

/// Whether Hadoop would compress what the task prints, although the job has told it not to.
pub fn compresses_output() -> bool {
    setting("mapreduce.output.fileoutputformat.compress")
        .is_some_and(|it| it.trim().eq_ignore_ascii_case("true"))
}

/// The system properties that the task's own JVM was given, such as where Kerberos is configured.
pub(crate) fn jvm_properties() -> Vec<String> {
    let kind = if is_reducer() { "reduce" } else { "map" };
    let own =
        [format!("mapreduce.admin.{kind}.child.java.opts"), format!("mapreduce.{kind}.java.opts")];
    let names = ["HADOOP_OPTS", "HADOOP_CLIENT_OPTS", "mapred.child.java.opts", &own[0], &own[1]];
    let options = names.map(|name| setting(name).unwrap_or_default()).join(" ");
    options.split_whitespace().filter(|word| word.starts_with("-D")).map(String::from).collect()
}

/// How many times a failing map task is run.
pub fn attempts_allowed() -> u64 {
    let is_local_runner = setting("mapreduce.framework.name").is_none_or(|name| name == "local");
    if is_local_runner { 1 } else { numeric_setting("mapreduce.map.maxattempts").unwrap_or(1) }
}

/// How many leading fields decide which reducer gets a row, or 0 if one gets all.
pub fn partition_fields() -> usize {
    if numeric_setting("mapreduce.job.reduces").unwrap_or(1) == 1 {
        return 0;
    }
    let key_fields = numeric_setting(KEY_FIELDS).unwrap_or(1) as usize;
    let class = setting("mapred.partitioner.class").filter(|class| class == PARTITIONER);
    let options = class.and(setting(PARTITIONER_OPTIONS)).unwrap_or_default();
    let last_field = |range: &str| {
        let (_, last) = range.split_once(',')?;
        last.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    };
    let ranges = options.split("-k").skip(1);
    let widest = ranges.map(|range| last_field(range).unwrap_or(key_fields)).max();
    widest.unwrap_or(key_fields).min(key_fields)
}

/// Adds to one of the job's counters. Hadoop sums only each task's successful attempt, in
/// signed numbers that wrap.
pub fn count(name: &str, amount: u64) {
    if amount != 0 {
        eprintln!("reporter:counter:{GROUP},{name},{}", amount.cast_signed());
    }
}

pub fn status(text: &str) {
    eprintln!("reporter:status:{text}");
}
