//! Runs the sessions in tests/cases, in the docs and in the help, and compares what they show.
//!
//! `$ ` starts a command and `> ` continues it. The lines that follow are its output, in which
//! `…` stands for any text within a line. In tests/cases, `# ` starts a comment.

use std::fs;
use std::path::PathBuf;

use crate::shell::{PROJECT, Shell};

struct Example {
    command: String,
    expected: Vec<String>,
}

fn examples(session: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    for line in session.lines().filter(|line| !line.starts_with("# ")) {
        match (line.strip_prefix("$ "), line.strip_prefix("> "), examples.last_mut()) {
            (Some(command), ..) => {
                examples.push(Example { command: command.into(), expected: Vec::new() })
            }
            (_, Some(more), Some(last)) if last.expected.is_empty() => {
                last.command += &format!("\n{more}")
            }
            (_, _, Some(last)) => last.expected.push(line.into()),
            (_, _, None) => {}
        }
    }
    examples
}

fn matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == line };
    line.strip_prefix(start).is_some_and(|line| {
        (0..=line.len()).any(|at| line.get(at..).is_some_and(|end| matches(rest, end)))
    })
}

/// Gives how many examples ran. `is_doc` lets an example leave out the driver's running commentary.
fn check(name: &str, session: &str, is_doc: bool) -> usize {
    let (shell, examples) = (Shell::new(), examples(session));
    let mut failures = String::new();
    for Example { command, expected } in &examples {
        let (shown, expected) = (shell.run(command), expected.join("\n"));
        let hides_commentary = is_doc && !expected.contains("howdah: ");
        let is_kept = |line: &&str| {
            !(line.contains("% reduce ") || hides_commentary && line.starts_with("howdah: "))
        };
        let lines: Vec<_> = shown.trim_end_matches('\n').lines().filter(is_kept).collect();
        let patterns: Vec<_> = expected.trim_end_matches('\n').lines().collect();
        if patterns.len() != lines.len()
            || !patterns.iter().zip(lines).all(|(pattern, line)| matches(pattern, line))
        {
            failures +=
                &format!("\n$ {command}\n--- expected\n{}\n--- got\n{shown}", expected.trim_end());
        }
    }
    assert!(failures.is_empty(), "in {name}:{failures}");
    examples.len()
}

macro_rules! cases {
    ($attribute:meta, $folder:literal: $($name:ident),*) => {$(
        #[test]
        #[$attribute]
        fn $name() {
            let path = format!("tests/cases/{}{}.txt", $folder, stringify!($name));
            assert!(check(&path, &fs::read_to_string(format!("{PROJECT}/{path}")).unwrap(), false) > 0);
        }
    )*};
}

cases!(cfg(test), "": xml2json, json2tsv, csv2tsv, xmlwrap, joins, groupby, json_profile, bad_records, by_hand);
cases!(cfg(test), "": driver, foreign, stages, storage, splits, names, sources, with, expressions, loads, tables);

mod on_hadoop {
    use super::*;

    cases!(ignore = "needs Hadoop", "hadoop/": jobs, splits, failures, by_hand, sources, loads, tables);

    #[test]
    #[ignore = "needs Hadoop"]
    fn the_examples_in_the_docs_are_true() {
        check_docs(true);
    }
}

fn check_docs(on_hadoop: bool) {
    let pages = fs::read_dir(format!("{PROJECT}/docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    // The examples in the folder of the reference are those of the help.
    for page in
        pages.filter(|page| page.is_file()).chain([PathBuf::from(PROJECT).join("README.md")])
    {
        let text = fs::read_to_string(&page).unwrap();
        let blocks =
            text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let session: String =
            blocks.filter(|block| block.contains("hadoop") == on_hadoop).collect();
        count += check(&page.display().to_string(), &session, true);
    }
    assert!(count > 0);
}

#[test]
fn the_examples_in_the_docs_are_true() {
    check_docs(false);
}

#[test]
fn the_examples_in_the_help_are_true() {
    let tools = howdah_tools::TOOLS.map(|(name, _)| name).into_iter();
    for command in tools.chain([
        "howdah",
        "howdah convert",
        "howdah xml",
        "howdah group",
        "howdah join",
        "howdah tables",
    ]) {
        let help = Shell::new().run(&format!("{command} --help"));
        let section =
            help.split("Examples:\n").nth(1).unwrap().split("\nExit codes").next().unwrap();
        let session: Vec<_> =
            section.lines().map(|line| line.strip_prefix("  ").unwrap_or(line)).collect();
        assert!(check(command, &session.join("\n"), true) > 0);
    }
}
