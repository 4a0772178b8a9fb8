"""Random conditions and arithmetic, on rows with nulls, against what DuckDB gives."""

from decimal import Decimal
from random import Random

import duckdb
import pytest
from programs import tool

NUMBERS, TEXTS, TIMES = ["a", "b", "c"], ["s", "t"], ["d", "e"]
WORDS = ["x", "X", "ab", "a b", "é", "xé"]
INSTANTS = ["2024-05-01", "2024-05-01T02:00:00+02:00", "2024-04-30T23:30:00-01:00", "2024-05-02"]
SIGNS = ["=", "!=", "<>", "<", "<=", ">", ">="]


def numeral(rng):
    return f"{Decimal(rng.randint(-30, 30)).scaleb(-rng.randint(0, 1)):f}"


class Maker:
    """Each method gives a piece twice: in our grammar, and in SQL."""

    def __init__(self, rng):
        self.rng = rng

    def fill(self, ours, *parts, sql=None):
        return ours.format(*(p[0] for p in parts)), (sql or ours).format(*(p[1] for p in parts))

    def number(self, depth):
        rng = self.rng
        match rng.randrange(9 if depth else 3):
            case 0 | 1:
                return (rng.choice(NUMBERS),) * 2
            case 2:
                return self.fill(typed := numeral(rng), sql=f"({typed})::DECIMAL(19, 1)")
            case 3 | 4:
                form = rng.choice(["{} + {}", "{} - {}", "{} * {}", "({} - {})", "-({} + {})"])
                return self.fill(form, self.number(depth - 1), self.number(depth - 1))
            case 5:
                return self.fill(
                    "coalesce({}, {})", (rng.choice(NUMBERS),) * 2, self.number(depth - 1)
                )
            case 6:
                return self.fill("round(0 + {}, 1)", self.number(depth - 1))
            case 7:
                # DuckDB divides in doubles, so the divisor is one whose inverse is exact.
                return self.fill("({} / 8)", (rng.choice(NUMBERS),) * 2, sql="({} * 0.125)")
            case _:
                return self.fill(
                    "if({}, {}, {})", self.test(depth - 1), self.number(depth - 1), self.number(0)
                )

    def text(self, depth):
        rng = self.rng
        match rng.randrange(4 if depth else 2):
            case 0:
                return (rng.choice(TEXTS),) * 2
            case 1:
                return (f"'{rng.choice(WORDS)}'",) * 2
            case _:
                form = rng.choice(
                    [
                        "lower({})",
                        "upper({})",
                        "substr({}, 2, 2)",
                        "trim({})",
                        "replace({}, 'a', 'x')",
                    ]
                )
                return self.fill(form, self.text(depth - 1))

    def time(self):
        typed = self.rng.choice(INSTANTS)
        return self.rng.choice(
            [(self.rng.choice(TIMES),) * 2, (f"'{typed}'", f"TIMESTAMPTZ '{typed}'")]
        )

    def test(self, depth):
        rng = self.rng
        comparison, negation = f"{{}} {rng.choice(SIGNS)} {{}}", rng.choice(["", "not "])
        field = (rng.choice(NUMBERS),) * 2
        match rng.randrange(10 if depth else 6):
            case 0:
                return self.fill(
                    comparison, self.fill("{} + {}", field, self.number(depth)), self.number(depth)
                )
            case 1:
                return self.fill(comparison, self.text(depth), self.text(depth))
            case 2:
                return self.fill(comparison, self.time(), self.time())
            case 3:
                return self.fill(f"{{}} is {negation}null", rng.choice([field, self.text(depth)]))
            case 4:
                return self.fill(
                    f"{{}} {negation}in ({{}}, {{}}, 1)", field, self.number(0), self.number(0)
                )
            case 5:
                return self.fill("{} ~ '^x.'", self.text(depth), sql="regexp_matches({}, '^x.')")
            case _:
                form = rng.choice(
                    ["{} and {}", "{} or {}", "({} or {})", "not {} and {}", "not ({} and {})"]
                )
                return self.fill(form, self.test(depth - 1), self.test(depth - 1))


def random_rows(rng):
    def cell(value):
        return None if rng.random() < 0.2 else value

    return [
        (
            *(cell(numeral(rng)) for _ in NUMBERS),
            *(cell(rng.choice(WORDS)) for _ in TEXTS),
            *(cell(rng.choice(INSTANTS)) for _ in TIMES),
        )
        for _ in range(60)
    ]


def as_json(rows):
    def member(name, value):
        return f'"{name}":' + (
            "null" if value is None else value if name in NUMBERS else f'"{value}"'
        )

    names = NUMBERS + TEXTS + TIMES
    return "".join("{" + ",".join(map(member, names, row)) + "}\n" for row in rows)


def as_csv(rows):
    lines = [NUMBERS + TEXTS + TIMES, *([cell or "NA" for cell in row] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


def value(cell):
    known = {"\\N": None, "true": True, "false": False}
    return known[cell] if cell in known else Decimal(cell)


@pytest.mark.parametrize("seed", range(40))
def test_expressions_give_what_sql_gives(seed):
    rng, database = Random(seed), duckdb.connect()
    rows, make = random_rows(rng), Maker(rng)
    kinds = {"DECIMAL(19, 1)": NUMBERS, "TEXT": TEXTS, "TIMESTAMPTZ": TIMES}
    columns = ", ".join(f"{name} {kind}" for kind, names in kinds.items() for name in names)
    database.execute(f"SET TimeZone = 'UTC'; CREATE TABLE t ({columns})")
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    parts = [rng.choice([make.number, make.test])(3) for _ in range(25)]
    condition = make.fill("({}) or {}", make.test(2), make.test(1))
    query = f"SELECT {', '.join(sql for _, sql in parts)} FROM t WHERE {condition[1]}"
    expected = database.sql(query).fetchall()

    flags = "-f", ",".join(f"({ours})" for ours, _ in parts), "--where", condition[0]
    for name, *more, text in [
        ("json2tsv", as_json(rows)),
        ("csv2tsv", "--null", "NA", as_csv(rows)),
    ]:
        output = tool(name, *flags, *more, stdin=text.encode()).decode()
        assert [tuple(map(value, line.split("\t"))) for line in output.splitlines()] == expected
