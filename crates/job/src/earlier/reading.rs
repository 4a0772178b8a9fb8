//! Has a map read an earlier job's rows in the form that its manifest gives.

use howdah_record::{Dialect, Format, Result, RowForm, Schema, list};
use howdah_tools::Setting;
use howdah_write::Division;

use super::is_plain;
use crate::manifest::Layout;
use crate::{Command, Phase};

/// Starts the map with a stage that reads those rows, unless the user's own first command does.
pub fn adopt(layout: Option<&Layout>, map: &mut Phase, commands: &mut [Command]) -> Result<()> {
    let setting = Setting { input: Schema::of(Format::Rows, None), ..map.next.clone() };
    let takes_rows = commands.first().is_none_or(|first| match first {
        Command::Ours(words) => {
            howdah_tools::stage(words, &setting).is_ok_and(|it| it.takes_known_rows)
        }
        Command::Foreign(_) => false,
    });
    match layout {
        Some(layout) if layout.is_our_tsv() => {
            map.next.input = Schema::of(Format::Rows, layout.columns.clone());
        }
        Some(layout) if takes_rows && !is_plain(layout) => {
            map.next.input = Schema::of(Format::Final, None);
            map.push(Command::Ours(reader(layout)?))?;
            map.name_columns(layout.columns.clone())?;
        }
        _ => {}
    }
    // A `csv2tsv` that is told nothing would take the first of the rows for a header.
    if let [Command::Ours(words), ..] = commands
        && takes_rows
        && map.output().format == Format::Rows
        && words[0] == "csv2tsv"
    {
        words.insert(1, "--from=tsv".into());
    }
    Ok(())
}

/// The words of a stage that gives the rows as our TSV, with the columns of their partitions.
fn reader(layout: &Layout) -> Result<Vec<String>> {
    let is_json = layout.dialect == Some(Dialect::Jsonl);
    let flags = match layout.dialect {
        Some(Dialect::Hive) => "--from=hive -d tab",
        Some(Dialect::Csv) => "-d , --quote=\" --escape=none --null= --keep-empty",
        Some(Dialect::Pig) => "-d tab --quote=none --escape=none --null= --keep-empty",
        _ => "--from=tsv",
    };
    let csv = format!("csv2tsv {flags} --no-header --skip-lines={}", u8::from(layout.header));
    let mut words =
        Vec::from_iter(if is_json { "json2tsv" } else { &csv }.split(' ').map(String::from));
    let Some(names) = &layout.columns else { return Ok(words) };
    let form = RowForm { partition_by: layout.partition_by.clone(), ..RowForm::default() };
    let levels = Division::of(&form, names)?.levels;
    let number = |column| 1 + column - levels.iter().filter(|level| level.0 < column).count();
    let field = |column: usize| match levels.iter().find(|level| level.0 == column) {
        Some((_, name, _)) => format!("partition({})", list::quoted(name)),
        None if is_json => format!("[{}]", list::quoted(&names[column])),
        None => format!("[{}]", number(column)),
    };
    words.push(format!("--fields={}", Vec::from_iter((0..names.len()).map(field)).join(",")));
    Ok(words)
}
