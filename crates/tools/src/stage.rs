//! A tool whose flags have been checked, ready to be described or run.

use std::io::Write;
use std::path::PathBuf;

use howdah_record::{AnyReader, Error, Format, Output, Pump, Result, Rules, Runner, Schema};
use howdah_write::Dialect;

use crate::flags::{InputFlags, TableFlags};
use crate::{Host, Setting, SideFile};

type Rejects<'a> = Option<Box<dyn Write + 'a>>;

pub struct Stage {
    pub tool: &'static str,
    pub reader: Box<dyn AnyReader>,
    pub rules: Rules,
    pub input: InputFlags,
    /// A file that it reads besides its input.
    pub side_file: Option<PathBuf>,
    /// How it reads a row depends on the first rows of the input.
    pub heeds_first_rows: bool,
    /// The root that its nodes need.
    pub(crate) root: Option<String>,
    format: Format,
    table: TableFlags,
}

impl Stage {
    /// A stage that writes anything but rows.
    pub(crate) fn of_lines(
        tool: &'static str,
        reader: impl AnyReader + 'static,
        format: Format,
        mut input: InputFlags,
        setting: &Setting,
    ) -> Result<Self> {
        if input.rejects.is_some() {
            let advice = "with --skip-bad the driver keeps them beside the output";
            setting.require_client("--rejects", advice)?;
        }
        let rules = Rules {
            encoding: input.encoding,
            keeps_bom: setting.input.is_ours(),
            max_record_bytes: input.max_record_bytes,
            tolerance: input.tolerance().with(setting.tolerance),
        };
        // A job that is only being planned must not make the file.
        input.rejects.take_if(|_| matches!(setting.side_file, SideFile::Unread));
        let reader = Box::new(reader);
        let (side_file, heeds_first_rows, root, table) = Default::default();
        Ok(Self { tool, reader, rules, input, side_file, heeds_first_rows, root, format, table })
    }

    pub(crate) fn of_rows(
        tool: &'static str,
        reader: impl AnyReader + 'static,
        table: TableFlags,
        input: InputFlags,
        setting: &Setting,
    ) -> Result<Self> {
        let table = TableFlags { dialect: setting.dialect.or(table.dialect), ..table };
        if table.header {
            setting.require_everything("--header", "give it to the driver")?;
        }
        if table.format() == Format::Csv && setting.host == Host::ByHand {
            return Err(Error::usage("Hadoop would change line breaks inside CSV's quotes")
                .advise("give --dialect csv to the driver"));
        }
        Ok(Self { table, ..Self::of_lines(tool, reader, table.format(), input, setting)? })
    }

    pub(crate) fn heeding_first_rows(self, heeds_first_rows: bool) -> Self {
        Self { heeds_first_rows, ..self }
    }

    /// What it will write, as far as that is known without any input.
    pub fn describe(self) -> Result<Schema> {
        let (format, root) = (self.format, self.root.clone());
        Ok(Schema { format, root, columns: self.start(Output::nowhere(), None)?.out.columns })
    }

    /// Its own `--rejects` takes the place of `rejects`.
    pub fn start<'a>(self, mut out: Output<'a>, rejects: Rejects<'a>) -> Result<Runner<'a>> {
        out.wants_header = self.table.header;
        out.writer = self.table.dialect.and_then(Dialect::writer);
        let mut pump = Pump::new(self.rules);
        pump.rejects = match &self.input.rejects {
            Some(path) => Some(Box::new(howdah_record::rejects::create(path, &self.input.files)?)),
            None => rejects,
        };
        let runner = Runner::start(self.tool, self.reader, pump, out)?;
        if self.table.header && runner.out.columns.is_none() && !self.heeds_first_rows {
            let error = Error::usage("--header needs the names of the columns");
            return Err(error.advise("give --columns a,b,c or --has-header").in_tool(self.tool));
        }
        Ok(runner)
    }
}
