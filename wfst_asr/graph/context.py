"""C, the context transducer, for just the neighbours that occur."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.fst import EPSILON, Fst, ragged_indices
from wfst_asr.graph.alphabets import (
    NO_POSITION,
    TRAITS,
    UNIT,
    Mark,
    first_auxiliary,
    split_phone_label,
)

_EDGE = EPSILON  # As a neighbour: the start or the end of the utterance.


def build_c(lg: Fst, topology: HmmTopology) -> tuple[Fst, NDArray[Any]]:
    """C from units to the phones of `lg`, and the unit behind each input label.

    A state holds the last phone and the class of its left neighbour. The phone's unit is read when
    the right neighbour is written, so C is deterministic on the side that meets L. Where no right
    neighbour matters, a unit is read with its own phone, and a state holds only what the next phone
    sees of it. Determinization would take many times longer to undo that delay than for the rest.
    """
    table, auxiliary = topology.context, first_auxiliary(topology)
    silence = table.classes[topology.phones.index(topology.fillers[0])]
    phones, roles = split_phone_label(np.arange(auxiliary))
    traits, classes = TRAITS[roles], table.classes[phones].astype(np.int64)
    open_left, open_right = traits["open_left"], traits["open_right"]
    open_left[_EDGE] = open_right[_EDGE] = False
    seen = np.where(open_right, classes, silence)  # By the phone that follows.

    if table.looks_ahead:
        before, after = _neighbours(lg, np.arange(auxiliary))
        is_phone = (after != _EDGE) & (after < auxiliary)

        def state_after(left: NDArray[Any], phone: NDArray[Any]) -> NDArray[Any]:
            return np.where(open_left[phone], seen[left], silence) * auxiliary + phone

        start = silence * auxiliary + _EDGE
        states = np.unique(np.append(state_after(before[is_phone], after[is_phone]), start))
        offsets = np.searchsorted(before, np.arange(auxiliary + 1))
        source, pair = ragged_indices(offsets, states % auxiliary)
        left, centre, output = states[source] // auxiliary, before[pair], after[pair]
        right = np.where(output >= auxiliary, _EDGE, output)
        target = np.searchsorted(states, state_after(centre, right))
        target[right == _EDGE] = len(states)
        right = np.where(open_right[centre] & open_left[right], classes[right], silence)
        first, finals = np.searchsorted(states, start), np.append(np.full(len(states), np.inf), 0)
    else:
        _, firsts, alike = np.unique(seen, return_index=True, return_inverse=True)
        before, after = _neighbours(lg, firsts[alike])
        source, output = seen[before[after != _EDGE]], after[after != _EDGE]
        centre = np.where(output >= auxiliary, _EDGE, output)
        left, right = np.where(open_left[centre], source, silence), 0 * source
        target, first, finals = seen[centre], silence, np.zeros(table.hmms.shape[-1])

    passes = output >= auxiliary
    target[passes] = source[passes]
    reads = ~passes & (centre != _EDGE)
    left, centre, right = left[reads], centre[reads], right[reads]
    phone, position = phones[centre], traits["position"][centre]
    hmm = table.choose(position, phone, left, right, alone=position == NO_POSITION)
    sizes = (len(topology.hmms), len(topology.phones), len(Mark))
    keys = np.ravel_multi_index((hmm, phone, traits["mark"][centre]), sizes)
    keys, unit = np.unique(keys, return_inverse=True)
    units = np.zeros(len(keys) + 1, UNIT)
    units["hmm"][1:], units["phone"][1:], units["mark"][1:] = np.unravel_index(keys, sizes)

    ilabel = np.where(passes, output - auxiliary + len(units), EPSILON)
    ilabel[reads] = unit + 1
    return Fst.from_arcs(int(first), finals, source, target, ilabel, output), units


def _neighbours(lg: Fst, stand_ins: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Sorted pairs of a phone's stand-in and a label that follows, with no other phone between."""
    auxiliary = len(stand_ins)
    labels, targets = lg.arcs["ilabel"].astype(np.int64), lg.arcs["target"].astype(np.int64)
    is_phone = (labels != EPSILON) & (labels < auxiliary)
    size = max(auxiliary, int(labels.max(initial=0)) + 1)
    arrivals = targets[is_phone] * size + stand_ins[labels[is_phone]]
    arrivals = np.append(arrivals, lg.start * size + _EDGE)
    seen = frontier = _distinct(arrivals)
    pairs = []
    while len(frontier):
        state, phone = np.divmod(frontier, size)
        owner, arc = ragged_indices(lg.offsets, state)
        pairs.append(phone[lg.finals[state] < np.inf] * size + _EDGE)
        pairs.append((phone[owner] * size + labels[arc])[labels[arc] != EPSILON])
        onward = ~is_phone[arc]
        reached = _distinct(targets[arc[onward]] * size + phone[owner[onward]])
        frontier = np.setdiff1d(reached, seen, assume_unique=True)
        seen = np.append(seen, frontier)
    return np.divmod(_distinct(np.concatenate(pairs)), size)


def _distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Like np.unique, whose hash table is several times slower than sorting these."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) != 0]
