"""A back-off n-gram model, with the content of an ARPA file."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError
from wfst_asr.fst import BackoffAutomaton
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
        nodes = np.flatnonzero(is_state)
        states = renumbering(is_state)
        for level in trie.levels:
            np.copyto(states[level], states[trie.suffixes[level]], where=~is_state[level])
        backoff_states = states[trie.suffixes[nodes]]
        backoff_states[0] = -1

        is_arc = trie.words != BOUNDARY
        # A state's arcs are its children, less the end of the sentence.
        children = np.append(trie.histories.searchsorted(nodes.astype(np.int32)), len(trie))
        return BackoffAutomaton(
            start=int(states[BOUNDARY + 1]),
            finals=self.costs_after(nodes.astype(np.int32), np.full(len(nodes), BOUNDARY, "i4")),
            offsets=children - np.flatnonzero(~is_arc).searchsorted(children),
            words=trie.words[is_arc],
            costs=self.costs[is_arc],
            targets=states[is_arc],
            backoff_states=backoff_states,
            backoff_costs=self.backoff_costs[nodes],
        )


def renumbering(keep: NDArray[np.bool_]) -> Nodes:
    """The place of each kept item among those that are kept."""
    places = np.cumsum(keep, dtype=np.int32)
    places -= 1
    return places
