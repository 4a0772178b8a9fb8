//! What a transcript cannot show of the driver: signals, and a full disk.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use crate::shell::Shell;

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let held = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        holds()
    });
    assert!(held, "{what}");
}

/// In `kill`, DRIVER stands for the driver's process, which leads a group.
fn stopping_leaves_nothing(engine: &str, kill: &str, exit_code: Option<i32>) {
    let shell = Shell::new();
    // Tests that a script starts in the background ignore SIGINT, and the driver would inherit that.
    let script = format!(
        r#"mkdir tmp; export MARK=$PWD/pid TMPDIR=$PWD/tmp
        exec env --default-signal=INT \
            howdah convert --engine {engine} --input samples/ids.txt --output out \
            --map 'trap "" TERM; echo $BASHPID >"$MARK"; exec sleep 600'"#
    );
    let mut driver = shell.command(&script).process_group(0).stderr(Stdio::null()).spawn().unwrap();
    let task = || std::fs::read_to_string(shell.folder().join("pid")).unwrap_or_default();
    eventually("the task starts", || task().ends_with('\n'));
    assert_eq!(shell.run(&kill.replace("DRIVER", &driver.id().to_string())), "");

    assert_eq!(driver.wait().unwrap().code(), exit_code, "{kill}");
    let state =
        || std::fs::read_to_string(format!("/proc/{}/stat", task().trim())).unwrap_or(") Z".into());
    eventually("the task ends", || state().contains(") Z"));
    let is_tidy = || shell.run("ls -A . tmp | xargs") == ".: pid samples tmp tmp:\n";
    // A driver that could answer the signal has tidied before it ends.
    assert!(exit_code.is_none() || is_tidy(), "{kill}");
    eventually("nothing is left", is_tidy);
}

#[test]
fn a_signal_stops_the_local_engine() {
    stopping_leaves_nothing("local", "kill -INT DRIVER", Some(130));
    stopping_leaves_nothing("local", "kill -TERM -- -DRIVER", Some(143));
    stopping_leaves_nothing("local", "kill -KILL DRIVER", None);
    stopping_leaves_nothing("local", "kill -KILL -- -DRIVER", None);
}

#[test]
fn so_does_a_crash_of_the_job() {
    let kill_the_job = "kill -KILL $(awk '{print $NF}' /proc/DRIVER/task/DRIVER/children)";
    stopping_leaves_nothing("local", kill_the_job, Some(3));
}

#[test]
#[ignore = "needs Hadoop"]
fn a_signal_stops_hadoop() {
    stopping_leaves_nothing("hadoop", "kill -INT DRIVER", Some(130));
    stopping_leaves_nothing("hadoop", "kill -KILL DRIVER", None);
}

#[test]
fn a_full_tmpdir_is_named() {
    let shell = Shell::new();
    let in_small_tmpdir = |script: &str| {
        let mount = "mkdir -p tmp; mount -t tmpfs -o size=64k none tmp; export TMPDIR=$PWD/tmp";
        shell.run(&format!("unshare -rm bash -ec \"{}; {script}\"", mount.replace('$', "\\$")))
    };
    if !in_small_tmpdir("true").is_empty() {
        // Straight to the stream, which the harness does not capture.
        let note = b"skipped a_full_tmpdir_is_named: it needs leave to mount in a namespace\n";
        return std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
    }
    for job in [
        "howdah convert --input n --to -",
        "howdah group --input n --group '-g 1' --to -",
        "howdah convert --input n --finish 'sort -S 100K' --to out",
        "cp n tmp 2>/dev/null || howdah convert --input n --to -",
    ] {
        let shown = in_small_tmpdir(&format!("seq 100000 >n; {job}"));
        assert!(shown.contains("TMPDIR") && shown.ends_with("[exit 3]\n"), "{job}: {shown}");
    }
}
