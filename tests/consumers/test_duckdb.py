"""Rows come back unchanged through DuckDB's CSV reader."""

import duckdb
import pytest
from tables import STARTS_LIKE_A_BYTE_ORDER_MARK, TABLES, WRITERS, write_with_json2tsv

# Without allow_quoted_nulls = false, DuckDB reads "" as null too. Without skip = 0, it drops
# the nulls that start a table of one column.
READ = """
    FROM read_csv(?, header = false, all_varchar = true, allow_quoted_nulls = false,
                  skip = 0, delim = ',', quote = '"', escape = '"')
"""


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
