"""An n-gram model as an acceptor whose back-off is followed only when no arc matches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import GraphError
from wfst_asr.fst.arrays import EPSILON, Fst


class BackoffArrays(NamedTuple):
    """What `wfst_asr.fst.backoff_step.step` reads, in a form that a kernel can take."""

    offsets: NDArray[np.int64]
    words: NDArray[np.int32]
    costs: NDArray[np.float32]
    targets: NDArray[np.int32]
    backoff_states: NDArray[np.int32]
    backoff_costs: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class BackoffAutomaton:
    """States are histories, shorter ones first. State 0 is the empty one, and backs off to -1.

    State s has the arcs `offsets[s]:offsets[s + 1]` of `words`, `costs` and `targets`, sorted by
    word. Any other word is read from `backoff_states[s]`, for `backoff_costs[s]` more. Ending the
    sentence costs `finals[s]`, back-off included. Costs are negated natural logarithms, and words
    count from 1.
    """

    start: int
    finals: NDArray[np.float32]
    offsets: NDArray[np.int64]
    words: NDArray[np.int32]
    costs: NDArray[np.float32]
    targets: NDArray[np.int32]
    backoff_states: NDArray[np.int32]
    backoff_costs: NDArray[np.float32]

    def __post_init__(self) -> None:
        states, arcs, offsets = self.finals.size, self.words.size, self.offsets
        layout = (
            (self.finals, np.float32, states),
            (offsets, np.int64, states + 1),
            (self.words, np.int32, arcs),
            (self.costs, np.float32, arcs),
            (self.targets, np.int32, arcs),
            (self.backoff_states, np.int32, states),
            (self.backoff_costs, np.float32, states),
        )
        if not (
            all(array.dtype == dtype and array.shape == (size,) for array, dtype, size in layout)
            and all(array.flags.c_contiguous for array, _, _ in layout)
            and offsets[0] == 0
            and offsets[-1] == arcs
            and (offsets[1:] >= offsets[:-1]).all()
        ):
            raise GraphError("the back-off automaton's arrays do not fit together")
        if not (isinstance(self.start, int) and 0 <= self.start < states):
            raise GraphError("the back-off automaton has no start state")
        if ((self.targets < 0) | (self.targets >= states)).any():
            raise GraphError("an arc leads to a state that does not exist")
        shorter = self.backoff_states[1:]
        if (
            self.backoff_states[0] != -1
            or ((shorter < 0) | (shorter >= np.arange(1, states))).any()
        ):
            raise GraphError("a state does not back off to an earlier one")
        in_order = np.ones(arcs + 1, bool)
        in_order[1:-1] = self.words[1:] > self.words[:-1]
        in_order[offsets] = True
        if not in_order.all() or (self.words < 1).any():
            raise GraphError("a state's words are not positive, distinct and sorted")
        if not all((c > -np.inf).all() for c in (self.finals, self.costs, self.backoff_costs)):
            raise GraphError("a cost is NaN or minus infinity")
        for array, _, _ in layout:
            array.flags.writeable = False

    @property
    def num_states(self) -> int:
        return len(self.finals)

    @property
    def num_arcs(self) -> int:
        return len(self.words)

    @property
    def arrays(self) -> BackoffArrays:
        return BackoffArrays(*(getattr(self, name) for name in BackoffArrays._fields))

    def to_fst(self) -> Fst:
        """An acceptor whose back-offs are epsilon arcs, and so open also to words with an arc."""
        states = np.arange(self.num_states)
        sources = np.append(states[1:], states.repeat(np.diff(self.offsets)))
        targets = np.append(self.backoff_states[1:], self.targets)
        words = np.append(np.full(self.num_states - 1, EPSILON, np.int32), self.words)
        costs = np.append(self.backoff_costs[1:], self.costs)
        possible = costs < np.inf
        columns = (column[possible] for column in (sources, targets, words, words, costs))
        return Fst.from_arcs(self.start, self.finals, *columns)
