//! Runs one `hadoop jar` command, and shows its progress.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use howdah_hadoop::installation::Hadoop;
use howdah_hadoop::log;
use howdah_record::{Error, Kind, Result, one_line};

use crate::phase::Phase;
use crate::process::{Watchdog, spawn};
use crate::{cleanup, say};

fn words(command: &Command) -> impl Iterator<Item = &std::ffi::OsStr> {
    [command.get_program()].into_iter().chain(command.get_args())
}

pub fn show(command: &Command, phases: &[&Phase]) -> Result<()> {
    let words: Vec<_> = words(command).map(|word| word.to_string_lossy()).collect();
    let mut text = shlex::try_join(words.iter().map(|word| &**word)).map_err(io::Error::other)?;
    phases
        .iter()
        .for_each(|phase| text += &format!("\n# {}: {}", phase.name, one_line(&phase.to_string())));
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// Gives the client's log, and why the job failed if it did.
pub fn run(
    mut command: Command,
    hadoop: &Hadoop,
    title: &str,
    is_verbose: bool,
) -> Result<(String, Option<Error>)> {
    let (output, into_output) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(into_output.try_clone()?).stderr(into_output);
    let mut client = spawn(command)?;
    let (mut text, mut application, mut has_ended) = (String::new(), None, None);
    for line in BufReader::new(output).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        let submitted = log::submitted_application(&line).filter(|_| application.is_none());
        if let Some(id) = submitted {
            (application, has_ended) = (Some(id.to_owned()), Some(kill_at_the_end(hadoop, id)?));
        }
        if log::shows_the_end(&line) {
            has_ended.as_ref().map(|has_ended| has_ended.send(()));
        }
        match submitted.or(log::progress(&line)) {
            _ if is_verbose => eprintln!("{line}"),
            Some(news) => say(format!("{title}: {news}")),
            None => {}
        }
        text = text + &line + "\n";
    }
    let failure = (!client.wait()?.success()).then(|| {
        let task_logs = application
            .map(|id| format!(", and `yarn logs -applicationId {id}` those of its tasks"));
        Error::new(Kind::Io, format!("Hadoop failed: {}", log::cause(&text)))
            .advise(format!("--verbose shows Hadoop's log{}", task_logs.unwrap_or_default()))
    });
    Ok((text, failure))
}

/// A job on YARN outlives the client that submitted it. A message says that it has ended by itself.
fn kill_at_the_end(hadoop: &Hadoop, application: &str) -> Result<mpsc::Sender<()>> {
    let (watchdog, application) =
        (Watchdog::new(words(&hadoop.kill(application)))?, application.to_owned());
    let (sender, has_ended) = mpsc::channel();
    cleanup::at_the_end(move || {
        if has_ended.try_recv().is_ok() {
            return watchdog.dismiss();
        }
        say(format!("killing {application}"));
        if !watchdog.fire() {
            say(format!("that failed; run yarn application -kill {application}"));
        }
    });
    Ok(sender)
}
