"""Every tool, verb and option that changes the work, each as a pipe and as a job.

In a command, IN stands for the input, and the result goes to the file or the folder `out`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    shown: str
    # A key of `workloads.KINDS` or of `DERIVED`.
    source: str
    pipe: str | None
    job: str | None
    # Whether the two write the same bytes, in some order of lines.
    is_comparable: bool = True


# Inputs that are made from a workload, which is IN.
DERIVED = {
    "books": ("catalog", "xml2json --record book --unwrap IN"),
    "latin": ("catalog", "iconv -c -f utf-8 -t latin1 IN | sed 1s/UTF-8/ISO-8859-1/"),
    "utf16": ("catalog", "sed 1s/UTF-8/UTF-16/ IN | iconv -f utf-8 -t utf-16"),
    "gzip": ("catalog", "gzip -1 <IN"),
    "zstd": ("catalog", "zstd -q <IN"),
    "array": ("businesses", """echo '{"day":1,"items":['; sed '$!s/$/,/' IN; echo ']}'"""),
    "logged": ("businesses", "sed 's/^/2024-05-01 INFO /' IN"),
    "shops": ("businesses", "json2tsv -f id=business_id,name,city,stars,categories IN"),
    "urls": (
        "ids",
        "sed 's|^|https://shop.example/items/|' IN | head -c $(stat -c %s IN) | sed '$d'",
    ),
    "quoted": ("orders", """sed 's/[^,]*/"&"/g' IN"""),
    "sales": ("orders", "csv2tsv IN"),
    "people": ("users", "csv2tsv IN"),
    "hive": ("orders", "csv2tsv --dialect hive IN"),
}


def convert(source: str, tool: str, flags: str = "", form: str = "", then: str = "") -> Case:
    """`form` has the flags that a job takes in the last tool's place."""
    first, rest = f"{tool} {flags}".strip(), f" | {then}" if then else ""
    shown = f"{first}{rest} {form}".strip()
    quoted = f"{first}{rest}".replace("'", "'\\''")
    job = f"howdah convert --input IN --map '{quoted}' {form} --to out"
    return Case(shown, source, f"{first} IN{rest} {form} >out", job, "parquet" not in form)


def pipe_only(source: str, command: str, target: str = ">out") -> Case:
    return Case(command, source, f"{command} IN {target}", None)


def job_only(source: str, verb: str, flags: str, target: str = "--to out") -> Case:
    return Case(
        f"howdah {verb} {flags} {target}",
        source,
        None,
        f"howdah {verb} --input IN {flags} {target}",
    )


def group(flags: str) -> Case:
    job = f"howdah group --input IN --columns {SALES} --group '{flags}' --to out"
    return Case(f"groupby {flags}", "sales", f"groupby --columns {SALES} {flags} IN >out", job)


def join(flags: str, strategy: str) -> Case:
    """For a broadcast, the right side is a hundredth of the size of the left."""
    right = "few-people" if strategy == "broadcast" else "people"
    left = f"join-mapper --side left {flags} IN"
    pipe = f"{left} --table {right} >out"
    if strategy == "shuffle":
        tagged = f"{{ {left}; join-mapper --side right {flags} {right}; }}"
        pipe = f"{tagged} | LC_ALL=C sort | join-reducer {flags} >out"
    sides = f"--left IN --left-columns {SALES} --right {right} --right-columns user,name,city"
    job = f"howdah join {sides} {flags} --strategy {strategy} --to out"
    return Case(f"join {flags} --strategy {strategy}", "sales", pipe, job)


SALES = "user,category,quantity,price"
BOOKS = "xml2json --record book"
SIX = "-f business_id,name,full_address,stars,attributes.WiFi,attributes.Parking.lot"
SHOPS = "--from tsv --columns id,name,city,stars,categories"
BOOK_ROWS = f"--map '{BOOKS} | json2tsv -f id=book.@id,lang=book.@lang,title=book.title'"
XML_OPTIONS = [
    "--unwrap",
    "--trim",
    "--strip-namespaces",
    "--type price=number",
    "--style xmltodict",
    "--style org-json",
    "--array author,tag",
    "--raw tags",
    "--text publisher",
    "--with '#file'",
    "--trim --strip-namespaces --type price=number --array author",
    "--skip-bad",
]

# The first case of each family is the one that the others are measured against.
FAMILIES: dict[str, list[Case]] = {
    "xml2json": [
        convert("catalog", BOOKS),
        *(convert("catalog", BOOKS, flags) for flags in XML_OPTIONS),
        convert("catalog", "xml2json --record catalog/book"),
        *(convert(source, BOOKS) for source in ["latin", "utf16", "gzip", "zstd"]),
        convert("catalog", BOOKS, then="json2tsv -f book.@id,book.title,book.price.#text"),
        convert("catalog", BOOKS, then="xmlwrap --from json"),
    ],
    "json2tsv": [
        convert("businesses", "json2tsv", SIX),
        *(
            convert("businesses", "json2tsv", flags)
            for flags in [
                "-f name,hours",
                "-f 'name,hours.*.open'",
                "-f 'name,$.categories[0]'",
                "-f name,categories --explode categories",
                f"{SIX} --where 'stars >= 4 and name ~ \"^[a-m]\"'",
                "-f 'upper(name),round(latitude * stars,2),join(categories,\"+\")'",
                f"{SIX} --require name",
                f"{SIX},absent --optional absent",
                f"{SIX} --allow-nan",
                f"{SIX} --member business_id",
            ]
        ),
        pipe_only("businesses", "json2tsv"),
        convert("array", "json2tsv", f"{SIX} --records '$.items[*]'"),
        convert("array", "json2tsv", f"{SIX},day --records '$.items[*]' --with day=day"),
        convert("logged", "json2tsv", f"{SIX},log --prefix log"),
        *(
            convert("businesses", "json2tsv", SIX, f"--dialect {dialect}")
            for dialect in ["hive", "pig", "csv --header", "jsonl", "parquet --types stars=double"]
        ),
        pipe_only("businesses", "json-profile"),
        pipe_only("businesses", "json-profile --print types"),
    ],
    "csv2tsv": [
        convert("orders", "csv2tsv"),
        *(
            convert("orders", "csv2tsv", flags)
            for flags in [
                "-f price,user",
                "--where 'quantity > 500'",
                "-f 'user,(quantity * price)'",
                "--trim",
                "--null NA --comment '#' --ragged --keep-empty",
                "--escape '\\' --quote none -d ,",
            ]
        ),
        convert("quoted", "csv2tsv"),
        convert("hive", "csv2tsv", "--from hive"),
        convert("videos", "csv2tsv"),
        *(
            convert("orders", "csv2tsv", form=f"--dialect {dialect}")
            for dialect in ["csv", "jsonl", "parquet --types 'quantity=int,price=decimal(9,2)'"]
        ),
    ],
    "xmlwrap": [
        convert("books", "xmlwrap", "--from json --element book"),
        convert("books", "xmlwrap", "--from json --element book", "--root books"),
        convert("books", "xmlwrap", "--from json --element book --cdata description"),
        convert(
            "books", "xmlwrap", "--from json --element book", "--root b --output-encoding latin1"
        ),
        pipe_only(
            "books", "xmlwrap --from json --element book --root b --max-records 9999", "--into out"
        ),
        convert("shops", "xmlwrap", f"{SHOPS} --element shop --array categories"),
        pipe_only("shops", f"xmlwrap {SHOPS} --preset solr-add"),
        convert("ids", "xmlwrap", "--element id"),
        pipe_only("ids", "xmlwrap --preset solr-delete"),
        pipe_only(
            "urls", "xmlwrap --preset sitemap --base-url https://shop.example/", "--into out"
        ),
        job_only("ids", "xml", "--map 'xmlwrap --element id' --root delete"),
    ],
    "groupby": [
        group(flags)
        for flags in [
            "-g category --sum quantity,price",
            "--count",
            "-g category --count-values price --mean price",
            "-g category --min price --max price",
            "-g category --min-text user --max-text user",
            "-g category --count-distinct quantity",
            "-g category --count-distinct user",
            "-g category --top 3 --by price",
            "-g category,quantity --count",
            "-g user --sum quantity,price",
            "-g user --sum quantity,price --memory 8M",
            "-g user --max price",
            "-g user --bottom 1 --by price",
        ]
    ],
    "join": [
        join("--type inner", "broadcast"),
        join("--type left", "broadcast"),
        join("--type anti", "broadcast"),
        *(join(f"--type {kind}", "shuffle") for kind in ["inner", "full", "semi"]),
    ],
    "howdah": [
        job_only("catalog", "convert", BOOK_ROWS),
        job_only("catalog", "convert", BOOK_ROWS, "--output out"),
        *(
            job_only("catalog", "convert", f"{BOOK_ROWS} {flags}", "--into out")
            for flags in [
                "--append",
                "--compress gzip",
                "--compress zstd",
                "--partition-by lang",
                "--dialect parquet",
                "--split-size 1M",
                "--finish 'cut -f 1'",
            ]
        ),
        job_only("catalog", "convert", f"--map '{BOOKS} | cat'"),
        job_only("catalog", "convert", f"--map '{BOOKS} | cat' --stateless"),
        job_only("catalog", "tables", "", "--into out"),
        job_only("businesses", "tables", "", "--into out"),
    ],
}
