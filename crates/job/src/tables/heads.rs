//! The first bytes of a few inputs, in which to look for the records.

use std::io::Read;

use howdah_record::files::Stored;
use howdah_record::{Error, Kind, Result};
use howdah_tables::records::Head;
use serde::de::IgnoredAny;

use crate::{InputFile, Phase, Storage, phase};

const MOST_FILES: usize = 16;
/// A longer document is too large to be one record among many like it.
const HEAD_BYTES: usize = 8 << 20;

/// The largest file comes first, as it decides whether documents are small.
pub fn read(map: &Phase, storage: &Storage) -> Result<Vec<Head>> {
    let largest = map.inputs.iter().rev().max_by_key(|file| phase::effort(file));
    let others = map.inputs.iter().filter(|file| Some(*file) != largest);
    let files = Vec::from_iter(largest.into_iter().chain(others).take(MOST_FILES).cloned());
    let (mut unpacker, mut heads, mut room) = (map.unpacker()?, Vec::new(), HEAD_BYTES);
    let read = storage.read_each(&files, &mut |InputFile { name, .. }, bytes, path| {
        unpacker.read(Stored { name, bytes, path, provenance: map.provenance }, &mut |file| {
            let mut bytes = Vec::new();
            // Damage is the job's to report.
            let _ = file.feed.take(HEAD_BYTES as u64).read_to_end(&mut bytes);
            let text = encoding_rs::UTF_8.decode(&bytes).0.trim_start_matches('\u{FEFF}').into();
            let is_whole = bytes.len() < HEAD_BYTES;
            heads.extend((!bytes.is_empty()).then_some(Head { name: file.name, text, is_whole }));
            room = room.saturating_sub(bytes.len());
            let is_enough = heads.len() == MOST_FILES || !is_whole || room == 0 && heads.len() > 1;
            if is_enough {
                Err(Error::new(Kind::ClosedPipe, "enough has been read"))
            } else {
                Ok(())
            }
        })
    });
    read.err().filter(|error| error.kind != Kind::ClosedPipe).map_or(Ok(()), Err)?;
    // A stray file among the data is the job's to report, or to skip.
    let is_stray = |head: &mut Head| !head.text.trim_start().starts_with(['<', '{', '[', '\x1E']);
    let strays = Vec::from_iter(heads.extract_if(.., is_stray));
    if let ([], [Head { name, .. }, ..]) = (&heads[..], &strays[..])
        && strays.iter().all(|head| {
            serde_json::from_str::<IgnoredAny>(head.text.lines().next().unwrap_or_default())
                .is_err()
        })
    {
        let error = Error::data("this is neither XML nor JSON").in_file(name);
        return Err(error.advise("for CSV, give --map 'csv2tsv --dialect jsonl'"));
    }
    Ok(heads)
}
