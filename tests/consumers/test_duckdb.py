"""Rows come back unchanged through DuckDB's CSV reader, called as the manual says."""

import re
from pathlib import Path

import duckdb
import pytest
from tables import STARTS_LIKE_A_BYTE_ORDER_MARK, TABLES, WRITERS, write_with_json2tsv

PAGE = (Path(__file__).parents[2] / "docs/tools.md").read_text()
READ = "FROM " + re.search(r"```sql\n(.*?)\n```", PAGE, re.DOTALL)[1].replace("'rows.csv'", "?")


def read_csv(file):
    with duckdb.connect() as database:
        return database.execute(READ, [str(file)]).fetchall()


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("table", TABLES)
def test_read_csv_reads_the_rows_unchanged(table, write, tmp_path):
    assert read_csv(write(TABLES[table], "csv", tmp_path)) == TABLES[table]


def test_the_first_value_is_not_taken_for_a_byte_order_mark(tmp_path):
    rows = STARTS_LIKE_A_BYTE_ORDER_MARK
    assert read_csv(write_with_json2tsv(rows, "csv", tmp_path)) == rows
