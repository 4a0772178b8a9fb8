//! The `hadoop jar` command.

use std::path::Path;
use std::process::Command;

use howdah_record::Result;
use howdah_record::codec::Codec;

use crate::framing::Split;
use crate::installation::{Hadoop, in_utf8, program, streaming_jar};
use crate::shuffle::shuffle_options;
use crate::uri::escape_glob;

pub(crate) const DELIMITER: &str = "textinputformat.record.delimiter";
/// With a value larger than any file, this keeps files whole.
pub(crate) const MIN_SPLIT_SIZE: &str = "mapreduce.input.fileinputformat.split.minsize";

/// The JVM's cost for each read and write is most of a job's.
const TUNING: [&str; 3] = [
    "io.file.buffer.size=1048576",
    "mapreduce.client.completion.pollinterval=200",
    "mapreduce.client.progressmonitor.pollinterval=200",
];
/// A cluster's `final` settings beat these too. The audit then finds what has gone wrong.
const FIXED: [&str; 10] = [
    "stream.non.zero.exit.is.failure=true",
    "mapreduce.map.failures.maxpercent=0",
    "mapreduce.reduce.failures.maxpercent=0",
    "mapreduce.map.skip.maxrecords=0",
    "mapreduce.reduce.skip.maxgroups=0",
    // A direct committer would leave out the files that tasks write themselves.
    "mapred.output.committer.class=org.apache.hadoop.mapred.FileOutputCommitter",
    // The driver marks a result, once that is whole.
    "mapreduce.fileoutputcommitter.marksuccessfuljobs=false",
    // A long list of inputs would overflow a task's environment.
    "stream.jobconf.truncate.limit=20000",
    "mapreduce.output.fileoutputformat.compress=false",
    "mapreduce.input.lineinputformat.linespermap=1",
];
/// Hadoop leaves out a longer chunk, and the audit then has its file read whole.
const LONGEST_CHUNK: u64 = 64 << 20;
const TASK: &str = "ship/bin/howdah-job task ship";

pub struct Job {
    pub reading: Reading,
    /// How many reducers, and how many fields the key has.
    pub shuffle: Option<(u64, usize)>,
    pub output: String,
}

/// What a mapper is sent.
pub enum Reading {
    /// Frames of the chunks between delimiters, from the files with these URIs and sizes.
    Chunks { files: Vec<(String, u64)>, split: Split, split_size: u64 },
    /// One line of the list at this URI.
    List(String),
    /// The lines of earlier jobs' output, which it only copies.
    Lines(Vec<String>),
}

impl Job {
    /// `shipped` is a folder named `ship`. The user's own settings override `defaults`.
    pub fn command(&self, hadoop: &Hadoop, shipped: &Path, defaults: &[String]) -> Result<Command> {
        let (reducers, last) = self.shuffle.map_or((0, "map"), |(count, _)| (count, "reduce"));
        let mut fixed = Vec::from(FIXED.map(String::from));
        fixed.push(format!("mapreduce.job.reduces={reducers}"));
        // Otherwise a line without a tab gains one.
        fixed.push(format!("stream.{last}.output=keyonlytext"));
        if let Reading::Chunks { files, split, split_size } = &self.reading {
            let Split { delimiter, codec, .. } = split;
            let total_bytes: u64 = files.iter().map(|(_, size)| size).sum();
            let may_skip = *codec == Codec::Plain && delimiter != "\n";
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
        // The task, and the JVM with which that reaches files, share the container with this heap.
        // A job that sorts may need all of it.
        let heap = self.shuffle.is_none().then_some("mapreduce.job.heap.memory-mb.ratio=0.5");
        let defaults = TUNING.into_iter().chain(heap).chain(defaults.iter().map(String::as_str));
        let mut command = in_utf8(program()?);
        command.arg("jar").arg(streaming_jar()?).arg("-files").arg(shipped);
        command.args(defaults.flat_map(|setting| ["-D", setting])).args(&hadoop.options);
        command.args(fixed.iter().flat_map(|setting| ["-D", setting]));
        // From here on come the streaming options, which no `-D` may follow.
        if let Some((_, key_fields)) = self.shuffle {
            command.args(shuffle_options(key_fields).split(' ')).args(["-reducer", TASK]);
        }
        let (mapper, inputs) = match &self.reading {
            Reading::Chunks { files, .. } => (TASK, files.iter().map(|(uri, _)| uri).collect()),
            Reading::List(uri) => (TASK, vec![uri]),
            Reading::Lines(folders) => ("cat", folders.iter().collect()),
        };
        if let Reading::List(_) = self.reading {
            command.args(["-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"]);
        }
        command.args(inputs.iter().flat_map(|uri| ["-input".into(), escape_glob(uri)]));
        // A task may write its part itself, so Hadoop must not make an empty one.
        command.args(["-mapper", mapper, "-output", &self.output, "-lazyOutput"]);
        Ok(command)
    }
}
