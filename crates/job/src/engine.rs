//! Runs a plan's maps and reduces, on Hadoop or on this machine.

use howdah_record::Result;

use crate::{Parts, Plan, Run, cluster, local};

pub fn run(run: &mut Run, plan: &mut Plan) -> Result<Parts> {
    if run.options.runs_on_hadoop() {
        return cluster::run(run, plan);
    }
    let mut parts = Vec::new();
    for map in &mut plan.maps {
        parts.extend(local::map(run, map)?);
    }
    let reduce = |parts, reduce| local::reduce(run, reduce, parts);
    plan.reduces.iter().try_fold(parts, reduce).map(Parts::Local)
}
