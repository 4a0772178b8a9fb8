//! Guesses from the head of a file where it can be split, and tries the guess on that head.

use std::collections::HashMap;
use std::io::Read;

use bstr::ByteSlice;
use howdah_hadoop::framing::Split;
use howdah_record::codec::Codec;
use howdah_record::{
    BOM, Context, Ending, Input, Kind, Output, Pump, Reader, Result, Rules, Slice, Start, Tally,
    Tolerance,
};
use howdah_tools::Stage;

const LINE_BREAK: &str = "\n";
/// The longer head is read only if the shorter has too few records.
const HEAD_SIZES: [u64; 2] = [256 << 10, 8 << 20];
const ENOUGH_RECORDS: u64 = 8;
const MOST_CUTS: usize = 1000;
/// Each cut before the first record is tried from the file's start, so they cost more.
const MOST_PREAMBLE_CUTS: usize = 200;

/// The split, or why there is none.
type Guess = std::result::Result<Split, &'static str>;

struct Trial<'a> {
    name: &'a str,
    rules: Rules,
    reader: Box<dyn Reader>,
    head: Vec<u8>,
    /// Of the whole head.
    tally: Tally,
    is_ascii_compatible: bool,
}

/// `bytes` are the file's content, unpacked by `codec`.
pub fn guess(name: &str, codec: Codec, mut bytes: impl Read, stage: Stage) -> Result<Guess> {
    // Bad records are the job's to report; here they should not hide the good ones.
    let (rules, mut reader) = (Rules { tolerance: Tolerance::ANY, ..stage.rules }, stage.reader);
    reader.start(&mut Output::nowhere())?;
    let (head, tally) = Default::default();
    let mut trial = Trial { name, rules, reader, head, tally, is_ascii_compatible: true };
    let mut markers = Vec::new();
    for size in HEAD_SIZES {
        if trial.tally.good < ENOUGH_RECORDS {
            // A damaged archive is likewise the job's to report.
            let _ =
                bytes.by_ref().take(size - trial.head.len() as u64).read_to_end(&mut trial.head);
            markers = trial.survey().map_err(|error| error.in_tool(stage.tool))?;
        }
    }
    if !trial.is_ascii_compatible {
        return Ok(Err("Hadoop cannot find a boundary in its encoding"));
    }
    if trial.tally.good < 2 {
        return Ok(Err("its head does not show where one record ends and the next starts"));
    }

    let has_bom = trial.head.starts_with(BOM);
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
        let mut pump = Pump::new(self.rules.clone());
        let input = piece(self.name, &self.head, None);
        let read =
            pump.watch(input, &mut *self.reader, &mut Output::nowhere(), |before, record| {
                if starts.len() < MOST_CUTS {
                    starts.push((gap(before).into(), record[..record.len().min(200)].into()));
                }
            });
        if let Err(error) = read
            && error.kind == Kind::Usage
        {
            return Err(error);
        }
        let mut counts = HashMap::new();
        for (gap, record) in starts.iter().skip(1) {
            for len in self.reader.marker_lengths(record) {
                // A byte or two more can make a marker safe, as in `<r><n`.
                let mut longer =
                    (len..len + 4).filter_map(|len| Some([gap, record.get(..len)?].concat()));
                if let Some(marker) = longer.find(|marker| is_safe(marker)) {
                    *counts.entry(marker).or_insert(0) += 1;
                }
            }
        }
        let mut markers: Vec<_> = counts.into_iter().collect();
        markers.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        (self.tally, self.is_ascii_compatible) = (pump.tally, pump.encoding.is_ascii_compatible());
        Ok(markers.into_iter().map(|(marker, _)| marker.to_str_lossy().into()).collect())
    }

    /// The context at every `delimiter` between the first and the last of the head's records.
    fn context_at(&mut self, delimiter: &str) -> Option<Context> {
        let after = usize::from(delimiter == LINE_BREAK);
        let mut cuts = self.head.find_iter(delimiter).map(|at| at + after);
        let mut pump = Pump::new(self.rules.clone());
        let mut read = |bytes: &[u8], context: Option<&Context>| {
            let before = pump.tally.good;
            let stop = pump.read(
                piece(self.name, bytes, context),
                &mut *self.reader,
                &mut Output::nowhere(),
            );
            Some((stop.ok()?.context?, pump.tally.good - before))
        };
        let (mut start, context, mut seen) =
            cuts.by_ref().take(MOST_PREAMBLE_CUTS).find_map(|cut| {
                read(&self.head[..cut], None)
                    .filter(|(_, seen)| *seen > 0)
                    .map(|(context, seen)| (cut, context, seen))
            })?;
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
        self.reader
            .open(Some(&context.state), &mut Output::nowhere())
            .and_then(|()| self.reader.close())
            .is_ok()
    }
}

fn piece<'a>(name: &str, bytes: &'a [u8], context: Option<&Context>) -> Input<'a> {
    let start = if context.is_some() { Start::Offset(0) } else { Start::File };
    Input {
        name: name.into(),
        feed: Box::new(Slice(bytes, Ending::Split)),
        start,
        guess: context.cloned(),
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
    let overlaps_itself =
        (1..marker.len()).any(|len| marker[..len] == marker[marker.len() - len..]);
    let is_printable = marker.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    // At a file's end, three missing bytes must mean a byte order mark.
    is_printable && !overlaps_itself && !marker.contains_str("${") && marker.len() != BOM.len()
}
