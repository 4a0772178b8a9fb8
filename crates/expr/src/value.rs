//! What an expression gives.

use std::borrow::Cow;

use howdah_json::{raw, text};
use howdah_record::decimal::{Decimal, MOST_DIGITS};
use howdah_record::number::Numeral;
use howdah_record::types::boolean;
use howdah_record::{Cell, Error, Output, Result, quote};

/// In a list that a field gathers or derives. An array of the record's own has no limit.
pub const MOST_ELEMENTS: usize = 4_000_000;

/// Plain fields are written straight from the record and never become one of these.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    Null,
    /// Raw JSON other than null.
    Json(Cow<'a, [u8]>),
    Text(Cow<'a, [u8]>),
    /// Text from the flag, which is never compared as a number.
    Literal(&'a Literal),
    Number(Decimal),
    List(Vec<Value<'a>>),
}

#[derive(Debug)]
pub struct Literal {
    pub text: String,
    /// If it is an ISO time.
    pub instant: Option<i128>,
    /// It was typed without quotes and looks like `2024/05` or `09:30`, so that its bytes give an
    /// order only among values of the same form.
    pub has_form: bool,
}

pub fn not_a_number(text: &[u8]) -> Error {
    let advice = r#"number(x,".") and number(x,",") read one with thousands marks"#;
    Error::data(format!("{} is not a number", quote(text))).advise(advice)
}

pub fn too_many_digits() -> Error {
    Error::data(format!("a number past the limit of {MOST_DIGITS} digits"))
}

/// `None` if the text is not a number.
#[inline]
pub fn decimal(text: &[u8]) -> Result<Option<Decimal>> {
    Decimal::of_plain(text).map_or_else(|| unusual_decimal(text), |number| Ok(Some(number)))
}

fn unusual_decimal(text: &[u8]) -> Result<Option<Decimal>> {
    Numeral::parse(text).map(|numeral| Decimal::of(numeral).ok_or_else(too_many_digits)).transpose()
}

impl<'a> Value<'a> {
    #[inline]
    pub fn from_json(value: &'a [u8]) -> Self {
        if raw::is_null(value) { Self::Null } else { Self::Json(value.into()) }
    }

    pub fn from_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::Null, |truth| Self::from_json(if truth { b"true" } else { b"false" }))
    }

    pub fn owned_text(text: impl Into<Vec<u8>>) -> Self {
        Self::Text(Cow::Owned(text.into()))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self, Self::Json(value) if matches!(value[..], [b't' | b'f', ..]))
    }

    /// Null, or a list with nothing in it, as a JSONPath that matches nothing gives.
    pub fn is_nothing(&self) -> bool {
        self.is_null() || matches!(self, Self::List(elements) if elements.is_empty())
    }

    #[inline]
    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_)) || matches!(self, Self::Json(value) if raw::is_array(value))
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

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Json(value) => Value::Json(value.into_owned().into()),
            Self::Text(text) => Value::owned_text(text),
            Self::Literal(literal) => Value::owned_text(&*literal.text),
            Self::Number(number) => Value::Number(number),
            Self::List(elements) => {
                Value::List(elements.into_iter().map(Self::into_owned).collect())
            }
        }
    }

    /// The value as a list: null is an empty one, and a lone value a list of one.
    pub fn into_elements(self) -> impl Iterator<Item = Self> {
        let (array, list, lone) = match self {
            Self::Json(array) if raw::is_array(&array) => (array, Vec::new(), None),
            Self::List(elements) => (Cow::default(), elements, None),
            lone => (Cow::default(), Vec::new(), Some(lone).filter(|lone| !lone.is_null())),
        };
        let mut separator = 0;
        let elements = std::iter::from_fn(move || match &array {
            Cow::Borrowed(array) => raw::next_item(array, &mut separator).map(Self::from_json),
            Cow::Owned(array) => {
                raw::next_item(array, &mut separator).map(|it| Value::from_json(it).into_owned())
            }
        });
        elements.chain(list).chain(lone)
    }

    #[inline]
    pub fn text(&self) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Null => None,
            Self::Json(value) => text::of(value),
            Self::Text(text) => Some(Cow::Borrowed(text)),
            Self::Literal(literal) => Some(literal.text.as_bytes().into()),
            Self::Number(_) | Self::List(_) => {
                let mut json = Vec::new();
                self.write_json(&mut json);
                Some(Cow::Owned(json))
            }
        }
    }

    #[inline]
    pub fn into_text(self) -> Option<Cow<'a, [u8]>> {
        match self {
            Self::Json(Cow::Borrowed(value)) => text::of(value),
            Self::Text(text) => Some(text),
            other => other.text().map(|text| text.into_owned().into()),
        }
    }

    /// For arithmetic, where an empty cell is as good as null.
    #[inline]
    pub fn into_number(self) -> Result<Option<Decimal>> {
        if let Self::Number(number) = self {
            return Ok(Some(number));
        }
        let Some(text) = self.text() else { return Ok(None) };
        match decimal(&text)? {
            None if !text.trim_ascii().is_empty() => Err(not_a_number(&text)),
            number => Ok(number),
        }
    }

    pub fn truth(&self) -> Result<Option<bool>> {
        let Some(text) = self.text() else { return Ok(None) };
        match boolean(text.trim_ascii()) {
            None if !text.trim_ascii().is_empty() => {
                Err(Error::data(format!("{} is neither true nor false", quote(&text)))
                    .advise("compare it with something, as in x = \"yes\""))
            }
            truth => Ok(truth),
        }
    }

    #[inline(always)]
    pub fn write_cell(&self, out: &mut Output) {
        if let Self::Text(text) = self {
            return out.cell(text);
        }
        match (self, out.writer.is_some()) {
            (Self::Json(value), true) => out.formed_cell(Cell::Json(value)),
            (Self::Number(_) | Self::List(_), true) => {
                out.formed_cell(Cell::Json(&self.text().unwrap_or_default()))
            }
            (Self::Json(value), _) => {
                out.escaped_cell().into_iter().for_each(|bytes| text::write_cell(value, bytes))
            }
            (Self::Number(number), _) => {
                out.escaped_cell().into_iter().for_each(|bytes| number.write(bytes))
            }
            _ => out.cell_or_null(self.text().as_deref()),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Json(value) => text::write_compact(value, out),
            Self::Text(text) => text::write_string(text, out),
            Self::Literal(literal) => text::write_string(literal.text.as_bytes(), out),
            Self::Number(number) => number.write(out),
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
