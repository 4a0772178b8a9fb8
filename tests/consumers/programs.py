"""Runs our tools and other people's programs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest


def require(program, package, search_path=None):
    found = shutil.which(program, path=search_path)
    if not found:
        pytest.skip(f"{program} not found; apt install {package}")
    return found


def run(*command, stdin=b"", **options):
    """Returns stdout as bytes, since Python's text mode would turn each CR into an LF."""
    done = subprocess.run(
        command, check=False, input=stdin, capture_output=True, timeout=900, **options
    )
    if done.returncode != 0:
        said = (done.stdout[-2000:] + done.stderr[-6000:]).decode(errors="replace")
        pytest.fail(f"{command[0]} exited with {done.returncode}:\n{said}", pytrace=False)
    return done.stdout


def tool(name, *arguments, stdin=b""):
    return run(Path(os.environ["HOWDAH_BIN"], name), *arguments, stdin=stdin)


def json_lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()
