import json
import math
import time
import tracemalloc

import pytest

from wfst_asr import Grammar
from wfst_asr.errors import GrammarError

HEAD = "#ABNF 1.0;\nlanguage en; root $a;\n"
OPEN = '<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="en" root="a">'


def abnf(body):
    return f"{HEAD}$a = {body};"


def xml(body, prolog=""):
    return f'{prolog}{OPEN}\n\n<rule id="a">{body}</rule></grammar>'


def cost(grammar, text):
    import pynini

    fst = grammar.fst()
    path = pynini.accep(text, token_type=fst.input_symbols()) @ fst
    return float(pynini.shortestdistance(path, reverse=True)[path.start()])


def test_three_forms_give_the_same_graph_and_meaning():
    forms = [
        """public <a> = [please] (/3/ fly | /1/ go) {verb} to <city> {city} (and <city>)* <GARBAGE>;
           <city> = "New York" | San Jose | LA | <VOID> nowhere;""",
        abnf("[please] (/3/ fly | go) {verb} to $city {city} (and $city)<0-> $GARBAGE")
        + '$city = "New York" | San Jose!es | LA | $VOID nowhere;',
        xml("""<item repeat="0-1">please</item>
            <one-of><item weight="3">fly</item><item>go</item></one-of> <tag>verb</tag>
            to <ruleref uri="#city"/><tag>city</tag>
            <item repeat="0-">and <ruleref uri="#city"/></item><ruleref special="GARBAGE"/></rule>
            <rule id="city"><one-of><item><token>New York</token></item><item>San Jose</item>
            <item>LA</item><item><ruleref special="VOID"/>nowhere</item></one-of>"""),
    ]
    grammars = [Grammar.from_text(form) for form in forms]
    for grammar in grammars:
        ours, first = grammar.acceptor(), grammars[0].acceptor()
        assert (ours.words, grammar.abbreviations) == (first.words, {"la"})
        assert ours.fst.arcs.tolist() == first.fst.arcs.tolist()
        assert ours.fst.offsets.tolist() == first.fst.offsets.tolist()
        match = grammar.parse("go to new york and la now")
        assert match.slots == {"verb": "go", "city": "new york"}
        assert match.logical_parse == (
            '$a["go",{!{verb}!},"to",$city["New York"],{!{city}!},"and",$city["LA"]]'
        )


@pytest.mark.parametrize(
    ("repeat", "chances"),
    [
        ("2-4 /.8/", {2: 0.2, 3: 0.16, 4: 0.64}),
        ("1- /0.25/", {1: 0.75, 3: 0.25**2 * 0.75}),
        ("0- /0.5/", {0: 0.5, 2: 0.125}),
        ("0-1 /1/", {1: 1}),
        ("1-3", {1: 1, 3: 1}),
    ],
)
def test_repeat_probabilities(repeat, chances):
    grammar = Grammar.from_text(abnf(f"go x<{repeat}>"))
    grammar = Grammar.from_json(json.loads(json.dumps(grammar.to_json())))
    for count, chance in chances.items():
        assert cost(grammar, "go" + " x" * count) == pytest.approx(-math.log(chance), abs=1e-4)
    assert bool(grammar.parse("go")) == (0 in chances)


def test_only_the_root_is_active_unless_rules_are_chosen():
    text = abnf("x") + "public $b = y; $c = z;"
    for rule, expected in (None, "x"), ("$b", "y"), (["a", "c"], "xz"):
        assert "".join(filter(Grammar.from_text(text, rule=rule).parse, "xyz")) == expected


def test_dtmf():
    head = "#ABNF 1.0;\nmode dtmf; root $a;"
    grammar = Grammar.from_text(head + "$a = $<builtin:dtmf/digits?length=3> (pound | A);")
    for text in "1 2 3 #", "123#", "1, 2, 3, pound", "123a":
        assert grammar.parse(text).slots == {"digits": "123"}
    assert Grammar.from_json(grammar.to_json()).parse("123#")
    assert grammar.explain("123*").expected == ("#", "a")
    with pytest.raises(GrammarError, match="DTMF grammar"):
        grammar.acceptor()
    with pytest.raises(GrammarError, match="no DTMF key"):
        Grammar.from_text(head + "$a = one;")


@pytest.mark.parametrize(
    ("uri", "text", "value"),
    [
        ("grammar/boolean", "no thanks", False),
        ("digits?minlength=2;maxlength=3", "double four one", "441"),
        ("digits?minlength=2;maxlength=3", "one", None),
        ("grammar/number", "minus two point five", -2.5),
        ("number:1-5", "five", 5),
        ("grammar/currency", "a dollar five", {"amount": 1.05, "currency": "USD"}),
        ("grammar/date", "may first", "--05-01"),
        ("grammar/time", "noon", "12:00"),
        ("dtmf/boolean", "2", False),
        ("dtmf/boolean?y=7;n=9", "7", True),
        ("dtmf/number", "3*05", 3.05),
        ("dtmf/phone", "5550199*12", "5550199x12"),
    ],
)
def test_builtin_uris(uri, text, value):
    mode = "mode dtmf;" * uri.startswith("dtmf")
    referring = Grammar.from_text(f"{HEAD}{mode} $a = $<builtin:{uri}>;")
    for grammar in referring, Grammar.load(f"builtin:{uri}"):
        match = grammar.parse(text)
        assert (match and match.value) == value


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [
        ("Shift_JIS", "shift_jis"),
        ("EUC-JP", "euc_jp"),
        ("UTF-16", "utf-16"),
        ("UTF-16", "utf-16-be"),
        ("UTF-32", "utf-32"),
        ("utf-16", "utf-8"),
        ("UTF-8", "utf-8-sig"),
    ],
)
def test_encodings_and_misleading_names(tmp_path, declared, encoding):
    prolog = f'<?xml version="1.0" encoding="{declared}"?>\n'
    for text in abnf("はい").replace("1.0", f"1.0 {declared}"), xml("はい", prolog):
        (tmp_path / "g.jsgf").write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert Grammar.load(tmp_path / "g.jsgf").parse("はい")


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (abnf("x<3-2>"), 3, "ends before"),
        (abnf("x<a>"), 3, "no repeat"),
        (abnf("x<0-1 /2/>"), 3, "above 1"),
        (abnf("x+"), 3, "write <1->"),
        (abnf("{!{ x }"), 3, "tag is never closed"),
        (abnf("x {$=1}"), 3, "vendor extension"),
        (abnf("x") + "\nmode voice;", 4, "before the first rule"),
        (abnf("$<builtin:digits?confidence=5>"), 3, "vendor extension"),
        (abnf("$<builtin:dtmf/digits>"), 3, "DTMF grammar"),
        (abnf("$<missing.gram>"), 3, "cannot find"),
        (abnf("$<https://grammars.invalid/a.gram>"), 3, "remote address"),
        (abnf("$<//grammars.invalid/a.gram>"), 3, "remote address"),
        (abnf("$<file://grammars.invalid/a.gram>"), 3, "remote address"),
        (abnf("x $a y | z"), 3, "finite-state"),
        (xml("<item>x</rule>"), 3, "not well-formed"),
        (xml("<one-of>x</one-of>"), 3, "cannot hold the text"),
        (xml("<count>x</count>"), 3, "no <count>"),
        (xml('<item repeats="2">x</item>'), 3, "attribute repeats"),
        (xml('<v:subset xmlns:v="urn:v">x</v:subset>'), 3, "vendor extension"),
        (xml("<ruleref/>"), 3, "either a uri"),
        (xml('"x y'), 3, "never closed"),
        (xml("&e;", '<!DOCTYPE grammar [<!ENTITY e "x">]>'), 1, "entity e"),
        (xml("&e;", '<!DOCTYPE grammar [<!ENTITY e SYSTEM "words.dtd">]>'), 1, "entity e"),
        (xml("&e;", '<!DOCTYPE grammar SYSTEM "words.dtd">'), 3, "entity e"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_errors_name_file_and_line(tmp_path, text, line, message):
    (tmp_path / "words.dtd").write_text('<!ENTITY e "x">')
    (path := tmp_path / "bad.gram").write_text(text)
    with pytest.raises(GrammarError, match=message) as caught:
        Grammar.load(path)
    assert (caught.value.path, caught.value.line) == (str(path), line)


def test_references_stay_in_the_allowed_folders(tmp_path):
    (inside := tmp_path / "in").mkdir()
    (outside := tmp_path / "my out.gram").write_text(abnf("x"))
    (inside / "link.gram").symlink_to(outside)
    for uri in "../my out.gram", "%2e%2e/my%20out.gram", outside, outside.as_uri(), "link.gram":
        (inside / "a.gram").write_text(abnf(f"$<{uri}>"))
        with pytest.raises(GrammarError, match="leads out"):
            Grammar.load(inside / "a.gram")
        with pytest.raises(GrammarError, match="needs folders"):
            Grammar.from_text(abnf(f"$<{uri}>"))
        assert Grammar.load(inside / "a.gram", folders=[tmp_path]).parse("x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (abnf("x<1-1000000000>"), "at most 10,000"),
        (abnf("x<" + "9" * 5000 + ">"), "at most 10,000"),
        (abnf("((x<1000>)<1000>)<1000>"), "expands to more"),
        (abnf("(" * 100_000), "100 levels"),
        (abnf("x" + "<0-1>" * 100_000), "100 levels"),
        (xml("<item>" * 100_000), "100 levels"),
        (abnf("$b0") + "".join(f"$b{n} = $b{n + 1}<2>;" for n in range(99)) + "$b99=x;", "expands"),
    ],
    ids=range(7),
)
def test_limits_are_met_quickly_and_in_little_memory(text, message):
    began = time.process_time()
    tracemalloc.start()
    try:
        with pytest.raises(GrammarError, match=message):
            Grammar.from_text(text)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    assert time.process_time() - began < 5
