//! Finds the records in the first bytes of a few files.

mod outline;

use outline::{Branch, Outline};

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
