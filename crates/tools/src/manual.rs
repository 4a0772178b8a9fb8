//! `TOOL --generate man|markdown|bash|zsh|fish`, from the definitions of the flags.
//! For a verb of the driver's, it is `man-VERB` or `markdown-VERB`.

mod markdown;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use howdah_record::{Error, Result};

pub fn write_if_asked(
    arguments: impl Iterator<Item = OsString>,
    command: impl FnOnce() -> Command,
) -> Option<Result<()>> {
    let arguments: Vec<_> = arguments.take(3).collect();
    let [flag, what] = &arguments[..] else { return None };
    (flag == "--generate").then(|| write(command(), &what.to_string_lossy()))
}

fn write(mut command: Command, what: &str) -> Result<()> {
    let mut text = Vec::new();
    let unknown = || Error::usage("--generate takes man, markdown, bash, zsh or fish");
    command.build();
    let (form, mut command) = match what.split_once('-') {
        Some((form, verb)) => (form, command.find_subcommand(verb).cloned().ok_or_else(unknown)?),
        None => (what, command),
    };
    match form {
        "man" => clap_mangen::Man::new(command).render(&mut text)?,
        "markdown" => markdown::write(&mut command, &mut text)?,
        _ => {
            let (shell, name) =
                (what.parse::<Shell>().map_err(|_| unknown())?, command.get_name().to_owned());
            clap_complete::generate(shell, &mut command, name, &mut text);
        }
    }
    Ok(io::stdout().write_all(&text)?)
}
