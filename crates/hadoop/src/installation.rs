//! Finds Hadoop's programs, on the client and inside a task.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use howdah_record::{Error, Result};

use crate::task;

const JAR_HOMES: [&str; 4] = [
    "/usr/lib/hadoop-mapreduce",
    "/usr/lib/hadoop",
    "/usr/hdp/current/hadoop-mapreduce-client",
    "/opt/cloudera/parcels/CDH/lib/hadoop-mapreduce",
];
const JAR_FOLDERS: [&str; 3] = ["share/hadoop/tools/lib", "libexec/share/hadoop/tools/lib", ""];

#[derive(Clone)]
pub enum Hadoop {
    /// The `hadoop` program, and the user's `-D` settings.
    Client { program: PathBuf, settings: Vec<String> },
    /// A task has no such program, but it has the JVM and the class path that started it. The
    /// user's settings are in this file.
    Task { settings: PathBuf },
}

/// The file that a shell would run for `name`.
pub fn find_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let (name, path) = (name.as_ref(), env::var_os("PATH").unwrap_or_default());
    let is_bare = name.components().count() == 1;
    let folders = if is_bare { env::split_paths(&path).collect() } else { vec![PathBuf::new()] };
    let found = folders.into_iter().map(|folder| folder.join(name)).find(|file| file.is_file());
    std::path::absolute(found?).ok()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Hadoop {
    pub fn find(settings: &[String]) -> Result<Self> {
        let homes =
            ["HADOOP_HOME", "HADOOP_PREFIX", "HADOOP_INSTALL"].into_iter().filter_map(variable);
        let in_a_home = homes.map(|home| home.join("bin/hadoop")).find(|file| file.is_file());
        let program =
            find_program(variable("HOWDAH_HADOOP").or(in_a_home).unwrap_or("hadoop".into()));
        let program = program.ok_or_else(|| {
            let place = variable("HADOOP_HOME").map(|home| format!(" in {}", home.display()));
            Error::usage(format!("cannot find Hadoop{}", place.unwrap_or_default())).advise(
                "set HADOOP_HOME (howdah's scripts/get-hadoop fetches one and prints its home), or use --engine local",
            )
        })?;
        Ok(Self::Client { program, settings: settings.into() })
    }

    fn program(&self) -> &Path {
        if let Self::Client { program, .. } = self { program } else { Path::new("hadoop") }
    }

    pub(crate) fn settings(&self) -> Vec<&OsStr> {
        match self {
            Self::Client { settings, .. } => {
                settings.iter().flat_map(|setting| ["-D", setting]).map(OsStr::new).collect()
            }
            Self::Task { settings } => vec!["-conf".as_ref(), settings.as_ref()],
        }
    }

    pub(crate) fn command(&self) -> Command {
        in_utf8(Command::new(self.program()))
    }

    /// `hadoop fs`, ready for its own arguments.
    pub fn fs(&self) -> Command {
        let mut command = self.command();
        if let Self::Task { .. } = self {
            let java = variable("JAVA_HOME").map_or("java".into(), |home| home.join("bin/java"));
            command = in_utf8(Command::new(java));
            command.args([
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx128m",
                "org.apache.hadoop.fs.FsShell",
            ]);
            // Without Kerberos, HDFS would otherwise take us for the NodeManager's user.
            command.envs(
                task::setting("mapreduce.job.user.name").map(|user| ("HADOOP_USER_NAME", user)),
            );
        } else {
            command.arg("fs");
        }
        command.args(self.settings());
        command
    }

    pub fn kill(&self, application: &str) -> Command {
        let yarn = find_program(self.program().with_file_name("yarn")).unwrap_or("yarn".into());
        let mut command = Command::new("timeout");
        command
            .arg("120")
            .arg(yarn)
            .arg("application")
            .args(self.settings())
            .args(["-kill", application]);
        command
    }

    pub fn streaming_jar(&self) -> Result<PathBuf> {
        let programs = [Some(self.program().into()), self.program().canonicalize().ok()];
        let homes = programs
            .into_iter()
            .flatten()
            .filter_map(|program| Some(program.parent()?.parent()?.into()));
        let homes = homes.chain(variable("HADOOP_MAPRED_HOME")).chain(JAR_HOMES.map(PathBuf::from));
        let folders = homes.flat_map(|home: PathBuf| JAR_FOLDERS.map(|folder| home.join(folder)));
        let is_jar = |name: &str| {
            let stem =
                name.strip_suffix(".jar").filter(|stem| stem.starts_with("hadoop-streaming"));
            stem.is_some_and(|stem| !stem.ends_with("-sources") && !stem.ends_with("-tests"))
        };
        let mut found = folders.filter_map(|folder| {
            let entries = folder.read_dir().ok()?.flatten();
            entries
                .filter(|entry| is_jar(&entry.file_name().to_string_lossy()))
                .map(|entry| entry.path())
                .min()
        });
        let jar = variable("HADOOP_STREAMING_JAR").or_else(|| found.next());
        jar.and_then(|jar| jar.canonicalize().ok()).ok_or_else(|| {
            Error::usage(format!(
                "cannot find hadoop-streaming*.jar beside {}",
                self.program().display()
            ))
            .advise("set HADOOP_STREAMING_JAR")
        })
    }
}

/// In the C locale, Java turns each character beyond ASCII in a path into a question mark.
fn in_utf8(mut command: Command) -> Command {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    if !locale.to_string_lossy().to_lowercase().replace('-', "").ends_with(".utf8") {
        command.env("LC_ALL", "C.UTF-8");
    }
    command
}
