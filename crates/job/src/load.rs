//! `--into`: a table in a fixed place, which later runs replace or add to. docs/loading.md gives
//! the order of a commit on each kind of store.

mod holding;
mod local;
mod remote;

use std::collections::{HashMap, HashSet};
use std::path::Path;

pub use holding::Holding;
use howdah_record::{Error, Result};

use crate::destination::resolved;
use crate::manifest::Loaded;
use crate::{InputFile, Location, Manifest, Options, Part, Parts, Run, Storage};

pub struct Table {
    /// As the user gave it.
    pub name: String,
    pub folder: Location,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Create,
    Overwrite,
    Append,
}

impl Table {
    pub fn new(name: &str, options: &Options) -> Result<Self> {
        let folder = match Location::parse(name) {
            Location::Local(path) => Location::Local(local::check_place(resolved(&path)?)?),
            Location::Remote(uri) => Location::Remote(uri.trim_end_matches('/').into()),
        };
        let mode = match (options.append, options.overwrite) {
            (true, _) => Mode::Append,
            (_, true) => Mode::Overwrite,
            _ => Mode::Create,
        };
        Ok(Self { name: name.into(), folder, mode })
    }

    pub fn look(&self, storage: &Storage) -> Result<Holding> {
        match &self.folder {
            Location::Local(folder) => local::look(folder),
            Location::Remote(uri) => remote::look(storage, uri),
        }
    }

    /// `rejects` is this run's file of them.
    pub fn commit(
        &self,
        run: &Run,
        own: Manifest,
        parts: Parts,
        rejects: Option<&Path>,
    ) -> Result<()> {
        match &self.folder {
            Location::Local(folder) => local::commit(self, folder, run, own, rejects),
            Location::Remote(uri) => remote::commit(self, uri, run, Some((own, parts, rejects))),
        }
    }

    /// For a run with nothing to load: finishes or undoes a commit that was cut short.
    pub fn tidy(&self, run: &Run, holding: &Holding) -> Result<()> {
        let is_due = holding.next.is_some() && !run.options.engine.dry_run;
        match &self.folder {
            Location::Remote(uri) if is_due => remote::commit(self, uri, run, None),
            _ => Ok(()),
        }
    }

    /// The manifest of the table once a run's parts are in it, or why they may not be. The run's
    /// own parts come last. This is asked before the job, and again when nobody else can commit.
    pub fn successor(&self, holding: &Holding, mut own: Manifest) -> Result<Manifest> {
        let Some(old) = self.foundation(holding, &own)? else { return Ok(own) };
        let written = HashSet::<&str>::from_iter(own.parts.iter().map(Part::folder));
        let is_replaced = |it: &Part| self.mode == Mode::Overwrite && written.contains(it.folder());
        let mut parts = holding.present_parts(&self.name, |part| !is_replaced(part))?;
        // A run's inputs are forgotten once the last of its parts is replaced.
        let mut gone = HashSet::<u32>::from_iter(
            old.parts.iter().filter(|it| is_replaced(it)).map(|it| it.run),
        );
        parts.iter().for_each(|part| _ = gone.remove(&part.run));

        let again =
            HashSet::<_>::from_iter(own.inputs.iter().map(|it| (it.is_right_side, it.identity())));
        let is_again = |input: &&Loaded| again.contains(&(input.is_right_side, input.identity()));
        let twice = old.inputs.iter().filter(is_again).find(|input| !input.is_right_side);
        if let Some(Loaded { path, .. }) = twice.filter(|_| self.mode == Mode::Append) {
            let problem = format!("another run has loaded {path} into {} meanwhile", self.name);
            return Error::refusal(problem, "this run has published nothing, so run it again");
        }
        let stays = |input: &&Loaded| !gone.contains(&input.run) && !is_again(input);
        let mut inputs = Vec::from_iter(old.inputs.iter().filter(stays).cloned());

        let runs = old.parts.iter().map(|it| it.run).chain(old.inputs.iter().map(|it| it.run));
        let run = runs.max().map_or(0, |last| last + 1);
        own.has_rejects |= old.has_rejects && !inputs.is_empty();
        parts.extend(own.parts.drain(..).map(|part| Part { run, ..part }));
        inputs.extend(own.inputs.drain(..).map(|input| Loaded { run, ..input }));
        (own.parts, own.inputs) = (parts, inputs);
        Ok(own)
    }

    /// Refuses a folder that this run may not write to, whatever it writes.
    pub fn check_mode(&self, holding: &Holding) -> Result<()> {
        let refuse =
            |problem: &str, advice| Error::refusal(format!("{} {problem}", self.name), advice);
        if let Some(stranger) = holding.stranger() {
            let problem = format!("holds {stranger}, which no job wrote there");
            refuse(&problem, "move that away, or choose another folder")
        } else if self.mode == Mode::Create && !holding.is_empty() {
            refuse("exists", "--overwrite replaces it, and --append adds to it")
        } else {
            Ok(())
        }
    }

    /// The manifest that a run builds on, or `None` if nothing of the folder is to stay.
    fn foundation<'h>(&self, holding: &'h Holding, own: &Manifest) -> Result<Option<&'h Manifest>> {
        let refuse =
            |problem: &str, advice| Error::refusal(format!("{} {problem}", self.name), advice);
        let is_partial = self.mode == Mode::Append || !own.layout.partition_by.is_empty();
        self.check_mode(holding)?;
        if holding.is_empty() || !is_partial {
            return Ok(None);
        }
        let advice = "load a new folder";
        let Some(old) = holding.manifest() else {
            return refuse("has no manifest, so what it holds is unknown", advice);
        };
        match own.difference(old)? {
            Some(difference) => refuse(&format!("and this job differ: {difference}"), advice),
            None if self.mode == Mode::Append && own.only != old.only => {
                refuse("was loaded with another --only", advice)
            }
            None => Ok(Some(old)),
        }
    }
}

/// Drops the files that have been loaded. One that has changed or been moved since is an error.
pub fn keep_new_files(files: &mut Vec<InputFile>, table: &Manifest) -> Result<()> {
    let loaded = table.inputs.iter().filter(|input| !input.is_right_side);
    let mut absent = HashMap::<_, _>::from_iter(loaded.map(|input| (input.identity(), input)));
    let listed = Vec::from_iter(Loaded::all(files));
    let before = Vec::from_iter(listed.iter().map(|now| absent.remove(&now.identity())));
    let absent = HashMap::<_, _>::from_iter(absent.values().map(|it| (it.looks(), &it.path)));
    for ((now, before), InputFile { name, .. }) in listed.iter().zip(&before).zip(&*files) {
        let (problem, advice) = match (before, absent.get(&now.looks())) {
            (Some(before), _) if before.content() != now.content() => (
                "it has changed since it was loaded".into(),
                "put it back as it was, or load the table afresh with --overwrite",
            ),
            (None, Some(path)) if now.bytes > 0 => (
                format!("it has the name, the size and the time of {path}, which was loaded"),
                "if it is that file, move it out of the input; if it is new, touch it",
            ),
            _ => continue,
        };
        return Err(Error::data(problem).advise(advice).in_file(name));
    }
    let mut are_new = before.iter().map(Option::is_none);
    files.retain(|_| are_new.next() == Some(true));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Part;

    /// A run of one input, with a part in each of these partitions.
    pub(super) fn run(input: &str, partitions: &[&str]) -> Manifest {
        let mut run = Manifest::default();
        run.layout.partition_by = vec!["d".into()];
        run.inputs = vec![Loaded { path: input.into(), ..Loaded::default() }];
        run.parts = partitions
            .iter()
            .map(|it| Part { path: format!("d={it}/part-{input}"), ..Part::default() })
            .collect();
        run
    }

    pub(super) fn holding(manifest: Manifest) -> Holding {
        let files = manifest.parts.iter().map(|part| (part.path.clone(), 0)).collect();
        Holding { files, current: Some(manifest), next: None }
    }

    fn after(old: Manifest, mode: Mode, own: Manifest) -> Result<Manifest> {
        Table { name: "t".into(), folder: Location::parse("t"), mode }.successor(&holding(old), own)
    }

    fn outline(manifest: &Manifest) -> String {
        let inputs = manifest.inputs.iter().map(|input| &*input.path);
        Vec::from_iter(inputs.chain(manifest.parts.iter().map(|part| &*part.path))).join(" ")
    }

    #[test]
    fn an_input_stays_listed_until_all_its_run_s_parts_are_replaced() {
        let second = after(run("a", &["1", "2"]), Mode::Overwrite, run("b", &["2"])).unwrap();
        assert_eq!(outline(&second), "a b d=1/part-a d=2/part-b");
        assert_eq!(
            outline(&after(second, Mode::Overwrite, run("c", &["1"])).unwrap()),
            "b c d=2/part-b d=1/part-c"
        );
    }

    #[test]
    fn of_two_appends_that_overlap_only_one_commits() {
        assert_eq!(
            outline(&after(run("a", &["1"]), Mode::Append, run("b", &["1"])).unwrap()),
            "a b d=1/part-a d=1/part-b"
        );
        assert!(after(run("hdfs://nn/a", &["1"]), Mode::Append, run("hdfs:///a", &[])).is_err());
    }

    #[test]
    fn a_table_is_not_mixed_with_other_columns() {
        let mut other = run("b", &["2"]);
        other.layout.columns = Some(vec!["x".into()]);
        for mode in [Mode::Append, Mode::Overwrite] {
            let error = after(run("a", &["1"]), mode, other.clone()).unwrap_err();
            assert!(error.problem.ends_with(r#"columns null against ["x"]"#), "{error}");
        }
    }
}
