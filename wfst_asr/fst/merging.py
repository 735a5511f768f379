"""Merging the states whose arcs are the same, in one pass from the last state to the first.

That minimizes a machine whose arcs lead forward, or back to states that have no equal. The words
of a lexicon, and the HMMs of H, are such chains between hubs.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.fst.arrays import Fst, ragged_indices
from wfst_asr.jit import inline, kernel

_MIX = -0x61C8864680B583EB


def merge_endings(fst: Fst) -> Fst:
    """Every cost and label stays where it is."""
    same = np.arange(fst.num_states, dtype=np.int32)
    slots = np.zeros(2 * fst.num_states, np.int32)
    # As integers, so that costs hash and compare by their bits.
    rows = np.ascontiguousarray(fst.arcs).view(np.int32).reshape(-1, 4)
    _find_equals(fst.finals.view(np.int32), fst.offsets, rows, slots, same)
    is_kept = same == np.arange(fst.num_states)
    kept, numbers = np.flatnonzero(is_kept), (np.cumsum(is_kept, dtype=np.int32) - 1)[same]
    arcs = fst.arcs.take(ragged_indices(fst.offsets, kept)[1])
    arcs["target"] = numbers[arcs["target"]]
    offsets = np.append(0, np.cumsum(np.diff(fst.offsets)[kept]))
    return Fst(int(numbers[fst.start]), fst.finals[kept], offsets, arcs)


@kernel
def _find_equals(
    finals: NDArray[np.int32],
    offsets: NDArray[np.int64],
    rows: NDArray[np.int32],
    slots: NDArray[np.int32],
    same: NDArray[np.int32],
) -> None:
    for state in range(len(finals) - 1, -1, -1):
        code = np.int64(finals[state]) * _MIX
        for arc in range(offsets[state], offsets[state + 1]):
            code = (code + (np.int64(rows[arc, 0]) << 32) + rows[arc, 1]) * _MIX
            code = (
                code + (code >> 32) + (np.int64(rows[arc, 2]) << 32) + same[rows[arc, 3]]
            ) * _MIX
        slot = int((code >> 33 & 0x7FFFFFFF) * len(slots) >> 31)
        while slots[slot] and not _are_equal(finals, offsets, rows, same, state, slots[slot] - 1):
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if not slots[slot]:
            slots[slot] = state + 1
        same[state] = slots[slot] - 1


@inline
def _are_equal(finals: Any, offsets: Any, rows: Any, same: Any, one: int, other: int) -> bool:
    shift = offsets[other] - offsets[one]
    if finals[one] != finals[other] or offsets[other + 1] != offsets[one + 1] + shift:
        return False
    for arc in range(offsets[one], offsets[one + 1]):
        for column in range(3):
            if rows[arc, column] != rows[arc + shift, column]:
                return False
        if same[rows[arc, 3]] != same[rows[arc + shift, 3]]:
            return False
    return True
