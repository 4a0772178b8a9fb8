//! What a transcript cannot show of the driver: signals.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::shell::Shell;

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let held = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        holds()
    });
    assert!(held, "{what}");
}

fn an_interrupt_stops_the_tasks_and_leaves_nothing(engine: &str) {
    let shell = Shell::new();
    let script = format!(
        r#"mkdir tmp; export MARK=$PWD/pid TMPDIR=$PWD/tmp
        exec howdah convert --engine {engine} --input samples/ids.txt --output out --map 'echo $BASHPID >"$MARK"; exec sleep 600'"#
    );
    let mut driver = shell.command(&script).stderr(Stdio::null()).spawn().unwrap();
    let task = || std::fs::read_to_string(shell.folder().join("pid")).unwrap_or_default();
    eventually("the task starts", || task().ends_with('\n'));
    assert!(
        Command::new("bash")
            .args(["-c", &format!("kill -INT {}", driver.id())])
            .status()
            .unwrap()
            .success()
    );

    assert_eq!(driver.wait().unwrap().code(), Some(130));
    let state =
        || std::fs::read_to_string(format!("/proc/{}/stat", task().trim())).unwrap_or(") Z".into());
    eventually("the task ends", || state().contains(") Z"));
    assert_eq!(shell.run("ls -A . tmp | xargs"), ".: pid samples tmp tmp:\n");
}

#[test]
fn an_interrupt_stops_the_local_engine() {
    an_interrupt_stops_the_tasks_and_leaves_nothing("local");
}

#[test]
#[ignore = "needs Hadoop"]
fn an_interrupt_stops_hadoop() {
    an_interrupt_stops_the_tasks_and_leaves_nothing("hadoop");
}
