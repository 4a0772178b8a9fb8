//! Judges a phase from what its tasks counted and reported. docs/splits.md says why this is exact.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use howdah_record::{Account, Error, Finding, Kind, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::phase::Phase;
use crate::say;
use crate::survey::keep_whole;

/// What a task cannot say with counters. Most tasks have nothing of the kind.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub phase: String,
    pub task: u64,
    /// For a task of a split file: the file's index, and the split's start.
    pub piece: Option<(usize, u64)>,
    /// Set if the attempt failed, to how many came before it.
    pub failed_attempt: Option<u64>,
    pub problem: Option<Error>,
    pub open_end: Option<OpenEnd>,
    /// By stage.
    pub findings: Vec<Vec<Finding>>,
}

/// How a task ended that cannot know whether its file goes on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OpenEnd {
    pub may_go_on: bool,
    pub may_end: bool,
}

impl Report {
    pub fn has_news(&self) -> bool {
        self.problem.is_some()
            || self.open_end.is_some()
            || self.findings.iter().any(|found| !found.is_empty())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Sound,
    /// Some files are no longer split, and must be read again.
    Replanned,
}

/// Each task adds this for what it read. Where the tasks of a file meet exactly, the sum is the
/// same as for the whole file at once.
pub fn coverage(file: usize, bytes: Range<u64>) -> u64 {
    let link = |offset| xxh3_64_with_seed(&file.to_le_bytes(), offset);
    link(bytes.start).wrapping_sub(link(bytes.end))
}

/// Goes by each file's first problem. All the tasks before that one ended where the next assumed,
/// so it started right; any later task may not have. `reports` are in the order of the input.
pub fn check_splits<'a>(
    map: &mut Phase,
    reports: impl IntoIterator<Item = &'a Report>,
) -> Result<Verdict> {
    let mut by_file: BTreeMap<usize, BTreeMap<u64, &Report>> = BTreeMap::new();
    for report in reports {
        match (report.piece, &report.problem) {
            (Some((file, start)), _) => _ = by_file.entry(file).or_default().insert(start, report),
            (None, Some(problem)) => return Err(problem.clone()),
            (None, None) => {}
        }
    }
    let mut verdict = Verdict::Sound;
    for (index, reports) in by_file {
        match first_problem(&reports).map(|problem| problem.in_file(&map.inputs[index].name)) {
            Some(mut cut) if cut.kind == Kind::Cut => {
                cut.tool = None;
                keep_whole(&mut map.inputs[index], &cut.to_string());
                verdict = Verdict::Replanned;
            }
            Some(problem) => return Err(problem),
            None => {}
        }
    }
    Ok(verdict)
}

fn first_problem(reports: &BTreeMap<u64, &Report>) -> Option<Error> {
    reports.values().enumerate().find_map(|(index, report)| {
        // All the tasks of a compressed file that got any bytes report, so the last is known.
        let is_last = index + 1 == reports.len();
        match (&report.problem, report.open_end) {
            (Some(problem), _) => Some(problem.clone()),
            (_, Some(end)) if is_last && !end.may_end => Some(
                Error::data("the input ends before its document does")
                    .advise("is the file cut short?"),
            ),
            (_, Some(end)) if !is_last && !end.may_go_on => {
                Some(Error::cut("a document ends where a split does"))
            }
            _ => None,
        }
    })
}

/// Checks that the tasks read every byte of these files once.
pub fn check_coverage(map: &mut Phase, files: &[usize], sum: u64) -> Result<Verdict> {
    let whole = |&file: &usize| coverage(file, 0..map.inputs[file].size);
    if files.iter().map(whole).fold(0, u64::wrapping_add) == sum {
        return Ok(Verdict::Sound);
    }
    if files.iter().any(|&file| map.inputs[file].split.is_none()) {
        return Err(Error::new(Kind::Io, "the tasks did not read each input file exactly once"));
    }
    files.iter().for_each(|&file| {
        keep_whole(&mut map.inputs[file], "the splits of its job did not add up to their files")
    });
    Ok(Verdict::Replanned)
}

/// The totals of a job.
#[derive(Default)]
pub struct Summary {
    pub read: u64,
    pub written: u64,
    pub skipped: u64,
    pub changed: u64,
    pub shuffled_bytes: u64,
    /// Local files.
    pub rejects: Vec<PathBuf>,
}

impl Summary {
    /// Judges a phase by each stage's account over all its tasks, and adds it to the totals.
    pub fn add(&mut self, phase: &Phase, accounts: &[Account]) -> Result<()> {
        self.read += if phase.inputs.is_empty() { 0 } else { accounts[0].tally.read() };
        self.written = accounts[accounts.len() - 1].tally.written;
        self.skipped += accounts.iter().map(|account| account.tally.skipped).sum::<u64>();
        self.changed += accounts.iter().map(|account| account.tally.changed).sum::<u64>();
        phase.setting.tolerance.check_total(self.skipped)?;
        for (index, ours) in phase.ours() {
            let tool = ours.recipe.tool();
            for warning in
                accounts[index].judge(ours.tolerance, true).map_err(|error| error.in_tool(tool))?
            {
                say(format!("warning: {tool}: {warning}"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use howdah_hadoop::framing::Split;
    use howdah_record::codec::Codec;
    use howdah_record::{Context, Schema};

    use super::*;
    use crate::storage::{InputFile, Location};

    fn map_of_two_split_files() -> Phase {
        let context = Context { encoding: "UTF-8".into(), state: ().into() };
        let split =
            Some(Split { delimiter: "\n".into(), context, has_bom: false, codec: Codec::Plain });
        let location = Location::parse("f");
        let file = InputFile { name: "f".into(), location, size: 30, stamp: String::new(), split };
        Phase { inputs: vec![file; 2], ..Phase::new("map", Default::default(), Schema::default()) }
    }

    fn report(start: u64, problem: Error) -> Report {
        Report { piece: Some((1, start)), problem: Some(problem), ..Report::default() }
    }

    #[test]
    fn bad_data_after_a_cut_is_not_believed() {
        let mut map = map_of_two_split_files();
        let reports = [report(10, Error::data("bad")), report(0, Error::cut("cut"))];
        assert_eq!(check_splits(&mut map, &reports), Ok(Verdict::Replanned));
        assert!(map.inputs[0].split.is_some() && map.inputs[1].split.is_none());

        let reports = [report(10, Error::data("bad")), report(20, Error::cut("cut"))];
        assert_eq!(check_splits(&mut map, &reports), Err(Error::data("bad").in_file("f")));
    }

    #[test]
    fn only_pieces_that_meet_exactly_add_up() {
        for (pieces, verdict) in [
            ([(0, 0..30), (1, 0..10), (1, 10..30)], Verdict::Sound),
            ([(0, 0..30), (1, 0..10), (1, 11..30)], Verdict::Replanned),
            ([(0, 0..30), (1, 0..30), (1, 10..30)], Verdict::Replanned),
            ([(0, 0..30), (0, 0..10), (0, 10..30)], Verdict::Replanned),
        ] {
            let sum = pieces
                .map(|(file, bytes)| coverage(file, bytes))
                .into_iter()
                .fold(0, u64::wrapping_add);
            assert_eq!(check_coverage(&mut map_of_two_split_files(), &[0, 1], sum), Ok(verdict));
        }
    }
}
