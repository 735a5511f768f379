"""A small grammar's own words in any number and order.

This fits exactly as well as a right sentence, and better than one with a word too few or too many,
even where a short word is too little for the phones to show.
"""

from math import asinh

import numpy as np

from wfst_asr.acoustic import HmmTopology
from wfst_asr.fst import WordAcceptor
from wfst_asr.fst.openfst import from_openfst, remove_epsilons, to_openfst
from wfst_asr.graph import DecodingGraph, GraphCosts
from wfst_asr.graph.alphabets import Mark
from wfst_asr.search import BestPath, Pruning, Searchable
from wfst_asr.words import OPEN_SPEECH

COSTS = GraphCosts(word=20.0, hesitation=50.0, noise=20.0)
PRUNING = Pruning(beam=70.0, max_active=60)

_MAX_WORDS, _MAX_WORDS_TO_PRUNE = 32, 100
_LIKELY = 3.0  # The most that a likely sentence costs above the likeliest.
_RARE_WORD = 30.0  # Stands for the weight that kept a word out of the loop.


def loop_words(acceptor: WordAcceptor) -> set[int]:
    """All words if they are few, or else those of the likely sentences if these are."""
    if len(acceptor.words) > _MAX_WORDS_TO_PRUNE or set(OPEN_SPEECH) & set(acceptor.words):
        return set()
    labels = set(range(1, len(acceptor.words)))
    if len(labels) >= _MAX_WORDS and acceptor.fst.arcs["cost"].any():
        likely = from_openfst(remove_epsilons(to_openfst(acceptor.fst), beam=_LIKELY))
        labels = set(likely.arcs["ilabel"].tolist())
    return labels if len(labels) < _MAX_WORDS else set()


class WordLoop:
    def __init__(self, graph: DecodingGraph, topology: HmmTopology) -> None:
        self.graph = graph
        self._filler_costs = np.where(topology.is_filler, COSTS.noise, COSTS.hesitation)
        self._filler_costs[topology.silence] = 0
        self.words = frozenset(graph.nodes.arcs["word"].tolist()) - {0}
        self.searchable = Searchable(graph.nodes)

    def gains(self, graph: DecodingGraph, path: BestPath, free: BestPath) -> tuple[float, float]:
        """How much better the loop's path is than a sentence's: with more words, and with fewer."""
        gain = asinh((self._cost(graph, path) - self._cost(self.graph, free)) / COSTS.word)
        more = len(free.words) - sum(word in self.words for word in path.words)
        return (max(gain + 1, 0) * (more > 0), max(gain + 1, 0) * (more < 0))

    def _cost(self, graph: DecodingGraph, path: BestPath) -> float:
        states = graph.hmm_states[path.labels]
        fillers = self._filler_costs[states["phone"][states["mark"] == Mark.FILLER]]
        rare = sum(word not in self.words for word in path.words)
        spent = float(path.acoustic_costs.sum()) + _RARE_WORD * rare
        return spent + COSTS.word * len(path.words) + float(fillers.sum())
