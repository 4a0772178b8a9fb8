//! Solr's update messages, each as the JSON of its elements. Solr trims nothing, so no value is
//! ever indented.

use bstr::ByteSlice;
use howdah_json::{Outline, raw, text};
use howdah_record::{Error, Result, quote};

use crate::escape::check_size;
use crate::node::{texts, utf8};

const UPDATES: [&str; 6] = ["set", "add", "add-distinct", "remove", "removeregex", "inc"];
/// More would not fit in a node.
const MOST_VALUES: usize = 10_000_000;
/// Solr's own key for children that belong to no field.
const CHILDREN: &[u8] = b"_childDocuments_";

/// Writes an object whose members are the elements of a `delete`.
pub fn deletions(default_element: &str, record: &[u8], json: &mut Vec<u8>) -> Result<()> {
    let lone = (!raw::is_object(record)).then(|| (default_element.as_bytes().into(), record));
    json.push(b'{');
    for (name, value) in raw::members(record).chain(lone) {
        let element = utf8(&name)?;
        if !["id", "query"].contains(&element) {
            return Err(Error::data(format!(
                "Solr deletes by id or by query, not by {}",
                quote(element)
            )));
        }
        for text in texts(element, value) {
            if let Some(text) = Some(text?).filter(|text| !text.is_empty()) {
                member(element, json);
                text::write_string(&text, json);
                check_size(json)?;
            }
        }
    }
    json.push(b'}');
    Ok(())
}

/// Writes the content of a `doc`.
pub fn document(record: &[u8], json: &mut Vec<u8>) -> Result<()> {
    if !raw::is_object(record) {
        let advice = "use --from json, or --from tsv with --columns";
        return Err(Error::data("a Solr document needs named fields").advise(advice));
    }
    let key = raw::members(record).next().map(|(name, _)| name).unwrap_or_default();
    Fields { outline: &Outline::of(record), key: &key, json }.document(record)
}

/// Starts a member of the open object. Its name may have come before, as an element's may.
#[inline]
fn member(name: &str, json: &mut Vec<u8>) {
    json.extend((json.last() != Some(&b'{')).then_some(b','));
    json.push(b'"');
    json.extend_from_slice(name.as_bytes());
    json.extend_from_slice(b"\":");
}

fn update_named(name: &[u8]) -> Option<&'static str> {
    UPDATES.into_iter().find(|update| update.as_bytes() == name)
}

struct Fields<'a> {
    outline: &'a Outline,
    /// The record's first field, which may be the unique key if that is not `id`.
    key: &'a [u8],
    json: &'a mut Vec<u8>,
}

impl Fields<'_> {
    fn document(&mut self, object: &[u8]) -> Result<()> {
        let (mut is_update, mut updates) = (false, 0);
        self.json.push(b'{');
        for (name, value) in self.outline.members(object) {
            if !matches!(value[0], b'{' | b'[' | b'n') && !name.contains(&b'/') {
                self.field(&name, "", value)?;
                continue;
            }
            let column = name
                .rsplit_once_str("/")
                .and_then(|(field, last)| Some((field, update_named(last)?)));
            let inner = || {
                self.outline.members(value).map(|(name, value)| Some((update_named(&name)?, value)))
            };
            let (name, changes) = match column {
                Some((field, update)) => (field, vec![(update, value)]),
                None => (&*name, inner().collect::<Option<Vec<_>>>().unwrap_or_default()),
            };
            if changes.is_empty() {
                self.plain(name, value)?;
            }
            for (update, value) in changes {
                (is_update, updates) = (true, updates + self.update(name, update, value)?);
            }
        }
        self.json.push(b'}');
        if is_update && updates == 0 {
            return Err(Error::data(
                "its updates are all empty, so Solr would take it for a whole new document",
            ));
        }
        Ok(())
    }

    fn begin_field(&mut self, name: &[u8]) {
        member("field", self.json);
        self.json.extend_from_slice(b"{\"@name\":");
        text::write_string(name, self.json);
    }

    /// `more` is further members, each after its comma.
    fn field(&mut self, name: &[u8], more: &str, value: &[u8]) -> Result<()> {
        self.begin_field(name);
        self.json.extend_from_slice(more.as_bytes());
        self.json.extend_from_slice(b",\"#text\":");
        self.json.extend_from_slice(value);
        self.json.push(b'}');
        check_size(self.json)
    }

    /// Without the nulls at their end.
    fn elements<'v>(&self, value: &'v [u8]) -> Result<Vec<&'v [u8]>> {
        let lone = (!raw::is_array(value)).then_some(value);
        let mut elements =
            Vec::from_iter(self.outline.elements(value).chain(lone).take(MOST_VALUES + 1));
        if elements.len() > MOST_VALUES {
            return Err(Error::usage(format!("a field past the limit of {MOST_VALUES} values")));
        }
        while elements.pop_if(|last| raw::is_null(last)).is_some() {}
        Ok(elements)
    }

    /// Gives how many fields it has written.
    fn values(&mut self, name: &[u8], more: &str, values: &[&[u8]]) -> Result<usize> {
        for value in values {
            let problem = match value[0] {
                b'n' => "has a null before other values, whose place Solr cannot keep",
                b'{' | b'[' => "is nested, where Solr needs text",
                _ => {
                    self.field(name, more, value)?;
                    continue;
                }
            };
            return Err(Error::data(format!("{} {problem}", quote(name))));
        }
        Ok(values.len())
    }

    fn update(&mut self, name: &[u8], update: &str, value: &[u8]) -> Result<usize> {
        let (values, more) = (self.elements(value)?, format!(",\"@update\":\"{update}\""));
        if values.is_empty() && update == "set" {
            self.field(name, &(more + ",\"@null\":true"), b"null")?;
            return Ok(1);
        }
        self.values(name, &more, &values)
    }

    fn plain(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        let values = self.elements(value)?;
        if values.is_empty() || !values.iter().all(|value| raw::is_object(value)) {
            return self.values(name, "", &values).map(drop);
        }
        if name != CHILDREN {
            self.begin_field(name);
        }
        for child in values {
            // A misspelt update would otherwise replace the whole document.
            if !self
                .outline
                .members(child)
                .any(|(field, _)| *field == *b"id" || *field == *self.key)
            {
                let advice = format!(
                    "a child document needs an id, and an update one of {}",
                    UPDATES.join(", ")
                );
                return Err(Error::data(format!("{} is nested", quote(name))).advise(advice));
            }
            member("doc", self.json);
            self.document(child)?;
        }
        self.json.extend((name != CHILDREN).then_some(b'}'));
        Ok(())
    }
}
