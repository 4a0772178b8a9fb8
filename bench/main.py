"""Runs suites of the benchmark and prints each as a Markdown table."""

import argparse
import platform
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import loads
import on_hadoop
import scale
import sources
import speed
from measure import Finding, Settings

SUITES: dict[str, Callable[[Settings], Iterator[Finding]]] = {
    "xml": speed.xml,
    "json": speed.json_rows,
    "functions": speed.functions,
    "join": speed.youtube,
    "xmlwrap": speed.xmlwrap,
    "parquet": loads.parquet,
    "tables": loads.tables,
    "paths": speed.fast_paths,
    "cores": speed.cores,
    "files": sources.small_files,
    "archives": sources.archives,
    "hadoop": on_hadoop.whole_job,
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
    parser.add_argument("--megabytes", type=int, default=400, help="for the first seven suites")
    parser.add_argument("--runs", type=int, default=3, help="how many pairs a median is taken of")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}")

    cpu = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line]
    print(f"{cpu[0].split(': ')[1] if cpu else platform.machine()}, {len(cpu)} cores\n")
    print("| Case | Measured | Target | Met |\n|---|---|---|---|", flush=True)
    all_met = True
    for name in arguments.suites or SUITES:
        for finding in SUITES[name](Settings(arguments.megabytes, arguments.runs)):
            met = "yes" if finding.is_met else "**no**"
            print(f"| {finding.case} | {finding.measured} | {finding.target} | {met} |", flush=True)
            all_met &= finding.is_met
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
