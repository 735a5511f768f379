"""The token-passing kernel.

A frame has four steps: tokens pass along arcs and recombine into candidates; the scorer is asked
for those states that it has not yet scored in this block of frames; candidates are pruned; and the
survivors pass along silent arcs. Tokens are replaced only when the frame is whole, so a frame that
runs out of room can be run again.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.jit import Closure, inline, kernel, lanes
from wfst_asr.jit.lanes import WIDTH
from wfst_asr.jit.scores import ScoreTable, fetch, want
from wfst_asr.search.best_arrivals import pass_best
from wfst_asr.search.blank_skipping import far_behind, fetch_all, is_idle, is_spared
from wfst_asr.search.heap import pop, push
from wfst_asr.search.lm_composition import read_word
from wfst_asr.search.tokens import NONE, TOKENS_FULL, VISITS_FULL, Graph, Search
from wfst_asr.search.word_lattice import append_word, join, scatter

_LARGEST = np.float32(3e38)
_CUTOFF_SLACK = 8.0  # What a candidate may make up on the best in one frame's scores.


@kernel
def pass_tokens(
    graph: Graph, search: Search, table: ScoreTable, scorer: Closure, span: NDArray[np.int64]
) -> None:
    """Search the scorer's frames in `span`, whose start moves up, until it or the room runs out.

    Frame -1 consumes nothing: it follows the silent arcs from the start node.
    """
    progress, block = search.progress[0], NONE
    for frame in range(span[0], span[1]):
        visits, best, cutoff = progress.visits, np.float32(0), np.float32(search.beam)
        if frame < 0:
            search.candidates[0] = search.tokens[0]
            progress.candidates = 1
        else:
            lane = np.uint32(frame % WIDTH)
            if graph.blanks:
                if block != frame // WIDTH:
                    block = frame // WIDTH
                    fetch_all(graph, table, scorer, block)
                if is_idle(graph, search, table, lane):
                    progress.frames += 1
                    span[0] += 1
                    continue
            limit = np.float32(min(search.beam, progress.cutoff + _CUTOFF_SLACK, _LARGEST))
            if len(search.offers):
                best = pass_best(graph, search, table, scorer, frame, limit)
            else:
                _pass_emitting(graph, search, table, lane, limit)
                best = _add_scores(graph, search, table, scorer, frame)
            cutoff = _prune(graph, search, table, frame, best)
        emitting = progress.candidates
        if graph.has_silent_arcs:
            _pass_silent(graph, search, min(cutoff + np.float32(graph.escape), _LARGEST))
        if progress.full:
            progress.visits = visits
            return
        for i in range(progress.candidates):
            search.tokens[i] = search.candidates[i]
        for i in range(emitting, progress.candidates):
            search.slots[search.candidates[i].slot] = NONE
        progress.tokens = progress.candidates
        progress.cost += best
        progress.cutoff = cutoff
        progress.frames += frame >= 0
        span[0] += 1


@kernel
def pass_in_step(closures: NDArray[np.int64], spans: NDArray[np.int64], end: int) -> int:
    """Run several bound `pass_tokens` up to `end`, in turns of one block of frames.

    Returns the one that ran out of room, or NONE.
    """
    for stop in range((spans[-1, 0] // WIDTH + 1) * WIDTH, end + WIDTH, WIDTH):
        for turn in range(len(spans)):
            spans[turn, 1] = min(stop, end)
            lanes.run((closures[turn, 0], closures[turn, 1]))
            if spans[turn, 0] < spans[turn, 1]:
                return turn
    return NONE


@kernel
def pass_and_record(
    graph: Graph,
    search: Search,
    table: ScoreTable,
    scorer: Closure,
    span: NDArray[np.int64],
    costs: NDArray[np.float32],
) -> None:
    """Search from the start of `span`, and write what each frame adds to the best token's cost."""
    for frame in range(span[0], len(costs)):
        search.progress[0].cost, span[1] = 0, frame + 1
        pass_tokens(graph, search, table, scorer, span)
        if span[0] == frame:
            return
        costs[frame] = search.progress[0].cost


@inline
def _pass_emitting(
    graph: Graph, search: Search, table: ScoreTable, lane: np.uint32, limit: np.float32
) -> None:
    """Only for a graph with blanks are the frame's scores in the table already."""
    progress = search.progress[0]
    bound = _LARGEST
    if graph.is_open:  # The best token may have no way on, so the beam waits for the scores.
        limit, bound = _LARGEST, far_behind(search)
    count = 0
    # Self-loops cannot collide with one another, and so need no comparison.
    for token in search.tokens[: progress.tokens]:
        node = graph.nodes[token.node]
        cost = token.cost + node.loop
        if cost <= limit and not (graph.is_open and table.costs[node.state, lane] > bound):
            slot = _find_slot(search, token.node, token.history, 0)
            search.slots[slot] = count
            candidate = search.candidates[np.uint32(count)]
            search.candidates[np.uint32(count)] = token
            candidate.cost, candidate.slot, candidate.entered = cost, slot, 0
            count += 1
    progress.candidates = count
    for token in search.tokens[: progress.tokens]:
        node = graph.nodes[token.node]
        left = node.state if node.state >= 0 else token.entered - 1
        for arc in range(node.first, node.silent):
            if graph.blanks:
                state = graph.arc_states[arc]
                if table.costs[state, lane] > bound or state == left:
                    continue
            _follow(graph, search, token, graph.arcs[arc], limit, 1, 0)


@inline
def _find_slot(search: Search, node: int, history: int, left: int) -> np.uint32:
    """The slot that holds this node's candidate, or else the free one where it belongs.

    Unless `left` is 0, the candidate must also have `entered` so.
    """
    mask = np.uint32(len(search.slots) - 1)
    slot = np.uint32(scatter((np.int64(history) << 32) + node) & mask)
    while search.slots[slot] != NONE:
        held = search.candidates[np.uint32(search.slots[slot])]
        if (held.node == node) & (held.history == history) & ((not left) | (held.entered == left)):
            break
        slot = np.uint32((slot + np.uint32(1)) & mask)
    return slot


@inline
def _follow(
    graph: Graph, search: Search, token: Any, arc: Any, limit: np.float32, entered: int, left: int
) -> bool:
    """Pass a token along an arc. True if that made a new candidate."""
    cost, history = token.cost + arc.cost, token.history
    if arc.word and len(graph.model.prepaid):
        # Before paths recombine, so that they meet at their true costs.
        further, history = read_word(graph.model, search.recent_words, history, arc.word)
        cost += further
    if not cost <= limit:
        return False
    progress = search.progress[0]
    slot = _find_slot(search, arc.target, history, left)
    index = search.slots[slot]
    is_new = index == NONE
    if is_new:
        index = np.int32(progress.candidates)
        if index == len(search.candidates):
            progress.full = TOKENS_FULL
            return False
        progress.candidates += 1
        search.slots[slot] = index
    candidate = search.candidates[np.uint32(index)]
    link = token.link
    if is_new:
        if arc.word:
            link = append_word(search, link, arc.word)
    else:
        extra = cost - candidate.cost
        if extra >= search.lattice_beam:
            return False
        if arc.word:
            link = append_word(search, link, arc.word)
        if link != candidate.link and -extra < search.lattice_beam:
            better, worse = (link, candidate.link) if extra < 0 else (candidate.link, link)
            link = candidate.link = join(search, better, worse, abs(extra))
        if extra >= 0:
            return False
    candidate.node, candidate.history = arc.target, history
    candidate.cost, candidate.acoustic = cost, token.acoustic
    candidate.visit, candidate.link, candidate.slot = token.visit, link, slot
    candidate.entered = entered
    return is_new


@inline
def _add_scores(
    graph: Graph, search: Search, table: ScoreTable, scorer: Closure, frame: int
) -> np.float32:
    """Add the frame's scores and return the best cost. Candidates' slots give way to states."""
    candidates = search.candidates[: search.progress[0].candidates]
    block, lane = frame // WIDTH, np.uint32(frame % WIDTH)
    missing = 0
    for candidate in candidates:
        search.slots[candidate.slot] = NONE
        state = candidate.slot = np.uint32(graph.nodes[candidate.node].state)
        missing = want(table, state, block, missing)
    fetch(table, scorer, block, missing)
    best = np.float32(np.inf)
    for candidate in candidates:
        candidate.cost += table.costs[candidate.slot, lane]
        best = min(best, candidate.cost)
    return best


@inline
def _cap(search: Search, best: np.float32) -> tuple[np.float32, np.float32, int]:
    """Costs up to the first bound survive, and so many more of those up to the second."""
    candidates = search.candidates[: search.progress[0].candidates]
    beam = min(np.float32(search.beam), _LARGEST)
    if len(candidates) <= search.max_active:
        return beam, beam, 0
    widest = np.float32(1e-3)
    for candidate in candidates:
        if candidate.cost - best <= beam:
            widest = max(widest, candidate.cost - best)
    histogram = search.histogram
    histogram[:] = 0
    width = widest / np.float32(len(histogram) - 2)
    for candidate in candidates:
        histogram[np.uint32(min((candidate.cost - best) / width, len(histogram) - 1))] += 1
    room = search.max_active
    for place in range(len(histogram) - 1):
        if histogram[place] > room:
            return width * np.float32(place if place else -1), width * np.float32(place + 1), room
        room -= histogram[place]
    return beam, beam, 0


@inline
def _prune(
    graph: Graph, search: Search, table: ScoreTable, frame: int, best: np.float32
) -> np.float32:
    """Keep the candidates within the beam and the cap, record visits, and return the cutoff."""
    progress = search.progress[0]
    if progress.visits + progress.candidates > len(search.visits):
        progress.full = VISITS_FULL
    if progress.full or best == np.inf:
        progress.candidates = 0
    certain, cutoff, room = _cap(search, best)
    reserved = certain < 0  # If not even the best is certain, a place is kept for it.
    kept, visits, lane = 0, progress.visits, np.uint32(frame % WIDTH)
    for candidate in search.candidates[: progress.candidates]:
        cost = candidate.cost - best
        if cost > certain and not is_spared(graph, search, candidate, cost):
            if cost > cutoff or room <= (reserved and cost > 0):
                continue
            room, reserved = room - 1, reserved and cost > 0
        # Written whether or not it is kept: that is cheaper than a mispredicted branch.
        visit, entered = search.visits[np.uint32(visits)], candidate.entered
        visit.previous, visit.node = candidate.visit, candidate.node
        visit.frame, visit.acoustic_before = progress.frames, candidate.acoustic
        acoustic = candidate.acoustic * np.float32(1 - entered)
        survivor = search.candidates[np.uint32(kept)]
        survivor.node, survivor.history = candidate.node, candidate.history
        survivor.cost, survivor.link = cost, candidate.link
        survivor.acoustic = acoustic + table.costs[candidate.slot, lane]
        survivor.visit = candidate.visit + entered * (visits - candidate.visit)
        visits += entered
        kept += 1
    progress.candidates, progress.visits = kept, visits
    return cutoff


@inline
def _pass_silent(graph: Graph, search: Search, limit: np.float32) -> None:
    """Follow silent arcs, shallowest node first, so that each is expanded once and when final."""
    progress = search.progress[0]
    emitting, turn, queued = progress.candidates, 0, 0
    while turn < emitting or queued:
        if turn < emitting:
            index, turn = turn, turn + 1
        else:
            queued -= 1
            index = pop(search.queue, queued) & 0xFFFFFFFF
        token = search.candidates[np.uint32(index)]
        node = graph.nodes[token.node]
        left = (node.state + 1 if node.state >= 0 else token.entered) if graph.blanks else 0
        for arc in range(node.silent, node.end):
            if _follow(graph, search, token, graph.arcs[arc], limit, left, left):
                depth = -graph.nodes[graph.arcs[arc].target].state
                push(search.queue, queued, (np.int64(depth) << 32) + progress.candidates - 1)
                queued += 1
