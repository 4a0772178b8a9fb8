"""Rows come back unchanged through PostgreSQL's COPY."""

import json
import os
import shutil
import tempfile
from glob import glob
from pathlib import Path

import pytest
from programs import require, run
from tables import TABLES, WRITERS, column_names


@pytest.fixture(scope="module")
def server():
    """The folder of a server with only a private socket, and the psql that reaches it."""
    # Debian keeps the server's programs off PATH.
    places = os.pathsep.join([os.environ["PATH"], *glob("/usr/lib/postgresql/*/bin")])
    programs = Path(require("initdb", "postgresql", places)).resolve().parent
    # pytest's folders are closed to other users, and can be too long for a socket's name.
    with tempfile.TemporaryDirectory(prefix="howdah-pg.") as folder:
        options = {"cwd": folder, "env": {"LC_ALL": "C"}}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        cluster = ["--username=howdah", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        run(programs / "initdb", "--pgdata=data", *cluster, **options)
        pg_ctl = [programs / "pg_ctl", "--pgdata=data", "--log=server.log", "--wait"]
        run(*pg_ctl, "start", "-o", f"-c listen_addresses='' -k '{folder}'", **options)
        try:
            address = f"host='{folder}' user=howdah dbname=postgres client_encoding=UTF8"
            psql = [programs / "psql", "--no-psqlrc", "-qAt", "-vON_ERROR_STOP=1", address]
            yield Path(folder), psql
        finally:
            run(*pg_ctl, "stop", "--mode=immediate", **options)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(("dialect", "copy_format"), [("tsv", "text"), ("csv", "csv")])
@pytest.mark.parametrize("table", TABLES)
def test_copy_reads_the_rows_unchanged(server, table, dialect, copy_format, write, tmp_path):
    folder, psql = server
    rows = TABLES[table]
    # The server reads the file itself: psql stops at a line `\.` even between CSV's quotes.
    file = folder / "rows"
    shutil.copyfile(write(rows, dialect, tmp_path), file)
    file.chmod(0o644)
    names = column_names(rows)
    columns = ", ".join(names)
    statements = [
        f"CREATE TEMP TABLE t (position serial, {', '.join(f'{name} text' for name in names)})",
        f"COPY t ({columns}) FROM '{file}' (FORMAT {copy_format})",
        f"SELECT json_agg(json_build_array({columns}) ORDER BY position) FROM t",
    ]
    commands = [f"--command={statement}" for statement in statements]
    answer = run(*psql, *commands, env={})
    assert [tuple(row) for row in json.loads(answer)] == rows
