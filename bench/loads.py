"""From XML to a table in Parquet."""

from collections.abc import Iterator

import pyarrow.parquet
from measure import SCRATCH, Finding, Settings, digest, pair, require_same, run, workload
from speed import PEER

FIELDS = "id=book.@id,title=book.title,isbn=book.isbn,price=book.price.#text"
FIELDS += ",city=book.publisher.city"
TASK_MEBIBYTES = 128


def rows(name: str) -> tuple[int, int]:
    table = pyarrow.parquet.read_table(SCRATCH / name, partitioning=None)
    return digest(tuple(row.values()) for batch in table.to_batches() for row in batch.to_pylist())


def parquet(settings: Settings) -> Iterator[Finding]:
    file = workload("catalog", settings.megabytes)
    peer = f"{PEER} xml2arrow {file} theirs.parquet"
    run(peer)
    expected = rows("theirs.parquet")

    def job(fields: str, flags: str) -> str:
        pipeline = f"xml2json --record book | json2tsv -f {fields}"
        table = "--dialect parquet --types price=double --into ours --overwrite"
        return f'howdah convert --input {file} --map "{pipeline}" {table} {flags}'

    pipe = f"xml2json --record book {file} | json2tsv -f {FIELDS}"
    cases = {
        "by pipe": (f"{pipe} --dialect parquet --types price=double >ours", 3),
        "through the driver": (job(FIELDS, ""), 3),
        "in 1,000 partitions": (
            job(f"'{FIELDS},k=substr(book.isbn,-3)'", "--partition-by k"),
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
