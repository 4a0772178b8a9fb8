//! A command's page in docs/reference.

use std::io::{self, Write};

use clap::{Arg, Command};

pub fn write(command: &mut Command, page: &mut impl Write) -> io::Result<()> {
    let usage = command.render_usage().to_string();
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    writeln!(page, "<!-- scripts/write-reference makes this page from the flags. -->\n")?;
    writeln!(page, "# {name}\n\n{}.\n", as_text(&about))?;
    writeln!(page, "```text\n{}\n```", usage.trim_start_matches("Usage: "))?;

    let after = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (notes, rest) = after.split_once("Examples:\n").unwrap_or((&after, ""));
    if !notes.is_empty() {
        writeln!(page, "\n{}", as_text(notes.trim_end()))?;
    }
    let examples = rest.split("\nExit codes").next().unwrap_or_default().trim_end();
    writeln!(page, "\n## Examples\n\n```console")?;
    examples
        .lines()
        .try_for_each(|line| writeln!(page, "{}", line.strip_prefix("  ").unwrap_or(line)))?;
    writeln!(page, "```")?;

    let is_shown =
        |flag: &&Arg| !flag.is_hide_set() && !["help", "version"].contains(&flag.get_id().as_str());
    let mut flags = Vec::from_iter(command.get_arguments().filter(is_shown));
    while let Some(heading) = flags.first().map(|flag| flag.get_help_heading()) {
        writeln!(page, "\n## {}\n\n| Flag | Meaning |\n|---|---|", heading.unwrap_or("Options"))?;
        for flag in flags.extract_if(.., |flag| flag.get_help_heading() == heading) {
            let short = flag.get_short().filter(|_| flag.get_long().is_some());
            let short = short.map(|short| format!("`-{short}`, ")).unwrap_or_default();
            let row =
                [format!("{short}`{flag}`"), meaning(flag)].map(|cell| cell.replace('|', "\\|"));
            writeln!(page, "| {} |", row.join(" | "))?;
        }
    }
    writeln!(
        page,
        "\n[All the tools](../tools.md) explains the exit codes, bad records and encodings."
    )
}

fn meaning(flag: &Arg) -> String {
    let mut text = as_text(&flag.get_help().map(ToString::to_string).unwrap_or_default()) + ".";
    if flag.get_action().takes_values() {
        let values = flag.get_possible_values();
        let values = Vec::from_iter(values.iter().map(|value| format!("`{}`", value.get_name())));
        text.extend((!values.is_empty()).then(|| format!(" One of {}.", values.join(", "))));
        let default = flag.get_default_values().first();
        text.extend(default.map(|value| format!(" The default is `{}`.", value.display())));
    }
    text
}

/// Help is plain text, in which Markdown would take some signs for markup.
fn as_text(help: &str) -> String {
    let escaped = |sign: char| "\\*_<$[".contains(sign).then_some('\\').into_iter().chain([sign]);
    help.chars().flat_map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_s_help_stays_text_in_its_cell() {
        let flag =
            Arg::new("d").short('d').long("mark").value_name("A|B").help("As in '*.xml' or \\t");
        let (mut command, mut page) = (Command::new("t").arg(flag.default_value("x")), Vec::new());
        write(&mut command, &mut page).unwrap();
        let row = r"| `-d`, `--mark <A\|B>` | As in '\*.xml' or \\t. The default is `x`. |";
        assert!(String::from_utf8(page).unwrap().contains(row));
    }
}
