//! `howdah tables`: completes the map with the stages that read the records and write their rows.
//! Unless a schema is at hand, a first pass over all the input gives one.

mod heads;
mod report;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use howdah_ops::profile::{Profile, Report};
use howdah_record::files::SCHEMA_FILE;
use howdah_record::{Error, Result, columns, quote};
use howdah_tables::records::{self, Choice};
use howdah_tables::{Mapping, Tables, design};
pub use report::{describe, tree};

use crate::destination::Mode;
use crate::holding::Holding;
use crate::options::TableSet;
use crate::survey::Survey;
use crate::{Command, Location, Plan, Run, Summary, engine, part, say};

pub fn prepare(
    run: &mut Run,
    asked: &TableSet,
    survey: &mut Survey,
    holding: &Holding,
) -> Result<()> {
    let known = known_mapping(run, asked, holding)?;
    let record = asked.record.clone().or(known.as_ref().and_then(|known| known.record.clone()));
    let (map, commands) = &mut survey.maps[0];
    let choice = match (commands.len() > 1, record) {
        (true, _) => Choice::default(),
        (_, Some(record)) => {
            Choice { is_xml: !record.starts_with('$'), record: Some(record), ..Choice::default() }
        }
        (_, None) => match (heads::read(map, &run.storage)?, &known) {
            // That schema was made of each top-level value.
            (heads, Some(_)) if !records::is_xml(&heads) => Choice::default(),
            (heads, _) => records::choose(&heads),
        },
    };
    match (&choice.record, choice.is_xml) {
        (Some(record), true) => {
            commands.insert(0, Command::Ours(vec!["xml2json".into(), format!("--record={record}")]))
        }
        (Some(record), false) => add_flag(commands, format!("--records={record}")),
        _ => {}
    }
    let mapping = match known {
        Some(known) => known,
        None if run.options.engine.dry_run => return Ok(()),
        None => {
            let mapping = first_pass(run, survey, &choice)?;
            explain(&choice, &mapping, asked);
            mapping
        }
    };
    let (file, (map, commands)) = (run.scratch.join(SCHEMA_FILE), &mut survey.maps[0]);
    fs::write(&file, mapping.to_string()).map_err(Error::writing)?;
    let earlier = holding.manifest().filter(|_| run.options.append);
    add_flag(commands, format!("--schema={}", file.display()));
    add_flag(commands, format!("--run={}", earlier.map_or(0, |earlier| earlier.last_run() + 1)));
    map.mapping = Some(mapping);
    Ok(())
}

fn add_flag(commands: &mut [Command], flag: String) {
    if let [.., Command::Ours(words)] = commands {
        words.push(flag);
    }
}

/// That of `--schema`, or of the folder that is appended to.
fn known_mapping(run: &Run, asked: &TableSet, holding: &Holding) -> Result<Option<Mapping>> {
    let read = |path: &Path, name: &str| {
        let mapping = Mapping::parse(&fs::read(path).map_err(Error::io(name))?);
        mapping.and_then(|it| Tables::new(&it).map(|_| Some(it))).map_err(|error| error.about(name))
    };
    let table = run.destination.table.as_ref().expect("the verb needs --into");
    let recorded = holding.manifest().and_then(|manifest| manifest.mapping.clone());
    // While a commit is unfinished, the file may belong to the other of its two manifests.
    let has_file =
        recorded.is_some() && holding.next.is_none() && holding.files.contains_key(SCHEMA_FILE);
    match (&asked.schema, table.folder.join(SCHEMA_FILE)) {
        (Some(file), _) => read(file, &file.display().to_string()),
        _ if table.mode != Mode::Append => Ok(None),
        _ if !has_file => Ok(recorded),
        (_, Location::Local(file)) => read(&file, &file.display().to_string()),
        (_, remote) => read(&run.storage.download(&remote, &run.scratch)?, &remote.uri()),
    }
}

/// What the pass skips and warns of, the second will meet again.
fn first_pass(run: &mut Run, survey: &Survey, choice: &Choice) -> Result<Mapping> {
    let mut plan = Plan::new(&run.options, survey, None)?;
    (plan.maps[0].name, plan.maps[0].is_quiet) = ("profile".into(), true);
    plan.maps[0].ship_side_files(&run.shipped)?;
    let parts = engine::run(run, &mut plan);
    survey.listings[0].check_unchanged(&run.storage)?;
    let mut profile = Profile::new(true, Report::Structure);
    for part in part::files(parts?.fetch(run)?) {
        BufReader::new(File::open(&part)?)
            .split(b'\n')
            .try_for_each(|line| profile.merge(&line?))?;
    }
    let Summary { documents, .. } = std::mem::take(&mut run.summary);
    design(&profile, choice, documents)
}

fn explain(choice: &Choice, mapping: &Mapping, asked: &TableSet) {
    let Some(record) = choice.record.as_ref().filter(|_| asked.record.is_none()) else { return };
    let (whole, other) = if choice.is_xml { ("/*", "NAME") } else { ("$", "JSONPATH") };
    let Some(name) = choice.name.as_ref().map(quote) else {
        return say("each document is one record; --record NAME chooses elements inside them");
    };
    let headers = mapping.tables[0].iter().filter(|(_, target)| target.drop).map(|(path, _)| path);
    let outside = columns::some_of(headers.chain(&choice.outside));
    let examples = if outside.is_empty() { outside } else { format!(", such as {outside}") };
    // The first table has a column for the name of the element if there are several.
    let has_kinds = mapping.tables[0].contains_key("*.#key");
    let others = if choice.is_xml && has_kinds { " and the elements beside it" } else { "" };
    say(format!("chose {name}{others} for the records, with --record '{record}'"));
    say(format!("anything outside them is left out{examples}"));
    say(format!(
        "--record {other} chooses others, and --record '{whole}' takes each document whole"
    ));
}
