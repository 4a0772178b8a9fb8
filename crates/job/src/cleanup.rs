//! Leaves nothing behind, whether the job ends, fails or is told to stop.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use howdah_record::{Error, Result};
use rustix::process::{Signal, set_parent_process_death_signal, setpgid};
use signal_hook::consts::{SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::process;

type Chores = Vec<Box<dyn FnOnce() + Send>>;

static CHORES: Mutex<Chores> = Mutex::new(Vec::new());

/// While this is held, a signal waits.
pub fn hold() -> MutexGuard<'static, Chores> {
    CHORES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Chores are done in the reverse of the order in which they were added.
pub fn at_the_end(chore: impl FnOnce() + Send + 'static) {
    hold().push(Box::new(chore));
}

/// Gives the lock, which keeps the other threads from publishing or from reporting what the
/// cleaning has broken.
pub fn clean_up() -> MutexGuard<'static, Chores> {
    let mut chores = hold();
    process::stop_children();
    chores.drain(..).rev().for_each(|chore| chore());
    chores
}

/// Stops in good order when the shell driver says so, or dies. In a process group of its own,
/// this also outlives a SIGKILL to the driver's whole group.
pub fn follow_the_driver() -> io::Result<()> {
    // With SIGXFSZ caught, a write past `ulimit -f` is an ordinary error.
    let mut signals = Signals::new([SIGTERM, SIGXFSZ])?;
    set_parent_process_death_signal(Some(Signal::TERM))?;
    // This fails only for the leader of a session, which has its own group already.
    let _ = setpgid(None, None);
    std::thread::spawn(move || {
        signals.forever().find(|&signal| signal == SIGTERM);
        let _others_wait = clean_up();
        std::process::exit(128 + SIGTERM)
    });
    Ok(())
}

/// A private folder that is removed at the end.
pub fn temporary_folder(parent: &Path) -> Result<PathBuf> {
    let mut chores = hold();
    let mut builder = tempfile::Builder::new();
    builder.prefix(".howdah-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = parent.canonicalize().and_then(|parent| builder.tempdir_in(parent));
    let folder =
        folder.map_err(Error::io(format_args!("cannot write in {}", parent.display())))?.keep();
    let doomed = folder.clone();
    // After a signal, tasks may still be adding files.
    chores.push(Box::new(move || _ = (0..100).any(|_| fs::remove_dir_all(&doomed).is_ok())));
    process::remove_if_we_die(&folder).map(|()| folder)
}
