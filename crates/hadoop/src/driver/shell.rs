//! Just enough of the shell's syntax to find a pipeline's stages. Bash does all the rest.

use howdah_record::list;

/// The characters that bash takes as syntax, each with its offset and whether it is inside
/// double quotes or brackets.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut open: Vec<char> = Vec::new();
    let mut is_escaped = false;
    text.char_indices().filter_map(move |(at, c)| {
        let is_nested = !open.is_empty();
        match (open.last(), c) {
            _ if std::mem::take(&mut is_escaped) => return None,
            (Some('\''), '\'') | (Some('$'), '\'') => drop(open.pop()),
            (Some('\''), _) => return None,
            (_, '\\') => is_escaped = true,
            (Some('$'), _) => return None,
            (Some('"'), '"') | (Some('`'), '`') | (Some('('), ')') => drop(open.pop()),
            (Some('"'), '(') if text[..at].ends_with('$') => open.push('('),
            (Some('"'), _) => {}
            (_, '\'') if text[..at].ends_with('$') => open.push('$'),
            (_, '\'' | '"' | '`' | '(') => open.push(c),
            _ => {}
        }
        Some((at, c, is_nested))
    })
}

/// The commands between the bars, or `None` for anything but one plain pipeline.
pub fn stages(pipeline: &str) -> Option<Vec<&str>> {
    let pipeline = pipeline.trim();
    let mut stages = Vec::new();
    let mut start = 0;
    for (at, c, _) in unquoted(pipeline).filter(|(_, _, is_nested)| !is_nested) {
        let before = &pipeline[start..at];
        match c {
            '|' => {
                stages.push(before);
                start = at + 1;
            }
            '\n' if bare(before).is_empty() => {}
            '&' if before.ends_with(['>', '<']) => {}
            '#' if !before.is_empty() && !before.ends_with(char::is_whitespace) => {}
            '\n' | ';' | '&' | '#' => return None,
            _ => {}
        }
    }
    stages.push(&pipeline[start..]);
    stages.into_iter().map(|stage| Some(bare(stage)).filter(|stage| !stage.is_empty())).collect()
}

/// Without the white space and continued lines round it.
fn bare(mut stage: &str) -> &str {
    loop {
        let blank = [' ', '\t'];
        let trimmed = stage
            .trim_start()
            .trim_start_matches("\\\n")
            .trim_end_matches(blank)
            .trim_end_matches("\\\n");
        if trimmed == stage {
            return stage;
        }
        stage = trimmed;
    }
}

/// The word that names a stage's command, after any such as `LC_ALL=C`.
pub fn command(stage: &str) -> &str {
    let is_assignment = |word: &&str| {
        word.split_once('=').is_some_and(|(name, value)| {
            list::is_word(name) && !value.contains(['"', '\'', '\\', '$', '`'])
        })
    };
    stage.split_whitespace().find(|word| !is_assignment(word)).unwrap_or_default()
}

/// The variables that the text expands.
pub fn variables(text: &str) -> impl Iterator<Item = &str> {
    unquoted(text).filter(|&(_, c, _)| c == '$').map(|(at, ..)| {
        let name = text[at + 1..].trim_start_matches('{');
        name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_only_at_bars_that_bash_would() {
        assert_eq!(
            stages(r#"a -f 'x|y' "|" \| | b $(c | d) 2>&1"#).unwrap(),
            [r#"a -f 'x|y' "|" \|"#, "b $(c | d) 2>&1"]
        );
        assert_eq!(
            stages("a |\n  b \\\n | c x.#text $'\\'|'").unwrap(),
            ["a", "b", "c x.#text $'\\'|'"]
        );
    }

    #[test]
    fn leaves_compound_commands_whole() {
        for text in ["a; b", "a && b", "a || b", "a\nb", "a # | b", "a |& b", "{ a | b; }", "a |"] {
            assert_eq!(stages(text), None, "{text}");
        }
    }

    #[test]
    fn finds_variables_outside_single_quotes() {
        let found: Vec<_> = variables(r#"a "$ONE" ${TWO:-x} '$THREE' \$FOUR "'$FIVE'""#).collect();
        assert_eq!(found, ["ONE", "TWO", "FIVE"]);
    }
}
