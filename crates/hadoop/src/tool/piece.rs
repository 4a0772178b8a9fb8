//! Opens the part of a file that the driver gave to a task.

use std::cell::RefCell;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::rc::Rc;

use howdah_record::{Ending, Feed, Input, Result, Slice, Start, decompress};

use super::framing::Unframer;
use crate::protocol::Piece;

/// The bytes of the file that a task answers for, known once it has read them. The tasks of a
/// compressed file have no offsets, so the first answers for all of it and the others for none.
pub type Coverage = Rc<RefCell<Option<Range<u64>>>>;

pub fn open_piece<'a>(piece: &Piece, bytes: impl Read + 'a) -> Result<(Input<'a>, Coverage)> {
    let Piece { file, bytes: range, delimiter } = piece;
    let coverage = Coverage::default();
    let (feed, start): (Box<dyn Feed>, _) = if let Some(delimiter) = delimiter {
        let frames = BufReader::with_capacity(64 << 10, bytes);
        let (unframer, start) = Unframer::new(frames, piece.clone(), delimiter, coverage.clone())?;
        (Box::new(unframer), start)
    } else {
        coverage.replace(Some(range.clone()));
        let start = if range.start == 0 { Start::File } else { Start::Offset(range.start) };
        match range.end < file.size {
            true => (Box::new(Slice(bytes.take(range.end - range.start), Ending::Split)), start),
            false => (Box::new(Slice(decompress(&file.name, bytes), Ending::File)), start),
        }
    };
    let guess = file.split.as_ref().map(|split| split.context.clone());
    Ok((Input { name: file.name.clone(), feed, start, guess }, coverage))
}
