//! The small grammars: fields and conditions, aggregates with their numbers and dates, and
//! what goes into a sitemap. The first byte chooses, and the first line is the flag's value.

#![no_main]

use howdah_expr::{JsonRows, Request};
use howdah_json::{JsonReader, Selection};
use howdah_ops::group::{self, Function, Grouper};
use howdah_record::lines::{Names, TsvReader};
use howdah_record::{Input, Route, Rules, Tolerance};
use howdah_testkit::run;
use howdah_write::{Document, NodeWriter, RowNodes, Shape};

const RECORD: &str = r#"{"a":[{"b":"x|y","c":1.5},{"b":null}],"b":{"c":"é"},"a.b":[[2]]}"#;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, text @ ..] = data else { return };
    let Some((flag, rows)) = str::from_utf8(text).ok().and_then(|text| text.split_once('\n'))
    else {
        return;
    };
    let rules = Rules { tolerance: Tolerance::ANY, ..Rules::default() };
    let (own, input) = (vec![flag.to_owned()], Input::whole("input", rows.as_bytes()));
    match choice % 5 {
        place @ 0..3 => {
            let mut request = Request { fields: vec!["a".into()], ..Request::default() };
            *[&mut request.fields, &mut request.explodes, &mut request.conditions]
                [usize::from(place)] = own;
            if let Ok(sink) = JsonRows::new(request) {
                let reader = JsonReader::new(Selection::Natural, Route::Vector, sink);
                run(reader, rules, Input::whole("input", RECORD.as_bytes()));
            }
        }
        3 => {
            let function = [Function::Sum, Function::Mean, Function::Max, Function::CountDistinct];
            let aggregates = vec![(function[usize::from(choice / 5 % 4)], "1".into())];
            let groups = if flag.is_empty() { Vec::new() } else { own };
            let grouper = Grouper::new(group::Request { groups, aggregates }, false, 0, 1 << 20);
            run(TsvReader::new(Names::None, grouper), rules, input);
        }
        _ => {
            let root = flag.parse().ok();
            let writer = NodeWriter::new(Shape::Sitemap, Document::Nodes(root)).unwrap();
            let names = Names::Given(["loc", "lastmod", "priority"].map(String::from).into());
            run(TsvReader::new(names, RowNodes::new(writer, Vec::new())), rules, input);
        }
    }
});
