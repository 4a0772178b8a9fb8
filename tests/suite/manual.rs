//! The manual keeps up with the product. Its examples are run in `transcripts`.

use std::fs;
use std::path::Path;

use crate::shell::{PROJECT, Shell};

#[test]
fn the_reference_is_what_the_flags_say() {
    let write =
        r#"HOWDAH_BIN=$(dirname "$(type -P howdah)") "$PROJECT/scripts/write-reference" new"#;
    let differences =
        Shell::new().run(&format!(r#"{write} && diff -r "$PROJECT/docs/reference" new"#));
    assert!(differences.is_empty(), "run scripts/write-reference\n{differences}");
    for (tool, _) in howdah_tools::TOOLS {
        assert!(Path::new(&format!("{PROJECT}/docs/reference/{tool}.md")).exists(), "{tool}");
    }
}

#[test]
fn each_function_has_an_example() {
    let page = fs::read_to_string(format!("{PROJECT}/docs/functions.md")).unwrap();
    for usage in howdah_expr::USAGES {
        let call = &usage[..=usage.find('(').unwrap()];
        let entry = page.split("\n### `").find(|entry| entry.starts_with(call));
        let example = entry.and_then(|entry| entry.split_once("```console"));
        assert!(example.is_some_and(|(_, example)| example.contains(call)), "{usage}");
    }
}

#[test]
fn each_link_leads_to_a_page_and_a_heading() {
    let anchor = |heading: &str| {
        let is_kept = |sign: &char| sign.is_alphanumeric() || " -_".contains(*sign);
        String::from_iter(heading.trim().chars().filter(is_kept)).to_lowercase().replace(' ', "-")
    };
    let pages = Shell::new().run(r#"find "$PROJECT"/docs "$PROJECT"/*.md -name '*.md'"#);
    for page in pages.lines().map(Path::new) {
        let text = fs::read_to_string(page).unwrap();
        let prose = text.split("```").step_by(2);
        for link in
            prose.flat_map(|it| it.split("](").skip(1)).filter_map(|it| it.split(')').next())
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.into() } else { page.with_file_name(file) };
            let target = fs::read_to_string(target).unwrap_or_else(|_| panic!("{page:?}: {link}"));
            let mut headings = target.lines().filter(|it| it.starts_with('#'));
            let is_there = headings.any(|line| anchor(line.trim_start_matches('#')) == heading);
            assert!(heading.is_empty() || is_there, "{page:?}: {link}");
        }
    }
}

#[test]
#[ignore = "needs Hadoop"]
fn hadoop_is_fetched_as_the_manual_says() {
    let example =
        r#"cd "$PROJECT" && source tests/examples.sh && eval "$(example_in docs/cluster.md 2)""#;
    let shown = Shell::new().run(example);
    assert!(shown.starts_with("Hadoop 3.4.2\n") && !shown.contains("[exit"), "{shown}");
}
