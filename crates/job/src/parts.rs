//! From a task's rows to its parts: encoded, compressed, and one for each partition.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use foldhash::HashMap;
use howdah_record::codec::Packer;
use howdah_record::{Account, Encoder, Error, Kind, Result, RowForm};
use howdah_tables::Tables;
use howdah_write::{Division, split_partitioned};
use serde::{Deserialize, Serialize};

use crate::listing::remote_file;
use crate::storage::{names_in, path_below};
use crate::task::Sink;
use crate::{Location, Phase, Run};

pub const PART_PREFIX: &str = "part-";
/// A task holds so many bytes of partitioned rows, and then moves them to a temporary file.
const HELD_BYTES: usize = 16 << 20;
const MOST_PARTITIONS: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// From the output folder, through those of its partition.
    pub path: String,
    pub rows: u64,
    pub bytes: u64,
    /// Which of a table's loads wrote it, from 0.
    pub run: u32,
    /// Where it is, while that is on this machine.
    #[serde(skip)]
    pub file: PathBuf,
}

impl Part {
    /// With a slash at its end, or empty.
    pub fn folder(&self) -> &str {
        folder_of(&self.path)
    }
}

pub fn is_part(path: &str) -> bool {
    path[folder_of(path).len()..].starts_with(PART_PREFIX)
}

pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// What an engine has made.
pub enum Parts {
    Local(Vec<Part>),
    /// A folder in the run's staging, named by the timestamp, and its parts if tasks reported them.
    Remote(String, Vec<Part>),
}

impl Parts {
    /// Gives the parts with the sizes that they have where they lie. The report of a task may come
    /// from another attempt than its part, and so cannot say.
    pub fn measure(&mut self, run: &Run) -> Result<&[Part]> {
        let (uri, parts) = match self {
            Self::Remote(uri, parts) => (uri, parts),
            Self::Local(parts) => {
                for part in parts.iter_mut() {
                    part.bytes = part.file.metadata()?.len();
                }
                return Ok(parts);
            }
        };
        let listed = run.storage.fs(&["-ls", "-R", uri])?;
        let found =
            listed.lines().filter_map(remote_file).map(|it| (path_below(uri, &it.name), it.size));
        let mut sizes: HashMap<_, _> = found.filter(|(path, _)| is_part(path)).collect();
        let unlike =
            || Error::new(Kind::Io, "the job's parts are not those that its tasks reported");
        for part in parts.iter_mut() {
            part.bytes = sizes.remove(&part.path).ok_or_else(unlike)?;
        }
        // Hadoop makes a part even for a reducer that it does not start.
        let empty = sizes.extract_if(|_, size| *size == 0);
        parts.extend(empty.map(|(path, _)| Part { path, ..Part::default() }));
        if sizes.is_empty() { Ok(parts) } else { Err(unlike()) }
    }

    pub fn fetch(self, run: &Run) -> Result<Vec<Part>> {
        let (uri, mut parts) = match self {
            Self::Local(parts) => return Ok(parts),
            Self::Remote(uri, parts) => (uri, parts),
        };
        let copy = run.storage.download(&Location::parse(&uri), &run.landing)?;
        if parts.is_empty() {
            let mut names = names_in(&copy)?;
            names.retain(|name| is_part(name));
            names.sort_by_key(|name| (name.len(), name.clone()));
            parts.extend(names.into_iter().map(|path| Part { path, ..Part::default() }));
        }
        parts.iter_mut().for_each(|part| part.file = copy.join(&part.path));
        Ok(parts)
    }
}

pub fn files(parts: Vec<Part>) -> Vec<PathBuf> {
    parts.into_iter().map(|part| part.file).collect()
}

/// Opens the file for a task's part, given its folder and how many the task has had before it.
pub type Create<'a> = dyn Fn(&str, usize) -> Result<Sink<'a>> + Sync + 'a;

/// Shows `run` where to write, and gives its accounts, and its parts with only their folders for
/// paths. One file is open at a time, however many partitions there are.
pub fn write<'a>(
    phase: &'a Phase,
    create: &'a Create<'a>,
    run: impl FnOnce(Sink) -> Result<Vec<Account>>,
) -> Result<(Vec<Account>, Vec<Part>)> {
    if !phase.is_partitioned() {
        let mut part = OpenPart::new(phase, files_form(phase)?, create("", 0)?)?;
        let accounts = run(Box::new(&mut part))?;
        let rows = accounts.last().map_or(0, |last| last.tally.written);
        return part.finish().map(|()| (accounts, vec![Part { rows, ..Part::default() }]));
    }
    let mut partitions = Partitions::default();
    let accounts = run(Box::new(&mut partitions))?;
    let tables = phase.mapping.as_ref().map(Tables::new).transpose()?.unwrap_or_default();
    let open = |folder: &str, count| {
        let own =
            tables.named(folder.trim_end_matches('/')).map(|table| (table.form(), table.names()));
        OpenPart::new(phase, own.or(files_form(phase)?), create(folder, count)?)
    };
    Ok((accounts, partitions.finish(open)?))
}

/// The form and the columns of what a phase's files hold, if the driver has chosen them.
fn files_form(phase: &Phase) -> Result<Option<(RowForm, Vec<String>)>> {
    let Some((form, Some(names))) = phase.table() else { return Ok(None) };
    Division::of(form, names).map(|division| Some((division.form, division.names)))
}

/// Each write is of whole rows.
struct OpenPart<'a> {
    encoder: Option<Box<dyn Encoder + Send>>,
    file: Packer<Sink<'a>>,
}

impl<'a> OpenPart<'a> {
    fn new(phase: &Phase, rows: Option<(RowForm, Vec<String>)>, file: Sink<'a>) -> Result<Self> {
        let mut encoder = None;
        if let Some((form, names)) = rows {
            encoder = howdah_write::encoder(&form);
            encoder.as_mut().map_or(Ok(()), |encoder| encoder.name_columns(&names))?;
        }
        Ok(Self { encoder, file: phase.codec.packer(file)? })
    }

    fn finish(mut self) -> Result<()> {
        self.encoder.as_mut().map_or(Ok(()), |encoder| encoder.finish(&mut self.file))?;
        self.file.finish().and_then(|mut file| file.flush()).map_err(Error::writing)
    }
}

impl Write for OpenPart<'_> {
    fn write(&mut self, rows: &[u8]) -> io::Result<usize> {
        match &mut self.encoder {
            Some(encoder) => encoder.take(rows, &mut self.file)?,
            None => self.file.write_all(rows)?,
        }
        Ok(rows.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gathers the rows of each partition until the task ends.
#[derive(Default)]
struct Partitions {
    by_folder: HashMap<Vec<u8>, Partition>,
    held_bytes: usize,
    /// With its length.
    spill: Option<(File, u64)>,
}

#[derive(Default)]
struct Partition {
    rows: u64,
    held: Vec<u8>,
    spilled: Vec<Range<u64>>,
}

impl Partitions {
    fn spill(&mut self) -> io::Result<()> {
        let (file, len) = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert((tempfile::tempfile()?, 0)),
        };
        let mut file = BufWriter::new(file);
        for partition in self.by_folder.values_mut().filter(|it| !it.held.is_empty()) {
            let (held, start) = (std::mem::take(&mut partition.held), *len);
            *len += held.len() as u64;
            file.write_all(&held).map(|()| partition.spilled.push(start..*len))?;
        }
        self.held_bytes = 0;
        file.flush()
    }

    fn finish<'a>(self, open: impl Fn(&str, usize) -> Result<OpenPart<'a>>) -> Result<Vec<Part>> {
        let (mut all, mut parts) = (Vec::from_iter(self.by_folder), Vec::new());
        all.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        for (folder, Partition { rows, held, spilled }) in all {
            let path = String::from_utf8_lossy(&folder).into_owned();
            let mut part = open(&path, parts.len())?;
            for (span, (file, _)) in spilled.into_iter().zip(self.spill.iter().cycle()) {
                let mut rows = vec![0; (span.end - span.start) as usize];
                file.read_exact_at(&mut rows, span.start)?;
                part.write_all(&rows).map_err(Error::writing)?;
            }
            part.write_all(&held).map_err(Error::writing)?;
            part.finish()?;
            parts.push(Part { path, rows, ..Part::default() });
        }
        Ok(parts)
    }
}

impl Write for Partitions {
    fn write(&mut self, all: &[u8]) -> io::Result<usize> {
        let mut rows = all;
        while let Some((folder, row, rest)) = split_partitioned(rows) {
            let is_full = self.by_folder.len() == MOST_PARTITIONS;
            let partition = match self.by_folder.get_mut(folder) {
                Some(known) => known,
                None if is_full => {
                    let error =
                        Error::usage(format!("partitions past the limit of {MOST_PARTITIONS}"));
                    return Err(error.advise("partition by a column with fewer values").into());
                }
                None => self.by_folder.entry(folder.into()).or_default(),
            };
            partition.held.extend_from_slice(row);
            (partition.rows, self.held_bytes, rows) =
                (partition.rows + 1, self.held_bytes + row.len(), rest);
        }
        if self.held_bytes > HELD_BYTES {
            self.spill()?;
        }
        Ok(all.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_partition_gets_its_rows_in_order_from_disk_and_from_memory() {
        let (folder, mut partitions) = (tempfile::tempdir().unwrap(), Partitions::default());
        for (name, row) in [("b", "1"), ("a", "2"), ("b", "3"), ("b", "4")] {
            let one = 1_u32.to_le_bytes();
            partitions.write_all(&[&one, row.as_bytes(), &one, name.as_bytes()].concat()).unwrap();
            if row != "4" {
                partitions.spill().unwrap();
            }
        }
        let open = |name: &str, _| {
            OpenPart::new(
                &Phase::default(),
                None,
                Box::new(File::create(folder.path().join(name))?),
            )
        };
        let found = partitions.finish(open).unwrap().into_iter();
        let found = found
            .map(|part| (fs::read_to_string(folder.path().join(part.path)).unwrap(), part.rows));
        assert_eq!(Vec::from_iter(found), [("2".into(), 1), ("134".into(), 3)]);
    }
}
