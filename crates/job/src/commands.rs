//! From the text of a pipeline to its commands. Only the words of our own tools are expanded;
//! nothing else that the user wrote runs before the job does.

use std::env;
use std::path::Path;

use howdah_ops::join::Join;
use howdah_record::{Error, Kind, Result, columns, list, quote};
use howdah_tools::TOOLS;

use crate::Command;
use crate::foreign::{self, Foreign};
use crate::process::{Helper, program};
use crate::syntax::{self, Segment};

/// Variables that describe a machine, so that the client's would be wrong on another.
const MACHINES_OWN: [&str; 3] = ["PATH", "PWD", "TMPDIR"];
/// Variables that change what a command does without being named.
const LOCALE: [&str; 7] =
    ["LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "TZ"];

pub fn parse(pipeline: &str, is_map: bool, shipped: &Path) -> Result<Vec<Command>> {
    let whole = || vec![Segment { text: pipeline.trim(), ..Segment::default() }];
    let segments = syntax::segments(pipeline).unwrap_or_else(whole);
    if let Some(segment) = segments.iter().find(|segment| segment.redirects && is_map) {
        let problem = format!("{} redirects what the job connects", quote(segment.text));
        let advice = "use --input and --to, and put quotes round a < or > that is for the tool";
        return Err(Error::usage(problem).advise(advice));
    }
    let invalid = |why: Error| why.about(format!("{} is not a shell pipeline", quote(pipeline)));
    if pipeline.trim().is_empty() {
        return Err(invalid(Error::usage("it is empty")));
    } else if segments.iter().any(|segment| tool(segment).is_none()) {
        ask_bash(&["-n", "-c", "--", pipeline]).map_err(invalid)?;
    }
    let command = |segment: &Segment| {
        let Some(tool) = tool(segment) else { return foreign(segment, shipped) };
        let words = expand(segment).map_err(|error| error.in_tool(tool))?;
        Ok(Command::Ours([&[tool.into()], &words[1..]].concat()))
    };
    segments.iter().map(command).collect()
}

/// The words of the `groupby --partial` that `--group` stands for.
pub fn partial_groupby(flags: &str) -> Result<Vec<String>> {
    let problem = format!("--group takes the flags of groupby, and {} is more", quote(flags));
    match syntax::segments(&format!("groupby --partial {flags}")).as_deref() {
        Some([only]) if !only.is_compound => expand(only).map_err(|error| error.about("--group")),
        _ => Err(Error::usage(problem).advise("commands after the grouping belong in --finish")),
    }
}

fn tool(segment: &Segment) -> Option<&'static str> {
    let word = segment.words.first().filter(|word| !segment.is_compound && !word.contains('='))?;
    TOOLS.iter().map(|(tool, _)| *tool).find(|tool| word.rsplit('/').next() == Some(tool))
}

fn expand(segment: &Segment) -> Result<Vec<String>> {
    // Word by word, as shlex would take a continued line between two for an empty word.
    let unquoted: Option<Vec<_>> = segment.words.iter().map(|word| shlex::split(word)).collect();
    if let Some(words) = unquoted.filter(|_| !segment.needs_expansion) {
        return Ok(words.concat());
    }
    // Bash would otherwise pass over a command substitution that fails.
    let script = format!("trap 'kill $$' ERR; printf '%s\\0' {}", segment.text);
    let words = ask_bash(&["-E", "-u", "-o", "pipefail", "-c", &script])
        .map_err(|error| error.about(format!("cannot expand {}", quote(segment.text))))?;
    let words = String::from_utf8(words).map_err(|_| Error::usage("an argument is not UTF-8"))?;
    Ok(words.split_terminator('\0').map(String::from).collect())
}

fn ask_bash(arguments: &[&str]) -> Result<Vec<u8>> {
    // The last word is what bash calls itself in its messages.
    let bash = Helper::start("bash", program("bash").args(arguments).arg("bash"))?;
    bash.output().map_err(|error| error.with_kind(Kind::Usage))
}

fn foreign(segment: &Segment, shipped: &Path) -> Result<Command> {
    let assigns = |word: &str| word.split_once('=').is_some_and(|(name, _)| list::is_word(name));
    let name = segment.words.iter().copied().find(|word| !assigns(word)).unwrap_or_default();
    let lookup = format!("command -v -- {name} || :");
    let look_up = || Helper::start("bash", &mut foreign::shell(&lookup, shipped)?)?.output();
    if list::is_word(&name.replace('.', "")) && look_up()?.is_empty() {
        let tools = TOOLS.map(|(tool, _)| tool.to_owned());
        let meant = columns::closest(name, &tools).map(|tool| format!("did you mean {tool}?"));
        let advice = meant.unwrap_or("ship a script of yours with --file".into());
        return Err(Error::usage(format!("no command {}", quote(name))).advise(advice));
    }
    let named = syntax::variables(segment.text);
    let set = named.filter(|name| !MACHINES_OWN.contains(name) && env::var(name).is_ok());
    let environment = set.chain(LOCALE).map(|name| (name.into(), env::var(name).ok())).collect();
    let program = name.rsplit('/').next().unwrap_or(name).into();
    Ok(Command::Foreign(Foreign { text: segment.text.into(), program, environment }))
}

/// A command that the driver adds, with flags that name columns if those are known.
pub fn ours(command: &str, names: &[(&str, &Option<Vec<String>>)]) -> Vec<String> {
    let flags = names.iter().filter_map(|(flag, names)| {
        let quoted: Vec<_> = names.as_ref()?.iter().map(|name| list::quoted(name)).collect();
        Some(format!("{flag}={}", quoted.join(",")))
    });
    command.split_whitespace().map(String::from).chain(flags).collect()
}

/// The stage that checks TSV rows, which may be one side of a join.
pub fn rows(join: Option<Join>) -> Vec<String> {
    ours(&join.map_or("rows".into(), |join| format!("rows --key-fields {}", join.key_fields)), &[])
}
