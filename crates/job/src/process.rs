//! Other programs that the job reads from or writes to.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, Stdio};

use howdah_hadoop::installation::find_program;
use howdah_record::{Error, Kind, Result};

pub fn program(name: &str) -> Command {
    Command::new(find_program(name).unwrap_or(name.into()))
}

/// A program whose output ends well only if the program does.
pub struct Helper {
    child: Child,
    name: String,
    complaints: File,
}

impl Helper {
    /// `name` is what the program's own messages start with.
    pub fn start(name: &str, command: &mut Command) -> Result<Self> {
        let complaints = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let child = command.spawn().map_err(Error::io(command.get_program().display()))?;
        Ok(Self { child, name: name.into(), complaints })
    }

    /// All that it prints.
    pub fn output(mut self) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        Ok(self.read_to_end(&mut output).map(|_| output)?)
    }

    /// All that it prints, even if it fails, as long as each of its own messages is harmless.
    pub fn output_despite(mut self, is_harmless: impl Fn(&str) -> bool) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        let Err(failure) = self.read_to_end(&mut output) else { return Ok(output) };
        self.complaints.rewind()?;
        let said = io::read_to_string(&self.complaints).unwrap_or_default();
        let mut own = said
            .lines()
            .filter(|line| line.trim_start_matches('-').starts_with(&self.name))
            .peekable();
        let has_ended_by_itself = self.child.wait()?.code() == Some(1);
        if has_ended_by_itself && own.peek().is_some() && own.all(is_harmless) {
            Ok(output)
        } else {
            Err(failure.into())
        }
    }

    fn wait(&mut self) -> Result<()> {
        let (status, mut said) = (self.child.wait()?, Vec::new());
        self.complaints.rewind().and_then(|()| self.complaints.read_to_end(&mut said))?;
        let (said, mute) = (String::from_utf8_lossy(&said), format!("{}: {status}", self.name));
        let line = said.lines().find(|line| line.starts_with(&self.name)).or(said.lines().next());
        if status.success() { Ok(()) } else { Err(Error::new(Kind::Io, line.unwrap_or(&mute))) }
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
