"""Sitemaps keep to the protocol's limits, and libxml2 finds them valid against its schemas."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from programs import json_lines, require, run, tool

SITE = "https://example.com/"
NAMESPACE = "{http://www.sitemaps.org/schemas/sitemap/0.9}"
MAX_BYTES = 52_428_800
ENCODED_PATHS = {
    "plain": "plain",
    "café/日本": "caf%C3%A9/%E6%97%A5%E6%9C%AC",
    "two words": "two%20words",
    "find?a=1&b='2'": "find?a=1&b='2'",
    "100%/%zz/%20": "100%25/%25zz/%20",
    "list[0]{a}<b>": "list%5B0%5D%7Ba%7D%3Cb%3E",
    "page#one#two": "page#one%23two",
}
ODD_VALUES = {
    "loc": [
        *["", "/relative/page.html", "example.com/page", "ftp://example.com/", "http://a.b"],
        *["http:///no/host", "HTTP://EXAMPLE.COM", "https://bücher.example/", "http://a b.example"],
        *["http://example.com:/", "http://example.com:8080", "http://example.com:99999/"],
        *["http://[2001:db8::1]/", "http://[2001:db8::1]:81/a", "http://[2001:db8/", f" {SITE} "],
        *["http://me@example.com/", "http://example.com?a", "http://example.com#a"],
        *[SITE + tail for tail in ["%", "%4", "%%41", "%é", "#[#]", "?[]", "\ufffe", "é" * 400]],
        *[SITE + "a" * (length - len(SITE)) for length in (2047, 2048, 2049)],
        *[f"{SITE}a{chr(code)}b?{chr(code)}#{chr(code)}c" for code in range(128)],
    ],
    "lastmod": [
        *["2024", "2024-05", "2024-5-1", "20240531", "2024-02-29", "2023-02-29", "1900-02-29"],
        *["2024-04-31", "2024-13-01", "2024-00-10", "2024-01-00", "0000-01-01", "12024-01-01"],
        *["-2024-01-01", "2024-05-31Z", "2024-05-31+02:00", "yesterday", "２０２４-05-31", 1717],
        *[
            f"2024-05-31{separator}{time}{zone}"
            for separator in "Tt "
            for time in [
                *["", "12", "12:30", "12:30.5", "12:60", "24:00:00", "24:00:01", "25:00:00"],
                *["23:59:60", "23:59:61", "12:30:45", "12:30:45.", "12:30:45.123", "12:30:45,1"],
                "23:59:59." + "9" * 20,
            ]
            for zone in ["", "Z", "z", " UTC", "+02", "+0200", "-14:00", "+14:01", "+02:60"]
        ],
    ],
    "changefreq": ["daily", "DAILY", " never ", "fortnightly", "", 7, True, ["daily", "never"]],
    "priority": [
        *["0", "1", "1.0", "1.", ".5", ".", "+0.5", "-0", "-0.1", "1.01", "00.5", "0,5", "50%"],
        *["5e-1", "NaN", " 0.5 ", "\f0.5", "0." + "3" * 18, "0." + "3" * 40, "0" * 40 + ".5"],
        *[0.5, 1e-7, 2, True, None, {"a": 1}],
    ],
}


def write_sitemaps(records, folder, *flags):
    place = ["--base-url", SITE + "maps", "--into", folder]
    source = json_lines(records)
    tool("xmlwrap", "--preset", "sitemap", "--from", "json", *place, *flags, stdin=source)
    return folder


def sitemaps(folder):
    return sorted(folder.glob("sitemap-[0-9]*.xml"))


def entries(file):
    root = ElementTree.parse(file).getroot()
    return [{field.tag.removeprefix(NAMESPACE): field.text for field in entry} for entry in root]


def many_urls(paths):
    return [
        {
            "priority": f"0.{number % 10}",
            "changefreq": ["daily", "never"][number % 2],
            "lastmod": ["2024-02-29", "2024-05-31T12:00:00Z", "2024-05-31T12:00:00+05:30"][
                number % 3
            ],
            "loc": f"{SITE}{number}/{paths[number % len(paths)]}",
        }
        for number in range(120_001)
    ]


def long_urls():
    # An ampersand takes five bytes in the file, and the limit counts those.
    return [{"loc": f"{SITE}{number:05}?{'a=1&' * 500}"} for number in range(14_000)]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return write_sitemaps(many_urls(list(ENCODED_PATHS)), tmp_path_factory.mktemp("many"))


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    return write_sitemaps(long_urls(), tmp_path_factory.mktemp("long"))


def assert_valid(folder):
    schemas = os.environ.get("SITEMAP_SCHEMAS")
    if not schemas:
        pytest.skip("SITEMAP_SCHEMAS does not name a folder with sitemap.xsd and siteindex.xsd")
    validate = [require("xmllint", "libxml2-utils"), "--noout", "--nonet", "--schema"]
    run(*validate, Path(schemas, "sitemap.xsd"), *sitemaps(folder))
    run(*validate, Path(schemas, "siteindex.xsd"), folder / "sitemap-index.xml")


def test_120001_urls_fill_three_sitemaps(many):
    files = [entries(file) for file in sitemaps(many)]
    assert [len(urls) for urls in files] == [50_000, 50_000, 20_001]
    assert [url for urls in files for url in urls] == many_urls(list(ENCODED_PATHS.values()))


def test_the_index_lists_every_sitemap(many):
    listed = [{"loc": f"{SITE}maps/{file.name}"} for file in sitemaps(many)]
    assert entries(many / "sitemap-index.xml") == listed
    assert len(list(many.iterdir())) == 4


def test_long_urls_roll_over_at_the_byte_limit(long):
    first, second = sitemaps(long)
    entry_bytes = len(second.read_bytes().splitlines(keepends=True)[-2])
    assert MAX_BYTES - entry_bytes < first.stat().st_size <= MAX_BYTES
    assert entries(first) + entries(second) == long_urls()


@pytest.mark.parametrize("site", ["many", "long"])
def test_rolled_over_sitemaps_are_valid(site, request):
    assert_valid(request.getfixturevalue(site))


@pytest.mark.parametrize("field", ODD_VALUES)
def test_odd_values_are_rejected_or_written_valid(field, tmp_path):
    records = [{"loc": SITE, field: value} for value in ODD_VALUES[field]]
    rejects = tmp_path / "rejects.jsonl"
    folder = write_sitemaps(records, tmp_path / "maps", "--skip-bad", "--rejects", rejects)
    (sitemap,) = sitemaps(folder)
    written, rejected = len(entries(sitemap)), len(rejects.read_bytes().splitlines())
    assert written > 0 and rejected > 0
    assert written + rejected == len(records)
    assert_valid(folder)
