"""The cost of text under a model."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.fst import BackoffArrays, BackoffAutomaton
from wfst_asr.fst.backoff_step import step
from wfst_asr.jit import kernel
from wfst_asr.lm.trie import BOUNDARY


def word_costs(automaton: BackoffAutomaton, text: NDArray[np.int32]) -> NDArray[np.float64]:
    """The cost of each word and sentence end. A word that the model lacks costs infinity."""
    costs = np.empty(len(text))
    _score(automaton.arrays, automaton.start, automaton.finals, text, costs)
    return costs


@kernel
def _score(
    automaton: BackoffArrays,
    start: int,
    finals: NDArray[np.float32],
    text: NDArray[np.int32],
    costs: NDArray[np.float64],
) -> None:
    state = start
    for i in range(len(text)):
        if text[i] == BOUNDARY:
            costs[i], state = finals[state], start
        else:
            costs[i], state = step(automaton, state, text[i])
