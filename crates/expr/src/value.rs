use std::borrow::Cow;

use howdah_json::{raw, text};
use howdah_record::Output;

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

    /// The value as a list: null is an empty one, and a lone value a list of one.
    pub fn into_elements(self) -> Vec<Self> {
        match self {
            Self::Null => Vec::new(),
            Self::Json(array) if raw::is_array(array) => {
                raw::elements(array).map(Self::from_json).collect()
            }
            Self::List(elements) => elements,
            lone => vec![lone],
        }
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
