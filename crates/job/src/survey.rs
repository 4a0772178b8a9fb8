//! Finds out what a plan needs to know: the files, the commands, and what the first rows settle.

use std::io::Read;
use std::path::Path;

use howdah_record::codec::{Codec, unpack};
use howdah_record::{
    Ending, Error, Input, Kind, Output, Precedent, Result, Runner, Slice, Start, quote,
};
use howdah_tools::{Host, Recipe, Scope, Setting, SideFile};
use rayon::prelude::*;

use crate::commands::{self, Command};
use crate::guess::guess;
use crate::listing::Listing;
use crate::options::{Options, Source};
use crate::phase::{Grain, Phase};
use crate::say;
use crate::storage::{InputFile, Storage};
use crate::workspace::{find_side_file, stage_at};

/// A longer head is read only if the shorter does not hold the first row.
const HEAD_SIZES: [usize; 3] = [64 << 10, 4 << 20, 256 << 20];
const MOST_EMPTY_FILES: usize = 10;

pub struct Survey {
    pub sources: Vec<Surveyed>,
    /// The words of `groupby --partial`.
    pub group: Option<Vec<String>>,
    pub finish: Option<Vec<Command>>,
}

pub struct Surveyed {
    pub listing: Listing,
    pub commands: Vec<Command>,
    /// Its map, with no stages yet.
    pub phase: Phase,
}

/// What the first stage makes of the first rows of the input.
#[derive(Clone, Default)]
pub struct FirstRows {
    pub precedent: Option<Precedent>,
    /// Of its output.
    pub columns: Option<Vec<String>>,
}

impl Survey {
    pub fn new(options: &Options, storage: &Storage, shipped: &Path) -> Result<Self> {
        let group = options.group.as_deref().map(commands::partial_groupby).transpose()?;
        let finish =
            options.common.finish.as_ref().map(|text| commands::parse("--finish", text, shipped));
        let mut survey = Self { sources: Vec::new(), group, finish: finish.transpose()? };
        for source in &options.sources {
            let mut surveyed = Surveyed::new(source, options, storage, shipped)?;
            let first = match (surveyed.commands.first(), options.join) {
                (Some(Command::Foreign(_)), _) => None,
                (Some(Command::Ours(words)), _) => Some(Recipe::Tool(words.clone())),
                (None, Some((join, _))) => Some(Recipe::Tag(join, None)),
                (None, None) => survey.group.clone().map(Recipe::Tool),
            };
            if let Some(recipe) = first {
                surveyed.phase.first_rows = first_rows(&recipe, &surveyed.phase, storage, shipped)?;
            }
            survey.sources.push(surveyed);
        }
        let hidden: Vec<_> =
            survey.sources.iter().flat_map(|source| &source.listing.hidden).collect();
        if let [first, ..] = hidden[..] {
            say(format!("left out {} hidden files or folders; the first: {first}", hidden.len()));
        }
        Ok(survey)
    }
}

impl Surveyed {
    fn new(source: &Source, options: &Options, storage: &Storage, shipped: &Path) -> Result<Self> {
        let listing = Listing::of(&source.paths, storage)?;
        let commands = source
            .map
            .as_ref()
            .map_or(Ok(Vec::new()), |text| commands::parse(source.flag, text, shipped))?;
        let first_foreign =
            commands.iter().enumerate().find_map(|(index, command)| match command {
                Command::Foreign(foreign) => Some((index, foreign)),
                Command::Ours(_) => None,
            });
        let (grain, scope) = match first_foreign {
            Some((_, foreign)) if !options.common.stateless => {
                let advice = "--stateless says that it treats each record on its own";
                (
                    Grain::OneTask(format!("{} may keep state; {advice}", quote(&foreign.text))),
                    Scope::Everything,
                )
            }
            Some((0, _)) => (Grain::Files, Scope::Split),
            _ => (Grain::Splits, Scope::Split),
        };
        let (tolerance, root) = (
            options.common.bad.tolerance(),
            options.common.root.as_ref().map(|root| root.tag.clone()),
        );
        let setting = Setting { host: Host::Task, scope, tolerance, root, ..Setting::default() };
        let phase = Phase {
            grain,
            inputs: listing.files.clone(),
            ..Phase::new(source.name, setting, listing.schema(storage)?)
        };
        Ok(Self { listing, commands, phase })
    }
}

fn first_rows(
    recipe: &Recipe,
    map: &Phase,
    storage: &Storage,
    shipped: &Path,
) -> Result<FirstRows> {
    let mut setting =
        Setting { input: map.output.clone(), side_file: SideFile::Unread, ..map.setting.clone() };
    let stage = recipe.stage(&setting)?;
    if !stage.heeds_first_rows {
        return Ok(FirstRows::default());
    }
    if let Some(named) = &stage.side_file {
        setting.side_file = SideFile::At(find_side_file(named, shipped)?);
    }
    let mut runner = recipe.stage(&setting)?.start(Output::nowhere(), None)?;
    for file in map.inputs.iter().filter(|file| file.size > 0).take(MOST_EMPTY_FILES) {
        if read_first_row(file, storage, &mut runner)? {
            return Ok(FirstRows {
                precedent: runner.reader.precedent(),
                columns: runner.out.columns,
            });
        }
    }
    Ok(FirstRows::default())
}

/// Gives whether the file has one. Any fault after it is the job's to report.
fn read_first_row(file: &InputFile, storage: &Storage, runner: &mut Runner) -> Result<bool> {
    let (mut content, mut head) =
        (Input::unpacked(&file.name, storage.open(&file.location)?)?.feed, Vec::new());
    for size in HEAD_SIZES {
        let fetched = content.by_ref().take((size - head.len()) as u64).read_to_end(&mut head);
        let ending =
            if fetched.is_ok() && head.len() < size { Ending::File } else { Ending::Split };
        let feed = Box::new(Slice(&head[..], ending));
        let read =
            runner.read(Input { name: file.name.clone(), feed, start: Start::File, guess: None });
        if runner.reader.precedent().is_some() || runner.pump.tally.good > 0 {
            return Ok(true);
        }
        fetched.map_err(|error| Error::from(error).in_file(&file.name))?;
        match read {
            Err(error) if error.kind != Kind::Cut => return Err(error),
            _ if ending == Ending::File => break,
            _ => {}
        }
    }
    Ok(false)
}

/// Guesses where each file that is larger than a split can be cut, if the engine can split it.
pub fn find_splits(
    map: &mut Phase,
    split_size: u64,
    can_split: impl Fn(&InputFile, Codec) -> bool + Sync,
    storage: &Storage,
    shipped: &Path,
) -> Result<()> {
    let is_candidate =
        |file: &InputFile| file.size > split_size && can_split(file, Codec::by_name(&file.name));
    let candidates = map
        .inputs
        .iter()
        .enumerate()
        .filter(|(_, file)| map.grain == Grain::Splits && is_candidate(file));
    let try_file = |(index, file): (usize, &InputFile)| {
        let (codec, content) =
            unpack(&file.name, storage.open(&file.location)?).map_err(Error::io(&file.name))?;
        if codec != Codec::by_name(&file.name) {
            return Ok((index, Err("it is not packed as its name says")));
        }
        let mut stage = stage_at(map, 0, shipped)?;
        stage.reader.start(&mut Output::nowhere())?;
        let guessed = guess(&file.name, codec, content, &stage.rules, &mut *stage.reader);
        Ok((index, guessed.map_err(|error| error.in_tool(stage.tool))?))
    };
    let guesses: Vec<Result<_>> =
        Vec::from_iter(candidates).into_par_iter().map(try_file).collect();
    for guessed in guesses {
        match guessed? {
            (index, Ok(split)) => map.inputs[index].split = Some(split),
            (index, Err(reason)) => keep_whole(&mut map.inputs[index], reason),
        }
    }
    Ok(())
}

pub fn keep_whole(file: &mut InputFile, reason: &str) {
    say(format!("{} is read whole, in one task: {reason}", file.name));
    file.split = None;
}
