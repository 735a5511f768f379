from itertools import product
from math import inf, log

import numpy as np
import pynini
import pytest

from tests.search.machines import shortest_sentences, trellis
from wfst_asr import Error, Grammar, LanguageModel, Lexicon
from wfst_asr.acoustic import Position
from wfst_asr.backends.gmm.english import read_english
from wfst_asr.fst import Fst, NodeGraph, from_pynini, to_pynini
from wfst_asr.fst.openfst import from_openfst
from wfst_asr.graph import GraphCosts, compile_graph, epsilons
from wfst_asr.graph.hmm import loop_costs
from wfst_asr.recognition.model import Model
from wfst_asr.search import Decoder, MatrixScorer, Pruning, Searchable, best_sentences

# Homophones, a word inside another, one-phone words and a second pronunciation.
WORDS = Lexicon(
    {"a": ["AH", "EY"], "b": "B IY", "be": "B IY", "bee": "B IY", "beat": "B IY T", "c": "S IY"}
)
COSTS = GraphCosts()
NO_FILLERS = GraphCosts(silence=inf, noise=inf, hesitation=inf)
EXACT = Pruning(inf, 1 << 30, 40)

RULES = [
    "a | b | be c | beat",
    "(/3/ a | /1/ bee) (b | c)* [beat]",
    "(/1/ a | /2/ b)+ c | (/2/ a | /1/ b)+ beat",  # It has no deterministic form.
    "(a | c)* a" + " (a | c)" * 12 + " | b",  # Its deterministic form is exponential.
    "[a]* [b] <GARBAGE> c",
]


@pytest.fixture(scope="module")
def model():
    return read_english()


def grammar(rule):
    return Grammar.from_jsgf(f"#JSGF V1.0; grammar g; public <r> = {rule};")


def decode(nodes, costs):
    decoder = Decoder(Searchable(nodes), EXACT)
    decoder.advance(MatrixScorer(costs))
    return decoder


def scores(seed, frames, model):
    return np.random.default_rng(seed).uniform(0, 30, (frames, model.mixtures.num_states))


@pytest.mark.parametrize("rule", RULES)
def test_the_optimized_graph_has_the_costs_of_the_naive_composition(rule, model):
    stages, acceptor = [], grammar(rule).acceptor()
    graph = compile_graph(acceptor, WORDS, model, COSTS, stages)
    h, c, lexicon = (next(s.fst for s in stages if s.name == name) for name in "HCL")
    arcs = acceptor.fst.arcs.copy()
    arcs["cost"] *= COSTS.grammar_weight
    g = Fst(
        acceptor.fst.start, acceptor.fst.finals * COSTS.grammar_weight, acceptor.fst.offsets, arcs
    )
    naive = to_pynini(g).rmepsilon(delta=1e-6)
    # C has the neighbours of the optimized L∘G, where G's symbols may stand between two words.
    passed = [(label, 0) for label in range(len(acceptor.words), lexicon.arcs["olabel"].max() + 1)]
    left = to_pynini(lexicon).relabel_pairs(opairs=passed or [(0, 0)])
    naive = pynini.compose(left, naive.arcsort("ilabel"))
    for machine in (c, h):
        naive = pynini.compose(to_pynini(machine).arcsort("olabel"), naive)
    states = graph.hmm_states
    auxiliaries = range(len(states), h.arcs["ilabel"].max() + 1)
    naive = naive.relabel_pairs(ipairs=[(label, 0) for label in auxiliaries]).rmepsilon(delta=1e-6)
    nodes = NodeGraph.from_fst(from_pynini(naive), states["state"], loop_costs(states, model))
    for seed, frames in enumerate([7, 20, 45, 70]):
        costs = scores(seed, frames, model)
        ours, theirs = decode(graph.nodes, costs).best_path(), decode(nodes, costs).best_path()
        assert (ours is None) == (theirs is None)
        assert ours is None or ours.cost == pytest.approx(theirs.cost, abs=0.02)


@pytest.mark.parametrize(
    "rule", [*RULES, "[a] [b] ([c] (/1/ [a] | /3/ beat))* [b] ([a] [be])+ [c]", "[a] " * 6]
)
def test_keeping_epsilons_changes_no_cost(rule, model, monkeypatch):
    acceptor = grammar(rule).acceptor()
    without = compile_graph(acceptor, WORDS, model, COSTS)
    monkeypatch.setattr(epsilons, "_SMALL", -inf)
    kept = compile_graph(acceptor, WORDS, model, COSTS)
    costs = scores(0, 60, model)
    ours, theirs = (decode(graph.nodes, costs).best_path() for graph in (kept, without))
    assert ours.cost == pytest.approx(theirs.cost, abs=0.02)


def test_a_long_run_of_optional_words_is_not_squared(model):
    def size(count):
        machine = epsilons.with_few_epsilons(grammar("[a | b | c] " * count).acceptor().fst)
        return from_openfst(machine).num_arcs

    assert size(480) < 2.1 * size(240)
    for rule in ("[a] " * 3000, "(" + "[a] " * 3000 + ")*"):
        with pytest.raises(Error, match="optional words in a row"):
            compile_graph(grammar(rule).acceptor(), WORDS, model, COSTS)


def forced_cost(sentence, model, costs):
    """The best alignment of a sentence without pauses, spelled out from the model's tables."""
    index, table, silence = model.phones.index, model.context, model.phones.index("SIL")
    best = inf
    for choice in product(*(WORDS[word] for word in sentence)):
        phones, places = [], []
        for sounds in (entry.phones for entry in choice):
            phones += map(index, sounds)
            inner = [Position.INTERNAL] * (len(sounds) - 2)
            places += [Position.BEGIN, *inner, Position.END] if sounds[1:] else [Position.SINGLE]
        contexts = zip(places, phones, [silence, *phones], [*phones[1:], silence], strict=False)
        chain = [(table.hmms[context], i) for context in contexts for i in range(3)]
        states = [model.hmms.states[place] for place in chain]
        rows = [model.hmms.transitions[model.hmms.matrices[hmm], i, i : i + 2] for hmm, i in chain]
        stay, move = -np.log(rows).T
        total = np.append(costs[0, states[0]], np.full(len(chain) - 1, inf))
        for frame in costs[1:]:
            total = np.minimum(total + stay, np.append(inf, (total + move)[:-1])) + frame[states]
        best = min(best, total[-1] + move[-1] + COSTS.word * len(sentence))
    return best


def test_sentences_cost_what_their_cross_word_triphones_do(model):
    acceptor = grammar("(/3/ a | /1/ bee) [be | beat | c] [a]").acceptor()
    graph = compile_graph(acceptor, WORDS, model, NO_FILLERS)
    costs = scores(0, 24, model)
    decoder = Decoder(Searchable(graph.nodes), Pruning(inf, 1 << 30, inf))
    decoder.advance(MatrixScorer(costs))
    sentences = best_sentences(decoder.lattice(), 100)
    assert len(sentences) == 2 * 4 * 2
    for labels, cost in sentences:
        words = [graph.words[label] for label in labels]
        weight = -COSTS.grammar_weight * log(0.75 if words[0] == "a" else 0.25)
        expected = forced_cost(words, model, costs) + weight
        assert decoder.best_path().cost + cost == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("order", [2, 3])
def test_a_static_graph_with_back_off_arcs_against_exact_ngram_scores(order, model):
    text = ["a beat", "a bee c", "c c a", "beat a be", "bee c", "a bee"]
    lm = LanguageModel.train(sentences=text, order=order, normalize=False)
    graph = compile_graph(lm.acceptor(), WORDS, model, NO_FILLERS, keep_epsilons=True)
    costs = scores(order, 20, model)
    decoder = decode(graph.nodes, costs)
    sentences = best_sentences(decoder.lattice(), 12)
    assert len(sentences) > 3
    for labels, cost in sentences:
        words = [graph.words[label] for label in labels]
        ngrams = -log(10) * lm.log10_prob(words)
        exact = forced_cost(words, model, costs) + COSTS.grammar_weight * ngrams
        found = decoder.best_path().cost + cost
        # Beyond bigrams, backing off where there is no need can be a short cut.
        assert found == pytest.approx(exact, abs=0.02) if order == 2 else found < exact + 0.02


def test_the_graph_is_deterministic_and_openfst_finds_the_same_path(model):
    stages = []
    graph = compile_graph(grammar("(a | beat) c+").acceptor(), WORDS, model, COSTS, stages)
    assert [stage.name for stage in stages] == ["G", "L", "LG", "C", "CLG", "H", "HCLG"]
    nodes, arcs = graph.nodes.nodes, graph.nodes.arcs
    for node in nodes:
        labels = graph.nodes.labels[arcs["target"][node["first"] : node["end"]]]
        assert len(set(labels)) == len(labels)
    costs = scores(0, 18, model)
    by_label = costs[:, graph.hmm_states["state"][1:]]
    path = decode(graph.nodes, costs).best_path()
    expected = shortest_sentences(trellis(stages[-1].fst, by_label), 1)
    assert expected == {path.words: pytest.approx(path.cost, abs=0.01)}


def test_word_boundaries_survive_the_moving_of_labels(model):
    graph = compile_graph(grammar("beat a | be c | bee a").acceptor(), WORDS, model, COSTS)
    phones = ["SIL", "B", "IY", "SIL", "S", "IY"]
    owner = model.mixtures.state_codebooks
    costs = [50.0 * (owner != model.phones.index(phone)) for phone in phones for _ in range(5)]
    path = decode(graph.nodes, costs).best_path()
    found = [
        (word, path.boundaries[first], path.boundaries[end])
        for word, first, end in graph.segments(path.labels, path.words)
    ]
    assert found == [(None, 0, 5), ("be", 5, 15), (None, 15, 20), ("c", 20, 30)]


def test_stages_are_written_in_openfst_format(model, tmp_path):
    stages = []
    compile_graph(grammar("a | be | bee").acceptor(), WORDS, model, COSTS, stages)
    for stage in stages:
        stage.save(tmp_path / "out")
        machine = pynini.Fst.read(str(tmp_path / "out" / f"{stage.name}.fst"))
        assert machine.verify() and machine.num_states() == stage.fst.num_states
        table = pynini.SymbolTable.read_text(str(tmp_path / "out" / f"{stage.name}.isyms"))
        assert list(table) == list(machine.input_symbols()) == list(enumerate(stage.input_symbols))


@pytest.mark.parametrize("rule", [*RULES[:3], RULES[4], "a <DICTATION> [<GARBAGE>] c"])
def test_biphones_cost_the_same_without_the_delay_that_triphones_need(rule, monkeypatch):
    topology, acceptor = Model.load().topology, grammar(rule).acceptor()
    assert not topology.context.looks_ahead
    prompt = compile_graph(acceptor, WORDS, topology, COSTS)
    monkeypatch.setattr(type(topology.context), "looks_ahead", True)
    delayed = compile_graph(acceptor, WORDS, topology, COSTS)
    for seed in range(5):
        costs = np.random.default_rng(seed).uniform(0, 60, (14, topology.num_states))
        ours, theirs = (decode(graph.nodes, costs).best_path() for graph in (prompt, delayed))
        assert ours.cost == pytest.approx(theirs.cost, abs=0.01)
