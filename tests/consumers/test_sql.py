"""Joins and aggregates on seeded random tables, against what DuckDB's SQL gives."""

import re
from collections import Counter
from decimal import Decimal
from random import Random

import duckdb
import pytest
from programs import tool

KEYS = [None, "", "a", "a ", "A", "a\x01", "a\tb", "a\nb", "\\N", "\\S1:a", "7", "007", "é"]
ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
JOINS = ["inner", "left", "right", "full", "semi", "anti"]


def number(rng):
    written = Decimal(rng.randint(-(10**20), 10**20)).scaleb(-rng.randint(0, 4))
    return rng.choice([None, "", f"{written:f}", str(rng.randint(-3, 3))])


def day(rng):
    date = f"20{rng.randint(10, 12)}-0{rng.randint(1, 9)}-1{rng.randint(0, 9)}"
    return rng.choice([None, date, f"{date}T0{rng.randint(0, 9)}:30:00"])


def random_table(database, folder, name, rng):
    size = rng.choice([0, 3, 60, 60, 300])
    rows = [(rng.choice(KEYS), rng.choice(KEYS[:5]), number(rng), day(rng)) for _ in range(size)]
    database.execute(f"CREATE TABLE {name} (k TEXT, j TEXT, n TEXT, d TEXT)")
    if rows:
        database.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?)", rows)
    escapes = str.maketrans(ESCAPES)
    lines = ("\t".join("\\N" if c is None else c.translate(escapes) for c in row) for row in rows)
    (folder / name).mkdir()
    (folder / name / "_columns").write_text("k\tj\tn\td\n")
    (folder / name / "part-0").write_text("".join(f"{line}\n" for line in lines))
    return folder / name


def job(*arguments, split_size=900):
    originals = {escape: character for character, escape in ESCAPES.items()}

    def cell(text):
        return None if text == "\\N" else re.sub(r"\\.", lambda found: originals[found[0]], text)

    output = tool("howdah", *arguments, "--split-size", str(split_size), "--to", "-").decode()
    return [tuple(map(cell, line.split("\t"))) for line in output.split("\n")[:-1]]


@pytest.mark.parametrize("kind", JOINS)
@pytest.mark.parametrize("seed", range(8))
def test_a_join_gives_what_sql_gives(kind, seed, tmp_path):
    rng, database = Random(seed), duckdb.connect()
    left = random_table(database, tmp_path, "a", rng)
    right_name = "a" if seed % 4 == 3 else "b"
    right = left if right_name == "a" else random_table(database, tmp_path, "b", rng)
    keys, rest = ("k", "jnd") if seed % 2 else ("kj", "nd")

    columns = ["l.*"]
    if kind not in ("semi", "anti"):
        columns = [f"coalesce(l.{key}, r.{key})" for key in keys]
        columns += [f"{side}.{column}" for side in "lr" for column in rest]
    # Unlike SQL, howdah lets an empty key match nothing.
    condition = " AND ".join(f"nullif(l.{key}, '') = r.{key}" for key in keys)
    query = f"SELECT {', '.join(columns)} FROM a l {kind} JOIN {right_name} r ON {condition}"
    expected = Counter(database.sql(query).fetchall())

    for strategy in ("auto", "shuffle"):
        flags = "--type", kind, "--key-fields", str(len(keys)), "--strategy", strategy
        assert Counter(job("join", "--left", left, "--right", right, *flags)) == expected


@pytest.mark.parametrize("groups", ["", "k", "j,k"])
@pytest.mark.parametrize("seed", range(8))
def test_the_aggregates_give_what_sql_gives(groups, seed, tmp_path):
    database = duckdb.connect()
    table = random_table(database, tmp_path, "a", Random(seed))
    value, time = "nullif(n, '')::DECIMAL(38, 4)", "d::TIMESTAMP"
    aggregates = {
        "--count": ("count(*)", "BIGINT"),
        "--count-values n": (f"count({value})", "BIGINT"),
        "--count-distinct j": ("count(DISTINCT nullif(j, ''))", "BIGINT"),
        "--sum n": (f"sum({value})", "DECIMAL(38, 4)"),
        "--min n": (f"min({value})", "DECIMAL(38, 4)"),
        "--max n": (f"max({value})", "DECIMAL(38, 4)"),
        "--min d": (f"min({time})", "TIMESTAMP"),
        "--max d": (f"max({time})", "TIMESTAMP"),
        "--min-text k": ("min(nullif(k, ''))", "TEXT"),
        "--max-text k": ("max(nullif(k, ''))", "TEXT"),
        "--mean n": (f"avg({value})", "DOUBLE"),
    }
    names = [name for name in groups.split(",") if name]
    selected = ", ".join(names + [sql for sql, _ in aggregates.values()])
    rows = database.sql(f"SELECT {selected} FROM a GROUP BY ALL").fetchall()
    expected = {row[: len(names)]: row[len(names) :] for row in rows}

    flags = " ".join([f"-g {groups}" if groups else "", *aggregates, "--memory 4K"])
    ours = job("group", "--input", table, "--group", flags)
    assert Counter(row[: len(names)] for row in ours) == Counter(expected.keys())
    casts = ", ".join(f"?::TEXT::{kind}" for _, kind in aggregates.values())
    for row in ours:
        *exact, mean = database.execute(f"SELECT {casts}", row[len(names) :]).fetchone()
        *expected_exact, expected_mean = expected[row[: len(names)]]
        assert exact == expected_exact
        assert mean == expected_mean or mean == pytest.approx(expected_mean, rel=1e-12)


@pytest.mark.parametrize(("end", "direction"), [("--top", "DESC"), ("--bottom", "ASC")])
@pytest.mark.parametrize("seed", range(12))
def test_the_best_rows_are_those_of_sql_at_any_split(end, direction, seed, tmp_path):
    rng, database = Random(seed), duckdb.connect()
    table = random_table(database, tmp_path, "a", rng)
    groups, count = rng.choice(["", "k", "j,k"]), rng.choice([1, 2, 7])
    by, value = rng.choice([("n", "nullif(n, '')::DECIMAL(38, 4)"), ("d", "d::TIMESTAMP")])

    def as_written(column):
        for character, escape in ESCAPES.items():
            column = f"replace({column}, chr({ord(character)}), '{escape}')"
        return f"coalesce({column}, '\\N')"

    row_bytes = f"concat_ws(chr(9), {', '.join(map(as_written, 'kjnd'))})"
    partition = f"PARTITION BY {groups}" if groups else ""
    window = f"{partition} ORDER BY {value} {direction} NULLS LAST, {row_bytes}"
    query = f"FROM a QUALIFY row_number() OVER ({window}) <= {count}"
    expected = Counter(database.sql(query).fetchall())

    flags = f"{'-g ' + groups if groups else ''} {end} {count} --by {by} --memory 2K"
    for size in (40, rng.randint(50, 3000), 1 << 20):
        assert (
            Counter(job("group", "--input", table, "--group", flags, split_size=size)) == expected
        )
