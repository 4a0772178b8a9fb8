//! Small, awkward documents from a seed.

use fastrand::Rng;

use crate::Format;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn several(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> String) -> Vec<String> {
    (0..rng.usize(..=most)).map(|_| make(rng)).collect()
}

/// Text with everything that some format must escape.
pub fn text(rng: &mut Rng) -> String {
    let pieces = [
        "a",
        "007",
        "1.10",
        " ",
        "\t",
        "\n",
        "\r",
        "\r\n",
        "\\",
        "\\N",
        "\"",
        "'",
        ",",
        ";",
        "&",
        "<",
        ">",
        "]]>",
        "é",
        "東京",
        "🙂",
        "\u{FFFD}",
        "some words that fill a vector",
    ];
    several(rng, 4, |rng| pick(rng, &pieces).into()).concat()
}

/// One in three is damaged.
pub fn document(format: Format, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = match format {
        Format::Xml => xml(rng),
        Format::Json => json(rng).into(),
        Format::Csv => csv(rng).0.into(),
    };
    while !bytes.is_empty() && rng.u8(..3) == 0 {
        let at = rng.usize(..bytes.len());
        match rng.u8(..4) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(at..bytes.len().min(at + rng.usize(1..9)))),
            _ => bytes.insert(at, rng.choice(*b"<>&\"',:{}[]\n\r\\\0\xFF\xEF/ ").unwrap_or(0)),
        }
    }
    bytes
}

fn xml(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    for _ in 0..rng.usize(1..=2) {
        let is_latin1 = rng.u8(..5) == 0;
        let declaration = if is_latin1 {
            "<?xml version='1.0' encoding='ISO-8859-1'?>\n"
        } else {
            pick(rng, &["<?xml version='1.0'?>\n", "<?xml version='1.1'?>\n"])
        };
        let doctype = pick(
            rng,
            &[
                "",
                "<!DOCTYPE root [<!ENTITY nbsp 'one'>]>\n",
                "<!DOCTYPE root [<!ENTITY nbsp '<b>two</b>'><!ATTLIST a k CDATA 'default'>]>\n",
            ],
        );
        let gap = pick(rng, &["\n  ", "\r\n", ""]);
        let records = several(rng, 5, |rng| match rng.u8(..10) {
            0 => format!("<!--{gap}<r k='decoy'/>-->"),
            1 => format!("<other>{gap}{}</other>", element(rng, "r", 1, gap)),
            2 => "stray &amp; text".into(),
            _ => element(rng, "r", 3, gap),
        });
        let body: String = records.iter().map(|record| format!("{gap}{record}")).collect();
        let text = match rng.u8(..4) {
            0 => format!("{body}\n"),
            _ => format!("{declaration}{doctype}<root>{body}\n</root>\n"),
        };
        match is_latin1 {
            true => bytes.extend(text.chars().map(|c| u8::try_from(c).unwrap_or(b'?'))),
            false => bytes.extend(text.bytes()),
        }
    }
    bytes
}

fn element(rng: &mut Rng, name: &str, depth: usize, gap: &str) -> String {
    let values = [
        "",
        "1",
        "True",
        " 1.50\u{a0}",
        "é",
        "a &lt;&#xA;&quot; b",
        "two\nlines",
        "it's > that",
        "&nbsp;",
        "some words that fill a vector",
    ];
    let keys = ["k", "id", "x:k", "xmlns:x", "a", "an-attribute-with-a-long-name"];
    let mut attributes = String::new();
    for key in keys {
        if rng.u8(..4) == 0 {
            attributes += &format!(" {key}=\"{}\"", pick(rng, &values));
        }
    }
    let texts = [
        &values[..],
        &[
            "\"q\" \\",
            " ",
            "\r\n",
            "\u{FFFD}]]",
            "&#13;&apos;",
            if rng.u8(..20) == 0 { "&#1;" } else { "&nvlt;" },
            "<![CDATA[\n  <r k='decoy'>]]]>",
            "<!-- c -->",
            "<?pi x?>",
        ],
    ]
    .concat();
    let names = [
        "a",
        "a",
        "b",
        "r",
        "x:a",
        "名",
        "an-element-with-a-long-name",
        "an-element-with-a-long-nome",
    ];
    let content = match rng.u8(..if depth == 0 { 3 } else { 7 }) {
        0 => return format!("<{name}{attributes}{}/>", pick(rng, &["", " "])),
        1 | 2 => several(rng, 3, |rng| pick(rng, &texts).into()).concat(),
        kind => several(rng, 3, |rng| {
            let (before, name) =
                (if kind == 3 { pick(rng, &texts) } else { gap }, pick(rng, &names));
            format!("{before}{}", element(rng, name, depth - 1, gap))
        })
        .concat(),
    };
    format!("<{name}{attributes}>{content}</{name}>")
}

fn json(rng: &mut Rng) -> String {
    let gap = pick(rng, &["\n  ", "\n", " ", ""]);
    let documents = several(rng, 3, |rng| {
        let records = several(rng, 4, |rng| json_object(rng, 2, gap));
        let list = format!("[{gap}{}{gap}]", records.join(&format!(",{gap}")));
        match rng.u8(..4) {
            0 => records.join(pick(rng, &["\n", "\n", "\n17\t", "\n\x1E"])),
            1 => list.replacen('[', pick(rng, &["[", "[", "[null ,"]), 1),
            _ => format!(
                "{{\"kind\":{},{gap}\"items\":{list},\"more\":{list}}}",
                json_value(rng, 1, gap)
            ),
        }
    });
    documents.join("\n  ") + pick(rng, &["\n", ""])
}

pub fn json_object(rng: &mut Rng, depth: usize, gap: &str) -> String {
    let keys = ["id", "id", "a", "a", "b", "c", "a.b", "#text", "\\u00e9", "é", "items"];
    let members = several(rng, 4, |rng| {
        format!("{gap}\"{}\":{}", pick(rng, &keys), json_value(rng, depth, gap))
    });
    format!("{{{}}}", members.join(","))
}

fn json_value(rng: &mut Rng, depth: usize, gap: &str) -> String {
    match rng.u8(..if depth == 0 { 2 } else { 5 }) {
        0 if rng.u8(..12) == 0 => pick(rng, &["NaN", "Infinity", "-Infinity"]).into(),
        0 => pick(
            rng,
            &[
                "1",
                "-0",
                "1.10",
                "1E+400",
                "12345678901234567890123",
                "true",
                "false",
                "null",
                r#""\ud83d \ud83d\ude42\/""#,
                r#""{\"id\":[""#,
            ],
        )
        .into(),
        1 => serde_json::Value::from(text(rng)).to_string(),
        2 => format!("[{}]", several(rng, 3, |rng| json_value(rng, depth - 1, gap)).join(", ")),
        _ => json_object(rng, depth - 1, gap),
    }
}

/// A file with the columns a, b and c, and the cells that it holds.
pub fn csv(rng: &mut Rng) -> (String, Vec<[String; 3]>) {
    let (delimiter, line_break) =
        (pick(rng, &[",", ",", ";", "\t"]), pick(rng, &["\n", "\r\n", "\r"]));
    let rows: Vec<_> = (0..rng.usize(..8))
        .map(|row| [format!("{row}{}", text(rng)), text(rng), text(rng)])
        .collect();
    let mut file = format!(
        "{}{}{line_break}",
        pick(rng, &["", "", "\u{FEFF}"]),
        ["a", "b", "c"].join(delimiter)
    );
    for row in &rows {
        let write = |cell: &String| {
            let must_quote =
                cell.starts_with('"') || cell.contains(delimiter) || cell.contains(['\r', '\n']);
            if must_quote || rng.bool() {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell.clone()
            }
        };
        file += &(row.iter().map(write).collect::<Vec<_>>().join(delimiter) + line_break);
        if rng.u8(..8) == 0 {
            file += &(delimiter.repeat(2 * rng.usize(..2)) + line_break);
        }
    }
    (file, rows)
}
