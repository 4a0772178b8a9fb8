//! `#file` and `partition()`: what a record's path says.

use std::borrow::Cow;
use std::cell::Cell;

use bstr::ByteSlice;
use howdah_record::files::NULL_PARTITION;
use howdah_record::{Finding, Severity, quote};
use percent_encoding::percent_decode;

use crate::value::Value;

/// The file that the current records come from.
#[derive(Default)]
pub struct Whence {
    path: Option<String>,
    was_missed: Cell<bool>,
}

impl Whence {
    pub fn set(&mut self, path: Option<&str>) {
        self.path = path.map(String::from);
    }

    pub fn value(&self) -> Value<'_> {
        self.was_missed.set(self.was_missed.get() || self.path.is_none());
        self.path.as_ref().map_or(Value::Null, |path| Value::Text(path.as_bytes().into()))
    }

    pub fn finding(&self) -> Option<Finding> {
        self.was_missed.get().then(Finding::of_no_file)
    }
}

/// One `partition("NAME")`, and what the paths have shown of that name.
#[derive(Default)]
pub struct Partition {
    name: String,
    was_sought: Cell<bool>,
    was_found: Cell<bool>,
}

impl Partition {
    pub fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// The value of the innermost folder `NAME=VALUE`, with Hive's escapes undone.
    pub fn value_in<'a>(&self, path: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        self.was_sought.set(true);
        let mut folders = path.rsplit_str("/").skip(1).filter_map(|it| it.split_once_str("="));
        let (_, value) = folders.find(|(key, _)| key.eq_ignore_ascii_case(self.name.as_bytes()))?;
        self.was_found.set(true);
        let decoded = Cow::from(percent_decode(value));
        (value != NULL_PARTITION).then(|| if decoded.is_utf8() { decoded } else { value.into() })
    }

    pub fn finding(&self) -> Option<Finding> {
        let subject = format!("partition({})", quote(&self.name));
        let warning = format!("{subject} is always null, as no path has such a folder");
        let message = if self.was_sought.get() { warning } else { String::new() };
        let finding = Finding { subject, message, severity: Severity::WarnIfEverywhere };
        (!self.was_found.get()).then_some(finding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partition_is_a_folder_and_not_the_file() {
        for (path, expected) in [
            ("dt=old/DT=10%3A00/h=1/a", Some("10:00")),
            ("dt=100%/a", Some("100%")),
            ("dt=/a", Some("")),
            ("mdt=1/dt=2.json", None),
            ("dt=__HIVE_DEFAULT_PARTITION__/a", None),
        ] {
            let partition = Partition::new("dt".into());
            assert_eq!(partition.value_in(path.as_bytes()).as_deref(), expected.map(str::as_bytes));
            assert_eq!(partition.finding().is_some(), path.starts_with("mdt"), "{path}");
        }
    }
}
