//! A file that the user has named.

use std::fs::File;
use std::io::{self};
use std::path::Path;

use super::Stored;
use crate::{Error, Kind, Provenance, Result};

/// Shows `read` one of so many files that the user gave, where `-` is standard input.
pub fn open(path: &Path, among: usize, read: impl FnOnce(Stored) -> Result<()>) -> Result<()> {
    if path == Path::new("-") {
        let bytes = &mut io::stdin().lock();
        return read(Stored { name: "stdin", bytes, path: None, provenance: Provenance::Stream });
    }
    let name = &path.display().to_string();
    let bytes = &mut File::open(path).map_err(Error::io(name))?;
    let kind = bytes.metadata().map_err(Error::io(name))?.file_type();
    if kind.is_dir() {
        let advice = "name its files, as in DIR/*, or give it to `howdah convert --input`";
        return Err(Error::new(Kind::Io, "a folder").in_file(name).advise(advice));
    }
    let path = kind.is_file().then_some(path);
    read(Stored { name, bytes, path, provenance: Provenance::among(among) })
}
