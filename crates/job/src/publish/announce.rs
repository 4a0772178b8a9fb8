//! Says how a job went, and prints the path of its result last.

use std::io::{self, Write};
use std::path::Path;

use howdah_record::codec::{bare_name, has_ending};
use howdah_record::files::REJECTS_FILE;
use howdah_record::{Dialect, Result, Schema, Tally, quote};
use howdah_write::{HiveData, hive_table};

use crate::destination::resolved;
use crate::{Location, Options, Run, Summary, say};

pub fn announce(run: &Run, schema: &Schema, tree: &str) -> Result<()> {
    let Summary { read, tally, shuffled_bytes, matching, rejects, .. } = &run.summary;
    let Tally { written, skipped, changed, .. } = tally;
    matching.report().into_iter().for_each(say);
    let (files, is_table) = (run.destination.files.as_ref(), run.destination.table.is_some());
    let named = run.options.folder().map(|folder| folder.trim_end_matches('/'));
    let own = if is_table { String::new() } else { format!("/{}", run.script.timestamp) };
    let folder = named.map(|named| format!("{named}{own}"));
    let kept = files.map(|[_, kept]| kept.name.clone());
    let kept = kept.or(folder.as_ref().map(|folder| format!("{folder}/{REJECTS_FILE}")));
    let mut line = format!("{read} records read, {written} written, {skipped} skipped");
    line.extend(kept.filter(|_| !rejects.is_empty()).map(|kept| format!(" (see {kept})")));
    line.extend((*shuffled_bytes > 0).then(|| format!("; {shuffled_bytes} bytes shuffled")));
    let lost = format!("; the dialect could not keep {changed} values as they were");
    say(line + if *changed > 0 { &lost } else { "" });

    note_misleading_name(&run.options, schema);
    let name = folder.or(files.map(|[file, _]| file.name.clone()));
    let Some(name) = name.filter(|_| run.options.to.as_deref() != Some("-")) else { return Ok(()) };
    match statement(&name, named, schema)? {
        // A script that asks for Parquet under a new name wants that name alone.
        Some((Dialect::Parquet, statement)) if !is_table => eprintln!("{statement}"),
        Some((_, statement)) => writeln!(io::stdout(), "{statement}")?,
        None => {}
    }
    Ok(writeln!(io::stdout(), "{tree}{name}")?)
}

/// A name's ending chooses only Parquet and a codec, so `--to rows.csv` alone still gives TSV.
fn note_misleading_name(options: &Options, schema: &Schema) {
    let is_tsv = schema.form.as_ref().is_some_and(|form| form.dialect == Dialect::Tsv);
    let Some(to) = options.to.as_deref().filter(|_| is_tsv && options.table.dialect.is_none())
    else {
        return;
    };
    let is_named = |dialect: &&str| has_ending(bare_name(to), &format!(".{dialect}"));
    if let Some(dialect) = ["csv", "jsonl"].into_iter().find(is_named) {
        say(format!(
            "note: the rows in {to} are TSV; --dialect {dialect} writes what its name says"
        ));
    }
}

/// What makes Hive read the result. `folder` is what the user called its folder, if it has one.
fn statement(
    name: &str,
    folder: Option<&str>,
    schema: &Schema,
) -> Result<Option<(Dialect, String)>> {
    let form =
        schema.form.as_ref().filter(|it| matches!(it.dialect, Dialect::Hive | Dialect::Parquet));
    let Some((form, columns)) = form.zip(schema.columns.as_ref()) else { return Ok(None) };
    let uri = match Location::parse(name) {
        Location::Local(path) => Location::Local(resolved(&path)?).uri(),
        Location::Remote(uri) => uri,
    };
    let (title, data) = match folder {
        Some(folder) => (Path::new(folder).file_name(), HiveData::Folder(&uri)),
        None => (Path::new(name).file_stem(), HiveData::LocalFile(&uri["file://".len()..])),
    };
    let mut in_files = columns.iter().filter(|column| !form.partition_by.contains(column));
    let odd = in_files.find(|column| column.contains(['.', ':', ',', ';']));
    if let Some(column) = odd.filter(|_| form.dialect == Dialect::Parquet).map(quote) {
        say(format!("note: Hive refuses a column named {column}; name it in -f, as in NAME=FIELD"));
    }
    let statement = hive_table(&title.unwrap_or_default().to_string_lossy(), columns, form, data)?;
    Ok(Some((form.dialect, statement)))
}
