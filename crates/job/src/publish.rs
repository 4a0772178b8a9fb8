//! From an engine's parts to the user's destinations, which appear whole or not at all.

mod announce;
mod as_file;
mod as_folder;
mod documents;

use std::fs::File;
use std::io;

use announce::announce;
use as_file::publish_files;
use as_folder::publish_folder;
use howdah_record::files::REJECTS_FILE;
use howdah_record::{Error, Result};

use crate::survey::Survey;
use crate::{Part, Parts, Plan, Run, merge, part};

pub fn publish(run: &Run, plan: &Plan, survey: &Survey, mut parts: Parts) -> Result<()> {
    let Run { options, destination, landing, summary, .. } = run;
    let rejects = || merge::join(&summary.rejects, b"", landing.join(REJECTS_FILE));
    let rejects = (!summary.rejects.is_empty()).then(rejects).transpose()?;
    let (header, whole) = (merge::header(run, plan)?, landing.join("whole"));
    if header.is_some() || plan.envelope.is_some() || options.to.is_some() {
        let (files, rows) = (part::files(parts.fetch(run)?), summary.tally.written);
        let mut merged = match &plan.envelope {
            Some(envelope) => documents::write(run, plan, envelope, &files, &whole)?,
            None => {
                merge::result(plan, &files, [header.unwrap_or_default(), Vec::new()], &whole)?;
                vec![Part { file: whole.clone(), rows, ..Part::default() }]
            }
        };
        if options.to.is_some() && destination.folder.is_some() {
            merged[0].file = landing.join("copy");
            merge::copy_all([&*whole], &merged[0].file)?;
        }
        parts = Parts::Local(merged);
    }
    let publish = |_| publish_folder(run, plan, survey, parts, rejects.as_deref());
    let tree = destination.folder.as_ref().map(publish).transpose()?.flatten();
    if let Some(targets) = &destination.files {
        merge::pack_unless_packed(&whole, options.codec_of_name())?;
        publish_files(targets, &whole, rejects.as_deref())?;
    } else if options.to.is_some() {
        let failure = io::copy(&mut File::open(whole)?, &mut howdah_tools::stdout()?).err();
        let failure = failure.filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        failure.map(Error::writing).map_or(Ok(()), Err)?;
    }
    announce(run, plan.result().output(), &tree.unwrap_or_default())
}
