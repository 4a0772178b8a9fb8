"""Groups and joins of short rows, where the reading is the least of the work."""

import csv
import statistics
from collections.abc import Iterator

from measure import Finding, Settings, run, workload
from speed import PEER, Peer, race, tsv_rows

SUMS = "--sum quantity --sum price"
# That of a task's table and of its sorting, and a little more.
TASK_MEBIBYTES = 160


def jobs(orders: str, users: str) -> dict[str, tuple[str, str, float]]:
    """Each with its peer's name, and the ratio that we aim for."""

    def group(fields: str, flags: str) -> str:
        return f"howdah group --input {orders} --map 'csv2tsv -f {fields}' --group '{flags}'"

    join = (
        f"howdah join --left {orders} --left-map 'csv2tsv -f user,quantity,price'"
        f" --right {users} --right-map 'csv2tsv -f user,city' --group '-g city {SUMS}'"
    )
    return {
        "Two sums, 100 groups,": (
            group("category,quantity,price", f"-g category {SUMS}"),
            "few",
            2,
        ),
        "Two sums, a million groups,": (
            group("user,quantity,price", f"-g user {SUMS}"),
            "many",
            1.2,
        ),
        "Distinct count,": (
            group("category,user", "-g category --count-distinct user"),
            "distinct",
            1.2,
        ),
        "Large join and group,": (join, "join", 1.2),
    }


def inputs(settings: Settings) -> tuple[str, str]:
    return workload("orders", settings.megabytes * 3 // 10), workload(
        "users", settings.megabytes * 3 // 20
    )


def against_duckdb(settings: Settings) -> Iterator[Finding]:
    orders, users = inputs(settings)
    for case, (job, query, target) in jobs(orders, users).items():
        peer: Peer = f"{PEER} duckdb-orders {orders} OUT {users} {query}", csv.reader, target
        yield from race(
            case, (f"{job} --to - >OUT", tsv_rows), {"DuckDB": peer}, settings, TASK_MEBIBYTES
        )


def on_two_cores(settings: Settings) -> Iterator[Finding]:
    for case, (job, _, _) in jobs(*inputs(settings)).items():
        walls = [
            [run(f"{job} --to -", cores).wall for cores in (1, 2)] for _ in range(settings.runs)
        ]
        ratio = statistics.median(one / two for one, two in walls)
        one, two = map(statistics.median, zip(*walls, strict=True))
        measured = f"**{ratio:.2f}×**: {two:.2f} s against {one:.2f} s elapsed"
        yield Finding(f"{case} two cores against one", measured, "1.4×", ratio >= 1.4)
