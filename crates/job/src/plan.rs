//! Turns the options and the survey into phases: map → join → group → finish. It reads no input.

use howdah_ops::join::{Join, Side, key_first};
use howdah_record::{Error, Format, Result};
use howdah_tools::{Host, Scope, SideFile, flags};
use howdah_write::Envelope;

use crate::commands::{ours, rows};
use crate::options::{Source, Strategy};
use crate::survey::Survey;
use crate::{Command, Options, Phase, form};

/// A side this small is worth trying to hold in each mapper.
const HELD_BYTES: u64 = 32 << 20;
const HELD_FILES: usize = 32;

#[derive(Default)]
pub struct Plan {
    /// One side of a join, which runs on the client first, for the other side's tasks to hold.
    pub table: Option<Phase>,
    pub maps: Vec<Phase>,
    /// Each follows a shuffle.
    pub reduces: Vec<Phase>,
    /// Runs on the client, last.
    pub finish: Option<Phase>,
    /// What goes round the result.
    pub envelope: Option<Envelope>,
}

impl Plan {
    /// `table` is the file for a join's held side. Without one, both sides are shuffled.
    pub fn new(options: &Options, survey: &Survey, table: Option<&str>) -> Result<Self> {
        let mut plan = Self::default();
        for ((map, commands), source) in survey.maps.iter().zip(&options.sources) {
            plan.maps.push(map.clone());
            commands.iter().try_for_each(|command| plan.last().push(command.clone()))?;
            plan.last().name_columns(flags::names(source.columns.as_slice()))?;
        }
        if let Some((join, strategy)) = options.join {
            if options.append && join.kind.keeps_unmatched(Side::Right) {
                let problem = "each --append would add the right side's unmatched rows again";
                return Error::refusal(problem, "put the side that grows on the left");
            }
            plan.join(join, strategy, &options.sources, table)?;
        }
        // --columns names these rows, unless they have names and a --finish may need it instead.
        let mut columns = flags::names(options.columns.as_slice());
        if survey.finish.is_none() || plan.last().output().columns.is_none() {
            plan.last().name_columns(columns.take())?;
        }
        if let Some(partial) = &survey.group {
            plan.last().require(Format::Rows, "--group")?;
            plan.last().push(Command::Ours(partial.clone()))?;
            let mut reduce = plan.last().shuffle_into("group");
            let second_half = [&ours("groupby --second-half", &[]), &partial[2..]].concat();
            reduce.push(Command::Ours(second_half))?;
            plan.reduces.push(reduce);
        } else if plan.last().stages.is_empty() {
            plan.last().push(Command::Ours(rows(None)))?;
        }
        if let Some(commands) = &survey.finish {
            let mut finish = plan.last().successor("finish", Scope::Everything);
            finish.next.host = Host::Client;
            commands.iter().try_for_each(|command| finish.push(command.clone()))?;
            finish.name_columns(columns).map(|()| plan.finish = Some(finish))?;
        }
        form::shape_rows(plan.last(), options)?;
        form::choose_codec(plan.last(), options)?;
        plan.choose_root(options).map(|()| plan)
    }

    pub fn phases(&self) -> impl Iterator<Item = &Phase> {
        self.table.iter().chain(&self.maps).chain(&self.reduces).chain(&self.finish)
    }

    pub fn result(&self) -> &Phase {
        self.phases().last().expect("every job has a map")
    }

    fn last(&mut self) -> &mut Phase {
        let phases = self.maps.iter_mut().chain(&mut self.reduces).chain(&mut self.finish);
        phases.last().expect("every job has a map")
    }

    fn join(
        &mut self,
        join: Join,
        strategy: Strategy,
        sources: &[Source],
        table: Option<&str>,
    ) -> Result<()> {
        let mut names = [None, None];
        for (side, Source { name, on, .. }) in [Side::Left, Side::Right].into_iter().zip(sources) {
            let map = &self.maps[side as usize];
            map.require(Format::Rows, &format!("--{name}-map"))?;
            let is_padded = join.kind.pairs_rows() && join.kind.keeps_unmatched(side.other());
            if is_padded && map.output().columns.is_none() {
                let advice = format!("give --{name}-columns a,b,c");
                return Error::refusal("an outer join must know the columns that it pads", advice);
            } else if on.as_ref().is_some_and(|on| on.len() != join.key_fields) {
                return Err(Error::usage("--left-on and --right-on must name as many columns"));
            }
            let key = on.as_deref().unwrap_or_default();
            let own = map.output().columns.as_ref().map(|own| key_first(key, own)).transpose();
            names[side as usize] = own.map_err(|error| error.about(format!("the {name} key")))?;
        }
        let mapper = |side: usize, columns| {
            let Source { name, on, .. } = &sources[side];
            let flags = if on.is_some() { join.type_flag() } else { join.to_string() };
            let command = format!("join-mapper --side {name} {flags}");
            ours(&command, &[("--on", on), ("--table-columns", columns)])
        };
        let Some((held, file)) = self.side_to_hold(join, strategy)?.zip(table) else {
            for (side, map) in self.maps.iter_mut().enumerate() {
                map.push_join(mapper(side, &None))?;
                map.is_shuffled = true;
            }
            let sides = [("--left-columns", &names[0]), ("--right-columns", &names[1])];
            let mut reduce = self.last().shuffle_into("join");
            return reduce
                .push_join(ours(&format!("join-reducer {join}"), &sides))
                .map(|()| self.reduces.push(reduce));
        };
        let words = [rows(Some(join)), ours("", &[("--on", &sources[held].on)])].concat();
        self.table.insert(self.maps.remove(held)).push(Command::Ours(words))?;
        self.last()
            .push_join([mapper(1 - held, &names[held]), vec![format!("--table={file}")]].concat())
    }

    /// No one task knows which held rows matched, so a side that keeps its unmatched ones streams.
    fn side_to_hold(&self, Join { kind, .. }: Join, strategy: Strategy) -> Result<Option<usize>> {
        let sides = [Side::Right].into_iter().chain(kind.pairs_rows().then_some(Side::Left));
        let sides = sides.filter(|&side| !kind.keeps_unmatched(side)).map(|side| side as usize);
        let smaller = sides.min_by_key(|&side| self.maps[side].input_bytes());
        let is_small = |it: &Phase| it.input_bytes() <= HELD_BYTES && it.inputs.len() <= HELD_FILES;
        let full = "a full join cannot be broadcast, as both sides keep their unmatched rows";
        match (strategy, smaller) {
            (Strategy::Broadcast, None) => Error::refusal(full, "use --strategy shuffle"),
            (Strategy::Broadcast, _) => Ok(smaller),
            (Strategy::Auto, _) => Ok(smaller.filter(|&side| is_small(&self.maps[side]))),
            (Strategy::Shuffle, _) => Ok(None),
        }
    }

    fn choose_root(&mut self, options: &Options) -> Result<()> {
        let output = self.last().output().clone();
        let preset = output.root.map(|root| root.parse()).transpose()?;
        self.envelope = options.document.envelope(preset, &SideFile::AsNamed)?;
        if options.document.max_records.is_some() && !self.last().ends_with_ours() {
            return Error::refusal(
                "--max-records counts nodes by their lines",
                "end the pipeline with xmlwrap",
            );
        }
        let is_whole = self.finish.is_some() || output.format == Format::Document;
        let advice = "give --root NAME, or use howdah convert for bare nodes";
        match (&self.envelope, options.verb) {
            (Some(_), _) => self.last().require(Format::Nodes, "--root"),
            (None, "xml") if !is_whole => Error::refusal("a document needs a root", advice),
            (None, _) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::phase::Grain;
    use crate::storage::Storage;

    /// `SMALL` and `LARGE` stand for two files of rows.
    fn plan(arguments: &str) -> Result<Plan> {
        let folder = tempfile::tempdir().unwrap();
        let mut arguments = format!("{arguments} --to -");
        for (name, rows) in [("SMALL", 1), ("LARGE", 9)] {
            let path = folder.path().join(name.to_lowercase());
            fs::write(&path, "a\tb\n".repeat(rows)).unwrap();
            arguments = arguments.replace(name, path.to_str().unwrap());
        }
        let options = Options::parse(shlex::split(&arguments).unwrap().into_iter().map(Into::into));
        Plan::new(
            &options,
            &Survey::new(
                &options,
                &Storage(howdah_hadoop::installation::Hadoop::new(&[], false)),
                folder.path(),
                None,
            )?,
            Some("table"),
        )
    }

    fn outline(arguments: &str) -> Vec<String> {
        plan(arguments)
            .unwrap()
            .phases()
            .map(|phase| format!("{}: {}", phase.name, phase.pipeline()))
            .collect()
    }

    fn grain(flags: &str) -> Option<Grain> {
        Some(plan(&format!("convert --input SMALL {flags}")).ok()?.maps.remove(0).grain)
    }

    #[test]
    fn a_foreign_stage_gets_the_whole_input_unless_it_is_declared_stateless() {
        let is_one_task = |flags| matches!(grain(flags), Some(Grain::OneTask(_)));
        assert_eq!(grain("--map 'json2tsv -f a | xmlwrap --element a'"), Some(Grain::Splits));
        assert!(is_one_task("--map 'json2tsv -f a | sort -u | groupby --count'"));
        assert!(is_one_task("--map 'json2tsv -f a | xmlwrap --has-header --element r'"));
        assert_eq!(grain("--stateless --map 'json2tsv -f a | tr a b'"), Some(Grain::Splits));
        assert_eq!(grain("--stateless --map 'tail -n +2 | csv2tsv -f a'"), Some(Grain::Files));
        assert_eq!(grain("--stateless --map 'sed 1d | csv2tsv'"), None);
        assert_eq!(grain("--stateless --map 'json2tsv -f a | head'"), None);
    }

    #[test]
    fn names_follow_the_rows_as_far_as_they_are_certain() {
        let columns = |map| {
            plan(&format!("convert --input SMALL --map '{map}'")).unwrap().maps[0]
                .output()
                .columns
                .clone()
        };
        assert_eq!(columns("json2tsv -f x,y | sort"), Some(vec!["x".into(), "y".into()]));
        assert_eq!(columns("csv2tsv -f 2"), Some(vec!["b".into()]));
        assert_eq!(columns("json2tsv -f x,y | cut -f 2"), None);
    }

    #[test]
    fn the_smaller_side_is_held_unless_its_unmatched_rows_are_kept() {
        let held = |kind: &str| {
            let sides = "--left SMALL --left-columns k,l --right LARGE --right-columns k,r";
            plan(&format!("join {sides} --type {kind}")).unwrap().table.map(|table| table.name)
        };
        let expected = [Some("left"), Some("right"), Some("left"), Some("right"), None];
        assert_eq!(
            ["inner", "left", "right", "semi", "full"].map(held),
            expected.map(|side| side.map(String::from))
        );
    }

    #[test]
    fn a_group_is_begun_in_the_phase_before_its_shuffle() {
        assert_eq!(
            outline("join --left SMALL --right LARGE --strategy shuffle --group --count"),
            [
                "left: join-mapper --side left --type inner --key-fields 1",
                "right: join-mapper --side right --type inner --key-fields 1",
                "join: join-reducer --type inner --key-fields 1 | groupby --partial --count",
                "group: groupby --second-half --count",
            ]
        );
    }

    #[test]
    fn only_neighbours_that_fit_a_split_share_a_task() {
        let mut map = plan("convert --input SMALL").unwrap().maps.remove(0);
        let mut files = vec![map.inputs[0].clone(); 5];
        files
            .iter_mut()
            .zip([4, 4, 4, 20, 1])
            .for_each(|(file, kilobytes)| file.size = kilobytes << 10);
        map.inputs = files.into();
        assert_eq!(map.batches(10 << 10, 9), [0..2, 2..3, 3..4, 4..5]);
        assert_eq!(map.batches(1 << 20, 3), [0..3, 3..5]);
        map.grain = Grain::OneTask(String::new());
        assert_eq!(map.batches(10 << 10, 3).len(), 1);
    }
}
