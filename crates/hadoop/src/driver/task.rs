//! Runs a step's pipeline once, on either engine, and finds out how it went.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Stdio;

use bstr::ByteSlice;
use howdah_record::{Error, Finding, Kind, Result, quote};
use serde::{Deserialize, Serialize};

use super::launch::Launch;
use super::shell;
use super::step::Step;
use crate::protocol::{FOLDER_VARIABLE, Format, Note, OpenEnd, Order, Piece, Role};

const STATUS_FILE: &str = "statuses";
const BROKEN_PIPE: i32 = 128 + 13;

/// Sums that wrap, as Hadoop's do.
pub type Counters = BTreeMap<String, i64>;

/// What a task cannot say with counters. Most tasks have nothing of the kind.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub step: String,
    /// The file's location and the split's start.
    pub place: Option<(String, u64)>,
    pub task: u64,
    /// Set if the attempt failed, to how many came before it.
    pub failed_attempt: Option<u64>,
    pub problem: Option<Error>,
    pub open_end: Option<OpenEnd>,
    /// Each with the label of its tool.
    pub findings: Vec<(String, Finding)>,
}

pub struct Outcome {
    pub counters: Counters,
    pub report: Report,
    /// One of our tools refused its input, so another attempt would end the same way.
    pub is_refusal: bool,
    launch: Launch,
}

impl Report {
    pub fn has_news(&self) -> bool {
        self.problem.is_some() || self.open_end.is_some() || !self.findings.is_empty()
    }
}

impl Outcome {
    /// Copies the records that the task skipped, if there are any, to a new destination.
    pub fn keep_rejects<W: Write>(&self, create: impl FnOnce() -> Result<W>) -> Result<Option<W>> {
        let mut files = self.launch.files("rejects")?;
        files.retain(|path| fs::metadata(path).is_ok_and(|metadata| metadata.len() > 0));
        if files.is_empty() {
            return Ok(None);
        }
        let mut destination = create()?;
        for path in files {
            io::copy(&mut File::open(path)?, &mut destination)
                .map_err(Error::io("cannot keep the rejects"))?;
        }
        Ok(Some(destination))
    }
}

/// Where a task's output goes.
pub enum Sink<'a> {
    /// Straight from the last tool.
    Direct(Stdio),
    /// Through us, to be counted and to end in a line break.
    Relayed(&'a mut dyn Write),
}

impl Step {
    /// Whether the output is lines that Hadoop passes on unchanged, and that a tool counts.
    pub fn writes_plain_lines(&self) -> bool {
        !matches!(self.output.format, Format::Csv | Format::Other)
    }

    pub(super) fn run_task(
        &self,
        task: u64,
        piece: Option<Piece>,
        stdin: Stdio,
        sink: Sink,
        is_on_hadoop: bool,
    ) -> Result<Outcome> {
        let launch = Launch::new(self, Order::Run, piece.clone(), is_on_hadoop)?;
        let stages: Vec<_> =
            (0..self.stages.len()).map(|index| self.stage_command(index)).collect();
        let script = format!(
            "{}\necho \"${{PIPESTATUS[*]}}\" >\"${FOLDER_VARIABLE}/{STATUS_FILE}\"",
            stages.join(" | ")
        );
        let (stdout, relay) = match sink {
            Sink::Direct(stdout) => (stdout, None),
            Sink::Relayed(relay) => (Stdio::piped(), Some(relay)),
        };
        let mut command = launch.command(self, &script);
        let mut child = command
            .stdin(stdin)
            .stdout(stdout)
            .stderr(Stdio::piped())
            .spawn()
            .map_err(Error::io("bash"))?;
        drop(command);
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (relayed, last_words) = std::thread::scope(|scope| {
            let last_words = scope.spawn(|| stderr.map(pass_on).unwrap_or_default());
            let relayed = stdout
                .zip(relay)
                .map(|(stdout, relay)| relay_lines(stdout, relay, self.role != Role::Whole))
                .transpose();
            (relayed, last_words.join().unwrap_or_default())
        });
        child.wait()?;
        let relayed = relayed.map_err(Error::io("cannot write the output"))?;

        let notes = launch.notes()?;
        let statuses = fs::read_to_string(launch.folder().join(STATUS_FILE)).unwrap_or_default();
        let statuses: Vec<i32> =
            statuses.split_whitespace().filter_map(|status| status.parse().ok()).collect();
        let refusal = refusal(&notes, piece.as_ref());
        let is_refusal = refusal.as_ref().is_some_and(|error| error.kind != Kind::Io);
        let problem = refusal.or_else(|| {
            self.failure(&statuses, &notes, &last_words).map(|error| in_task(error, piece.as_ref()))
        });
        let report = Report {
            step: self.name.clone(),
            place: piece.as_ref().map(|piece| (piece.file.location.clone(), piece.bytes.start)),
            task,
            failed_attempt: None,
            problem,
            open_end: notes.iter().find_map(|note| note.open_end),
            findings: notes
                .iter()
                .flat_map(|note| {
                    note.findings.iter().map(|finding| (self.label(note), finding.clone()))
                })
                .collect(),
        };
        let counters = self.count(&notes, piece.as_ref(), relayed, &report);
        Ok(Outcome { counters, report, is_refusal, launch })
    }

    /// A stage that failed without a note: a foreign command, or a tool that was killed.
    fn failure(&self, statuses: &[i32], notes: &[Note], last_words: &str) -> Option<Error> {
        if statuses.len() != self.stages.len() {
            return Some(
                Error::new(Kind::Io, "the pipeline's shell was killed or could not start")
                    .advise(last_words),
            );
        }
        for (stage, &status) in self.stages.iter().zip(statuses) {
            let command = shell::command(&stage.text);
            // Finding nothing in one split is no failure.
            if status == 0
                || status == BROKEN_PIPE
                || (status == 1 && ["grep", "egrep", "fgrep", "rg"].contains(&command))
            {
                continue;
            }
            let (kind, how) = match status {
                126 | 127 => {
                    (Kind::Usage, "could not be started (--file ships a script of yours)".into())
                }
                129.. => (Kind::Io, format!("was killed by signal {}", status - 128)),
                _ => (Kind::Data, format!("failed with exit code {status}")),
            };
            let said =
                if last_words.is_empty() { String::new() } else { format!(": {last_words}") };
            return Some(Error::new(
                kind,
                format!("{} {how}{said}", quote(stage.text.trim_matches(['(', ')', '\n']))),
            ));
        }
        let was_cut_off =
            statuses.contains(&BROKEN_PIPE) || notes.iter().any(|note| note.error.is_some());
        (was_cut_off && self.role != Role::Whole)
            .then(|| Error::usage("a command stopped reading before its input ended; such a command belongs in --finish"))
    }
}

/// The error of the earliest tool that has one, since those after it may only be echoing it.
fn refusal(notes: &[Note], piece: Option<&Piece>) -> Option<Error> {
    notes.iter().find_map(|note| {
        let error = note.error.clone().filter(|error| error.kind != Kind::ClosedPipe)?;
        let names_its_place = note.stage == Some(0);
        Some(in_task(
            if error.kind == Kind::Cut { error } else { error.at(&note.tool) },
            piece.filter(|_| !names_its_place),
        ))
    })
}

fn in_task(error: Error, piece: Option<&Piece>) -> Error {
    match piece {
        Some(piece) => error.at(format_args!(
            "in the task that reads {} from byte {}",
            piece.file.name, piece.bytes.start
        )),
        None => error,
    }
}

/// Copies standard error to ours, and gives its last lines.
fn pass_on(stderr: impl Read) -> String {
    let mut last = VecDeque::new();
    for line in BufReader::new(stderr).split(b'\n').map_while(io::Result::ok) {
        eprintln!("{}", line.as_bstr());
        if !line.starts_with(b"reporter:") && !line.is_empty() {
            last.push_back(line.chars().take(300).collect::<String>());
            last.drain(..last.len().saturating_sub(3));
        }
    }
    Vec::from(last).join(" / ")
}

/// Copies and counts lines. A last one without its break would run into the next part.
fn relay_lines(output: impl Read, sink: &mut dyn Write, has_more_parts: bool) -> io::Result<u64> {
    let mut output = BufReader::with_capacity(128 << 10, output);
    let (mut lines, mut is_line_open) = (0, false);
    while let bytes @ [.., last] = output.fill_buf()? {
        sink.write_all(bytes)?;
        lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        is_line_open = *last != b'\n';
        let len = bytes.len();
        output.consume(len);
    }
    if is_line_open && has_more_parts {
        sink.write_all(b"\n")?;
    }
    Ok(lines + u64::from(is_line_open))
}
