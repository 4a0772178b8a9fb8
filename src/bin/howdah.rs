//! The shell driver in a binary, since `cargo install` installs nothing else.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use howdah_record::Error;

macro_rules! parts {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../scripts/lib/", $name, ".sh")),)*) };
}

const SCRIPT: &str = parts!("deliver", "flow", "hadoop", "local", "main", "storage", "submit");

fn main() -> ExitCode {
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!("{SCRIPT}\nmain \"$@\""), "howdah"]).args(env::args_os().skip(1));
    if let (None, Ok(own_path)) = (env::var_os("HOWDAH_BIN"), env::current_exe()) {
        bash.env("HOWDAH_BIN", own_path.with_file_name(""));
    }
    howdah::exit("howdah", Err(Error::io("cannot start bash")(bash.exec())))
}
