//! A load that is killed at any moment, and then run again, leaves each record in its table once.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::shell::Shell;

const KILLS: usize = 200;
const ROWS_A_FILE: usize = 40;

/// The ids in the table's parts, as a reader that knows nothing of manifests finds them.
fn ids(shell: &Shell) -> Vec<usize> {
    let lines = shell.run("shopt -s nullglob; cat /dev/null t/*/part-* | sort -n");
    lines.lines().map(|id| id.parse().expect(id)).collect()
}

#[test]
fn a_killed_load_is_whole_or_absent_and_the_next_run_completes_it() {
    let (shell, mut rng) = (Shell::new(), fastrand::Rng::with_seed(17));
    let (mut outcomes, mut duration, mut loaded) = ([0; 2], Duration::ZERO, 0);
    for round in 0..=KILLS {
        // Starting afresh now and then keeps the rounds short, and also kills some first loads.
        if round % 20 == 0 {
            assert_eq!(shell.run("rm -rf in t .howdah-*; mkdir -p in tmp"), "");
            loaded = 0;
        }
        let rows = (loaded..loaded + ROWS_A_FILE).map(|id| format!("{id}\t{}\n", id % 8));
        std::fs::write(shell.folder().join(format!("in/{round}")), String::from_iter(rows))
            .unwrap();
        let mode = if round % 3 == 2 { "--overwrite" } else { "--append" };
        let load = format!(
            "TMPDIR=$PWD/tmp exec howdah convert --input in --columns id,k --partition-by k --into t {mode}"
        );
        let (before, after) = (Vec::from_iter(0..loaded), Vec::from_iter(0..loaded + ROWS_A_FILE));
        if round > 0 {
            let mut command = shell.command(&load);
            command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped());
            let driver = command.spawn().unwrap();
            std::thread::sleep(duration.mul_f64(rng.f64()));
            kill_process_group(Pid::from_child(&driver), Signal::KILL).unwrap();
            // The pipe closes only when the job has stopped too.
            driver.wait_with_output().unwrap();
            let found = ids(&shell);
            assert!(found == before || found == after, "round {round}: {found:?}");
            outcomes[usize::from(found == after)] += 1;
        }
        let start = Instant::now();
        let said = shell.run(&load);
        if !said.contains("no new files") {
            duration = start.elapsed();
        }
        assert_eq!(ids(&shell), after, "round {round}: {said}");
        loaded += ROWS_A_FILE;
    }
    assert!(
        outcomes.iter().all(|&kills| kills > 0),
        "kills before and after a commit: {outcomes:?}"
    );
}
