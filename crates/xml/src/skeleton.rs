//! Everything outside the records: the prolog, their ancestors, and whatever lies between.

use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_8};
use howdah_record::{Ahead, Error, MAX_DEPTH, Recovery, Step, Stepped, quote};
use quick_xml::events::{BytesDecl, Event};
use serde::{Deserialize, Serialize};

use crate::content::{Builder, Events, Scratch, check_end_tag};
use crate::doctype;
use crate::entities::{Budget, Checked, Declarations, Problem, ill_formed};
use crate::matching::Census;
use crate::options::Options;
use crate::tree::{Kind, Tree};

/// What a task in mid-file must be told.
#[derive(Default, Serialize, Deserialize)]
pub struct Surroundings {
    pub ancestors: Vec<String>,
    pub declarations: Declarations,
    prolog: Prolog,
}

/// A prolog holds for one document, and not for one that follows it with none.
#[derive(Default, PartialEq, Serialize, Deserialize)]
enum Prolog {
    /// There is none, or it changes nothing.
    #[default]
    Plain,
    AwaitsRoot,
    Used,
}

#[derive(Default)]
pub struct Skeleton {
    pub around: Surroundings,
    pub census: Census,
    pub budget: Budget,
    /// Whether this file has had an element yet.
    has_root: bool,
    /// The last piece of markup.
    pub tree: Tree,
    scratch: Scratch,
}

impl Skeleton {
    pub fn open(&mut self, around: Surroundings, options: &Options) {
        self.has_root = !around.ancestors.is_empty();
        self.around = around;
        self.around.declarations.supplied = options.entities.clone();
    }

    /// Whether a start tag or a DOCTYPE here begins a document that the last prolog is not for.
    #[inline]
    pub fn is_past_its_document(&self) -> bool {
        self.around.prolog == Prolog::Used && self.around.ancestors.is_empty()
    }

    pub fn forget_prolog(&mut self) -> Step {
        let supplied = self.around.declarations.supplied.clone();
        self.around.declarations = Declarations { supplied, ..Declarations::default() };
        self.around.prolog = Prolog::Plain;
        Step::Recode(0, UTF_8)
    }

    /// Called once an element has been started, converted or skipped.
    #[inline]
    pub fn use_prolog(&mut self) {
        if self.around.prolog == Prolog::AwaitsRoot {
            self.around.prolog = Prolog::Used;
        }
    }

    fn declare(&mut self, declaration: &BytesDecl, len: usize) -> Checked<Step> {
        self.forget_prolog();
        let encoding = encoding(declaration)?;
        self.around.declarations.is_xml_1_1 = declaration.version().is_ok_and(|it| it == "1.1");
        if encoding != UTF_8 || self.around.declarations.is_xml_1_1 {
            self.around.prolog = Prolog::AwaitsRoot;
        }
        Ok(Step::Recode(len, encoding))
    }

    /// Passes over one piece of markup, or a run of text.
    pub fn step(&mut self, bytes: &[u8], ahead: Ahead, options: &Options) -> Stepped {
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
        self.budget.earn(len);
        match event {
            Event::Decl(declaration) if self.around.ancestors.is_empty() => {
                self.declare(&declaration, len)
            }
            Event::DocType(_) if self.is_past_its_document() => Ok(self.forget_prolog()),
            event => self.event(event, &events, options).map(|()| Step::Pass(len)),
        }
        .map_err(|problem| problem.at(0, recovery(bytes, &events)))
    }

    fn event(&mut self, event: Event, events: &Events, options: &Options) -> Checked<()> {
        if matches!(event, Event::Start(_) | Event::Empty(_)) {
            self.use_prolog();
        }
        let Surroundings { ancestors, declarations, prolog } = &mut self.around;
        match &event {
            Event::DocType(text) if ancestors.is_empty() => {
                doctype::parse(text, declarations, &mut self.budget)?;
                if declarations.entities.len() + declarations.attributes.len() > 0 {
                    *prolog = Prolog::AwaitsRoot;
                }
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
                self.census.note(name, ancestors.len());
                self.census.has_more_than_roots |= std::mem::replace(&mut self.has_root, true);
                ancestors.push(name.into());
                for (path, is_matched) in options.records.iter().zip(&mut self.census.matched) {
                    *is_matched |= path.takes_all_in(ancestors);
                }
                ancestors.pop_if(|_| matches!(event, Event::Empty(_)));
            }
            _ => {}
        }
        let is_reference = matches!(event, Event::GeneralRef(_));
        let mut builder =
            Builder { tree: &mut self.tree, declarations, options, scratch: &mut self.scratch };
        builder.clear();
        builder.event(event, events, &mut self.budget)?;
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
}

/// Bad text can be skipped. After bad markup, the ancestors of what follows are unknown.
fn recovery(bytes: &[u8], events: &Events) -> Recovery {
    if bytes[0] == b'<' { Recovery::Lost } else { Recovery::Skip(events.position().max(1)) }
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
    // The standard takes these for windows-1252, but text that wrongly claims ASCII is now UTF-8.
    if ["ascii", "us-ascii", "ansi_x3.4-1968"].contains(&&*label.trim().to_lowercase()) {
        return Ok(UTF_8);
    }
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        // Had the file been in UTF-16, as it claims, this declaration would not have been legible.
        Some(encoding) => Ok(encoding.output_encoding()),
        None => ill_formed(format!(
            "the encoding {} is unknown; convert the file with iconv",
            quote(&*label)
        )),
    }
}
