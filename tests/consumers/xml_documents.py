"""XML documents on which converters tend to disagree."""

import random

SCALARS = [
    *["0", "7", "-7", "+7", "007", "-007", "00", "-0", "-00", "-0.0", "0.0", "1.10", "100", "1.0"],
    *["1e5", "1E+5", "1.50e-3", "1e0", "0e0", "-0e5", "1e", "e5", "1e400", "1e-400", "1e99999"],
    *["1.", "-1.", ".5", "-.5", "-.", "-", "00.5", "01.5", "-01.5", "01e2", "1.2.3", "1,000"],
    *["1.5f", "1.5D", "1f", "1e2f", "0.1234567890123456789f", "1e400d", "-0.0f", "1e-400f"],
    *["0x1F", "0x1.8", "1_000", "1 2", "2024-05-31", "1.5 f", "--1", "-+1", "- 1.5"],
    *["2147483648", "9223372036854775808", "1" + "0" * 40, "0." + "123456789" * 5],
    *["NaN", "Infinity", "-Infinity", "true", "TRUE", "False", "null", "NULL", "nil", "truely"],
    *[" 7 ", "7 ", " true ", " 1.5", "1.5 ", "1.10 ", "0.1234567890123456789 ", " ", ""],
]
TEXTS = [
    *["word", "two  words", " padded ", "Привет", "🐘", "back\\slash", "it's", "a > b", "a/b=c"],
    *["&amp;", "&lt;b&gt;", "&quot;", "&apos;", "&amp;amp;", "&#65;", "&#x1F418;", "a &amp; b"],
    *["\xa0", "\xa0a\xa0", "\u2003", "\u2003a\u2003", "\u3000a", "\x85a\x85", "\u2028"],
]
CONTENT_ONLY = ["\n  ", "\t", "a\nb", '"quoted"', "<!-- note -->", "<?target data?>"]
CDATA = [f"<![CDATA[{text}]]>" for text in ["", " ", "7", "true", " <a>&amp; ", "]]", "a]b"]]
NAMES = ["a", "b", "c", "content", "x:a", "Ünï", "a.b-c"]

STRUCTURES = [
    "<r/>",
    "<r></r>",
    "<r> </r>",
    '<r a=""/>',
    "<r a='1' b=\"'\">text</r>",
    '<r a="1"><a>2</a><a/></r>',
    "<r><a>1</a><b>2</b><a>3</a><a><a>4</a></a></r>",
    "<r>\n  <a>1</a>\n  <b/>\n</r>",
    "<r>one <i>two</i> three <i>four</i></r>",
    "<r><a>one<b/>two</a><a>three<b/>four</a></r>",
    "<r>one<!-- note -->two</r>",
    "<r>one <?target data?> two</r>",
    "<r>1<![CDATA[2]]>3</r>",
    "<r><a>1<![CDATA[2]]></a><a>3</a></r>",
    "<r><a>1</a><a>2<![CDATA[3]]></a></r>",
    "<r><![CDATA[a]]><![CDATA[b]]></r>",
    "<r><content>1</content></r>",
    "<r><content/></r>",
    "<r><content>1</content><content>2</content></r>",
    "<r>text<content><a/></content></r>",
    '<r content="1"/>',
    '<r content="1">2</r>',
    '<r a="1" content="2">3<content>4</content></r>',
    '<r xmlns="urn:r" xmlns:x="urn:x" x:a="1" xml:space="preserve"><x:a> 2 </x:a></r>',
    '<r xmlns:xsi="urn:xsi"><a xsi:nil="true"/><b xsi:type="string">1</b></r>',
    '<?xml version="1.0"?><!-- before --><!DOCTYPE r><r>1</r><!-- after -->',
    "<r>&#32;a&#32;</r>",
    "<r>&#32;</r>",
    '<r a="a&#10;b&#9;c">a&#13;&#10;b</r>',
]

# Each document, with our value for its root and then org.json's.
ORG_JSON_DIFFERENCES = {
    # XML requires a parser to normalise line ends, and the white space in an attribute.
    "<r>a\r\nb\rc</r>": ("a\nb\nc", "a\r\nb\rc"),
    '<r a="a\nb\tc"/>': ({"a": "a b c"}, {"a": "a\nb\tc"}),
    # XML gives two spellings one meaning. We follow org.json's result for the usual spelling.
    '<r content="a"></r>': ({"content": "a"}, "a"),
    "<r>&#x2003;a</r>": ("a", "\u2003a"),
    # Java's parsers take these for numbers and booleans by accident.
    "<r>1٧</r>": ("1٧", 17),
    "<r>0x1.8p1</r>": ("0x1.8p1", 3),
    "<r>falſe</r>": ("falſe", False),
}


def scalar_documents():
    return [f'<r a="{text}"><b>{text}</b></r>' for text in SCALARS + TEXTS]


def random_element(chance, depth):
    name = chance.choice(NAMES)
    attributes = chance.sample(NAMES, chance.choice([0, 0, 0, 1, 1, 3]))
    tag = name + "".join(f' {key}="{chance.choice(SCALARS + TEXTS)}"' for key in attributes)
    # A lone `content` attribute before an end tag is among ORG_JSON_DIFFERENCES.
    if chance.random() < 0.15 or attributes == ["content"]:
        return f"<{tag}/>"
    content = [
        random_element(chance, depth - 1)
        if depth and chance.random() < 0.5
        else chance.choice(chance.choice([SCALARS, TEXTS, CONTENT_ONLY, CDATA]))
        for _ in range(chance.choice([0, 1, 1, 2, 3, 6]))
    ]
    return f"<{tag}>{''.join(content)}</{name}>"


def random_documents():
    chance = random.Random(1)
    return [random_element(chance, depth=3) for _ in range(3000)]


DOCUMENTS = {"structures": STRUCTURES, "scalars": scalar_documents(), "random": random_documents()}
