//! Rebuilding a file from frames, at every split size. The frames follow the rule of Hadoop's
//! line reader; tests/cases/hadoop has the same on Hadoop itself.

use std::io::Read;

use fastrand::Rng;
use howdah_hadoop::protocol::{InputFile, Piece, Split};
use howdah_hadoop::tool::open_piece;
use howdah_record::{BOM, Context, Ending};

/// The chunks that start after a split's first byte and no later than the byte after its last.
fn frames(file: &str, delimiter: &str, start: usize, end: usize) -> Vec<u8> {
    let (mut frames, mut offset) = (Vec::new(), 0);
    for chunk in file.split(delimiter) {
        let sent = if offset == 0 {
            chunk.as_bytes().strip_prefix(BOM).unwrap_or(chunk.as_bytes())
        } else {
            chunk.as_bytes()
        };
        let is_ours = (start == 0 || offset > start) && offset <= end;
        if is_ours && !(sent.is_empty() && offset + chunk.len() == file.len()) {
            let length = if sent.len() < 128 {
                vec![sent.len() as u8]
            } else {
                vec![0x8E, (sent.len() >> 8) as u8, sent.len() as u8]
            };
            let value_len = (length.len() + sent.len()) as u32;
            frames.extend(
                [
                    &8_u32.to_be_bytes()[..],
                    &(offset as u64).to_be_bytes(),
                    &value_len.to_be_bytes(),
                    &length,
                    sent,
                ]
                .concat(),
            );
        }
        offset += chunk.len() + delimiter.len();
    }
    frames
}

#[test]
fn the_pieces_make_up_the_file_and_only_the_last_ends_it() {
    for mut rng in (0..300).map(Rng::with_seed) {
        let delimiter = ["\n", "\n<r "][rng.usize(..2)];
        let (has_bom, long) = (rng.bool(), "y".repeat(130));
        let parts = (0..rng.usize(1..10))
            .map(|_| [delimiter, delimiter, "x", "abc", &long][rng.usize(..5)]);
        let file: String = has_bom.then_some("\u{FEFF}").into_iter().chain(parts).collect();
        for size in 1..=file.len() {
            let context = Context { encoding: "UTF-8".into(), state: ().into() };
            let split = (size < file.len()).then_some(Split { context, has_bom });
            let planned = InputFile {
                name: "f".into(),
                location: "f".into(),
                size: file.len() as u64,
                split,
            };
            let (mut rebuilt, mut endings) = (Vec::new(), 0);
            for start in (0..file.len()).step_by(size) {
                let end = file.len().min(start + size);
                let piece = Piece {
                    file: planned.clone(),
                    bytes: start as u64..end as u64,
                    delimiter: Some(delimiter.into()),
                };
                let sent = frames(&file, delimiter, start, end);
                let (mut input, coverage) = open_piece(&piece, &sent[..]).unwrap();
                let before = rebuilt.len() as u64;
                input.feed.read_to_end(&mut rebuilt).unwrap();
                assert_eq!(coverage.take().unwrap_or(before..before), before..rebuilt.len() as u64);
                if input.feed.ending() == Ending::File {
                    assert_eq!(rebuilt.len(), file.len());
                    endings += 1;
                }
            }
            assert_eq!(
                (String::from_utf8(rebuilt).unwrap(), endings),
                (file.clone(), 1),
                "in splits of {size}"
            );
        }
    }
}
