//! A stage that is not one of our tools, and so runs under bash.

use std::collections::VecDeque;
use std::env;
use std::fs::canonicalize;
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use bstr::ByteSlice;
use howdah_record::{Error, Kind, Result, quote};
use howdah_tools::Host;
use serde::{Deserialize, Serialize};

use crate::shipping::USERS_FILES;
use crate::storage::names_in;

#[derive(Clone, Serialize, Deserialize)]
pub struct Foreign {
    pub text: String,
    /// The name of its command, if it is one command.
    pub program: String,
    /// The caller's variables that it needs, which a cluster would lack. `None` is unset.
    pub environment: Vec<(String, Option<String>)>,
}

/// A bash that finds our tools and the user's shipped files.
pub fn shell(script: &str, shipped: &Path) -> Result<Command> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let own = [env::current_exe()?.with_file_name(""), shipped.join(USERS_FILES)];
    let path = env::join_paths(own.into_iter().chain(env::split_paths(&inherited)));
    let mut shell = crate::program("bash");
    shell.args(["-e", "-o", "pipefail", "-c", "--", script, "bash"]);
    shell.env("PATH", path.unwrap_or(inherited));
    Ok(shell)
}

impl Foreign {
    /// It runs among the shipped files, if there are any. `--finish` does so only for one that it
    /// names and would not otherwise find, since what it writes in that folder is not kept.
    pub fn command(&self, shipped: &Path, host: Host) -> Result<Command> {
        let (mut command, files) = (shell(&self.text, shipped)?, shipped.join(USERS_FILES));
        let is_here = |name| canonicalize(name).ok() == canonicalize(files.join(name)).ok();
        let is_needed = |name| host != Host::Client || (self.text.contains(name) && !is_here(name));
        if names_in(&files).unwrap_or_default().iter().any(|name: &String| is_needed(name)) {
            command.current_dir(&files);
        }
        // Without the telltales, a tool of ours inside the command acts as it does in a pipe.
        let telltales = howdah_hadoop::task::TELLTALES.map(|name| (name.into(), None));
        for (name, value) in self.environment.iter().chain(&telltales) {
            command.env_remove(name).envs(value.iter().map(|value| (name, value)));
        }
        command.stderr(Stdio::piped());
        Ok(command)
    }

    /// Passes on what it says. A command that SIGPIPE stopped gives [`Kind::ClosedPipe`].
    pub fn wait(&self, mut child: Child) -> Result<()> {
        let mut last_words = VecDeque::new();
        let stderr = BufReader::new(child.stderr.take().expect("`command` asked for it"));
        for line in stderr.split(b'\n').map_while(io::Result::ok) {
            eprintln!("{}", line.as_bstr());
            if !line.starts_with(b"reporter:") && !line.is_empty() {
                last_words.push_back(format!(": {}", String::from_iter(line.chars().take(300))));
                last_words.drain(..last_words.len().saturating_sub(3));
            }
        }
        let status = child.wait()?;
        let (kind, how) = match status.code().unwrap_or(128 + status.signal().unwrap_or(0)) {
            0 => return Ok(()),
            1 if ["grep", "egrep", "fgrep", "rg"].contains(&&*self.program) => return Ok(()),
            126 | 127 => (Kind::Usage, "could not start (--file ships a script of yours)".into()),
            141 => (Kind::ClosedPipe, "was stopped by a closed pipe".into()),
            code @ 129.. => (Kind::Io, format!("was killed by signal {}", code - 128)),
            code => (Kind::Data, format!("failed with exit code {code}")),
        };
        let said = String::from_iter(last_words);
        Err(Error::new(kind, format!("{} {how}{said}", quote(&self.text))))
    }
}
