"""The graph of a transcript that may be wrong: words can be skipped, and gaps come between them.

Each junction of two words has three silent nodes and two gaps:

    word ─► LEFT ─► short or long gap ─► ENTERED ─► word
              │                           │   ▲
              └──► the next junction's ◄──┘   │
                   ENTERED, or its PASSING ───┴─► the next PASSING

A gap is scored as the path of free phones, at a price for each of them. Both gaps and skips have
a short kind, which is cheap to begin, and a long one, which is cheap to go on with. So a single
word can be edited, while it never pays to match stray words inside a passage.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.fst import NodeGraph, ragged_indices
from wfst_asr.fst.nodes import NODE, STEP
from wfst_asr.graph.alphabets import HMM_STATE, Mark
from wfst_asr.jit import Closure, Packed, bind, kernel, lanes
from wfst_asr.jit.lanes import WIDTH
from wfst_asr.jit.scores import Scorer, ScoreTable
from wfst_asr.training.aligner.timeline import GAP, FreePath, Indices, TextGraph, junctions
from wfst_asr.training.transcript_graph import PhoneNetwork

_UNKNOWN = -1  # As a phone's neighbour.
_PASSING, _ENTERED, _LEFT, _OPENING, _SHORT, _LONG = range(6)


class GapCosts(NamedTuple):
    begin: float
    phone: float
    frame: float  # For speech, in the time that a mismatch is counted in.


class EditCosts(NamedTuple):
    skip: float  # One word.
    passage: float  # Beginning to skip many.
    inside: float  # Beginning a gap inside a free phone.
    short: GapCosts
    long: GapCosts


class Passages(NamedTuple):
    """By word: its cost in a skipped passage, and the junction that this may leap to instead."""

    costs: NDArray[np.float64]
    leaps: Indices


def edit_graph(
    network: PhoneNetwork, model: HmmTopology, costs: EditCosts, passages: Passages, scale: float
) -> TextGraph:
    network, before, words = _with_open_ends(network, model)
    graph, states, rows = network.searchable(model)
    before, words, count = before[rows], words[rows], len(passages.costs) + 1
    hubs = graph.num_nodes + np.arange(6 * count).reshape(count, 6).T
    through, entered, left, opening, short, long = hubs

    nodes = np.zeros(hubs.size + graph.num_nodes, NODE)
    nodes[: graph.num_nodes] = graph.nodes
    nodes["state"][hubs[:_OPENING]] = -2 - np.arange(3 * count).reshape(count, 3).T
    nodes["loop"][hubs[:_SHORT]] = np.inf
    nodes["state"][hubs[_OPENING:]] = model.num_states + np.arange(3)[:, None]

    bounds = np.c_[graph.nodes["first"], graph.nodes["end"]].ravel().astype(np.int64)
    sources, index = ragged_indices(bounds, 2 * np.arange(graph.num_nodes))
    arcs, ends = graph.arcs[index], np.flatnonzero(graph.finals < np.inf)
    sources = np.where(sources == graph.start, entered[before[arcs["target"]]], sources)
    kept = [
        (sources, arcs["target"], arcs["cost"]),
        (ends, left[before[ends] + (words[ends] >= 0)], graph.finals[ends]),
    ]
    edits: list[tuple[Any, Any, Any]] = [
        (graph.start, [entered[0], left[0]], 0),
        (left, opening, costs.short.begin),
        (opening, short, 0),
        (opening[1:-1], long[1:-1], costs.long.begin - costs.short.begin),
        (opening[[0, -1]], long[[0, -1]], (costs.long.begin - costs.short.begin) / 2),  # Likelier.
        (hubs[_OPENING:], entered, 0),
        (hubs[[_LEFT, _ENTERED], :-1], entered[1:], costs.skip),
        (hubs[[_LEFT, _ENTERED], :-1], through[1:], costs.passage + passages.costs),
        (through[:-1], through[passages.leaps], passages.costs),
        (through[:-1], through[1:], passages.costs),
        (through, entered, 0),
    ]
    ways = [*kept, *((source, target, scale * cost) for source, target, cost in edits)]
    parts = zip(*(np.broadcast_arrays(*way) for way in ways), strict=True)
    sources, targets, tolls = (np.concatenate([a.ravel() for a in part]) for part in parts)
    keys = 2 * sources + (nodes["state"][targets] < 0)
    order, steps = np.argsort(keys, kind="stable"), np.zeros(len(keys), STEP)
    steps["target"], steps["cost"] = targets[order], tolls[order]
    bounds = np.append(0, np.cumsum(np.bincount(keys, minlength=2 * len(nodes))))
    nodes["first"], nodes["silent"], nodes["end"] = bounds[:-1:2], bounds[1::2], bounds[2::2]
    finals = np.full(len(nodes), np.inf, np.float32)
    finals[[entered[-1], left[-1]]] = 0
    return TextGraph(
        NodeGraph(graph.start, nodes, steps, finals, np.arange(len(nodes), dtype=np.int32)),
        np.append(states, np.zeros(hubs.size, HMM_STATE)),
        np.append(words, np.full(hubs.size, GAP)),
    )


@dataclass(frozen=True, eq=False)
class _OpenNetwork(PhoneNetwork):
    def hmms(self, model: HmmTopology) -> NDArray[np.int32]:
        is_open = (self.phones["left"] == _UNKNOWN) | (self.phones["right"] == _UNKNOWN)
        alone = model.context.independent[self.phones["phone"]]
        return np.where(is_open, alone, super().hmms(model))


def _with_open_ends(
    network: PhoneNetwork, model: HmmTopology
) -> tuple[PhoneNetwork, Indices, Indices]:
    """Each word and silence can come first and last, also beside a phone that is not known.

    With the result of `junctions` for it.
    """
    phones, links = network.phones.copy(), network.links
    is_silence = phones["mark"] == Mark.FILLER
    phones["first"], phones["last"] = is_silence, is_silence
    phones["first"][links[is_silence[links[:, 0]], 1]] = True
    phones["last"][links[is_silence[links[:, 1]], 0]] = True
    origins, table = np.arange(len(phones)), model.context.hmms
    for side, flag, end, axis in (("right", "last", 1, 3), ("left", "first", 0, 2)):
        if (table == table.take([0], axis)).all():
            continue
        copied = np.flatnonzero(phones[flag] & ~is_silence[origins])
        numbers = np.full(len(phones), -1, np.int32)
        numbers[copied] = len(phones) + np.arange(len(copied))
        copies, more = phones[copied], links[numbers[links[:, end]] >= 0]
        copies[side], more[:, end] = _UNKNOWN, numbers[more[:, end]]
        phones, links = np.append(phones, copies), np.vstack([links, more])
        origins = np.append(origins, origins[copied])
    before, words = junctions(network)
    links = links[np.argsort(links[:, 0], kind="stable")]
    return _OpenNetwork(phones, np.array([0, len(phones)]), links), before[origins], words[origins]


class GapScorer:
    """The frames of a scorer from `first` on, with three more states for the nodes of a gap."""

    def __init__(
        self, scorer: Scorer, states: int, first: int, free: FreePath, costs: EditCosts, step: float
    ) -> None:
        """`step` is a frame's share of the time that `GapCosts.frame` is for."""
        self._scorer, self._states, self._first = scorer, states, first
        self.num_frames, self.num_states = len(free.costs), states + 3
        self._gaps = np.zeros((3, self.num_frames + WIDTH), np.float32)
        for row, gap in zip(self._gaps, (costs.short, costs.short, costs.long), strict=True):
            row[:-WIDTH] = gap.phone * free.begins + gap.frame * step * free.is_speech
        self._gaps[0, :-WIDTH] += costs.inside * (free.is_speech & ~free.begins)
        self._gaps[:, :-WIDTH] = free.costs + free.scale * self._gaps[:, :-WIDTH]

    def bind(self, table: Packed[ScoreTable]) -> Closure:
        inner = self._scorer.bind(table)
        return bind(_score_with_gaps, inner, self._states, self._first, self._gaps, table)


@kernel
def _score_with_gaps(
    scorer: Closure, states: int, first: int, gaps: NDArray[np.float32], table: ScoreTable
) -> None:
    frame, count = table.request[0], 0
    for state in table.wanted[: table.request[1]]:
        if state < states:
            table.wanted[count] = state
            count += 1
        else:
            for lane in range(WIDTH):
                table.costs[state, lane] = gaps[state - states, frame + lane]
    if count:
        table.request[0], table.request[1] = first + frame, count
        lanes.run(scorer)
