//! Which of a table's columns name its folders, and which stay in its files.

use howdah_record::types::{self, Scalar, Type};
use howdah_record::{Error, Result, RowForm, columns, quote};

use crate::names::hive_name;

/// A table's columns, divided between its folders and its files.
pub struct Division {
    /// For each level of folders: its column's index, its name there, and its type.
    pub levels: Vec<(usize, String, Type)>,
    /// The form and the names of what the files hold.
    pub form: RowForm,
    pub names: Vec<String>,
}

impl Division {
    pub fn of(form: &RowForm, names: &[String]) -> Result<Self> {
        let (types, mut levels) =
            (types::of_columns(&form.types, names)?, Vec::<(usize, String, Type)>::new());
        let refuse = |problem: &str| Err(Error::usage(problem).about("--partition-by"));
        for column in &form.partition_by {
            let index =
                columns::find(column, Some(names)).map_err(|it| it.about("--partition-by"))?;
            let (name, kind) = (hive_name(&names[index]), types[index]);
            if names.iter().enumerate().any(|(other, it)| other != index && hive_name(it) == name)
                || levels.iter().any(|level| level.0 == index)
            {
                return refuse(&format!("two columns would be called {}", quote(name)));
            } else if kind.is_list || matches!(kind.scalar, Scalar::Double | Scalar::Timestamp) {
                return refuse(&format!("engines do not read a folder's name back as {kind}"));
            }
            levels.push((index, name, kind));
        }
        let kept = (0..names.len()).filter(|&index| levels.iter().all(|level| level.0 != index));
        let kept = Vec::from_iter(kept.map(|index| (names[index].clone(), types[index])));
        if kept.is_empty() && !levels.is_empty() {
            return refuse("no column would be left for the files");
        }
        let names = kept.iter().map(|(name, _)| name.clone()).collect();
        let types = kept.into_iter().filter(|(_, kind)| *kind != Type::default()).collect();
        Ok(Self {
            levels,
            names,
            form: RowForm { types, partition_by: Vec::new(), ..form.clone() },
        })
    }
}
