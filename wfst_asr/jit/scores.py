"""How a search and a scorer meet, neither importing the other."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wfst_asr.jit import lanes
from wfst_asr.jit.arguments import Packed
from wfst_asr.jit.kernels import Closure, inline


class ScoreTable(NamedTuple):
    """The search lists states in `wanted`, and the scorer fills their rows of `costs`."""

    request: NDArray[np.int64]  # The block's first frame, and how many states are wanted.
    wanted: NDArray[np.uint32]
    costs: NDArray[np.float32]  # (states, lanes.WIDTH): negated log likelihoods, never NaN.
    blocks: NDArray[np.int32]  # For each state, the block of frames that its row holds.


def score_table(num_states: int) -> Packed[ScoreTable]:
    request, wanted = np.zeros(2, np.int64), np.empty(num_states, np.uint32)
    costs, blocks = lanes.empty(num_states, lanes.WIDTH), np.empty(num_states, np.int32)
    return Packed(ScoreTable(request, wanted, costs, blocks))


@inline
def want(table: ScoreTable, state: int, block: int, count: int) -> int:
    """List a state unless the table has it for this block. Returns how many are listed then."""
    if table.blocks[state] != block:
        table.blocks[state], table.wanted[count] = block, state
        return count + 1
    return count


@inline
def fetch(table: ScoreTable, scorer: Closure, block: int, count: int) -> None:
    if count:
        table.request[0], table.request[1] = block * lanes.WIDTH, count
        lanes.run(scorer)


class Scorer(Protocol):
    @property
    def num_frames(self) -> int: ...

    @property
    def num_states(self) -> int: ...

    def bind(self, table: Packed[ScoreTable]) -> Closure:
        """A kernel that answers the table's request each time it is run."""
