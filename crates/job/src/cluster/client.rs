//! Runs one `hadoop jar` command, and shows its progress.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;

use bstr::ByteSlice;
use howdah_hadoop::installation::add_client_options;
use howdah_hadoop::log;
use howdah_hadoop::streaming::Job;
use howdah_record::{Error, Kind, Result, one_line};

use super::assignment::MUTE_TASK;
use crate::{Phase, Run, janitor, say};

/// The client's log, and why the job failed if it did.
type Ran = (String, Option<Error>);

pub fn run(run: &Run, job: &Job, number: usize, phases: [Option<&Phase>; 2]) -> Result<Ran> {
    let names: Vec<_> = phases.iter().flatten().map(|phase| &*phase.name).collect();
    let title = format!("job {number} ({})", names.join(", "));
    let (folder, cores) = (run.scratch.join("client"), rayon::current_num_threads());
    let mut defaults = vec![format!("mapreduce.job.name=howdah {}: {title}", run.options.verb)];
    defaults.push(format!("mapreduce.local.map.tasks.maximum={cores}"));
    let is_mounted = job.output.starts_with("file:");
    defaults.extend(is_mounted.then(|| format!("hadoop.tmp.dir={}", folder.display())));
    let mut command = job.command(&run.storage.0, &run.shipped, &defaults)?;
    if run.options.engine.dry_run {
        let note = |phase: &&Phase| format!("\n# {}: {}", phase.name, one_line(&phase.pipeline()));
        let notes = String::from_iter(phases.iter().flatten().map(note));
        writeln!(io::stdout(), "{}{notes}", janitor::typed(&command).as_bstr())?;
        return Ok(Default::default());
    }
    // The client's own files stay in the scratch folder. The local job runner also links the
    // shipped folder into the current one.
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("log4j.properties"), log::SETTINGS)?;
    let own = folder.to_str().filter(|folder| !folder.contains(char::is_whitespace));
    let temporary = own.map(|folder| format!(" -Djava.io.tmpdir={folder}")).unwrap_or_default();
    add_client_options(
        &mut command,
        &format!("-Dlog4j.configuration=file:log4j.properties{temporary}"),
    );
    let (output, into_output) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(into_output.try_clone()?).stderr(into_output);
    let mut client = command.current_dir(folder).spawn().map_err(Error::io("hadoop"))?;
    drop(command);

    let (mut text, mut advice) = (String::new(), "--verbose shows Hadoop's log".to_owned());
    for line in BufReader::new(output).split(b'\n') {
        let line = line?.to_str_lossy().into_owned();
        let submitted = log::submitted_application(&line);
        if let Some(id) = submitted {
            // A job on YARN outlives the client that submitted it.
            let kill = janitor::typed(&run.storage.0.kill(id)?);
            janitor::defer(format!("stop_application {number} {id} {}", kill.as_bstr()))?;
            advice += &format!(", and `yarn logs -applicationId {id}` those of its tasks");
        } else if log::shows_the_end(&line) {
            janitor::defer(format!("howdah_has_ended[{number}]=yes"))?;
        }
        match submitted.or(log::progress(&line)) {
            _ if run.options.engine.verbose => eprintln!("{line}"),
            news => news.into_iter().for_each(|news| say(format!("{title}: {news}"))),
        }
        text = text + &line + "\n";
    }
    let failure = Error::new(Kind::Io, log::cause(&text)).about("Hadoop failed").advise(advice);
    let failure = match text.contains(&format!("subprocess failed with code {MUTE_TASK}")) {
        true => failure.advise(
            "a task could not report to the job's folder, so check that tasks may write there",
        ),
        false => failure,
    };
    let failure = (!client.wait()?.success()).then_some(failure);
    if failure.is_none() && log::counters(&text).is_none() {
        return Error::refusal("Hadoop printed no counters to audit", "let its client log at INFO");
    }
    Ok((text, failure))
}
