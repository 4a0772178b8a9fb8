//! `--into`: a table in a fixed place, which later runs replace or add to. docs/loading.md gives
//! the order of a commit on each kind of store.

mod local;
mod remote;

use std::collections::HashSet;
use std::path::Path;

use howdah_record::{Error, Result};

use crate::destination::{Mode, Table};
use crate::holding::Holding;
use crate::loaded::Loaded;
use crate::{Location, Manifest, Part, Parts, Run, Storage};

impl Table {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::holding::tests::{holding, run};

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
