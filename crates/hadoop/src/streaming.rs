//! The `hadoop jar` command.

use std::path::Path;
use std::process::Command;

use howdah_record::codec::Codec;
use howdah_record::{Error, Result};

use crate::installation::Hadoop;

pub(crate) const DELIMITER: &str = "textinputformat.record.delimiter";
/// With a value larger than any file, this keeps files whole.
pub(crate) const MIN_SPLIT_SIZE: &str = "mapreduce.input.fileinputformat.split.minsize";
pub(crate) const KEY_FIELDS: &str = "stream.num.map.output.key.fields";
pub(crate) const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";

/// A user's `-D` overrides these. The JVM's cost for each read and write is most of a job's.
const TUNING: [&str; 3] = [
    "io.file.buffer.size=1048576",
    "mapreduce.client.completion.pollinterval=200",
    "mapreduce.client.progressmonitor.pollinterval=200",
];
/// Hadoop leaves out a longer chunk, and the audit then has its file read whole.
const LONGEST_CHUNK: u64 = 64 << 20;
/// Further inputs go in a file, as a command line has a limit.
const MOST_INPUT_ARGUMENTS: usize = 100;

pub struct Job<'a> {
    /// Settings that the user's own override.
    pub defaults: Vec<String>,
    /// The folder that every task finds under its own name.
    pub shipped: &'a Path,
    pub inputs: Vec<String>,
    pub reading: Reading<'a>,
    pub mapper: &'a str,
    pub reducer: Option<Reducer>,
    pub output: String,
    /// The tasks write their parts themselves, so Hadoop must not make empty ones.
    pub has_own_parts: bool,
}

pub enum Reading<'a> {
    /// Frames of the chunks between delimiters.
    Chunks {
        delimiter: &'a str,
        codec: Codec,
        split_size: u64,
        total_bytes: u64,
    },
    /// A task for each line.
    List,
    Lines,
}

pub struct Reducer {
    pub command: &'static str,
    pub count: u64,
    pub key_fields: usize,
}

/// What brings all the rows of a key to one reducer, in the order of the field after the key.
pub fn shuffle_arguments(key_fields: usize) -> [String; 6] {
    [
        "-D".into(),
        format!("{KEY_FIELDS}={}", key_fields + 1),
        "-D".into(),
        format!("{PARTITIONER_OPTIONS}=-k1,{key_fields}"),
        "-partitioner".into(),
        "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner".into(),
    ]
}

impl Reading<'_> {
    fn settings(&self) -> Vec<String> {
        let Self::Chunks { delimiter, codec, split_size, total_bytes } = *self else {
            return vec!["mapreduce.input.lineinputformat.linespermap=1".into()];
        };
        let may_skip = codec == Codec::Plain && delimiter != "\n";
        let longest = if may_skip { LONGEST_CHUNK } else { i32::MAX as u64 };
        vec![
            "stream.map.input=rawbytes".into(),
            format!("{DELIMITER}={delimiter}"),
            format!("{MIN_SPLIT_SIZE}={split_size}"),
            // Hadoop takes the larger of the least size and the size that gives this many tasks.
            format!("mapreduce.job.maps={}", total_bytes / split_size + 1),
            // The local job runner ignores that, and goes by the block size.
            format!("fs.local.block.size={split_size}"),
            format!("mapreduce.input.linerecordreader.line.maxlength={longest}"),
        ]
    }
}

impl Job<'_> {
    /// `overflow` is a file for the inputs that do not fit on the command line.
    pub fn command(&self, hadoop: &Hadoop, overflow: &Path) -> Result<Command> {
        let mut command = hadoop.command();
        command.env("HADOOP_ROOT_LOGGER", "INFO,console");
        command.arg("jar").arg(hadoop.streaming_jar()?).arg("-files").arg(self.shipped);
        let define = |setting: String| ["-D".into(), setting];
        command.args(
            TUNING.map(String::from).into_iter().chain(self.defaults.clone()).flat_map(define),
        );
        command.args(hadoop.settings());

        let (reducers, last) =
            self.reducer.as_ref().map_or((0, "map"), |reducer| (reducer.count, "reduce"));
        let fixed = [
            // A long list of inputs would overflow a task's environment.
            "stream.jobconf.truncate.limit=20000".into(),
            "mapreduce.output.fileoutputformat.compress=false".into(),
            format!("mapreduce.job.reduces={reducers}"),
            // Otherwise a line without a tab gains one.
            format!("stream.{last}.output=keyonlytext"),
        ];
        command.args([&fixed[..], &self.reading.settings()].concat().into_iter().flat_map(define));

        let patterns: Vec<_> = self.inputs.iter().map(|uri| escape_glob(uri)).collect();
        let (near, far) = patterns.split_at(patterns.len().min(MOST_INPUT_ARGUMENTS));
        if !far.is_empty() {
            let escaped: Vec<_> =
                far.iter().map(|far| far.replace('\\', "\\\\").replace(',', "\\,")).collect();
            let setting = format!("mapreduce.input.fileinputformat.inputdir={}", escaped.join(","));
            write_configuration(&[setting], overflow)?;
            command.arg("-conf").arg(overflow);
        }
        // From here on come the streaming options, which no `-D` may follow.
        if let Some(reducer) = &self.reducer {
            command.args(shuffle_arguments(reducer.key_fields)).args(["-reducer", reducer.command]);
        }
        if let Reading::List = self.reading {
            command.args(["-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"]);
        }
        command.args(near.iter().flat_map(|pattern| ["-input", pattern]));
        command.args(["-mapper", self.mapper, "-output", &self.output]);
        command.args(self.has_own_parts.then_some("-lazyOutput"));
        Ok(command)
    }
}

/// Writes `KEY=VALUE` settings as a file for `-conf`.
pub fn write_configuration(settings: &[String], file: &Path) -> Result<()> {
    let property = |(name, value): (&str, &str)| {
        let [name, value] = [name, value].map(quick_xml::escape::escape);
        format!("<property><name>{name}</name><value>{value}</value></property>")
    };
    let properties: String =
        settings.iter().filter_map(|setting| setting.split_once('=')).map(property).collect();
    std::fs::write(file, format!("<configuration>{properties}</configuration>\n"))
        .map_err(Error::io(file.display()))
}

/// The scheme with the authority, and the path.
pub fn split_uri(uri: &str) -> (&str, &str) {
    let after_scheme = uri.find("://").map_or(0, |scheme| scheme + 3);
    uri.split_at(uri[after_scheme..].find('/').map_or(uri.len(), |slash| after_scheme + slash))
}

/// Hadoop expands globs in every path that it is given, and splits `-input` at commas.
pub fn escape_glob(uri: &str) -> String {
    let (authority, path) = split_uri(uri);
    let escape = |c: char| match c {
        ',' => "{\\,}".into(),
        '\\' | '*' | '?' | '[' | ']' | '{' | '}' => format!("\\{c}"),
        _ => c.to_string(),
    };
    authority.to_owned() + &path.chars().map(escape).collect::<String>()
}
