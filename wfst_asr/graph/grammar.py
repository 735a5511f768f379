"""G, made deterministic so that every later determinization ends."""

import numpy as np

from wfst_asr.errors import GraphError
from wfst_asr.fst import EPSILON, Fst, WordAcceptor, from_openfst, require_pynini, to_openfst
from wfst_asr.graph.algorithms import DELTA, minimize

_GROWTH_LIMIT, _SMALL = 4, 2000  # Determinization may give this many states: times, plus.


def build_g(acceptor: WordAcceptor, weight: float) -> tuple[Fst, int]:
    """G from words and disambiguation symbols to words, and how many such symbols it reads."""
    pynini = require_pynini()
    machine = to_openfst(acceptor.fst).rmepsilon(delta=DELTA)
    if machine.num_states() == 0:
        raise GraphError("the grammar has no sentence")
    limit = _GROWTH_LIMIT * machine.num_states() + _SMALL
    # Some legal grammars have no deterministic form, or one of exponential size.
    deterministic = pynini.determinize(machine, delta=DELTA, nstate=limit)
    if deterministic.num_states() < limit:
        machine = deterministic
    return _tell_apart(from_openfst(minimize(machine)), len(acceptor.words), weight)


def _tell_apart(fst: Fst, first_auxiliary: int, weight: float) -> tuple[Fst, int]:
    """Scale the costs, and put #k before the k-th repeat of a word among a state's arcs."""
    sources = fst.sources()
    order = np.lexsort((fst.arcs["ilabel"], sources))
    arcs = fst.arcs.take(order)
    place = np.arange(len(arcs))
    is_first = np.diff(sources, prepend=-1).astype(bool) | (
        np.diff(arcs["ilabel"], prepend=-1) != 0
    )
    rank = place - np.maximum.accumulate(place * is_first)
    repeats = np.flatnonzero(rank)
    detours = fst.num_states + np.arange(len(repeats))
    moved = sources.copy()
    moved[repeats] = detours
    finals = np.full(fst.num_states + len(repeats), np.inf)
    is_final = np.flatnonzero(fst.finals < np.inf)
    finals[is_final] = weight * fst.finals[is_final]
    nothing = np.full(len(repeats), EPSILON)
    result = Fst.from_arcs(
        fst.start,
        finals,
        np.append(moved, sources[repeats]),
        np.append(arcs["target"], detours),
        np.append(arcs["ilabel"], first_auxiliary + rank[repeats] - 1),
        np.append(arcs["olabel"], nothing),
        np.append(weight * arcs["cost"], nothing),
    )
    return result, int(rank.max(initial=0))
