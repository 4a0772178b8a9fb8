//! The forms in which a survey is written.

use std::collections::BTreeSet;
use std::io::Write;

use clap::ValueEnum;
use howdah_expr::dotted_name;
use howdah_record::types::{Scalar, Type};
use howdah_record::{Output, Result};

use super::{ARRAY, Facts, OBJECT, PartialLine, Path, SCALARS, TYPES};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Report {
    All,
    Table,
    Fields,
    Arrays,
    Types,
    /// For a later merge.
    #[value(skip)]
    Partial,
    /// For a later merge too, from which tables are designed.
    #[value(skip)]
    Structure,
}

type Visit<'a> = dyn FnMut(&[&str], &Path) -> Result<()> + 'a;

/// Visits the paths in the order of their names.
fn walk<'a>(
    paths: &'a [Path],
    index: usize,
    names: &mut Vec<&'a str>,
    visit: &mut Visit,
) -> Result<()> {
    visit(names, &paths[index])?;
    for (name, child) in paths[index].children() {
        names.push(name);
        walk(paths, child, names, visit)?;
        names.pop();
    }
    Ok(())
}

impl Report {
    pub(super) fn start(self, out: &mut Output) -> Result<()> {
        out.wants_header = matches!(self, Self::All | Self::Table);
        let names = ["path", "types", "records", "values", "repeats", "example"].map(String::from);
        if out.wants_header { out.name_columns(&names) } else { Ok(()) }
    }

    pub(super) fn write(self, paths: &[Path], out: &mut Output) -> Result<()> {
        let (mut fields, mut arrays) = (Vec::new(), BTreeSet::new());
        walk(paths, 0, &mut Vec::new(), &mut |names, path| {
            let Path { facts, children, .. } = path;
            if facts.records == 0 {
                return Ok(());
            }
            let dotted =
                names.iter().map(|name| dotted_name("", name)).collect::<Vec<_>>().join(".");
            let name = if names.is_empty() { "$".into() } else { dotted };
            match self {
                Self::All | Self::Table => write_row(&name, facts, out),
                Self::Partial | Self::Structure => {
                    let path = names.iter().map(|&name| name.into()).collect();
                    serde_json::to_writer(
                        &mut out.bytes,
                        &PartialLine { path, facts: facts.clone() },
                    )?;
                    out.bytes.push(b'\n');
                    return out.flush_if_full();
                }
                Self::Fields | Self::Arrays | Self::Types => {}
            }
            // `x.#text` also serves the records in which x is plain text.
            let has_scalars = (facts.types | facts.element_types) & SCALARS != 0;
            if children.is_empty() || (has_scalars && children.get(b"#text").is_none()) {
                fields.push(if self == Self::Types {
                    format!("{name}={}", type_of(paths, names))
                } else {
                    name
                });
            }
            arrays.extend(names.last().filter(|_| facts.repeats()).map(|&name| name.to_owned()));
            out.flush_if_full()
        })?;

        let (fields, arrays) = (fields.join(","), Vec::from_iter(arrays).join(","));
        let shell_word = |list: &str| format!("'{}'", list.replace('\'', r"'\''"));
        match self {
            Self::All if !fields.is_empty() => {
                writeln!(out.bytes, "\njson2tsv -f {}", shell_word(&fields))?;
                if !arrays.is_empty() {
                    writeln!(out.bytes, "xml2json --array {}", shell_word(&arrays))?;
                }
            }
            Self::Fields | Self::Types => writeln!(out.bytes, "{fields}")?,
            Self::Arrays => writeln!(out.bytes, "{arrays}")?,
            _ => {}
        }
        Ok(())
    }
}

/// The type that holds what the field with these names gives.
fn type_of(paths: &[Path], names: &[&str]) -> Type {
    let (mut path, mut lists) = (&paths[0], usize::from(paths[0].facts.repeats()));
    let mut typing = path.facts.typing;
    for &name in names {
        let outer = path.facts.typing;
        path = &paths[path.children.get(name.as_bytes()).expect("the names were walked")];
        (typing, lists) = (path.facts.typing, lists.min(1) + usize::from(path.facts.repeats()));
        // `x.#text` also gives an x that is plain text.
        if name == "#text" {
            typing.merge(outer);
        }
    }
    let Facts { types, element_types, .. } = path.facts;
    let is_plain = lists < 2 && (types & OBJECT | element_types & (OBJECT | ARRAY)) == 0;
    Type { scalar: if is_plain { typing.narrowest() } else { Scalar::String }, is_list: lists > 0 }
}

impl Facts {
    fn repeats(&self) -> bool {
        self.types & ARRAY != 0
    }
}

fn write_row(name: &str, facts: &Facts, out: &mut Output) {
    let names = |bits: u8| {
        TYPES
            .iter()
            .enumerate()
            .filter(move |(index, _)| bits >> index & 1 != 0)
            .map(|(_, name)| *name)
    };
    let elements = names(facts.element_types).collect::<Vec<_>>().join("|");
    let types: Vec<_> = names(facts.types)
        .map(|name| if name == "array" { format!("[{elements}]") } else { name.into() })
        .collect();
    let repeats = if facts.repeats() { "yes" } else { "no" };
    let [records, values] = [facts.records, facts.values].map(|count| count.to_string());
    for text in [name, &types.join("|"), &records, &values, repeats, &facts.example] {
        out.cell(text.as_bytes());
    }
    out.end_row();
}
