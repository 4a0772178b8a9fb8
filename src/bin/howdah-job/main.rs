//! The driver's helper: each verb is one thing that the shell should not do itself.

mod options;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use howdah::Session;
use howdah::flags::{self, InputFlags, TableFlags};
use howdah_hadoop::driver::{self, Step, Summary, Verdict};
use howdah_hadoop::protocol::{Format, Role};
use howdah_record::dialect::{HiveData, hive_table};
use howdah_record::lines::{Names, Refusal, RowSink, TsvReader};
use howdah_record::{Error, Output, Result, list, tsv};

/// The howdah driver's helper. Its verbs change without notice; run howdah instead
#[derive(Parser)]
#[command(name = "howdah-job", version)]
enum Verb {
    /// Parse the driver's arguments into a script of assignments
    Options {
        script: PathBuf,
        #[arg(last = true)]
        arguments: Vec<String>,
    },
    /// Start a step, listing its inputs
    New {
        step: PathBuf,
        role: Role,
        paths: Vec<String>,
        /// Continue from this step's output
        #[arg(long)]
        after: Option<PathBuf>,
        #[arg(long)]
        max_bad: Option<u64>,
        #[arg(long)]
        root: Option<String>,
    },
    /// Check a pipeline and add it to a step, or with none just name the columns
    Append {
        step: PathBuf,
        pipeline: Option<String>,
        #[arg(long)]
        columns: Vec<String>,
    },
    /// Fail unless the step writes rows, or XML nodes, as an option needs
    Require { step: PathBuf, format: Format, option: String },
    /// Print a fact about a step
    Show { step: PathBuf, fact: Fact },
    /// Run a step on the local engine, and print its counts
    Local {
        step: PathBuf,
        output: PathBuf,
        #[arg(long, value_parser = flags::size)]
        split_size: Option<usize>,
    },
    /// Plan a step's splits for Hadoop
    Plan {
        step: PathBuf,
        #[arg(value_parser = flags::size)]
        split_size: usize,
    },
    /// Link a step's local inputs into a folder that Hadoop will find at a URI
    Link { step: PathBuf, folder: PathBuf, uri: String },
    /// Print the Hadoop arguments of one pass of a step, each ended by NUL
    Arguments { step: PathBuf, pass: usize, overflow: PathBuf },
    /// Be a step's mapper or reducer
    Task { step: PathBuf },
    /// Audit a Hadoop job, and print "sound" or "replanned"
    Audit {
        log: PathBuf,
        reports: String,
        status: i32,
        #[arg(long)]
        map: Option<PathBuf>,
        #[arg(long, default_value_t = 0)]
        pass: usize,
        #[arg(long)]
        reduce: Option<PathBuf>,
    },
    /// Judge a step whose Hadoop jobs have all been audited, and print its counts
    Conclude { step: PathBuf },
    /// Print the statement that makes Hive read a step's output
    HiveTable {
        step: PathBuf,
        table: String,
        path: String,
        #[arg(long)]
        is_file: bool,
        #[arg(long)]
        header: bool,
    },
    /// In a pipeline: hand a foreign command the bytes of a whole file
    Feed,
    /// In a pipeline: pass TSV rows on, in a dialect or under a header
    Rows {
        #[command(flatten)]
        table: TableFlags,
        #[command(flatten)]
        input: InputFlags,
    },
}

#[derive(Clone, ValueEnum)]
enum Fact {
    /// As a flag's list
    Columns,
    /// As a TSV row, if the output is plain TSV or foreign
    Header,
    Root,
    KeyFields,
    Pipeline,
    Tools,
    Bytes,
    Files,
    LargestFile,
    Passes,
    /// Whether Hadoop would pass its output on unchanged
    IsPlain,
}

fn show(step: &Step, fact: Fact) -> String {
    let columns = step.output.columns.as_deref().unwrap_or_default();
    match fact {
        Fact::Columns => {
            columns.iter().map(|name| list::quoted(name)).collect::<Vec<_>>().join(",")
        }
        Fact::Header if step.require_format(Format::Tsv, "").is_ok() => tsv::join_names(columns),
        Fact::Header => String::new(),
        Fact::Root => step.output.root.clone().unwrap_or_default(),
        Fact::KeyFields => step.output.key_fields.to_string(),
        Fact::Pipeline => step.pipeline(),
        Fact::Tools => step.tools().join("\n"),
        Fact::Bytes => step.input_bytes().to_string(),
        Fact::Files => step.files().count().to_string(),
        Fact::LargestFile => step
            .files()
            .max_by_key(|file| file.size)
            .map(|file| file.location.clone())
            .unwrap_or_default(),
        Fact::Passes => step.passes().len().to_string(),
        Fact::IsPlain => step.writes_plain_lines().to_string(),
    }
}

fn print(text: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn print_counts(Summary { read, written, skipped, changed }: Summary) -> Result<()> {
    print(format_args!("{read} {written} {skipped} {changed}"))
}

fn edit(file: &Path, change: impl FnOnce(&mut Step) -> Result<()>) -> Result<()> {
    let mut step = Step::load(file)?;
    change(&mut step).and_then(|()| step.save())
}

struct Copier;

impl RowSink for Copier {
    fn columns(&mut self, names: Option<&[String]>, out: &mut Output) -> Result<()> {
        names.map_or(Ok(()), |names| out.name_columns(names))
    }

    fn row(&mut self, row: &[u8], out: &mut Output) -> std::result::Result<(), Refusal> {
        out.bytes.extend_from_slice(row);
        out.bytes.push(b'\n');
        Ok(())
    }
}

fn run(verb: Verb) -> Result<()> {
    match verb {
        Verb::Options { script, arguments } => options::parse(&arguments, &script),
        Verb::New { step, role, paths, after, max_bad, root } => {
            let mut step = Step::new(&step, role, &paths)?;
            (step.max_bad, step.root) = (max_bad, root);
            if let Some(before) = after {
                step.output = Step::load(&before)?.output;
            }
            step.save()
        }
        Verb::Append { step, pipeline, columns } => edit(&step, |step| {
            pipeline.iter().try_for_each(|pipeline| step.append(pipeline))?;
            flags::names(&columns).map_or(Ok(()), |names| step.name_columns(names))
        }),
        Verb::Require { step, format, option } => {
            Step::load(&step)?.require_format(format, &option)
        }
        Verb::Show { step, fact } => print(show(&Step::load(&step)?, fact)),
        Verb::Local { step, output, split_size } => print_counts(driver::run_locally(
            &mut Step::load(&step)?,
            split_size.map(|size| size as u64),
            &output,
        )?),
        Verb::Plan { step, split_size } => {
            edit(&step, |step| step.plan_for_hadoop(split_size as u64))
        }
        Verb::Link { step, folder, uri } => edit(&step, |step| step.link_inputs(&folder, &uri)),
        Verb::Arguments { step, pass, overflow } => {
            let arguments = Step::load(&step)?.pass_arguments(pass, &overflow)?;
            Ok(arguments
                .iter()
                .try_for_each(|argument| write!(io::stdout(), "{argument}\0"))
                .and_then(|()| io::stdout().flush())?)
        }
        Verb::Task { step } => driver::run_hadoop_task(&Step::load(&step)?),
        Verb::Audit { log, reports, status, map, pass, reduce } => {
            let [mut map, reduce] = [
                map.as_deref().map(Step::load).transpose()?,
                reduce.as_deref().map(Step::load).transpose()?,
            ];
            match driver::audit_job(
                map.as_mut().map(|step| (step, pass)),
                reduce.as_ref(),
                &log,
                &reports,
                status == 0,
            )? {
                Verdict::Sound => print("sound"),
                Verdict::Replanned => print("replanned"),
            }
        }
        Verb::Conclude { step } => print_counts(Step::load(&step)?.conclude_jobs()?),
        Verb::HiveTable { step, table, path, is_file, header } => {
            let columns = Step::load(&step)?.output.columns;
            let columns = columns.ok_or_else(|| {
                Error::usage("Hive needs the names of the columns; give --columns")
            })?;
            let data = if is_file { HiveData::LocalFile(&path) } else { HiveData::Folder(&path) };
            print(hive_table(&table, &columns, data, header))
        }
        Verb::Feed => Session::run("howdah-job", Session::feed),
        Verb::Rows { table, input } => Session::run("howdah-job", |session| {
            let names = session.host.incoming().columns.map_or(Names::None, Names::Given);
            session.write_table(TsvReader::new(names, Copier), &input, table)
        }),
    }
}

fn main() -> ExitCode {
    howdah::exit("howdah", run(Verb::parse()))
}
