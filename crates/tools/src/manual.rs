//! `TOOL --generate man|bash|zsh|fish`, from the definitions of the flags.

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
    let name = command.get_name().to_owned();
    match (what.split_once('-'), what.parse::<Shell>()) {
        (_, Ok(shell)) => clap_complete::generate(shell, &mut command, name, &mut text),
        (None, _) if what == "man" => clap_mangen::Man::new(command).render(&mut text)?,
        (Some(("man", verb)), _) if command.find_subcommand(verb).is_some() => {
            command.build();
            let pages = command.find_subcommand(verb).cloned().map(clap_mangen::Man::new);
            pages.into_iter().try_for_each(|page| page.render(&mut text))?;
        }
        _ => return Err(Error::usage("--generate takes man, bash, zsh or fish")),
    }
    Ok(io::stdout().write_all(&text)?)
}
