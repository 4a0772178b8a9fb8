//! What the client of a job prints.

use crate::counters::{Counters, GROUP};

/// The most telling first.
const CLUES: [&str; 6] =
    ["Caused by: ", "Error: ", "Exception: ", "Error Launching job", "failed with state", "ERROR"];

/// The application that a line announces. Other lines may name other people's.
pub fn submitted_application(line: &str) -> Option<&str> {
    let id = line.split_once("Submitted application ")?.1.trim();
    id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(id)
}

pub fn progress(line: &str) -> Option<&str> {
    Some(line[line.find(" map ")?..].trim()).filter(|rest| rest.contains("% reduce "))
}

pub fn shows_the_end(line: &str) -> bool {
    line.contains("completed successfully") || line.contains("failed with state")
}

/// Our group of the counters that the client prints when a job ends.
pub fn counters(log: &str) -> Option<Counters> {
    // The local job runner also prints each task's own, before the job's.
    let lines = log.rsplit_once(" Counters: ")?.1.lines();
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
        let log = "t: Counters: 1\n\thowdah\n\t\ta=1\nJob: Counters: 3\n\tOther\n\t\ta=5\n\thowdah\n\t\ta=-1\n\tMore\n\t\tb=2";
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
