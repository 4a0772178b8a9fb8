//! The members of a tar, as they stream past.

use std::io::{self, BufReader, Read};

use tar::{Archive, EntryType};

use super::{Exactly, Member};
use crate::codec::damage;
use crate::{Error, Result};

const BLOCK: u64 = 512;

fn cut_short() -> Error {
    damage(".tar", io::Error::other("it ends too soon"))
}

pub fn read(name: &str, stored: &mut dyn Read, member: &mut Member) -> Result<()> {
    let damaged = |error| damage(".tar", error).in_file(name);
    // Its limit counts the bytes that have been read.
    let mut archive = Archive::new(BufReader::with_capacity(64 << 10, stored).take(u64::MAX));
    // Tars that were joined with `cat` have an end in their middle.
    archive.set_ignore_zeros(true);
    let mut last_end = 0;
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let (own, kind) = (entry.path_bytes().into_owned(), entry.header().entry_type());
        let stored_size = if kind.is_gnu_sparse() { 0 } else { entry.size() };
        last_end = entry.raw_file_position() + stored_size.next_multiple_of(BLOCK);
        match kind {
            _ if own.ends_with(b"/") => {}
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let size = entry.size();
                // The library would let a member stop short.
                member(&own, Some(&mut Exactly(entry.by_ref().take(size), cut_short)))?;
            }
            EntryType::Link | EntryType::Symlink => member(&own, None)?,
            _ => {}
        }
    }
    // A tar that is cut between two members lacks nothing but the zeros at its end.
    let len = u64::MAX - archive.into_inner().limit();
    if len >= last_end + BLOCK { Ok(()) } else { Err(cut_short().in_file(name)) }
}
