//! Runs a reader in this process, under options that two bytes choose.

use std::io::{self, Read};

use fastrand::Rng;
use howdah_csv::{CsvReader, Escape, Layout};
use howdah_expr::{CsvRows, JsonRows, Request};
use howdah_json::{JsonReader, Liberties, Selection, With};
use howdah_record::{Context, Error, Input, Output, Pump, Reader, Route, Rules, Tally, Tolerance};
use howdah_xml::{Names, Options, RecordPath, Style, Type, XmlReader, read_entities};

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
    pub choice: u16,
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

fn withs(is_set: bool, flag: &str) -> Vec<With> {
    With::parse_all(&strings(&[flag][..usize::from(is_set)]), &[]).expect("the paths are valid")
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
        (self.choice >> shift & ((1 << count) - 1)) as u8
    }

    pub fn xml(self) -> XmlReader {
        let names = |is_set: bool, names: &[&str]| Names(strings(if is_set { names } else { &[] }));
        // There are more options than bits, and they must also be tried together.
        let mut rng = Rng::with_seed(self.choice.into());
        let mut rarely = || self.bits(4, 2) > 0 && rng.u8(..4) == 0;
        let entities = if self.bits(12, 2) == 0 { "<!ENTITY nbsp '<a>own</a>'>" } else { "" };
        let records = [&[][..], &["r", "rec"], &["r", "rec"], &["other/r", "a/*"]]
            [usize::from(self.bits(1, 2))];
        let options = Options {
            records: records
                .iter()
                .map(|path| RecordPath::parse(path).expect("it is valid"))
                .collect(),
            withs: withs(
                self.bits(14, 2) == 1,
                "w=root.other,x=r.@id,y=a.b.#text,z=root.r.b,#file",
            ),
            unwrap: rarely(),
            arrays: names(
                self.bits(3, 1) == 1,
                if self.bits(8, 2) == 0 { &["r.a"] } else { &["a"] },
            ),
            raw: names(rarely(), &["b"]),
            text: names(rarely(), &["a.b", "r.a"]),
            optional: strings(if self.bits(10, 2) == 0 { &[] } else { &["a"] }),
            entities: read_entities(entities).expect("the entity is valid").into(),
            trim: rarely(),
            strip_namespaces: rarely(),
            style: [Style::Xmltodict, Style::OrgJson]
                .into_iter()
                .find(|_| rarely())
                .unwrap_or_default(),
            types: vec![(names(rarely(), &["b.@id", "x:a"]), Type::Number)],
            most_nodes: 0,
            skips_bad: self.rules().tolerance.skips_bad(),
        };
        XmlReader::new(options, self.route).expect("the options are valid")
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
            "id,first(a.b,b),a[0],a[b=1].c,#key,if(id ~ '1', size(a), lower(b))",
            "id,a",
        ];
        let request = Request {
            fields: strings(&[fields[usize::from(self.bits(4, 2))]]),
            explodes: strings(if self.bits(6, 2) == 1 { &["a"] } else { &[] }),
            conditions: strings(if self.bits(8, 3) == 0 { &["a.b!=1"] } else { &[] }),
            required: strings(if self.bits(8, 3) == 1 { &["id"] } else { &[] }),
            optional: strings(if self.bits(8, 3) == 2 && self.bits(4, 2) != 1 {
                &["id"]
            } else {
                &[]
            }),
        };
        let has_prefix = matches!(selection, Selection::Natural) && self.bits(12, 2) == 0;
        let has_withs = !matches!(selection, Selection::Natural) && self.bits(14, 2) == 1;
        let sink = JsonRows::new(request).expect("the fields are valid");
        let reader = JsonReader::new(selection, self.route, sink);
        let withs = withs(has_withs, "é=a,x=items.a.b,y=kind,#file");
        let mut reader = reader.with(withs).expect("the records have wrappers");
        reader.liberties =
            Liberties { allows_nan: self.bits(11, 1) == 1, prefix: has_prefix.then(|| "b".into()) };
        reader
    }

    pub fn csv(self) -> CsvReader<CsvRows> {
        let rare = self.bits(8, 4);
        let mut layout = Layout {
            columns: (self.bits(1, 2) == 0).then(|| strings(&["a", "b", "c"])),
            has_header: [false, true].get(usize::from(self.bits(5, 3))).copied(),
            quote: [None, Some(b'"'), Some(b'\'')].get(usize::from(rare)).copied(),
            escape: [Escape::None, Escape::Char(b'\\')]
                .get(usize::from(rare.wrapping_sub(3)))
                .copied(),
            delimiter: (rare == 5).then(|| ",a".into()),
            trims: rare == 6,
            comment: (rare == 7).then(|| "1".into()),
            skip_lines: usize::from(rare == 8),
            nulls: strings(if self.bits(12, 2) == 0 { &["", "a", r"\N"] } else { &[] }),
            is_ragged: self.bits(14, 1) == 1,
            keeps_empty: self.bits(15, 1) == 1,
            has_lost_line_breaks: false,
        };
        if let Some(&dialect) = [Escape::Tsv, Escape::Hive].get(usize::from(rare.wrapping_sub(9))) {
            layout = layout.in_dialect(dialect);
        }
        let request = Request {
            fields: strings(
                [&[][..], &["3,1"], &["c,a"], &["c,a,d"]][usize::from(self.bits(3, 2))],
            ),
            optional: strings(if self.bits(3, 2) == 3 { &["d"] } else { &[] }),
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
