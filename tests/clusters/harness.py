"""What the tests of each kind of cluster share."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

from programs import run

PROJECT = Path(__file__).parents[2]


def hadoop_home(version="3.4.2"):
    return run(PROJECT / "scripts/get-hadoop", version).decode().strip()


def write_settings(file, settings, final=()):
    def entry(name, value):
        mark = "<final>true</final>" * (name in final)
        return (
            f"<property><name>{name}</name><value>{escape(str(value))}</value>{mark}</property>\n"
        )

    file.write_text(
        f"<configuration>\n{''.join(map(entry, settings, settings.values()))}</configuration>"
    )


class Client:
    """A machine with a Hadoop client, and a configuration of its own."""

    def __init__(self, folder, settings, version="3.4.2", final=(), **variables):
        self.home, self.folder = Path(hadoop_home(version)), folder
        conf = folder / "conf"
        run("cp", "-rT", self.home / "etc/hadoop", conf)
        settings = {"hadoop.tmp.dir": folder / "tmp"} | settings
        # Each program reads only some of these, and the later ones override the defaults between.
        for site in ["core", "hdfs", "yarn", "mapred"]:
            write_settings(conf / f"{site}-site.xml", settings, final)
        path = f"{os.environ['HOWDAH_BIN']}:{self.home}/bin:{os.environ['PATH']}"
        own = {"HADOOP_HOME": self.home, "HADOOP_CONF_DIR": conf, "PATH": path} | variables
        self.environment = os.environ | {name: str(value) for name, value in own.items()}

    def run(self, *command, stdin=b""):
        return run(*command, stdin=stdin, env=self.environment, cwd=self.folder).decode()

    def attempt(self, *command):
        return subprocess.run(
            command,
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )

    def fs(self, *arguments, stdin=b""):
        return self.run("hadoop", "fs", *arguments, stdin=stdin)

    @contextmanager
    def serving(self, name, port, *command):
        log = self.folder / f"{name}.log"
        with log.open("wb") as file:
            server = subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=file, stderr=file
            )
        try:
            await_true(lambda: server.poll() is not None or is_listening(port), name)
            assert server.poll() is None, log.read_text()[-4000:]
            yield
        finally:
            server.kill()
            server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def await_true(test, what):
    deadline = time.monotonic() + 120
    while not test():
        assert time.monotonic() < deadline, f"{what} was not ready in time"
        time.sleep(0.3)


def books(numbers):
    """A document in which each 500th record is bad, and the rows of the others."""

    def book(n):
        return f'  <book id="{n:06}">\n    <by>{"A & B" if n % 500 == 0 else f"é{n % 7}"}</by>\n  </book>\n'

    rows = [f"{n:06}\té{n % 7}" for n in numbers if n % 500]
    return f"<shelf>\n{''.join(map(book, numbers))}</shelf>\n".encode(), rows


BOOK_ROWS = ["--map", "xml2json --record book | json2tsv -f id=book.@id,by=book.by", "--skip-bad"]


def check_folder(client, folder, rows, rejects, least_parts):
    assert sorted(client.fs("-cat", f"{folder}/part-*").splitlines()) == sorted(rows)
    assert len(client.fs("-cat", f"{folder}/_rejects.jsonl").splitlines()) == rejects
    parts = json.loads(client.fs("-cat", f"{folder}/_manifest.json"))["parts"]
    assert len(parts) >= least_parts
    assert sum(part["rows"] for part in parts) == len(rows)
