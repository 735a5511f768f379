import json
import math

import pytest

from wfst_asr import Grammar
from wfst_asr.errors import FileError, GrammarError


def rule(body, rest=""):
    return Grammar.from_jsgf(f"#JSGF V1.0;\ngrammar g;\npublic <a> = {body};\n{rest}")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


@pytest.mark.parametrize(
    ("body", "yes", "no"),
    [
        ("x y | z", ["x y", "z"], ["x z"]),
        ("x y*", ["x", "x y y"], ["x y x y"]),
        ("x+ | y", ["x x", "y"], ["x y", ""]),
        ("x <VOID> | y", ["y"], ["x"]),
        ("([x] | <NULL> {t})* y", ["y", "x x y"], ["x"]),
        ('"New  York" "a\\"b" "c\\\\d" "+"', ['new york a"b c\\d +'], ["new york"]),
        ("x /* | y */ // | z\n and/or", ["x and/or"], ["y", "z"]),
        ("public grammar import", ["public grammar import"], ["public"]),
        ("/ 3.14e3 / x | /8f/y | /.5/ z | /0/ w", ["x", "y", "z"], ["w"]),
        ("x <a> | <g.a> | y", ["x x y"], ["x"]),
    ],
)
def test_expansions(body, yes, no):
    grammar = rule(body)
    assert [text for text in yes + no if grammar.parse(text)] == yes


def test_rule_names_may_hold_punctuation():
    name = "<$1+2-:;,=|/\\()[]@#%!^&~é>"
    assert rule(name, f"{name} = x;").parse("x")


def test_weights_become_costs():
    acceptor = rule("/3/ x | /1/ y | /0/ z | /4/ w <VOID>").acceptor()
    costs = {acceptor.words[label]: cost for label, _, cost, _ in acceptor.fst.arcs.tolist()}
    assert costs == pytest.approx({"<eps>": 0, "x": -math.log(3 / 8), "y": -math.log(1 / 8)})
    assert acceptor.words == ("<eps>", "x", "y")


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("public <a> = x\n<b> = y;", 2, "lacks its ';'"),
        ("public <a> =\nx", 2, "expected ';'"),
        ("public <a> = (x\n| y;", 2, r"expected '\)'"),
        ("public <a> = x |\n| y;", 2, "use <NULL>"),
        ("public <a> = [];", 1, "expected a word"),
        ("public <a> = {t} x;", 1, "expected a word"),
        ("\npublik <a> = x;", 2, "expected a rule"),
        ("\npublic <a> x;", 2, "expected '='"),
        ("public <a> = x\n/2/ y;", 2, "misplaced"),
        ("public <a> = x/2/ | y;", 1, "misplaced"),
        ("public <a> = /-1/ x | /2/ y;", 1, "not a weight"),
        ("public <a> = /1e999/ x | /2/ y;", 1, "not a weight"),
        ("public <a> = /0/ x | /0/ y;", 1, "above zero"),
        ('\npublic <a> = "x;', 2, "quoted token is never closed"),
        ("\npublic <a> = x {t;", 2, "tag is never closed"),
        ("\n/* public <a> = x;", 2, "comment is never closed"),
        ("public <a> = <b>;\n<b> = <c>;", 2, "<c> is not defined"),
        ("public <a> = /1/ x |\n/0/ <c>;", 2, "<c> is not defined"),
        ("public <a> = <Color>;\n<color> = red;", 1, "did you mean <color>"),
        ("public <a> = x;\n<a> = y;", 2, "already defined on line 1"),
        ("public <a> = x;\n<NULL> = y;", 2, "special rule"),
        ("public <a> = x |\nx <a> y;", 2, "right recursion"),
        ("public <a> = x <b>;\n<b> = y <a> z | w;", 2, "itself through <a>"),
        ("public <a> = x\n<a>*;", 2, "right recursion"),
        ("public <a> = x\n{n=@nothing};", 2, "no converter @nothing"),
        ('public <a> =\n"<EPS>";', 2, "reserved"),
        ("// note\n#ABNF 1.0;", 2, "first thing"),
        ("$a = x;", 1, "#ABNF 1.0"),
        ("\nimport <missing.*>;\npublic <a> = <b>;", 2, "cannot find the grammar missing"),
        ("\nimport <time.hour>;", 2, "private"),
        ("<a> = x;", None, "no public rule"),
        ("", None, "no public rule"),
        ("\npublic <a> = x <a>;", 2, "matches no sentence"),
        ("\npublic <a> = " + "[" * 5000 + "x" + "]" * 5000 + ";", 2, "100 levels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_name_file_and_line(tmp_path, text, line, message):
    path = write(tmp_path, {"bad.gram": text})
    with pytest.raises(GrammarError, match=message) as caught:
        Grammar.load(path).acceptor()
    assert (caught.value.path, caught.value.line) == (str(path), line)


def test_exponential_growth_is_refused_but_shared_endings_are_not():
    doubling = "".join(f"<r{n}> = <r{n + 1}> <r{n + 1}>;" for n in range(200))
    with pytest.raises(GrammarError, match="expands to more than"):
        rule("<r0>", doubling + "<r200> = x;")
    forking = "".join(f"<r{n}> = x <r{n + 1}> | y <r{n + 1}>;" for n in range(1500))
    assert rule("<r0>", forking + "<r1500> = z;").parse("x y " * 750 + "z")


def test_the_deepest_nesting_can_be_saved():
    grammar = rule("[" * 99 + "x" + "]" * 99)
    assert Grammar.from_json(json.loads(json.dumps(grammar.to_json()))).parse("x")


def test_public_rules_are_active_unless_one_is_chosen():
    text = "grammar g; public <a> = x; public <b> = y; <c> = z;"
    for chosen, expected in (None, "xy"), ("b", "y"), ("<g.a>", "x"):
        grammar = Grammar.from_jsgf(text, rule=chosen)
        assert "".join(filter(grammar.parse, "xyz")) == expected
    with pytest.raises(GrammarError, match="<a>, <b>"):
        Grammar.from_jsgf(text, rule="d")


@pytest.mark.parametrize(
    ("header", "encoding", "newline"),
    [
        ("#JSGF V1.0;", "utf-8-sig", "\r\n"),
        ("#JSGF V1.0 ISO8859-1 fr;", "latin-1", "\r"),
        ("#JSGF V1.0 ISO8859-1;", "utf-8-sig", "\n"),
        ("#JSGF V1.0 UTF-16;", "utf-16", "\r\n"),
        ("#jsgf v1.0 fr-FR;", "utf-8", "\n"),
    ],
)
def test_encodings(tmp_path, header, encoding, newline):
    path = tmp_path / "g.gram"
    path.write_bytes(newline.join([header, "// note", "public <a> = Café;"]).encode(encoding))
    assert Grammar.load(path).acceptor().words == ("<eps>", "café")


def test_unreadable_files(tmp_path):
    path = tmp_path / "g.gram"
    with pytest.raises(FileError, match="pin, spelling, time"):
        Grammar.load(path)
    path.write_bytes(b"#JSGF V1.0;\npublic <a> = caf\xe9;")
    with pytest.raises(GrammarError, match=r"g.gram:2: this is not UTF-8"):
        Grammar.load(path)
    path.write_bytes(b"#JSGF V1.0 base64;")
    with pytest.raises(GrammarError, match="unknown encoding"):
        Grammar.load(path)


LIBRARY = {
    "com/acme/pants.gram": "grammar com.acme.pants; public <color> = <own>; <own> = khaki;",
    "com.acme.shirts.gram": "grammar com.acme.shirts; public <color> = white; public <size> = big;",
}
BOTH = "import <com.acme.pants.color>; import <com.acme.shirts.*>;"


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (BOTH + "public <a> = <size> <pants.color> <com.acme.shirts.color>;", "big khaki white"),
        (BOTH + "public <a> = <color> <pants.color>; <color> = red; <own> = x;", "red khaki"),
        ("public <a> = <com.acme.pants.color>;", "khaki"),
    ],
)
def test_imports(tmp_path, text, sentence):
    grammar = Grammar.load(write(tmp_path, {"main.gram": text, **LIBRARY}))
    assert grammar.parse(sentence)
    assert set(grammar.acceptor().words[1:]) == set(sentence.split())


def test_ambiguous_import(tmp_path):
    with pytest.raises(GrammarError, match="ambiguous"):
        Grammar.load(write(tmp_path, {"main.gram": BOTH + "public <a> = <color>;", **LIBRARY}))


def test_files_may_import_each_other(tmp_path):
    files = {"a.gram": "import <b.*>; public <a> = x [<b>];", "b.jsgf": "public <b> = y <a.a>;"}
    assert Grammar.load(write(tmp_path, files)).parse("x y x y x")


def test_an_error_in_an_import_names_that_file(tmp_path):
    files = {"a.gram": "import <b.*>; public <a> = <b>;", "b.gram": "\npublic <b> = <c>;"}
    with pytest.raises(GrammarError, match=r"b\.gram:2: <c> is not defined"):
        Grammar.load(write(tmp_path, files))


@pytest.mark.parametrize("name", ["../outside", "..outside", "/outside", "link"])
def test_imports_stay_in_the_folder(tmp_path, name):
    files = {"in/a.gram": f"import <{name}.b>; public <a> = <b>;", "outside.gram": "public <b>=x;"}
    path = write(tmp_path, files)
    (tmp_path / "in/link.gram").symlink_to(tmp_path / "outside.gram")
    with pytest.raises(GrammarError, match="folder"):
        Grammar.load(path)


def test_grammars_of_other_tools(data):
    paths = [
        path
        for path in sorted((data / "formats").rglob("*"))
        if path.suffix in (".gram", ".jsgf") and not {"w3c-srgs-ir", "lumenvox"} & set(path.parts)
    ]
    assert len(paths) == 12
    for path in paths:
        if path.name == "Ideas.gram":
            with pytest.raises(GrammarError, match="right recursion"):
                Grammar.load(path)
        else:
            assert len(Grammar.load(path).acceptor().words) > 1
    regression = Grammar.load(data / "formats/pocketsphinx/test/regression/test.gram")
    assert regression.parse("stop and start and stop")
    assert regression.parse("could you go go thanks")
    assert not regression.parse("go stop")


def test_coffee_orders_give_their_labels(data):
    grammar = Grammar.load(data / "coffee/coffee.gram")
    for label in json.loads((data / "coffee/slots.json").read_text()).values():
        drink = [label.get(slot, "") for slot in ("roast", "numberOfShots", "size", "coffeeDrink")]
        extras = " and ".join(label[slot] for slot in label if slot.endswith("Amount"))
        order = f"Can I get a {' '.join(drink)}{', with ' * bool(extras)}{extras}?"
        assert grammar.parse(order).slots == {slot: text.strip() for slot, text in label.items()}
