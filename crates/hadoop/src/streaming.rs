//! The `hadoop jar` command.

use std::path::Path;
use std::process::Command;

use howdah_record::Result;
use howdah_record::codec::Codec;

use crate::installation::{Hadoop, in_utf8, program, streaming_jar};

pub(crate) const DELIMITER: &str = "textinputformat.record.delimiter";
/// With a value larger than any file, this keeps files whole.
pub(crate) const MIN_SPLIT_SIZE: &str = "mapreduce.input.fileinputformat.split.minsize";
pub(crate) const KEY_FIELDS: &str = "stream.num.map.output.key.fields";
pub(crate) const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";

/// The JVM's cost for each read and write is most of a job's.
const TUNING: [&str; 3] = [
    "io.file.buffer.size=1048576",
    "mapreduce.client.completion.pollinterval=200",
    "mapreduce.client.progressmonitor.pollinterval=200",
];
const FIXED: [&str; 3] = [
    // A long list of inputs would overflow a task's environment.
    "stream.jobconf.truncate.limit=20000",
    "mapreduce.output.fileoutputformat.compress=false",
    "mapreduce.input.lineinputformat.linespermap=1",
];
/// Hadoop leaves out a longer chunk, and the audit then has its file read whole.
const LONGEST_CHUNK: u64 = 64 << 20;
const TASK: &str = "ship/bin/howdah-job task ship";

pub struct Job<'a> {
    /// The user's own settings override these.
    pub defaults: Vec<String>,
    /// A folder named `ship`, with `bin/howdah-job` in it.
    pub shipped: &'a Path,
    pub inputs: Vec<String>,
    pub reading: Reading<'a>,
    /// How many reducers, and how many fields the key has.
    pub shuffle: Option<(u64, usize)>,
    pub output: String,
    /// The tasks write their parts themselves, so Hadoop must not make empty ones.
    pub has_own_parts: bool,
}

/// What a mapper is sent.
pub enum Reading<'a> {
    /// Frames of the chunks between delimiters.
    Chunks { delimiter: &'a str, codec: Codec, split_size: u64, total_bytes: u64 },
    /// One line of a list.
    List,
    /// An earlier job's lines, which it only copies.
    Lines,
}

/// What brings all the rows of a key to one reducer, in the order of the field after the key.
pub fn shuffle_options(key_fields: usize) -> String {
    let partitioner = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
    let sorted = key_fields + 1;
    format!("-D {KEY_FIELDS}={sorted} -D {PARTITIONER_OPTIONS}=-k1,{key_fields} {partitioner}")
}

impl Job<'_> {
    pub fn command(&self, hadoop: &Hadoop) -> Result<Command> {
        let (reducers, last) = self.shuffle.map_or((0, "map"), |(count, _)| (count, "reduce"));
        let mut fixed = Vec::from(FIXED.map(String::from));
        fixed.push(format!("mapreduce.job.reduces={reducers}"));
        // Otherwise a line without a tab gains one.
        fixed.push(format!("stream.{last}.output=keyonlytext"));
        if let Reading::Chunks { delimiter, codec, split_size, total_bytes } = self.reading {
            let may_skip = codec == Codec::Plain && delimiter != "\n";
            let longest = if may_skip { LONGEST_CHUNK } else { i32::MAX as u64 };
            fixed.extend([
                "stream.map.input=rawbytes".into(),
                format!("{DELIMITER}={delimiter}"),
                format!("{MIN_SPLIT_SIZE}={split_size}"),
                // Hadoop takes the larger of the least size and the size that gives so many tasks.
                format!("mapreduce.job.maps={}", total_bytes / split_size + 1),
                // The local job runner ignores that, and goes by the block size.
                format!("fs.local.block.size={split_size}"),
                format!("mapreduce.input.linerecordreader.line.maxlength={longest}"),
            ]);
        }
        let defaults = TUNING.into_iter().chain(self.defaults.iter().map(String::as_str));
        let mut command = in_utf8(program()?);
        command.env("HADOOP_ROOT_LOGGER", "INFO,console");
        command.arg("jar").arg(streaming_jar()?).arg("-files").arg(self.shipped);
        command.args(defaults.flat_map(|setting| ["-D", setting])).args(&hadoop.options);
        command.args(fixed.iter().flat_map(|setting| ["-D", setting]));
        // From here on come the streaming options, which no `-D` may follow.
        if let Some((_, key_fields)) = self.shuffle {
            command.args(shuffle_options(key_fields).split(' ')).args(["-reducer", TASK]);
        }
        if let Reading::List = self.reading {
            command.args(["-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"]);
        }
        command.args(["-mapper", if let Reading::Lines = self.reading { "cat" } else { TASK }]);
        command.args(self.inputs.iter().flat_map(|uri| ["-input".into(), escape_glob(uri)]));
        command.args(["-output", &self.output]).args(self.has_own_parts.then_some("-lazyOutput"));
        Ok(command)
    }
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
