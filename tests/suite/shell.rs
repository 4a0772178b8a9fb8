//! Runs commands as a user would, in a folder of their own that has the samples.

use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        std::os::unix::fs::symlink(format!("{PROJECT}/samples"), folder.path().join("samples"))
            .unwrap();
        Self(folder)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, script: &str) -> Command {
        let tools = Path::new(env!("CARGO_BIN_EXE_howdah")).parent().unwrap();
        let hadoop =
            std::env::var("HADOOP_HOME").map(|home| format!("{home}/bin:")).unwrap_or_default();
        let mut bash = Command::new("bash");
        bash.args(["-o", "pipefail", "-c", script]).current_dir(self.folder()).stdin(Stdio::null());
        bash.env("PATH", format!("{}:{hadoop}{}", tools.display(), std::env::var("PATH").unwrap()));
        bash.env("LC_ALL", "C.UTF-8").env("PROJECT", PROJECT).env_remove("HOWDAH_BIN");
        bash
    }

    /// What a terminal would show, and then `[exit N]` unless that is 0.
    pub fn run(&self, script: &str) -> String {
        let output = self.command(&format!("exec 2>&1\n{script}")).output().unwrap();
        let shown = String::from_utf8_lossy(&output.stdout).into_owned();
        match output.status.code() {
            Some(0) => shown,
            code => format!("{shown}[exit {}]\n", code.unwrap_or(-1)),
        }
    }
}
