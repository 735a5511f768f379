"""Grammars from lists, FSTs and saved data."""

import copy
import json
import random

import pytest

from wfst_asr import Grammar
from wfst_asr.errors import GrammarError, UsageError

CALL = "public <a> = (call ([my] <contacts>) {who} [now]) {all};"


@pytest.fixture
def pynini():
    return pytest.importorskip("pynini")


def test_phrases():
    grammar = Grammar.from_phrases(["What time is it?", "Yes, the TV"])
    assert set(grammar.acceptor().words[1:]) == {"what", "time", "is", "it", "yes", "the", "tv"}
    assert grammar.parse("what time is it").value == "what time is it"
    assert grammar.abbreviations == {"tv"}
    assert Grammar.from_phrases(["At 7:30 p.m., Dr. Who"]).parse("at 7:30 p.m. dr who")
    answers = Grammar.from_phrases({"yes": True, "no": False, "pass": None})
    assert [answers.parse(text).value for text in ("yes", "no", "pass")] == [True, False, None]


@pytest.mark.parametrize("phrases", ["yes", [1], None, ["yes", " ?"], ["<eps>"], []])
def test_bad_phrases(phrases):
    with pytest.raises((GrammarError, UsageError)):
        Grammar.from_phrases(phrases).acceptor()


def test_fill_makes_a_new_grammar():
    empty = Grammar.from_jsgf(CALL + "<contacts> = <VOID>;")
    mapped = empty.fill(contacts={"Ann Lee": 7, "Ann": {"id": 8}})
    assert mapped.parse("call my ann lee now").slots == {"who": 7, "all": "call my ann lee now"}
    assert mapped.parse("call ann").slots["who"] == {"id": 8}
    listed = mapped.fill({"contacts": iter(["BOB", "TV"])})
    assert listed.parse("call bob").slots["who"] == "bob"
    assert listed.abbreviations == {"tv"}
    assert not listed.parse("call ann") and not empty.parse("call ann")
    with pytest.raises(GrammarError, match="not yet filled"):
        empty.acceptor()
    with pytest.raises(GrammarError, match="no rule <friends>"):
        empty.fill(friends=["bob"])


def test_lists_given_on_loading_need_no_rule(tmp_path):
    (tmp_path / "g.gram").write_text(CALL)
    grammar = Grammar.load(tmp_path / "g.gram", lists={"contacts": {"bob": 1}})
    assert grammar.parse("call bob").slots["who"] == 1


def test_a_long_list_shares_first_words():
    names = {f"first{n % 10} last{n}": n for n in range(10_000)}
    grammar = Grammar.from_jsgf(CALL, lists={"contacts": names})
    assert grammar.acceptor().fst.num_arcs < 10_050
    assert grammar.parse("call first7 last9997").slots["who"] == 9997


@pytest.mark.parametrize("token_type", ["byte", "utf8"])
def test_string_acceptors(pynini, token_type):
    with pynini.default_token_type(token_type):
        word = pynini.union("Yes", pynini.accep("no way", weight=2), "café", "да")
        grammar = Grammar.from_fst((word + (" " + word).star).optimize())
    assert set(grammar.acceptor().words[1:]) == {"yes", "no", "way", "café", "да"}
    assert grammar.parse("yes no way café да") and not grammar.parse("yes no")
    g = grammar.fst()
    path = pynini.accep("no way yes no way", token_type=g.input_symbols()) @ g
    assert float(pynini.shortestdistance(path, reverse=True)[path.start()]) == pytest.approx(4)


def test_a_grammar_survives_its_fst_and_saving(pynini):
    first = Grammar.from_jsgf("public <a> = (/1/ x | /3/ y z)+ <GARBAGE> end;")
    second = Grammar.from_json(json.loads(json.dumps(Grammar.from_fst(first.fst()).to_json())))
    assert second.parse("x y z so on end") and not second.parse("y end")
    machines = [
        pynini.determinize(g.fst().relabel_tables(new_isymbols=table).project("input").rmepsilon())
        for table in [first.fst().input_symbols()]
        for g in (first, second)
    ]
    assert pynini.equivalent(*machines)


def test_bad_fsts(pynini):
    table = pynini.SymbolTable()
    table.add_symbol("<eps>")
    table.add_symbol("yes")
    for machine, message in [
        (pynini.cross("a", "b"), "transducer"),
        (pynini.union("a", "b").plus, "loops inside a word"),
        (pynini.accep("yes", token_type=table), "set_input_symbols"),
        (pynini.Fst(), "matches no sentence"),
    ]:
        with pytest.raises(GrammarError, match=message):
            Grammar.from_fst(machine).acceptor()


SAVED = {
    "version": 1,
    "roots": ["a"],
    "rules": {
        "a": {
            "body": [
                {"special": "garbage"},
                {"tag": "s", "of": {"repeat": [2, 3], "of": {"rule": "b"}}},
                {"arcs": [[0, 1, "end", 0.5]], "finals": [[1, 0.0]]},
            ],
            "abbreviations": [],
        },
        "b": {
            "body": {"choice": ["the TV", {"value": [1], "of": "x"}], "weights": [1.0, 2.0]},
            "abbreviations": ["tv"],
        },
    },
}


def test_the_saved_format():
    grammar = Grammar.from_json(SAVED)
    assert grammar.to_json() == SAVED
    assert grammar.parse("so the tv the tv end").slots == {"s": "the tv the tv"}
    assert grammar.parse("x x x end").slots == {"s": [[1], [1], [1]]}
    assert not grammar.parse("x end")
    with pytest.raises(GrammarError, match="upgrade"):
        Grammar.from_json(SAVED | {"version": 3})


@pytest.mark.parametrize("value", [(1, 2), {1: 2}, object(), float("nan")])
def test_values_that_saving_would_change_are_refused(value):
    with pytest.raises(GrammarError, match="cannot be saved"):
        Grammar.from_phrases({"x": value}).to_json()


def test_damaged_data_gives_a_grammar_or_our_error():
    pick = random.Random(0)
    junk = [None, True, -1, 10**400, 10**9, float("nan"), "", "a", "<eps>", [], {}, {"rule": "a"}]
    refused = 0
    for _ in range(1500):
        data = node = copy.deepcopy(SAVED)
        while True:
            key = pick.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (node[key] and isinstance(node[key], dict | list)) or pick.random() < 0.1:
                break
            node = node[key]
        node[key] = pick.choice(junk)
        try:
            grammar = Grammar.from_json(data)
            grammar.parse("x x end")
            grammar.acceptor()
        except GrammarError:
            refused += 1
    assert 750 < refused < 1500
