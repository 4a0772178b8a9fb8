//! A tool whose flags have been checked, ready to be described or run.

use std::io::Write;
use std::path::PathBuf;

use howdah_record::{
    AnyReader, Dialect, Error, Format, Output, Pump, Result, RowForm, Rules, Runner, Schema,
};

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
    form: Option<RowForm>,
    /// The driver's names for the columns.
    names: Option<Vec<String>>,
    /// The driver makes the files of its rows.
    leaves_encoding: bool,
    /// It reads rows as the setting describes them, and has no flag that says otherwise.
    pub takes_known_rows: bool,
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
        let (side_file, heeds_first_rows, root, form, names, takes_known_rows) = Default::default();
        let leaves_encoding = setting.table.is_some();
        Ok(Self {
            tool,
            reader,
            rules,
            input,
            side_file,
            heeds_first_rows,
            root,
            format,
            form,
            names,
            leaves_encoding,
            takes_known_rows,
        })
    }

    pub(crate) fn of_rows(
        tool: &'static str,
        reader: impl AnyReader + 'static,
        table: TableFlags,
        input: InputFlags,
        setting: &Setting,
    ) -> Result<Self> {
        let (form, names) =
            setting.table.clone().map_or_else(|| table.form().map(|it| (it, None)), Ok)?;
        if form.header {
            setting.require_everything("--header", "give it to the driver")?;
        }
        if matches!(form.dialect, Dialect::Csv | Dialect::Parquet) && setting.host == Host::ByHand {
            let problem =
                "Hadoop would change the line breaks inside CSV's quotes, and any in Parquet";
            return Error::refusal(problem, "give --dialect to the driver");
        }
        let stage = Self::of_lines(tool, reader, form.format(), input, setting)?;
        Ok(Self { form: Some(form), names, ..stage })
    }

    pub(crate) fn taking_known_rows(self, takes_known_rows: bool) -> Self {
        Self { takes_known_rows, ..self }
    }

    pub(crate) fn heeding_first_rows(self, heeds_first_rows: bool) -> Self {
        Self { heeds_first_rows, ..self }
    }

    /// What it will write, as far as that is known without any input.
    pub fn describe(self) -> Result<Schema> {
        let (format, root, form) = (self.format, self.root.clone(), self.form.clone());
        Ok(Schema { format, root, form, columns: self.start(Output::nowhere(), None)?.out.columns })
    }

    /// Its own `--rejects` takes the place of `rejects`.
    pub fn start<'a>(self, mut out: Output<'a>, rejects: Rejects<'a>) -> Result<Runner<'a>> {
        let form = self.form.unwrap_or_default();
        (out.wants_header, out.writer) = (form.header, howdah_write::row_writer(&form));
        out.encoder =
            howdah_write::encoder(&form).filter(|_| !self.leaves_encoding).map(|it| it as _);
        self.names.map_or(Ok(()), |names| out.name_columns(&names))?;
        let mut pump = Pump::new(self.rules);
        pump.rejects = match &self.input.rejects {
            Some(path) => Some(Box::new(howdah_record::rejects::create(path, &self.input.files)?)),
            None => rejects,
        };
        let runner = Runner::start(self.tool, self.reader, pump, out)?;
        if form.needs_names() && runner.out.columns.is_none() && !self.heeds_first_rows {
            let error = Error::usage(format!(
                "{} needs the names of the columns",
                if form.header { "--header" } else { "this dialect" }
            ));
            return Err(error.advise("give --columns a,b,c or --has-header").in_tool(self.tool));
        }
        Ok(runner)
    }
}
