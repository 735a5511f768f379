from dataclasses import replace

import numpy as np
import pytest

from wfst_asr import Grammar
from wfst_asr.acoustic.context import ContextTable
from wfst_asr.acoustic.topology import Hmms, Shape
from wfst_asr.backends.gmm.english import read_english
from wfst_asr.fst import EPSILON_SYMBOL
from wfst_asr.graph import DecodingGraph, GraphCosts, compile_graph
from wfst_asr.lexicon import Lexicon, pronounce
from wfst_asr.search import Decoder, MatrixScorer, Pruning, Searchable
from wfst_asr.training.transcript_graph import PhoneNetwork


def search(graph, costs):
    decoder = Decoder(Searchable(graph.nodes), Pruning(beam=np.inf))
    decoder.advance(MatrixScorer(costs))
    return decoder.best_path()


def phones_of(graph, path):
    segments = graph.segments(path.labels, path.words)
    return [(segment.word, graph.phones(path.labels, segment)) for segment in segments]


def with_topology(matrices, sides):
    """English phones with these transitions in turn, tied at random by the neighbours in `sides`.

    Silence has one state. L lets it repeat and a transcript does not, and so it never pays to.
    """
    matrices = [Shape(1).matrix(), *matrices]
    model, random = read_english(), np.random.default_rng(0)
    longest, count = max(map(len, matrices)), 600
    transitions = np.zeros((len(matrices), longest, longest + 1), np.float32)
    states = random.integers(5126, size=(count, longest), dtype=np.int32)
    for i, matrix in enumerate(map(np.array, matrices)):
        size = len(matrix)
        transitions[i, :size, :size], transitions[i, :size, -1] = matrix[:, :-1], matrix[:, -1]
        states[i :: len(matrices), size:] = -1
    phones = len(model.phones)
    shape = (4, phones, *(phones if side in sides else 1 for side in ("left", "right")))
    speech = np.flatnonzero(np.arange(count) % len(matrices))
    table = np.broadcast_to(random.choice(speech, shape), (4, phones, phones, phones))
    each = np.arange(phones, dtype=np.int32)
    hmms = Hmms(states, np.arange(count, dtype=np.int32) % len(matrices), transitions)
    return replace(
        model, hmms=hmms, context=ContextTable(table.astype(np.int32, "C"), each, 0 * each)
    )


CHAIN = [[0, 0.4, 0.6], [0, 0.7, 0.3]]  # The first state lasts one frame, and may be all there is.
MODELS = {
    "english": read_english,
    "chain biphones": lambda: with_topology([CHAIN], ["left"]),
    "one-state monophones": lambda: with_topology([Shape(1).matrix()], []),
    "skips and steps back": lambda: with_topology([Shape(4, 1, 2).matrix()], ["left", "right"]),
    "mixed": lambda: with_topology([CHAIN, Shape(1).matrix(), Shape(5, 2).matrix()], ["right"]),
}


def transcript_graph(words, said, model):
    network = PhoneNetwork.build([words], said, model.phones, model.fillers)
    nodes, states, _ = network.searchable(model)
    return DecodingGraph(nodes, (EPSILON_SYMBOL, *words), states)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("text", ["a", "zero a the zero", "either oh eye read", "100 a 20th"])
def test_the_best_path_is_that_of_the_compiled_graph(text, kind, tmp_path):
    model, words = MODELS[kind](), text.split()
    said = pronounce(words, Lexicon.english(), phones=model.phones).pronunciations
    (tmp_path / "g.gram").write_text(f"#JSGF V1.0; grammar g; public <s> = {text};")
    costs = GraphCosts(word=0, noise=np.inf, hesitation=np.inf)
    compiled = compile_graph(Grammar.load(tmp_path / "g.gram").acceptor(), said, model, costs)
    direct = transcript_graph(words, said, model)
    for seed in range(5):
        scores = np.random.default_rng(seed).uniform(0, 6, (16 * len(words), 5126))
        ours, theirs = search(direct, scores), search(compiled, scores)
        assert ours.cost == pytest.approx(theirs.cost, abs=0.01)
        assert np.array_equal(ours.boundaries, theirs.boundaries)
        assert phones_of(direct, ours) == phones_of(compiled, theirs)
        assert [s.word for s in direct.segments(ours.labels, ours.words) if s.word] == words


def test_an_empty_transcript_is_silence():
    graph = transcript_graph([], {}, read_english())
    path = search(graph, np.zeros((9, 5126)))
    assert [segment.word for segment in graph.segments(path.labels, path.words)] == [None]
