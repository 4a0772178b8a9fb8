//! Steps through the objects and arrays that stand round the records.

use howdah_record::{
    Ahead, Error, Fault, Kind, MAX_DEPTH, Output, Recovery, Route, Step, Stepped, quote,
};
use howdah_scan::skip_space;
use serde::{Deserialize, Serialize};

use super::JsonReader;
use crate::selection::member_reach;
use crate::{RecordSink, Segment, Selection, constants, extent, raw, text, vector};

/// An open object or array that is not part of a record.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wrapper {
    pub is_object: bool,
    pub expects: Expects,
    may_hold_records: bool,
    /// Counted only where the path asks for an index, since splits must agree on it.
    index: i64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Expects {
    FirstItem,
    Item,
    /// `leads` has a bit for each path of `--with` that the member's name goes on with.
    Value {
        is_on_path: bool,
        leads: u64,
    },
    Comma,
}

impl<S: RecordSink> JsonReader<S> {
    /// Moves on to the comma after a value.
    #[inline]
    pub(super) fn count_value(&mut self) {
        if let Some(depth) = self.wrappers.len().checked_sub(1) {
            let wrapper = &mut self.wrappers[depth];
            wrapper.expects = Expects::Comma;
            if let Some(Segment::Index(wanted)) = self.selection.segment(depth) {
                wrapper.index += i64::from(wrapper.index <= *wanted);
            }
        }
    }

    pub(super) fn enter(&mut self, bytes: &[u8], may_hold_records: bool) -> Stepped {
        if self.wrappers.len() == MAX_DEPTH {
            return Err(Error::too_deep().into());
        }
        self.count_value();
        let is_object = bytes[0] == b'{';
        if self.member().is_some() {
            self.siblings.enter(bytes);
        }
        self.survey.has_wrappers = true;
        self.survey.has_listed_objects |= self.member().is_some()
            && is_object
            && self.wrappers.last().is_some_and(|parent| !parent.is_object);
        self.wrappers.push(Wrapper {
            is_object,
            expects: Expects::FirstItem,
            may_hold_records,
            index: 0,
        });
        Ok(Step::Pass(1))
    }

    /// Validates a value that holds no records, a piece at a time if it is large.
    pub(super) fn ignore(&mut self, bytes: &[u8], ahead: Ahead) -> Stepped {
        self.survey.has_wrappers = true;
        let len = if matches!(bytes[0], b'{' | b'[') {
            let may_skip =
                self.route == Route::Vector && self.wrappers.len() + vector::DEPTH <= MAX_DEPTH;
            match may_skip.then(|| vector::skip(bytes, 0)).flatten() {
                Some(len) => len,
                None => return self.enter(bytes, false),
            }
        } else if let Some(len) = constants::len(bytes).filter(|_| self.liberties.allows_nan) {
            len
        } else {
            let Some(len) = extent::value_len(bytes, ahead)? else { return Ok(Step::More) };
            len
        };
        self.count_value();
        Ok(Step::Pass(len))
    }

    fn member_name(&mut self, bytes: &[u8], ahead: Ahead) -> Stepped {
        if bytes[0] != b'"' {
            return Err(unexpected(bytes, 0, "a member's name"));
        }
        let len = extent::value_len(bytes, ahead)
            .map_err(|fault| Fault::new(fault.error, fault.at, Recovery::Lost))?;
        let Some(len) = len else { return Ok(Step::More) };
        let colon = skip_space(bytes, len);
        match bytes.get(colon) {
            Some(b':') => {}
            Some(_) => return Err(unexpected(bytes, colon, "a colon")),
            None => return Ok(Step::More),
        }
        let name = text::decode(raw::string_body(&bytes[..len]).unwrap_or_default());
        let depth = self.wrappers.len() - 1;
        let leads = if self.heritage.is_empty() { 0 } else { self.leads(&name) };
        let wrapper = &mut self.wrappers[depth];
        let is_on_path = match (&self.selection, self.selection.segment(depth)) {
            (Selection::Member(member), _) if name == member.as_bytes() => {
                // A task that was handed the wrapper's start by another never looked for this.
                let kind = if self.is_mid_file { Kind::Cut } else { Kind::Data };
                let problem = format!(
                    "an object has the member {} only after its first {} bytes, too late \
                     to take it as a record; say where the records are with --records",
                    quote(member),
                    member_reach(depth)
                );
                return Err(Error::new(kind, problem).into());
            }
            (_, Some(Segment::Name(wanted))) => name == wanted.as_bytes(),
            _ => true,
        };
        if wrapper.may_hold_records {
            self.survey.note_name(&name);
            let is_spelt = matches!(self.selection.segment(depth), Some(Segment::Name(_)));
            self.keys
                .iter_mut()
                .filter(|_| !is_spelt)
                .for_each(|keys| keys.push((depth, name.to_vec())));
        }
        wrapper.expects =
            Expects::Value { is_on_path: is_on_path && wrapper.may_hold_records, leads };
        Ok(Step::Pass(colon + 1))
    }

    pub(super) fn inside(
        &mut self,
        wrapper: Wrapper,
        bytes: &[u8],
        ahead: Ahead,
        out: &mut Output,
    ) -> Stepped {
        let depth = self.wrappers.len() - 1;
        let closer = if wrapper.is_object { b'}' } else { b']' };
        if let (Some(keys), Expects::Comma) = (&mut self.keys, wrapper.expects) {
            keys.pop_if(|(own, _)| *own == depth);
        }
        match wrapper.expects {
            Expects::FirstItem | Expects::Comma if bytes[0] == closer => {
                let is_list =
                    !wrapper.is_object || self.selection.segment(depth) == Some(&Segment::Wildcard);
                self.survey.has_empty_list |=
                    wrapper.expects == Expects::FirstItem && is_list && wrapper.may_hold_records;
                self.wrappers.pop();
                self.heritage.leave(depth)?;
                if self.member().is_some() {
                    self.siblings.leave();
                }
                Ok(Step::Pass(1))
            }
            Expects::Comma if bytes[0] == b',' => {
                self.wrappers[depth].expects = Expects::Item;
                Ok(Step::Pass(1))
            }
            Expects::Comma => {
                Err(unexpected(bytes, 0, &format!("a comma or {}", char::from(closer))))
            }
            Expects::Value { is_on_path, .. } => self.value(bytes, is_on_path, ahead, out),
            _ if wrapper.is_object => self.member_name(bytes, ahead),
            _ => {
                let is_other = matches!(self.selection.segment(depth), Some(Segment::Index(wanted)) if *wanted != wrapper.index);
                self.value(bytes, wrapper.may_hold_records && !is_other, ahead, out)
            }
        }
    }
}

fn unexpected(bytes: &[u8], at: usize, expected: &str) -> Box<Fault> {
    let problem = format!(
        "invalid JSON between records: expected {expected}, found {}",
        quote(&bytes[at..=at])
    );
    Fault::new(Error::data(problem), at, Recovery::Lost)
}
