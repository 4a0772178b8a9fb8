//! Reads a DOCTYPE's internal subset, which quick-xml hands over as text.

use std::collections::{HashMap, HashSet};

use howdah_record::{Error, quote};

use crate::entities::{
    Budget, Checked, Declarations, Entities, LONE_AMPERSAND, Meaning, Problem, ill_formed,
};
use crate::syntax::{self, is_name_char, is_space};

/// Its declarations take many times this in memory, and every task of a job is sent them.
const MOST_BYTES: usize = 8 << 20;

/// `text` is what stands between `<!DOCTYPE` and the last `>`.
pub fn parse(text: &str, declarations: &mut Declarations, budget: &mut Budget) -> Checked<()> {
    if text.len() > MOST_BYTES {
        let problem = format!("a DOCTYPE past the limit of {MOST_BYTES} bytes");
        return Err(Problem::Excessive(Error::data(problem)));
    }
    let text = normalized(text)?;
    let mut tokens = Tokens(&text);
    let mut subset = Subset::default();
    subset.declarations.is_xml_1_1 = declarations.is_xml_1_1;
    if tokens.any(|token| token == "[") {
        let Some(inner) = tokens.0.trim_end_matches(is_space).strip_suffix(']') else {
            return ill_formed("a DOCTYPE without its closing ]");
        };
        subset.read(inner, budget)?;
    }
    *declarations = Declarations { supplied: declarations.supplied.clone(), ..subset.declarations };
    Ok(())
}

/// The entities of a DTD or of a list of declarations. All else in it is passed over.
pub fn read_entities(text: &str) -> Result<Entities, Error> {
    let mut subset = Subset { skips_attributes: true, ..Subset::default() };
    let text = normalized(text.trim_start_matches('\u{FEFF}'))?;
    match subset.read(&text, &mut Budget::default()) {
        Ok(()) => Ok(subset.declarations.entities),
        Err(Problem::IllFormed(error) | Problem::Excessive(error)) => Err(error),
    }
}

fn normalized(text: &str) -> Result<String, Error> {
    syntax::check_chars(text).map(|()| text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Words, quoted strings with their quotes, and single marks.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let rest = self.0.trim_start_matches(is_space);
        let is_word = |c: char| is_name_char(c) || c == '#';
        let len = match rest.chars().next()? {
            mark @ ('"' | '\'') => rest[1..].find(mark)? + 2,
            first if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            mark => mark.len_utf8(),
        };
        self.0 = &rest[len..];
        Some(&rest[..len])
    }
}

fn literal(token: &str) -> Option<&str> {
    token.starts_with(['"', '\'']).then(|| &token[1..token.len() - 1])
}

#[derive(Default)]
struct Subset {
    declarations: Declarations,
    parameters: HashMap<String, Option<String>>,
    /// By element.
    declared_attributes: HashMap<String, HashSet<String>>,
    skips_attributes: bool,
}

impl Subset {
    fn read(&mut self, mut rest: &str, budget: &mut Budget) -> Checked<()> {
        loop {
            rest = rest.trim_start_matches(is_space);
            let start = rest;
            let unreadable =
                || Error::data(format!("the DOCTYPE cannot be read at {}", quote(start)));
            let past = |closer: &str| start.split_once(closer).ok_or_else(unreadable);
            rest = match rest.as_bytes() {
                [] => return Ok(()),
                [b'<', b'!', b'-', b'-', ..] => past("-->")?.1,
                [b'<', b'?', ..] => past("?>")?.1,
                [b'%', ..] => {
                    let (reference, after) = past(";")?;
                    if let Some(Some(text)) = self.parameters.get(&reference[1..]).cloned() {
                        budget.expand(text.len(), |budget| self.read(&text, budget))?;
                    }
                    after
                }
                [b'<', b'!', ..] => {
                    let mut tokens = Tokens(&rest[2..]);
                    let words: Vec<_> = tokens.by_ref().take_while(|&token| token != ">").collect();
                    match words[..] {
                        ["ENTITY", "%", name, value, ..] => {
                            let text = self.replacement(value)?;
                            self.parameters.entry(name.into()).or_insert(text);
                        }
                        ["ENTITY", name, value, ..] => {
                            let text = self.replacement(value)?;
                            self.declarations.entities.entry(name.into()).or_insert(text);
                        }
                        ["ATTLIST", ..] if self.skips_attributes => {}
                        ["ATTLIST", element, ref rules @ ..] => {
                            self.attribute_list(element, rules).ok_or_else(unreadable)?
                        }
                        ["ELEMENT" | "NOTATION", ..] => {}
                        _ => return Err(unreadable().into()),
                    }
                    tokens.0
                }
                _ => return Err(unreadable().into()),
            };
        }
    }

    /// Character references in an entity's value are replaced now, and others when it is used.
    fn replacement(&self, value: &str) -> Checked<Option<String>> {
        let Some(value) = literal(value) else { return Ok(None) };
        let mut pieces = value.split("&#");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let Some((number, after)) = piece.split_once(';') else {
                return ill_formed(LONE_AMPERSAND);
            };
            if let Meaning::Char(c) = self.declarations.resolve(&format!("#{number}"))? {
                text.push(c);
            }
            text.push_str(after);
        }
        Ok(Some(text))
    }

    fn attribute_list(&mut self, element: &str, mut words: &[&str]) -> Option<()> {
        let declared = self.declared_attributes.entry(element.into()).or_default();
        let mut rules = self.declarations.attributes.remove(element).unwrap_or_default();
        while let [name, kind, ..] = *words {
            let is_last =
                |word: &&str| literal(word).is_some() || ["#REQUIRED", "#IMPLIED"].contains(word);
            let last = words.iter().position(is_last)?;
            syntax::check_name(name).ok()?;
            if declared.insert(name.into()) {
                rules.tokens.extend((kind != "CDATA").then(|| name.into()));
                rules
                    .defaults
                    .extend(literal(words[last]).map(|value| (name.into(), value.into())));
            }
            words = &words[last + 1..];
        }
        if rules.tokens.len() + rules.defaults.len() > 0 {
            self.declarations.attributes.insert(element.into(), rules);
        }
        words.is_empty().then_some(())
    }
}
