//! Chooses the files that several tasks will share.

mod guess;

use std::sync::LazyLock;

use howdah_hadoop::installation::splits_bzip2;
use howdah_record::codec::Codec;
use howdah_record::files::{Only, is_named_as_archive, plain_text};
use howdah_record::{Error, Result};
use rayon::prelude::*;

use crate::{Grain, InputFile, Phase, Run};

/// Asking costs a JVM.
static SPLITS_BZIP2: LazyLock<bool> = LazyLock::new(splits_bzip2);

/// Guesses where to cut each file that is larger than a split, if the engine can split it.
pub fn find_splits(run: &Run, map: &mut Phase, split_size: u64, on_hadoop: bool) -> Result<()> {
    if map.grain != Grain::Splits {
        return Ok(());
    }
    // A dry run has not made a join's table, which the guess does not need.
    let shipped = Some(&*run.shipped).filter(|_| !run.options.engine.dry_run);
    let first_stage =
        |shipped| map.stage(0, shipped).map(|it| it.expect("a foreign one gets whole files"));
    let only = Only::new(&map.only)?;
    let can_split = |file: &InputFile| match Codec::by_name(&file.name) {
        _ if is_named_as_archive(&file.name) || !only.picks(&file.name) => false,
        Codec::Plain => on_hadoop || !file.location().is_remote(),
        // The ids of related tables need offsets, which a piece of a compressed file lacks.
        codec => on_hadoop && codec == Codec::Bzip2 && run.options.tables.is_none(),
    };
    let try_file = |file: &InputFile| {
        let (name, codec) = (&file.name, Codec::by_name(&file.name));
        if codec == Codec::Bzip2 && !*SPLITS_BZIP2 {
            return Ok(Err("before 3.3.5, Hadoop repeats or loses records of a split bzip2 file"));
        }
        match plain_text(run.storage.open(file)?, codec).map_err(Error::reading(name))? {
            Some(text) => guess::guess(name, codec, text, first_stage(shipped)?),
            None => Ok(Err("it is not what its name says")),
        }
    };
    let is_large = |file: &InputFile| file.size > split_size && can_split(file);
    let large = Vec::from_iter((0..map.inputs.len()).filter(|&index| is_large(&map.inputs[index])));
    let guesses: Vec<_> = large.par_iter().map(|&index| try_file(&map.inputs[index])).collect();
    for (index, guessed) in large.into_iter().zip(guesses) {
        match guessed? {
            Ok(split) => map.input_mut(index).split = Some(split.into()),
            Err(reason) => map.keep_whole(index, reason),
        }
    }
    Ok(())
}
