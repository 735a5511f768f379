"""What a search of CTC's scores does before each frame.

The scores are peaked: in most frames one state costs nothing, and all others are far behind. So
all are fetched at once, and most arcs are passed over for their target's score alone. A frame that
is sure to repeat the last one, as most blanks are, is skipped.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.jit import Closure, inline, kernel
from wfst_asr.jit.scores import ScoreTable, fetch
from wfst_asr.search.tokens import NONE, Graph, Search

_SHARE = 0.7  # Of the beam: a state whose score is above that is far behind.


@inline
def far_behind(search: Search) -> np.float32:
    return np.float32(_SHARE * search.beam)


@inline
def fetch_all(graph: Graph, table: ScoreTable, scorer: Closure, block: int) -> None:
    for state in range(graph.num_states):
        table.blocks[state], table.wanted[state] = block, state
    fetch(table, scorer, block, graph.num_states)


@inline
def is_spared(graph: Graph, search: Search, token: Any, cost: np.float32) -> bool:
    """A spelled word is dear, and has to outlast any known word that begins like it."""
    if not graph.is_open or token.history:
        return False
    is_near: Any = cost <= search.beam + graph.escape
    return graph.spells[token.node] and is_near


@inline
def is_idle(graph: Graph, search: Search, table: ScoreTable, lane: np.uint32) -> bool:
    """Whether every token would stay where it is for nothing, and has nowhere else to go."""
    costs, held, emitting = table.costs, NONE, False
    for token in search.tokens[: search.progress[0].tokens]:
        own = graph.nodes[token.node].state
        if own >= 0:
            if costs[np.uint32(own), lane] != 0:
                return False
            held, emitting = max(held, own), True
    near, bound = 0, far_behind(search)
    for state in range(np.uint32(graph.num_states)):
        cost = costs[state, lane]
        near += (cost <= bound) & ((cost != 0) | ((state >= graph.blanks) & (state != held)))
    return emitting and near == 0


@kernel
def drop_sure_frames(costs: NDArray[np.float32], blanks: int, beam: float) -> int:
    """Move to the front the frames that an open graph's words depend on, and count them.

    Where times do not matter, sure blanks are needed only to part two of the same token.
    """
    bound, kept, gap = np.float32(_SHARE * beam), 0, NONE
    for frame in range(len(costs)):
        row, last, near, shared = costs[frame], costs[max(kept - 1, 0)], 0, 0
        for state in range(np.uint32(blanks), np.uint32(len(row))):
            near += row[state] <= bound
            shared += (row[state] <= bound) & (last[state] <= bound)
        if not near:
            gap = frame
            continue
        if kept and shared:
            if gap != NONE:
                _copy(costs[gap], costs[kept])
                kept += 1
            elif near == 1 and row[blanks - 1] > bound and _is_sure(last, blanks, bound):
                continue
        _copy(row, costs[kept])
        kept, gap = kept + 1, NONE
    return kept


@inline
def _is_sure(row: NDArray[np.float32], blanks: int, bound: np.float32) -> bool:
    near = 0
    for state in range(np.uint32(blanks - 1), np.uint32(len(row))):
        near += row[state] <= bound
    return near == 1


@inline
def _copy(source: NDArray[np.float32], target: NDArray[np.float32]) -> None:
    for state in range(np.uint32(len(source))):
        target[state] = source[state]
