"""The HMMs of a model: which states they pass through, and by which transitions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.checks import require, require_array, within


@dataclass(frozen=True, eq=False)
class Hmms:
    """HMM h has the tied states `states[h]`, padded with -1, and is entered at the first.

    `transitions[matrices[h], i, j]` is the probability of going from its i-th state to its j-th,
    and the last column that of leaving the HMM.
    """

    states: NDArray[np.int32]
    matrices: NDArray[np.int32]
    transitions: NDArray[np.float32]

    def __post_init__(self) -> None:
        require_array("states", self.states, np.int32, 2)
        require_array("matrices", self.matrices, np.int32, 1)
        require_array("transitions", self.transitions, np.float32, 3)
        count, longest = self.states.shape
        require(
            self.matrices.shape == (count,)
            and self.transitions.shape[1:] == (longest, longest + 1)
            and within(self.matrices, 0, len(self.transitions)),
            "each HMM has a transition matrix",
        )
        require(within(self.transitions, 0, 1.001), "transition probabilities are from 0 to 1")
        require(self.states[:, 0].min() >= 0, "each HMM has a state")
        require(self.transitions[:, :, -1].any(axis=1).all(), "each HMM can be left")
        entered = self.transitions[:, :, :-1].any(axis=1)[self.matrices]
        require((self.states[entered] >= 0).all(), "transitions lead to states that exist")

    def __len__(self) -> int:
        return len(self.states)
