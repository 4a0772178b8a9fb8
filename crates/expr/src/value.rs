use std::borrow::Cow;

use howdah_json::{raw, text};
use howdah_record::{Error, Output, Result};

/// In a list that a field gathers or derives. An array of the record's own has no limit.
pub const MOST_ELEMENTS: usize = 4_000_000;

/// What a field gives. Plain fields are written straight from the record and never become one.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    Null,
    /// Raw JSON other than null.
    Json(&'a [u8]),
    Text(Cow<'a, [u8]>),
    List(Vec<Value<'a>>),
}

impl<'a> Value<'a> {
    pub fn from_json(value: &'a [u8]) -> Self {
        if raw::is_null(value) { Self::Null } else { Self::Json(value) }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Null, or a list with nothing in it, as a JSONPath that matches nothing gives.
    pub fn is_nothing(&self) -> bool {
        self.is_null() || matches!(self, Self::List(elements) if elements.is_empty())
    }

    pub fn list(elements: Vec<Self>) -> Result<Self> {
        if elements.len() > MOST_ELEMENTS {
            let problem = format!("a field gives a list past the limit of {MOST_ELEMENTS} values");
            return Error::refusal(
                problem,
                "stream smaller records with --records, or use --explode",
            );
        }
        Ok(Self::List(elements))
    }

    /// The value as a list: null is an empty one, and a lone value a list of one.
    pub fn into_elements(self) -> impl Iterator<Item = Self> {
        let (array, list, lone) = match self {
            Self::Json(array) if raw::is_array(array) => (array, Vec::new(), None),
            Self::List(elements) => (&[][..], elements, None),
            lone => (&[][..], Vec::new(), Some(lone).filter(|lone| !lone.is_null())),
        };
        raw::elements(array).map(Self::from_json).chain(list).chain(lone)
    }

    pub fn into_text(self) -> Option<Cow<'a, [u8]>> {
        match self {
            Self::Null => None,
            Self::Json(value) => text::of(value),
            Self::Text(text) => Some(text),
            Self::List(_) => {
                let mut json = Vec::new();
                self.write_json(&mut json);
                Some(Cow::Owned(json))
            }
        }
    }

    pub fn write_cell(self, out: &mut Output) {
        if let Self::Json(value) = self
            && let Some(bytes) = out.escaped_cell()
        {
            return text::write_cell(value, bytes);
        }
        out.cell_or_null(self.into_text().as_deref());
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Json(value) => text::write_compact(value, out),
            Self::Text(text) => text::write_string(text, out),
            Self::List(elements) => {
                out.push(b'[');
                for (index, element) in elements.iter().enumerate() {
                    if index > 0 {
                        out.push(b',');
                    }
                    element.write_json(out);
                }
                out.push(b']');
            }
        }
    }
}
