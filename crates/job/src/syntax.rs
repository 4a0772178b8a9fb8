//! Just enough of the shell's syntax to find a pipeline's stages. Bash does all the rest.

const OPENERS: [&str; 8] = ["{", "[[", "case", "for", "if", "select", "until", "while"];
const CLOSERS: [&str; 4] = ["}", "done", "esac", "fi"];
/// Words after which a command starts.
const PREFIXES: [&str; 10] =
    ["{", "!", "do", "elif", "else", "if", "then", "time", "until", "while"];

#[derive(Debug, Default, PartialEq)]
pub struct Segment<'a> {
    pub text: &'a str,
    /// As typed, with their quotes.
    pub words: Vec<&'a str>,
    /// It is more than words: it has a redirection, a keyword, a subshell or the like.
    pub is_compound: bool,
    /// Bash would do more to its words than take their quotes off.
    pub needs_expansion: bool,
    /// It redirects its standard input or output.
    pub redirects: bool,
}

/// The commands between the bars, or `None` for anything but one pipeline.
pub fn segments(pipeline: &str) -> Option<Vec<Segment<'_>>> {
    let (mut segments, mut open): (_, Option<(usize, Segment)>) = (Vec::new(), None);
    let (mut at, mut depth, mut starts_command, mut has_ended) = (0, 0_usize, true, false);
    while at < pipeline.len() {
        let (token, len) = token(&pipeline[at..])?;
        let (start, text) = (at, &pipeline[at..at + len]);
        at += len;
        match token {
            Token::Blank => continue,
            Token::LineBreak if depth == 0 => {
                has_ended = open.is_some();
                continue;
            }
            _ if has_ended => return None,
            Token::Separator if depth == 0 => return None,
            Token::Bar if depth == 0 => {
                segments.push(open.take()?.1);
                starts_command = true;
                continue;
            }
            _ => {}
        }
        let (first, segment) = open.get_or_insert((start, Segment::default()));
        segment.text = &pipeline[*first..at];
        if let Token::Word(expands, has_commands) = token {
            depth += usize::from(starts_command && OPENERS.contains(&text));
            let closes = text == "]]" || (starts_command && CLOSERS.contains(&text));
            depth = depth.saturating_sub(usize::from(closes));
            starts_command = (starts_command && PREFIXES.contains(&text)) || text.ends_with(')');
            segment.words.push(text);
            segment.needs_expansion |= expands;
            segment.is_compound |= has_commands || depth > 0;
        } else {
            starts_command = token != Token::Redirection;
            segment.is_compound = true;
            segment.redirects |= depth == 0 && !text.starts_with(|c| ('2'..='9').contains(&c));
        }
    }
    segments.push(open.filter(|_| depth == 0)?.1);
    Some(segments)
}

#[derive(PartialEq)]
enum Token {
    /// White space, a continued line or a comment.
    Blank,
    LineBreak,
    Bar,
    /// What makes a list of commands, such as `;` and `&&`.
    Separator,
    Redirection,
    /// Whether bash would expand it, and whether it holds commands in brackets.
    Word(bool, bool),
}

/// The token that `text` starts with, and its length. `None` if a quote is never closed.
fn token(text: &str) -> Option<(Token, usize)> {
    let operator = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let operator_end = text.len() - operator.trim_start_matches(['<', '>', '&', '|']).len();
    Some(match (text.as_bytes(), operator.as_bytes()) {
        ([b' ' | b'\t', ..], _) => (Token::Blank, 1),
        ([b'\\', b'\n', ..], _) => (Token::Blank, 2),
        ([b'#', ..], _) => (Token::Blank, text.find('\n').unwrap_or(text.len())),
        ([b'\n', ..], _) => (Token::LineBreak, 1),
        ([b'|', b'|' | b'&', ..], _) => (Token::Separator, 2),
        ([b'|', ..], _) => (Token::Bar, 1),
        (_, [b'<' | b'>', b'(', ..]) => word(text)?,
        ([b'&', b'>', ..], _) | (_, [b'<' | b'>', ..]) => (Token::Redirection, operator_end),
        ([b';' | b'&', ..], _) => (Token::Separator, 1),
        _ => word(text)?,
    })
}

fn word(text: &str) -> Option<(Token, usize)> {
    // What would close each quote or bracket that is open. `$` stands for the end of `$'…'`.
    let mut open = Vec::new();
    let (mut expands, mut has_commands, mut previous, mut len) = (false, false, ' ', text.len());
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (open.last(), c) {
            (Some('\'' | '$'), '\'') => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => drop(chars.next()),
            (Some('$'), _) => {}
            (Some(&closer), _) if closer == c => drop(open.pop()),
            (_, '(' | '{') if previous == '$' => open.push(if c == '(' { ')' } else { '}' }),
            (_, '$' | '`') => {
                expands = true;
                open.extend((c == '`').then_some(c));
            }
            (Some('"'), _) => {}
            (_, '\'') if previous == '$' => open.push('$'),
            (_, '\'' | '"') => open.push(c),
            (_, '(') => {
                has_commands |= open.is_empty();
                open.push(')');
            }
            (None, '<' | '>') if text[at + 1..].starts_with('(') => {}
            (None, ' ' | '\t' | '\n' | '|' | '&' | ';' | '<' | '>') => {
                len = at;
                break;
            }
            (None, _) => expands |= "*?[{~".contains(c),
            _ => {}
        }
        previous = c;
    }
    open.is_empty().then_some((Token::Word(expands, has_commands), len))
}

/// The variables that the text names.
pub fn variables(text: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let names = text.split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
    names.filter_map(move |rest| rest.split(|c| !is_in_name(c)).next().filter(|it| !it.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(pipeline: &str) -> Option<Vec<&str>> {
        Some(segments(pipeline)?.iter().map(|segment| segment.text).collect())
    }

    fn only(text: &str) -> Segment<'_> {
        segments(text).unwrap().remove(0)
    }

    #[test]
    fn splits_only_at_bars_that_bash_would() {
        for stages in [
            &[r#"a -f 'x|y' "|" \|"#, "b $(c | d) 2>&1"][..],
            &["c x.#text $'\\'|'", "d ${x:-a|b} \"`e | f`\""],
            &["a", "{ b | c; d; }", "(e; f | g)", "while read -r x; do echo done | h; done", "i"],
            &["if [[ a < b ]]; then c | d; fi", "case x in a|b) e;; esac"],
        ] {
            assert_eq!(texts(&stages.join(" | ")).unwrap(), stages);
        }
        assert_eq!(texts("\n a | # why\n  b \\\n | c\n").unwrap(), ["a", "b", "c"]);
    }

    #[test]
    fn leaves_lists_and_mistakes_whole() {
        for text in
            ["a; b", "a && b", "a || b", "a\nb", "a & b", "a |& b", "a |", "| a", "a 'b", "{ a", ""]
        {
            assert_eq!(texts(text), None, "{text}");
        }
    }

    #[test]
    fn tells_words_from_commands_and_redirections() {
        for (text, is_simple, needs_expansion, redirects) in [
            (r#"a -f '$.b[*]' "c>1" d\$"#, true, false, false),
            ("a \"$b\"", true, true, false),
            ("a $(b <c)", true, true, false),
            ("a ~/b", true, true, false),
            ("a <(b)", false, false, false),
            ("a 2>/dev/null", false, false, false),
            ("(a >b)", false, false, false),
            ("a --where b>1", false, false, true),
            ("a 0<b", false, false, true),
            ("a &>b", false, false, true),
            ("(a) >>b", false, false, true),
        ] {
            let found = only(text);
            assert_eq!(
                (!found.is_compound, found.needs_expansion, found.redirects),
                (is_simple, needs_expansion, redirects),
                "{text}"
            );
        }
    }

    #[test]
    fn finds_the_names_of_variables() {
        assert_eq!(Vec::from_iter(variables(r#"a "$ONE" ${TWO:-x} $(b) $"#)), ["ONE", "TWO"]);
    }
}
