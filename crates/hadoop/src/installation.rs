//! Finds Hadoop's programs, on the client and inside a task.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use howdah_record::{Error, Result};

const JAR_HOMES: [&str; 4] = [
    "/usr/lib/hadoop-mapreduce",
    "/usr/lib/hadoop",
    "/usr/hdp/current/hadoop-mapreduce-client",
    "/opt/cloudera/parcels/CDH/lib/hadoop-mapreduce",
];
const JAR_FOLDERS: [&str; 4] =
    ["share/hadoop/tools/lib", "libexec/share/hadoop/tools/lib", "tools/lib", ""];
/// A JVM prints its own log and warnings on stdout, where they would pass for a file's bytes.
const QUIET_JVM: &str =
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+DisplayVMOutputToStderr -Xlog:disable";
/// YARN may kill a container for the memory that its processes reserve, even if they never use it.
const SMALL_JVM: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx128m -Xss512k \
    -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=32m";

pub struct Hadoop {
    /// The user's `-D` options, or `-conf` and the job's whole configuration.
    pub(crate) options: Vec<String>,
    is_in_task: bool,
}

/// The file that a shell would run for `name`.
pub fn find_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let (name, path) = (name.as_ref(), env::var_os("PATH").unwrap_or_default());
    let folders = if name.iter().count() == 1 { &*path } else { "".as_ref() };
    let found = env::split_paths(folders).map(|path| path.join(name)).find(|file| file.is_file());
    std::path::absolute(found?).ok()
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The `hadoop` program.
pub(crate) fn program() -> Result<PathBuf> {
    let homes = ["HADOOP_HOME", "HADOOP_PREFIX", "HADOOP_INSTALL"].into_iter().filter_map(variable);
    let in_a_home = homes.map(|home| home.join("bin/hadoop")).find(|file| file.is_file());
    let found = find_program(variable("HOWDAH_HADOOP").or(in_a_home).unwrap_or("hadoop".into()));
    let place = variable("HADOOP_HOME").map(|home| format!(" in {}", home.display()));
    let missing = Error::usage(format!("cannot find Hadoop{}", place.unwrap_or_default()));
    let source = "howdah's scripts/get-hadoop fetches one and prints its home";
    found.ok_or(missing.advise(format!("set HADOOP_HOME ({source}), or use --engine local")))
}

pub fn streaming_jar() -> Result<PathBuf> {
    let program = program()?;
    let homes = [program.clone(), program.canonicalize()?].map(|file| file.with_file_name(".."));
    let homes = homes.into_iter().chain(variable("HADOOP_MAPRED_HOME"));
    let homes = homes.chain(JAR_HOMES.map(PathBuf::from));
    let folders = homes.flat_map(|home| JAR_FOLDERS.map(|folder| home.join(folder)));
    let mut files = folders.flat_map(|folder| folder.read_dir()).flatten().flatten();
    let is_jar = |name: &str| {
        let is_extra = name.ends_with("-sources.jar") || name.ends_with("-tests.jar");
        name.starts_with("hadoop-streaming") && name.ends_with(".jar") && !is_extra
    };
    let found = files.find(|file| is_jar(&file.file_name().to_string_lossy()));
    let jar = variable("HADOOP_STREAMING_JAR").or(found.map(|file| file.path()));
    let missing = format!("cannot find hadoop-streaming*.jar beside {}", program.display());
    let missing = Error::usage(missing).advise("set HADOOP_STREAMING_JAR");
    jar.and_then(|jar| jar.canonicalize().ok()).ok_or(missing)
}

/// In the C locale, Java turns each character beyond ASCII in a path into a question mark.
pub(crate) fn in_utf8(program: PathBuf) -> Command {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    let is_utf8 = locale.to_string_lossy().to_lowercase().replace('-', "").ends_with(".utf8");
    let mut command = Command::new(program);
    command.envs((!is_utf8).then_some(("LC_ALL", "C.UTF-8")));
    command
}

/// Gives Hadoop's JVM these options, after the user's own.
pub fn add_client_options(command: &mut Command, options: &str) {
    let users = env::var("HADOOP_CLIENT_OPTS").unwrap_or_default();
    command.env("HADOOP_CLIENT_OPTS", format!("{users} {options}").trim_start());
}

/// Whether Hadoop reads each record of a split bzip2 file once, which it does from 3.3.5 on.
pub fn splits_bzip2() -> bool {
    let said =
        program().ok().and_then(|program| Command::new(program).arg("version").output().ok());
    said.and_then(|said| version(&String::from_utf8_lossy(&said.stdout))) >= Some(vec![3, 3, 5])
}

fn version(said: &str) -> Option<Vec<u32>> {
    let numbers = said.lines().find_map(|line| line.strip_prefix("Hadoop "))?;
    numbers.split(['.', '-']).take(3).map(|number| number.trim().parse().ok()).collect()
}

impl Hadoop {
    /// `settings` are the user's. A container on YARN has them in a file, with the cluster's own.
    pub fn new(settings: &[String], is_in_task: bool) -> Self {
        let options = match Path::new("job.xml").canonicalize().ok().filter(|_| is_in_task) {
            Some(file) => vec!["-conf".into(), file.display().to_string()],
            None => settings.iter().flat_map(|setting| ["-D".into(), setting.clone()]).collect(),
        };
        Self { options, is_in_task }
    }

    /// `hadoop fs`. A task has no such program, but it has the JVM and the class path.
    pub fn fs(&self, arguments: &[&str]) -> Result<Command> {
        let java = variable("JAVA_HOME").map_or("java".into(), |home| home.join("bin/java"));
        let mut command = in_utf8(if self.is_in_task { java } else { program()? });
        if self.is_in_task {
            // Without Kerberos, HDFS would otherwise take us for the NodeManager's user.
            let user = crate::task::setting("mapreduce.job.user.name");
            command.envs(user.map(|user| ("HADOOP_USER_NAME", user)));
            command.env("MALLOC_ARENA_MAX", "1").args(crate::task::jvm_properties());
            command.args(SMALL_JVM.split_whitespace().chain(QUIET_JVM.split_whitespace()));
        } else {
            add_client_options(&mut command, QUIET_JVM);
        }
        command.arg(if self.is_in_task { "org.apache.hadoop.fs.FsShell" } else { "fs" });
        // A listing then gives its times in UTC.
        command.env("TZ", "UTC").args(&self.options).args(arguments);
        Ok(command)
    }

    /// Prints the key of a file that is in an encryption zone. `None` if there is no `hdfs` program.
    pub fn describe_encryption(&self, uri: &str) -> Option<Command> {
        let mut command =
            in_utf8(find_program(program().ok()?.with_file_name("hdfs")).or(find_program("hdfs"))?);
        command.arg("crypto").args(&self.options).args(["-getFileEncryptionInfo", "-path", uri]);
        Some(command)
    }

    pub fn kill(&self, application: &str) -> Result<Command> {
        let yarn = find_program(program()?.with_file_name("yarn")).unwrap_or("yarn".into());
        let mut command = Command::new(yarn);
        command.arg("application").args(&self.options).args(["-kill", application]);
        Ok(command)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_vendor_s_version_counts_as_the_one_that_it_starts_with() {
        assert_eq!(super::version("[gc] x\nHadoop 3.3.6-amzn-1\nSource"), Some(vec![3, 3, 6]));
        assert_eq!(super::version("Hadoop 3.1.1.7.1.8.0-801"), Some(vec![3, 1, 1]));
        assert_eq!(super::version("Hadoop Unknown"), None);
    }
}
