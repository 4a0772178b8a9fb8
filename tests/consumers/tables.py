"""The tables that every reader of rows must get back, and our two ways of writing them."""

from pathlib import Path

from programs import json_lines, tool

TEXTS = [
    *["plain", "", " ", "  padded  ", "007", "1.10", "NULL", "null", "#comment", "a;b|c"],
    *["\t", "a\tb", "\n", "a\nb", "\r", "a\rb", "\r\n", "a\r\nb", "\n\n", "a\n\\.\nb"],
    *["\\", "\\\\", "ends in \\", "C:\\new\\table\\rows", "\\\t", "\\\n", "\\x41\\101"],
    *["\\N", "\\\\N", "N", "a\\Nb", "\\."],
    *['"', '""', '"quoted"', '5" disk', '\\"', ' "padded" ', "'", "it's", ",", "a,b", '","'],
    *["Привет", "日本語", "مرحبا", "🐘", "e\u0301", "\x01\x02", "\x85\u2028", "a\ufeff"],
]
VALUES = [None, *TEXTS, None]

TABLES = {
    "every_pair": [(left, right) for left in VALUES for right in VALUES],
    "three_columns": [(value, value, value) for value in VALUES],
    # Here a null or an empty string can be a blank line, and `\.` a line of its own.
    "one_column": [(value,) for value in VALUES],
}
STARTS_LIKE_A_BYTE_ORDER_MARK = [("\ufeffa", "\ufeffb")]


def column_names(rows):
    return [f"c{number}" for number in range(1, len(rows[0]) + 1)]


def records(rows):
    names = column_names(rows)
    return json_lines(dict(zip(names, row, strict=True)) for row in rows)


def write_with_json2tsv(rows, dialect, folder):
    file = folder / "rows"
    file.write_bytes(tool("json2tsv", "--dialect", dialect, stdin=records(rows)))
    return file


def convert(rows, dialect, folder, *flags):
    """Returns what the driver prints."""
    source = folder / "records.jsonl"
    source.write_bytes(records(rows))
    pipeline = "json2tsv -f " + ",".join(column_names(rows))
    job = ["--input", source, "--map", pipeline, "--dialect", dialect]
    return tool("howdah", "convert", *job, *flags).decode()


def write_with_driver(rows, dialect, folder):
    return Path(convert(rows, dialect, folder, "--to", folder / "rows").splitlines()[-1])


WRITERS = [write_with_json2tsv, write_with_driver]
