//! A map task of a hand-written `hadoop jar` command, which gets plain lines and no plan.
//!
//! Every such task assumes that it starts at the top level, outside any record, root or header.
//! That is right if the task before it ended there, so a task that does not end there fails.

use std::io::{self, Cursor, Read};

use howdah_record::codec::Codec;
use howdah_record::files::{Only, Packing, peek};
use howdah_record::{
    Chain, Context, Ending, Error, Feed, Input, Kind, Provenance, Result, Runner, Severity, Start,
};

use crate::streaming::{DELIMITER, MIN_SPLIT_SIZE};
use crate::task::{numeric_setting, setting};

const READER: &str = "stream.recordreader.class";

pub struct HandSplit {
    name: String,
    start: u64,
    length: u64,
    /// The task gets a whole file, or whole records.
    is_whole: bool,
}

impl HandSplit {
    pub fn current() -> Result<Self> {
        let name = setting("mapreduce.map.input.file").unwrap_or("stdin".into());
        let codec = Codec::by_name(&name);
        let has_xml_reader = setting(READER).is_some_and(|class| class.contains("StreamXml"));
        if has_xml_reader && codec != Codec::Plain {
            let error = Error::cut("StreamXmlRecordReader finds no records in a compressed file");
            return Err(keep_whole(error.in_file(&name).advise("drop -inputreader")));
        }
        if codec == Codec::Xz {
            return Error::refusal("Hadoop does not unpack xz", "`howdah convert` does");
        }
        let is_text = setting("stream.map.input").is_none_or(|form| form == "text");
        if !is_text || setting(DELIMITER).is_some_and(|mark| !["\n", "\r\n"].contains(&&*mark)) {
            let advice = format!("drop -D {DELIMITER}, -D stream.map.input and -io");
            return Err(keep_whole(Error::cut("this task gets no plain lines").advise(advice)));
        }
        let start = numeric_setting("mapreduce.map.input.start").unwrap_or(0);
        let length = numeric_setting("mapreduce.map.input.length").unwrap_or(u64::MAX);
        let is_only_split = !matches!(codec, Codec::Plain | Codec::Bzip2)
            || Self::is_only_task()
            || numeric_setting(MIN_SPLIT_SIZE).is_some_and(|least| length < least);
        Ok(Self { name, start, length, is_whole: has_xml_reader || (start == 0 && is_only_split) })
    }

    pub fn is_only_task() -> bool {
        numeric_setting("mapreduce.job.maps") == Some(1)
    }

    /// Hadoop's line reader ends a line at CR and CRLF too, and hands on LF.
    pub fn loses_line_breaks() -> bool {
        setting(DELIMITER).as_deref() != Some("\n")
    }

    pub fn read(&self, mut lines: impl Read, only: &Only, runner: &mut Runner) -> Result<()> {
        if !only.is_empty() {
            return Error::refusal("--only cannot pick a task's input", "give -input a glob");
        }
        let head = peek(&mut lines)?;
        if self.start == 0 {
            Packing::of("", &head).require_text(&self.name)?;
        }
        let lines = Cursor::new(head).chain(lines);
        let Runner { pump, reader, out, .. } = runner;
        let encoding = pump.rules.encoding.map_or("UTF-8", |encoding| encoding.name()).into();
        let is_mid_file = self.start > 0 && !self.is_whole;
        let input = Input {
            name: self.name.clone(),
            feed: Box::new(Lines { lines, split: self, read: 0 }),
            start: if is_mid_file { Start::InSplit(self.start) } else { Start::File },
            guess: Some(Context { encoding, state: reader.state() }),
            provenance: Provenance::File,
        };
        let (mut records, mut is_record_a_line) = (0, true);
        let stop = pump.watch(input, &mut **reader, out, |before, record| {
            records += 1;
            is_record_a_line &=
                matches!(before, [] | [.., b'\n']) && !record.trim_ascii_end().contains(&b'\n');
        });
        let error = match stop {
            Ok(_) if self.is_whole => return runner.judge_file(&self.name, Severity::Fail),
            Ok(stop) if stop.complete || stop.ending == Ending::Split => return Ok(()),
            Ok(_) => Error::cut("a split ends inside a document").in_file(&self.name),
            Err(error) => error,
        };
        let may_be_torn = is_mid_file && !(is_record_a_line && records > 1);
        Err(match error.kind {
            Kind::Cut if !self.is_whole => keep_whole(error),
            Kind::Data if may_be_torn => {
                keep_whole(error.advise("the split may have torn a record"))
            }
            _ => error,
        })
    }
}

fn keep_whole(error: Error) -> Error {
    let advice = format!("add -D {MIN_SPLIT_SIZE}={} to keep files whole", i64::MAX);
    error.with_kind(Kind::Cut).advise(advice + ", or let `howdah convert` split them")
}

struct Lines<'a, R> {
    lines: R,
    split: &'a HandSplit,
    read: u64,
}

impl<R: Read> Read for Lines<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.lines.read(buffer).inspect(|len| self.read += *len as u64)
    }
}

impl<R: Read> Feed for Lines<'_, R> {
    fn ending(&self) -> Ending {
        let HandSplit { name, start, length, is_whole } = self.split;
        // Hadoop reads past a split's end only if the file goes on. It may add a last line break.
        let went_on = *start == 0 && self.read > length.saturating_add(1);
        match (is_whole, went_on && Codec::by_name(name) == Codec::Plain) {
            (true, _) => Ending::File,
            (false, true) => Ending::Split,
            (false, false) => Ending::Unknown,
        }
    }
}
