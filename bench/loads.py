"""From XML and JSON to tables in Parquet."""

import json
import statistics
from collections.abc import Iterator

import pyarrow.parquet
from measure import (
    SCRATCH,
    Finding,
    Pairs,
    Settings,
    describe,
    digest,
    pair,
    require_same,
    run,
    workload,
)
from speed import PEER

FIELDS = "id=book.@id,title=book.title,isbn=book.isbn,price=book.price.#text"
FIELDS += ",city=book.publisher.city"
TASK_MEBIBYTES = 128


def rows(name: str) -> tuple[int, int]:
    table = pyarrow.parquet.read_table(SCRATCH / name, partitioning=None)
    return digest(tuple(row.values()) for batch in table.to_batches() for row in batch.to_pylist())


def job(file: str, fields: str, flags: str) -> str:
    pipeline = f"xml2json --record book | json2tsv -f {fields}"
    table = "--dialect parquet --types price=double --into ours --overwrite"
    return f'howdah convert --input {file} --map "{pipeline}" {table} {flags}'


def parquet(settings: Settings) -> Iterator[Finding]:
    file = workload("catalog", settings.megabytes)
    peer = f"{PEER} xml2arrow {file} theirs.parquet"
    run(peer)
    expected = rows("theirs.parquet")

    pipe = f"xml2json --record book {file} | json2tsv -f {FIELDS}"
    cases = {
        "by pipe": (f"{pipe} --dialect parquet --types price=double >ours", 3),
        "through the driver": (job(file, FIELDS, ""), 3),
        "in 1,000 partitions": (
            job(file, f"'{FIELDS},k=substr(book.isbn,-3)'", "--partition-by k"),
            None,
        ),
    }
    for case, (command, target) in cases.items():
        run(f"rm -rf ours; {command}")
        require_same(f"Parquet {case}", rows("ours"), expected)
        pairs = pair(command, peer, settings.runs)
        is_small = max(cost.mebibytes for cost in pairs.ours) < TASK_MEBIBYTES
        yield Finding(
            f"XML to Parquet, catalog, {case}, against xml2arrow and pyarrow",
            f"**{pairs.ratio:.1f}×**: {pairs}",
            f"{target}×, {TASK_MEBIBYTES} MiB" if target else f"{TASK_MEBIBYTES} MiB",
            pairs.ratio >= (target or 0) and is_small,
        )
    run("rm -r ours theirs.parquet")


def spark(settings: Settings) -> Iterator[Finding]:
    """Spark's start-up is what the same job costs it on a file of one record.

    That varies by seconds from run to run, which would hide the work on a small input.
    """
    file = workload("catalog", settings.megabytes)
    run("rm -rf ours")
    run(f"{{ sed '/<.book>/q' {file}; echo '</catalog>'; }} >one-book")
    ours, theirs = job(file, FIELDS, ""), f"{PEER} spark {file} theirs"
    start = f"{PEER} spark one-book started"
    rounds = [[run(command) for command in (ours, theirs, start)] for _ in range(settings.runs)]
    require_same("Spark", rows("ours"), rows("theirs"))
    pairs = Pairs([costs[0] for costs in rounds], [costs[1] for costs in rounds])
    warm = statistics.median((whole.cpu - start.cpu) / own.cpu for own, whole, start in rounds)
    case = "XML to Parquet, catalog, against Spark"
    yield Finding(case, f"**{pairs.ratio:.0f}×**: {pairs}", "2×", pairs.ratio >= 2)
    measured = f"**{warm:.0f}×**: its start-up is {describe([costs[2] for costs in rounds])}"
    yield Finding(f"{case} without its start-up", measured, "2×", warm >= 2)
    run("rm -r ours theirs started one-book")


def tables(settings: Settings) -> Iterator[Finding]:
    file = workload("businesses", settings.megabytes)
    load = "howdah tables --into ours --overwrite --input"
    run("rm -rf ours")
    pairs = pair(f"{load} {file}", f"{PEER} flatterer {file} theirs", settings.runs)

    def some_columns(name: str) -> tuple[int, int]:
        # The peer makes every number a double.
        names = ["business_id", "name", "full_address", "city", "open"]
        batches = pyarrow.parquet.read_table(SCRATCH / name, columns=names).to_batches()
        return digest(tuple(row.values()) for batch in batches for row in batch.to_pylist())

    require_same("tables", some_columns("ours/records"), some_columns("theirs/parquet"))
    yield Finding(
        "Related tables, businesses, both passes, against flatterer",
        f"**{pairs.ratio:.1f}×**: {pairs}",
        "4×",
        pairs.ratio >= 4,
    )

    with (SCRATCH / "lists").open("w") as lists:
        for n in range(settings.megabytes * 60):
            rows = [{"k": n + k, "v": f"text {n} {k}", "on": "2024-05-01"} for k in range(2)]
            print(json.dumps({f"list{number}": rows for number in range(199)}), file=lists)
    cost, count = run(f"{load} lists"), len(list((SCRATCH / "ours").glob("[a-z]*")))
    yield Finding(
        f"Related tables, {(SCRATCH / 'lists').stat().st_size // 10**6} MB into {count} tables",
        describe([cost]),
        "256 MiB",
        cost.mebibytes < 256 and count == 200,
    )
    run("rm -r ours theirs lists")
