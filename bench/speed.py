"""CPU time on one core beside other tools, once all have given the same answer."""

import csv
import json
import re
import statistics
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

import orjson
import workloads
from measure import SCRATCH, Finding, Settings, digest, pair, require_same, run, workload

Parse = Callable[[TextIO], Iterable[object]]
# Its command, how to read what that writes, and the ratio that we aim to beat it by.
Peer = tuple[str, Parse, float]
PEER = 'python -B "$BENCH/peers.py"'
RECORDS = {"catalog": "book", "rows": "row", "pages": "page"}
BUSINESS_FIELDS = "business_id,name,full_address,stars,attributes.WiFi,attributes.Parking.lot"
CONVERTER_MEBIBYTES = 16


def race(
    case: str,
    ours: tuple[str, Parse],
    peers: dict[str, Peer],
    settings: Settings,
    mebibytes: int = CONVERTER_MEBIBYTES,
) -> Iterator[Finding]:
    """Each command writes to OUT."""

    def answer(command: str, parse: Parse) -> tuple[int, int]:
        run(command.replace("OUT", "answer"))
        with (SCRATCH / "answer").open(newline="") as file:
            return digest(parse(file))

    expected = answer(*ours)
    for name, (command, parse, target) in peers.items():
        require_same(f"{case} against {name}", expected, answer(command, parse))
        timed = (text.replace("OUT", "/dev/null") for text in (ours[0], command))
        pairs = pair(next(timed), next(timed), settings.runs)
        is_small = max(cost.mebibytes for cost in pairs.ours) < mebibytes
        yield Finding(
            f"{case} against {name}",
            f"**{pairs.ratio:.1f}×**: {pairs}",
            f"{target}×, {mebibytes} MiB",
            pairs.ratio >= target and is_small,
        )


def trimmed_json(file: TextIO) -> Iterator[object]:
    """xmltodict trims text, and has null for an empty element."""

    def trim(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key[0] == "@" else trim(item) for key, item in value.items()}
        return list(map(trim, value)) if isinstance(value, list) else (value or "").strip()

    return (trim(orjson.loads(line)) for line in file)


def xml(settings: Settings) -> Iterator[Finding]:
    for kind, target in {"catalog": 30, "rows": 14, "pages": 10}.items():
        file = workload(kind, settings.megabytes)
        ours = f"xml2json --record {RECORDS[kind]} {file} >OUT"
        peer = f"{PEER} xmltodict {file} OUT", trimmed_json, target
        yield from race(f"`xml2json`, {kind},", (ours, trimmed_json), {"xmltodict": peer}, settings)


def tsv_rows(file: TextIO) -> Iterator[list[str]]:
    def unescape(match: re.Match[str]) -> str:
        return {"t": "\t", "n": "\n", "r": "\r", "N": ""}.get(match[1], match[1])

    for line in file:
        yield [re.sub(r"\\(.)", unescape, cell) for cell in line.rstrip("\n").split("\t")]


def businesses(rows: Callable[[TextIO], Iterable[list[str]]]) -> Parse:
    """The peers write 4.0 as 4, and some write null as an empty cell."""
    return lambda file: ([*row[:3], row[3] and float(row[3]), *row[4:]] for row in rows(file))


def json_rows(settings: Settings) -> Iterator[Finding]:
    file = workload("businesses", settings.megabytes)
    jq_fields = ",".join(f".{field}" for field in BUSINESS_FIELDS.split(","))
    as_tsv = businesses(tsv_rows)
    peers = {
        "DuckDB": (f"{PEER} duckdb-businesses {file} OUT", businesses(csv.reader), 2.5),
        "ClickHouse": (f"{PEER} clickhouse-businesses {file} OUT", as_tsv, 1),
        "jq": (f"jq -r '[{jq_fields}] | @tsv' {file} >OUT", as_tsv, 5),
    }
    ours = f"json2tsv -f {BUSINESS_FIELDS} {file} >OUT"
    yield from race("`json2tsv`", (ours, as_tsv), peers, settings)


def functions(settings: Settings) -> Iterator[Finding]:
    file = workload("businesses", settings.megabytes)
    fields = "business_id,upper(name),substr(city,1,3),round(latitude * stars, 2)"
    test = 'review_count > 100 and (state in ("NV","AZ") or attributes.WiFi is not null)'
    ours = f"json2tsv -f '{fields}' --where '{test}' {file} >OUT"
    peers: dict[str, Peer] = {"DuckDB": (f"{PEER} duckdb-functions {file} OUT", csv.reader, 2)}
    yield from race("Three functions and a condition", (ours, tsv_rows), peers, settings)


def youtube_job(videos: str) -> str:
    """The driver's command, less its destination. Some categories share a name."""
    items = [{"id": str(n), "snippet": {"title": f"Kind {n % 13}"}} for n in workloads.CATEGORY_IDS]
    (SCRATCH / "categories.json").write_text(json.dumps({"items": items}, indent=1))
    return (
        f"howdah join --left {videos} --left-map 'csv2tsv -f category_id,likes,views'"
        " --right categories.json --right-map 'json2tsv --member id -f id,name=snippet.title'"
        " --group '-g name --sum likes --max likes --sum views --max views'"
    )


def youtube(settings: Settings) -> Iterator[Finding]:
    file = workload("videos", settings.megabytes)
    peers: dict[str, Peer] = {
        "DuckDB": (f"{PEER} duckdb-youtube {file} OUT", csv.reader, 2.5),
        "ClickHouse": (f"{PEER} clickhouse-youtube {file} OUT", tsv_rows, 1),
    }
    ours = f"{youtube_job(file)} --to - >OUT"
    yield from race("Join and group, local engine,", (ours, tsv_rows), peers, settings)


def xmlwrap(settings: Settings) -> Iterator[Finding]:
    def blocks(file: TextIO) -> Iterator[str]:
        return iter(lambda: file.read(1 << 20), "")

    file = workload("ids", settings.megabytes)
    escapes = r'gsub(/&/, "\\&amp;"); gsub(/</, "\\&lt;"); gsub(/>/, "\\&gt;")'
    mawk = f"""mawk '{{ {escapes}; print "<id>" $0 "</id>" }}' {file} >OUT"""
    ours = f"xmlwrap --element id {file} >OUT"
    yield from race("`xmlwrap`", (ours, blocks), {"mawk": (mawk, blocks, 5)}, settings)


def driver(settings: Settings) -> Iterator[Finding]:
    tools = {"catalog": "xml2json --record book", "businesses": f"json2tsv -f {BUSINESS_FIELDS}"}
    for kind, tool in (tools | {"orders": "csv2tsv"}).items():
        file = workload(kind, settings.megabytes)
        job = f"rm -rf ours; howdah convert --input {file} --map '{tool}' --output ours"
        pairs = pair(job, f"rm -f answer; {tool} {file} >answer", settings.runs)
        run("cmp answer <(cat ours/*/part-*) && rm -r ours answer")
        cost = f"**{1 / pairs.ratio:.2f}×** its cost: {pairs}"
        yield Finding(
            f"The driver, {kind}, against the bare tool", cost, "1.1×", 1 / pairs.ratio <= 1.1
        )


def fast_paths(settings: Settings) -> Iterator[Finding]:
    tools = {kind: f"xml2json --record {name}" for kind, name in RECORDS.items()}
    tools["businesses"] = f"json2tsv -f {BUSINESS_FIELDS}"
    tools["videos"] = "csv2tsv -f category_id,likes,views"
    for kind, tool in tools.items():
        fast = f"{tool} {workload(kind, settings.megabytes)}"
        general = f"HOWDAH_PARSER=general {fast}"
        run(f"cmp <({fast}) <({general})", cores=2)
        pairs = pair(fast, general, settings.runs)
        case = f"Fast path against general, {kind}"
        yield Finding(case, f"**{pairs.ratio:.1f}×**: {pairs}", "1.5×", pairs.ratio >= 1.5)


def cores(settings: Settings) -> Iterator[Finding]:
    job = f"howdah convert --input {workload('catalog', 1000)} --map 'xml2json --record book'"

    def wall(count: int) -> float:
        run(f"rm -rf cores-{count}; sync")
        return run(f"{job} --output cores-{count}", count).wall

    walls = [(wall(1), wall(2)) for _ in range(2 * settings.runs + 1)]
    run("cmp <(cat cores-1/*/part-*) <(cat cores-2/*/part-*) && rm -r cores-?")
    ratio = statistics.median(one / two for one, two in walls)
    one, two = map(statistics.median, zip(*walls, strict=True))
    yield Finding(
        "Local engine, 1 GB of catalog, two cores against one",
        f"**{ratio:.2f}×**: {two:.2f} s against {one:.2f} s elapsed",
        "1.6×",
        ratio >= 1.6,
    )
