//! Notices a header among the rows, where files were joined with `cat`.

use std::collections::HashSet;

use crate::columns::loose;
use crate::{BOM, Error, Fault};

const ADVICE: &str = "give each file as an argument of its own, without cat";

/// `len` is the row's length in the input.
#[inline]
pub fn refuse<C: AsRef<[u8]>>(
    cells: impl Iterator<Item = C> + Clone,
    names: &[String],
    len: usize,
) -> Result<(), Box<Fault>> {
    let may_be_one = |(column, cell): (usize, C)| may_be_name_of(column, cell.as_ref(), names);
    match cells.clone().take(names.len().min(2)).enumerate().all(may_be_one) {
        true => judge(cells, names, len),
        false => Ok(()),
    }
}

/// Nearly every row is turned away by its first cell.
#[inline]
pub fn may_start_with(cell: &[u8], names: &[String]) -> bool {
    may_be_name_of(0, cell, names)
}

#[inline]
fn may_be_name_of(column: usize, cell: &[u8], names: &[String]) -> bool {
    let (cell, own) = (bare(cell), &names[column]);
    names.iter().any(|name| cell.eq_ignore_ascii_case(name.as_bytes()))
        || cell.len() == own.len() && !own.is_ascii()
}

#[inline]
fn bare(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(BOM).unwrap_or(cell).trim_ascii()
}

#[cold]
fn judge<C: AsRef<[u8]>>(
    mut cells: impl Iterator<Item = C>,
    names: &[String],
    len: usize,
) -> Result<(), Box<Fault>> {
    let again = || Err(Fault::in_record(len)(Error::data("the header again").advise(ADVICE)));
    if let [name] = names {
        // In a single column, a value may well resemble its name.
        let is_same = cells.next().is_some_and(|cell| cell.as_ref() == name.as_bytes());
        return if is_same { again() } else { Ok(()) };
    }
    let own = Vec::from_iter(cells.map(|it| loose(&String::from_utf8_lossy(bare(it.as_ref())))));
    let header = Vec::from_iter(names.iter().map(|name| loose(name)));
    if own.starts_with(&header) {
        return again();
    }
    // Names such as `0` and `1` are as likely to be data.
    let words = own.iter().filter(|cell| cell.contains(char::is_alphabetic)).count();
    let mut unused: HashSet<_> = header.iter().collect();
    if words > 1 && own.iter().all(|cell| unused.remove(cell)) {
        // Were only this row skipped, those after it would be read from the wrong columns.
        return Err(Error::data("the header's names in another order").advise(ADVICE).into());
    }
    Ok(())
}

/// Turns most rows away by the length of their first cell alone.
pub struct Sieve {
    names: Vec<String>,
    /// A bit for the length of each name. Bit 63 is for any longer one.
    lengths: u64,
}

impl Sieve {
    pub fn new(names: &[String]) -> Self {
        Self {
            names: names.into(),
            lengths: names.iter().fold(0, |all, name| all | 1 << name.len().min(63)),
        }
    }

    /// [`may_start_with`], for a cell that starts with neither a space nor a byte order mark, and
    /// has no control character.
    #[inline(always)]
    pub fn passes(&self, cell: &[u8]) -> bool {
        (self.lengths >> cell.len().min(63) & 1 == 1 || cell.ends_with(b" "))
            && may_start_with(cell, &self.names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Recovery;

    #[test]
    fn the_same_header_is_a_bad_record_and_another_order_is_fatal() {
        for (header, row, may_skip) in [
            ("a,b", "\u{FEFF}A, b", Some(true)),
            ("é,b", "É,b", Some(true)),
            ("a,b", "b,a", Some(false)),
            ("a,x,b", "b,a", Some(false)),
            ("a,b", "a,a", None),
            ("java,go,sql", "java,,sql", None),
            ("0,1", "1,0", None),
            ("name", "Name", None),
        ] {
            let names = Vec::from_iter(header.split(',').map(String::from));
            let fault = refuse(row.split(','), &names, 0).err();
            let found = fault.map(|fault| matches!(fault.recovery, Recovery::Skip(_)));
            assert_eq!(found, may_skip, "{row}");
        }
    }
}
