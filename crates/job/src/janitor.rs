//! Tells the shell driver's janitor what to undo when the job ends, however it does.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use howdah_record::files::TEMPORARY_PREFIX;
use howdah_record::{Error, Result};
use rustix::process::{Signal, set_parent_process_death_signal};

/// Names our process group, and has us end if the driver dies.
pub fn introduce() -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL)).map_err(io::Error::from)?;
    defer(std::process::id().to_string())
}

/// Sends a line of bash. The driver has put the janitor's pipe in place of standard input.
pub fn defer(chore: impl AsRef<[u8]>) -> Result<()> {
    let sent = rustix::io::write(io::stdin(), &[chore.as_ref(), b"\0"].concat());
    sent.map(drop).map_err(|_| Error::usage("howdah-job is the driver's helper; run howdah"))
}

/// A command as it would be typed, with the variables that it sets.
pub fn typed(command: &Command) -> Vec<u8> {
    let quoted = |word: &OsStr| shlex::bytes::try_quote(word.as_bytes()).unwrap_or_default().into();
    let assign = |(name, value): (&OsStr, _)| Some([quoted(name), quoted(value?)].join(&b'='));
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(quoted);
    command.get_envs().filter_map(assign).chain(words).collect::<Vec<Vec<u8>>>().join(&b' ')
}

/// A private folder that is removed at the end.
pub fn temporary_folder(parent: &Path) -> Result<PathBuf> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX).permissions(PermissionsExt::from_mode(0o700));
    let made = parent.canonicalize().and_then(|parent| builder.tempdir_in(parent));
    let folder = made.map_err(Error::io(format!("cannot write in {}", parent.display())))?.keep();
    defer(typed(Command::new("rm").arg("-rf").arg(&folder))).map(|()| folder)
}
