//! What a reader has to say of its input as a whole. [`Account`](crate::Account) judges it.

use serde::{Deserialize, Serialize};

use crate::quote;

/// Something that one task cannot judge alone, such as a field that it never saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Equal in all the tasks that find this.
    pub subject: String,
    /// Empty if this task saw nothing for the finding, and nothing against it.
    pub message: String,
    pub severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Severity {
    /// So many of the subject were passed over, and the message quotes the first.
    LeftOut(u64),
    Warn,
    Fail,
    WarnIfEverywhere,
    /// Fails if every task has the subject, even if the others would only warn.
    FailIfEverywhere,
    /// All the tasks must have the same message.
    FailIfDifferent,
    /// A [`Lack`] in so many bytes of a split file. Only its last piece knows the file's size.
    FailIfThroughout {
        bytes: u64,
        file_size: Option<u64>,
    },
}

impl Finding {
    /// For a run that was asked for `#file`, where some records had none.
    pub fn of_no_file() -> Self {
        let message = "#file is null for what comes down a pipe; give the file as an argument, or \
                       pass its name on with xml2json --with '#file'";
        Self {
            subject: crate::FILE_FIELD.into(),
            message: message.into(),
            severity: Severity::Warn,
        }
    }

    /// Whether a task that has read no record still has a say with this.
    pub(crate) fn makes_a_witness(&self) -> bool {
        matches!(self.severity, Severity::WarnIfEverywhere | Severity::FailIfEverywhere)
    }
}

/// Something that the flags name, and that one file or a piece of it does not have.
pub struct Lack {
    pub subject: String,
    /// `None` if nothing in these bytes suggests a mistake.
    pub problem: Option<String>,
}

/// Counts one kind of thing that a reader passes over.
#[derive(Clone, Default)]
pub struct LeftOut {
    count: u64,
    first: String,
}

impl LeftOut {
    #[cold]
    pub fn note(&mut self, text: &[u8]) {
        if self.count == 0 {
            self.first = quote(text);
        }
        self.count += 1;
    }

    /// The end of a path says the most, so none of it is cut off.
    pub fn note_file(&mut self, name: &str) {
        self.absorb(Self { count: 1, first: format!("{name:?}") });
    }

    pub fn absorb(&mut self, later: Self) {
        if self.count == 0 {
            self.first = later.first;
        }
        self.count += later.count;
    }

    pub fn finding(&self, what: &str, advice: &str) -> Option<Finding> {
        (self.count > 0).then(|| Finding {
            subject: what.into(),
            message: format!("the first is {}; {advice}", self.first),
            severity: Severity::LeftOut(self.count),
        })
    }
}
