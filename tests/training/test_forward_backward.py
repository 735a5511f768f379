import numpy as np
import pytest

from wfst_asr import Error
from wfst_asr.fst import Fst, NodeGraph
from wfst_asr.search import ForwardBackward, MatrixScorer


def random_graph(random, scale):
    """Five states, three labels, and epsilon arcs that lead onward."""
    source, target = random.integers(5, size=(2, 12))
    label = random.integers(4, size=12)
    label[(label == 0) & (source >= target)] = 1
    finals = np.where(random.random(5) < 0.5, random.random(5), np.inf)
    fst = Fst.from_arcs(0, finals, source, target, label, 0, scale * random.random(12))
    return NodeGraph.from_fst(fst, [0, 0, 1, 2], [np.inf, 0.5, np.inf, 1.5])


def every_path(graph, costs, node, frame=0):
    """Each path's cost and its uses: of arcs, loops, final nodes, and nodes at frames."""
    state, loop, first, _, end = graph.nodes[node].tolist()
    if frame == len(costs) and graph.finals[node] < np.inf:
        yield float(graph.finals[node]), [("finals", node)]
    moves = [(("arcs", arc), *graph.arcs[arc].tolist()[:2]) for arc in range(first, end)]
    for use, target, cost in moves + [(("loops", node), node, loop)] * (loop < np.inf):
        state, uses = graph.nodes["state"][target], [use]
        if state >= 0:
            if frame == len(costs):
                continue
            cost += float(costs[frame, state])
            uses.append(("emits", (frame, target)))
        for rest, later in every_path(graph, costs, target, frame + (state >= 0)):
            yield cost + rest, uses + later


@pytest.mark.parametrize(("arcs", "scores"), [(1, 3), (1, 2000), (900, 3)])
def test_sums_agree_with_listing_every_path(arcs, scores):
    possible = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        graph = random_graph(random, arcs)
        costs = (scores * random.normal(size=(seed % 5, 3))).astype(np.float32)
        costs[random.random(costs.shape) < 0.1] = np.inf
        paths = list(every_path(graph, costs, graph.start))
        total = np.logaddexp.reduce([-np.inf, *(-cost for cost, _ in paths)])
        search = ForwardBackward(graph)
        assert search.log_likelihood(MatrixScorer(costs)) == pytest.approx(total)
        found = search.posteriors(MatrixScorer(costs))
        if total == -np.inf:
            assert found is None
            continue
        possible += 1
        ours = {**search.counts._asdict(), "emits": np.zeros((len(costs), graph.num_nodes))}
        ours["emits"][found.frames, found.nodes] = found.weights
        expected = {name: np.zeros_like(array) for name, array in ours.items()}
        for cost, uses in paths:
            for name, index in uses:
                expected[name][index] += np.exp(-cost - total)
        for name in ours:
            np.testing.assert_allclose(ours[name], expected[name], atol=1e-9)
    assert possible > 15


def two_coins():
    fst = Fst.from_arcs(0, [0.0], [0, 0], [0, 0], [1, 2], 0, np.log(2))
    return NodeGraph.from_fst(fst, [0, 0, 1])


def test_a_million_frames_neither_underflow_nor_drift():
    costs = np.random.default_rng(0).uniform(0, 50, (1_000_000, 2)).astype(np.float32)
    frames = np.logaddexp(*-costs.T.astype(float))
    expected = frames.sum() - len(costs) * float(np.float32(np.log(2)))
    search = ForwardBackward(two_coins())
    assert search.log_likelihood(MatrixScorer(costs)) == pytest.approx(expected, rel=1e-10)
    found = search.posteriors(MatrixScorer(costs))
    states = search.graph.nodes["state"][found.nodes]
    assert np.allclose(found.weights, np.exp(-costs[found.frames, states] - frames[found.frames]))


def test_a_beam_drops_what_lies_outside_it():
    search, scorer = ForwardBackward(two_coins()), MatrixScorer([[0, 9], [0, 11]])
    assert search.posteriors(scorer, beam=10).frames.tolist() == [0, 0, 1]
    with pytest.raises(Error, match="silent node"):
        search.posteriors(scorer, start=99)
    with pytest.raises(Error, match="2 states"):
        search.posteriors(MatrixScorer([[0.0]]))
