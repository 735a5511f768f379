"""Reading a word in a back-off automaton, for kernels."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.fst.backoff import BackoffArrays
from wfst_asr.jit import inline


@inline
def find(words: NDArray[np.int32], low: int, size: int, word: int) -> int:
    """The place of `word` among `size` sorted words from `low` on, or -1."""
    while size > 1:
        half = size >> 1
        low += half * (words[low + half] <= word)
        size -= half
    return low if size == 1 and words[low] == word else -1


@inline
def step(automaton: BackoffArrays, state: int, word: int) -> tuple[np.float32, int]:
    """The cost of `word` in `state`, and the next state: infinity and 0 for an unknown word."""
    offsets, words, costs, targets, backoff_states, backoff_costs = automaton
    cost = np.float32(0)
    arc = -1
    while arc < 0 and state >= 0:
        low = offsets[state]
        size = offsets[state + 1] - low
        # The empty history has the longest run, and usually every word in its own place.
        if 0 < word <= size and words[low + word - 1] == word:
            low, size = low + word - 1, 1
        arc = find(words, low, size, word)
        if arc < 0:
            cost += backoff_costs[state]
            state = backoff_states[state]
    return (cost + costs[arc], targets[arc]) if arc >= 0 else (np.float32(np.inf), 0)
