"""Inputs that grow in one dimension, and inputs that are as large as the limits allow."""

from collections.abc import Callable

Shape = Callable[[int], str]

# Just under the default --max-record-bytes.
FULL = 134_000_000
MOST_COLUMNS = 1 << 20


def numbered(pattern: str, count: int, separator: str = "") -> str:
    return separator.join(pattern.replace("#", str(number)) for number in range(count))


def array(element: str, count: int) -> str:
    return "[" + (element + ",") * (count - 1) + element + "]"


def keys(count: int) -> str:
    return "{" + numbered('"k#":1', count, ",") + "}"


def columns(count: int) -> str:
    return numbered("name#", count, ",") + "\n" + numbered("#", count, ",") + "\n"


def deep_json(depth: int) -> str:
    return ('{"a":' * (depth - 1) + array("1", 20 * depth) + "}" * (depth - 1) + "\n") * 100


def deep_xml(depth: int) -> str:
    return ("<a>x" * depth + "text " * 100 * depth + "</a>" * depth + "\n") * 100


def defaults(count: int) -> str:
    rules = "".join(f" a{number} ID #IMPLIED" for number in range(count))
    return f"<!DOCTYPE s [<!ATTLIST r{rules}>]><s>" + "<r k='1'/>" * count + "</s>"


HIVE = "howdah convert --map 'csv2tsv' --dialect hive --to table --overwrite --input"

# What grows, its smaller size, the input of a size, and the command that reads it.
GROWING: list[tuple[str, int, Shape, str]] = [
    ("A record's children", 100_000, lambda n: f"<r>{'<a>1</a><b/>' * (n // 2)}</r>", "xml2json"),
    (
        "A record's distinct elements",
        100_000,
        lambda n: f"<r>{numbered('<n#/>', n)}</r>",
        "xml2json",
    ),
    ("A record's distinct keys", 20_000, keys, "json2tsv"),
    ("A profile's distinct keys", 20_000, keys, "json-profile"),
    ("A row's columns", 20_000, columns, "csv2tsv"),
    ("Blank columns for Hive", 20_000, lambda n: f"a,b{',' * n}\n1,2{',' * n}\n", HIVE),
    ("Declared attributes and their elements", 20_000, defaults, "xml2json --record r"),
    (
        "A list in a list",
        200_000,
        lambda n: f'{{"s":[{{"id":1,"e":{array(keys(1), n)}}}]}}',
        "json2tsv --explode s --explode s.e -f s.id,s.e.k0",
    ),
    (
        "A list beside its parent's",
        200_000,
        lambda n: f'{{"t":{array("1", n)},"e":{array("2", n)}}}',
        "json2tsv --explode e -f 'concat(e,t[-1]),first(t)' --where 't!=2'",
    ),
    (
        "Fields that are absent",
        100,
        lambda n: (keys(n) + "\n") * 2000,
        """json2tsv -f "k0,$(seq -s, -f 'no%g' $(head -1 grown | tr -cd : | wc -c))" """,
    ),
    (
        "Records that use an entity",
        100_000,
        lambda n: f"<!DOCTYPE s [<!ENTITY e '{'x' * 500}'>]><s>{'<r>&e;</r>' * n}</s>",
        "xml2json --record r",
    ),
    (
        "Text in 30 levels of mixed content",
        400_000,
        lambda n: "<a>x" * 30 + "y" * n + "</a>" * 30,
        "xml2json",
    ),
    ("JSON's depth, in a profile", 99, deep_json, "json-profile"),
    ("JSON's depth, under JSONPath", 99, deep_json, "json2tsv -f '$..a[0]'"),
    (
        "JSON's depth, above `--member`",
        99,
        lambda n: deep_json(n).replace("[1,", '[{"id":1},'),
        "json2tsv --member id -f id",
    ),
    ("JSON's depth, to XML", 99, deep_json, "xmlwrap --from json"),
    ("Mixed content's depth, with `--text`", 99, deep_xml, "xml2json --text a"),
    ("Mixed content's depth, with `--raw`", 99, deep_xml, "xml2json --raw a"),
    (
        "Documents that change the encoding",
        5_000,
        lambda n: "<?xml version='1.0' encoding='latin1'?><r>a</r><r>b</r>" * n,
        "xml2json",
    ),
    (
        "A node's namespaces",
        20_000,
        lambda n: '{"r":{' + numbered('"@xmlns:p#":"u","p#:a":1', n, ",") + "}}",
        "xmlwrap --from json --root s",
    ),
    ("Cut JSON lines", 50_000, lambda n: "{}\n" + '{"a":1,\n' * n, "json2tsv -f '$' --skip-bad"),
    (
        "Unclosed XML records",
        20_000,
        lambda n: "<s>\n<r/>\n" + "<r><a>1</a>\n" * n + "<r/></s>",
        "xml2json --record r --skip-bad",
    ),
    ("Short CSV rows", 100_000, lambda n: "a,b\n1,2\n" + "3\n" * n, "csv2tsv --skip-bad"),
]

LARGEST: list[tuple[str, Callable[[], str], str]] = [
    ("The most CSV columns", lambda: columns(MOST_COLUMNS), "csv2tsv"),
    ("The most keys as columns", lambda: keys(MOST_COLUMNS), "json2tsv"),
    ("The most paths in a profile", lambda: keys(999_999), "json-profile"),
    (
        "The most XML nodes",
        lambda: f"<r>{'<a>0123456789abcdefghij</a><b/>' * 2_666_000}</r>",
        "xml2json",
    ),
    ("A full record of empty elements", lambda: f"<r>{'<a/><b/>' * (FULL // 8)}</r>", "xml2json"),
    ("A full record of mixed quotes", lambda: "<r>x<a>" + '"' * FULL + "</a></r>", "xml2json"),
    ("A full array, exploded", lambda: f'{{"a":{array("1", FULL // 2)}}}', "json2tsv --explode a"),
    ("A full array, gathered", lambda: f'{{"a":{array("1", FULL // 2)}}}', "json2tsv -f 'a[*]'"),
    (
        "The most values under JSONPath",
        lambda: f'{{"a":{array(keys(1), 499_000)}}}',
        "json2tsv -f '$..k0'",
    ),
    ("A full array, to XML", lambda: f'{{"name":{array("1", FULL // 2)}}}', "xmlwrap --from json"),
    (
        "A full array, to Solr",
        lambda: f'{{"name":{array("1", FULL // 2)}}}',
        "xmlwrap --from json --preset solr-add",
    ),
    ("A full line of ampersands", lambda: "&" * FULL + "\n", "xmlwrap --element a"),
    ("A full row of tabs", lambda: f'a,b\n1,"{chr(9) * FULL}"\n', "csv2tsv"),
    (
        "The longest DOCTYPE",
        lambda: "<!DOCTYPE r [" + numbered("<!ENTITY e# ''>", 400_000) + "]><r/>",
        "xml2json",
    ),
]
