"""Splitting states by the label that enters them, into the arrays of a `NodeGraph`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.fst.arrays import EPSILON, Fst
from wfst_asr.jit import kernel

NODE = np.dtype(
    [("state", "<i4"), ("loop", "<f4"), ("first", "<u4"), ("silent", "<u4"), ("end", "<u4")]
)
STEP = np.dtype([("target", "<u4"), ("cost", "<f4"), ("word", "<i4")])

_NONE = -1


def split_states(
    fst: Fst, states: NDArray[np.int32], loops: NDArray[np.float32], depths: NDArray[np.int64]
) -> tuple[int, NDArray[Any], NDArray[Any], NDArray[np.float32], NDArray[np.int32]]:
    """The start, nodes, arcs, finals and labels. Nodes are in the order of their states."""
    arcs, offsets = np.ascontiguousarray(fst.arcs), np.ascontiguousarray(fst.offsets)
    entered, origins, labels = np.empty((3, fst.num_arcs + 1), np.int32)
    latest = np.full(fst.num_states, _NONE, np.int32), np.full(len(states), _NONE, np.int32)
    count = _number(arcs, fst.start, *latest, entered, origins, labels)
    nodes, steps = np.empty(count, NODE), np.empty(fst.num_arcs, STEP)
    tables = np.ascontiguousarray(states), loops, depths
    _fill(offsets, arcs, entered, origins, labels, tables, nodes, steps)
    return int(entered[-1]), nodes, steps, fst.finals[origins[:count]], labels[:count].copy()


@kernel
def _number(
    arcs: NDArray[Any],
    start: int,
    latest_arcs: NDArray[np.int32],
    latest_nodes: NDArray[np.int32],
    entered: NDArray[np.int32],
    origins: NDArray[np.int32],
    labels: NDArray[np.int32],
) -> int:
    """The node that each arc enters, after which comes the start; and each node's state and label.

    Until then, `entered` links the arcs into each state.
    """
    entered[len(arcs)], latest_arcs[start] = _NONE, len(arcs)
    for arc in range(len(arcs) - 1, -1, -1):
        entered[arc], latest_arcs[arcs[arc].target] = latest_arcs[arcs[arc].target], arc
    count = 0
    for state in range(len(latest_arcs)):
        arc, first = latest_arcs[state], count
        while arc != _NONE:
            label = arcs[arc].ilabel if arc < len(arcs) else EPSILON
            if latest_nodes[label] < first:
                latest_nodes[label], origins[count], labels[count] = count, state, label
                count += 1
            following = entered[arc]
            entered[arc], arc = latest_nodes[label], following
    return count


@kernel
def _fill(
    offsets: NDArray[np.int64],
    arcs: NDArray[Any],
    entered: NDArray[np.int32],
    origins: NDArray[np.int32],
    labels: NDArray[np.int32],
    tables: tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.int64]],
    nodes: NDArray[Any],
    steps: NDArray[Any],
) -> None:
    states, loops, depths = tables
    index = 0
    for state in range(len(offsets) - 1):
        first, end = offsets[state], offsets[state + 1]
        silent = end
        for arc in arcs[first:end]:
            silent -= arc.ilabel == EPSILON
        emitting, quiet = first, silent
        for place in range(first, end):
            if arcs[place].ilabel == EPSILON:
                step, quiet = steps[quiet], quiet + 1
            else:
                step, emitting = steps[emitting], emitting + 1
            step.target, step.cost, step.word = entered[place], arcs[place].cost, arcs[place].olabel
        while index < len(nodes) and origins[index] == state:
            node, label = nodes[index], labels[index]
            node.first, node.silent, node.end = first, silent, end
            node.state = -1 - depths[state] if label == EPSILON else states[label]
            node.loop = np.inf if label == EPSILON else loops[label]
            index += 1
