//! Starts other programs, so that none outlives this one, however it ends.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bstr::ByteSlice;
use howdah_hadoop::installation::find_program;
use howdah_record::{Error, Kind, Result};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

/// It leads the process group that all our other children join.
static GROUP: Mutex<Option<Watchdog>> = Mutex::new(None);

/// What the leader does if we die. It is sent the folders to remove.
const AFTER_OUR_DEATH: &str = r#"
    while IFS= read -r -d '' folder; do set -- "$@" "$folder"; done
    trap '' TERM; kill -TERM 0; rm -rf -- "$@"; kill -KILL 0"#;

pub fn program(name: &str) -> Command {
    Command::new(find_program(name).unwrap_or(name.into()))
}

pub fn bash() -> Command {
    program("bash")
}

/// A shell that runs a command when its input closes, which even SIGKILL to us brings about.
pub struct Watchdog(Child);

impl Watchdog {
    pub fn new<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Result<Self> {
        Self::start(r#"read -r _; "$@""#, words)
    }

    fn start<'a>(script: &str, arguments: impl IntoIterator<Item = &'a OsStr>) -> Result<Self> {
        let mut shell = bash();
        shell.args(["-c", script, "watchdog"]).args(arguments).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.spawn().map(Self).map_err(Error::io("cannot start bash"))
    }

    /// Has the command run now, and gives whether it succeeded.
    pub fn fire(mut self) -> bool {
        self.0.wait().is_ok_and(|status| status.success())
    }

    pub fn dismiss(mut self) {
        // It may be gone already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn with_leader<T>(act: impl FnOnce(&mut Child) -> io::Result<T>) -> Result<T> {
    let mut group = GROUP.lock().unwrap_or_else(PoisonError::into_inner);
    let leader = match &mut *group {
        Some(leader) => leader,
        None => group.insert(Watchdog::start(AFTER_OUR_DEATH, [])?),
    };
    Ok(act(&mut leader.0)?)
}

/// Takes the command, so that its ends of any pipes are closed here.
pub fn spawn(mut command: Command) -> Result<Child> {
    let child = with_leader(|leader| command.process_group(leader.id().cast_signed()).spawn());
    child.map_err(|error| {
        error.about(format_args!("cannot start {}", command.get_program().display()))
    })
}

pub fn remove_if_we_die(folder: &Path) -> Result<()> {
    let name = [folder.as_os_str().as_bytes(), b"\0"].concat();
    with_leader(|leader| leader.stdin.as_mut().map_or(Ok(()), |pipe| pipe.write_all(&name)))
}

/// Asks the children to stop, so that they can remove their own files, and then makes them.
pub fn stop_children() {
    let Some(leader) = GROUP.lock().unwrap_or_else(PoisonError::into_inner).take() else { return };
    let group = Pid::from_child(&leader.0);
    // Signals fail only where nobody is left to get them.
    let _ = kill_process_group(group, Signal::TERM);
    leader.dismiss();
    for _ in (0..300).take_while(|_| test_kill_process_group(group).is_ok()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    let _ = kill_process_group(group, Signal::KILL);
}

/// A program that we read from or write to. Its output ends well only if the program does.
pub struct Helper {
    child: Child,
    name: String,
    complaints: File,
}

impl Helper {
    /// `name` is what the program's own messages start with.
    pub fn start(name: &str, mut command: Command) -> Result<Self> {
        let complaints = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        Ok(Self { child: spawn(command)?, name: name.into(), complaints })
    }

    /// All that it prints.
    pub fn output(mut self) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.read_to_end(&mut output)?;
        Ok(output)
    }

    fn wait(&mut self) -> Result<()> {
        let status = self.child.wait()?;
        if status.success() {
            return Ok(());
        }
        let mut said = Vec::new();
        self.complaints.rewind().and_then(|()| self.complaints.read_to_end(&mut said))?;
        let said = said.to_str_lossy();
        let line = said.lines().find(|line| line.starts_with(&self.name)).or(said.lines().next());
        Err(Error::new(
            Kind::Io,
            line.map_or_else(|| format!("{}: {status}", self.name), String::from),
        ))
    }
}

impl Read for Helper {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.child.stdin = None;
        match self.child.stdout.as_mut().map_or(Ok(0), |stdout| stdout.read(buffer))? {
            0 if !buffer.is_empty() => Ok(self.wait().map(|()| 0)?),
            len => Ok(len),
        }
    }
}

impl Write for Helper {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.child.stdin.as_mut().map_or(Ok(0), |stdin| stdin.write(bytes));
        // A broken pipe is then a failure, and not a reader that has had enough.
        written.map_err(|error| self.wait().map_or_else(Into::into, |()| io::Error::other(error)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        // It has usually ended by itself.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
