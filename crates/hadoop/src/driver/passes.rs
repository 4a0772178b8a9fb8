//! A Hadoop job has one delimiter and one split size, so files that differ in those are read
//! by separate jobs: the passes of a step.

use std::os::unix::fs::symlink;
use std::path::Path;

use howdah_record::{Error, Result};

use super::step::{Planned, Step};
use super::storage::{escape_glob, is_remote};
use crate::MIN_SPLIT_SIZE;
use crate::codec::Codec;

/// Hadoop leaves out a longer chunk, and the audit then has its file read by lines.
const LONGEST_CHUNK: u64 = 64 << 20;
/// Further inputs go in a file, as a command line has a limit.
const MOST_INPUT_ARGUMENTS: usize = 100;

#[derive(PartialEq)]
pub struct Pass {
    pub delimiter: String,
    /// Of the files that it splits, if it does.
    codec: Option<Codec>,
}

impl Step {
    /// Each with the indexes of its inputs, the largest first.
    pub fn passes(&self) -> Vec<(Pass, Vec<usize>)> {
        let mut passes: Vec<(Pass, Vec<usize>)> = Vec::new();
        let mut small = Vec::new();
        for (index, Planned { file, delimiter }) in self.inputs.iter().enumerate() {
            let Some(delimiter) = delimiter.clone() else {
                small.push(index);
                continue;
            };
            let pass =
                Pass { delimiter, codec: file.split.as_ref().map(|_| Codec::of(&file.name)) };
            match passes.iter_mut().find(|(known, _)| *known == pass) {
                Some((_, inputs)) => inputs.push(index),
                None => passes.push((pass, vec![index])),
            }
        }
        match passes.iter_mut().min_by_key(|(pass, _)| pass.delimiter != "\n") {
            Some((_, inputs)) => inputs.extend(small),
            None => passes.push((Pass { delimiter: "\n".into(), codec: None }, small)),
        }
        passes.sort_by_cached_key(|(_, inputs)| std::cmp::Reverse(self.bytes_of(inputs)));
        passes
    }

    fn bytes_of(&self, inputs: &[usize]) -> u64 {
        inputs.iter().map(|&index| self.inputs[index].file.size).sum()
    }

    /// Links the local inputs into `folder` under names that Hadoop cannot misread, and expects
    /// to find them under `uri`.
    pub fn link_inputs(&mut self, folder: &Path, uri: &str) -> Result<()> {
        let local = self.inputs.iter_mut().filter(|planned| !is_remote(&planned.file.location));
        for (number, Planned { file, .. }) in local.enumerate() {
            let name = format!("{number:06}{}", Codec::extension(&file.name));
            symlink(&file.location, folder.join(&name)).map_err(Error::io(folder.display()))?;
            file.location = format!("{uri}/{name}");
        }
        Ok(())
    }

    /// The generic options of a pass's `hadoop jar` command, and then its streaming options.
    /// `overflow` is a file for the inputs that do not fit there.
    pub fn pass_arguments(&self, number: usize, overflow: &Path) -> Result<Vec<String>> {
        let (pass, inputs) = self.passes().swap_remove(number);
        let split_size = if pass.codec.is_some() { self.split_size } else { i64::MAX as u64 };
        let mut settings = vec![
            ("stream.map.input", "rawbytes".into()),
            ("textinputformat.record.delimiter", pass.delimiter.clone()),
            (MIN_SPLIT_SIZE, split_size.to_string()),
            // Hadoop takes the larger of the least size and the size that gives this many tasks.
            ("mapreduce.job.maps", (self.bytes_of(&inputs) / split_size + 1).to_string()),
            // The local job runner ignores that, and goes by the block size.
            ("fs.local.block.size", split_size.min(1 << 40).to_string()),
            ("howdah.pass", number.to_string()),
        ];
        let may_skip = pass.codec == Some(Codec::None) && pass.delimiter != "\n";
        let longest = if may_skip { LONGEST_CHUNK } else { i32::MAX as u64 };
        settings.push(("mapreduce.input.linerecordreader.line.maxlength", longest.to_string()));
        let mut arguments: Vec<_> = settings
            .into_iter()
            .flat_map(|(name, value)| ["-D".into(), format!("{name}={value}")])
            .collect();

        let patterns: Vec<_> =
            inputs.iter().map(|&index| escape_glob(&self.inputs[index].file.location)).collect();
        let (near, far) = patterns.split_at(patterns.len().min(MOST_INPUT_ARGUMENTS));
        if !far.is_empty() {
            write_inputs(far, overflow)?;
            arguments.extend(["-conf".into(), overflow.display().to_string()]);
        }
        arguments.extend(near.iter().flat_map(|pattern| ["-input".into(), pattern.clone()]));
        Ok(arguments)
    }
}

fn write_inputs(patterns: &[String], file: &Path) -> Result<()> {
    let escaped: Vec<_> =
        patterns.iter().map(|pattern| pattern.replace('\\', "\\\\").replace(',', "\\,")).collect();
    let value = quick_xml::escape::escape(escaped.join(","));
    let property =
        format!("<name>mapreduce.input.fileinputformat.inputdir</name><value>{value}</value>");
    std::fs::write(
        file,
        format!("<configuration><property>{property}</property></configuration>\n"),
    )
    .map_err(Error::io(file.display()))
}
