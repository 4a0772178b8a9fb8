//! `_schema.json`: for each table, where each path under one of its rows goes.

use std::fmt;

use howdah_ops::profile::{ANY_KEY, INNER_ARRAY};
use howdah_record::types::Type;
use howdah_record::{Error, Result, quote};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// The step from a value to the name that it has in its object.
pub const OWN_KEY: &str = "\0#key";
/// The path of a row's own value.
const ITSELF: &str = "$";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    version: u32,
    /// As for `--record`.
    #[serde(default)]
    pub record: Option<String>,
    /// The first holds the records.
    pub tables: IndexMap<String, IndexMap<String, Target>>,
}

/// With none of these, the path may hold only nulls and empty values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<Type>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drop: bool,
}

impl Mapping {
    pub fn new(record: Option<String>) -> Self {
        Self { version: VERSION, record, tables: IndexMap::new() }
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let json = json.strip_prefix(howdah_record::BOM).unwrap_or(json);
        let mapping: Self =
            serde_json::from_slice(json).map_err(|why| Error::usage(why.to_string()))?;
        let problem = format!("this is version {} of the format", mapping.version);
        match mapping.version {
            VERSION => Ok(mapping),
            _ => Error::refusal(problem, format!("this howdah reads {VERSION}, so upgrade it")),
        }
    }
}

/// JSON with a line for each path, so that it is easy to edit and to compare.
impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn json(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("its keys are strings")
        }
        let line = |(path, target)| format!("      {}: {}", json(path), json(target));
        let tables = self.tables.iter().map(|(name, paths)| {
            format!(
                "    {}: {{\n{}\n    }}",
                json(name),
                Vec::from_iter(paths.iter().map(line)).join(",\n")
            )
        });
        let (record, tables) = (json(&self.record), Vec::from_iter(tables).join(",\n"));
        writeln!(
            f,
            "{{\n  \"version\": {VERSION},\n  \"record\": {record},\n  \"tables\": {{\n{tables}\n  }}\n}}"
        )
    }
}

/// The step that a bare word stands for, if that is no member's name.
fn special(word: &str) -> Option<&'static str> {
    [ANY_KEY, INNER_ARRAY, OWN_KEY].into_iter().find(|step| step[1..] == *word)
}

/// Steps with dots between. A name that could be misread stands in single quotes.
pub fn path_text(steps: &[impl AsRef<str>]) -> String {
    let word = |step: &str| match step.strip_prefix('\0').filter(|word| special(word).is_some()) {
        Some(word) => word.into(),
        None if ["", ITSELF].contains(&step)
            || special(step).is_some()
            || step.contains(['.', '\'']) =>
        {
            format!("'{}'", step.replace('\'', "''"))
        }
        None => step.to_owned(),
    };
    if steps.is_empty() {
        ITSELF.into()
    } else {
        Vec::from_iter(steps.iter().map(|it| word(it.as_ref()))).join(".")
    }
}

pub fn path_steps(path: &str) -> Result<Vec<String>> {
    let mut is_quoted = false;
    let words = path.split(|c| {
        is_quoted ^= c == '\'';
        c == '.' && !is_quoted
    });
    let step = |word: &str| match word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(quoted) => Ok(quoted.replace("''", "'")),
        None if word.is_empty() || word.contains('\'') => Error::refusal(
            format!("{} is no path", quote(path)),
            "put an odd name in single quotes",
        ),
        None => Ok(special(word).unwrap_or(word).into()),
    };
    if path == ITSELF { Ok(Vec::new()) } else { words.map(step).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_from_a_path() {
        let steps = ["a", "", "*", ANY_KEY, "b.'c'", "$", INNER_ARRAY, "#key", OWN_KEY, "'"];
        assert_eq!(path_text(&steps), "a.''.'*'.*.'b.''c'''.'$'.[].'#key'.#key.''''");
        assert_eq!(path_steps(&path_text(&steps)).unwrap(), steps);
        assert!(path_steps("a..b").is_err() && path_steps("it's").is_err());
    }

    #[test]
    fn a_mapping_reads_back_unless_it_is_newer() {
        let stored = include_str!("../../../tests/stored/schema-1.json");
        assert_eq!(Mapping::parse(stored.as_bytes()).unwrap().to_string(), stored);
        assert!(Mapping::parse(stored.replace(": 1,", ": 2,").as_bytes()).is_err());
    }
}
