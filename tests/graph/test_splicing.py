"""A graph spliced from parts against the same grammar compiled whole."""

import gc
import weakref
from math import inf

import numpy as np
import pytest

from wfst_asr import Grammar, Model, Recognizer
from wfst_asr.grammar.compile import parts as lists
from wfst_asr.graph import compile_graph, splicing
from wfst_asr.recognition import incremental
from wfst_asr.search import Decoder, MatrixScorer, Pruning, Searchable

LISTS = {"x": ["b", "be", "bee line", "21", "20"], "y": ["a", "one", "sea"], "z": []}


@pytest.fixture(autouse=True)
def small_grammars_too(monkeypatch):
    monkeypatch.setattr(incremental, "_LEAST_ARCS", 0)
    monkeypatch.setattr(incremental, "_LEAST_WORDS", 0)
    monkeypatch.setattr(lists, "_LONG", 5)


def grammar(rule):
    text = f"#JSGF V1.0; grammar g; public <r> = {rule}; <x> = <VOID>; <y> = <VOID>; <z> = <VOID>;"
    return Grammar.from_text(text, lists=LISTS)


@pytest.mark.parametrize(
    "rule",
    [
        "<x>",
        "go <x> [to <y>] | be <y> now | no <z>",
        "(/3/ <x> | /1/ 20 a) <y> <y>",
        "(<x> | <y> up)+ [<GARBAGE> <x>]",
    ],
)
def test_paths_have_the_same_words_and_costs(rule):
    model, whole = Model.load(None), grammar(rule)
    divided = incremental.in_parts(whole, model, model.lexicon, False)
    said = divided.vocabulary.pronunciations
    graphs = [
        divided.graph(model.costs),
        compile_graph(whole.acceptor(), said, model.topology, model.costs),
    ]
    for seed, frames in enumerate([3, 8, 12, 20, 30, 45]):
        costs = np.random.default_rng(seed).uniform(0, 90, (frames, model.topology.num_states))
        found = []
        for graph in graphs:
            decoder = Decoder(Searchable(graph.nodes), Pruning(inf, 1 << 30))
            decoder.advance(MatrixScorer(costs))
            path = decoder.best_path()
            spans = path and [each[1:] for each in graph.segments(path.labels, path.words)]
            found.append((path.cost if path else inf, spans))
            assert not path or whole.parse_words(graph.words[word] for word in path.words)
        assert found[0] == (pytest.approx(found[1][0], abs=0.02), found[1][1])


def test_only_what_changed_is_compiled_again(monkeypatch, zip_codes):
    digits = ["zero", "oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    first = grammar("[<y>] <x> <x> <x> <x> <x>").fill(x=digits)
    Recognizer(first)
    compiled, compile_cut = [], splicing.compile_cut
    monkeypatch.setattr(
        splicing, "compile_cut", lambda g, *a, **k: compiled.append(g) or compile_cut(g, *a, **k)
    )
    second = first.fill(x=[*digits, "nil"])
    result = Recognizer(second).recognize(zip_codes[0][0], 16000)
    whole = Recognizer(second, keep_stages=True).recognize(zip_codes[0][0], 16000)
    assert [each.words[1:3] for each in compiled] == [("nine", "nil")]
    assert result.accepted
    assert [(w.word, w.start, w.end) for w in result.words] == [
        (w.word, w.start, w.end) for w in whole.words
    ]
    Recognizer(second, lexicon={"nine": "N AY N ER"})
    assert len(compiled) == 2 + len(second.parts().lists)


def test_parts_go_with_their_grammar():
    whole = grammar("go <x>")
    Recognizer(whole)
    kept = [weakref.ref(part) for part in (whole.parts().frame, *whole.parts().lists.values())]
    del whole
    gc.collect()
    assert not any(part() for part in kept)
