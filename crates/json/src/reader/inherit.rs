//! Follows the paths of `--with` through the values round the records.

use howdah_record::{Ahead, Error, Fault, Recovery, Result, Step, Stepped};

use super::JsonReader;
use super::wrappers::{Expects, Wrapper};
use crate::selection::Role;
use crate::{Heritage, MOST_INHERITED_BYTES, RecordSink, Selection, With, extent, mending, text};

impl<S: RecordSink> JsonReader<S> {
    /// Gives each record these members.
    pub fn with(self, withs: Vec<With>) -> Result<Self> {
        let has_wrappers = match &self.selection {
            Selection::Path(segments) => !segments.is_empty(),
            selection => matches!(selection, Selection::Member(_)),
        };
        match withs.iter().find(|with| !with.steps.is_empty() && !has_wrappers) {
            Some(with) => Error::refusal(
                format!("{} needs records that lie inside a larger value", with.flag()),
                "give --member, or --records with nothing but names, indexes and *",
            ),
            None => Ok(Self { heritage: Heritage::new(withs), ..self }),
        }
    }

    /// A bit for each path that goes on with this member of the innermost wrapper.
    pub(super) fn leads(&mut self, name: &[u8]) -> u64 {
        let (name, mut leads) = (String::from_utf8_lossy(name), 0);
        for path in 0..self.heritage.withs.len() {
            let Some(taken) = self.heritage.taken(path, self.wrappers.len()) else { continue };
            match self.heritage.withs[path].steps.get(taken) {
                Some(step) if *step == name => leads |= 1 << path,
                Some(_) => self.heritage.pass_by(path, taken, &name),
                None => {}
            }
        }
        leads
    }

    /// How many steps of a path lead to the next value, if that lies on it.
    fn reach(&self, path: usize) -> Option<usize> {
        let steps = self.heritage.withs[path].steps.len();
        let taken = || self.heritage.taken(path, self.wrappers.len());
        match self.wrappers.last() {
            None => (steps > 0).then_some(0),
            Some(Wrapper { expects: Expects::Value { leads, .. }, .. }) => {
                taken().filter(|_| leads >> path & 1 == 1).map(|taken| taken + 1)
            }
            Some(_) => taken().filter(|&taken| taken < steps),
        }
    }

    /// Enters or passes a value that is no record.
    #[inline(never)]
    pub(super) fn inherit(&mut self, bytes: &[u8], role: Role, ahead: Ahead) -> Stepped {
        let mut reached = Vec::new();
        for (path, with) in self.heritage.withs.iter().enumerate() {
            let Some(taken) = self.reach(path) else { continue };
            let value = (taken == with.steps.len()).then(|| self.look_at(with, bytes, ahead));
            match value.transpose()? {
                Some(None) => return Ok(Step::More),
                value => reached.push((path, taken, value.flatten())),
            }
        }
        let (depth, is_wrapper) = (self.wrappers.len() + 1, matches!(role, Role::Wrapper));
        let step = match is_wrapper || !reached.is_empty() && matches!(bytes[0], b'{' | b'[') {
            true => self.enter(bytes, is_wrapper)?,
            false => self.ignore(bytes, ahead)?,
        };
        if let Step::Pass(_) = step {
            for (path, taken, value) in reached {
                self.heritage.enter(path, depth, taken, value);
            }
            self.heritage.leave(self.wrappers.len())?;
        }
        Ok(step)
    }

    /// The value that `bytes` starts with. It is not consumed, as it may hold records.
    fn look_at(
        &self,
        with: &With,
        bytes: &[u8],
        ahead: Ahead,
    ) -> std::result::Result<Option<String>, Box<Fault>> {
        let is_full = bytes.len() >= MOST_INHERITED_BYTES;
        let (near, ahead) =
            if is_full { (&bytes[..MOST_INHERITED_BYTES], Ahead::More) } else { (bytes, ahead) };
        let value = match self.liberties.allows_nan {
            true => mending::as_strings(near, ahead).map(|found| found.map(|(text, _)| text)),
            false => extent::value_len(near, ahead).map(|len| len.map(|len| near[..len].to_vec())),
        };
        let value = match value {
            Ok(Some(value)) => value,
            Ok(None) => return if is_full { Err(with.too_large().into()) } else { Ok(None) },
            Err(fault) if matches!(fault.recovery, Recovery::Impossible) => return Err(fault),
            Err(fault) => return Err(Fault::new(fault.error, fault.at, Recovery::Lost)),
        };
        let mut compact = Vec::new();
        text::write_compact(&value, &mut compact);
        let invalid = |_| Fault::new(Error::not_utf8(), 0, Recovery::Lost);
        String::from_utf8(compact).map(Some).map_err(invalid)
    }
}
