//! The tools by name, for a job's pipelines.

use howdah_record::{Error, Result};

use crate::{Setting, Stage, Tool};

type Builder = fn(&[String], &Setting) -> Result<Stage>;

/// The tools that a pipeline may name.
pub const TOOLS: [(&str, Builder); 8] = [
    entry::<crate::xml2json::Flags>(),
    entry::<crate::json2tsv::Flags>(),
    entry::<crate::csv2tsv::Flags>(),
    entry::<crate::xmlwrap::Flags>(),
    entry::<crate::join_mapper::Flags>(),
    entry::<crate::join_reducer::Flags>(),
    entry::<crate::groupby::Flags>(),
    entry::<crate::json_profile::Flags>(),
];

const fn entry<T: Tool>() -> (&'static str, Builder) {
    (T::NAME, |words, setting| T::try_parse_from(words).map_err(refusal::<T>)?.stage(setting))
}

/// The stage of a tool's name and its arguments. The driver has two of its own.
pub fn stage(words: &[String], setting: &Setting) -> Result<Stage> {
    let known = TOOLS
        .into_iter()
        .chain([entry::<crate::tables::Flags>()])
        .find(|(name, _)| *name == words[0]);
    let (name, build) = known.unwrap_or(entry::<crate::rows::Flags>());
    build(words, setting).map_err(|error| error.in_tool(name))
}

/// The parser explains in several lines, and then shows the usage.
fn refusal<T: Tool>(error: clap::Error) -> Error {
    let text = error.to_string();
    let cause = ["\nUsage:", "\nFor more"].iter().find_map(|end| text.split_once(end));
    let words: Vec<_> = cause.map_or(&*text, |(cause, _)| cause).split_whitespace().collect();
    let error = Error::usage(words.join(" ").trim_start_matches("error: "));
    error.advise(format!("see {} --help", T::NAME))
}
