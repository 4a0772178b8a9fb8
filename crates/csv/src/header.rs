//! Finding the delimiter and the header at the top of a file.
//!
//! This reads no further than it must, so that a file's first task decides as `cat` does.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;
use howdah_record::columns::{loose, number};
use howdah_record::number::Numeral;
use howdah_record::{
    Ahead, BOM, Error, Fault, LeftOut, MOST_COLUMNS, MOST_NAME_BYTES, Recovery, Route, quote,
};

use crate::Layout;
use crate::row::Writing;
use crate::splitter::{Splitter, empty_row_end, past_line_break};

/// How many rows may stand above the header.
const TITLE_ROWS: usize = 20;

pub struct Header {
    pub delimiter: String,
    pub names: Vec<String>,
    /// The row that has the names, unless the file has none.
    pub text: Option<Range<usize>>,
    pub titles: Vec<Range<usize>>,
    /// Those above the row that has the names.
    pub empty_rows: LeftOut,
    /// Some cell of the first row is in quotes.
    pub has_quotes: bool,
    /// The bytes up to the first row of data.
    pub len: usize,
}

/// One row as one delimiter splits it.
#[derive(Clone)]
struct Reading<'a> {
    delimiter: &'a str,
    cells: Vec<String>,
    has_quotes: bool,
    /// Without its line break.
    text: Range<usize>,
    end: usize,
}

enum Halt {
    More,
    Failed(Box<Fault>),
}

type Search<T> = Result<T, Halt>;

struct Top<'a> {
    bytes: &'a [u8],
    ahead: Ahead,
    layout: &'a Layout,
    delimiters: Vec<&'a str>,
    titles: Vec<Range<usize>>,
    /// A row of bare delimiters may be the first, as it shows the width as well as any.
    takes_empty: bool,
}

/// The header, given the columns that it should have. `None` asks for more bytes, and at the
/// end of the file means that it has no rows.
pub fn find(
    bytes: &[u8],
    ahead: Ahead,
    layout: &Layout,
    wanted: &[String],
) -> Result<Option<Header>, Box<Fault>> {
    let top = || Top::new(bytes, ahead, layout);
    let needs_names = wanted.iter().any(|name| number(name).is_none());
    let found = match top().header(wanted) {
        Err(Halt::More) if ahead == Ahead::Nothing && layout.is_headless(needs_names) => {
            Top { takes_empty: true, ..top() }.header(wanted)
        }
        found => found,
    };
    match found {
        Ok(header) => Ok(Some(header)),
        Err(Halt::More) => Ok(None),
        Err(Halt::Failed(error)) => Err(error),
    }
}

/// Those of a file in which [`find`] found no row.
pub fn all_empty_rows(bytes: &[u8], layout: &Layout) -> LeftOut {
    let mut top = Top::new(bytes, Ahead::Nothing, layout);
    top.preamble().map(|start| top.empty_rows(start..bytes.len())).unwrap_or_default()
}

fn fail<T>(problem: String, advice: &str) -> Search<T> {
    Err(Halt::Failed(Error::data(problem).advise(advice).into()))
}

/// A number, a date, a time, an address or a null, which few columns are named.
fn is_value(cell: &str) -> bool {
    let is_figures = cell.contains(|c: char| c.is_ascii_digit())
        && cell.trim().starts_with(|c: char| !c.is_alphabetic())
        && cell.chars().all(|c| c.is_ascii_digit() || " .,:/+-%$€£TZ".contains(c));
    let is_email = cell.split_once('@').is_some_and(|(user, host)| {
        user.ends_with(char::is_alphanumeric) && host.contains('.') && !cell.trim().contains(' ')
    });
    is_figures
        || is_email
        || cell.contains("://")
        || cell == r"\N"
        || Numeral::parse(cell.as_bytes()).is_some()
}

impl Reading<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn count_of(&self, names: &[String]) -> usize {
        let cells: HashSet<_> = self.cells.iter().map(|cell| loose(cell)).collect();
        names.iter().filter(|name| cells.contains(*name)).count()
    }

    fn value(&self) -> Option<&String> {
        self.cells.iter().find(|cell| is_value(cell))
    }
}

impl<'a> Top<'a> {
    fn new(bytes: &'a [u8], ahead: Ahead, layout: &'a Layout) -> Self {
        let takes_empty = layout.keeps_empty && layout.is_headless(true);
        Self {
            bytes,
            ahead,
            layout,
            delimiters: layout.delimiters(),
            titles: Vec::new(),
            takes_empty,
        }
    }

    fn header(mut self, wanted: &[String]) -> Search<Header> {
        let (Layout { columns, has_header, .. }, start) = (self.layout, self.preamble()?);
        let names: Vec<_> =
            wanted.iter().filter(|name| number(name).is_none()).map(|name| loose(name)).collect();
        let is_headless = self.layout.is_headless(!names.is_empty());
        let first = match columns {
            Some(columns) => self.of_width(start, columns.len())?,
            None if is_headless => self.settle(self.readings(start)?)?,
            None if !names.is_empty() => self.by_names(start, &names)?,
            None if has_header.is_some() => self.settle(self.readings(start)?)?,
            None => self.unguided(start).and_then(|first| self.vet(first, wanted))?,
        };
        // Unless told, the first row is a header beside `--columns` only if it is those very names.
        let is_named = |names: &Vec<String>| {
            first.cells.iter().map(|cell| loose(cell)).eq(names.iter().map(|name| loose(name)))
        };
        let is_header =
            !is_headless && (has_header.is_some() || columns.as_ref().is_none_or(is_named));
        if is_header && first.text.len() > MOST_NAME_BYTES {
            let problem = format!("a header past the limit of {MOST_NAME_BYTES} bytes");
            return fail(problem, "are the line breaks missing?");
        }
        let numbers = || (1..=first.cells.len()).map(|number| number.to_string()).collect();
        let names = columns.clone().or((!is_header).then(numbers));
        Ok(Header {
            delimiter: first.delimiter.into(),
            names: names.unwrap_or(first.cells),
            empty_rows: self.empty_rows(start..if is_header { first.text.start } else { start }),
            text: is_header.then_some(first.text),
            titles: self.titles,
            has_quotes: first.has_quotes,
            len: if is_header { first.end } else { start },
        })
    }

    /// The lines that are neither titles nor comments, where no other has content.
    fn empty_rows(&self, Range { mut start, end }: Range<usize>) -> LeftOut {
        let mut rows = LeftOut::default();
        while start < end {
            let rest = &self.bytes[start..end];
            if rest.starts_with(BOM) {
                start += BOM.len();
                continue;
            }
            let title = self.titles.iter().find(|title| title.start == start);
            let other = title.map(Range::len).or(self.layout.comment_len(rest));
            let len = other.or(rest.find_byteset("\r\n")).unwrap_or(rest.len());
            if other.is_none() {
                rows.note(&rest[..len]);
            }
            start += past_line_break(rest, len, Ahead::Nothing).unwrap_or(rest.len());
        }
        rows
    }

    /// Gives the place after the lines to skip, and after Excel's line that names the delimiter.
    fn preamble(&mut self) -> Search<usize> {
        let past_break = |at| past_line_break(self.bytes, at, self.ahead).ok_or(Halt::More);
        let mut start = 0;
        for _ in 0..self.layout.skip_lines {
            start =
                past_break(start + self.bytes[start..].find_byteset("\r\n").ok_or(Halt::More)?)?;
        }
        if let [b's', b'e', b'p', b'=', _, b'\r' | b'\n', ..] = self.bytes[start..]
            && let Ok(delimiter) = str::from_utf8(&self.bytes[start + 4..start + 5])
            && !delimiter.contains(['\r', '\n', '"'])
        {
            start = past_break(start + 5)?;
            self.delimiters = vec![self.layout.delimiter.as_deref().unwrap_or(delimiter)];
        }
        Ok(start)
    }

    /// The first row with content at or after `start`, or `None` at the end of the file.
    fn row(&self, mut start: usize, delimiter: &'a str) -> Search<Option<Reading<'a>>> {
        let filler = |rest: &[u8]| {
            let mut fillers = self.delimiters.iter().chain(&[" "]).filter(|_| !self.takes_empty);
            fillers.find(|filler| rest.starts_with_str(filler)).map_or(0, |filler| filler.len())
        };
        loop {
            let rest = &self.bytes[start..];
            start += match self.layout.comment_len(rest).or_else(|| empty_row_end(rest, filler)) {
                _ if rest.is_empty() && self.ahead == Ahead::Nothing => return Ok(None),
                _ if rest.starts_with(BOM) => BOM.len(),
                Some(end) => past_line_break(rest, end, self.ahead).ok_or(Halt::More)?,
                None => break,
            };
        }
        let mut splitter = Splitter::new(self.layout, delimiter, Route::General);
        let split = splitter.split(&self.bytes[start..], self.ahead, MOST_COLUMNS + 1);
        let lost = |error| Halt::Failed(Fault::new(error, 0, Recovery::Lost));
        let (row, len) = split.map_err(lost)?.ok_or(Halt::More)?;
        if row.width() > MOST_COLUMNS {
            let problem = format!("more than {MOST_COLUMNS} columns, which is the limit");
            return fail(problem, "are the line breaks missing?");
        }
        let cells = row.cells().map(|cell| cell.to_str_lossy().into_owned()).collect();
        let (has_quotes, text) = (row.has(Writing::Quoted), start..start + row.text.len());
        Ok(Some(Reading { delimiter, cells, has_quotes, text, end: start + len }))
    }

    /// The readings of the row at `start`: one for each delimiter that splits it, or else one.
    fn readings(&self, start: usize) -> Search<Vec<Reading<'a>>> {
        let Some(plain) = self.row(start, self.delimiters[0])? else { return Ok(Vec::new()) };
        let text = &self.bytes[plain.text.clone()];
        let mut readings = Vec::new();
        for delimiter in
            self.delimiters[1..].iter().filter(|delimiter| text.contains_str(delimiter))
        {
            readings.extend(self.row(start, delimiter)?.filter(|reading| reading.cells.len() > 1));
        }
        if readings.is_empty() || plain.cells.len() > 1 {
            readings.insert(0, plain);
        }
        // Hadoop's trailing tab splits a row too, but into nothing more. Ctrl-A is never text, and
        // a bar is more often text than a delimiter.
        let preferences: [fn(&Reading) -> bool; 3] =
            [|it| it.filled() > 1, |it| it.delimiter == "\x01", |it| it.delimiter != "|"];
        for is_better in preferences {
            if readings.iter().any(is_better) {
                readings.retain(is_better);
            }
        }
        Ok(readings)
    }

    fn fits_next_row(&self, reading: &Reading<'a>) -> Search<bool> {
        let next = self.row(reading.end, reading.delimiter)?;
        Ok(next.is_none_or(|next| next.cells.len() == reading.cells.len()))
    }

    /// The only reading, or the only one that the next row bears out.
    fn settle(&self, mut readings: Vec<Reading<'a>>) -> Search<Reading<'a>> {
        if let [one, other, ..] = &readings[..] {
            let [one, other] = [one, other].map(|reading| quote(reading.delimiter));
            let mut fitting = Vec::new();
            for reading in readings {
                fitting.extend(self.fits_next_row(&reading)?.then_some(reading));
            }
            if fitting.len() != 1 {
                let problem = format!("both {one} and {other} could be the delimiter");
                return fail(problem, "say which with --delimiter");
            }
            readings = fitting;
        }
        readings.pop().ok_or(Halt::More)
    }

    /// The first row, split into as many cells as `--columns` names if any delimiter does that.
    fn of_width(&self, start: usize, width: usize) -> Search<Reading<'a>> {
        let mut readings = self.readings(start)?;
        let first = readings.first().cloned().ok_or(Halt::More)?;
        readings.retain(|reading| reading.cells.len() == width);
        match readings.is_empty() {
            true if width == 1 => Ok(Reading { delimiter: self.delimiters[0], ..first }),
            true => Ok(first),
            false => self.settle(readings),
        }
    }

    /// The first row that has all the names, if the rows above it are narrower. Failing that,
    /// the row that comes closest, so that the message lists the real columns.
    fn by_names(&mut self, mut start: usize, names: &[String]) -> Search<Reading<'a>> {
        let (mut widest_title, mut closest, mut other_header) = (0, None::<(u8, Reading)>, None);
        while self.titles.len() <= TITLE_ROWS {
            let mut readings = self.readings(start)?;
            let Some(widest) = readings.iter().max_by_key(|it| it.filled()).cloned() else { break };
            readings.retain(|it| it.count_of(names) == names.len() && it.filled() > widest_title);
            // One quoted or odd name may itself hold a delimiter.
            if readings.is_empty() && self.titles.is_empty() {
                let plain = self.row(start, self.delimiters[0])?;
                readings.extend(plain.filter(|row| row.count_of(names) == names.len()));
            }
            if !readings.is_empty() {
                let Some(other) = other_header else { return self.settle(readings) };
                let problem =
                    format!("{other} heads other rows above the header with these columns");
                return fail(
                    problem,
                    "pass over them with --skip-lines, or give each table a file",
                );
            }
            let (filled, text) = (widest.filled(), &self.bytes[widest.text.clone()]);
            let is_partial = filled > 1 && (1..names.len()).contains(&widest.count_of(names));
            if is_partial && widest.value().is_none() && self.fits_next_row(&widest)? {
                other_header.get_or_insert(quote(text));
            }
            // A comment is a title however many commas it has.
            widest_title = widest_title.max(if text.starts_with(b"#") { 0 } else { filled });
            start = widest.end;
            self.titles.push(widest.text.clone());
            let merit = u8::from(filled > 1) + u8::from(is_partial);
            closest = closest.filter(|best| best.0 >= merit).or(Some((merit, widest)));
        }
        // That row may yet serve, if some of the names are its own in another spelling.
        let (_, closest) = closest.ok_or(Halt::More)?;
        self.titles.retain(|title| title.start < closest.text.start);
        Ok(closest)
    }

    /// With no names to look for, a title is a lone cell that its padding or a gap sets apart.
    fn unguided(&mut self, start: usize) -> Search<Reading<'a>> {
        let first = self.settle(self.readings(start)?)?;
        let (mut title, mut titles, mut is_set_apart) = (first.clone(), Vec::new(), false);
        while titles.len() < TITLE_ROWS && title.filled() == 1 && !title.cells[0].trim().is_empty()
        {
            let next = self.readings(title.end)?.into_iter().max_by_key(Reading::filled);
            let Some(next) = next else { break };
            titles.push(title.text.clone());
            is_set_apart |= title.cells.len() > 2 || title.end < next.text.start;
            if next.filled() > 1 && self.fits_next_row(&next)? {
                let has_unnamed_columns =
                    next.cells.len() == first.cells.len() && next.value().is_some();
                if is_set_apart && !has_unnamed_columns {
                    self.titles = titles;
                    return self.settle(self.readings(title.end)?);
                } else if is_set_apart || (self.layout.delimiter.is_some() && first.cells.len() > 1)
                {
                    break;
                }
                let problem = format!(
                    "{} may be a title above the header, or the header itself",
                    quote(&first.cells[0])
                );
                let advice = "name the columns with -f, pass over the title with --skip-lines, or \
                              give --has-header and --delimiter";
                return fail(problem, advice);
            }
            // Rows that follow with no gap are a single column's data, or more lines of title.
            if !is_set_apart && title.text != first.text {
                break;
            }
            title = next;
        }
        Ok(first)
    }

    /// Refuses a header that no name vouches for, if it looks like something else.
    fn vet(&self, header: Reading<'a>, numbers: &[String]) -> Search<Reading<'a>> {
        let is_a_name =
            |it: &String| number(it) >= Some(header.cells.len()) && header.cells.contains(it);
        let text = &self.bytes[header.text.clone()];
        if let Some(value) = header.value().filter(|_| !numbers.iter().any(is_a_name)) {
            let problem = format!("the first row has {}, so it may be data", quote(value));
            return fail(problem, "give --no-header or --columns if it is, or else --has-header");
        } else if matches!(text, [b'#', b' ' | b'#', ..])
            && self.row(header.end, header.delimiter)?.is_some_and(|next| next.value().is_none())
        {
            let problem = format!("{} may be a comment, or the header", quote(text));
            return fail(problem, "give --comment '#', or --has-header");
        }
        Ok(header)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_told_from_names() {
        for value in ["7", "-1.5e3", "31/12/2024", "09:00", "$5", "a@b.org", "http://x", r"\N"] {
            assert!(is_value(value), "{value}");
        }
        for name in ["", "Q1", "T1", "2nd", "%", "@id", "book.@id", "2024 total"] {
            assert!(!is_value(name), "{name}");
        }
    }
}
