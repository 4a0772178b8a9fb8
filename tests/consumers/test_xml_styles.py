"""Each `xml2json --style` gives what the library of that name gives."""

import json
from decimal import Decimal

import pytest
import xmltodict
from jvm import run_java
from programs import tool
from xml_documents import DOCUMENTS, ORG_JSON_DIFFERENCES


def exact_number(text):
    # The tuple keeps 1 from equalling true, and the sign keeps -0 from equalling 0.
    return (Decimal(text), text.startswith("-"))


def parse_exactly(text):
    return json.loads(text, parse_int=exact_number, parse_float=exact_number)


def parse_in_order(text):
    return json.loads(text, object_pairs_hook=tuple)


def xml2json(style, documents):
    return tool("xml2json", "--style", style, stdin="\n".join(documents).encode()).splitlines()


def org_json(documents):
    source = json.dumps(documents).encode()
    return parse_exactly(run_java("ConvertWithOrgJson", "org-json", stdin=source))


def differences(documents, ours, theirs):
    found = [case for case in zip(documents, ours, theirs, strict=True) if case[1] != case[2]]
    return sorted(found, key=lambda case: len(case[0]))


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_xmltodict_style_matches_in_values_and_key_order(kind):
    documents = DOCUMENTS[kind] + list(ORG_JSON_DIFFERENCES)
    ours = map(parse_in_order, xml2json("xmltodict", documents))
    theirs = [parse_in_order(json.dumps(xmltodict.parse(document))) for document in documents]
    assert differences(documents, ours, theirs) == []


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_org_json_style_matches_in_values(kind):
    documents = DOCUMENTS[kind]
    ours = map(parse_exactly, xml2json("org-json", documents))
    assert differences(documents, ours, org_json(documents)) == []


def test_org_json_style_differs_as_listed():
    documents = list(ORG_JSON_DIFFERENCES)
    ours = map(parse_exactly, xml2json("org-json", documents))
    found = [[our["r"], their["r"]] for our, their in zip(ours, org_json(documents), strict=True)]
    assert found == parse_exactly(json.dumps(list(ORG_JSON_DIFFERENCES.values())))
