//! A stage that is not one of our tools, and so runs under bash.

use std::collections::{BTreeMap, VecDeque};
use std::env;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use bstr::ByteSlice;
use howdah_record::{Error, Kind, Result, quote};
use serde::{Deserialize, Serialize};

use crate::process::{bash, spawn};
use crate::workspace::USERS_FILES;

const SIGPIPE: i32 = 13;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Foreign {
    pub text: String,
    /// The name of its command, if it is one command.
    pub program: String,
    /// The caller's variables that it needs, which a cluster would lack. `None` is unset.
    pub environment: BTreeMap<String, Option<String>>,
}

/// A bash that awaits its script, and finds our tools and the user's shipped files.
pub fn shell(shipped: &Path) -> Result<Command> {
    let (tools, inherited) =
        (env::current_exe()?.with_file_name(""), env::var_os("PATH").unwrap_or_default());
    let folders =
        [tools, shipped.join(USERS_FILES)].into_iter().chain(env::split_paths(&inherited));
    let mut shell = bash();
    shell
        .env("PATH", env::join_paths(folders).unwrap_or(inherited))
        .args(["-e", "-o", "pipefail", "-c", "--"]);
    Ok(shell)
}

impl Foreign {
    /// Whether it only picks or reorders rows.
    pub fn keeps_rows(&self) -> bool {
        ["cat", "grep", "head", "shuf", "sort", "tac", "tail"].contains(&&*self.program)
    }

    pub fn surely_keeps_state(&self) -> bool {
        ["head", "tail", "uniq", "wc"].contains(&&*self.program)
    }

    /// Whether it names a shipped file that it would not find in the current folder.
    pub fn needs_shipped_files(&self, shipped: &Path) -> bool {
        let files = shipped.join(USERS_FILES).read_dir().into_iter().flatten().flatten();
        let mut named =
            files.filter(|file| self.text.contains(&*file.file_name().to_string_lossy()));
        named.any(|file| {
            Path::new(&file.file_name()).canonicalize().ok() != file.path().canonicalize().ok()
        })
    }

    pub fn start(
        &self,
        shipped: &Path,
        is_among_shipped: bool,
        input: PipeReader,
        output: PipeWriter,
    ) -> Result<Child> {
        let mut command = shell(shipped)?;
        command.args([&self.text, "bash"]).stdin(input).stdout(output).stderr(Stdio::piped());
        if is_among_shipped {
            command.current_dir(shipped.join(USERS_FILES));
        }
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        // A tool of ours inside the command must act as it does in a pipe.
        for name in howdah_hadoop::task::TELLTALES {
            command.env_remove(name);
        }
        spawn(command)
    }

    /// A command that was stopped by a closed pipe gives [`Kind::ClosedPipe`].
    pub fn wait(&self, mut child: Child) -> Result<()> {
        let last_words = child.stderr.take().map(pass_on).unwrap_or_default();
        let status = child.wait()?;
        let (kind, how) = match status.code().unwrap_or(128 + status.signal().unwrap_or(0)) {
            0 => return Ok(()),
            1 if ["grep", "egrep", "fgrep", "rg"].contains(&&*self.program) => return Ok(()),
            126 | 127 => {
                (Kind::Usage, "could not be started (--file ships a script of yours)".into())
            }
            code if code == 128 + SIGPIPE => {
                (Kind::ClosedPipe, "was stopped by a closed pipe".into())
            }
            code @ 129.. => (Kind::Io, format!("was killed by signal {}", code - 128)),
            code => (Kind::Data, format!("failed with exit code {code}")),
        };
        let said = if last_words.is_empty() { last_words } else { format!(": {last_words}") };
        Err(Error::new(kind, format!("{} {how}{said}", quote(&self.text))))
    }
}

/// Copies standard error to ours, and gives its last lines.
fn pass_on(stderr: impl Read) -> String {
    let mut last = VecDeque::new();
    for line in BufReader::new(stderr).split(b'\n').map_while(io::Result::ok) {
        eprintln!("{}", line.as_bstr());
        if !line.starts_with(b"reporter:") && !line.is_empty() {
            last.push_back(line.chars().take(300).collect::<String>());
            last.drain(..last.len().saturating_sub(3));
        }
    }
    Vec::from(last).join(" / ")
}
