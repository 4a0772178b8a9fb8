"""Files that the user names with --file, each repeated until it is large enough to time."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import orjson
from measure import SCRATCH, Finding, Settings, run
from speed import PEER, Parse, Peer, race, tsv_rows

MEGABYTES = 50
# A whole document is one record here.
MEBIBYTES = 64


def json_lines(file: TextIO) -> Iterator[object]:
    return (orjson.dumps(orjson.loads(line), option=orjson.OPT_SORT_KEYS) for line in file)


def contest(path: Path) -> tuple[str, str, Parse, dict[str, Peer]]:
    """Makes the input, and gives our tool, its files, how to read its output, and the peer."""
    content = path.read_bytes()
    copies = MEGABYTES * 10**6 // len(content) + 1
    if path.suffix == ".csv":
        header, rows = content.split(b"\n", 1)
        (SCRATCH / "own").write_bytes(header + b"\n" + rows * copies)
        return (
            "csv2tsv",
            "own",
            tsv_rows,
            {"DuckDB": (f"{PEER} duckdb-cells own OUT", csv.reader, 2)},
        )
    if path.suffix == ".jsonl":
        (SCRATCH / "own").write_bytes(content * copies)
        first = json.loads(content.split(b"\n")[0])
        names = ",".join(name for name, value in first.items() if isinstance(value, str))
        peer = f"{PEER} duckdb-members own OUT {names}"
        return f"json2tsv -f {names}", "own", tsv_rows, {"DuckDB": (peer, csv.reader, 2)}
    run("mkdir own")
    for copy in range(copies):
        (SCRATCH / "own" / str(copy)).write_bytes(content)
    peer = f"{PEER} xmltodict-documents own/0 OUT {copies}"
    return "xml2json --style xmltodict", "own/*", json_lines, {"xmltodict": (peer, json_lines, 2)}


def own_files(settings: Settings) -> Iterator[Finding]:
    for path in settings.files:
        run("rm -rf own")
        tool, files, parse, peers = contest(path)
        forms = {
            "by pipe": f"{tool} {files} >OUT",
            "as a job": f"howdah convert --input own --map '{tool}' --to - >OUT",
        }
        for form, command in forms.items():
            yield from race(f"`{path.name}`, {form},", (command, parse), peers, settings, MEBIBYTES)
    run("rm -rf own")
