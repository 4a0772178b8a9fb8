//! The values of `_id` and `_parent`.

use foldhash::HashMap;
use howdah_record::{Cell, Result};

const HASH_DIGITS: usize = 16;

/// A record's id is a hash of its file, and its offset there. No task needs another's to know that.
#[derive(Default)]
pub struct Ids {
    /// Which of the folder's loads this is, as two nights' files may have been given one name.
    run: u32,
    pub file: Option<String>,
    /// How often each name has come, as an archive may hold one twice.
    names: HashMap<u64, u64>,
    /// The file's hash, and then the rest of the current record's id.
    text: Vec<u8>,
    /// The last offset, and how many records came from there before the current one.
    last: Option<(u64, u64)>,
}

impl Ids {
    pub fn new(run: u32) -> Self {
        let mut ids = Self { run, ..Self::default() };
        ids.name_file(None);
        ids
    }

    pub fn name_file(&mut self, path: Option<&str>) {
        let hash = xxhash_rust::xxh3::xxh3_64_with_seed(
            path.unwrap_or_default().as_bytes(),
            self.run.into(),
        );
        let before = self.names.entry(hash).and_modify(|count| *count += 1).or_default();
        self.text = format!("{:0HASH_DIGITS$x}", hash.wrapping_add(*before)).into();
        (self.file, self.last) = (path.map(String::from), None);
    }

    pub fn begin_record(&mut self, offset: u64) {
        let before = self.last.filter(|last| last.0 == offset).map_or(0, |last| last.1 + 1);
        self.last = Some((offset, before));
        self.text.truncate(HASH_DIGITS);
        push_number(b'-', offset, &mut self.text);
        if before > 0 {
            push_number(b'+', before, &mut self.text);
        }
    }

    /// Writes the id of the record's row with this number. Its own is 0.
    #[inline]
    pub fn write(&mut self, row: u64, write: impl FnOnce(Cell) -> Result<bool>) -> Result<bool> {
        let len = self.text.len();
        if row > 0 {
            push_number(b'.', row, &mut self.text);
        }
        let written = write(Cell::Text(&self.text));
        self.text.truncate(len);
        written
    }
}

fn push_number(mark: u8, number: u64, text: &mut Vec<u8>) {
    text.push(mark);
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
