"""Every type comes back unchanged through pyarrow, DuckDB and Spark."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow.parquet
import pytest
from programs import json_lines, tool
from tables import TEXTS

# For each type, some texts and the values that they stand for.
SAMPLES = {
    "string": [(text, text) for text in [*TEXTS, "a\0b"]],
    "int": [(str(n), n) for n in [0, -1, 2**53 + 1, 2**63 - 1, -(2**63)]],
    **{
        f"decimal({precision},{scale})": [(text, Decimal(text)) for text in texts]
        for precision, scale, texts in [
            (9, 2, ["1.10", "-9999999.99", "0"]),
            (18, 18, ["0.999999999999999999", "-0.000000000000000001"]),
            (19, 0, ["9" * 19, "-" + "9" * 19]),
            (38, 10, ["9" * 28 + "." + "9" * 10, "-" + "9" * 28 + "." + "9" * 10, "-0.5"]),
        ]
    },
    "double": [("0.1", 0.1), ("5e-324", 5e-324), ("-1.5E300", -1.5e300), ("Infinity", math.inf)],
    "boolean": [("true", True), ("FALSE", False)],
    "date": [(day.isoformat(), day) for day in [date.min, date(1582, 10, 10), date.max]],
    "timestamp": [
        ("2024-05-01T10:00:00.000001+02:00", datetime(2024, 5, 1, 8, 0, 0, 1, UTC)),
        ("1500-01-01", datetime(1500, 1, 1, tzinfo=UTC)),
        ("9999-12-31T23:59:59Z", datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)),
    ],
}
PARTITIONS = ["plain", "a/b", "../x", "50%", "k=v", "a b", "é", "a\tb", "a+b", "007", None]


def load(records, table, *flags):
    """Returns the statements that the driver prints."""
    source = table.with_name(f"{len(list(table.parent.iterdir()))}.jsonl")
    source.write_bytes(json_lines(records))
    job = ["--input", source, "--map", "json2tsv -f " + ",".join(records[0]), "--into", table]
    printed = tool("howdah", "convert", *job, "--dialect", "parquet", *flags).decode()
    return printed.split(";\n")[:-1]


def with_pyarrow(table, _statements, _request):
    return sorted(pyarrow.parquet.read_table(table).to_pylist(), key=lambda row: row["n"])


def with_duckdb(table, _statements, _request):
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        query = "FROM read_parquet(?, hive_types_autocast = false) ORDER BY n"
        return database.sql(query, params=[f"{table}/**/part-*"]).to_arrow_table().to_pylist()


def with_spark(table, statements, request):
    session = request.getfixturevalue("spark")
    for statement in [f"DROP TABLE IF EXISTS {table.name}", *statements]:
        session.sql(statement)
    return session.table(table.name).orderBy("n").toArrow().to_pylist()


READERS = [with_pyarrow, with_duckdb, with_spark]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_type_and_a_list_of_it_come_back_unchanged(kind, read, tmp_path, request):
    texts, values = map(list, zip(*SAMPLES[kind], (None, None), strict=True))

    def rows(cells):
        lists = [cells, [], None, *[[cell] for cell in cells]]
        return [
            {"n": n, "one": cell, "many": lists[n]}
            for n, cell in enumerate(cells * 2)
            if n < len(lists)
        ]

    statements = load(rows(texts), tmp_path / "t", "--types", f"n=int,one={kind},many=list({kind})")
    assert read(tmp_path / "t", statements, request) == rows(values)


@pytest.mark.parametrize("read", READERS)
def test_long_columns_of_strings_come_back_unchanged(read, tmp_path, request):
    rows = [
        {
            "n": n,
            "distinct_": f"é{n * 7919 % 100_003}" if n % 7 else None,
            "many": f"{n // 5:020}",
            "few": "ab"[n % 2] * 300 if n < 9000 else None,
            "same": "x",
            "none": None,
        }
        for n in range(60_000)
    ]
    statements = load(rows, tmp_path / "t", "--types", "n=int")
    assert read(tmp_path / "t", statements, request) == rows


@pytest.mark.parametrize("read", READERS)
def test_the_partitions_of_two_loads_are_found(read, tmp_path, request):
    rows = [{"n": n, "key": key} for n, key in enumerate(PARTITIONS * 2)]
    flags = ["--types", "n=int", "--partition-by", "key", "--append"]
    load(rows[:5], tmp_path / "t", *flags)
    statements = load(rows[5:], tmp_path / "t", *flags)
    assert read(tmp_path / "t", statements, request) == rows


def test_spark_reads_typed_partitions(tmp_path, request):
    records = [{"n": 1, "day": "2024-05-01", "hour": 7}, {"n": 2, "day": None, "hour": -1}]
    flags = ["--types", "n=int,day=date,hour=int", "--partition-by", "day,hour"]
    statements = load(records, tmp_path / "t", *flags)
    expected = [records[0] | {"day": date(2024, 5, 1)}, records[1]]
    assert with_spark(tmp_path / "t", statements, request) == expected


def test_one_file_made_of_many_tasks_parts_has_every_row_in_order(tmp_path):
    source, whole = tmp_path / "rows", tmp_path / "rows.parquet"
    source.write_text("".join(f"{n}\t[{n},null]\n" for n in range(50_000)))
    job = ["--input", source, "--columns", "n,l", "--types", "n=int,l=list(int)"]
    tool("howdah", "convert", *job, "--split-size", "100K", "--to", whole)
    file = pyarrow.parquet.ParquetFile(whole)
    assert file.num_row_groups > 1
    assert file.read().to_pylist() == [{"n": n, "l": [n, None]} for n in range(50_000)]
