"""A back-off n-gram model, with the content of an ARPA file."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError
from wfst_asr.fst.backoff import BackoffArrays, BackoffAutomaton
from wfst_asr.jit import kernel
from wfst_asr.lm.trie import BOUNDARY, NGramTrie, Nodes

COST_PER_LOG10 = -math.log(10)


@dataclass(frozen=True, eq=False)
class NGramModel:
    """For each node of a trie, -ln p(word | history), and -ln of its back-off weight."""

    trie: NGramTrie
    costs: NDArray[np.float32]
    backoff_costs: NDArray[np.float32]

    def __post_init__(self) -> None:
        for costs in (self.costs, self.backoff_costs):
            if costs.dtype != np.float32 or costs.shape != (len(self.trie),):
                raise LanguageModelError("the model's costs do not fit its n-grams")
            if not (costs > -np.inf).all():
                raise LanguageModelError("a cost is NaN or minus infinity")

    def costs_after(self, nodes: Nodes, words: Nodes) -> NDArray[np.float32]:
        """The cost of each word after its node, backing off as far as needed."""
        trie = self.trie
        found = trie.extend(nodes, words)
        costs, listed_after = self.costs[found], trie.histories[found]
        places = np.flatnonzero(nodes != listed_after)
        nodes = nodes[places]
        while len(places):
            costs[places] += self.backoff_costs[nodes]
            nodes = trie.suffixes[nodes]
            further = nodes != listed_after[places]
            places, nodes = places[further], nodes[further]
        return costs

    def over_words(self, wanted: NDArray[np.bool_]) -> "NGramModel":
        """The n-grams of only the wanted words, which are numbered anew, at the same costs."""
        trie = self.trie
        keep = wanted[trie.words]
        for level in trie.levels[1:]:
            keep[level] &= keep[trie.histories[level]]
        nodes = renumbering(keep)
        histories = nodes[trie.histories[keep]]
        histories[0] = -1
        smaller = NGramTrie(histories, renumbering(wanted)[trie.words[keep]])
        return NGramModel(smaller, self.costs[keep], self.backoff_costs[keep])

    def automaton(self) -> BackoffAutomaton:
        """The model with a state for each history that changes some word's cost."""
        trie = self.trie
        is_state = self.backoff_costs != 0
        is_state[trie.histories[1:]] = True
        num_states, num_arcs = (
            np.count_nonzero(is_state),
            np.count_nonzero(trie.words[1:] != BOUNDARY),
        )
        arrays = BackoffArrays(
            np.zeros(num_states + 1, np.int64),
            np.empty(num_arcs, np.int32),
            np.empty(num_arcs, np.float32),
            np.empty(num_arcs, np.int32),
            np.empty(num_states, np.int32),
            self.backoff_costs[is_state],
        )
        states, finals = np.empty(len(trie), np.int32), np.full(num_states, np.nan, np.float32)
        ngrams = trie.histories, trie.words, trie.suffixes, np.ascontiguousarray(self.costs)
        _fill_automaton(*ngrams, is_state, states, arrays, finals)
        return BackoffAutomaton(int(states[BOUNDARY + 1]), finals, *arrays)


@kernel
def _fill_automaton(
    histories: Nodes,
    words: Nodes,
    suffixes: Nodes,
    costs: NDArray[np.float32],
    is_state: NDArray[np.bool_],
    states: Nodes,
    out: BackoffArrays,
    finals: NDArray[np.float32],
) -> None:
    """A node's history and suffix come before it, and a state's arcs are its children."""
    states[0], out.backoff_states[0], state, arc = 0, -1, 0, 0
    for node in range(1, len(words)):
        states[node] = states[suffixes[node]]
        if is_state[node]:
            state += 1
            states[node], out.backoff_states[state] = state, states[node]
        source = states[histories[node]]
        if words[node] == BOUNDARY:
            finals[source] = costs[node]
        else:
            out.words[arc], out.costs[arc] = words[node], costs[node]
            out.targets[arc] = states[node]
            arc += 1
            out.offsets[source + 1] = arc
    for state in range(1, len(finals)):
        out.offsets[state + 1] = max(out.offsets[state + 1], out.offsets[state])
        if np.isnan(finals[state]):
            finals[state] = out.backoff_costs[state] + finals[out.backoff_states[state]]


def renumbering(keep: NDArray[np.bool_]) -> Nodes:
    """The place of each kept item among those that are kept."""
    places = np.cumsum(keep, dtype=np.int32)
    places -= 1
    return places
