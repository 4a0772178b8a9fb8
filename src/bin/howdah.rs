//! The shell driver in a binary, since `cargo install` installs nothing else.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

fn main() -> ExitCode {
    // The script looks for the tools beside its `$0`.
    let own_path = env::current_exe().unwrap_or("howdah".into());
    let mut bash = howdah_job::program("bash");
    bash.args(["-c", include_str!("../../scripts/howdah")]).arg(own_path);
    eprintln!("howdah: cannot start bash: {}", bash.args(env::args_os().skip(1)).exec());
    ExitCode::from(3)
}
