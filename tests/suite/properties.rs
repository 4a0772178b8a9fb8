//! The laws of the test kit, on seeded documents.

use fastrand::Rng;
use howdah_expr::{JsonRows, Request};
use howdah_json::{JsonReader, Selection};
use howdah_record::{Chain, Input, Output, Pump, Route, Rules, Runner};
use howdah_testkit::{Format, Setup, Trickle, generate, laws};

fn cases(format: Format, count: u64) -> impl Iterator<Item = (Setup, Vec<u8>)> {
    (0..count).map(Rng::with_seed).map(move |mut rng| {
        (
            Setup { format, choice: rng.u16(..), route: Route::Vector },
            generate::document(format, &mut rng),
        )
    })
}

fn every_cut_is_exact_or_reported(format: Format) {
    let (mut exact, mut reported) = (0, 0);
    for (setup, bytes) in cases(format, 250) {
        let unsplit = setup.read(Input::whole("input", &bytes[..]));
        for cut in 3..bytes.len() {
            match laws::a_cut_is_exact_or_reported(setup, &bytes, cut, &unsplit) {
                true => exact += 1,
                false => reported += 1,
            }
        }
    }
    assert!(
        exact > 1000 && reported > 1000,
        "{exact} exact and {reported} reported cuts prove little"
    );
}

/// The rows of `xml2json | json2tsv` in one process, unless it fails.
fn chained(setup: Setup, fields: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let request = Request { fields: vec![fields.into()], ..Request::default() };
    let sink = JsonRows::new(request).unwrap();
    let (json, mut rows) = (JsonReader::new(Selection::Natural, setup.route, sink), Vec::new());
    let second =
        Runner::start("json", Box::new(json), Pump::new(Rules::default()), Output::new(&mut rows));
    let out = Output::into_stage(second.unwrap());
    let mut first =
        Runner::start("xml", Box::new(setup.xml()), Pump::new(setup.rules()), out).unwrap();
    first.judges_files = false;
    // A stage asks what the next one needs each time that it reads.
    let is_good =
        first.read(Input::whole("input", Trickle(bytes, 200))).is_ok() && first.finish().is_ok();
    drop(first);
    is_good.then_some(rows)
}

#[test]
fn what_the_next_stage_does_not_need_changes_no_row() {
    let lists =
        ["r.a", "r.@k,r.b.#text", "r.a.b", "r.a[0].@id", "a", "$.r.b", "r.#text", "size(r)"];
    for ((setup, bytes), fields) in cases(Format::Xml, 2000).zip(lists.iter().cycle()) {
        let (bytes, general) = (bytes.repeat(3), Setup { route: Route::General, ..setup });
        assert_eq!(chained(setup, fields, &bytes), chained(general, fields, &bytes), "{setup:?}");
    }
}

macro_rules! for_each_format {
    ($($module:ident: $format:expr),*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn the_vector_path_agrees_with_the_library() {
                cases($format, 5000).for_each(|(setup, bytes)| laws::routes_agree(setup, &bytes));
            }

            #[test]
            fn input_may_arrive_a_byte_at_a_time() {
                cases($format, 800).for_each(|(setup, bytes)| laws::arrival_is_irrelevant(setup, &bytes, 1));
            }

            #[test]
            fn a_cut_at_any_offset_is_exact_or_reported() {
                every_cut_is_exact_or_reported($format);
            }
        }
    )*};
}

for_each_format!(xml: Format::Xml, json: Format::Json, csv: Format::Csv);
