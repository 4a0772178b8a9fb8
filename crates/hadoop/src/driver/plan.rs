//! Decides, for each large file, whether and where it is split.

use howdah_record::Result;

use super::pipeline::FEED;
use super::step::{Planned, Step};
use super::{cores, in_parallel, say, storage};
use crate::codec::Codec;
use crate::protocol::Order;

/// A smaller piece is not worth another process, and larger ones would show no progress.
const LOCAL_SPLITS: std::ops::Range<u64> = 8 << 20..512 << 20;
/// A compressed file this small cannot hold a line that would strain the JVM.
const SMALL_ARCHIVE: u64 = 1 << 20;

impl Step {
    /// Gives each core the same number of tasks, unless the user chose a size.
    pub(super) fn plan_locally(&mut self, split_size: Option<u64>) -> Result<()> {
        let (bytes, cores) = (self.input_bytes(), cores() as u64);
        let tasks = if cores == 1 {
            1
        } else {
            bytes.div_ceil(LOCAL_SPLITS.end).max(1).next_multiple_of(cores)
        };
        let even_share = bytes.div_ceil(tasks).max(LOCAL_SPLITS.start);
        self.split_size = split_size.unwrap_or(even_share);
        self.guess_splits(|planned| {
            Codec::of(&planned.file.name) == Codec::None
                && !storage::is_remote(&planned.file.location)
        })
    }

    pub fn plan_for_hadoop(&mut self, split_size: u64) -> Result<()> {
        self.split_size = split_size;
        self.guess_splits(|planned| {
            matches!(Codec::of(&planned.file.name), Codec::None | Codec::Bzip2)
        })?;

        // A file that is read whole comes out the same with any delimiter. The largest archive
        // chooses for all, as they are likely alike, and each look may cost a JVM.
        let is_archive = |planned: &Planned| {
            planned.delimiter.is_none() && Codec::of(&planned.file.name) != Codec::None
        };
        let largest = self
            .inputs
            .iter()
            .filter(|planned| is_archive(planned))
            .map(|planned| &planned.file)
            .max_by_key(|file| file.size);
        let mut delimiter = "\n".to_owned();
        if let Some(file) = largest.filter(|file| {
            file.size > SMALL_ARCHIVE && Codec::of(&file.name) != Codec::Other && self.can_guess()
        }) {
            delimiter = self
                .ask(0, Order::Guess, Some(file))?
                .guess
                .map_or(delimiter, |guess| for_whole_file(&guess.delimiter));
        }
        for planned in &mut self.inputs {
            if is_archive(planned) {
                planned.delimiter = Some(delimiter.clone());
            } else if planned.file.size > split_size {
                planned.delimiter.get_or_insert("\n".into());
            }
        }
        Ok(())
    }

    fn can_guess(&self) -> bool {
        self.stages.first().is_some_and(|first| first.text != FEED)
    }

    fn guess_splits(&mut self, is_splittable: impl Fn(&Planned) -> bool) -> Result<()> {
        let is_large =
            |planned: &&Planned| planned.file.size > self.split_size && is_splittable(planned);
        let large: Vec<_> =
            self.inputs.iter().enumerate().filter(|(_, planned)| is_large(planned)).collect();
        if !self.can_guess() {
            if !large.is_empty() {
                say(
                    "each file is read whole, in one task: the pipeline starts with a command that is not one of howdah's",
                );
            }
            return Ok(());
        }
        let ask = |(index, planned): (usize, &Planned)| {
            (index, self.ask(0, Order::Guess, Some(&planned.file)))
        };
        for (index, answer) in in_parallel(large.into_iter(), ask) {
            let Some(guess) = answer?.guess else { continue };
            self.inputs[index].delimiter = Some(guess.delimiter);
            match guess.split {
                Ok(split) => self.inputs[index].file.split = Some(split),
                Err(reason) => self.keep_whole(index, &reason),
            }
        }
        Ok(())
    }

    pub(super) fn keep_whole(&mut self, index: usize, reason: &str) {
        let Planned { file, delimiter } = &mut self.inputs[index];
        say(format!("{} is read whole, in one task: {reason}", file.name));
        file.split = None;
        *delimiter = Some(for_whole_file(delimiter.as_deref().unwrap_or("\n")));
    }
}

/// A line break, unless the file seems to be one long line.
fn for_whole_file(marker: &str) -> String {
    if marker.contains('\n') { "\n" } else { marker }.into()
}
