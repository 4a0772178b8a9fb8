//! A place is a name under the names round it. It is checked, and the flags are asked about it,
//! only when it is first met.

use howdah_json::Members;
use howdah_record::{Error, Finding, MOST_COLUMNS, Result, Severity};
use howdah_scan::STRIDE;
use howdah_xml::{Label, is_named};

use crate::Charset;
use crate::well_formed::split_name;

/// Names that are data would otherwise fill the memory.
const KEPT_PLACES: usize = 16_000;

/// The elements whose text is not written as plain text. Each is a name or a path, as `xml2json`
/// takes them.
#[derive(Default)]
pub struct Treatments {
    pub raw: Vec<String>,
    pub cdata: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Element,
    Attribute,
    Text,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Escaped,
    Cdata,
    Raw,
}

/// Bytes with padding after them, so that a few can be copied as one block.
#[derive(Default)]
pub struct Tag(Box<[u8]>);

#[derive(Default)]
pub struct Place {
    pub name: String,
    pub role: Role,
    /// Of an element's text.
    pub form: Form,
    /// It has a prefix or declares one, so a node that has it must be checked as a whole.
    pub has_namespace: bool,
    /// `<name>` and `</name>`, or for an attribute ` name="` alone.
    pub tags: [Tag; 2],
    pub members: Members,
    /// The last element that had this attribute.
    pub holder: u64,
    parent: usize,
}

/// The first is what the nodes stand in.
pub struct Places {
    pub all: Vec<Place>,
    charset: Charset,
    /// Each path of [`Treatments`] with its form, and whether it has matched.
    paths: Vec<(String, Form, bool)>,
}

impl Tag {
    pub fn new(text: &str) -> Self {
        Self([text.as_bytes(), &[0; STRIDE]].concat().into())
    }

    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>) {
        howdah_scan::append(&self.0, self.0.len() - STRIDE, out);
    }
}

impl Places {
    pub fn new(Treatments { raw, cdata }: Treatments, charset: Charset) -> Self {
        let paths = raw
            .into_iter()
            .map(|it| (it, Form::Raw))
            .chain(cdata.into_iter().map(|it| (it, Form::Cdata)));
        Self {
            all: vec![Place::default()],
            charset,
            paths: paths.map(|(path, form)| (path, form, false)).collect(),
        }
    }

    #[inline]
    pub fn begin_record(&mut self) {
        if self.all.len() > KEPT_PLACES {
            self.all = vec![Place::default()];
        }
    }

    pub fn child(&mut self, parent: usize, key: &[u8]) -> Result<usize> {
        self.all[parent].members.get(key).map_or_else(|| self.add(parent, key), Ok)
    }

    #[cold]
    pub fn add(&mut self, parent: usize, key: &[u8]) -> Result<usize> {
        if self.all.len() > MOST_COLUMNS + KEPT_PLACES {
            return Err(Error::usage(format!("a record past the limit of {MOST_COLUMNS} names")));
        }
        let text = super::utf8(key)?;
        let (role, name, tags) = match text.strip_prefix('@').filter(|_| parent > 0) {
            Some(name) => (Role::Attribute, name, [format!(" {name}=\""), String::new()]),
            None if text == "#text" && parent > 0 => (Role::Text, text, Default::default()),
            None => (Role::Element, text, [format!("<{text}>"), format!("</{text}>")]),
        };
        if role != Role::Text {
            let checked =
                split_name(name).and_then(|_| self.charset.check(format!("<{name}/>").as_bytes()));
            checked.map_err(|error| error.advise("rename it, as json2tsv -f NAME=SOURCE does"))?;
        }
        let has_namespace = name.contains(':') || role == Role::Attribute && name == "xmlns";
        let (place, tags) = (self.all.len(), tags.map(|tag| Tag::new(&tag)));
        self.all.push(Place {
            name: name.into(),
            role,
            has_namespace,
            tags,
            parent,
            ..Place::default()
        });
        self.all[parent].members.insert(key, place);
        self.all[place].form = self.form(place);
        Ok(place)
    }

    fn form(&mut self, place: usize) -> Form {
        let Self { all, paths, .. } = self;
        let outer =
            std::iter::successors(Some(place), |&it| Some(all[it].parent)).take_while(|&it| it > 0);
        let ancestry = outer
            .map(|it| Label { name: &all[it].name, is_attribute: all[it].role != Role::Element });
        let mut forms = paths
            .iter_mut()
            .filter(|(path, ..)| is_named(&path.replace('/', "."), ancestry.clone()));
        forms.next().map_or(Form::Escaped, |(_, form, has_matched)| {
            *has_matched = true;
            *form
        })
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.paths.iter().filter(|(.., has_matched)| !has_matched && self.all.len() > 1).map(
            |(path, form, _)| {
                let subject = format!(
                    "--{} {path} matches no element",
                    if *form == Form::Raw { "raw" } else { "cdata" }
                );
                Finding { message: subject.clone(), subject, severity: Severity::WarnIfEverywhere }
            },
        )
    }
}
