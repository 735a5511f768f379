"""The forward and backward kernels.

Row 0 of the trellis holds the silent nodes before the first frame. Row t + 1 holds the nodes that
emit frame t, and then the silent nodes after them, shallowest first. Weights are probabilities
scaled so that each row's best is one or, where that range is too small, their logarithms.
"""

from math import exp, inf, log, log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.jit import Closure, inline, kernel
from wfst_asr.jit.lanes import WIDTH
from wfst_asr.jit.scores import ScoreTable, fetch, want
from wfst_asr.search.heap import pop, push
from wfst_asr.search.tokens import Records

Doubles = NDArray[np.float64]

CELL = np.dtype(
    [
        ("forward", "f8"),  # The backward pass puts the posterior in its place.
        ("gain", "f8"),  # The frame's likelihood, over the row's scale.
        ("node", "u4"),
    ],
    align=True,
)
TOTALS = np.dtype([("log_likelihood", "f8"), ("pruned", "i8")])


class Weights(NamedTuple):
    """A number for each arc, self-loop and final node."""

    arcs: Doubles
    loops: Doubles
    finals: Doubles


class Network(NamedTuple):
    nodes: Records
    targets: NDArray[np.uint32]
    weights: Weights
    logs: bool


class Trellis(NamedTuple):
    cells: Records
    rows: NDArray[np.int64]  # Row r is `cells[rows[r]:rows[r + 1]]`.
    totals: Records  # One record.
    mass: Doubles  # By node, and zero between rows.
    queue: NDArray[np.int64]
    beam: float


@inline
def _zero(logs: bool) -> float:
    return -inf if logs else 0.0


@inline
def _times(a: float, b: float, logs: bool) -> float:
    return a + b if logs else a * b


@inline
def _plus(a: float, b: float, logs: bool) -> float:
    if not logs:
        return a + b
    high, low = max(a, b), min(a, b)
    return high + log1p(exp(low - high)) if low - high > -40 else high


@inline
def _probability(weight: float, logs: bool) -> float:
    return exp(weight) if logs else weight


@kernel
def forward(
    network: Network, trellis: Trellis, table: ScoreTable, scorer: Closure, first: int, end: int
) -> int:
    """Fill rows from `first` until `end` or until room runs out, and say how far.

    The caller has put the start node in the first cell.
    """
    for row in range(first, end):
        begin = trellis.rows[row]
        if begin + len(network.nodes) > len(trellis.cells):
            return row
        count = 1
        if row:
            cells = trellis.cells[begin:]
            count = _arrive(network, trellis, trellis.cells[trellis.rows[row - 1] : begin], cells)
            count = _emit(network, trellis, table, scorer, row - 1, cells[:count])
        trellis.rows[row + 1] = begin + _close(network, trellis, trellis.cells[begin:], count)
    return end


@inline
def _arrive(network: Network, trellis: Trellis, before: Records, cells: Records) -> int:
    """Sum what reaches each emitting node in `mass`, and list those nodes."""
    logs, mass, weights = network.logs, trellis.mass, network.weights
    zero, count = _zero(logs), 0
    for cell in before:
        if weights.loops[cell.node] != zero:
            mass[cell.node] = _times(cell.forward, weights.loops[cell.node], logs)
            cells[np.uint32(count)].node = cell.node
            count += 1
    for cell in before:
        node, weight = network.nodes[cell.node], cell.forward
        for arc in range(node.first, node.silent):
            target, share = network.targets[arc], _times(weight, weights.arcs[arc], logs)
            if mass[target] == zero and share != zero:
                cells[np.uint32(count)].node = target
                count += 1
            mass[target] = _plus(mass[target], share, logs)
    return count


@inline
def _emit(
    network: Network,
    trellis: Trellis,
    table: ScoreTable,
    scorer: Closure,
    frame: int,
    cells: Records,
) -> int:
    """Take in the frame's scores, scale the row, and keep what is within the beam."""
    logs, totals = network.logs, trellis.totals[0]
    block, lane, missing = frame // WIDTH, np.uint32(frame % WIDTH), 0
    for cell in cells:
        state = np.uint32(network.nodes[cell.node].state)
        missing = want(table, state, block, missing)
    fetch(table, scorer, block, missing)
    least, possible = 1e300, 0
    for cell in cells:
        cell.gain = table.costs[np.uint32(network.nodes[cell.node].state), lane]
        least = min(least, cell.gain)
        possible += cell.gain < inf
    best = _zero(logs)
    for cell in cells:
        cell.gain = least - cell.gain if logs else exp(least - cell.gain)
        cell.forward = _times(trellis.mass[cell.node], cell.gain, logs)
        trellis.mass[cell.node] = _zero(logs)
        best = max(best, cell.forward)
    if not possible:
        return 0
    totals.log_likelihood += (best if logs else log(best)) - least
    scale, floor = (-best, -trellis.beam) if logs else (1 / best, exp(-trellis.beam))
    kept = 0
    for cell in cells:
        weight = _times(cell.forward, scale, logs)
        if weight > floor:
            survivor = cells[np.uint32(kept)]
            survivor.node, survivor.forward = cell.node, weight
            survivor.gain = _times(cell.gain, scale, logs)
            kept += 1
    totals.pruned += possible - kept
    return kept


@inline
def _close(network: Network, trellis: Trellis, cells: Records, count: int) -> int:
    """Append the silent nodes that the row reaches, each once all its mass has come."""
    logs, mass = network.logs, trellis.mass
    zero, floor = _zero(logs), -trellis.beam if logs else exp(-trellis.beam)
    turn = queued = 0
    while turn < count or queued:
        cell = cells[np.uint32(turn)]
        if turn == count:
            queued -= 1
            cell.node = pop(trellis.queue, queued) & 0xFFFFFFFF
            cell.forward, mass[cell.node] = mass[cell.node], zero
            if cell.forward <= floor:
                trellis.totals[0].pruned += 1
                continue
            count += 1
        turn += 1
        node = network.nodes[cell.node]
        for arc in range(node.silent, node.end):
            target = network.targets[arc]
            share = _times(cell.forward, network.weights.arcs[arc], logs)
            if mass[target] == zero and share != zero:
                depth = -network.nodes[target].state
                push(trellis.queue, queued, (np.int64(depth) << 32) + target)
                queued += 1
            mass[target] = _plus(mass[target], share, logs)
    return count


@kernel
def log_end_weight(network: Network, cells: Records) -> float:
    """The log of the weight with which the last row leaves the graph."""
    logs = network.logs
    total = _zero(logs)
    for cell in cells:
        total = _plus(total, _times(cell.forward, network.weights.finals[cell.node], logs), logs)
    return total if logs else log(total)


@kernel
def backward(network: Network, trellis: Trellis, log_end: float, counts: Weights) -> None:
    """Turn forward weights into posteriors, and add the expected uses of each transition."""
    logs, mass, weights, rows = network.logs, trellis.mass, network.weights, trellis.rows
    zero, last = _zero(logs), len(rows) - 2
    ending = -log_end if logs else exp(-log_end)
    for row in range(last, -1, -1):
        cells = trellis.cells[rows[row] : rows[row + 1]]
        for i in range(len(cells) - 1, -1, -1):
            cell = cells[np.uint32(i)]
            node, weight = network.nodes[cell.node], cell.forward
            if row == last:
                onward = _times(weights.finals[cell.node], ending, logs)
                counts.finals[cell.node] += _probability(_times(weight, onward, logs), logs)
            else:
                onward = _times(weights.loops[cell.node], mass[cell.node], logs)
                counts.loops[cell.node] += _probability(_times(weight, onward, logs), logs)
            for arc in range(node.first, node.end):
                share = _times(weights.arcs[arc], mass[network.targets[arc]], logs)
                counts.arcs[arc] += _probability(_times(weight, share, logs), logs)
                onward = _plus(onward, share, logs)
            cell.forward = _probability(_times(weight, onward, logs), logs)
            if node.state < 0:
                mass[cell.node] = onward
            else:
                cell.gain = _times(cell.gain, onward, logs)
        if row < last:
            for cell in trellis.cells[rows[row + 1] : rows[row + 2]]:
                mass[cell.node] = zero
        for cell in cells:
            mass[cell.node] = zero if network.nodes[cell.node].state < 0 else cell.gain


@kernel
def list_posteriors(
    network: Network,
    trellis: Trellis,
    least: float,
    out: tuple[NDArray[np.int32], NDArray[np.int32], Doubles],
) -> int:
    """Count the emitting cells above `least`, and copy as many as fit."""
    frames, nodes, weights = out
    count = 0
    for frame in range(len(trellis.rows) - 2):
        for cell in trellis.cells[trellis.rows[frame + 1] : trellis.rows[frame + 2]]:
            if cell.forward > least and network.nodes[cell.node].state >= 0:
                if count < len(frames):
                    frames[count], nodes[count], weights[count] = frame, cell.node, cell.forward
                count += 1
    return count
