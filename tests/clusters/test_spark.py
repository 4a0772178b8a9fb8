"""The recipes for Spark in docs/clusters.md, and the traps that they avoid."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import PROJECT
from programs import json_lines
from tables import TEXTS

pytest_plugins = ["spark_session"]

PAGE = (PROJECT / "docs/clusters.md").read_text()
PIPE, TRANSFORM = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def follow(recipe, spark, source):
    names = {"spark": spark, "source": str(source), "tools": Path(os.environ["HOWDAH_BIN"])}
    exec(recipe, names)  # noqa: S102 - the recipe is our own page's
    return sorted(map(tuple, names["books"].collect()))


def test_pipe_reads_whole_documents_in_any_declared_encoding(spark, tmp_path):
    for n, title in enumerate(["café", "two\nlines\t\\N"]):
        book = f'<book id="00{n}">\n<title>{title}</title>\n</book>'
        (tmp_path / f"{n}.xml").write_text(
            f'<?xml version="1.0" encoding="ISO-8859-1"?>\n<s>{book}</s>'
        )
    assert follow(PIPE, spark, tmp_path) == [("000", "café"), ("001", "two\nlines\t\\N")]


def test_pipe_fails_where_its_first_tool_does(spark, tmp_path):
    (tmp_path / "1.xml").write_text('<s><book id="1"><title>a</title></book><book>A & B</book></s>')
    with pytest.raises(Exception, match="PIPE_FUNCTION_EXITED"):
        follow(PIPE, spark, tmp_path)


def test_transform_keeps_awkward_values(spark, tmp_path):
    books = [{"id": f"{n:03}", "title": text} for n, text in enumerate([*TEXTS, None])]
    (tmp_path / "in.jsonl").write_bytes(json_lines(books))
    assert follow(TRANSFORM, spark, tmp_path) == [tuple(book.values()) for book in books]


def test_transform_fails_on_a_bad_record(spark, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"id": "1", "title": "a"}) + "\n{oops}\n")
    with pytest.raises(Exception, match="invalid JSON"):
        follow(TRANSFORM, spark, tmp_path)
