"""Whatever the records and the options, expat parses what xmlwrap writes, and finds the values."""

import json
import re
from random import Random
from xml.etree import ElementTree

import pytest
from programs import json_lines, tool

PIECES = ["a", "007", " ", "\t", "\n", "\r", "\r\n", "&", "&amp;", "<", ">", "]]>", "]]", '"', "'"]
PIECES += ["\\", "~", "é", "€", "¥", "東京", "①", "🐘", "\x85", "\ufeff", "<![CDATA[", "<!--", "?>"]
ENCODINGS = ["utf-8", "ascii", "iso-8859-1", "windows-1252", "iso-8859-9", "koi8-r", "utf-16"]
ENCODINGS += ["shift_jis", "euc-jp", "euc-kr", "gb18030"]
NAMESPACE = "urn:p"
NIL = {"{http://www.w3.org/2001/XMLSchema-instance}nil": "true"}
# No parser takes these, so each must be rejected.
HOSTILE = [
    *[{"a": "\x07"}, {"a b": 1}, {"q:a": 1}, {"@xmlns:q": "", "q:a": 1}, {"xmlns:a": 1}],
    *[{"@xmlns:q": NAMESPACE, "@q:k": 1, "@p:k": 2}, {"@xmlns:xml": "urn:x"}, {"a//b": 1}],
    *[{"@xmlns": "http://www.w3.org/2000/xmlns/"}, {"#text": "t", "a": 1}, {"a": [[1]]}],
    *[{"raw": xml} for xml in ["</raw><raw>", "<a>", "<q:a/>", "&own;", "<a k='1' k='2'/>", "]]>"]],
]


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(4)))


def full(name):
    return name.replace("p:", f"{{{NAMESPACE}}}")


def shape(element):
    return element.tag, element.attrib, element.text or "", [shape(child) for child in element]


def content(rng, name, depth):
    """An element's JSON, and what a parser should make of it."""
    attributes = {key: text(rng) for key in ["k", "p:k"] if rng.random() < 0.3}
    members = [(f"@{key}", value) for key, value in attributes.items()]
    own, children = "", {}
    if name == "raw":
        inner = ElementTree.Element("i", k=text(rng))
        # ElementTree would write a CR in text as it is.
        own, inner.text = "x\n", text(rng).replace("\r", "")
        members.append(("#text", own + ElementTree.tostring(inner, "unicode")))
        children["#text"] = [shape(inner)]
    elif depth == 0 or rng.random() < 0.4:
        own = text(rng)
        members.append(("#text", own))
    else:
        for key in rng.sample(["a", "b", "p:c", "raw"], rng.randint(1, 3)):
            some = [content(rng, key, depth - 1) for _ in range(rng.randint(1, 3))]
            if rng.random() < 0.2:
                some.insert(rng.randint(0, len(some)), (None, (full(key), NIL, "", [])))
            members.append((key, [value for value, _ in some] if some[1:] else some[0][0]))
            children[key] = [expected for _, expected in some]
    rng.shuffle(members)
    ordered = [child for key, _ in members for child in children.get(key, [])]
    expected = full(name), {full(key): value for key, value in attributes.items()}, own, ordered
    is_bare = [key for key, _ in members] == ["#text"] and rng.random() < 0.7
    return members[0][1] if is_bare else dict(members), expected


def with_slashes(members):
    """The same element, with the members of its objects as names such as a/b/@k."""
    for key, value in members.items():
        if isinstance(value, dict):
            yield from ((f"{key}/{inner}", leaf) for inner, leaf in with_slashes(value))
        else:
            yield key, value


def parse(document):
    """Expat reads no encoding of several bytes but Unicode's, so Python decodes those."""
    declared = re.match(rb'<\?xml version="1.0" encoding="(Shift_JIS|EUC-..|gb18030)"', document)
    return ElementTree.fromstring(document.decode(declared[1].decode()) if declared else document)


@pytest.mark.parametrize("seed", range(150))
def test_every_output_parses_and_has_its_values(seed, tmp_path):
    rng = Random(seed)
    good = [content(rng, "item", 3) for _ in range(rng.randint(1, 12))]
    records = [value for value, _ in good]
    if rng.random() < 0.5:
        records = [dict(with_slashes(it)) if isinstance(it, dict) else it for it in records]
    bad = rng.sample(HOSTILE, 4)
    for record in bad:
        records.insert(rng.randint(0, len(records)), record)

    is_nested, has_head, most = rng.random() < 0.5, rng.random() < 0.5, rng.choice([None, 1, 5])
    (tmp_path / "head").write_text("<p:head k='€'><![CDATA[東\n]]></p:head>")
    rejects = tmp_path / "rejects"
    flags = ["--from", "json", "--element", "item", "--raw", "raw", "--rejects", rejects]
    flags += ["--root", f'feed xmlns:p="{NAMESPACE}" k="é/€"' + "/list" * is_nested]
    flags += ["--output-encoding", rng.choice(ENCODINGS), "--cdata", rng.choice(["a", "c,item"])]
    flags += ["--head", tmp_path / "head"] * has_head
    flags += ["--max-records", str(most), "--into", tmp_path / "out"] if most else []
    written = tool("xmlwrap", *flags, stdin=json_lines(records))
    documents = [file.read_bytes() for file in sorted(tmp_path.glob("out/*"))] or [written]

    found = []
    for root in map(parse, documents):
        assert root.attrib == {"k": "é/€"}
        if has_head:
            assert shape(root[0]) == (full("p:head"), {"k": "€"}, "東\n", [])
        items = list(root[-1]) if is_nested else root[has_head:]
        assert 0 < len(items) <= (most or len(good))
        found += map(shape, items)
    assert found == [expected for _, expected in good]
    rejected = [json.loads(json.loads(line)["record"]) for line in rejects.read_text().splitlines()]
    assert sorted(map(repr, rejected)) == sorted(map(repr, bad))
