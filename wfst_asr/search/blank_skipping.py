"""What a search of CTC's scores does before each frame.

The scores are peaked: in most frames one state costs nothing, and all others are far behind. So
all are fetched at once, and most arcs are passed over for their target's score alone. A frame that
is sure to repeat the last one, as most blanks are, is skipped.
"""

from typing import Any

import numpy as np

from wfst_asr.jit import Closure, inline, lanes
from wfst_asr.jit.lanes import WIDTH
from wfst_asr.jit.scores import ScoreTable
from wfst_asr.search.tokens import NONE, Graph, Search

_SHARE = 0.7  # Of the beam: a state whose score is above that is far behind.


@inline
def far_behind(search: Search) -> np.float32:
    return np.float32(_SHARE * search.beam)


@inline
def fetch_all(graph: Graph, table: ScoreTable, scorer: Closure, block: int) -> None:
    for state in range(graph.num_states):
        table.blocks[state], table.wanted[state] = block, state
    table.request[0], table.request[1] = block * WIDTH, graph.num_states
    lanes.run(scorer)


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
