from dataclasses import replace
from math import inf

import numpy as np
import pytest

from tests.search.machines import (
    STATES,
    random_graph,
    reference_viterbi,
    shortest_sentences,
    trellis,
)
from wfst_asr import Error
from wfst_asr.fst import Fst, NodeGraph, to_pynini
from wfst_asr.search import Decoder, MatrixScorer, Pruning, Searchable, best_sentences
from wfst_asr.search import decoder as decoder_module

UNPRUNED = Pruning(inf, 1 << 30)


def decode(graph, costs, pruning=UNPRUNED):
    decoder = Decoder(Searchable(graph), pruning)
    decoder.advance(MatrixScorer(costs))
    return decoder


@pytest.fixture(params=["roomy", "cramped"])
def memory(request, monkeypatch):
    """With little room, nearly every frame is abandoned, collected and run again."""
    if request.param == "cramped":
        for name in ("_FIRST_TOKENS", "_FIRST_VISITS", "_FIRST_LINKS"):
            monkeypatch.setattr(decoder_module, name, 2)


def test_unpruned_search_equals_a_plain_reference_and_openfst(memory):
    found = 0
    for seed in range(120):
        random = np.random.default_rng(seed)
        graph, fst, loops = random_graph(random)
        costs = random.uniform(-2, 5, (random.integers(0, 40), STATES))
        cost, words = reference_viterbi(fst, loops, costs)
        path = decode(graph, costs).best_path()
        if cost == inf:
            assert path is None
            continue
        found += 1
        assert path.cost == pytest.approx(cost, abs=1e-3)
        if len(costs) < 12:
            shortest = shortest_sentences(trellis(graph.to_fst(), costs), 4)
            assert path.cost == pytest.approx(min(shortest.values()), abs=1e-3)
            assert shortest[path.words] == pytest.approx(shortest[words], abs=1e-3)
        labels = np.repeat(path.labels, np.diff(path.boundaries))
        frames = costs[np.arange(len(costs)), labels - 1]
        spent = np.add.reduceat(frames, path.boundaries[:-1]) if len(costs) else []
        assert path.acoustic_costs == pytest.approx(spent, abs=1e-3)
    assert found > 80


@pytest.mark.parametrize("lattice_beam", [2.0, inf])
def test_alternatives_are_the_shortest_sentences_of_the_whole_trellis(memory, lattice_beam):
    compared = 0
    for seed in range(60):
        random = np.random.default_rng(seed)
        graph, *_ = random_graph(random)
        costs = random.uniform(0, 4, (7, STATES))
        decoder = decode(graph, costs, replace(UNPRUNED, lattice_beam=lattice_beam))
        expected = shortest_sentences(trellis(graph.to_fst(), costs), 30)
        if not expected:
            assert decoder.lattice() is None
            continue
        best = decoder.best_path().cost
        sentences = best_sentences(decoder.lattice(), 8, lattice_beam)
        wanted = [c - best for c in sorted(expected.values())[:8] if c - best < lattice_beam]
        assert [cost for _, cost in sentences] == pytest.approx(wanted, abs=1e-3)
        assert len({words for words, _ in sentences}) == len(sentences)
        for words, cost in sentences:
            assert best + cost == pytest.approx(expected[words], abs=1e-3)
        compared += len(sentences)
    assert compared > 200


def test_the_best_path_is_the_same_with_a_lattice_and_without(memory):
    """They recombine in different ways. Here costs are also negative, and states forbidden."""
    found = 0
    for seed in range(60):
        random = np.random.default_rng(seed)
        graph, *_ = random_graph(random, size=20)
        arcs = graph.arcs.copy()
        arcs["cost"] -= 1.5
        graph, costs = replace(graph, arcs=arcs), random.uniform(-2, 5, (30, STATES))
        costs[random.random(costs.shape) < 0.05] = inf
        alone, among = (decode(graph, costs, Pruning(4, 1000, beam)) for beam in (0, 1))
        assert alone.num_tokens == among.num_tokens
        if b := among.best_path(complete=False):
            a, found = alone.best_path(complete=False), found + 1
            assert (a.cost, a.words, list(a.boundaries)) == (b.cost, b.words, list(b.boundaries))
    assert found > 30


def test_a_star_equals_openfst_on_any_acyclic_machine():
    for seed in range(40):
        random = np.random.default_rng(seed)
        source = random.integers(0, 29, 150)
        target = np.minimum(source + random.integers(1, 5, 150), 29)
        words = random.integers(0, 4, 150)
        finals = np.where(np.arange(30) > 25, random.random(30), inf)
        lattice = Fst.from_arcs(0, finals, source, target, words, words, random.uniform(-1, 3, 150))
        expected = sorted(shortest_sentences(to_pynini(lattice), 300).values())
        assert [s.cost for s in best_sentences(lattice, 300)] == pytest.approx(expected, abs=1e-3)


def test_frames_may_arrive_in_any_pieces():
    random = np.random.default_rng(3)
    graph, *_ = random_graph(random, size=30)
    costs = random.uniform(0, 9, (200, STATES))
    pruning = Pruning(6, 10, 3)
    whole, pieces = decode(graph, costs, pruning), Decoder(Searchable(graph), pruning)
    for piece in np.split(costs, [0, 1, 18, 18, 50, 199]):
        pieces.advance(MatrixScorer(piece))
        pieces.lattice(complete=False)
    a, b = (decoder.best_path(complete=False) for decoder in (whole, pieces))
    assert (a.cost, a.words, a.boundaries.tolist()) == (b.cost, b.words, b.boundaries.tolist())


def test_decoders_in_step_find_what_they_would_alone(memory):
    random = np.random.default_rng(5)
    graphs = [random_graph(random, size=20)[0] for _ in range(3)]
    costs, pruning = random.uniform(0, 9, (2100, STATES)), Pruning(8, 12, 2)
    decoders = [Decoder(Searchable(graph), pruning) for graph in graphs]
    decoders[0].advance(MatrixScorer(costs), *decoders[1:])
    for graph, decoder in zip(graphs, decoders, strict=True):
        a, b = (d.best_path(complete=False) for d in (decoder, decode(graph, costs, pruning)))
        assert (a.cost, a.words) == (b.cost, b.words)


@pytest.mark.parametrize("spread", [0.0, 5.0])
def test_the_cap_holds_even_among_ties_and_keeps_the_best(spread):
    targets = np.arange(1, 3001)
    costs = spread * np.random.default_rng(0).random(3000)
    fan = Fst.from_arcs(0, np.zeros(3001), 0 * targets, targets, 1, targets, costs)
    decoder = decode(NodeGraph.from_fst(fan, [0, 0]), [[0.0]], Pruning(inf, 100))
    assert decoder.num_tokens == 100
    assert decoder.best_path().cost == pytest.approx(costs.min())


def test_the_beam_drops_what_falls_behind():
    # The first word is better at first and worse in the end.
    fst = Fst.from_arcs(0, [inf, 0, 0], [0, 0], [1, 2], [1, 2], [1, 2])
    graph, costs = NodeGraph.from_fst(fst, [0, 0, 1], 0.0), [[0, 10], [20, 0]]
    assert decode(graph, costs, Pruning(11)).best_path().words == (2,)
    assert decode(graph, costs, Pruning(9)).best_path().words == (1,)


def test_a_fragment_is_not_a_match():
    chain = Fst.from_arcs(0, [inf, inf, 0], [0, 1], [1, 2], 1, [1, 2])
    decoder = decode(NodeGraph.from_fst(chain, [0, 0]), [[0.0]])
    assert decoder.best_path() is None
    assert decoder.best_path(complete=False).words == (1,)
    decoder.advance(MatrixScorer([[inf]]))
    assert decoder.best_path(complete=False) is None


def test_history_follows_the_live_paths_and_costs_stay_exact():
    # Thirty rivals are tried in every frame, and none lasts.
    rivals = np.arange(1, 31)
    fst = Fst.from_arcs(
        0, np.zeros(32), [0, *[31] * 30], [31, *rivals], [1, *[2] * 30], [0, *rivals], 0.0
    )
    graph = NodeGraph.from_fst(fst, [0, 0, 1], [inf, 0, inf])
    decoder = decode(graph, np.tile([100.25, 101], (200_000, 1)), Pruning(20, 100, 5))
    assert decoder.best_path().cost == 200_000 * 100.25
    assert len(decoder._search.value.visits) == decoder_module._FIRST_VISITS


@pytest.mark.parametrize("costs", [[[np.nan] * 4], [[-inf] * 4], [1.0] * 4, [[1.0] * 3]])
def test_bad_scores_never_reach_the_kernel(costs):
    with pytest.raises(Error):
        decode(random_graph(np.random.default_rng(0))[0], costs)


def test_bad_graphs_never_reach_the_kernel():
    with pytest.raises(Error, match="cycle"):
        NodeGraph.from_fst(Fst.from_arcs(0, [0, 0], [0, 1], [1, 0], 0, 0), [0])
    graph = random_graph(np.random.default_rng(1))[0]
    damage = [("nodes", "end", 10**6), ("nodes", "state", -1), ("arcs", "target", 10**6)]
    for name, column, value in [*damage, ("arcs", "cost", np.nan), ("arcs", "word", -1)]:
        array = getattr(graph, name).copy()
        array[column] = value
        with pytest.raises(Error):
            replace(graph, **{name: array})
