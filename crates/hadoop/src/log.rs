//! What the client of a job prints.

use crate::counters::{Counters, GROUP};

/// The client's log is read, so it gets a form of our own whatever the cluster's is.
pub const SETTINGS: &str = "log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
";

/// The most telling first.
const CLUES: [&str; 6] =
    ["Caused by: ", "Error: ", "Exception: ", "Error Launching job", "failed with state", "ERROR"];

/// The application that a line announces. Other lines may name other people's.
pub fn submitted_application(line: &str) -> Option<&str> {
    let id = line.split_once("Submitted application ")?.1.trim();
    id.strip_prefix("application_")?;
    id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(id)
}

pub fn progress(line: &str) -> Option<&str> {
    Some(line[line.find(" map ")?..].trim()).filter(|rest| rest.contains("% reduce "))
}

pub fn shows_the_end(line: &str) -> bool {
    let after_id = line.rsplit_once("Job job_").and_then(|(_, rest)| rest.split_once(' '));
    after_id.is_some_and(|(_, rest)| {
        rest.starts_with("completed successfully") || rest.starts_with("failed with state")
    })
}

/// Our group of the counters that the client prints when a job ends.
pub fn counters(log: &str) -> Option<Counters> {
    // The local job runner also prints each task's own, before the job's.
    let lines = log.lines().skip_while(|line| !shows_the_end(line));
    let mut lines = lines.skip_while(|line| !line.contains("Counters: "));
    lines.next()?;
    let ours = lines.skip_while(|line| line.strip_prefix('\t') != Some(GROUP)).skip(1);
    let sums = ours.map_while(|line| line.strip_prefix("\t\t")).filter_map(|line| {
        let (name, sum) = line.rsplit_once('=')?;
        Some((name.into(), sum.parse::<i64>().ok()?.cast_unsigned()))
    });
    Some(Counters(sums.collect()))
}

pub fn shuffled_bytes(log: &str) -> u64 {
    let last = log.lines().rev().find_map(|line| line.strip_prefix("\t\tReduce shuffle bytes="));
    last.and_then(|bytes| bytes.parse().ok()).unwrap_or(0)
}

/// The line that says most about a failure, without the stack trace.
pub fn cause(log: &str) -> &str {
    let telling = || log.lines().rev().filter(|line| !line.starts_with("\tat "));
    let line = CLUES.into_iter().find_map(|clue| telling().find(|line| line.contains(clue)));
    let line = line.or(log.lines().last()).unwrap_or("it printed nothing");
    let lead = line.split_once(" ERROR ").or(line.split_once("Caused by: "));
    lead.map_or(line, |(_, rest)| rest).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_job_s_counters_are_the_last_ones() {
        let log = "t: Counters: 1\n\thowdah\n\t\ta=1\nJob job_1 completed successfully\nCounters: 3\n\tOther\n\t\ta=5\n\thowdah\n\t\ta=-1\n\tMore\n\t\tb=2";
        let counters = counters(log).unwrap();
        assert_eq!((counters.get("a"), counters.get("b")), (u64::MAX, 0));
    }

    #[test]
    fn an_input_s_name_is_not_taken_for_our_application() {
        assert_eq!(submitted_application("reading /logs/application_1_0042/x"), None);
        assert_eq!(
            submitted_application("INFO Submitted application application_1_0007"),
            Some("application_1_0007")
        );
    }
}
