//! Adds up the accounts of a job's tasks, and judges each phase by them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use howdah_record::files::Only;
use howdah_record::{Account, FileTally, Matching, Result, Tally, Tolerance};

use crate::audit::mismatch;
use crate::{Phase, say, task};

/// The totals of a job.
#[derive(Default)]
pub struct Summary {
    pub read: u64,
    /// What its last phase wrote, and what all of them skipped and changed.
    pub tally: Tally,
    pub shuffled_bytes: u64,
    pub matching: Matching,
    /// For each map, by the index of the file.
    pub inputs: BTreeMap<String, Vec<FileTally>>,
    /// How many bytes Hadoop's tasks have written to the parts of the result.
    pub part_bytes: u64,
    /// Local files.
    pub rejects: Vec<PathBuf>,
    /// How many files and members of archives the last map read, about.
    pub documents: u64,
}

impl Summary {
    /// Checks the sizes of the result's parts against what the tasks wrote.
    pub fn check_parts(&self, sizes: impl Iterator<Item = u64>) -> Result<()> {
        match (self.part_bytes, sizes.sum::<u64>()) {
            (written, found) if written == found => Ok(()),
            (written, found) => Err(mismatch(format!(
                "the tasks wrote {written} bytes, but the parts hold {found}"
            ))),
        }
    }

    /// Judges a phase by the accounts of its tasks or its jobs, and adds it to the totals.
    pub fn add(&mut self, phase: &Phase, tasks: Vec<Vec<Account>>) -> Result<()> {
        let mut totals = vec![Account::default(); phase.stages.len()];
        totals[0].findings = phase.left_out.clone();
        for (stage, account) in tasks.into_iter().flat_map(|task| task.into_iter().enumerate()) {
            self.tally.skipped += account.tally.skipped;
            self.tally.changed += account.tally.changed;
            totals[stage].merge(account);
        }
        self.read += if phase.inputs.is_empty() { 0 } else { totals[0].tally.read() };
        self.tally.written = totals[totals.len() - 1].tally.written;
        phase.join_stage.inspect(|&stage| self.matching.merge(totals[stage].matching.clone()));
        let mut files = vec![FileTally::default(); phase.inputs.len()];
        match &mut files[..] {
            [only] => *only = task::tally_of(&totals),
            files => totals[0].inputs.drain(..).for_each(|(file, tally)| files[file] += tally),
        }
        // Each piece of a split file has counted as one.
        let is_split = phase.inputs.iter().any(|file| file.split.is_some());
        self.documents = if is_split { phase.inputs.len() as u64 } else { totals[0].tally.files };
        self.inputs.insert(phase.name.clone(), files);
        phase.next.tolerance.check_total(self.tally.skipped)?;
        Only::new(&phase.only)?.check_total(totals[0].tally.files)?;
        for (index, total) in totals.iter().enumerate() {
            // A foreign first stage's account has what was left out of its input.
            let ours = phase.stage(index, None)?.map(|stage| (stage.tool, stage.rules.tolerance));
            let (tool, tolerance) = ours.unwrap_or(("input", Tolerance::ANY));
            let warnings = total.judge(tolerance, true).map_err(|error| error.in_tool(tool))?;
            for warning in warnings.into_iter().filter(|_| !phase.is_quiet) {
                say(format!("warning: {tool}: {warning}"));
            }
        }
        Ok(())
    }
}
