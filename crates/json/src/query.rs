//! All of RFC 9535, through serde_json_path.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use howdah_record::number::Numeral;
use howdah_record::{Error, Result, quote};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::{Outline, text};

/// The library's tree takes some hundreds of bytes for each value.
const MOST_VALUES: usize = 1_000_000;
/// The library's parser recurses, and tries each level of a filter several times.
const MOST_LEVELS: usize = 12;
/// No two numbers of up to this many digits have the same double.
const DIGITS_OF_A_DOUBLE: usize = 15;

#[derive(Clone, Debug)]
pub struct Query {
    path: JsonPath,
    text: String,
    /// Where the text has numbers that its filters compare with.
    literals: Vec<Range<usize>>,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid =
            |error: String| Error::usage(format!("{} is not valid JSONPath: {error}", quote(text)));
        // The library panics on these.
        if text.trim_end_matches(['d', 'D']).ends_with("\\u") {
            return Err(invalid("it ends inside an escape".into()));
        }
        let open = text.bytes().scan(0_usize, |open, byte| {
            *open = (*open + usize::from(b"([".contains(&byte)))
                .saturating_sub(usize::from(b")]".contains(&byte)));
            Some(*open)
        });
        if open.max() > Some(MOST_LEVELS) {
            return Err(invalid(format!("it nests past the limit of {MOST_LEVELS} levels")));
        }
        let path = JsonPath::parse(text).map_err(|error| invalid(error.to_string()))?;
        Ok(Self { path, text: text.into(), literals: literals(text) })
    }

    /// The matches as raw values. The library's own would have their numbers rewritten.
    pub fn matches<'a>(&self, record: &'a [u8]) -> Result<Vec<&'a [u8]>> {
        let mut builder = Builder { outline: Outline::of(record), ..Builder::default() };
        let (mut tree, mut respelt) = (builder.tree(record)?, None);
        let literal = |span: &Range<usize>| &self.text.as_bytes()[span.clone()];
        builder.numbers.extend(self.literals.iter().map(literal));
        if self.text.contains('?') && builder.numbers.iter().any(|number| is_inexact(number)) {
            builder.doubles = distinct_doubles(std::mem::take(&mut builder.numbers));
            builder.values = 0;
            drop(tree);
            tree = builder.tree(record)?;
            let mut text = self.text.clone();
            for span in self.literals.iter().rev() {
                let double = builder.doubles.get(literal(span));
                double.inspect(|double| text.replace_range(span.clone(), &format!("{double:e}")));
            }
            respelt = (text != self.text).then(|| Self::parse(&text)).transpose()?;
        }
        let found = respelt.as_ref().unwrap_or(self).path.query(&tree);
        let mut origins = found.iter().map(|&node| (std::ptr::from_ref(node), &[][..])).collect();
        note_origins(&builder.outline, &tree, record, &mut origins);
        Ok(found.iter().map(|&node| origins[&std::ptr::from_ref(node)]).collect())
    }
}

#[derive(Default)]
struct Builder<'a> {
    outline: Outline,
    values: usize,
    numbers: Vec<&'a [u8]>,
    /// What stands for a number, where its nearest double would not do.
    doubles: HashMap<&'a [u8], f64>,
}

impl<'a> Builder<'a> {
    /// serde_json would refuse half a surrogate pair, `1e999` and 129 levels.
    fn tree(&mut self, value: &'a [u8]) -> Result<Value> {
        self.values += 1;
        if self.values > MOST_VALUES {
            let problem = format!("this JSONPath has a limit of {MOST_VALUES} values in a record");
            return Error::refusal(problem, "stream smaller records with --records '$.items[*]'");
        }
        Ok(match value[0] {
            b'{' => {
                let members = Vec::from_iter(self.outline.members(value).take(MOST_VALUES));
                let members = members
                    .into_iter()
                    .map(|(name, value)| Ok((name.to_str_lossy().into_owned(), self.tree(value)?)));
                members.collect::<Result<_>>()?
            }
            b'[' => {
                let elements = Vec::from_iter(self.outline.elements(value).take(MOST_VALUES));
                elements.into_iter().map(|element| self.tree(element)).collect::<Result<_>>()?
            }
            b'"' => text::of(value).unwrap_or_default().to_str_lossy().into(),
            b'n' => Value::Null,
            first @ (b't' | b'f') => (first == b't').into(),
            _ => {
                self.numbers.push(value);
                self.doubles.get(value).copied().unwrap_or_else(|| nearest_double(value)).into()
            }
        })
    }
}

fn note_origins<'a>(
    outline: &Outline,
    node: &Value,
    value: &'a [u8],
    origins: &mut HashMap<*const Value, &'a [u8]>,
) {
    origins.entry(node).and_modify(|origin| *origin = value);
    for (name, value) in outline.members(value) {
        if let Some(child) = node.get(&*name.to_str_lossy()) {
            note_origins(outline, child, value, origins);
        }
    }
    for (child, value) in node.as_array().into_iter().flatten().zip(outline.elements(value)) {
        note_origins(outline, child, value, origins);
    }
}

fn is_inexact(number: &[u8]) -> bool {
    number.len() > DIGITS_OF_A_DOUBLE || number.find_byteset("eE").is_some()
}

/// Room is left at both ends, for [`distinct_doubles`] to step into.
fn nearest_double(number: &[u8]) -> f64 {
    number.to_str_lossy().parse().unwrap_or(0.0_f64).clamp(-1e308, 1e308)
}

/// The library compares doubles. This moves the numbers that would share one to doubles of their
/// own, in their true order.
fn distinct_doubles(numbers: Vec<&[u8]>) -> HashMap<&[u8], f64> {
    let parsed = numbers.into_iter().filter_map(|text| Some((text, Numeral::parse(text)?)));
    let mut rising: Vec<_> = parsed.collect();
    rising.sort_by(|one, other| one.1.compare(&other.1));
    let (mut moved, mut double) = (HashMap::new(), f64::MIN);
    for equals in rising.chunk_by(|one, other| one.1.compare(&other.1).is_eq()) {
        let nearest = nearest_double(equals[0].0);
        double = nearest.max(double.next_up());
        if double != nearest || nearest.abs() == 1e308 {
            moved.extend(equals.iter().map(|&(text, _)| (text, double)));
        }
    }
    moved
}

/// The numbers that stand beside a comparison's sign, outside strings.
fn literals(query: &str) -> Vec<Range<usize>> {
    const SIGNS: [char; 4] = ['<', '>', '=', '!'];
    let (mut spans, mut open_quote, mut chars) = (Vec::new(), None, query.char_indices());
    while let Some((at, c)) = chars.next() {
        let follows_word = || query[..at].ends_with(|c: char| !" \t\r\n<>=(?&|".contains(c));
        match (open_quote, c) {
            (Some(_), '\\') => _ = chars.next(),
            (Some(open), _) => open_quote = (c != open).then_some(open),
            (None, '"' | '\'') => open_quote = Some(c),
            (None, '-' | '0'..='9') if !follows_word() => {
                let after = query[at..].trim_start_matches(|c| "0123456789.eE+-".contains(c));
                if query[..at].trim_end().ends_with(SIGNS) || after.trim_start().starts_with(SIGNS)
                {
                    spans.push(at..query.len() - after.len());
                }
            }
            _ => {}
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(query: &str, record: &str) -> String {
        let matches = Query::parse(query).unwrap().matches(record.as_bytes()).unwrap();
        matches.join(&b' ').to_str_lossy().into()
    }

    #[test]
    fn filters_compare_long_numbers_exactly() {
        let ids = "[10000000000000002,10000000000000001,1e16,0.1,0.10000000000000000001]";
        assert_eq!(found("$[?@==10000000000000001]", ids), "10000000000000001");
        assert_eq!(
            found("$[?10000000000000000<@ && @<10000000000000002]", ids),
            "10000000000000001"
        );
        assert_eq!(found("$[?@==$[3]]", ids), "0.1");
        assert_eq!(found("$[?@>$[0]]", "[1e999,1e998,2e999]"), "2e999");
    }

    #[test]
    fn a_query_that_ends_inside_an_escape_is_refused() {
        let whole = r"$['\uD83D\ude42']";
        assert!((2..whole.len()).all(|len| Query::parse(&whole[..len]).is_err()));
    }

    #[test]
    fn indexes_names_and_strings_are_no_literals() {
        let query = "$[ 1][?@.a1 == -2.5e3 || @['>3'] == '<4' || 5 != @[6]]";
        let texts: Vec<_> = literals(query).into_iter().map(|span| &query[span]).collect();
        assert_eq!(texts, ["-2.5e3", "5"]);
    }
}
