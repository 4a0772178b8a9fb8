//! Finds out what a plan needs to know: the files, the commands, and what the first rows settle.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use howdah_record::files::{Only, Stored};
use howdah_record::{Ending, Error, Input, Kind, Output, Provenance, Result, Runner, Slice, quote};
use howdah_tools::{Host, Scope, Setting, SideFile, read_advising};

use crate::listing::Listing;
use crate::loaded::keep_new_files;
use crate::phase::TABLES_STAGE;
use crate::shipping::find_side_file;
use crate::{Command, Grain, InputFile, Manifest, Options, Phase, Storage, commands, earlier, say};

/// A longer head is read only if the shorter does not hold the first row.
const HEAD_SIZES: [usize; 3] = [64 << 10, 4 << 20, 256 << 20];

#[derive(Default)]
pub struct Survey {
    pub listings: Vec<Listing>,
    /// For each source, its map with no stages yet, and the user's commands for it.
    pub maps: Vec<(Phase, Vec<Command>)>,
    /// The words of `groupby --partial`.
    pub group: Option<Vec<String>>,
    pub finish: Option<Vec<Command>>,
}

impl Survey {
    /// With `--append`, the first source has only the files that `loaded` lacks. If that leaves
    /// none, there are no maps.
    pub fn new(
        options: &Options,
        storage: &Storage,
        shipped: &Path,
        loaded: Option<&Manifest>,
    ) -> Result<Self> {
        let parse = |text: &String, is_map| commands::parse(text, is_map, shipped);
        let group = options.group.as_deref().map(commands::partial_groupby).transpose()?;
        let finish = options.finish.as_ref().map(|text| parse(text, false)).transpose()?;
        let mut survey = Self { group, finish, ..Self::default() };
        for source in &options.sources {
            let grows = options.append && survey.maps.is_empty();
            let mut listing = Listing::of(&source.paths, storage, grows)?;
            let layout = earlier::inspect(&mut listing, storage)?;
            let mut commands =
                source.map.as_ref().map_or(Ok(Vec::new()), |text| parse(text, true))?;
            commands
                .extend(options.tables.iter().map(|_| Command::Ours(vec![TABLES_STAGE.into()])));
            let mut map = empty_map(source.name, &commands, options);
            (map.provenance, map.next.input) =
                (Provenance::among(listing.files.len()), listing.schema(storage)?);
            earlier::adopt(layout.as_ref(), &mut map, &mut commands)?;
            let first = match (commands.first(), options.join) {
                (Some(Command::Foreign(_)), _) => None,
                (Some(Command::Ours(words)), _) => Some(words.clone()),
                (None, Some((join, _))) => Some(commands::rows(Some(join))),
                (None, None) => survey.group.clone(),
            };
            let own_only =
                |words: &Vec<_>| howdah_tools::stage(words, &map.next).map(|it| it.input.only);
            map.only = first.iter().map(own_only).collect::<Result<_>>()?;
            map.only.push(options.only.clone());
            let (files, mut picker) = (Arc::make_mut(&mut listing.files), map.unpacker()?);
            files.retain(|file| picker.admits(&file.name, map.provenance));
            map.left_out = picker.account().findings;
            loaded.filter(|_| grows).map(|it| keep_new_files(files, &it.inputs)).transpose()?;
            if grows && files.is_empty() {
                return Ok(survey);
            }
            Only::new(&map.only)?.check_total(files.len() as u64)?;
            map.inputs = listing.files.clone();
            if map.inputs.iter().any(|file| file.nameable_folder().is_some()) {
                storage.fetch_unnameable(
                    &mut Arc::make_mut(&mut map.inputs)[..],
                    &shipped.with_file_name(""),
                )?;
            }
            if let Some(words) = first.filter(|_| map.stages.is_empty()) {
                learn_head(&words, &mut map, storage, shipped)?;
            }
            survey.maps.push((map, commands));
            survey.listings.push(listing);
        }
        let hidden: Vec<_> = survey.listings.iter().flat_map(|listing| &listing.hidden).collect();
        if let [first, ..] = hidden[..] {
            say(format!("left out {} hidden files or folders; the first: {first}", hidden.len()));
        }
        Ok(survey)
    }
}

/// Nobody can tell whether a foreign command keeps state, so it gets all the input unless told.
fn empty_map(name: &str, commands: &[Command], options: &Options) -> Phase {
    let (grain, scope) = match commands.iter().find_map(Command::foreign) {
        Some(foreign) if !options.stateless => {
            let advice = "--stateless says that it treats each record on its own";
            let reason = format!("{} may keep state; {advice}", quote(&foreign.text));
            (Grain::OneTask(reason), Scope::Everything)
        }
        Some(_) if commands[0].foreign().is_some() => (Grain::Files, Scope::Split),
        _ => (Grain::Splits, Scope::Split),
    };
    let mut next = Setting { host: Host::Task, scope, ..Setting::default() };
    (next.tolerance, next.side_file) = (options.bad.tolerance(), SideFile::Unread);
    next.root = options.document.root.as_ref().map(ToString::to_string);
    Phase { name: name.into(), grain, next, ..Phase::default() }
}

/// Runs the first stage on the head of the input, if a header or a first row matters to it.
fn learn_head(words: &[String], map: &mut Phase, storage: &Storage, shipped: &Path) -> Result<()> {
    let (stage, mut setting) = (howdah_tools::stage(words, &map.next)?, map.next.clone());
    if !stage.heeds_first_rows {
        return Ok(());
    } else if let Some(named) = &stage.side_file {
        setting.side_file = SideFile::At(find_side_file(named, shipped)?);
    }
    let mut runner = howdah_tools::stage(words, &setting)?.start(Output::nowhere(), None)?;
    let (mut unpacker, provenance) = (map.unpacker()?, map.provenance);
    let searched = storage.read_each(&map.inputs, &mut |InputFile { name, .. }, bytes, path| {
        unpacker.read(Stored { name, bytes, path, provenance }, &mut |file| {
            let enough = Error::new(Kind::ClosedPipe, "the first row has been read");
            if read_first_row(file, &mut runner)? { Err(enough) } else { Ok(()) }
        })
    });
    if searched.as_ref().is_err_and(|error| error.kind == Kind::ClosedPipe) {
        map.next.precedent = runner.reader.precedent();
        map.first_columns = runner.out.columns;
        return Ok(());
    }
    searched
}

/// Gives whether the file has one. Any fault after it is the job's to report.
fn read_first_row(mut file: Input, runner: &mut Runner) -> Result<bool> {
    let (name, mut head) = (&file.name, Vec::new());
    for size in HEAD_SIZES {
        let fetched = file.feed.by_ref().take((size - head.len()) as u64).read_to_end(&mut head);
        let is_all = fetched.is_ok() && head.len() < size;
        let read = read_advising(
            runner,
            match is_all {
                true => Input { provenance: file.provenance, ..Input::whole(name, &head[..]) },
                false => Input::piece(name, Slice(&head[..], Ending::Split), None, None),
            },
        );
        if runner.reader.precedent().is_some() || runner.pump.tally.good > 0 {
            return Ok(true);
        }
        fetched.map_err(Error::reading(name))?;
        if is_all || read.as_ref().is_err_and(|error| error.kind != Kind::Cut) {
            return read.map(|_| false);
        }
    }
    Ok(false)
}
