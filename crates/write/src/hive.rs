//! The statements that make Hive read our rows.

use howdah_record::types::{self, Scalar, Type};
use howdah_record::{Dialect, Result, RowForm};

use crate::Division;
use crate::names::{distinct, hive_name};

const TEXT_STORAGE: &str = r"ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES (
  'field.delim' = '\t',
  'escape.delim' = '\\',
  'serialization.escape.crlf' = 'true'
)
STORED AS TEXTFILE";

/// Where Hive finds the rows.
pub enum HiveData<'a> {
    Folder(&'a str),
    LocalFile(&'a str),
}

/// The statements that make Hive and Spark read a table in Parquet or in the `hive` dialect.
pub fn hive_table(
    table: &str,
    columns: &[String],
    form: &RowForm,
    data: HiveData,
) -> Result<String> {
    let Division { levels, form, names } = Division::of(form, columns)?;
    let (types, is_parquet) =
        (types::of_columns(&form.types, &names)?, form.dialect == Dialect::Parquet);
    // Parquet's columns are found by their names, and those of text by their places.
    let names =
        if is_parquet { names } else { distinct(names.iter().map(|it| hive_name(it))).collect() };
    let declared = |name: &str, kind| format!("  {} {}", identifier(name), sql_type(kind));
    let columns = Vec::from_iter(names.iter().zip(types).map(|(name, kind)| declared(name, kind)))
        .join(",\n");
    let levels =
        Vec::from_iter(levels.iter().map(|(_, name, kind)| declared(name, *kind))).join(",\n");
    // Hive refuses a table's name beyond ASCII.
    let table = identifier(&hive_name(&table.replace(|c: char| !c.is_ascii(), "_")));
    let (partitions, repair) = match &*levels {
        "" => Default::default(),
        _ => (format!("PARTITIONED BY (\n{levels}\n)\n"), format!("\nMSCK REPAIR TABLE {table};")),
    };
    let storage = if is_parquet { "STORED AS PARQUET" } else { TEXT_STORAGE };
    let literal =
        |path: &str| path.replace('\\', "\\\\").replace('\'', "\\'").replace(';', "\\073");
    let skip = if form.header { "\nTBLPROPERTIES ('skip.header.line.count' = '1')" } else { "" };
    let rest = match data {
        HiveData::Folder(path) => format!("\nLOCATION '{}'{skip};{repair}", literal(path)),
        HiveData::LocalFile(path) => {
            format!("{skip};\nLOAD DATA LOCAL INPATH '{}' INTO TABLE {table};", literal(path))
        }
    };
    Ok(format!("CREATE EXTERNAL TABLE {table} (\n{columns}\n)\n{partitions}{storage}{rest}"))
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn sql_type(Type { scalar, is_list }: Type) -> String {
    let name =
        if scalar == Scalar::Int { "BIGINT".into() } else { scalar.to_string().to_uppercase() };
    if is_list { format!("ARRAY<{name}>") } else { name }
}
