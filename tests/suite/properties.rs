//! The laws of the test kit, on seeded documents.

use fastrand::Rng;
use howdah_record::{Input, Route};
use howdah_testkit::{Format, Setup, generate, laws};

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
