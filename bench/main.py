"""Runs suites of the benchmark and prints each as a Markdown table."""

import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import groups
import loads
import on_hadoop
import scale
import sources
import speed
import sweep
from cases import FAMILIES
from measure import Finding, Settings
from own_files import own_files

SUITES: dict[str, Callable[[Settings], Iterator[Finding]]] = {
    "xml": speed.xml,
    "json": speed.json_rows,
    "functions": speed.functions,
    "join": speed.youtube,
    "groups": groups.against_duckdb,
    "xmlwrap": speed.xmlwrap,
    "own": own_files,
    "parquet": loads.parquet,
    "spark": loads.spark,
    "tables": loads.tables,
    "paths": speed.fast_paths,
    **{f"every-{name}": partial(sweep.family, name) for name in FAMILIES},
    "driver": speed.driver,
    "cores": speed.cores,
    "group-cores": groups.on_two_cores,
    "files": sources.small_files,
    "archives": sources.archives,
    "hadoop": on_hadoop.whole_job,
    "hdfs": on_hadoop.on_hdfs,
    "splits": on_hadoop.splits,
    "shuffle": on_hadoop.shuffle,
    "growth": scale.growth,
    "largest": scale.largest,
    "limits": scale.limits,
    "spill": scale.spill,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--megabytes", type=int, default=400, help="the size of most workloads")
    parser.add_argument(
        "--file",
        type=Path,
        action="append",
        default=[],
        help="XML, JSON Lines or CSV for the suite own",
    )
    parser.add_argument("--runs", type=int, default=3, help="how many pairs a median is taken of")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}")

    cpu = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line]
    print(f"{cpu[0].split(': ')[1] if cpu else platform.machine()}, {len(cpu)} cores\n")
    print("| Case | Measured |\n|---|---|", flush=True)
    files = [Path(os.environ["BENCH_CALLER"]) / file for file in arguments.file]
    settings, missed = Settings(arguments.megabytes, arguments.runs, files), []
    for name in arguments.suites or SUITES:
        for finding in SUITES[name](settings):
            print(f"| {finding.case} | {finding.measured} |", flush=True)
            if not finding.is_met:
                missed.append(f"short of its aim, {finding.target}: {finding.case}")
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
