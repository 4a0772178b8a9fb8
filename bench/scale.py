"""Time and memory as input grows, up to the limits and past them."""

from collections.abc import Iterator

import shapes
from measure import SCRATCH, Cost, Finding, Settings, run, workload
from speed import BUSINESS_FIELDS


def best(command: str, settings: Settings) -> Cost:
    return min((run(command) for _ in range(settings.runs)), key=lambda cost: cost.cpu)


def growth(settings: Settings) -> Iterator[Finding]:
    one_array = "{ printf '['; paste -sd, WORKLOAD | tr -d '\\n'; printf ']'; }"
    files = [
        ("One JSON array", "businesses", one_array, f"json2tsv -f {BUSINESS_FIELDS}"),
        ("One line of XML", "catalog", "tr -d '\\n' <WORKLOAD", "xml2json --record book"),
        ("CSV", "videos", "cat WORKLOAD", "csv2tsv"),
    ]
    for case, kind, make, tool in files:
        costs = []
        for megabytes in (100, 1000):
            run(f"{make.replace('WORKLOAD', workload(kind, megabytes))} >grown")
            costs.append(best(f"{tool} grown", settings))
        yield compare(f"{case}, 100 and 1,000 MB", costs[0], costs[1], is_flat=True)
    for case, size, shape, tool in shapes.GROWING:
        costs = []
        for amount in (size, 10 * size):
            (SCRATCH / "grown").write_text(shape(amount))
            costs.append(best(f"{tool} grown", settings))
        yield compare(f"{case}, {size:,} and {10 * size:,}", costs[0], costs[1])
    run("rm grown")


def compare(case: str, small: Cost, large: Cost, is_flat: bool = False) -> Finding:
    return Finding(
        case,
        " and ".join(f"{cost.cpu:.2f} s, {cost.mebibytes:.0f} MiB" for cost in (small, large)),
        "under 20× the time" + (", flat memory" if is_flat else ""),
        large.cpu < 20 * small.cpu and not (is_flat and large.mebibytes > small.mebibytes + 1),
    )


def largest(_: Settings) -> Iterator[Finding]:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    for case, make, tool in shapes.LARGEST:
        (SCRATCH / "largest").write_text(make())
        cost = run(f"ulimit -v {1 << 20}; {tool} largest", may_fail=True)
        yield Finding(
            f"{case}, under a 1 GiB cap",
            f"exit {cost.status} in {cost.cpu:.1f} s, {cost.mebibytes:.0f} MiB",
            "read, or refused by a limit",
            cost.status == 0 or (cost.status in (1, 2) and "limit" in cost.stderr),
        )
    run("rm largest")


def limits(_: Settings) -> Iterator[Finding]:
    def endless(start: str, repeated: str) -> str:
        return f"printf '{start}'; yes '{repeated}' | tr -d '\\n'"

    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    laughs = f"""echo '<!DOCTYPE r [<!ENTITY e0 "ha">{levels}]><r>&e12;</r>'"""
    cases = {
        "XML text": (endless("<r>", "text"), "xml2json"),
        "XML children": (endless("<r>", "<a/>"), "xml2json"),
        "XML attributes": (endless("<r ", 'a="1" '), "xml2json"),
        "XML comment": (endless("<c><!--", "text"), "xml2json --record r"),
        "XML depth": (endless("", "<a>"), "xml2json"),
        "XML entities": (laughs, "xml2json"),
        "JSON string": (endless('{"a":"', "text"), "json2tsv -f a"),
        "JSON list": (endless('{"a":[', "[1],"), "json2tsv -f a"),
        "JSON depth": (endless("", "["), "json2tsv --member a -f a"),
        "CSV quote": (endless('a,b\\n1,"', "text"), "csv2tsv"),
        "CSV fields": (endless("a,b\\n1", ","), "csv2tsv"),
        "CSV header": (endless("", "a,b;"), "csv2tsv"),
        "line": (endless("", "text"), "xmlwrap --element a"),
    }
    for case, (make, tool) in cases.items():
        capped = f"(ulimit -v {1 << 20}; {tool} --skip-bad)"
        cost = run(f"{{ {make}; }} | {capped}", cores=2, may_fail=True)
        names_limit = "limit" in cost.stderr or "--max-record-bytes" in cost.stderr
        yield Finding(
            f"Endless {case}, under a 1 GiB cap",
            f"exit {cost.status} in {cost.wall:.1f} s, {cost.mebibytes:.0f} MiB",
            "refused in 5 s",
            cost.status == 1 and names_limit and cost.wall < 5,
        )


def spill(_: Settings) -> Iterator[Finding]:
    hot_key = (
        r"{ seq -f $'k\t0\t%040.0f' 10000000; printf 'k\t1\ta\nk\t1\tb\n'; } >rows",
        "join-reducer rows",
    )
    many_keys = (
        r"seq 20000000 | rev | sed 's/$/\t1.5/' >rows",
        "groupby -g 1 --count --sum 2 --max 2 rows",
    )
    cases = {"One key with 10 million right rows": hot_key, "20 million groups": many_keys}
    for case, (make, tool) in cases.items():
        run(make, cores=2)
        cost = run(f"test $({tool} | wc -l) = 20000000 && rm rows")
        measured = f"{cost.mebibytes:.0f} MiB, {cost.cpu:.1f} s"
        yield Finding(case, measured, "256 MiB", cost.mebibytes < 256)
