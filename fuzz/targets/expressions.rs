//! The grammar of `-f`, `--explode` and `--where`. The first byte chooses the flag and the format.
//! Whatever is accepted is also run.

#![no_main]

use howdah_csv::{CsvReader, Layout};
use howdah_expr::{CsvRows, JsonRows, Request};
use howdah_json::{JsonReader, Selection};
use howdah_record::{Input, Route, Rules, Tolerance};
use howdah_testkit::run;

const JSON: &str = r#"{"a":[{"b":"x|y","c":1.5},{"b":null}],"b":{"c":"é"},"a.b":[[2]],"c":-7e2}
{"a":"[1,{\"b\":0}]","b":"2024-05-01T10:00:00+02:00","c":"1.234,50"}"#;
const CSV: &str =
    "a,b,c\n\"[1,{}]\",2024-05-01,-0.5\nw6k=,,12345678901234567890123456789012345678901\n";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, flag @ ..] = data else { return };
    let Ok(flag) = str::from_utf8(flag) else { return };
    let explodes = Vec::from_iter((choice & 8 != 0).then(|| "e=a".into()));
    let mut request = Request { fields: vec!["a".into()], explodes, ..Request::default() };
    let Request { fields, explodes, conditions, required, .. } = &mut request;
    [fields, explodes, conditions, required][usize::from(choice % 4)].push(flag.into());

    let rules = Rules { tolerance: Tolerance::ANY, ..Rules::default() };
    if choice & 4 == 0 {
        let Ok(sink) = JsonRows::new(request) else { return };
        let reader = JsonReader::new(Selection::Natural, Route::Vector, sink);
        run(reader, rules, Input::whole("dt=1/input", JSON.as_bytes()));
    } else if let Ok(sink) = CsvRows::new(request, None) {
        let reader = CsvReader::new(Layout::default(), Route::Vector, sink);
        run(reader, rules, Input::whole("dt=1/input", CSV.as_bytes()));
    }
});
