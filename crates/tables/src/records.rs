//! Finds the records in the first bytes of a few files.

use indexmap::IndexMap;
use quick_xml::events::Event;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

/// Fewer are taken for part of their document, if choosing them would leave anything out.
const ENOUGH_RECORDS: u64 = 10;

/// The start of a file, as UTF-8.
pub struct Head {
    pub name: String,
    pub text: String,
    pub is_whole: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Choice {
    pub is_xml: bool,
    /// As for `--record`. `None` for JSON Lines and the like, whose records need no finding.
    pub record: Option<String>,
    /// The name of the records' array, or of their commonest element.
    pub name: Option<String>,
    /// Elements that are no records may stand among them.
    pub has_headers: bool,
    /// The names of what the heads have outside the records, other than those.
    pub outside: Vec<String>,
}

/// All that has one path.
#[derive(Default)]
struct Branch {
    children: IndexMap<String, usize>,
    count: u64,
    repeats: bool,
    /// The count of its parent when it was last met.
    last_parent: u64,
}

/// The first branch stands for the files, and its one child for their documents.
struct Outline(Vec<Branch>);

pub fn is_xml(heads: &[Head]) -> bool {
    heads.iter().find_map(|head| head.text.trim_start().chars().next()) == Some('<')
}

pub fn choose(heads: &[Head]) -> Choice {
    let (is_xml, mut outline) = (is_xml(heads), Outline(vec![Branch::default()]));
    let mut root = String::new();
    for head in heads {
        outline.0[0].count += 1;
        if is_xml { outline.add_xml(&head.text, &mut root) } else { outline.add_json(&head.text) }
    }
    let Some(&top) = outline.0[0].children.values().next() else {
        return Choice { is_xml, ..Choice::default() };
    };
    let whole = Choice { is_xml, record: is_xml.then(|| "/*".into()), ..Choice::default() };
    let has_lines =
        |head: &Head| [".jsonl", ".ndjson"].iter().any(|ending| head.name.contains(ending));
    if outline.0[top].repeats || !is_xml && heads.iter().any(has_lines) {
        return whole;
    }
    let (mut path, mut outside, mut branch) = (Vec::<&str>::new(), Vec::new(), top);
    let is_most = |weight: u64| 3 * weight >= 2 * (outline.weight(top) - outline.0[top].count);
    let (records, others) = loop {
        let mut children =
            Vec::from_iter(outline.0[branch].children.iter().map(|(name, &it)| (&**name, it)));
        children.sort_by_cached_key(|&(_, it)| std::cmp::Reverse(outline.weight(it)));
        let (mut repeated, mut others): (Vec<_>, Vec<_>) =
            children.iter().partition(|it| outline.0[it.1].repeats);
        if !is_xml {
            others.extend(repeated.drain(1.min(repeated.len())..));
        }
        // A feed is a list, however few entries it has today.
        let entry = match (&*root, &path[..]) {
            ("rss", ["channel"]) => children.iter().find(|it| it.0 == "item"),
            ("feed", []) => children.iter().find(|it| it.0 == "entry"),
            _ => None,
        };
        if let Some(&(name, _)) = entry.filter(|_| heads.len() == 1) {
            outside.extend(children.iter().map(|it| it.0.to_owned()).filter(|other| other != name));
            let record = Some(format!("{}/{name}", "/*".repeat(path.len() + 1)));
            return Choice { record, name: Some(name.into()), outside, ..whole };
        }
        match children[..] {
            _ if !repeated.is_empty()
                && is_most(
                    repeated.iter().map(|it: &(&str, usize)| outline.weight(it.1)).sum(),
                ) =>
            {
                break (repeated, others);
            }
            [(name, heaviest), ..]
                if is_most(outline.weight(heaviest))
                    && !outline.0[heaviest].children.is_empty() =>
            {
                outside.extend(children[1..].iter().map(|it| it.0.to_owned()));
                path.push(name);
                branch = heaviest;
            }
            // Tomorrow's file may have more than today's one record.
            _ if is_xml && outline.0[top].children.len() == 1 && !path.is_empty() => {
                return Choice { record: Some("/*/*".into()), name: Some(path[0].into()), ..whole };
            }
            _ => return whole,
        }
    };
    let count: u64 = records.iter().map(|it| outline.0[it.1].count).sum();
    let loses = !outside.is_empty() || !others.is_empty();
    let is_collection =
        heads.iter().any(|head| !head.is_whole) || heads.len() == 1 && count >= ENOUGH_RECORDS;
    if !is_collection && (loses || !is_xml) {
        return whole;
    }
    outside.extend(
        others
            .iter()
            .map(|it| it.0.to_owned())
            .filter(|name| !is_xml || name.starts_with(['@', '#'])),
    );
    let name = Some(records[0].0.into());
    if is_xml {
        // A kind of record that only comes later in the file is then read too.
        return Choice {
            record: Some("/*".repeat(path.len() + 2)),
            name,
            has_headers: is_collection,
            outside,
            ..whole
        };
    }
    let steps = String::from_iter(path.iter().chain([&records[0].0]).map(|name| json_step(name)));
    Choice { record: Some(format!("${steps}[*]")), name, outside, ..whole }
}

fn json_step(name: &str) -> String {
    let is_word = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word { format!(".{name}") } else { format!("[{}]", serde_json::Value::from(name)) }
}

impl Outline {
    /// How many values and containers it has at any depth, with itself.
    fn weight(&self, branch: usize) -> u64 {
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
    fn add_xml(&mut self, text: &str, root: &mut String) {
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

    fn add_json(&mut self, text: &str) {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// In the texts, `~X~` stands for twelve times X, and one that ends with … is cut short.
    fn chosen(texts: &[&str]) -> String {
        let head = |text: &&str| {
            let pieces = text.split('~').zip([1, 12].into_iter().cycle());
            let whole = String::from_iter(pieces.map(|(piece, times)| piece.repeat(times)));
            Head {
                name: "f".into(), text: whole.replace('…', ""), is_whole: !text.ends_with('…')
            }
        };
        let Choice { record, outside, .. } = choose(&Vec::from_iter(texts.iter().map(head)));
        [record.unwrap_or_default()].into_iter().chain(outside).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_collection_gives_its_members_and_a_folder_of_documents_gives_those() {
        let order = "<order id='1'><day>1</day>~<line><n>1</n></line>~</order>";
        for (texts, expected) in [
            (&["<c><p><n>1</n></p><p><n>2</n></p></c>"][..], "/*/*"),
            (&["<c><p><n>1</n><v>1</v></p></c>"], "/*/*"),
            (&["<c xmlns='u'>~<a k='1'/>~</c>", "<c><b/></c>"], "/*"),
            (&["<c xmlns='u'>~<a k='1'/>~</c>", "<c><a/></c>"], "/*/*"),
            (&["<rss v='2'><ch><t>x</t>~<item><t>y</t></item>~</ch></rss>"], "/*/*/* @v"),
            (&["<d><h>1</h><s id='1'>~<e><a>1</a></e>~<e><a…"], "/*/*/* h @id"),
            (&["<rss><channel><t>x</t><item><t>y</t></item></channel></rss>"], "/*/*/item t"),
            (&["<patent><entry>x</entry><title>y</title></patent>"], "/*"),
            (&[order, order], "/*"),
            (&["<o id='1'><l><n>1</n></l><l><n>1</n></l></o>"], "/*"),
            (&["<o>~<l/>~</o><o><l/></o>"], "/*"),
            (&[r#"{"n":1,"a b":{"jobs":[~{"id":1},~{"id…"#], r#"$["a b"].jobs[*] n"#),
            (&[r#"{"l":[{"v":1},{"v":1}]}"#], ""),
            (&[r#"{"l":[~{"v":1},~1]} {}"#], ""),
            (&[r#"[~{"v":1},~{}]"#], ""),
            (&[""], ""),
        ] {
            assert_eq!(chosen(texts), expected, "{texts:?}");
        }
    }
}
