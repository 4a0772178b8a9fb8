//! A stage at work. Its output may be the next one's input, so that a whole pipeline runs in one
//! thread, and every stage knows the file and the place that each of its records came from.

use crate::source::{Origin, Source};
use crate::verdict::Account;
use crate::{
    Chain, Ending, Error, FileTally, Finding, Input, Lack, Output, Pump, Reader, Result, Severity,
    Start, Stop,
};

/// A reader of any format. The pump's loop is still compiled for each, so records cost no
/// indirect call.
pub trait AnyReader: Reader {
    fn read(&mut self, pump: &mut Pump, input: Input, out: &mut Output) -> Result<Stop>;

    #[doc(hidden)]
    fn advance(&mut self, pump: &mut Pump, source: &mut Source, out: &mut Output) -> Result<()>;
}

impl<R: Reader> AnyReader for R {
    fn read(&mut self, pump: &mut Pump, input: Input, out: &mut Output) -> Result<Stop> {
        pump.read(input, self, out)
    }

    fn advance(&mut self, pump: &mut Pump, source: &mut Source, out: &mut Output) -> Result<()> {
        pump.advance(source, self, out)
    }
}

pub struct Runner<'a> {
    pub tool: &'static str,
    pub reader: Box<dyn AnyReader>,
    pub pump: Pump<'a>,
    pub out: Output<'a>,
    /// Its inputs are files, or pieces of them, in each of which the flags' names should match.
    pub judges_files: bool,
    /// What pieces of split files have lacked.
    lacks: Vec<Finding>,
    /// What the stage before has handed over, if there is one.
    pushed: Option<Source<'a>>,
    /// A long record is not tried again until so much of it is there, which keeps that linear.
    awaited_bytes: usize,
}

impl<'a> Runner<'a> {
    pub fn start(
        tool: &'static str,
        mut reader: Box<dyn AnyReader>,
        pump: Pump<'a>,
        mut out: Output<'a>,
    ) -> Result<Self> {
        reader.start(&mut out).map_err(|error| error.in_tool(tool))?;
        let (lacks, pushed, awaited_bytes) = Default::default();
        Ok(Self { tool, reader, pump, out, judges_files: true, lacks, pushed, awaited_bytes })
    }

    pub fn read(&mut self, input: Input) -> Result<Stop> {
        let (file, start) = (input.name.clone(), input.start);
        self.name_file_onward(input.file());
        let before = self.counts();
        let stop = self.reader.read(&mut self.pump, input, &mut self.out);
        // The records before a bad one are still shown.
        let flushed = self.out.flush();
        let stop = stop.and_then(|stop| flushed.map(|()| stop));
        let stop = stop.map_err(|error| error.in_tool(self.tool))?;
        let is_last = stop.ending == Ending::File;
        let bytes = self.pump.extent.clone().unwrap_or_default();
        let severity = match start == Start::File && is_last {
            true => Severity::Fail,
            false => Severity::FailIfThroughout {
                bytes: bytes.end - bytes.start,
                file_size: is_last.then_some(bytes.end),
            },
        };
        if self.judges_files {
            self.judge_file(&file, severity)?;
        }
        let now = self.counts();
        let [good, own, later] = [0, 1, 2].map(|count| now[count] - before[count]);
        Ok(Stop {
            tally: FileTally { records: good.saturating_sub(later), rejected: own + later },
            ..stop
        })
    }

    /// The records that this stage has taken and skipped, and those that later ones have skipped.
    fn counts(&mut self) -> [u64; 3] {
        [
            self.pump.tally.good,
            self.pump.tally.skipped,
            self.out.next_stage().map_or(0, Chain::skipped),
        ]
    }

    /// Each input is flushed at its end, so the later stages never hold records of two.
    fn name_file_onward(&mut self, path: Option<&str>) {
        if let Some(next) = self.out.next_stage() {
            next.name_file(path);
        }
    }

    /// How this stage has fared so far.
    pub fn account(&self) -> Account {
        let (mut tally, mut findings) =
            (self.pump.tally, [self.reader.findings(), self.lacks.clone()].concat());
        let advice = "each is one bad record from its fault on";
        findings.extend(self.pump.abandoned.finding("ends of broken files", advice));
        (tally.written, tally.changed) = (self.out.written, self.out.changed);
        tally.witnesses =
            u64::from(tally.good > 0 || findings.iter().any(Finding::makes_a_witness));
        let first_skipped = self.pump.first_skipped.clone();
        Account {
            tally,
            first_skipped,
            findings,
            clashes: self.reader.clashes(),
            matching: self.reader.matching(),
            inputs: Vec::new(),
        }
    }
}

impl Chain for Runner<'_> {
    fn take(&mut self, bytes: &[u8], origins: &mut Vec<(u64, Origin)>) -> Result<()> {
        let mut take = || {
            if self.pushed.is_none() {
                self.reader.open(None, &mut self.out)?;
            }
            let source = self.pushed.get_or_insert_with(Source::pushed);
            source.push(bytes, origins);
            if source.window.pending().len() >= self.awaited_bytes {
                self.reader.advance(&mut self.pump, source, &mut self.out)?;
                self.awaited_bytes = 2 * source.window.pending().len();
            }
            Result::Ok(())
        };
        take().map_err(|error| error.in_tool(self.tool))
    }

    /// A stage that skips bad records needs them whole, for its rejects.
    fn needs(&self) -> Option<&[String]> {
        self.reader.needs().filter(|_| !self.pump.rules.tolerance.skips_bad())
    }

    fn judge_file(&mut self, file: &str, severity: Severity) -> Result<()> {
        for Lack { subject, problem } in self.reader.take_lacks() {
            let error = problem.map(|problem| Error::data(problem).in_file(file));
            if severity != Severity::Fail {
                let message = error.map(|error| error.to_string()).unwrap_or_default();
                self.lacks.push(Finding {
                    subject: format!("{file}: {subject}"),
                    message,
                    severity,
                });
            } else if let Some(error) = error {
                return Err(error.in_tool(self.tool));
            }
        }
        self.out.next_stage().map_or(Ok(()), |next| next.judge_file(file, severity))
    }

    fn finish(&mut self) -> Result<Vec<Account>> {
        let mut finish = || {
            if let Some(source) = &mut self.pushed {
                source.window.close();
                self.reader.advance(&mut self.pump, source, &mut self.out)?;
            }
            let origin = Origin::all_of(&format!("the output of {}", self.tool));
            self.out.attribute(origin.clone());
            self.name_file_onward(None);
            self.reader.finish(&mut self.out)?;
            self.pump.reject_rows(&origin, &mut self.out)?;
            if let Some(rejects) = &mut self.pump.rejects {
                rejects.flush().map_err(Error::io("cannot write the rejects"))?;
            }
            self.out.finish()
        };
        finish().map_err(|error| error.in_tool(self.tool))?;
        let later = self.out.next_stage().map_or(Ok(Vec::new()), Chain::finish)?;
        Ok([self.account()].into_iter().chain(later).collect())
    }

    fn name_file(&mut self, path: Option<&str>) {
        self.reader.name_file(path);
        self.name_file_onward(path);
    }

    fn skipped(&mut self) -> u64 {
        let [_, own, later] = self.counts();
        own + later
    }
}
