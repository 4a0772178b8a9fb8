//! The last stage of each pass of `howdah tables`. Only the driver uses it.

use std::path::PathBuf;

use clap::Parser;
use howdah_ops::profile::{Profile, Report};
use howdah_record::{Error, Format, Result};
use howdah_tables::{Mapping, Shredder, Tables};

use crate::flags::{InputFlags, RecordFlags};
use crate::{Setting, Stage, Tool};

/// Write the rows of related tables, or without a schema, the profile from which to design them
#[derive(Parser)]
pub struct Flags {
    #[arg(long)]
    schema: Option<PathBuf>,
    /// Which of the folder's loads this is
    #[arg(long, default_value_t = 0)]
    run: u32,
    #[command(flatten)]
    records: RecordFlags,
    #[command(flatten)]
    input: InputFlags,
}

impl Tool for Flags {
    const NAME: &'static str = "tables";

    fn stage(self, setting: &Setting) -> Result<Stage> {
        let Some(named) = self.schema else {
            let reader = self.records.reader(Profile::new(false, Report::Structure), &[])?;
            return Stage::of_lines(Self::NAME, reader, Format::Json, self.input, setting);
        };
        let tables = match setting.side_file.path(&named) {
            Some(path) => Tables::new(&Mapping::parse(
                &std::fs::read(path).map_err(Error::io(path.display()))?,
            )?)?,
            None => Tables::blank(),
        };
        let reader = self.records.reader(Shredder::new(tables, self.run)?, &[])?;
        let mut stage = Stage::of_lines(Self::NAME, reader, Format::Final, self.input, setting)?;
        stage.side_file = Some(named);
        Ok(stage)
    }
}
