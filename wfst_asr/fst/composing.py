"""Composition and determinization in one pass, for the machines of a decoding graph.

The composition itself is never stored, and most subsets have one member, so this takes a
fraction of the time of OpenFst's general algorithms. The results have the same paths and costs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import GraphError
from wfst_asr.fst.arrays import ARC, EPSILON, Fst
from wfst_asr.fst.openfst import DELTA
from wfst_asr.jit import inline, kernel

_OWED = 6  # Output labels that may wait for the input to decide among them.
# A state of each machine, and what is still to be paid and written on the way there.
_MEMBER = np.dtype(
    [("left", "<i4"), ("right", "<i4"), ("cost", "<f4"), ("count", "<i4"), ("owed", "<i4", _OWED)]
)
_PROGRESS = np.dtype([(name, "<i8") for name in ("done", "states", "hashed", "moves")])
_ENDED = -1  # As both states: the input is over, and only labels are owed.
_DONE, _FULL, _TOO_LATE = 0, 1, 2
_MIX = -0x61C8864680B583EB


class _Machine(NamedTuple):
    finals: NDArray[np.float32]
    offsets: NDArray[np.int64]
    arcs: NDArray[Any]
    meeting: NDArray[np.int32]  # Each arc's label on the side of the other machine, sorted.


class _Work(NamedTuple):
    progress: NDArray[Any]
    finals: NDArray[np.float32]
    offsets: NDArray[np.int64]
    arcs: NDArray[Any]
    bounds: NDArray[np.int64]  # Of each state's members.
    members: NDArray[Any]
    slots: NDArray[np.int32]  # A hash table of states, counted from 1.
    moves: NDArray[Any]  # From one state: the members that its arcs lead to,
    labels: NDArray[np.int32]  # the input labels on the way,
    order: NDArray[np.int32]  # and their order.


def compose(left: Fst, right: Fst, *, determinize: bool = False) -> Fst:
    """The states that can be reached, breadth first, with arcs in the order of their input labels.

    An input epsilon of `right` is followed only from a state of `left` that has no output epsilon.
    To be determinized, the composition must be functional; epsilon then counts as a label.
    """
    first, second = _sorted(left, "olabel"), _sorted(right, "ilabel")
    work = _room(None, 4 * (left.num_arcs + right.num_arcs), 1024)
    work.members[0], work.bounds[1] = (left.start, right.start, 0, 0, 0), 1
    progress = work.progress[0]
    progress["states"] = 1
    while (outcome := _expand(first, second, work, int(determinize))) == _FULL:
        moves = int(progress["moves"])
        used = max(work.offsets[progress["done"]], work.bounds[progress["states"]])
        work = _room(work, int(used) + moves + 2, moves)
    if outcome == _TOO_LATE:
        raise GraphError("the graph cannot be determinized: its words are told apart too late")
    count = int(progress["states"])
    return Fst(0, work.finals[:count], work.offsets[: count + 1], work.arcs[: work.offsets[count]])


def _sorted(fst: Fst, side: str) -> _Machine:
    arcs, keys = fst.arcs, fst.sources() << 32 | fst.arcs[side]
    if (keys[1:] < keys[:-1]).any():
        arcs = arcs.take(np.argsort(keys, kind="stable"))
    arrays = (fst.finals, fst.offsets, arcs, arcs[side])
    return _Machine(*map(np.ascontiguousarray, arrays))


def _room(old: _Work | None, size: int, moves: int) -> _Work:
    """For so many states, arcs and members. Pages that are never written cost nothing."""
    size, moves = 1 << size.bit_length(), 1 << moves.bit_length()
    scratch = np.empty(moves, _MEMBER), np.empty(moves, np.int32), np.empty(moves, np.int32)
    if old and size <= len(old.arcs):
        return _Work(*old[:-3], *scratch)
    new = _Work(
        old.progress if old else np.zeros(1, _PROGRESS),
        np.empty(size, np.float32),
        np.zeros(size + 1, np.int64),
        np.empty(size, ARC),
        np.zeros(size + 1, np.int64),
        np.empty(size, _MEMBER),
        np.zeros(size + size // 2, np.int32),
        *scratch,
    )
    kept: Any = zip(old[1:6], new[1:6], strict=True) if old else ()
    for before, after in kept:
        after.view(np.uint8)[: before.nbytes] = before.view(np.uint8)
    new.progress["hashed"] = 0
    return new


@kernel
def _expand(left: _Machine, right: _Machine, work: _Work, merges: int) -> int:
    """Give states their arcs, until all have them or the room runs out."""
    progress = work.progress[0]
    for state in range(progress.hashed, progress.states):
        work.slots[_slot(work, work.bounds[state], work.bounds[state + 1])] = state + 1
    for state in range(progress.done, len(work.finals)):
        progress.done, progress.hashed = state, progress.states
        if state == progress.states:
            break
        progress.moves, work.finals[state] = 0, np.inf
        for index in range(work.bounds[state], work.bounds[state + 1]):
            member = work.members[index]
            if member.count == _OWED:
                return _TOO_LATE
            _add_moves(left, right, work, member, state)
        count, written = progress.moves, work.offsets[state]
        used = max(written, work.bounds[progress.states]) + count + 1
        if count > len(work.moves) or used >= len(work.arcs):
            return _FULL
        _sort(work, count)
        first = 0
        for end in range(1, count + 1):
            label = work.labels[work.order[first]]
            if end == count or not merges or work.labels[work.order[end]] != label:
                _add_arc(work, work.arcs[written], first, end)
                first, written = end, written + 1
        work.offsets[state + 1] = written
    return _DONE


@inline
def _add_moves(left: _Machine, right: _Machine, work: _Work, member: Any, state: int) -> None:
    a, b = member.left, member.right
    ending = np.float32(0) if a == _ENDED else left.finals[a] + right.finals[b]
    if ending < np.inf and member.count:
        _move(work, member, EPSILON, EPSILON, ending, _ENDED, _ENDED)
    elif ending < np.inf:
        work.finals[state] = min(work.finals[state], member.cost + ending)
    if a == _ENDED:
        return
    i, i_end, j, j_end = (
        left.offsets[a],
        left.offsets[a + 1],
        right.offsets[b],
        right.offsets[b + 1],
    )
    goes_first = i < i_end and left.meeting[i] == EPSILON
    can_end = right.finals[b] < np.inf or (j < j_end and right.meeting[j] == EPSILON)
    while i < i_end and left.meeting[i] == EPSILON:
        arc, i = left.arcs[i], i + 1
        if can_end or left.offsets[arc.target] < left.offsets[arc.target + 1]:
            _move(work, member, arc.ilabel, EPSILON, arc.cost, arc.target, b)
    while j < j_end and right.meeting[j] == EPSILON:
        arc, j = right.arcs[j], j + 1
        if not goes_first:
            _move(work, member, EPSILON, arc.olabel, arc.cost, a, arc.target)
    while i < i_end and j < j_end:
        if left.meeting[i] < right.meeting[j]:
            i = _seek(left.meeting, i, i_end, right.meeting[j])
        elif left.meeting[i] > right.meeting[j]:
            j = _seek(right.meeting, j, j_end, left.meeting[i])
        else:
            arc = left.arcs[i]
            for other in right.arcs[j:j_end]:
                if other.ilabel != arc.olabel:
                    break
                cost = arc.cost + other.cost
                _move(work, member, arc.ilabel, other.olabel, cost, arc.target, other.target)
            i += 1


@inline
def _seek(labels: NDArray[np.int32], low: int, high: int, label: int) -> int:
    """The first place in the range whose label is not below this one."""
    while low < high:
        middle = (low + high) >> 1
        if labels[middle] < label:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _move(work: _Work, member: Any, read: int, written: int, cost: Any, a: int, b: int) -> None:
    """Moves that find no room are still counted."""
    if cost == np.inf:
        return
    index = work.progress[0].moves
    work.progress[0].moves += 1
    if index < len(work.moves):
        work.moves[index], work.labels[index], work.order[index] = member, read, index
        move = work.moves[index]
        move.left, move.right, move.cost = a, b, member.cost + cost
        if written != EPSILON:
            move.owed[move.count] = written
            move.count += 1


@inline
def _sort(work: _Work, count: int) -> None:
    """By label, states and cost. Shell's sort needs no memory, and is quick on the usual few."""
    order, gap = work.order, 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, count):
            held, j = order[i], i
            while j >= gap and _precedes(work, held, order[j - gap]):
                order[j], j = order[j - gap], j - gap
            order[j] = held
        gap //= 3


@inline
def _precedes(work: _Work, i: int, j: int) -> bool:
    if work.labels[i] != work.labels[j]:
        return work.labels[i] < work.labels[j]
    one, other = work.moves[i], work.moves[j]
    if one.left != other.left:
        return one.left < other.left
    return one.right < other.right if one.right != other.right else one.cost < other.cost


@inline
def _add_arc(work: _Work, arc: Any, first: int, end: int) -> None:
    """One arc for these moves, with their least cost and any label that all of them owe next."""
    progress, leader = work.progress[0], work.moves[work.order[first]]
    cost, written = leader.cost, leader.owed[0]
    for index in work.order[first + 1 : end]:
        cost = min(cost, work.moves[index].cost)
        if work.moves[index].owed[0] != written:
            written = EPSILON
    start = stop = work.bounds[progress.states]
    for index in work.order[first:end]:
        move, last = work.moves[index], work.members[max(stop - 1, 0)]
        if stop > start and last.left == move.left and last.right == move.right:
            continue
        move.cost = np.floor((move.cost - cost) / DELTA + 0.5) * DELTA
        if written != EPSILON:
            move.count -= 1
            for place in range(move.count):
                move.owed[place] = move.owed[place + 1]
            move.owed[move.count] = EPSILON
        work.members[stop] = move
        stop += 1
    slot = _slot(work, start, stop)
    if not work.slots[slot]:
        progress.states += 1
        work.slots[slot], work.bounds[progress.states] = progress.states, stop
    arc.ilabel, arc.olabel = work.labels[work.order[first]], written
    arc.cost, arc.target = cost, work.slots[slot] - 1


@inline
def _slot(work: _Work, start: int, stop: int) -> int:
    """The slot of the state that has these members, or else the free one where it belongs."""
    code = np.int64(0)
    for member in work.members[start:stop]:
        code = (code + (np.int64(member.left) << 32) + member.right) * _MIX
        code = (
            code + (code >> 32) + np.int64(min(member.cost, 1e9) / DELTA) + member.owed[0]
        ) * _MIX
    slot = int((code >> 33 & 0x7FFFFFFF) * len(work.slots) >> 31)
    while work.slots[slot] and not _has(work, work.slots[slot] - 1, start, stop):
        slot = slot + 1 if slot + 1 < len(work.slots) else 0
    return slot


@inline
def _has(work: _Work, state: int, start: int, stop: int) -> bool:
    shift = work.bounds[state] - start
    if work.bounds[state + 1] != stop + shift:
        return False
    for index in range(start, stop):
        one, other = work.members[index], work.members[index + shift]
        if one.left != other.left or one.right != other.right or one.cost != other.cost:
            return False
        for place in range(min(one.count + 1, _OWED)):
            if one.owed[place] != other.owed[place]:
                return False
    return True
