//! From the text of a pipeline to its commands. Only the words of our own tools are expanded;
//! nothing else that the user wrote runs before the job does.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use howdah_record::{Error, Kind, Result, columns, list, quote};
use howdah_tools::TOOLS;

use crate::foreign::{self, Foreign};
use crate::process::{Helper, bash};
use crate::syntax::{self, Segment};

/// Variables that describe a machine, so that the client's would be wrong on another.
const MACHINES_OWN: [&str; 3] = ["PATH", "PWD", "TMPDIR"];
/// Variables that change what a command does without being named.
const LOCALE: [&str; 7] =
    ["LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "TZ"];

#[derive(Clone)]
pub enum Command {
    /// A tool's name and its arguments.
    Ours(Vec<String>),
    Foreign(Foreign),
}

/// `shipped` is the folder whose files a foreign command finds on its `PATH`.
pub fn parse(flag: &str, pipeline: &str, shipped: &Path) -> Result<Vec<Command>> {
    let whole = || vec![Segment { text: pipeline.trim(), ..Segment::default() }];
    let segments = syntax::segments(pipeline).unwrap_or_else(whole);
    if let Some(segment) = segments.iter().find(|segment| segment.redirects && flag != "--finish") {
        let problem = format!("{} redirects what the job itself connects", quote(segment.text));
        let advice =
            "use --input and --to, and put quotes round a < or > that is meant for the tool";
        return Err(Error::usage(problem).about(flag).advise(advice));
    }
    if segments.iter().any(|segment| tool(segment).is_none()) {
        check_syntax(pipeline)?;
    }
    let command = |segment: &Segment| match tool(segment) {
        Some(tool) => {
            let arguments =
                expand(segment).map_err(|error| error.in_tool(tool))?.into_iter().skip(1);
            Ok(Command::Ours([tool.into()].into_iter().chain(arguments).collect()))
        }
        None => foreign(segment, shipped).map(Command::Foreign),
    };
    segments.iter().map(command).collect()
}

/// The words of the `groupby --partial` that `--group` stands for.
pub fn partial_groupby(flags: &str) -> Result<Vec<String>> {
    match syntax::segments(&format!("groupby --partial {flags}")).as_deref() {
        Some([only]) if only.is_simple => expand(only).map_err(|error| error.about("--group")),
        _ => Err(Error::usage(format!(
            "--group takes the flags of groupby, and {} is more",
            quote(flags)
        ))
        .advise("commands that follow the grouping belong in --finish")),
    }
}

fn tool(segment: &Segment) -> Option<&'static str> {
    let name = segment
        .words
        .first()
        .filter(|word| segment.is_simple && !word.contains('='))?
        .rsplit('/')
        .next()?;
    TOOLS.iter().map(|(tool, _)| *tool).find(|tool| *tool == name)
}

fn expand(segment: &Segment) -> Result<Vec<String>> {
    if let Some(words) = shlex::split(segment.text).filter(|_| !segment.needs_expansion) {
        return Ok(words);
    }
    // Bash would otherwise pass over a command substitution that fails.
    let script = format!("trap 'kill $$' ERR; printf '%s\\0' {}", segment.text);
    let words = ask_bash(&["-E", "-u", "-o", "pipefail", "-c", &script])
        .map_err(|error| error.about(format_args!("cannot expand {}", quote(segment.text))))?;
    let words = String::from_utf8(words).map_err(|_| Error::usage("an argument is not UTF-8"))?;
    Ok(words.split_terminator('\0').map(String::from).collect())
}

fn ask_bash(arguments: &[&str]) -> Result<Vec<u8>> {
    let mut command = bash();
    // The last word is what bash calls itself in its messages.
    command.args(arguments).arg("bash");
    Helper::start("bash", command)?.output().map_err(|error| error.with_kind(Kind::Usage))
}

fn check_syntax(pipeline: &str) -> Result<()> {
    let checked = match pipeline.trim() {
        "" => Err(Error::usage("it is empty")),
        _ => ask_bash(&["-n", "-c", "--", pipeline]).map(drop),
    };
    checked
        .map_err(|error| error.about(format_args!("{} is not a shell pipeline", quote(pipeline))))
}

fn foreign(segment: &Segment, shipped: &Path) -> Result<Foreign> {
    let is_assignment =
        |word: &str| word.split_once('=').is_some_and(|(name, _)| list::is_word(name));
    let program =
        segment.words.iter().copied().find(|word| !is_assignment(word)).unwrap_or_default();
    if list::is_word(&program.replace('.', "")) {
        let mut lookup = foreign::shell(shipped)?;
        lookup.arg(format!("command -v -- {program} || :"));
        if Helper::start("bash", lookup)?.output()?.is_empty() {
            let tools = TOOLS.map(|(tool, _)| tool.to_owned());
            let meant =
                columns::closest(program, &tools).map(|tool| format!("did you mean {tool}?"));
            let advice = meant.unwrap_or("ship a script of yours with --file".into());
            return Err(Error::usage(format!("no command {}", quote(program))).advise(advice));
        }
    }
    let named = syntax::variables(segment.text).filter(|name| !MACHINES_OWN.contains(name));
    let set = named.filter_map(|name| Some((name.into(), Some(env::var(name).ok()?))));
    let environment: BTreeMap<_, _> =
        LOCALE.map(|name| (name.into(), env::var(name).ok())).into_iter().chain(set).collect();
    let program = program.rsplit('/').next().unwrap_or(program).into();
    Ok(Foreign { text: segment.text.into(), program, environment })
}
