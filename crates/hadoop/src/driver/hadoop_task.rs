//! What Hadoop starts as the mapper or the reducer.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use howdah_record::{Error, Kind, Result};

use super::step::Step;
use super::task::{Report, Sink};
use crate::protocol::{InputFile, Piece, Role};
use crate::{numeric_setting, setting};

pub fn run_hadoop_task(step: &Step) -> Result<()> {
    let task = numeric_setting("mapreduce.task.partition").unwrap_or(0);
    let attempt_id = required("mapreduce.task.attempt.id")?;
    let attempt = attempt_id.rsplit('_').next().and_then(|number| number.parse().ok()).unwrap_or(0);
    let send = |report: &Report| {
        let mut file = SideFile::new(format!("{}/{attempt_id}", required("howdah.reports")?));
        file.write_all(&[serde_json::to_vec(report)?, vec![b'\n']].concat())?;
        file.close()
    };
    match attempt_task(step, task, attempt) {
        Ok(report) if report.has_news() => send(&report),
        Ok(_) => Ok(()),
        // Hadoop shows the client nothing of a failed task but its exit code.
        Err(error) => {
            let (step, problem) = (step.name.clone(), Some(error.clone()));
            send(&Report {
                step,
                task,
                failed_attempt: Some(attempt),
                problem,
                ..Report::default()
            })?;
            Err(error)
        }
    }
}

fn attempt_task(step: &Step, task: u64, attempt: u64) -> Result<Report> {
    let pass =
        numeric_setting("howdah.pass").filter(|_| step.role == Role::Map).unwrap_or(0) as usize;
    let piece = (step.role == Role::Map).then(|| current_piece(step, pass)).transpose()?;
    // Only what lands in this folder is committed exactly once.
    let folder = required("mapreduce.task.output.dir")?;
    let number = if pass == 0 { format!("{task:05}") } else { format!("{pass}-{task:05}") };
    let has_own_part = setting("howdah.own.parts").is_some()
        && (step.role == Role::Reduce || numeric_setting("mapreduce.job.reduces") == Some(0));
    let mut part = has_own_part.then(|| SideFile::new(format!("{folder}/part-{number}")));

    let is_mid_file = piece.as_ref().is_some_and(|piece| piece.bytes.start > 0);
    let sink = match &mut part {
        None => Sink::Direct(Stdio::inherit()),
        Some(part) if step.writes_plain_lines() => Sink::Direct(part.open()?.try_clone()?.into()),
        Some(part) => Sink::Relayed(part),
    };
    let outcome = step.run_task(task, piece, Stdio::inherit(), sink, true)?;
    if let Some(problem) = &outcome.report.problem {
        // After a false boundary, good data looks bad. Only the audit can tell, and it needs
        // the other tasks to finish, so this one must not fail the job.
        let is_final = outcome.is_refusal || attempt + 1 >= attempts_allowed();
        let awaits_audit =
            problem.kind == Kind::Cut || (problem.kind == Kind::Data && is_mid_file && is_final);
        if !awaits_audit {
            return Err(problem.clone());
        }
        eprintln!("howdah: {problem}");
        io::copy(&mut io::stdin().lock(), &mut io::sink())?;
    }
    if let Some(mut part) = part {
        // Even an empty result has one part.
        if task == 0 {
            part.open()?;
        }
        part.close()?;
    }
    let rejects = outcome
        .keep_rejects(|| Ok(SideFile::new(format!("{folder}/_rejects-{}-{number}", step.name))))?;
    rejects.map(SideFile::close).transpose()?;
    outcome.counters.iter().for_each(|(name, &amount)| crate::count(name, amount));
    Ok(outcome.report)
}

fn attempts_allowed() -> u64 {
    let is_local_runner = setting("mapreduce.framework.name").is_none_or(|name| name == "local");
    if is_local_runner { 1 } else { numeric_setting("mapreduce.map.maxattempts").unwrap_or(1) }
}

fn required(name: &str) -> Result<String> {
    setting(name).ok_or_else(|| Error::usage(format!("Hadoop did not pass the setting {name}")))
}

fn current_piece(step: &Step, pass: usize) -> Result<Piece> {
    let uri = required("mapreduce.map.input.file")?;
    let (pass, inputs) = step.passes().swap_remove(pass);
    let files = || inputs.iter().map(|&index| &step.inputs[index].file);
    let only = |is_it: &dyn Fn(&InputFile) -> bool| {
        let mut found = files().filter(|file| is_it(file));
        found.next().filter(|_| found.next().is_none())
    };
    // The URI may have gained an authority, and a JVM with no locale sends `?` for non-ASCII.
    let masked = |uri: &str| path_of(uri).replace(|c: char| !c.is_ascii(), "?");
    let file = only(&|file| file.location == uri)
        .or_else(|| only(&|file| path_of(&file.location) == path_of(&uri)))
        .or_else(|| only(&|file| masked(&file.location) == masked(&uri)))
        .ok_or_else(|| {
            Error::new(
                Kind::Io,
                format!("{uri} is not one of the files that were listed; did the input change?"),
            )
        })?;
    let start = numeric_setting("mapreduce.map.input.start").unwrap_or(0);
    let bytes = start..start + numeric_setting("mapreduce.map.input.length").unwrap_or(file.size);
    if file.split.is_none() && bytes != (0..file.size) {
        return Err(
            Error::new(Kind::Io, "the file has changed size since it was listed").at(&file.name)
        );
    }
    Ok(Piece { file: file.clone(), bytes, delimiter: Some(pass.delimiter) })
}

fn path_of(uri: &str) -> &str {
    let rest = uri.split_once(':').map_or(uri, |(_, rest)| rest);
    rest.strip_prefix("//").map_or(rest, |rest| &rest[rest.find('/').unwrap_or(0)..])
}

/// A file on the job's file system. On HDFS it costs a JVM, so it is made only when written to.
struct SideFile {
    uri: String,
    /// The file itself, or a pipe to the uploader.
    writer: Option<File>,
    uploader: Option<Child>,
}

impl SideFile {
    fn new(uri: String) -> Self {
        Self { uri, writer: None, uploader: None }
    }

    fn open(&mut self) -> io::Result<&mut File> {
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None if self.uri.starts_with("file:") => {
                let path = Path::new(path_of(&self.uri));
                path.parent().map(fs::create_dir_all).transpose()?;
                File::create(path)?
            }
            None => {
                let stdin = self.uploader.insert(uploader(&self.uri).spawn()?).stdin.take();
                OwnedFd::from(stdin.ok_or_else(|| io::Error::other("the upload has no input"))?)
                    .into()
            }
        };
        Ok(self.writer.insert(writer))
    }

    fn close(mut self) -> Result<()> {
        drop(self.writer.take());
        match self.uploader.map(|mut uploader| uploader.wait()).transpose()? {
            Some(status) if !status.success() => {
                Err(Error::new(Kind::Io, format!("cannot write {}", self.uri)))
            }
            _ => Ok(()),
        }
    }
}

/// A task has no `hadoop` on its PATH, but it has the JVM and the class path that started it.
fn uploader(uri: &str) -> Command {
    let java = std::env::var_os("JAVA_HOME")
        .map_or("java".into(), |home| Path::new(&home).join("bin/java"));
    let mut command = Command::new(java);
    command.args([
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-Xmx128m",
        "org.apache.hadoop.fs.FsShell",
        "-put",
        "-",
        uri,
    ]);
    // Without Kerberos, HDFS would otherwise take us for the NodeManager's user.
    if let Some(user) = setting("mapreduce.job.user.name") {
        command.env("HADOOP_USER_NAME", user);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    command
}

impl Write for SideFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A broken pipe to the uploader is a failure, not a reader that has had enough.
        self.open()?.write(bytes).map_err(|error| io::Error::other(error.to_string()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.as_mut().map_or(Ok(()), Write::flush)
    }
}
