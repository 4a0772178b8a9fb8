//! With `--member`: the objects that stand in one list with records, and lack the member.

use howdah_record::{Finding, LeftOut, Severity, quote};
use serde::{Deserialize, Serialize};

/// What an open object or array, or the top level, has held so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Level {
    is_object: bool,
    has_record: bool,
    /// One of its objects is no record, and holds one.
    has_holder: bool,
    #[serde(skip)]
    lacking: LeftOut,
}

#[derive(Default)]
pub struct Siblings {
    /// The top level, and then one for each wrapper.
    levels: Vec<Level>,
    left_out: LeftOut,
    is_ambiguous: bool,
}

impl Siblings {
    pub fn open(&mut self, wrappers: Vec<Level>) {
        self.levels = [Level::default()].into_iter().chain(wrappers).collect();
    }

    /// The top level is left out, since a task of a hand-written job must end as it started.
    pub fn state(&self) -> &[Level] {
        self.levels.get(1..).unwrap_or_default()
    }

    pub fn enter(&mut self, bytes: &[u8]) {
        let is_object = bytes[0] == b'{';
        if let Some(list) = self.levels.last_mut().filter(|level| is_object && !level.is_object) {
            if list.has_record { &mut self.left_out } else { &mut list.lacking }.note(bytes);
        }
        self.levels.push(Level { is_object, ..Level::default() });
    }

    pub fn leave(&mut self) {
        self.levels.pop();
    }

    pub fn note_record(&mut self) {
        let Some(own) = self.levels.last_mut().filter(|own| !own.has_record) else { return };
        own.has_record = true;
        self.left_out.absorb(std::mem::take(&mut own.lacking));
        let mut is_in_object = false;
        for level in self.levels.iter_mut().rev() {
            level.has_holder |= is_in_object;
            self.is_ambiguous |= level.has_record && level.has_holder && !level.is_object;
            is_in_object = level.is_object;
        }
    }

    pub fn finding(&self, member: &str) -> Option<Finding> {
        let advice = "say where the records are with --records, such as '$.items[*]'";
        if !self.is_ambiguous {
            return self.left_out.finding(&format!("objects without {}", quote(member)), advice);
        }
        let message = format!(
            "an object beside the records lacks {}, and one inside it has that; {advice}",
            quote(member)
        );
        Some(Finding { subject: "the siblings".into(), message, severity: Severity::Fail })
    }
}
