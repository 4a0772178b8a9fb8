//! Turns the options and the survey into phases: map → join → group → finish. It does no I/O.

use howdah_ops::join::{Join, Side};
use howdah_record::{Error, Format, Result, Schema};
use howdah_tools::{Host, Recipe, Scope, Setting, flags};
use howdah_write::Root;

use crate::options::{Options, Strategy};
use crate::phase::Phase;
use crate::survey::Survey;

/// A side this small is worth trying to hold in each mapper.
const BROADCAST_INPUT_BYTES: u64 = 32 << 20;
const BROADCAST_FILES: usize = 32;

#[derive(Default)]
pub struct Plan {
    /// One side of a join, which runs on the client first, and which the last map stage of the
    /// other side holds in memory.
    pub table: Option<Phase>,
    pub maps: Vec<Phase>,
    /// Each follows a shuffle.
    pub reduces: Vec<Phase>,
    /// Runs on the client, last.
    pub finish: Option<Phase>,
    /// What goes round the result.
    pub root: Option<Root>,
    pub output: Schema,
}

impl Plan {
    /// Without `may_broadcast`, a join is shuffled whatever the sizes of its sides.
    pub fn new(options: &Options, survey: &Survey, may_broadcast: bool) -> Result<Self> {
        let mut plan = Self::default();
        for (source, surveyed) in options.sources.iter().zip(&survey.sources) {
            let mut map = surveyed.phase.clone();
            map.push_commands(&surveyed.commands)?;
            map.name_columns(names(&source.columns))?;
            plan.maps.push(map);
        }
        if let Some((join, strategy)) = options.join {
            plan.join(join, if may_broadcast { strategy } else { Strategy::Shuffle })?;
        }
        // --columns names these rows, unless they have names and a --finish may need it instead.
        let mut columns = names(&options.common.columns);
        if survey.finish.is_none() || plan.last().output.columns.is_none() {
            plan.last().name_columns(columns.take())?;
        }
        if let Some(words) = &survey.group {
            plan.last().require(Format::Rows, "--group")?;
            plan.last().push(Recipe::Tool(words.clone()))?;
            plan.reduce("group", Recipe::Merge(words.clone()))?;
        }
        if plan.last().stages.is_empty() {
            plan.last().push(Recipe::Rows)?;
        }
        if let Some(commands) = &survey.finish {
            let setting = Setting {
                host: Host::Client,
                scope: Scope::Everything,
                ..plan.last().setting.clone()
            };
            let mut finish = Phase::new("finish", setting, plan.last().output.clone());
            finish.push_commands(commands)?;
            finish.name_columns(columns)?;
            plan.finish = Some(finish);
        }
        plan.end(options)?;
        Ok(plan)
    }

    pub fn phases(&self) -> impl Iterator<Item = &Phase> {
        self.table.iter().chain(&self.maps).chain(&self.reduces).chain(&self.finish)
    }

    fn last(&mut self) -> &mut Phase {
        let last = self.maps.iter_mut().chain(&mut self.reduces).chain(&mut self.finish).last();
        last.expect("every job has a map")
    }

    fn reduce(&mut self, name: &str, recipe: Recipe) -> Result<()> {
        let setting = Setting { scope: Scope::Keys, ..self.last().setting.clone() };
        let mut phase = Phase::new(name, setting, self.last().output.clone());
        phase.push(recipe).map(|()| self.reduces.push(phase))
    }

    fn join(&mut self, join: Join, strategy: Strategy) -> Result<()> {
        let names = [0, 1].map(|side| self.maps[side].output.columns.clone());
        for side in [Side::Left, Side::Right] {
            self.maps[side as usize].require(Format::Rows, &format!("--{}-map", side.name()))?;
            let is_padded = join.kind.pairs_rows() && join.kind.keeps_unmatched(side.other());
            if is_padded && names[side as usize].is_none() {
                return Err(Error::usage("an outer join must know the columns that it pads")
                    .advise(format!("give --{}-columns a,b,c", side.name())));
            }
        }
        let Some(held) = self.side_to_hold(join, strategy)? else {
            for (map, side) in self.maps.iter_mut().zip([Side::Left, Side::Right]) {
                map.push(Recipe::Tag(join, Some(side)))?;
            }
            return self.reduce("join", Recipe::Join(join, names));
        };
        self.table.insert(self.maps.remove(held as usize)).push(Recipe::Tag(join, None))?;
        self.maps[0].push(Recipe::Broadcast(join, held.other(), names[held as usize].clone()))
    }

    /// No one task knows which held rows matched, so a side that keeps its unmatched ones streams.
    fn side_to_hold(&self, join: Join, strategy: Strategy) -> Result<Option<Side>> {
        let may_be_held = |side: &Side| {
            !join.kind.keeps_unmatched(*side) && (*side == Side::Right || join.kind.pairs_rows())
        };
        let sides = [Side::Right, Side::Left].into_iter().filter(may_be_held);
        let smaller = sides.min_by_key(|&side| self.maps[side as usize].input_bytes());
        let is_small = |side: &Side| {
            let map = &self.maps[*side as usize];
            map.input_bytes() <= BROADCAST_INPUT_BYTES && map.inputs.len() <= BROADCAST_FILES
        };
        match strategy {
            Strategy::Shuffle => Ok(None),
            Strategy::Auto => Ok(smaller.filter(is_small)),
            Strategy::Broadcast => smaller.map(Some).ok_or_else(|| {
                Error::usage(
                    "a full join cannot be broadcast, as both sides keep their unmatched rows",
                )
                .advise("use --strategy shuffle")
            }),
        }
    }

    /// Applies `--dialect`, and checks `--header` and `--root`.
    fn end(&mut self, options: &Options) -> Result<()> {
        let (table, has_finish, last) = (options.common.table, self.finish.is_some(), self.last());
        if table.header || table.dialect.is_some() {
            last.require(Format::Rows, if table.header { "--header" } else { "--dialect" })?;
            if last.output.columns.is_none() && (table.header || options.is_for_hive()) {
                return Err(Error::usage("the names of the columns are unknown")
                    .advise("give --columns a,b,c"));
            }
            last.end_in(table.dialect)?;
        }
        let own_root = last.output.root.as_deref().map(str::parse).transpose()?;
        let root = options.common.root.clone().or(own_root);
        if root.is_some() {
            last.require(Format::Nodes, "--root")?;
        } else if options.verb == "xml" && !has_finish && last.output.format != Format::Document {
            return Err(Error::usage("a document needs a root")
                .advise("give --root NAME, or use howdah convert for bare nodes"));
        }
        (self.output, self.root) = (last.output.clone(), root);
        Ok(())
    }
}

fn names(flag: &Option<String>) -> Option<Vec<String>> {
    flags::names(flag.as_slice())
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
        Plan::new(&options, &Survey::new(&options, &Storage(None), folder.path())?, true)
    }

    fn outline(arguments: &str) -> Vec<String> {
        plan(arguments).unwrap().phases().map(|phase| format!("{}: {phase}", phase.name)).collect()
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
        let columns =
            |map| plan(&format!("convert --input SMALL --map '{map}'")).unwrap().output.columns;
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
                "group: groupby --merge --count",
            ]
        );
    }

    #[test]
    fn only_neighbours_that_fit_a_split_share_a_task() {
        let mut map = plan("convert --input SMALL").unwrap().maps.remove(0);
        let file = map.inputs[0].clone();
        map.inputs = [4, 4, 4, 20, 1]
            .map(|kilobytes| crate::storage::InputFile { size: kilobytes << 10, ..file.clone() })
            .into();
        assert_eq!(map.batches(10 << 10), [vec![0, 1], vec![2], vec![3], vec![4]]);
        map.grain = Grain::OneTask(String::new());
        assert_eq!(map.batches(10 << 10), [[0, 1, 2, 3, 4]]);
    }
}
