"""Reading the history behind tokens, and dropping what no live token needs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.jit import inline, kernel
from wfst_asr.search.lm_composition import weighted
from wfst_asr.search.tokens import EMPTY_HISTORY, NONE, Graph, Records, Search
from wfst_asr.search.word_lattice import join


class Trace(NamedTuple):
    """Room for the parts of a `BestPath`."""

    labels: NDArray[np.int32]
    boundaries: NDArray[np.int64]
    costs: NDArray[np.float32]
    words: NDArray[np.int32]
    counts: NDArray[np.int64]  # Of visits and of words.


@inline
def _total(graph: Graph, token: Any, complete: bool) -> np.float32:
    if not complete:
        return token.cost
    ending = weighted(graph.model, graph.model.finals[token.history])
    return token.cost + graph.finals[token.node] + ending


@kernel
def choose_token(
    graph: Graph, search: Search, complete: bool, join_alternatives: bool, out: Records
) -> bool:
    """Copy the best token to `out`, if there is one: at the graph's end, if `complete`."""
    chosen = out[0]
    chosen.cost = np.inf
    tokens = search.tokens[: search.progress[0].tokens]
    for token in tokens:
        cost = _total(graph, token, complete)
        if cost < chosen.cost:
            out[0] = token
            chosen.cost = cost
    if join_alternatives:
        best_link = chosen.link
        for token in tokens:
            extra = _total(graph, token, complete) - chosen.cost
            if extra < search.lattice_beam and token.link != best_link:
                chosen.link = join(search, chosen.link, token.link, extra)
    return chosen.cost < np.inf


@kernel
def trace(search: Search, token: Records, labels: NDArray[np.int32], out: Trace) -> None:
    """Count a token's visits and words, and copy as many as fit to the ends of the arrays."""
    counts = out.counts
    counts[0], counts[1] = 0, _trace_words(search, token[0].link, out.words)
    index, cost = token[0].visit, token[0].acoustic
    out.boundaries[-1] = search.progress[0].frames
    while index != NONE:
        visit = search.visits[index]
        counts[0] += 1
        if counts[0] <= len(out.labels):
            out.labels[-counts[0]], out.costs[-counts[0]] = labels[visit.node], cost
            out.boundaries[-counts[0] - 1] = visit.frame
        index, cost = visit.previous, visit.acoustic_before


@kernel
def best_words(graph: Graph, search: Search, out: NDArray[np.int32]) -> int:
    """Count the words of the best path to the graph's end, or return NONE if there is none.

    As many as fit are copied to the end of `out`.
    """
    least, link = np.float32(np.inf), NONE
    for token in search.tokens[: search.progress[0].tokens]:
        cost = _total(graph, token, True)
        if cost < least:
            least, link = cost, token.link
    return NONE if link == NONE else _trace_words(search, link, out)


@inline
def _trace_words(search: Search, link: int, out: NDArray[np.int32]) -> int:
    count = 0
    while link != EMPTY_HISTORY:
        if search.links[link].word:
            count += 1
            if count <= len(out):
                out[-count] = search.links[link].word
        link = search.links[link].previous
    return count


@kernel
def collect_visits(tokens: Records, visits: Records, moved: NDArray[np.int32]) -> int:
    """Pack the visits that lie behind the tokens at the front, and count them."""
    moved[:] = NONE
    for token in tokens:
        index = token.visit
        while index != NONE and moved[index] == NONE:
            moved[index] = 0
            index = visits[index].previous
    count = 0
    for index in range(len(visits)):
        if moved[index] != NONE:
            visits[count] = visits[index]
            if visits[count].previous != NONE:
                visits[count].previous = moved[visits[count].previous]
            moved[index] = count
            count += 1
    for token in tokens:
        if token.visit != NONE:
            token.visit = moved[token.visit]
    return count


@kernel
def collect_links(
    tokens: Records,
    links: Records,
    beam: float,
    extras: NDArray[np.float32],
    moved: NDArray[np.int32],
    out: Records,
) -> int:
    """Pack into `out` the links within the beam of some token's best history, and count them."""
    extras[:] = np.inf
    for token in tokens:
        extras[token.link] = 0
    for index in range(len(links) - 1, EMPTY_HISTORY, -1):
        link, extra = links[index], extras[index]
        if extra < np.inf:
            extras[link.previous] = min(extras[link.previous], extra)
            if not link.word and extra + link.extra < beam:
                extras[link.other] = min(extras[link.other], extra + link.extra)
    out[EMPTY_HISTORY] = links[EMPTY_HISTORY]
    moved[EMPTY_HISTORY] = EMPTY_HISTORY
    count = 1
    for index in range(count, len(links)):
        link = links[index]
        if extras[index] == np.inf:
            continue
        previous = moved[index] = moved[link.previous]
        other = NONE
        if not link.word:
            if not extras[index] + link.extra < beam or moved[link.other] == previous:
                continue
            other = moved[link.other]
        out[count] = link
        out[count].previous, out[count].other = previous, other
        moved[index] = count
        count += 1
    for token in tokens:
        token.link = moved[token.link]
    return count
