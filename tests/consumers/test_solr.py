"""An embedded Solr indexes our add documents and obeys our delete documents."""

import json
import shutil
from pathlib import Path

import pytest
from jvm import run_java
from programs import json_lines, tool
from tables import TEXTS

MARKUP = ["a&b", "&amp;", "<b>bold</b>", "]]>", "<![CDATA[x]]>", "<!-- x -->", "*:*", "7"]
# XML 1.0 has no way to write a control character.
VALUES = [text for text in TEXTS + MARKUP if "\x01" not in text]
BOOKS = [
    {
        "id": value or "empty",
        "title": value,
        "shelf": ["A&B", "C", None][number % 3],
        "tags": [value, "tag", value][: number % 4],
    }
    for number, value in enumerate(VALUES)
]
# These are listed one a line. Some have a near twin that must stay, as "007" has "7".
DELETED_IDS = [
    "007",
    "a&b",
    "<b>bold</b>",
    "]]>",
    "*:*",
    "  padded  ",
    "a\tb",
    "\\N",
    "日本語",
    "🐘",
]

ORIGINAL = {"id": "u", "title": "old", "shelf": "S", "tags": ["a", "b", "c1"], "copies": 5}
UPDATES = [
    {"id": "u", "title": {"set": "<new> & 007"}, "shelf": {"set": None}, "copies": {"inc": -2}},
    {"id": "u", "tags": {"add": ["d", "e"], "remove": "a"}},
    {"id": "u", "tags": {"removeregex": "c.", "add-distinct": ["b", "f"]}},
]
FAMILY = {
    "id": "p",
    "reviews": [{"id": "r1", "title": "A&B", "reply": {"id": "r1a"}}, {"id": "r2"}],
    "title": "after the children",
}


def stored(books):
    """Solr has no field for a null or an empty list."""
    return {
        book["id"]: {name: value for name, value in book.items() if value not in (None, [])}
        for book in books
    }


def update_messages(folder):
    records = json_lines(BOOKS)
    rows = tool("json2tsv", "--header", stdin=records)
    ids = folder / "ids.txt"
    ids.write_bytes("".join(f"{id}\n" for id in [*DELETED_IDS, "never added"]).encode())
    add = ["xmlwrap", "--preset", "solr-add"]
    by_query = ["xmlwrap", "--preset", "solr-delete", "--from", "lines", "--element", "query"]
    job = [
        "--input",
        ids,
        "--map",
        "xmlwrap --from lines --element id",
        "--root",
        "delete",
        "--to",
        "-",
    ]
    return {
        "add JSON": tool(*add, "--from", "json", stdin=records),
        "delete ids by driver": tool("howdah", "xml", *job),
        "delete all": tool(*by_query, stdin=b"*:*\n"),
        "add TSV": tool(*add, "--from", "tsv", "--has-header", "--array", "tags", stdin=rows),
        "delete queries": tool(*by_query, stdin=b'shelf:"A&B"\nid:"&amp;" || id:"1.10"\n'),
        "add again": tool(*add, "--from", "json", stdin=records),
        "delete ids by preset": tool("xmlwrap", "--preset", "solr-delete", "--from", "lines", ids),
        "add more": tool(*add, "--from", "json", stdin=json_lines([ORIGINAL, FAMILY])),
        "update": tool(*add, "--from", "json", stdin=json_lines(UPDATES)),
        "update by rows": tool(
            *add, "--from", "tsv", "--columns", "id,shelf/set,copies/inc", stdin=b"u\tT\t10\n"
        ),
    }


@pytest.fixture(scope="module")
def index_after(tmp_path_factory):
    """The documents by id after each message. Solr is slow to start, so one takes them all."""
    folder = tmp_path_factory.mktemp("solr")
    home = shutil.copytree(Path(__file__).with_name("solr-home"), folder / "home")
    messages = update_messages(folder)
    for name, message in messages.items():
        (folder / name).write_bytes(message)
    result = folder / "result.json"
    run_java("UpdateSolr", "solr", home, result, *(folder / name for name in messages))
    states = zip(messages, json.loads(result.read_bytes()), strict=True)
    return {name: {doc["id"]: doc for doc in state["docs"]} for name, state in states}


@pytest.mark.parametrize("message", ["add JSON", "add TSV", "add again"])
def test_added_values_are_stored_unchanged(index_after, message):
    assert index_after[message] == stored(BOOKS)


@pytest.mark.parametrize("message", ["delete ids by driver", "delete ids by preset"])
def test_exactly_the_listed_ids_are_deleted(index_after, message):
    kept = [book for book in BOOKS if book["id"] not in DELETED_IDS]
    assert len(kept) == len(BOOKS) - len(DELETED_IDS)
    assert index_after[message] == stored(kept)


def test_exactly_the_matches_of_queries_are_deleted(index_after):
    kept = [b for b in BOOKS if b["shelf"] != "A&B" and b["id"] not in ("&amp;", "1.10")]
    assert index_after["delete queries"] == stored(kept)
    assert index_after["delete all"] == {}


def test_atomic_updates_change_only_their_fields(index_after):
    updated = {"id": "u", "title": "<new> & 007", "tags": ["b", "d", "e", "f"], "copies": 3}
    assert index_after["add more"]["u"] == ORIGINAL
    assert index_after["update"]["u"] == updated
    assert index_after["update by rows"]["u"] == updated | {"shelf": "T", "copies": 13}


def test_child_documents_are_found_under_their_parents(index_after):
    index = index_after["add more"]
    assert index["p"] == {"id": "p", "title": "after the children"}
    assert index["r1"] == {"id": "r1", "title": "A&B", "_nest_parent_": "p"}
    assert [index[child]["_nest_parent_"] for child in ["r2", "r1a"]] == ["p", "r1"]
