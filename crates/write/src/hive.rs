//! The statements that make Hive read our rows.

use std::collections::HashMap;

/// Where Hive finds the rows.
pub enum HiveData<'a> {
    Folder(&'a str),
    LocalFile(&'a str),
}

/// The statements that make Hive read [`Dialect::Hive`](crate::Dialect::Hive).
pub fn hive_table(table: &str, columns: &[String], data: HiveData, has_header: bool) -> String {
    let columns = distinct(columns.iter().map(|column| hive_name(column)));
    let columns: Vec<_> = columns.map(|name| format!("  `{name}` STRING")).collect();
    let (table, columns) = (hive_name(table), columns.join(",\n"));
    let literal =
        |path: &str| path.replace('\\', "\\\\").replace('\'', "\\'").replace(';', "\\073");
    let skip = if has_header { "\nTBLPROPERTIES ('skip.header.line.count' = '1')" } else { "" };
    let rest = match data {
        HiveData::Folder(path) => format!("\nLOCATION '{}'{skip};", literal(path)),
        HiveData::LocalFile(path) => {
            format!("{skip};\nLOAD DATA LOCAL INPATH '{}' INTO TABLE `{table}`;", literal(path))
        }
    };
    format!(
        "CREATE EXTERNAL TABLE `{table}` (\n{columns}\n)\n\
         ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'\n\
         WITH SERDEPROPERTIES (\n  'field.delim' = '\\t',\n  'escape.delim' = '\\\\',\n  \
         'serialization.escape.crlf' = 'true'\n)\nSTORED AS TEXTFILE{rest}"
    )
}

/// Numbers the repeats of a name from 2.
fn distinct(names: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    // Each name that is taken, with the last number that was tried after it.
    let mut taken = HashMap::new();
    names.map(move |base| {
        let mut name = base.clone();
        while taken.contains_key(&name) {
            let number = taken.entry(base.clone()).and_modify(|last| *last += 1).or_insert(1);
            name = format!("{base}_{number}");
        }
        taken.insert(name.clone(), 1_usize);
        name
    })
}

/// Hive ignores case, and refuses dots and colons even between backquotes.
fn hive_name(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    if words.is_empty() { "value".into() } else { words.join("_").to_lowercase() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_numbered_round_the_names_that_are_taken() {
        let names = distinct(["a", "a_2", "a", "a", "a_3"].map(String::from).into_iter());
        assert_eq!(Vec::from_iter(names), ["a", "a_2", "a_3", "a_4", "a_3_2"]);
    }
}
