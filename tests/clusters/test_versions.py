"""Older Hadoops, on their local job runners."""

import bz2
import json
import os
from random import Random

import pytest
from harness import BOOK_ROWS, Client, books

pytestmark = pytest.mark.parametrize("version", ["2.10.2", "3.3.4"])
# At the default intervals a small job spends most of its time waiting to be asked.
SETTINGS = {"mapreduce.client.completion.pollinterval": 100}


@pytest.mark.parametrize("group", ["jobs", "splits", "sources"])
def test_the_acceptance_checks_pass(group, version, tmp_path):
    if "HOWDAH_ACCEPTANCE" not in os.environ:
        pytest.skip("HOWDAH_ACCEPTANCE does not name the program that runs the acceptance checks")
    client = Client(tmp_path, SETTINGS, version)
    del client.environment["HADOOP_CONF_DIR"]
    assert " 0 failed" in client.run(os.environ["HOWDAH_ACCEPTANCE"], group)


def test_an_array_from_json_dump_is_split(version, tmp_path):
    records = [{"id": n, "tags": [{"k": n}, {"k": "x"}]} for n in range(5000)]
    (tmp_path / "in.json").write_text(json.dumps(records))
    job = ["--input", "in.json", "--map", "json2tsv -f id", "--split-size", "30K", "--into", "t"]
    Client(tmp_path, SETTINGS, version).run("howdah", "convert", "--engine", "hadoop", *job)
    parts = [part.read_text().split() for part in sorted(tmp_path.glob("t/part-*"))]
    assert len(parts) > 4
    assert [int(n) for part in parts for n in part] == list(range(5000))


def test_a_bzip2_file_of_many_splits_gives_each_record_once(version, tmp_path):
    document, rows = books(Random(1).sample(range(10**6), 100_000))
    (tmp_path / "in.xml.bz2").write_bytes(bz2.compress(document, 1))
    job = ["--input", "in.xml.bz2", *BOOK_ROWS, "--split-size", "20K", "--to", "-"]
    done = Client(tmp_path, SETTINGS, version).attempt(
        "howdah", "convert", "--engine", "hadoop", *job
    )
    assert done.stdout.splitlines() == rows
    assert "before 3.3.5" in done.stderr
