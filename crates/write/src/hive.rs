//! The statements that make Hive read our rows.

/// Where Hive finds the rows.
pub enum HiveData<'a> {
    Folder(&'a str),
    LocalFile(&'a str),
}

/// The statements that make Hive read [`Dialect::Hive`](crate::Dialect::Hive).
pub fn hive_table(table: &str, columns: &[String], data: HiveData, has_header: bool) -> String {
    let mut names: Vec<String> = Vec::new();
    for column in columns {
        let base = hive_name(column);
        let mut numbered = (2..).map(|number| format!("{base}_{number}"));
        let mut name = base.clone();
        while names.contains(&name) {
            name = numbered.next().unwrap_or_default();
        }
        names.push(name);
    }
    let columns: Vec<_> = names.iter().map(|name| format!("  `{name}` STRING")).collect();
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

/// Hive ignores case, and refuses dots and colons even between backquotes.
fn hive_name(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    if words.is_empty() { "value".into() } else { words.join("_").to_lowercase() }
}
