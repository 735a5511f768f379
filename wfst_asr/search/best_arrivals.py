"""A frame's emitting arcs, where only the best path is wanted and the graph is small.

Without a lattice, a path that loses leaves no trace. Each node then needs just one integer, with a
cost in its upper half and the move in its lower, and to recombine is to take a minimum. That needs
no hash and no branch, and a token is made only for a winner that is within the beam.
"""

import numpy as np

from wfst_asr.fst import NodeGraph
from wfst_asr.jit import Closure, inline
from wfst_asr.jit.lanes import WIDTH
from wfst_asr.jit.scores import ScoreTable, fetch, want
from wfst_asr.search.tokens import TOKENS_FULL, Graph, Search
from wfst_asr.search.word_lattice import append_word

ARRIVAL = np.dtype([("node", "u4"), ("state", "u4"), ("move", "u4"), ("cost", "f4")])
NO_OFFER = np.uint64(2**64 - 1)

# A move is an arc's place among its node's, or 0 for the self-loop, and then the token.
_TOKEN_BITS = 16  # Which also bounds what each of many streams keeps for all nodes.
_MOST_NODES, _MOST_ARCS = 1 << _TOKEN_BITS, (1 << 32 - _TOKEN_BITS) - 1
_SIGN = 1 << 31


def is_small(graph: NodeGraph) -> bool:
    nodes = graph.nodes
    return len(nodes) <= _MOST_NODES and 0 < (nodes["silent"] - nodes["first"]).max() <= _MOST_ARCS


@inline
def pass_best(
    graph: Graph, search: Search, table: ScoreTable, scorer: Closure, frame: int, limit: np.float32
) -> np.float32:
    """Make the scored candidates, with states for slots, and return the best cost."""
    count = 0
    for index in range(search.progress[0].tokens):
        token = search.tokens[np.uint32(index)]
        node, cost, move = graph.nodes[token.node], token.cost, index
        count += _offer(search, count, token.node, cost + node.loop, move, limit)
        place, end = np.int64(node.first), np.int64(node.silent)
        while place < end:
            arc = graph.arcs[np.uint64(place)]
            place, move = place + 1, move + _MOST_NODES
            count += _offer(search, count, arc.target, cost + arc.cost, move, limit)

    block, lane, missing = frame // WIDTH, np.uint32(frame % WIDTH), 0
    for arrival in search.arrivals[:count]:
        offer = search.offers[arrival.node]
        search.offers[arrival.node] = NO_OFFER
        arrival.move, arrival.cost = np.uint32(offer), _cost_of(offer)
        state = arrival.state = np.uint32(graph.nodes[arrival.node].state)
        missing = want(table, state, block, missing)
    fetch(table, scorer, block, missing)
    best = np.float32(np.inf)
    for arrival in search.arrivals[:count]:
        arrival.cost += table.costs[arrival.state, lane]
        best = min(best, arrival.cost)
    beam, kept = np.float32(search.beam), 0
    for index in range(count):
        is_near = search.arrivals[np.uint32(index)].cost - best <= beam
        search.arrivals[np.uint32(kept)] = search.arrivals[np.uint32(index)]
        kept += is_near
    _make_candidates(graph, search, kept)
    return best


@inline
def _offer(
    search: Search, count: int, node: int, cost: np.float32, move: int, limit: np.float32
) -> bool:
    """True if this is the first offer to the node, which is then arrival number `count`."""
    bits = np.int64(np.float32(cost).view(np.int32))
    ordered = bits ^ (bits >> 31 | _SIGN)  # As unsigned integers, these compare as the costs do.
    is_near = cost <= limit
    offer = np.uint64(ordered << 32 | move | (np.int64(is_near) - 1))
    held = search.offers[node]
    search.offers[node] = min(held, offer)
    search.arrivals[np.uint32(count)].node = node
    return is_near & (held == NO_OFFER)


@inline
def _cost_of(offer: np.uint64) -> np.float32:
    ordered = np.int64(offer) >> 32
    return np.int32(ordered ^ (~ordered >> 31 | -_SIGN)).view(np.float32)


@inline
def _make_candidates(graph: Graph, search: Search, count: int) -> None:
    progress = search.progress[0]
    if count > len(search.candidates):
        progress.full, count = TOKENS_FULL, 0
    progress.candidates, words = count, 0
    for index in range(count):
        arrival, candidate = search.arrivals[np.uint32(index)], search.candidates[np.uint32(index)]
        token = search.tokens[np.uint32(arrival.move & _MOST_NODES - 1)]
        place = np.int64(arrival.move >> _TOKEN_BITS)
        entered = -place >> 63  # All ones or none, as a mask that does not become a branch.
        word = graph.arcs[np.uint32(graph.nodes[token.node].first + place - 1 & entered)].word
        word &= entered
        candidate.node, candidate.history = arrival.node, token.history
        candidate.cost, candidate.acoustic = arrival.cost, token.acoustic
        candidate.visit, candidate.link = token.visit, token.link
        candidate.slot, candidate.entered = arrival.state, -entered
        search.queue[np.uint32(words)] = word << 32 | index
        words += word > 0
    for entry in search.queue[:words]:
        candidate = search.candidates[np.uint32(entry)]
        candidate.link = append_word(search, candidate.link, entry >> 32)
