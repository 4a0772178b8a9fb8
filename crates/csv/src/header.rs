//! Finding the delimiter and the header at the top of a file.
//!
//! This reads no further than it must, so that a file's first task decides as `cat` does.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use howdah_record::columns::{loose, number};
use howdah_record::{Ahead, BOM, Error, Result, Route, quote};

use crate::Layout;
use crate::row::{Splitter, empty_row_len};

/// In order of preference.
const DELIMITERS: &[u8] = b",;\t|";
/// How many rows may stand above the header.
const TITLE_ROWS: usize = 20;
const MOST_COLUMNS: usize = 1 << 20;

pub struct Header {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// The bytes up to the first row of data.
    pub len: usize,
}

/// One row as one delimiter splits it.
#[derive(Clone)]
struct Reading {
    delimiter: u8,
    cells: Vec<String>,
    start: usize,
    end: usize,
}

enum Halt {
    More,
    Failed(Error),
}

type Search<T> = std::result::Result<T, Halt>;

struct Top<'a> {
    bytes: &'a [u8],
    ahead: Ahead,
    delimiters: Vec<u8>,
    splitters: &'a Splitters,
}

/// By delimiter. Building one costs more than reading a small file, so they are kept.
pub type Splitters = RefCell<HashMap<u8, Splitter>>;

/// The header, given the names that it should have. `None` asks for more bytes, and at the
/// end of the file means that it has no rows.
pub fn find(
    bytes: &[u8],
    ahead: Ahead,
    layout: &Layout,
    wanted: &[String],
    splitters: &Splitters,
) -> Result<Option<Header>> {
    let mut top = Top { bytes, ahead, delimiters: DELIMITERS.into(), splitters };
    let mut start = 0;
    for _ in 0..layout.skip_lines {
        let Some(len) = bytes[start..].find_byte(b'\n') else { return Ok(None) };
        start += len + 1;
    }
    // Excel reads a first line like this as naming the delimiter.
    if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = bytes[start..] {
        (top.delimiters, start) = (vec![delimiter], start + 6);
    }
    if let Some(delimiter) = layout.delimiter {
        top.delimiters = vec![delimiter];
    }
    let names: Vec<_> =
        wanted.iter().filter(|name| number(name).is_none()).map(|name| loose(name)).collect();
    let found = match &layout.columns {
        Some(columns) => top.given(start, columns),
        None if names.is_empty() => top.unguided(start, layout.delimiter.is_some()),
        None => top.by_names(start, &names),
    };
    match found {
        Ok(Reading { delimiter, cells, end, .. }) => {
            Ok(Some(Header { delimiter, names: cells, len: end }))
        }
        Err(Halt::More) => Ok(None),
        Err(Halt::Failed(error)) => Err(error),
    }
}

impl Reading {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn count_of(&self, names: &[String]) -> usize {
        let cells: HashSet<_> = self.cells.iter().map(|cell| loose(cell)).collect();
        names.iter().filter(|name| cells.contains(*name)).count()
    }
}

impl Top<'_> {
    /// The first row with content at or after `start`, or `None` at the end of the file.
    fn row(&self, mut start: usize, delimiter: u8) -> Search<Option<Reading>> {
        let is_filler = |byte| byte == b' ' || self.delimiters.contains(&byte);
        loop {
            let rest = &self.bytes[start..];
            if rest.is_empty() && self.ahead == Ahead::Nothing {
                return Ok(None);
            }
            match empty_row_len(rest, is_filler, self.ahead).ok_or(Halt::More)? {
                _ if rest.starts_with(BOM) => start += BOM.len(),
                0 => break,
                len => start += len,
            }
        }
        let mut splitters = self.splitters.borrow_mut();
        let splitter =
            splitters.entry(delimiter).or_insert_with(|| Splitter::new(delimiter, Route::General));
        let split = splitter.split(&self.bytes[start..], self.ahead, MOST_COLUMNS + 1);
        let (row, len) = split.map_err(Halt::Failed)?.ok_or(Halt::More)?;
        if row.width() > MOST_COLUMNS {
            return Err(Halt::Failed(Error::data(format!(
                "more than {MOST_COLUMNS} columns, which is the limit"
            ))));
        }
        let cells = row.cells().map(|cell| cell.to_str_lossy().into_owned()).collect();
        Ok(Some(Reading { delimiter, cells, start, end: start + len }))
    }

    /// The readings of the row at `start`: one for each delimiter that splits it, or else one.
    fn readings(&self, start: usize) -> Search<Vec<Reading>> {
        let Some(plain) = self.row(start, self.delimiters[0])? else { return Ok(Vec::new()) };
        let text = &self.bytes[plain.start..plain.end];
        let mut readings = vec![plain.clone()];
        for &delimiter in self.delimiters[1..].iter().filter(|delimiter| text.contains(delimiter)) {
            readings.extend(self.row(start, delimiter)?);
        }
        readings.retain(|reading| reading.cells.len() > 1);
        // Hadoop's trailing tab splits a row too, but into nothing more.
        if readings.iter().any(|reading| reading.filled() > 1) {
            readings.retain(|reading| reading.filled() > 1);
        }
        // A bar is more often text than a delimiter.
        if readings.len() > 1 {
            readings.retain(|reading| reading.delimiter != b'|');
        }
        Ok(if readings.is_empty() { vec![plain] } else { readings })
    }

    fn fits_next_row(&self, reading: &Reading) -> Search<bool> {
        let next = self.row(reading.end, reading.delimiter)?;
        Ok(next.is_none_or(|next| next.cells.len() == reading.cells.len()))
    }

    /// The only reading, or the only one that the next row bears out.
    fn settle(&self, mut readings: Vec<Reading>) -> Search<Reading> {
        if readings.len() > 1 {
            let mut fitting = Vec::new();
            for reading in &readings {
                fitting.extend(self.fits_next_row(reading)?.then(|| reading.clone()));
            }
            if fitting.len() != 1 {
                let [one, other] = [0, 1].map(|index| quote([readings[index].delimiter]));
                let problem = format!(
                    "both {one} and {other} could be the delimiter; say which with --delimiter"
                );
                return Err(Halt::Failed(Error::data(problem)));
            }
            readings = fitting;
        }
        readings.pop().ok_or(Halt::More)
    }

    /// With `--columns` there is no header, unless the first row is those very names.
    fn given(&self, start: usize, columns: &[String]) -> Search<Reading> {
        let mut readings = self.readings(start)?;
        let first = readings.first().cloned().ok_or(Halt::More)?;
        readings.retain(|reading| reading.cells.len() == columns.len());
        let plain = Reading { delimiter: self.delimiters[0], ..first.clone() };
        let reading = match readings.is_empty() {
            true if columns.len() == 1 => plain,
            true => first,
            false => self.settle(readings)?,
        };
        let is_header =
            reading.cells.iter().map(|cell| loose(cell)).eq(columns.iter().map(|name| loose(name)));
        Ok(Reading {
            cells: columns.into(),
            end: if is_header { reading.end } else { reading.start },
            ..reading
        })
    }

    /// The first row that has all the names, if the rows above it are narrower. Failing that,
    /// the row that comes closest, so that the message lists the real columns.
    fn by_names(&self, mut start: usize, names: &[String]) -> Search<Reading> {
        let mut above: Vec<Reading> = Vec::new();
        for _ in 0..=TITLE_ROWS {
            let mut readings = self.readings(start)?;
            let Some(widest) = readings.iter().max_by_key(|reading| reading.filled()).cloned()
            else {
                break;
            };
            let is_below_titles =
                |reading: &Reading| above.iter().all(|title| title.filled() < reading.filled());
            readings.retain(|reading| {
                reading.count_of(names) == names.len() && is_below_titles(reading)
            });
            // One quoted or odd name may itself hold a delimiter.
            if readings.is_empty() && above.is_empty() {
                readings.extend(
                    self.row(start, self.delimiters[0])?
                        .filter(|row| row.count_of(names) == names.len()),
                );
            }
            if !readings.is_empty() {
                return self.settle(readings);
            }
            start = widest.end;
            above.push(widest);
        }
        let widest = above.iter().map(Reading::filled).max().ok_or(Halt::More)?;
        let first_wide =
            above.iter().position(|row| row.filled() > 1 || row.filled() == widest).unwrap_or(0);
        above.drain(..first_wide);
        let partial = above.iter().position(|row| (1..names.len()).contains(&row.count_of(names)));
        Ok(above.swap_remove(partial.unwrap_or(0)))
    }

    /// With no names to look for, a title is a lone cell that its padding or a gap sets apart.
    fn unguided(&self, start: usize, is_delimiter_given: bool) -> Search<Reading> {
        let first = self.settle(self.readings(start)?)?;
        let mut title = first.clone();
        let mut is_set_apart = false;
        for _ in 0..TITLE_ROWS {
            if title.filled() != 1 || title.cells[0].trim().is_empty() {
                break;
            }
            let Some(next) = self.readings(title.end)?.into_iter().max_by_key(Reading::filled)
            else {
                break;
            };
            let gap = self.bytes[title.end..next.start]
                .strip_prefix(b"\n")
                .filter(|_| self.bytes[title.end - 1] == b'\r');
            is_set_apart |= title.cells.len() > 2
                || !gap.unwrap_or(&self.bytes[title.end..next.start]).is_empty();
            if next.filled() > 1 && self.fits_next_row(&next)? {
                if is_set_apart {
                    return self.settle(self.readings(title.end)?);
                }
                let problem = format!(
                    "{} may be a title above the header, or the header itself; name the columns \
                     with -f, pass over the title with --skip-lines{}",
                    quote(&first.cells[0]),
                    if is_delimiter_given { "" } else { ", or give --delimiter" }
                );
                if is_delimiter_given && first.cells.len() > 1 {
                    break;
                }
                return Err(Halt::Failed(Error::data(problem)));
            }
            // Rows that follow with no gap are a single column's data, or more lines of title.
            if !is_set_apart && title.start != first.start {
                break;
            }
            title = next;
        }
        Ok(first)
    }
}
