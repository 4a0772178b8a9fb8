//! Everything outside the records: the prolog, their ancestors, and whatever lies between.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use encoding_rs::Encoding;
use howdah_record::{
    Ahead, Error, Finding, MAX_DEPTH, Recovery, Severity, Step, Stepped, columns, quote,
};
use quick_xml::events::{BytesDecl, Event};
use serde::{Deserialize, Serialize};

use crate::content::{Builder, Events, Scratch, check_end_tag};
use crate::doctype;
use crate::entities::{Budget, Checked, Declarations, Problem, ill_formed};
use crate::options::Names;
use crate::tree::{Kind, Tree};

/// What a task in mid-file must be told.
#[derive(Default, Serialize, Deserialize)]
pub struct Surroundings {
    pub ancestors: Vec<String>,
    pub declarations: Declarations,
}

#[derive(Default)]
pub struct Skeleton {
    pub around: Surroundings,
    /// The names met outside records, to offer if no record is found.
    names: BTreeSet<String>,
    /// Whether this file has had an element yet.
    has_root: bool,
    has_more_than_roots: bool,
    tree: Tree,
    scratch: Scratch,
}

impl Skeleton {
    pub fn open(&mut self, around: Surroundings) {
        self.has_root = !around.ancestors.is_empty();
        self.around = around;
    }

    /// Passes over one piece of markup, or a run of text.
    pub fn step(&mut self, bytes: &[u8], ahead: Ahead) -> Stepped {
        if bytes[0] != b'<' && self.around.ancestors.is_empty() {
            return stray_text(bytes, ahead);
        }
        // Text is passed on as it comes, unless its last bytes may be the start of something.
        let is_whole_text = |bytes: &[u8]| {
            bytes.find_byteset("<&").is_none() && !bytes.ends_with(b"]") && bytes.is_utf8()
        };
        let mut events =
            Events::new(bytes, if is_whole_text(bytes) { Ahead::Nothing } else { ahead });
        let event = match events.next() {
            Ok(Some(event)) => event,
            Ok(None) => return Ok(Step::More),
            Err(problem) => return Err(problem.at(0, recovery(bytes, &events))),
        };
        let len = events.position();
        match event {
            Event::Decl(declaration) if self.around.ancestors.is_empty() => {
                self.around.declarations = Declarations::default();
                encoding(&declaration).map(|encoding| Step::Recode(len, encoding))
            }
            event => self.event(event, &events).map(|()| Step::Pass(len)),
        }
        .map_err(|problem| problem.at(0, recovery(bytes, &events)))
    }

    fn event(&mut self, event: Event, events: &Events) -> Checked<()> {
        let Surroundings { ancestors, declarations } = &mut self.around;
        match &event {
            Event::DocType(text) if ancestors.is_empty() => {
                *declarations = doctype::parse(text)?;
                return Ok(());
            }
            Event::CData(_) if ancestors.is_empty() => {
                return ill_formed("CDATA outside any element");
            }
            Event::End(tag) => {
                check_end_tag(tag, ancestors.last().map(String::as_str))?;
                ancestors.pop();
                return Ok(());
            }
            Event::Start(tag) | Event::Empty(tag) => {
                if ancestors.len() == MAX_DEPTH {
                    return Err(Problem::Excessive(Error::too_deep()));
                }
                let name = tag.name().into_inner();
                if self.names.len() < 100 && !self.names.contains(name) {
                    self.names.insert(name.into());
                }
                self.has_more_than_roots |= std::mem::replace(&mut self.has_root, true);
                ancestors.extend(matches!(event, Event::Start(_)).then(|| name.into()));
            }
            _ => {}
        }
        let is_reference = matches!(event, Event::GeneralRef(_));
        let raw = &Names::default();
        let mut builder =
            Builder { tree: &mut self.tree, declarations, raw, scratch: &mut self.scratch };
        builder.clear();
        builder.event(event, events, &mut Budget::default())?;
        if is_reference && self.tree.nodes.iter().any(|node| node.kind == Kind::Element) {
            return ill_formed(
                "an entity between records holds elements; expand it first, as `xmllint --noent` does",
            );
        }
        Ok(())
    }

    pub fn close(&self) -> Result<(), Error> {
        let Some(open) = self.around.ancestors.last() else { return Ok(()) };
        Err(Error::data(format!("the input ends before </{open}>; is the file cut short?")))
    }

    /// For an input in which no record was found.
    pub fn finding(&self, wanted: &Names) -> Option<Finding> {
        let guess = wanted.0.iter().find_map(|name| columns::closest(name, &self.names));
        let message = format!(
            "--record {} matches no element{}; the names found are {}",
            wanted.0.join(","),
            guess.map(|name| format!(" (did you mean {name}?)")).unwrap_or_default(),
            columns::some_of(&self.names)
        );
        self.has_more_than_roots.then_some(Finding {
            subject: "--record".into(),
            message,
            severity: Severity::FailIfEverywhere,
        })
    }
}

/// Bad text can be skipped. After bad markup, the ancestors of what follows are unknown.
fn recovery(bytes: &[u8], events: &Events) -> Recovery {
    if bytes[0] == b'<' { Recovery::Impossible } else { Recovery::Skip(events.position().max(1)) }
}

fn stray_text(bytes: &[u8], ahead: Ahead) -> Stepped {
    let Some(len) = bytes.find_byte(b'\n').or((ahead == Ahead::Nothing).then_some(bytes.len()))
    else {
        return Ok(Step::More);
    };
    let error = match &bytes[..len] {
        line if line.contains(&0) || !line.is_utf8() => Error::not_utf8(),
        line => Error::data(format!("text outside any element: {}", quote(line))),
    };
    Err(Problem::IllFormed(error).at(0, Recovery::Skip(len)))
}

fn encoding(declaration: &BytesDecl) -> Checked<&'static Encoding> {
    let label = declaration
        .encoding()
        .transpose()
        .or_else(|error| ill_formed(format!("in the XML declaration, {error}")))?;
    let label = label.unwrap_or("UTF-8".into());
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        // Had the file been in UTF-16, as it claims, this declaration would not have been legible.
        Some(encoding) => Ok(encoding.output_encoding()),
        None => ill_formed(format!(
            "the encoding {} is unknown; convert the file with iconv",
            quote(&*label)
        )),
    }
}
