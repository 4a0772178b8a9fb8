"""Time and memory as input grows, up to the limits and past them."""

from collections.abc import Iterator

from measure import Cost, Finding, Settings, run, workload
from speed import BUSINESS_FIELDS


def best(command: str, settings: Settings) -> Cost:
    return min((run(command) for _ in range(settings.runs)), key=lambda cost: cost.cpu)


def growth(settings: Settings) -> Iterator[Finding]:
    # Each makes a file from WORKLOAD or from N, and is read at that size and at ten times it.
    one_array = "{ printf '['; paste -sd, WORKLOAD | tr -d '\\n'; printf ']'; }"
    children = "{ echo '<r>'; seq -f '<a>%.0f</a><b/>' $((N / 2)); echo '</r>'; }"
    elements = "{ echo '<r>'; seq N | sed 's|.*|<n&/>|'; echo '</r>'; }"
    keys = """{ echo '{'; seq -f '"k%.0f":1,' N; echo '"last":1}'; }"""
    columns = "for row in name 1; do seq -f $row%.0f N | paste -sd,; done"
    cases = [
        ("One JSON array", "businesses", 100, one_array, f"json2tsv -f {BUSINESS_FIELDS}"),
        ("One line of XML", "catalog", 100, "tr -d '\\n' <WORKLOAD", "xml2json --record book"),
        ("CSV", "videos", 100, "cat WORKLOAD", "csv2tsv"),
        ("A record's children", "", 100_000, children, "xml2json"),
        ("A record's distinct elements", "", 100_000, elements, "xml2json"),
        ("A record's distinct keys", "", 20_000, keys, "json2tsv"),
        ("A profile's distinct keys", "", 20_000, keys, "json-profile"),
        ("A row's columns", "", 20_000, columns, "csv2tsv"),
    ]
    for case, kind, size, make, tool in cases:
        costs = []
        for amount in (size, 10 * size):
            source = workload(kind, amount) if kind else ""
            run(f"{make.replace('WORKLOAD', source).replace('N', str(amount))} >grown")
            costs.append(best(f"{tool} grown", settings))
        small, large = costs
        is_flat = not kind or large.mebibytes < small.mebibytes + 1
        yield Finding(
            f"{case}, {size:,} and {10 * size:,}{' MB' if kind else ''}",
            " and ".join(f"{cost.cpu:.2f} s, {cost.mebibytes:.0f} MiB" for cost in costs),
            "under 20× the time" + (", flat memory" if kind else ""),
            large.cpu < 20 * small.cpu and is_flat,
        )
    run("rm grown")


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
