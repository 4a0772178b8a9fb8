"""`howdah tables`, as DuckDB and Spark see its result."""

import bz2
import json
import subprocess
from pathlib import Path

import duckdb
import pytest
from programs import json_lines, require, tool

BOOKS = "".join(
    f'<book id="{n:04}"><by>é{n % 7}</by><by>B</by><price c="EUR">{n}.50</price></book>\n'
    for n in list(range(1500)) + [1, 1]
)


def tables(folder, *flags):
    tool("howdah", "tables", "--into", folder, "--overwrite", *flags)
    database = duckdb.connect()
    for table in folder.glob("[a-z]*"):
        database.read_parquet(f"{table}/part-*").create_view(table.name)
    return database


def rows(database, query):
    return database.sql(query).fetchall()


@pytest.mark.parametrize("engine", ["local", "hadoop"])
@pytest.mark.parametrize("packing", ["", ".bz2"])
def test_ids_are_the_same_for_any_split_size_and_engine(packing, engine, tmp_path, monkeypatch):
    text = f"<?xml version='1.0' encoding='ISO-8859-1'?>\n<shelf>\n{BOOKS}</shelf>".encode("latin1")
    source = tmp_path / f"books.xml{packing}"
    source.write_bytes(bz2.compress(text) if packing else text)
    sizes = ["20K", "3K"]
    if engine == "hadoop":
        require("java", "default-jdk-headless")
        require("mvn", "maven")
        script = Path(__file__).parents[2] / "scripts/get-hadoop"
        monkeypatch.setenv("HADOOP_HOME", subprocess.check_output(script, text=True).strip())
        sizes = ["3K" if packing else "30K"]
    runs = [["--split-size", "1G"], *(["--split-size", size, "--engine", engine] for size in sizes)]
    query = 'SELECT * FROM book JOIN "by" ON "by"._parent = book._id ORDER BY "by"._id'
    found = [rows(tables(tmp_path / "t", "--input", source, *run), query) for run in runs]
    assert len(found[0]) == 2 * 1502
    assert all(other == found[0] for other in found)


def test_ids_differ_between_two_members_of_one_name_and_between_nights(tmp_path, monkeypatch):
    for night in ["monday", "tuesday"]:
        (tmp_path / night).mkdir()
        monkeypatch.chdir(tmp_path / night)
        Path("a.json").write_text('{"n": 1}\n' * 2 + " " * len(night))
        subprocess.run(
            ["tar", "-cf", "a.tar", "--hard-dereference", "a.json", "a.json"], check=True
        )
        tool("howdah", "tables", "--input", "a.tar", "--into", tmp_path / "t", "--append")
    query = f"SELECT count(DISTINCT _id) FROM read_parquet('{tmp_path}/t/records/part-*')"
    assert rows(duckdb, query) == [(8,)]


def test_an_edited_schema_renames_retypes_drops_and_merges(tmp_path):
    record = {"a": {"x": 1}, "old": "p", "by": [{"n": "A"}], "ed": [{"n": "E"}], "l": [1, 2]}
    (tmp_path / "in").write_bytes(json_lines([record, {"new": "q"}]))
    tables(tmp_path / "t", "--input", tmp_path / "in")
    schema = json.loads((tmp_path / "t/_schema.json").read_text())
    schema["tables"]["records"] |= {
        "a": {"drop": True},
        "old": {"column": "name"},
        "new": {"column": "name"},
        "ed": {"table": "by"},
        "l": {"column": "l", "type": "list(double)"},
    }
    (tmp_path / "edited").write_text(json.dumps(schema))
    database = tables(tmp_path / "t", "--input", tmp_path / "in", "--schema", tmp_path / "edited")
    query = "SELECT * EXCLUDE (_id, _file) FROM records ORDER BY name"
    assert database.sql(query).to_arrow_table().to_pylist() == [
        {"name": "p", "l": [1.0, 2.0]},
        {"name": "q", "l": None},
    ]
    assert rows(database, 'SELECT _path, n FROM "by" ORDER BY n') == [("by", "A"), ("ed", "E")]


def test_spark_runs_the_statements(tmp_path, spark):
    (tmp_path / "in.xml").write_text(f"<shelf>{BOOKS}</shelf>")
    tables(tmp_path / "t", "--input", tmp_path / "in.xml")
    for statement in (tmp_path / "t/_create.sql").read_text().split(";\n")[:-1]:
        spark.sql(statement)
    query = "SELECT id, string(price), value FROM book JOIN `by` b ON b._parent = book._id"
    found = spark.sql(f"{query} WHERE id = '0009' ORDER BY b._index").collect()
    assert list(map(tuple, found)) == [("0009", "9.50", "é2"), ("0009", "9.50", "B")]
