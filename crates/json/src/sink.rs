//! What a [`JsonReader`](crate::JsonReader) hands its records to.

use std::ops::Range;

use howdah_record::{Clash, Finding, Lack, Output, Result};

use crate::Picker;

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub text: &'a [u8],
    /// Where each node of the sink's [`Picker`] lies, if the fast path read the record.
    pub picked: Option<&'a [Range<usize>]>,
    /// The name of the innermost member round it that the selection does not spell.
    pub key: Option<&'a [u8]>,
}

/// Takes records. A data error makes the record a bad one, so it must leave no trace.
pub trait RecordSink {
    fn picker(&self) -> Picker {
        Picker::default()
    }

    fn start(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }

    /// Keys are part of a split's context, so they are kept only if they are needed.
    fn wants_keys(&self) -> bool {
        false
    }

    fn name_file(&mut self, _path: Option<&str>) {}

    fn record(&mut self, record: Record, out: &mut Output) -> Result<()>;

    fn finish(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }

    /// See [`Reader::needs`](howdah_record::Reader::needs).
    fn needs(&self) -> Option<&[String]> {
        None
    }

    fn take_lacks(&mut self) -> Vec<Lack> {
        Vec::new()
    }

    fn findings(&self) -> Vec<Finding> {
        Vec::new()
    }

    fn clashes(&self) -> Vec<Clash> {
        Vec::new()
    }
}
