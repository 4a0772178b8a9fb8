//! The form of a job's result, which its last phase is made to write: dialect, types and codec.

use howdah_record::codec::{Codec, has_ending};
use howdah_record::{Dialect, Error, Format, Result, RowForm};
use howdah_tools::flags::{self, TableFlags};
use howdah_write::Division;

use crate::{Command, Options, Phase, commands};

/// The one that the flags or the name of `--to` ask for.
fn dialect(options: &Options) -> Result<Option<Dialect>> {
    let is_named = options.to.as_ref().is_some_and(|to| has_ending(to, ".parquet"));
    match options.table.dialect {
        dialect if !is_named => Ok(dialect),
        None | Some(Dialect::Parquet) => Ok(Some(Dialect::Parquet)),
        _ => Error::refusal("--dialect and the name of --to differ", "drop one of them"),
    }
}

/// The last stage writes the dialect, so one of ours is added after a foreign command.
pub fn shape_rows(last: &mut Phase, options: &Options) -> Result<()> {
    let asked = dialect(options)?;
    // The last stage may have chosen a dialect by its own flags.
    let agrees = |own: &RowForm| asked.is_none_or(|asked| asked == own.dialect);
    let own = last.output().form.clone().filter(|own| own.dialect != Dialect::Tsv && !own.header);
    let own = own.filter(agrees);
    let dialect = asked.or(own.as_ref().map(|own| own.dialect));
    let mut form = TableFlags { dialect, ..options.table.clone() }.form()?;
    form.partition_by = flags::names(&options.partition_by).unwrap_or_default();
    let flag = match () {
        _ if form.header => "--header",
        _ if !form.partition_by.is_empty() => "--partition-by",
        _ if asked != options.table.dialect => "a --to that ends in .parquet",
        _ if asked.is_some() || form.dialect == Dialect::Parquet => "--dialect",
        _ => return Ok(()),
    };
    match own {
        Some(own) => form.types = [own.types, form.types].concat(),
        None => last.require(Format::Rows, flag)?,
    }
    let names = last.output().columns.clone();
    if names.is_none() && (form.needs_names() || form.dialect == Dialect::Hive) {
        return Error::refusal("the names of the columns are unknown", "give --columns a,b,c");
    } else if !last.ends_with_ours() {
        last.push(Command::Ours(commands::rows(None)))?;
    }
    names.as_ref().map(|names| Division::of(&form, names)).transpose()?;
    let (index, headless) = (last.stages.len() - 1, RowForm { header: false, ..form.clone() });
    last.stages[index].1.table = Some((headless, names));
    (last.next.input.format, last.next.input.form) = (form.format(), Some(form));
    last.stage(index, None)?.map(|stage| stage.describe()).transpose().map(drop)
}

/// What a foreign last command writes may be compressed already, so the name of `--to` is heeded
/// only once that can be seen.
pub fn choose_codec(last: &mut Phase, options: &Options) -> Result<()> {
    let named = Some(options.codec_of_name()).filter(|&named| named != Codec::Plain);
    last.codec = options.compress.or(named.filter(|_| last.ends_with_ours())).unwrap_or_default();
    if last.codec == Codec::Plain {
        Ok(())
    } else if last.is_parquet() {
        Error::refusal("Parquet is compressed inside", "drop --compress, or the ending of --to")
    } else if named.is_some_and(|named| named != last.codec) {
        Error::refusal("--compress and the name of --to differ", "drop one of them")
    } else if !last.codec.can_pack() {
        let problem = format!("howdah does not write {} files", last.codec.extension());
        Error::refusal(problem, "use .gz or .zst, or end --finish with a command that does")
    } else {
        Ok(())
    }
}
