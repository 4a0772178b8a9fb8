//! Runs a reader in this process, under options that one byte chooses.

use std::io::{self, Read};

use howdah_csv::{CsvReader, Layout};
use howdah_expr::{CsvRows, JsonRows, Request};
use howdah_json::{JsonReader, Selection};
use howdah_record::{Context, Error, Input, Output, Pump, Reader, Route, Rules, Tally, Tolerance};
use howdah_xml::{Names, Options, Style, XmlReader};

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Xml,
    Json,
    Csv,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub format: Format,
    /// Bit 0 skips bad records, and the others choose the format's options.
    pub choice: u8,
    pub route: Route,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub output: String,
    pub tally: Tally,
    /// The context that a split ended in.
    pub ending: Result<Option<Context>, Error>,
}

pub fn run(mut reader: impl Reader, rules: Rules, input: Input) -> Outcome {
    let (mut bytes, mut pump) = (Vec::new(), Pump::new(rules));
    let mut out = Output::new(&mut bytes);
    let stop = reader.start(&mut out).and_then(|()| pump.read(input, &mut reader, &mut out));
    let ending = stop
        .and_then(|stop| reader.finish(&mut out).map(|()| stop.context.filter(|_| !stop.complete)));
    out.flush().expect("a vector takes any bytes");
    drop(out);
    Outcome {
        output: String::from_utf8(bytes).expect("output is UTF-8"),
        tally: pump.tally,
        ending,
    }
}

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.into()).collect()
}

impl Setup {
    pub fn rules(self) -> Rules {
        Rules { tolerance: Tolerance::new(self.choice & 1 == 1, None), ..Rules::default() }
    }

    pub fn read(self, input: Input) -> Outcome {
        match self.format {
            Format::Xml => run(self.xml(), self.rules(), input),
            Format::Json => run(self.json(), self.rules(), input),
            Format::Csv => run(self.csv(), self.rules(), input),
        }
    }

    fn bits(self, shift: u8, count: u8) -> u8 {
        self.choice >> shift & ((1 << count) - 1)
    }

    pub fn xml(self) -> XmlReader {
        let names = |is_set: bool, names: &[&str]| Names(strings(if is_set { names } else { &[] }));
        let rare = self.bits(4, 4);
        let options = Options {
            records: names(self.bits(1, 2) > 0, &["r", "rec"]),
            unwrap: rare == 1,
            arrays: names(self.bits(3, 1) == 1, &["a"]),
            raw: names(rare == 2, &["b"]),
            trim: rare == 3,
            strip_namespaces: rare == 4,
            style: [Style::Xmltodict, Style::OrgJson]
                .get(usize::from(rare.wrapping_sub(5)))
                .copied()
                .unwrap_or_default(),
            types: Vec::new(),
            skips_bad: self.rules().tolerance.skips_bad(),
        };
        XmlReader::new(options, self.route)
    }

    pub fn json(self) -> JsonReader<JsonRows> {
        let path = |path| Selection::path(path).expect("the path is valid");
        let selection = match self.bits(1, 3) {
            0 | 1 => path("$.items[*]"),
            2 | 3 => Selection::Member("id".into()),
            4 => path("$.items[1]"),
            _ => Selection::Natural,
        };
        let fields = [
            "id,a,a.b,a.b.c,b.#text,é",
            "$,$.a.b,$.a[*],$..b",
            "id,first(a.b,b),a[0],a[b=1].c",
            "id,a",
        ];
        let request = Request {
            fields: strings(&[fields[usize::from(self.bits(4, 2))]]),
            explodes: strings(if self.bits(6, 2) == 1 { &["a"] } else { &[] }),
            conditions: Vec::new(),
        };
        JsonReader::new(
            selection,
            self.route,
            JsonRows::new(request).expect("the fields are valid"),
        )
    }

    pub fn csv(self) -> CsvReader<CsvRows> {
        let layout = Layout {
            columns: (self.bits(1, 2) == 0).then(|| strings(&["a", "b", "c"])),
            ..Layout::default()
        };
        let request = Request {
            fields: strings(if self.bits(3, 2) == 0 { &[] } else { &["c,a"] }),
            ..Request::default()
        };
        CsvReader::new(
            layout,
            self.route,
            CsvRows::new(request, None).expect("the fields are valid"),
        )
    }
}

/// Gives a few bytes at a time, as a slow pipe does.
pub struct Trickle<'a>(pub &'a [u8], pub usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(self.1);
        self.0.read(&mut buffer[..len])
    }
}
