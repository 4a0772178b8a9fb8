"""The README's job, as far as its query."""

import os
import re
from pathlib import Path

import duckdb
from programs import run

PROJECT = Path(__file__).parents[2]


def test_the_query_gives_the_rows_that_the_readme_shows(tmp_path, monkeypatch):
    readme = (PROJECT / "README.md").read_text()
    job = re.search(r"^\$ (howdah convert .*\n)> (.*)", readme, re.MULTILINE).expand(r"\1\2")
    query, *shown = re.search(r"```sql\n(.*?)\n```", readme, re.DOTALL)[1].split("\n-- ")
    (tmp_path / "samples").symlink_to(PROJECT / "samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.environ["HOWDAH_BIN"], prepend=os.pathsep)
    run("bash", "-c", job)
    with duckdb.connect() as database:
        assert ["  ".join(map(str, row)) for row in database.sql(query).fetchall()] == shown
