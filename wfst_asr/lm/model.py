"""A back-off n-gram model, with the content of an ARPA file."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError
from wfst_asr.fst import BackoffAutomaton
from wfst_asr.lm.trie import BOUNDARY, NGramTrie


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

    def automaton(self) -> BackoffAutomaton:
        """The model with a state for each history that changes some word's cost."""
        trie = self.trie
        is_state = self.backoff_costs != 0
        is_state[trie.histories[1:]] = True
        nodes = np.flatnonzero(is_state)
        states = np.cumsum(is_state, dtype=np.int32) - 1

        ends = trie.words == BOUNDARY
        ends[0] = False
        finals = np.full(len(trie), np.nan, np.float32)
        finals[trie.histories[ends]] = self.costs[ends]
        for level in trie.levels:
            shorter = trie.suffixes[level]
            states[level] = np.where(is_state[level], states[level], states[shorter])
            backed_off = self.backoff_costs[level] + finals[shorter]
            finals[level] = np.where(np.isnan(finals[level]), backed_off, finals[level])

        arcs = np.flatnonzero(~ends)[1:]
        offsets = np.zeros(len(nodes) + 1, np.int64)
        np.cumsum(np.bincount(trie.histories[arcs], minlength=len(trie))[nodes], out=offsets[1:])
        backoff_states = states[trie.suffixes[nodes]]
        backoff_states[0] = -1
        return BackoffAutomaton(
            start=int(states[BOUNDARY + 1]),
            finals=finals[nodes],
            offsets=offsets,
            words=trie.words[arcs],
            costs=self.costs[arcs],
            targets=states[arcs],
            backoff_states=backoff_states,
            backoff_costs=self.backoff_costs[nodes],
        )
