//! A task's report as the name of a counter.
//!
//! On a cluster, writing a report takes a JVM, which costs a third as much as the task. Most reports
//! only give a part's rows and a file's records, and that fits in a name. A job may have few
//! counters, so only its first tasks can report this way.

use howdah_record::{FileTally, Matching};

use crate::{Part, Report};

const MARK: &str = "brief";
/// Hadoop cuts a longer name short.
const LONGEST_NAME: usize = 60;
/// Of the 120 that a job may have. One with no shuffle needs under 50 for Hadoop's own.
pub const MOST_COUNTERS: u64 = 64;

/// The name, unless the report has more to say. `part` is the name that the task's part would have.
pub fn of(report: &Report, part: &str) -> Option<String> {
    let Report {
        problem: None,
        open_end: None,
        task,
        findings,
        matching,
        parts,
        inputs,
        lost_counters,
        ..
    } = report
    else {
        return None;
    };
    let is_plain = findings.iter().all(Vec::is_empty)
        && *matching == Matching::default()
        && lost_counters.is_empty();
    let [Part { path, rows, .. }] = &parts[..] else { return None };
    let input = |(file, tally): &(usize, FileTally)| {
        format!(" {file} {} {}", tally.records, tally.rejected)
    };
    let name = format!(
        "{MARK} {task} {rows}{}",
        String::from_iter(inputs.iter().take(LONGEST_NAME).map(input))
    );
    (is_plain && path == part && name.len() <= LONGEST_NAME).then_some(name)
}

/// The report that a counter's name holds, if it is such a name.
pub fn read(name: &str, phase: &str, part_of: impl Fn(u64) -> String) -> Option<Report> {
    let numbers = name.strip_prefix(MARK)?.split_whitespace().map(|number| number.parse().ok());
    let numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
    let (&[task, rows], inputs) = numbers.split_first_chunk()?;
    let input =
        |&[file, records, rejected]: &[u64; 3]| (file as usize, FileTally { records, rejected });
    Some(Report {
        phase: phase.into(),
        task,
        parts: vec![Part { path: part_of(task), rows, ..Part::default() }],
        inputs: inputs.as_chunks().0.iter().map(input).collect(),
        ..Report::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_comes_back_whole_or_has_no_brief() {
        let part = |task| format!("part-{task}");
        let mut report = read("brief 7 100 3 98 2", "map", part).unwrap();
        assert_eq!((&*report.parts[0].path, report.parts[0].rows), ("part-7", 100));
        assert_eq!(report.inputs, [(3, FileTally { records: 98, rejected: 2 })]);
        assert_eq!(of(&report, "part-7").unwrap(), "brief 7 100 3 98 2");

        assert_eq!(of(&report, "dt=1/part-7"), None);
        assert_eq!(of(&Report { open_end: Some((true, true)), ..report.clone() }, "part-7"), None);
        report.inputs = vec![report.inputs[0]; 9];
        assert_eq!(of(&report, "part-7"), None);
        assert!(read("map 1 good", "map", part).is_none());
    }
}
