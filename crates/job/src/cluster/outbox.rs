//! Brings local inputs to where Hadoop's tasks can read them.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::{fs, io};

use howdah_record::codec::Codec;
use howdah_record::{Error, Result};

use super::assignment::Batch;
use crate::{InputFile, Location, Phase, Run};

/// Smaller local files travel together, as each upload costs as much as copying this many bytes.
const WORTH_A_TRIP: u64 = 256 << 10;

/// A local folder whose content tasks can read once it has been sent.
pub struct Outbox {
    pub local: PathBuf,
    pub brought: Location,
}

impl Outbox {
    pub fn new(run: &Run, staging: &Location, name: &str) -> Result<Self> {
        let name = format!("inputs-{name}");
        let local = run.scratch.join(&name);
        let parent =
            if staging.is_remote() { staging } else { &Location::Local(run.scratch.clone()) };
        Ok(fs::create_dir(&local).map(|()| Self { local, brought: parent.join(&name) })?)
    }

    /// Adds the local inputs that are large or split, under names that Hadoop cannot misread.
    pub fn link_large_files(&self, map: &mut Phase) -> Result<()> {
        for index in 0..map.inputs.len() {
            let file = &map.inputs[index];
            let Location::Local(path) = file.location() else { continue };
            if file.size >= WORTH_A_TRIP || file.split.is_some() {
                let name = format!("{index:06}{}", Codec::by_name(&file.name).extension());
                let real = path.canonicalize().map_err(Error::io(&file.name))?;
                symlink(real, self.local.join(&name))?;
                map.input_mut(index).move_to(self.brought.join(&name));
            }
        }
        Ok(())
    }

    /// Adds the small local files of a batch, each run of neighbours as one file.
    pub fn bundle_small_files(&self, run: &Run, batch: &mut Batch) -> Result<()> {
        let is_small = |file: &InputFile| file.size < WORTH_A_TRIP && !file.location().is_remote();
        let runs = batch.files.chunk_by_mut(|one, other| is_small(one) == is_small(other));
        for (files, count) in runs.filter(|files| is_small(&files[0])).zip(0..) {
            let name = format!("bundle-{}-{count}", batch.first);
            let mut bundle = io::BufWriter::new(fs::File::create(self.local.join(&name))?);
            run.storage
                .read_each(files, &mut |_, bytes, _| Ok(io::copy(bytes, &mut bundle).map(drop)?))?;
            io::Write::flush(&mut bundle)?;
            files.iter_mut().for_each(|file| file.move_to(self.brought.join(&name)));
        }
        Ok(())
    }

    pub fn send(&self, run: &Run) -> Result<()> {
        let is_needed = self.brought.is_remote() && !run.options.engine.dry_run;
        let has_files = self.local.read_dir()?.count() > 0;
        if is_needed && has_files { run.storage.upload(&self.local, &self.brought) } else { Ok(()) }
    }
}
