"""Files that PocketSphinx and OpenFst wrote themselves."""

import math

import pynini
import pytest
import pywrapfst

from wfst_asr import Grammar
from wfst_asr.errors import GrammarError

JSGF = "#JSGF V1.0; grammar g; public <a> = go (/3/ left | /1/ right) [now please];"
SENTENCES = ["go left", "go right", "go left now please", "go right now please"]


def test_an_fsg_from_pocketsphinx(tmp_path):
    from pocketsphinx import Jsgf, LogMath

    (tmp_path / "g.gram").write_text(JSGF)
    jsgf = Jsgf(str(tmp_path / "g.gram"))
    jsgf.build_fsg(jsgf.get_rule("g.a"), LogMath(), 1.0).writefile(str(tmp_path / "g"))
    assert list(Grammar.load(tmp_path / "g").sentences()) == SENTENCES


def test_short_keywords_comments_and_fillers():
    text = (
        "# note\r\nFSG_BEGIN\nN 3\nS 2\nF 0\nT 2 1 0.25 READ(2)\nT 1 1 .1 <sil>\nT 1 0 1\nFSG_END"
    )
    grammar = Grammar.from_text(text)
    assert list(grammar.sentences()) == ["read"]
    costs = sorted(grammar.acceptor().fst.arcs["cost"])
    assert costs[-2:] == pytest.approx([-math.log(0.25), -math.log(0.1)])


@pytest.mark.parametrize(
    "form", ["vector", "const", "log", "text", "acceptor", "bare", "bare text", "named table"]
)
def test_openfst_files(tmp_path, form):
    fst, path, options = Grammar.from_text(JSGF).fst().rmepsilon(), tmp_path / "g.fst", {}
    original = fst.copy()
    if form in ("bare", "bare text", "named table"):
        table = tmp_path / ("table" if form == "named table" else "words.txt")
        fst.input_symbols().write_text(table)
        fst.set_input_symbols(None).set_output_symbols(None)
        options = {"symbols": table} if form == "named table" else {}
    if form in ("text", "acceptor", "bare text"):
        path.write_text(fst.print(acceptor=form == "acceptor"))
    elif form == "log":
        pynini.arcmap(fst, map_type="to_log").write(path)
    else:
        pywrapfst.convert(fst, "const" if form == "const" else "vector").write(path)
    grammar = Grammar.load(path, **options)
    assert list(grammar.sentences()) == SENTENCES
    ours = grammar.fst().rmepsilon().relabel_tables(new_isymbols=original.input_symbols())
    assert pynini.equivalent(ours.project("input"), original)


def test_strings_and_kaldi_back_off(tmp_path):
    pynini.union("yes please", "no").write(tmp_path / "g.fst")
    assert list(Grammar.load(tmp_path / "g.fst").sentences()) == ["no", "yes please"]
    assert list(Grammar.from_text("0 1 #0 <eps> 1.5\n1 2 a a\n2").sentences()) == ["a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("FSG_BEGIN\nN 2\nS 0\nF 1\nT 0 2 1 a\nFSG_END", "line 5: there is no state 2"),
        ("FSG_BEGIN\nN 2\nS 0\nF 1\nT 0 1 7 a\nFSG_END", "no probability"),
        ("FSG_BEGIN\nN 2\nS 0\nF 1\nT 0 1 1 a", "cut short"),
        ("0 1 a b\n1", "transducer"),
        ("0 1 5 5\n1", "symbol table"),
        ("0 1 a a nan\n1", "expected a number"),
    ],
)
def test_errors(text, message):
    with pytest.raises(GrammarError, match=message):
        Grammar.from_text(text)
