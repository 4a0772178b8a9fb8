//! Counts the paths in the first bytes of some documents, which may be cut short or broken.

use indexmap::IndexMap;
use quick_xml::events::Event;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

/// All that has one path.
#[derive(Default)]
pub struct Branch {
    pub children: IndexMap<String, usize>,
    pub count: u64,
    pub repeats: bool,
    /// The count of its parent when it was last met.
    last_parent: u64,
}

/// The first branch stands for the files, and its one child for their documents.
pub struct Outline(pub Vec<Branch>);

impl Outline {
    /// How many values and containers it has at any depth, with itself.
    pub fn weight(&self, branch: usize) -> u64 {
        self.0[branch].count
            + self.0[branch].children.values().map(|&it| self.weight(it)).sum::<u64>()
    }

    fn branch(&mut self, parent: usize, name: &str) -> usize {
        let fresh = self.0.len();
        let known = self.0[parent].children.get(name).copied();
        known.unwrap_or_else(|| {
            self.0[parent].children.insert(name.into(), fresh);
            self.0.push(Branch::default());
            fresh
        })
    }

    fn meet(&mut self, parent: usize, name: &str) -> usize {
        let (child, parents) = (self.branch(parent, name), self.0[parent].count);
        let branch = &mut self.0[child];
        branch.repeats |= std::mem::replace(&mut branch.last_parent, parents) == parents;
        branch.count += 1;
        child
    }

    /// Also notes the name of the root. A fault ends the outline, and is the job's to report.
    pub fn add_xml(&mut self, text: &str, root: &mut String) {
        let (mut reader, mut open) = (quick_xml::Reader::from_str(text), vec![0]);
        while let (Ok(event), &[.., parent]) = (reader.read_event(), &open[..]) {
            match &event {
                Event::Start(tag) | Event::Empty(tag) if open.len() <= howdah_record::MAX_DEPTH => {
                    let element =
                        self.meet(parent, if parent == 0 { "" } else { tag.name().into_inner() });
                    if parent == 0 {
                        *root = tag.local_name().into_inner().into();
                    }
                    let mut attributes = tag.attributes();
                    let names =
                        attributes.with_checks(false).flatten().map(|it| it.key.into_inner());
                    for name in
                        names.filter(|name| !name.starts_with("xmlns") && !name.starts_with("xsi:"))
                    {
                        self.meet(element, &format!("@{name}"));
                    }
                    open.extend(matches!(event, Event::Start(_)).then_some(element));
                }
                Event::End(_) => _ = open.pop(),
                // Text beside elements belongs to none of them.
                Event::Text(text)
                    if parent != 0
                        && !text.trim().is_empty()
                        && self.0[parent].children.keys().any(|it| !it.starts_with('@')) =>
                {
                    self.branch(parent, "#text");
                }
                Event::Start(_) | Event::Empty(_) | Event::Eof => return,
                _ => {}
            }
        }
    }

    pub fn add_json(&mut self, text: &str) {
        let mut values = serde_json::Deserializer::from_str(text);
        let first = Member { outline: self, parent: 0, name: "" }.deserialize(&mut values);
        if first.is_ok() && values.end().is_err() {
            self.meet(0, "");
        }
    }
}

/// Adds a JSON value to the outline as it is read, so that one which is cut short counts too.
struct Member<'a> {
    outline: &'a mut Outline,
    parent: usize,
    name: &'a str,
}

impl<'de> DeserializeSeed<'de> for Member<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $kind)?) -> Result<(), E> {
            self.outline.meet(self.parent, self.name);
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Member<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let Self { outline, parent, name } = self;
        let own = outline.branch(parent, name);
        outline.0[own].repeats = true;
        while elements.next_element_seed(Member { outline, parent, name })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let parent = self.outline.meet(self.parent, self.name);
        while let Some(name) = members.next_key::<String>()? {
            members.next_value_seed(Member { outline: self.outline, parent, name: &name })?;
        }
        Ok(())
    }
}
