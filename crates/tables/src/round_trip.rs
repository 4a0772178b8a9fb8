//! Random documents are made into tables in Parquet, and rebuilt from those and the mapping alone.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use howdah_json::{JsonReader, RecordSink, Selection};
use howdah_ops::profile::{ANY_KEY, INNER_ARRAY, Profile, Report};
use howdah_record::{Input, Output, Pump, Reader, Route, Rules};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::{Value, json};

use crate::mapping::{OWN_KEY, path_steps};
use crate::records::Choice;
use crate::{Mapping, Shredder, Tables, design};

/// A member's name, and the place in it if that is an array.
type Path = Vec<(String, usize)>;
/// All that a document says. A lone value is like an array of one, and text like its `#text`.
type Leaves = BTreeMap<Path, String>;
type Row = HashMap<String, String>;

fn value(rng: &mut Rng, names: &[&str], depth: usize) -> Value {
    let scalars =
        json!([1, -20, 2.5, true, null, "", "x", "007", "1.10", "é\"\n", "2024-05-01", [], {}]);
    match rng.u8(..if depth == 0 { 1 } else { 7 }) {
        0 | 1 => scalars[if names.len() == 2 { rng.usize(..2) } else { rng.usize(..13) }].clone(),
        2 => Value::from_iter((0..rng.usize(..4)).map(|_| value(rng, names, depth - 1))),
        3 if names.len() == 4 => {
            let count = if rng.u8(..50) == 0 { 600 } else { 3 };
            Value::from_iter(
                (0..count).map(|_| (format!("{}", rng.u16(..2000)), value(rng, names, depth / 4))),
            )
        }
        _ => Value::from_iter(
            (0..rng.usize(1..4))
                .map(|_| (rng.choice(names).unwrap().to_string(), value(rng, names, depth - 1))),
        ),
    }
}

fn add_leaf(mut path: Path, text: &str, leaves: &mut Leaves) {
    while path.pop_if(|last| *last == ("#text".into(), 0)).is_some() {}
    let is_fraction = text.contains('.') && text.parse::<f64>().is_ok();
    let text = if is_fraction { text.trim_end_matches('0').trim_end_matches('.') } else { text };
    assert!(
        text.is_empty() || leaves.insert(path, text.into()).is_none(),
        "a value is there twice"
    );
}

fn add_leaves(value: &Value, path: &Path, leaves: &mut Leaves) {
    let mut member = |name: &str, value: &Value| {
        let elements = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        for (index, element) in elements.iter().enumerate() {
            add_leaves(element, &[&path[..], &[(name.into(), index)]].concat(), leaves);
        }
    };
    match value {
        Value::Null => {}
        Value::Object(members) => members.iter().for_each(|(name, value)| member(name, value)),
        Value::Array(_) => member(INNER_ARRAY, value),
        Value::String(text) => add_leaf(path.clone(), text, leaves),
        other => add_leaf(path.clone(), &other.to_string(), leaves),
    }
}

fn run(sink: impl RecordSink, records: &[Value]) -> Vec<u8> {
    let (lines, mut bytes) =
        (String::from_iter(records.iter().map(|it| format!("{it}\n"))), Vec::new());
    let mut reader = JsonReader::new(Selection::path("$").unwrap(), Route::Vector, sink);
    let mut out = Output::new(&mut bytes);
    reader.start(&mut out).unwrap();
    Pump::new(Rules::default())
        .read(Input::whole("in", lines.as_bytes()), &mut reader, &mut out)
        .unwrap();
    reader.finish(&mut out).and_then(|()| out.flush()).unwrap();
    drop(out);
    bytes
}

fn designed(records: &[Value], records_a_task: usize) -> Mapping {
    let mut profile = Profile::new(true, Report::Structure);
    for some in records.chunks(records_a_task) {
        let partial = run(Profile::new(false, Report::Structure), some);
        partial
            .trim_ascii()
            .split(|&byte| byte == b'\n')
            .for_each(|line| profile.merge(line).unwrap());
    }
    Mapping::parse(design(&profile, &Choice::default(), 1).unwrap().to_string().as_bytes()).unwrap()
}

/// Each row with its table's name, as Parquet's own reader gives it.
fn stored_rows(mapping: &Mapping, records: &[Value]) -> Vec<(String, Row)> {
    let framed = run(Shredder::new(Tables::new(mapping).unwrap(), 0).unwrap(), records);
    let (mut rest, mut by_folder, mut all) =
        (&framed[..], HashMap::<_, Vec<u8>>::new(), Vec::new());
    while let Some((folder, row, after)) = howdah_write::split_partitioned(rest) {
        by_folder.entry(&folder[..folder.len() - 1]).or_default().extend(row);
        rest = after;
    }
    for table in Tables::new(mapping).unwrap().all {
        let (mut encoder, mut file) = (howdah_write::encoder(&table.form()).unwrap(), Vec::new());
        encoder.name_columns(&table.names()).unwrap();
        encoder
            .take(&by_folder.remove(table.name.as_bytes()).unwrap_or_default(), &mut file)
            .unwrap();
        encoder.finish(&mut file).unwrap();
        for row in
            SerializedFileReader::new(bytes::Bytes::from(file)).unwrap().get_row_iter(None).unwrap()
        {
            let cell = |(name, field)| match field {
                Field::Null => None,
                Field::Str(text) => Some((name, text)),
                other => Some((name, other.to_string())),
            };
            all.push((
                table.name.clone(),
                row.unwrap().into_columns().into_iter().filter_map(cell).collect(),
            ));
        }
    }
    all
}

/// The leaves of each record, in the order of their offsets.
fn rebuilt(mapping: &Mapping, mut rows: Vec<(String, Row)>) -> Vec<Leaves> {
    let numbers = |row: &Row| {
        Vec::from_iter(row["_id"].split(['-', '.']).skip(1).map(|it| it.parse::<u64>().unwrap()))
    };
    rows.sort_by_cached_key(|(_, row)| numbers(row));
    let (mut records, mut known) =
        (Vec::<Leaves>::new(), HashMap::<&str, (&str, &Row, Path)>::new());
    let (mut parent_tables, mut counts) = (HashMap::new(), HashMap::new());
    // The path that a line of a table means in one of its rows. `key` is for a last step of any key.
    let follow = |(table, row, path): &(&str, &Row, Path), line: &str, key: Option<&String>| {
        let own_key =
            mapping.tables[*table].get("*.#key").and_then(|it| row.get(it.column.as_ref()?));
        let steps = path_steps(line).unwrap();
        let name = |(at, step): (usize, &String)| match &**step {
            ANY_KEY => {
                (if at + 1 == steps.len() { key.or(own_key) } else { own_key }.unwrap().clone(), 0)
            }
            _ => (step.clone(), 0),
        };
        [path.clone(), steps.iter().enumerate().map(name).collect()].concat()
    };
    for (table, row) in &rows {
        let mut path = Path::new();
        if let Some(parent) = row.get("_parent") {
            assert_eq!(
                *parent_tables.entry(table).or_insert(known[&**parent].0),
                known[&**parent].0
            );
            let outer = &known[&**row.get("_outer").unwrap_or(parent)];
            let mut lines =
                mapping.tables[outer.0].iter().filter(|(_, it)| it.table.as_ref() == Some(table));
            let line = row.get("_path").unwrap_or_else(|| lines.next().unwrap().0);
            let key = mapping.tables[table].get("#key").and_then(|it| row.get(it.column.as_ref()?));
            path = follow(outer, line, key);
            let count =
                counts.entry((records.len(), path.clone())).and_modify(|it| *it += 1).or_insert(0);
            assert!(line.ends_with('*') || row["_index"] == count.to_string());
            path.last_mut().unwrap().1 = *count;
        } else {
            records.push(Leaves::new());
        }
        let (own, mut columns) = ((&**table, row, path), HashMap::new());
        for (line, target) in
            mapping.tables[table].iter().filter(|it| !it.0.ends_with(&OWN_KEY[1..]))
        {
            if let Some(column) = target.column.as_ref().filter(|it| row.contains_key(*it)) {
                columns.entry(column).or_insert_with(|| follow(&own, line, None));
            }
        }
        columns
            .into_iter()
            .for_each(|(column, path)| add_leaf(path, &row[column], records.last_mut().unwrap()));
        assert!(known.insert(&row["_id"], own).is_none(), "an id is there twice");
    }
    records
}

#[test]
fn random_documents_come_back_from_their_tables() {
    let name_sets: [&[&str]; 4] = [
        &["left", "right"],
        &["a", "A", "*"],
        &["a", "b.c", "_id", "名"],
        &["p", "b", "i", "#text", "@k", ""],
    ];
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let (names, depth) = (name_sets[rng.usize(..4)], rng.usize(1..11));
        let wrap = |rng: &mut Rng, value| {
            if seed % 3 == 0 { json!({["x", "y"][rng.usize(..2)]: {"v": value}}) } else { value }
        };
        let records = Vec::from_iter((0..rng.usize(1..12)).map(|_| {
            let value = value(&mut rng, names, depth);
            wrap(&mut rng, value)
        }));
        let mapping = designed(&records, records.len());
        assert_eq!(designed(&records, 1), mapping, "seed {seed}");
        let leaves = |record| {
            let mut leaves = Leaves::new();
            add_leaves(record, &Path::new(), &mut leaves);
            leaves
        };
        let expected = Vec::from_iter(records.iter().map(leaves));
        assert!(
            rebuilt(&mapping, stored_rows(&mapping, &records)) == expected,
            "seed {seed}: {mapping}"
        );
    }
}

fn table_names(records: &[Value]) -> String {
    Vec::from_iter(designed(records, 7).tables.into_keys()).join(" ")
}

#[test]
fn recursion_and_keys_that_are_data_give_a_handful_of_tables() {
    fn nested(rng: &mut Rng, names: &[&str], depth: usize) -> Value {
        let inner =
            names.iter().filter(|_| depth > 0 && rng.usize(..names.len()) < 2).collect::<Vec<_>>();
        let inner = inner.into_iter().map(|name| (name.to_string(), nested(rng, names, depth - 1)));
        Value::from_iter([("n".into(), json!(1))].into_iter().chain(inner))
    }
    let mut rng = Rng::with_seed(1);
    let mut forest =
        |names: &[&str], depth| Vec::from_iter((0..20).map(|_| nested(&mut rng, names, depth)));
    assert_eq!(table_names(&forest(&["section"], 300)), "records section");
    assert_eq!(table_names(&forest(&["left", "right"], 9)), "records left right");
    assert_eq!(table_names(&forest(&["b", "i", "u", "sub", "sup"], 8)).split(' ').count(), 6);
    for count in [40, 3000] {
        let records = Vec::from_iter(
            (0..count).map(|n| json!({"id": n, "seen": {format!("u{n}"): {"at": [n]}}})),
        );
        assert_eq!(table_names(&records), "records seen at");
    }
    let deployment =
        json!({"id": 1, "spec": {"replicas": 2, "template": {"spec": {"image": "a"}}}});
    assert_eq!(table_names(&[deployment]), "records");
    let wide = Value::from_iter((0..40).map(|n| {
        (format!("g{n}"), Value::from_iter((0..30).map(|m| (format!("k{m}"), json!(1)))))
    }));
    assert_eq!(table_names(&vec![wide; 3]).split(' ').count(), 8);
}
