"""Workloads, and the cost of a shell command with all its processes."""

import hashlib
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import workloads

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ["BENCH_CACHE"])
# Commands run here, so that they can name their files without quoting.
SCRATCH = CACHE / "scratch"


@dataclass(frozen=True)
class Settings:
    megabytes: int
    runs: int
    files: list[Path]


@dataclass(frozen=True)
class Finding:
    case: str
    measured: str
    # Shown only if it is missed.
    target: str
    is_met: bool


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    mebibytes: float  # The peak of the largest process.
    status: int
    stderr: str


def workload(kind: str, megabytes: int) -> str:
    """The name of a generated file in the scratch folder."""
    path = SCRATCH / f"{kind}-{megabytes}"
    if not path.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        with (SCRATCH / "unfinished").open("wb") as file:
            workloads.write(workloads.KINDS[kind], megabytes * 10**6, file)
        (SCRATCH / "unfinished").rename(path)
    return path.name


def run(command: str, cores: int = 1, may_fail: bool = False) -> Cost:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    # A child of ours would start with our own peak memory, so GNU time stands between.
    wrapper = ["taskset", "-c", chosen, "/usr/bin/time", "-f", "%M", "-o", "peak"]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        [*wrapper, "bash", "-o", "pipefail", "-c", command],
        cwd=SCRATCH,
        env=os.environ | {"BENCH": str(HERE)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode and not may_fail:
        sys.exit(f"{command} failed:\n{done.stderr[-2000:]}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    peak = int((SCRATCH / "peak").read_text().split()[-1]) / 1024
    return Cost(cpu, wall, peak, done.returncode, done.stderr)


@dataclass(frozen=True)
class Pairs:
    """Runs taken in turn, so that the machine's drift touches both sides alike."""

    ours: list[Cost]
    theirs: list[Cost]

    @property
    def ratio(self) -> float:
        pairs = zip(self.ours, self.theirs, strict=True)
        return statistics.median(theirs.cpu / ours.cpu for ours, theirs in pairs)

    def __str__(self) -> str:
        return f"{describe(self.ours)} against {describe(self.theirs)}"


def describe(costs: list[Cost]) -> str:
    cpu = statistics.median(cost.cpu for cost in costs)
    return f"{cpu:.2f} s, {max(cost.mebibytes for cost in costs):.0f} MiB"


def pair(ours: str, theirs: str, runs: int, cores: int = 1) -> Pairs:
    costs = [run(command, cores) for _ in range(runs) for command in (ours, theirs)]
    return Pairs(costs[0::2], costs[1::2])


def digest(records: Iterable[object]) -> tuple[int, int]:
    """The number of records, and a hash of them that ignores their order."""
    count = total = 0
    for record in records:
        total += int.from_bytes(hashlib.blake2b(repr(record).encode(), digest_size=16).digest())
        count += 1
    return count, total


def require_same(what: str, ours: tuple[int, int], theirs: tuple[int, int]) -> None:
    if ours != theirs or not ours[0]:
        sys.exit(f"{what}: the answers differ ({ours[0]} records against {theirs[0]})")


def line_digest(pattern: str) -> tuple[int, int]:
    def lines(path: Path) -> Iterable[bytes]:
        with path.open("rb") as file:
            yield from file

    return digest(line for path in SCRATCH.glob(pattern) for line in lines(path))
