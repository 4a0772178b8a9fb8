//! Aggregates with their numbers and dates, and what goes into a sitemap. The first byte chooses,
//! and the first line is the flag's value.

#![no_main]

use howdah_ops::group::{self, Function, Grouper};
use howdah_record::lines::{Names, TsvReader};
use howdah_record::{Input, Rules, Tolerance};
use howdah_testkit::run;
use howdah_write::{Document, NodeWriter, RowNodes, Shape};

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
