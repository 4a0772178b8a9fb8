//! Aggregates with their numbers and dates, and what goes into XML. The first byte chooses,
//! and the first line is the flag's value.

#![no_main]

use howdah_json::{JsonReader, Selection};
use howdah_ops::group::{self, Circumstances, Function, Grouper};
use howdah_record::lines::{Names, TsvReader};
use howdah_record::{Input, Route, Rules, Tolerance};
use howdah_testkit::run;
use howdah_write::{
    Charset, Document, Envelope, NodeWriter, RowNodes, Shape, Site, Treatments, check_document,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, text @ ..] = data else { return };
    let Some((flag, rows)) = str::from_utf8(text).ok().and_then(|text| text.split_once('\n'))
    else {
        return;
    };
    let rules = Rules { tolerance: Tolerance::ANY, ..Rules::default() };
    let (own, input) = (vec![flag.to_owned()], Input::whole("input", rows.as_bytes()));
    match choice % 2 {
        0 => {
            let function = [
                Function::Sum,
                Function::Mean,
                Function::Max,
                Function::CountDistinct,
                Function::MinText,
                Function::Count,
            ];
            let aggregates = vec![(function[usize::from(choice / 2 % 6)], "1".into())];
            let groups = if flag.is_empty() { Vec::new() } else { own };
            let given = Circumstances { is_partial: false, partition_fields: 0, memory: 1 << 20 };
            let grouper = Grouper::new(group::Request { groups, aggregates }, given);
            run(TsvReader::new(Names::None, grouper), rules, input);
        }
        _ if choice & 2 == 0 => {
            let envelope = Envelope { root: Site::root(), charset: Charset::default() };
            let site = Site::new(None).ok();
            let document = Document::series(envelope, None, None, site).unwrap();
            let writer = NodeWriter::new(Shape::Sitemap, document, Treatments::default()).unwrap();
            let names = ["loc", "lastmod", "priority", "image:image/image:loc"].map(String::from);
            let nodes = RowNodes::new(writer, Vec::new());
            run(TsvReader::new(Names::Given(names.into()), nodes), rules, input);
        }
        _ => {
            let Ok(root) = flag.parse() else { return };
            let document = Document::whole(Envelope { root, charset: Charset::default() }).unwrap();
            let shape = if choice & 4 == 0 { Shape::Element("r".into()) } else { Shape::SolrAdd };
            let treatments = Treatments { raw: vec!["a".into()], cdata: vec!["b".into()] };
            let writer = NodeWriter::new(shape, document, treatments).unwrap();
            let written =
                run(JsonReader::new(Selection::Natural, Route::Vector, writer), rules, input);
            if written.ending.is_ok() {
                check_document("output", written.output.as_bytes()).unwrap();
            }
        }
    }
});
