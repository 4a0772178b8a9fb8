//! From a task's rows to its parts: encoded, compressed, and one for each partition.

mod partitions;

use std::io::{self, Write};

use howdah_record::codec::Packer;
use howdah_record::{Account, Encoder, Error, Result, RowForm};
use howdah_tables::Tables;
use howdah_write::Division;
use partitions::Partitions;

use crate::task::Sink;
use crate::{Part, Phase};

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
