"""Composing an n-gram model with the graph while it is searched."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.errors import GraphError
from wfst_asr.fst import BackoffAutomaton
from wfst_asr.fst.backoff import BackoffArrays
from wfst_asr.fst.backoff_step import step
from wfst_asr.jit import inline
from wfst_asr.search.tokens import Records
from wfst_asr.search.word_lattice import scatter

LOOKUP = np.dtype([("history", "i4"), ("word", "i4"), ("cost", "f4"), ("next", "i4")])

# Labels for words that the model lacks: one that it does not see, and one that ends its history.
UNSEEN, OUTSIDE = 0, -1


class Composition(NamedTuple):
    """A word costs `weight` times its n-gram cost, less what the graph has already charged."""

    automaton: BackoffArrays
    start: int
    finals: NDArray[np.float32]
    labels: NDArray[np.int32]  # The model's label for each word of the graph.
    prepaid: NDArray[np.float32]  # By word. Empty if nothing is composed.
    weight: float


def composition(
    automaton: BackoffAutomaton, weight: float, labels: ArrayLike, prepaid: ArrayLike
) -> Composition:
    labels = np.ascontiguousarray(labels, np.int32).reshape(-1)
    prepaid = np.broadcast_to(prepaid, labels.shape).astype(np.float32)
    if not (np.isfinite(prepaid).all() and abs(weight) < 1e6):
        raise GraphError("the look-ahead costs and the weight must be finite")
    arrays, finals = automaton.arrays, automaton.finals
    return Composition(arrays, automaton.start, finals, labels, prepaid, float(weight))


_INTS, _FLOATS = np.zeros(1, np.int32), np.zeros(1, np.float32)
NO_COMPOSITION = Composition(
    BackoffArrays(np.zeros(2, np.int64), _INTS, _FLOATS, _INTS, _INTS - 1, _FLOATS),
    start=0,
    finals=_FLOATS,
    labels=_INTS[:0],
    prepaid=_FLOATS[:0],
    weight=0.0,
)


@inline
def weighted(model: Composition, cost: np.float32) -> np.float32:
    """What is impossible stays so, whatever the weight's sign."""
    return np.float32(model.weight * cost) if cost < np.inf else cost


@inline
def read_word(model: Composition, recent: Records, history: int, word: int) -> tuple[float, int]:
    """The word's further cost and the next history. Tokens cross one arc in many frames running."""
    entry = recent[scatter((np.int64(history) << 24) + word) & np.uint32(len(recent) - 1)]
    if entry.history != history or entry.word != word:
        state: Any = np.int64(history)
        cost, label = np.float32(0), model.labels[word]
        if label > UNSEEN:
            cost, state = step(model.automaton, state, label)
        while label == OUTSIDE and state > 0:
            cost += model.automaton.backoff_costs[state]
            state = model.automaton.backoff_states[state]
        entry.next = state
        entry.history, entry.word = history, word
        entry.cost = weighted(model, cost) - model.prepaid[word]
    return entry.cost, entry.next
