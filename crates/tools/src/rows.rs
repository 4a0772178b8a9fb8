//! A stage that only the driver uses, where no tool of ours has written the rows.

use clap::Parser;
use howdah_ops::join::{Join, JoinType, KeyFirst, Tagger};
use howdah_record::lines::{Copier, TsvReader};
use howdah_record::{Precedent, Result};

use crate::flags::{self, InputFlags, NameFlags, TableFlags};
use crate::{Setting, Stage, Tool};

/// Check TSV rows, and pass them on
#[derive(Parser)]
pub struct Flags {
    /// They are one side of a join, so each must have this key and the first row's width
    #[arg(long)]
    key_fields: Option<usize>,
    /// The columns of that key, if it is not first
    #[arg(long)]
    on: Vec<String>,
    #[command(flatten)]
    input: InputFlags,
}

impl Tool for Flags {
    const NAME: &'static str = "rows";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let (names, table) = (setting.names(&NameFlags::default()), TableFlags::default());
        let Some(key_fields) = self.key_fields else {
            let reader = TsvReader::new(names, Copier);
            return Stage::of_rows(Self::NAME, reader, table, self.input, setting);
        };
        let on = flags::names(&self.on).unwrap_or_default();
        let width = setting.precedent.as_ref().and_then(Precedent::width);
        let join = Join { kind: JoinType::Full, key_fields };
        let reader = TsvReader::new(names, KeyFirst::new(on, Tagger::new(join, None, width)));
        let stage = Stage::of_rows(Self::NAME, reader, table, self.input, setting)?;
        Ok(stage.heeding_first_rows(setting.input.columns.is_none()))
    }
}
