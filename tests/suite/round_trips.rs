//! Values come back as they went in.

use fastrand::Rng;
use howdah_csv::{CsvReader, Escape, Layout};
use howdah_expr::{CsvRows, JsonRows, Request};
use howdah_json::{JsonReader, Selection};
use howdah_record::{Input, Reader, Route, Rules, tsv};
use howdah_testkit::generate::{self, text};
use howdah_write::{Document, NodeWriter, Shape, Treatments};
use howdah_xml::{Options, XmlReader};
use serde_json::{Map, Value, json};

fn convert(reader: impl Reader, input: &str) -> String {
    let outcome =
        howdah_testkit::run(reader, Rules::default(), Input::whole("input", input.as_bytes()));
    assert_eq!(outcome.ending, Ok(None), "on {input:?}");
    outcome.output
}

fn rows(output: &str) -> Vec<Vec<Option<String>>> {
    let cell = |cell| tsv::unescape(cell).map(|text| String::from_utf8(text.into()).unwrap());
    output
        .split_terminator('\n')
        .map(|row| tsv::cells(row.as_bytes()).map(cell).collect())
        .collect()
}

#[test]
fn csv_cells_survive_any_delimiter_quoting_and_line_break() {
    for seed in 0..2000 {
        let (file, cells) = generate::csv(&mut Rng::with_seed(seed));
        let reader = |layout| {
            CsvReader::new(layout, Route::Vector, CsvRows::new(Request::default(), None).unwrap())
        };
        let told =
            Layout { quote: Some(Some(b'"')), escape: Some(Escape::None), ..Layout::default() };
        let expected: Vec<_> = cells.into_iter().map(|row| row.map(Some).to_vec()).collect();
        let output = convert(reader(told), &file);
        assert_eq!(rows(&output), expected, "on {file:?}");
        // Told nothing, it may refuse a file that reads in two ways, and then names the flag.
        let input = Input::whole("input", file.as_bytes());
        let untold = howdah_testkit::run(reader(Layout::default()), Rules::default(), input);
        match untold.ending.map_err(|error| error.reason()) {
            Ok(_) => assert_eq!(untold.output, output),
            Err(reason) => {
                assert!(reason.contains("give --quote") || reason.contains("give --escape"))
            }
        }
        assert_eq!(convert(reader(Layout::default().in_dialect(Escape::Tsv)), &output), output);
    }
}

#[test]
fn json_fields_are_what_serde_json_reads() {
    for mut rng in (0..2000).map(Rng::with_seed) {
        let (key, list) = (text(&mut rng), json!([text(&mut rng), {text(&mut rng): null}]));
        let record = json!({"a": {"b": text(&mut rng), "list": list}, "empty": null, "odd": {&key: "found"}});
        let fields = format!("a.b,a.list,empty,absent,{}", howdah_expr::dotted_name("odd", &key));
        let sink = JsonRows::new(Request { fields: vec![fields], ..Request::default() }).unwrap();
        let input = if rng.bool() { format!("{record:#}") } else { record.to_string() };
        let expected = [
            record["a"]["b"].as_str().map(String::from),
            Some(list.to_string()),
            None,
            None,
            Some("found".into()),
        ];
        assert_eq!(
            rows(&convert(JsonReader::new(Selection::Natural, Route::Vector, sink), &input)),
            [expected],
            "on {input}"
        );
    }
}

/// An element as `xml2json` would give it.
fn element(rng: &mut Rng, depth: usize) -> Value {
    let mut members = Map::new();
    for key in ["@id", "@x:y"] {
        members.extend(rng.bool().then(|| (key.into(), text(rng).into())));
    }
    let attributes = members.len();
    for key in ["a", "名", "x:a"].into_iter().filter(|_| depth > 0) {
        let mut children: Vec<_> = (0..rng.usize(..3)).map(|_| element(rng, depth - 1)).collect();
        let value = if children.len() > 1 { Some(children.into()) } else { children.pop() };
        members.extend(value.map(|value| (key.into(), value)));
    }
    match text(rng) {
        text if members.is_empty() => text.into(),
        text => {
            members.extend(
                (members.len() == attributes && !text.is_empty())
                    .then(|| ("#text".into(), text.into())),
            );
            members.into()
        }
    }
}

#[test]
fn xmlwrap_inverts_xml2json() {
    for mut rng in (0..1000).map(Rng::with_seed) {
        let records: String =
            (0..2).map(|_| format!("{}\n", json!({"r": element(&mut rng, 2)}))).collect();
        let writer =
            NodeWriter::new(Shape::Keyed, Document::Nodes(None), Treatments::default()).unwrap();
        let xml = convert(JsonReader::new(Selection::Natural, Route::Vector, writer), &records);
        assert_eq!(xml.lines().count(), 2);
        assert_eq!(
            convert(XmlReader::new(Options::default(), Route::Vector).unwrap(), &xml),
            records
        );
    }
}
