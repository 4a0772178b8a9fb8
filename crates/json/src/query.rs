//! All of RFC 9535, through serde_json_path.

use std::collections::HashMap;

use bstr::ByteSlice;
use howdah_record::{Error, Result, quote};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::{raw, text};

#[derive(Clone, Debug)]
pub struct Query(JsonPath);

impl Query {
    pub fn parse(path: &str) -> Result<Self> {
        let invalid =
            |error| Error::usage(format!("{} is not valid JSONPath: {error}", quote(path)));
        JsonPath::parse(path).map(Self).map_err(invalid)
    }

    /// The matches as raw values. The library's own would have their numbers rewritten.
    pub fn matches<'a>(&self, record: &'a [u8]) -> Vec<&'a [u8]> {
        let tree = tree(record);
        let mut origins = HashMap::new();
        note_origins(&tree, record, &mut origins);
        let found = self.0.query(&tree).into_iter();
        found.filter_map(|node| origins.get(&std::ptr::from_ref(node)).copied()).collect()
    }
}

/// serde_json would refuse half a surrogate pair, `1e999` and 129 levels.
fn tree(value: &[u8]) -> Value {
    match value[0] {
        b'{' => raw::members(value)
            .map(|(name, value)| (name.to_str_lossy().into_owned(), tree(value)))
            .collect(),
        b'[' => raw::elements(value).map(tree).collect(),
        b'"' => text::of(value).unwrap_or_default().to_str_lossy().into(),
        first => serde_json::from_slice(value)
            .unwrap_or(if first == b'-' { f64::MIN } else { f64::MAX }.into()),
    }
}

fn note_origins<'a>(node: &Value, value: &'a [u8], origins: &mut HashMap<*const Value, &'a [u8]>) {
    origins.insert(node, value);
    for (name, value) in raw::members(value) {
        if let Some(child) = node.get(&*name.to_str_lossy()) {
            note_origins(child, value, origins);
        }
    }
    for (child, value) in node.as_array().into_iter().flatten().zip(raw::elements(value)) {
        note_origins(child, value, origins);
    }
}
