"""Runs every case by pipe and through the driver, on a large input and a small one."""

import re
import statistics
from collections.abc import Iterator

from cases import DERIVED, FAMILIES, Case
from measure import SCRATCH, Finding, Settings, line_digest, require_same, run, workload

SMALL_MEGABYTES = 1
# The most that a case may cost for its family's first, where there is an aim.
MOST_COST = {"json-profile": 3, "xmlwrap --from json$": 3, "^xml2json --record book --": 1.5}


def source(name: str, megabytes: int) -> str:
    if name == "few-people":
        return source("people", max(megabytes // 100, 1))
    if name not in DERIVED:
        return workload(name, megabytes)
    kind, recipe = DERIVED[name]
    made = f"{name}-{megabytes}"
    if not (SCRATCH / made).exists():
        recipe = re.sub(r"\bIN\b", workload(kind, megabytes), recipe)
        run(f"set +o pipefail; ({recipe}) >unfinished && mv unfinished {made}", cores=2)
    return made


def spelt(command: str, case: Case, megabytes: int) -> str:
    def name(word: re.Match[str]) -> str:
        return source(case.source if word[0] == "IN" else word[0], megabytes)

    return re.sub(r"\b(IN|few-people|people)\b", name, command)


def cpu(command: str) -> float:
    run("rm -rf out out.*")
    return run(command).cpu


def check(case: Case, megabytes: int) -> None:
    if case.pipe and case.job and case.is_comparable:
        answers = []
        for command in (case.pipe, case.job):
            cpu(spelt(command, case, megabytes))
            answers.append(line_digest("out"))
        require_same(case.shown, *answers)


def measure(case: Case, first: Case, settings: Settings) -> Finding:
    megabytes = settings.megabytes // 4
    check(case, SMALL_MEGABYTES)
    forms = [form for form in (case.pipe, case.job) if form]
    commands = [spelt(first.pipe or first.job or "", first, megabytes)]
    commands += [spelt(form, case, megabytes) for form in forms]
    commands += [spelt(form, case, SMALL_MEGABYTES) for form in forms]
    rounds = [[cpu(command) for command in commands] for _ in range(settings.runs)]

    def ratio(one: int, other: int) -> float:
        return statistics.median(times[one] / times[other] for times in rounds)

    times = [statistics.median(column) for column in zip(*rounds, strict=True)]
    small = " and ".join(f"{1000 * time:.0f}" for time in times[1 + len(forms) :])
    as_job = f"; as a job, {ratio(2, 1):.2f}× that" if len(forms) == 2 else ""
    most = min((it for key, it in MOST_COST.items() if re.search(key, case.shown)), default=None)
    return Finding(
        f"`{case.shown}`, {case.source}".replace("|", "\\|"),
        f"**{ratio(1, 0):.2f}×**, {times[1]:.2f} s{as_job}; small, {small} ms",
        f"at most {most}×",
        most is None or ratio(1, 0) <= most,
    )


def family(name: str, settings: Settings) -> Iterator[Finding]:
    cases = FAMILIES[name]
    yield from (measure(case, cases[0], settings) for case in cases)
    run("rm -rf out out.*")
