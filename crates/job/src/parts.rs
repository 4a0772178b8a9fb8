//! From a task's rows to its parts: encoded, compressed, and one for each partition.

mod partitions;

use std::io::{self, Write};
use std::path::PathBuf;

use foldhash::HashMap;
use howdah_record::codec::Packer;
use howdah_record::{Account, Encoder, Error, Kind, Result, RowForm};
use howdah_tables::Tables;
use howdah_write::Division;
use partitions::Partitions;
use serde::{Deserialize, Serialize};

use crate::listing::remote_file;
use crate::local::SortedRun;
use crate::storage::{names_in, path_below};
use crate::task::Sink;
use crate::{Location, Phase, Run, audit};

pub const PART_PREFIX: &str = "part-";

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
    /// In its place, if it is for the local engine's shuffle.
    #[serde(skip)]
    pub sorted_runs: Vec<SortedRun>,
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
        let listed = run.storage.list_if_there(uri)?;
        let found =
            listed.lines().filter_map(remote_file).map(|it| (path_below(uri, &it.name), it.size));
        let mut sizes: HashMap<_, _> = found.filter(|(path, _)| is_part(path)).collect();
        audit::check_parts(&run.summary, sizes.values().copied())?;
        let unlike =
            || Error::new(Kind::Io, "the job's parts are not those that its tasks reported");
        for part in parts.iter_mut() {
            part.bytes = sizes.remove(&part.path).ok_or_else(unlike)?;
        }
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
        check_local(run, &parts).map(|()| parts)
    }
}

/// For the parts of Hadoop's tasks, once they are on this machine.
pub fn check_local(run: &Run, parts: &[Part]) -> Result<()> {
    audit::check_parts(
        &run.summary,
        parts.iter().map(|part| part.file.metadata().map_or(0, |it| it.len())),
    )
}

pub fn files(parts: Vec<Part>) -> Vec<PathBuf> {
    parts.into_iter().map(|part| part.file).collect()
}

/// Opens the file for a task's part, given its folder and how many the task has had before it.
pub type Create<'a> = dyn Fn(&str, usize) -> Result<Sink<'a>> + Sync + 'a;

/// Shows `run` where to write, and gives its accounts, and its parts with only their folders for
/// paths. Few files are open at a time, however many partitions there are.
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
    let tables = phase.mapping.as_ref().map(Tables::new).transpose()?.unwrap_or_default().all;
    let open = |folder: &str, count| {
        let own = tables
            .iter()
            .find(|it| it.name == folder.trim_end_matches('/'))
            .map(|table| (table.form(), table.names()));
        OpenPart::new(phase, own.or(files_form(phase)?), create(folder, count)?)
    };
    let mut partitions = Partitions::new(&open);
    let accounts = run(Box::new(&mut partitions))?;
    Ok((accounts, partitions.finish()?))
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
