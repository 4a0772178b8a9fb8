"""Rows come back unchanged through Hive, set up by the statement that the driver prints."""

import json

import pytest
from jvm import run_java
from programs import json_lines, tool
from tables import STARTS_LIKE_A_BYTE_ORDER_MARK, TABLES, column_names, convert, write_with_json2tsv


def read_table(printed):
    statement, _folder = printed.rsplit(";\n", 1)
    table = json.loads(run_java("ReadHiveTable", "hive", stdin=statement.encode()))
    return table["columns"], [tuple(row) for row in table["rows"]]


@pytest.mark.parametrize("table", TABLES)
def test_the_printed_table_reads_the_rows_unchanged(table, tmp_path):
    rows = TABLES[table]
    printed = convert(rows, "hive", tmp_path, "--output", tmp_path / "out")
    assert read_table(printed) == (column_names(rows), rows)


def test_the_printed_table_reads_what_json2tsv_writes(tmp_path):
    rows = STARTS_LIKE_A_BYTE_ORDER_MARK + TABLES["every_pair"]
    printed = convert([("to be", "replaced")], "hive", tmp_path, "--output", tmp_path / "out")
    (part,) = tmp_path.glob("out/*/part-*")
    write_with_json2tsv(rows, "hive", tmp_path).replace(part)
    assert read_table(printed) == (column_names(rows), rows)


def test_awkward_names_and_paths_make_a_table_that_parses(tmp_path):
    source = tmp_path / "records.jsonl"
    source.write_bytes(json_lines([{"a": {"@id": "1"}, "A_id": "2", "select": "3", "Год": "4"}]))
    job = ["--input", source, "--map", "json2tsv -f a.@id,A_id,select,Год", "--dialect", "hive"]
    printed = tool("howdah", "convert", *job, "--output", tmp_path / "it's a; table").decode()
    assert read_table(printed) == (["a_id", "a_id_2", "select", "год"], [("1", "2", "3", "4")])
