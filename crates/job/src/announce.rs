//! Says how a job went, and prints the path of its result last.

use std::io::{self, Write};
use std::path::Path;

use howdah_record::files::REJECTS_FILE;
use howdah_record::{Dialect, Result, Schema, Tally, quote};
use howdah_write::{HiveData, hive_table};

use crate::destination::resolved;
use crate::{Location, Run, Summary, say};

pub fn announce(run: &Run, schema: &Schema) -> Result<()> {
    let Summary { read, tally, shuffled_bytes, matching, rejects, .. } = &run.summary;
    let Tally { written, skipped, changed, .. } = tally;
    matching.report().into_iter().for_each(say);
    let (files, named) =
        (run.destination.files.as_ref(), run.options.folder().map(|it| it.trim_end_matches('/')));
    let own = if run.destination.table.is_some() {
        String::new()
    } else {
        format!("/{}", run.script.timestamp)
    };
    let folder = named.map(|named| format!("{named}{own}"));
    let kept = files.map(|[_, kept]| kept.name.clone());
    let kept = kept.or(folder.as_ref().map(|folder| format!("{folder}/{REJECTS_FILE}")));
    let mut line = format!("{read} records read, {written} written, {skipped} skipped");
    line.extend(kept.filter(|_| !rejects.is_empty()).map(|kept| format!(" (see {kept})")));
    line.extend((*shuffled_bytes > 0).then(|| format!("; {shuffled_bytes} bytes shuffled")));
    let lost = format!("; the dialect could not keep {changed} values as they were");
    say(line + if *changed > 0 { &lost } else { "" });

    let name = folder.or(files.map(|[file, _]| file.name.clone()));
    let Some(name) = name.filter(|_| run.options.to.as_deref() != Some("-")) else { return Ok(()) };
    print_statement(&name, named, schema)?;
    Ok(writeln!(io::stdout(), "{name}")?)
}

/// `folder` is what the user called the result's folder, if it has one.
fn print_statement(name: &str, folder: Option<&str>, schema: &Schema) -> Result<()> {
    let form = schema
        .form
        .as_ref()
        .filter(|form| matches!(form.dialect, Dialect::Hive | Dialect::Parquet));
    let Some((form, columns)) = form.zip(schema.columns.as_ref()) else { return Ok(()) };
    let uri = match Location::parse(name) {
        Location::Local(path) => Location::Local(resolved(&path)?).uri(),
        Location::Remote(uri) => uri,
    };
    let (title, data) = match folder {
        Some(folder) => (Path::new(folder).file_name(), HiveData::Folder(&uri)),
        None => (Path::new(name).file_stem(), HiveData::LocalFile(&uri["file://".len()..])),
    };
    let is_refused = |column: &&String| {
        form.dialect == Dialect::Parquet && column.contains(['.', ':', ',', ';'])
    };
    if let Some(column) = columns.iter().find(is_refused) {
        say(format!(
            "note: Hive refuses a column named {}; name it in -f, as in NAME=FIELD",
            quote(column)
        ));
    }
    let statement = hive_table(&title.unwrap_or_default().to_string_lossy(), columns, form, data)?;
    Ok(writeln!(io::stdout(), "{statement}")?)
}
