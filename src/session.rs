//! One run of a tool: connects its reader to the input and the output that its host provides.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use howdah_hadoop::protocol::{Description, Format, Note, OpenEnd, Order, Piece, Role};
use howdah_hadoop::tool::{HandSplit, Host, guess, open_piece};
use howdah_record::dialect::Dialect;
use howdah_record::lines::Names;
use howdah_record::{
    Ending, Error, Input, Kind, Output, Pump, Reader, Result, Rules, Severity, decompress,
};

use crate::flags::{self, InputFlags, NameFlags, TableFlags};
use crate::progress::Progress;

/// Enough of a file to hold its header.
const HEAD_BYTES: u64 = 1 << 20;

pub struct Session {
    pub host: Host,
    note: Note,
}

impl Session {
    /// Under the driver, the outcome goes into a note and not to standard error.
    pub fn run(tool: &str, run: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let host = Host::detect()?;
        let note = Note {
            tool: tool.into(),
            stage: host.task().and_then(|task| task.stage),
            ..Note::default()
        };
        let mut session = Self { host, note };
        let result = run(&mut session);
        let Some(task) = session.host.task() else { return result };
        task.leave(&Note { error: result.clone().err(), ..session.note })?;
        result.map_err(|error| Error::new(error.kind, ""))
    }

    /// What the driver is told about the output.
    pub fn description(&mut self) -> &mut Description {
        &mut self.note.description
    }

    /// The names of the columns of TSV input.
    pub fn names(&mut self, flags: &NameFlags) -> Names {
        let incoming = self.host.incoming();
        self.description().needs_header = flags.has_header;
        match flags::names(&flags.columns).or(incoming.columns) {
            _ if flags.has_header => Names::Header(incoming.header),
            Some(names) => Names::Given(names),
            None => Names::None,
        }
    }

    pub fn rules(&self, input: &InputFlags) -> Rules {
        let drivers_limit = self.host.task().and_then(|task| task.assignment.max_bad);
        let max_bad = input.max_bad().into_iter().chain(drivers_limit).min();
        let keeps_bom = self.host.incoming().is_ours;
        Rules {
            encoding: input.encoding,
            keeps_bom,
            max_record_bytes: input.max_record_bytes,
            max_bad,
        }
    }

    /// Runs a tool that writes rows.
    pub fn write_table(
        &mut self,
        reader: impl Reader,
        input: &InputFlags,
        table: TableFlags,
    ) -> Result<()> {
        if table.header {
            self.host.require_whole_input("--header", "give it to the driver")?;
        }
        if table.dialect == Some(Dialect::Csv) && matches!(self.host, Host::ByHand(_)) {
            return Err(Error::usage(
                "Hadoop would change line breaks inside CSV's quotes; give --dialect csv to the driver",
            ));
        }
        let is_plain = !table.header && table.dialect.is_none_or(|dialect| dialect == Dialect::Tsv);
        let format = match table.dialect {
            _ if is_plain => Format::Tsv,
            Some(Dialect::Csv) => Format::Csv,
            _ => Format::Final,
        };
        self.write(reader, input, format, table)
    }

    /// Runs a tool that writes anything else.
    pub fn write_lines(
        &mut self,
        reader: impl Reader,
        input: &InputFlags,
        format: Format,
    ) -> Result<()> {
        self.write(reader, input, format, TableFlags::default())
    }

    fn write(
        &mut self,
        mut reader: impl Reader,
        input: &InputFlags,
        format: Format,
        table: TableFlags,
    ) -> Result<()> {
        self.description().format = format;
        let order = self.host.task().map_or(Order::Run, |task| task.assignment.order);
        let rules = self.rules(input);
        self.note.max_bad = input.max_bad();
        if input.rejects.is_some() {
            self.host.require_whole_input(
                "--rejects",
                "with --skip-bad the driver keeps them beside the output",
            )?;
        }
        if self.host.task().is_some_and(|task| task.stage == Some(0))
            && input.files.iter().any(|file| file != Path::new("-"))
        {
            return Err(Error::usage("the driver supplies this tool's input, so give it no FILE"));
        }

        let mut out =
            if order == Order::Run { Output::new(stdout()?) } else { Output::new(io::sink()) };
        (out.wants_header, out.dialect) = (table.header, table.dialect.unwrap_or(Dialect::Tsv));
        reader.start(&mut out)?;
        if table.header && out.columns.is_none() && !self.description().needs_header {
            return Err(Error::usage(
                "--header needs the names of the columns; give --columns a,b,c or --has-header",
            ));
        }
        let piece = self.host.task().and_then(|task| task.piece().cloned());
        match (order, piece) {
            (Order::Run, piece) => self.convert(&mut reader, input, piece, rules, &mut out)?,
            (Order::Guess, Some(Piece { file, .. })) => {
                self.note.guess = Some(guess(
                    &file.name,
                    decompress(&file.name, io::stdin()),
                    &rules,
                    &mut reader,
                )?);
            }
            (_, Some(Piece { file, .. })) => {
                let head =
                    Input::whole(&file.name, decompress(&file.name, io::stdin()).take(HEAD_BYTES));
                match Pump::new(rules).read(head, &mut reader, &mut out) {
                    Err(error) if reader.header().is_none() => return Err(error),
                    _ => self.description().header = reader.header().map(Vec::from),
                }
            }
            (_, None) => {}
        }
        self.description().columns = out.columns;
        Ok(())
    }

    fn convert(
        &mut self,
        reader: &mut impl Reader,
        input: &InputFlags,
        piece: Option<Piece>,
        rules: Rules,
        out: &mut Output,
    ) -> Result<()> {
        let mut pump = Pump::new(rules);
        if let Some(mut progress) = Progress::new(&self.note.tool, &self.host) {
            pump.progress = Box::new(move |tally, bytes| progress.show(tally, bytes));
        }
        let for_driver = self
            .host
            .task()
            .filter(|_| pump.rules.max_bad.is_some())
            .map(|task| task.file("rejects"));
        if let Some(path) = input.rejects.clone().or(for_driver) {
            pump.rejects = Some(Box::new(BufWriter::new(create_rejects(&path, &input.files)?)));
        }

        let read = self.read(reader, input, piece, &mut pump, out);
        let read = read.map_err(|error| self.suspect_the_kind_of_file(error, &pump));
        let kept = pump
            .rejects
            .take()
            .map_or(Ok(()), |mut file| file.flush().map_err(Error::io("the rejects file")));
        pump.progress = Box::new(|_, _| {});
        (self.note.tally, self.note.findings) = (pump.tally, reader.findings());
        // A failed run never reaches `finish`, so it leaves no closing tag and no totals.
        let result =
            read.and(kept).and_then(|()| self.judge(&pump)).and_then(|()| reader.finish(out));
        let flushed = out.flush();
        (self.note.written, self.note.changed) = (out.lines, out.changed);
        result.and(flushed).map(|()| self.report(&pump))
    }

    fn read(
        &mut self,
        reader: &mut impl Reader,
        input: &InputFlags,
        piece: Option<Piece>,
        pump: &mut Pump,
        out: &mut Output,
    ) -> Result<()> {
        if let Some(piece) = piece {
            let (input, coverage) = open_piece(&piece, io::stdin().lock())?;
            let stop = pump.read(input, reader, out)?;
            self.note.covered = coverage.take();
            self.note.open_end = (stop.ending == Ending::Unknown)
                .then_some(OpenEnd { may_go_on: stop.context.is_some(), may_end: stop.complete });
            return Ok(());
        }
        let standard_input = [PathBuf::from("-")];
        for file in if input.files.is_empty() { &standard_input[..] } else { &input.files } {
            match self.host {
                Host::ByHand(Role::Map) if *file == standard_input[0] => {
                    HandSplit::current()?.read(pump, reader, out)?
                }
                _ => drop(pump.read(Input::open(file)?, reader, out)?),
            }
        }
        Ok(())
    }

    fn suspect_the_kind_of_file(&self, error: Error, pump: &Pump) -> Error {
        let advice = match (&*self.note.tool, &pump.first_bytes[..]) {
            _ if pump.tally.good > 0 || !matches!(error.kind, Kind::Data | Kind::Usage) => {
                return error;
            }
            (_, [0x1F, 0x8B, ..] | b"BZh" | b"PK\x03") => {
                "this looks compressed; unpack it, or give a FILE named .gz or .bz2"
            }
            ("json2tsv" | "json-profile" | "csv2tsv", [b'<', ..]) => {
                "this looks like XML, which xml2json reads"
            }
            ("xml2json" | "csv2tsv", [b'{' | b'[', ..]) => {
                "this looks like JSON, which json2tsv reads"
            }
            ("xml2json" | "json2tsv" | "json-profile", [first, ..])
                if first.is_ascii_alphabetic() =>
            {
                "if this is CSV, csv2tsv reads it"
            }
            _ => return error,
        };
        error.advise(advice)
    }

    /// What only the whole input can show. Under the driver, that is for its audit to say.
    fn judge(&self, pump: &Pump) -> Result<()> {
        if self.host.task().is_some() {
            return Ok(());
        }
        if let Some(first) = pump.first_skipped.clone().filter(|_| pump.tally.good == 0) {
            return Err(first.advise(format!("all {} records are bad", pump.tally.skipped)));
        }
        let sees_all = self.host.role() == Role::Whole || HandSplit::is_only_task();
        for finding in &self.note.findings {
            let error = Error::data(&finding.message);
            if finding.severity == Severity::FailIfEverywhere && sees_all {
                return Err(error);
            }
            eprintln!("{}: warning: {error}", self.note.tool);
        }
        Ok(())
    }

    fn report(&self, pump: &Pump) {
        let Note { tool, tally, written, changed, .. } = &self.note;
        match self.host {
            Host::Driver(_) => return,
            Host::Prompt => {}
            Host::ByHand(_) => {
                let counts = [
                    ("read", tally.good + tally.skipped),
                    ("skipped", tally.skipped),
                    ("written", *written),
                    ("changed", *changed),
                ];
                counts.into_iter().for_each(|(what, count)| {
                    howdah_hadoop::count(&format!("{tool} {what}"), count as i64)
                });
            }
        }
        if let Some(first) = &pump.first_skipped {
            eprintln!(
                "{tool}: skipped {} of {} records; the first: {first}",
                tally.skipped,
                tally.good + tally.skipped
            );
        }
        if *changed > 0 {
            eprintln!("{tool}: the dialect could not keep {changed} values as they were");
        }
    }

    /// Hands a foreign command the bytes of the task's file.
    pub fn feed(&mut self) -> Result<()> {
        let piece = self
            .host
            .task()
            .and_then(|task| task.piece())
            .ok_or_else(|| Error::usage("feed runs only in the driver's tasks"))?;
        let (mut input, coverage) = open_piece(piece, io::stdin().lock())?;
        let (mut out, mut buffer, mut last) = (stdout()?, vec![0; 128 << 10], b'\n');
        while let len @ 1.. = input.feed.read(&mut buffer).map_err(Error::io(&input.name))? {
            out.write_all(&buffer[..len])?;
            self.note.tally.good +=
                buffer[..len].iter().filter(|&&byte| byte == b'\n').count() as u64;
            last = buffer[len - 1];
        }
        self.note.tally.good += u64::from(last != b'\n');
        self.note.covered = coverage.take();
        Ok(())
    }
}

/// Rust's own handle would search all the output for line breaks.
fn stdout() -> Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

fn create_rejects(path: &Path, inputs: &[PathBuf]) -> Result<File> {
    let identity = |path: &Path| {
        path.metadata().ok().filter(|found| found.is_file()).map(|found| (found.dev(), found.ino()))
    };
    let mut read =
        inputs.iter().map(PathBuf::as_path).chain([Path::new("/dev/stdin")]).filter_map(identity);
    if identity(path).is_some_and(|rejects| read.any(|input| input == rejects)) {
        return Err(Error::usage(format!(
            "--rejects {} would overwrite the input",
            path.display()
        )));
    }
    File::create(path).map_err(Error::io(path.display()))
}
