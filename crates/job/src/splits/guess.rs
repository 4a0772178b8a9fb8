//! Guesses from the head of a file where it can be split, and tries the guess on that head.

use std::collections::HashMap;
use std::io::Read;

use bstr::ByteSlice;
use howdah_hadoop::framing::Split;
use howdah_record::codec::Codec;
use howdah_record::{Context, Ending, Input, Kind, Output, Pump, Reader, Result, Slice, Tally};
use howdah_tools::Stage;

const LINE_BREAK: &str = "\n";
/// The longer head is read only if the shorter has too few records.
const HEAD_SIZES: [u64; 2] = [256 << 10, 8 << 20];
const ENOUGH_RECORDS: u64 = 8;
const MOST_CUTS: usize = 1000;
/// Each cut before the first record is tried from the file's start, so they cost more.
const PREAMBLE_CUTS: usize = 200;

/// The split, or why there is none.
type Guess = std::result::Result<Split, &'static str>;

struct Trial<'a> {
    name: &'a str,
    pump: Pump<'a>,
    reader: Box<dyn Reader>,
    head: Vec<u8>,
    /// Of the whole head.
    tally: Tally,
}

/// `bytes` are the file's content, unpacked by `codec`.
pub fn guess(name: &str, codec: Codec, mut bytes: impl Read, stage: Stage) -> Result<Guess> {
    let (mut pump, mut reader) = (Pump::new(stage.rules), stage.reader);
    // Bad records are the job's to report; here they should not hide the good ones.
    pump.rules.tolerance = howdah_record::Tolerance::ANY;
    reader.start(&mut Output::nowhere())?;
    let mut trial = Trial { name, pump, reader, head: Vec::new(), tally: Tally::default() };
    let mut markers = Vec::new();
    for size in HEAD_SIZES {
        if trial.tally.good < ENOUGH_RECORDS {
            // A damaged archive is likewise the job's to report.
            let more = size - trial.head.len() as u64;
            let _ = bytes.by_ref().take(more).read_to_end(&mut trial.head);
            markers = trial.survey().map_err(|error| error.in_tool(stage.tool))?;
        }
    }
    if !trial.pump.encoding.is_ascii_compatible() {
        return Ok(Err("Hadoop cannot find a boundary in its encoding"));
    }
    if trial.tally.good < 2 {
        return Ok(Err("its head does not show where one record ends and the next starts"));
    }

    let has_bom = trial.head.starts_with(howdah_record::BOM);
    let split = |delimiter: &str, context| {
        Ok(Ok(Split { delimiter: delimiter.into(), context, has_bom, codec }))
    };
    // Under a root a marker is the safer, as a later record may take several lines. With no
    // root, a line break is: it shows at once that a line was cut short inside a string.
    let by_lines = trial.context_at(LINE_BREAK);
    if let Some(context) = by_lines.clone().filter(|context| trial.may_end_in(context)) {
        return split(LINE_BREAK, context);
    }
    for marker in markers.iter().take(4) {
        let Some(context) = trial.context_at(marker) else { continue };
        // Hadoop would drop a marker at the very end of a compressed file. A root's end tag
        // would be missed, but without one nothing shows that the file was cut short.
        if codec != Codec::Plain && trial.may_end_in(&context) {
            return Ok(Err("it is compressed, and has neither a root nor a record a line"));
        }
        return split(marker, context);
    }
    if let Some(context) = by_lines {
        return split(LINE_BREAK, context);
    }
    Ok(Err("what separates its records, such as a line break, also occurs inside one"))
}

impl Trial<'_> {
    /// Counts the head's records, and gives what marks their starts, the commonest first.
    fn survey(&mut self) -> Result<Vec<String>> {
        let mut starts: Vec<(Vec<u8>, Vec<u8>)> = Vec::new();
        let see = |before: &[u8], record: &[u8]| {
            if starts.len() < MOST_CUTS {
                starts.push((gap(before).into(), record[..record.len().min(200)].into()));
            }
        };
        let input = Input::piece(self.name, Slice(&self.head[..], Ending::Split), None, None);
        let read = self.pump.watch(input, &mut *self.reader, &mut Output::nowhere(), see);
        read.err().filter(|error| error.kind == Kind::Usage).map_or(Ok(()), Err)?;
        let mut counts = HashMap::new();
        for (gap, record) in starts.iter().skip(1) {
            for len in self.reader.marker_lengths(record) {
                // A byte or two more can make a marker safe, as in `<r><n`.
                let mut tries =
                    (len..len + 4).flat_map(|to| Some([gap, record.get(..to)?].concat()));
                if let Some(marker) = tries.find(|marker| is_safe(marker)) {
                    *counts.entry(marker).or_insert(0) += 1;
                }
            }
        }
        let mut markers: Vec<_> = counts.into_iter().collect();
        markers.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        self.tally = std::mem::take(&mut self.pump.tally);
        Ok(markers.into_iter().map(|(marker, _)| marker.to_str_lossy().into()).collect())
    }

    /// The context at every `delimiter` between the first and the last of the head's records.
    fn context_at(&mut self, delimiter: &str) -> Option<Context> {
        let after = usize::from(delimiter == LINE_BREAK);
        let mut cuts = self.head.find_iter(delimiter).map(|at| at + after);
        let mut read = |bytes: &[u8], context: Option<&Context>| {
            let (bytes, before) = (Slice(bytes, Ending::Split), self.pump.tally.good);
            let input = Input::piece(self.name, bytes, context.map(|_| 0), context);
            let stop = self.pump.read(input, &mut *self.reader, &mut Output::nowhere());
            Some((stop.ok()?.context?, self.pump.tally.good - before))
        };
        let first = |cut| Some((cut, read(&self.head[..cut], None).filter(|(_, seen)| *seen > 0)?));
        let (mut start, (context, mut seen)) = cuts.by_ref().take(PREAMBLE_CUTS).find_map(first)?;
        if seen == self.tally.good {
            return None;
        }
        // It can take a few lines to see that a record was cut short, and that is no fault of the delimiter.
        let mut excuses = 3 * self.tally.skipped;
        for cut in cuts.take(MOST_CUTS) {
            match read(&self.head[start..cut], Some(&context)) {
                Some((_, more)) => (start, seen) = (cut, seen + more),
                // The last record is followed by the root's end, or by the end of the head.
                None if seen + 1 >= self.tally.good && seen > 1 => break,
                None => excuses = excuses.checked_sub(1)?,
            }
        }
        Some(context)
    }

    fn may_end_in(&mut self, context: &Context) -> bool {
        let opened = self.reader.open(Some(&context.state), &mut Output::nowhere());
        opened.is_ok() && self.reader.close().is_ok()
    }
}

/// The layout before a record, from the start of its line if it has one of its own.
fn gap(before: &[u8]) -> &[u8] {
    let len = before.iter().rev().take(100).take_while(|byte| b" \t\r\n,".contains(byte)).count();
    let gap = &before[before.len() - len..];
    &gap[gap.rfind_byte(b'\n').unwrap_or(0)..]
}

/// Whether Hadoop's configuration can carry the marker, and its reader find it reliably.
fn is_safe(marker: &[u8]) -> bool {
    let overlaps_itself = (1..marker.len()).any(|len| marker.ends_with(&marker[..len]));
    let is_printable = marker.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    // Hadoop 2.10 and 3.3 strip a quote from the end of an option.
    is_printable && !overlaps_itself && !marker.contains_str("${") && !marker.ends_with(b"\"")
}
