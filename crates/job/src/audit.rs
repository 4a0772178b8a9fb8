//! Judges a phase from what its tasks counted and reported. docs/splits.md says why this is exact.

use std::collections::BTreeMap;
use std::ops::Range;

use howdah_record::{Account, Error, FileTally, Finding, Kind, Matching, Result, Severity};
use serde::{Deserialize, Serialize};

use crate::{Part, Phase};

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
    /// From a task that cannot know whether its file goes on: whether it may, and whether it may
    /// end there.
    pub open_end: Option<(bool, bool)>,
    /// By stage.
    pub findings: Vec<Vec<Finding>>,
    /// Of the phase's join, less what the counters carry.
    pub matching: Matching,
    /// For the manifest.
    pub parts: Vec<Part>,
    pub inputs: Vec<(usize, FileTally)>,
    /// Its counters, where Hadoop would lose them.
    pub lost_counters: BTreeMap<String, u64>,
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
    let link = |offset| xxhash_rust::xxh3::xxh3_64_with_seed(&file.to_le_bytes(), offset);
    link(bytes.start).wrapping_sub(link(bytes.end))
}

/// Goes by each file's first problem. All the tasks before that one ended where the next assumed,
/// so it started right; any later task may not have.
pub fn check_splits(map: &mut Phase, reports: &[Report]) -> Result<Verdict> {
    let (mut by_file, mut verdict) = (BTreeMap::<_, BTreeMap<_, _>>::new(), Verdict::Sound);
    for report in reports {
        match report.piece {
            Some((file, start)) => _ = by_file.entry(file).or_default().insert(start, report),
            None => report.problem.clone().map_or(Ok(()), Err)?,
        }
    }
    for (index, reports) in by_file {
        let Some(mut problem) = first_problem(&reports) else { continue };
        let file = &map.inputs[index];
        if problem.kind != Kind::Cut && !(problem.kind == Kind::Data && map.may_give_up(file)) {
            return Err(problem.in_file(&file.name));
        }
        (problem.tool, verdict) = (None, Verdict::Replanned);
        map.keep_whole(index, &problem.to_string());
    }
    Ok(verdict)
}

fn first_problem(reports: &BTreeMap<u64, &Report>) -> Option<Error> {
    // All the tasks of a compressed file that got any bytes report, so the last is known.
    let mut are_last = (1..=reports.len()).map(|number| number == reports.len());
    let short = Error::data("the input ends before its document does");
    reports.values().find_map(|report| match (&report.problem, report.open_end, are_last.next()?) {
        (Some(problem), ..) => Some(problem.clone()),
        (_, Some((_, false)), true) => Some(short.clone().advise("is the file cut short?")),
        (_, Some((false, _)), false) => Some(Error::cut("a document ends where a split does")),
        _ => None,
    })
}

/// The pieces of a compressed file have no offsets to add up, so each counts as one of so many.
pub fn count_pieces(reports: &mut [Report]) {
    let file_of = |report: &Report| report.open_end.and(report.piece).map(|(file, _)| file);
    let mut pieces = BTreeMap::new();
    reports.iter().filter_map(file_of).for_each(|file| *pieces.entry(file).or_insert(0) += 1);
    for report in reports {
        let Some(file) = file_of(report) else { continue };
        for finding in report.findings.iter_mut().flatten() {
            if let Severity::FailIfThroughout { bytes, file_size } = &mut finding.severity {
                (*bytes, *file_size) = (1, Some(pieces[&file]));
            }
        }
    }
}

/// Checks that the tasks read every byte of these files once.
pub fn check_coverage(map: &mut Phase, files: &[usize], sum: u64) -> Result<Verdict> {
    let whole = |&file: &usize| coverage(file, 0..map.inputs[file].size);
    if files.iter().map(whole).fold(0, u64::wrapping_add) == sum {
        return Ok(Verdict::Sound);
    }
    let twice = mismatch("the tasks did not read each input file exactly once".into());
    fall_back(map, files, "the splits of its job did not add up to their files").ok_or(twice)
}

/// Has the files read whole, unless they already are.
pub fn fall_back(map: &mut Phase, files: &[usize], reason: &str) -> Option<Verdict> {
    map.inputs[files[0]].split.as_ref()?;
    files.iter().for_each(|&file| map.keep_whole(file, reason));
    Some(Verdict::Replanned)
}

/// For what has gone missing, or has changed, between our tasks and us.
pub fn mismatch(problem: String) -> Error {
    let advice = "a setting of the cluster's may forgive failed tasks, or commit, compress or shuffle otherwise";
    Error::new(Kind::Io, problem).advise(advice)
}

/// The first stages of a local reduce must have read as many rows as were sorted for them.
pub fn check_local_shuffle<'a>(
    sent: u64,
    reducers: impl Iterator<Item = &'a Account>,
) -> Result<()> {
    let got: u64 = reducers.map(|account| account.tally.read()).sum();
    let problem = format!("{sent} rows went into the shuffle, and {got} came out");
    let advice = "check the disk that holds the job's temporary files, and run it again";
    if sent == got { Ok(()) } else { Err(Error::new(Kind::Io, problem).advise(advice)) }
}

#[cfg(test)]
mod tests {
    use howdah_hadoop::framing::Split;
    use howdah_record::Context;
    use howdah_record::codec::Codec;

    use super::*;
    use crate::location::{InputFile, Location};

    fn map_of_two_split_files() -> Phase {
        let context = Context { encoding: "UTF-8".into(), state: ().into() };
        let split =
            Some(Split { delimiter: "\n".into(), context, has_bom: false, codec: Codec::Plain });
        let mut file = InputFile::new("f".into(), Location::parse("f"), 30, 0);
        file.split = split.map(Box::new);
        Phase { inputs: vec![file; 2].into(), ..Phase::default() }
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

    #[test]
    fn a_row_that_the_local_shuffle_loses_or_repeats_is_an_error() {
        let mut reducer = Account::default();
        (reducer.tally.good, reducer.tally.skipped) = (4, 1);
        let check = |sent| check_local_shuffle(sent, [&reducer, &reducer].into_iter());
        assert_eq!(check(10), Ok(()));
        assert_eq!(
            check(11).unwrap_err().problem,
            "11 rows went into the shuffle, and 10 came out"
        );
        assert!(check(9).is_err());
    }
}
