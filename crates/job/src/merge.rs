//! Makes one file of a result's parts.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use howdah_record::codec::Codec;
use howdah_record::files::peek;
use howdah_record::{Error, Output, Result};

use crate::{Plan, Run};

/// What stands before the records and after them.
pub type Frame = [Vec<u8>; 2];

/// Makes one file of a head and the parts. They are used up, so that little room is needed.
pub fn join(parts: &[PathBuf], head: &[u8], path: PathBuf) -> Result<PathBuf> {
    let write = || {
        let first = parts.first().filter(|_| head.is_empty());
        let is_renamed = first.is_some_and(|it| fs::rename(it, &path).is_ok());
        // Not in append mode, in which the kernel would not do the copying.
        let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
        file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(head))?;
        let add = |it| io::copy(&mut File::open(it)?, &mut file).and_then(|_| fs::remove_file(it));
        parts[usize::from(is_renamed)..].iter().try_for_each(add)
    };
    write().map_err(Error::writing).map(|()| path)
}

/// Like [`join`], and leaves the files as they are.
pub fn copy_all<'a>(files: impl IntoIterator<Item = &'a Path>, path: &Path) -> Result<()> {
    let mut whole = File::create(path).map_err(Error::writing)?;
    let add = |file| io::copy(&mut File::open(file)?, &mut whole).map(drop);
    files.into_iter().try_for_each(add).map_err(Error::writing)
}

/// The header, if the result has one.
pub fn header(run: &Run, plan: &Plan) -> Result<Option<Vec<u8>>> {
    let table = plan.result().table().filter(|_| run.options.table.header);
    let Some((form, Some(names))) = table else { return Ok(None) };
    let mut header = Vec::new();
    let mut out = Output::new(&mut header);
    (out.wants_header, out.writer) = (true, howdah_write::row_writer(form));
    out.name_columns(names)?;
    drop(out);
    Ok(Some(header))
}

/// Compressed streams may simply follow each other, but Parquet needs a new footer.
pub fn result(plan: &Plan, parts: &[PathBuf], frame: Frame, whole: &Path) -> Result<()> {
    if plan.result().is_parquet() && parts.len() > 1 {
        return howdah_parquet::concatenate(parts, &File::create(whole).map_err(Error::writing)?);
    }
    let codec = plan.result().codec;
    let [head, tail] = frame.map(|text| match text.is_empty() {
        true => Ok(text),
        false => codec.pack(&mut &text[..], Vec::new()),
    });
    join(parts, &head?, whole.into())?;
    File::options().append(true).open(whole)?.write_all(&tail?).map_err(Error::writing)
}

/// For a `--to` whose name has a codec. A foreign last command may have done this already.
pub fn pack_unless_packed(whole: &Path, codec: Codec) -> Result<()> {
    let mut stored = File::open(whole)?;
    if !codec.can_pack() || Codec::by_signature(&peek(&mut stored)?) == Some(codec) {
        return Ok(());
    }
    // The open file keeps its bytes when a new one takes its name.
    stored.rewind().and_then(|()| fs::remove_file(whole))?;
    let packed = File::create(whole).and_then(|file| codec.pack(&mut stored, file));
    packed.map(drop).map_err(Error::writing)
}
