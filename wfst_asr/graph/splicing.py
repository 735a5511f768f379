"""A graph from parts that were compiled apart: a frame, and the lists that it calls.

Ports of the same phone are joined, so paths cost what they would in one graph.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.errors import GraphError
from wfst_asr.fst import EPSILON, EPSILON_SYMBOL, Fst, WordAcceptor
from wfst_asr.fst.arrays import ARC
from wfst_asr.graph.alphabets import HMM_STATE
from wfst_asr.graph.compiler import Cut, compile_cut, searchable
from wfst_asr.graph.decoding_graph import DecodingGraph
from wfst_asr.graph.options import GraphCosts
from wfst_asr.jit import kernel
from wfst_asr.lexicon import Pronunciations

_ENDS = ("<enter list>", "<leave list>")  # With their spaces, no word is like them.
_STAY, _RETURN = 0, -1  # As an arc's jump. Any other is the copy of a list that it enters.
_MAX_ARCS = 1 << 28

Said = Mapping[str, Pronunciations]


@dataclass(frozen=True, eq=False)
class Part:
    """`fst` has epsilons at the arcs `ports`, each of which makes one of the `calls` after a phone
    of one of the `classes`. The arcs of the state that such an arc leads to go on, one a class."""

    fst: Fst
    hmm_states: NDArray[Any]
    words: tuple[str, ...]
    names: Sequence[str]
    ports: NDArray[np.int64]
    calls: NDArray[np.int32]
    classes: NDArray[np.int32]

    def onward(self, hubs: NDArray[Any], count: int) -> NDArray[np.int32]:
        """For each hub, the state after a phone of each class."""
        return self.fst.arcs["target"][self.fst.offsets[hubs, None] + np.arange(count)]


def compile_frame(
    acceptor: WordAcceptor,
    calls: Sequence[str],
    said: Said,
    topology: HmmTopology,
    costs: GraphCosts,
) -> Part:
    """The words `calls` stand for lists."""
    calls = [name for name in calls if name in acceptor.words]
    cut = compile_cut(acceptor, said, topology, costs, limit_costs=True, calls=calls)
    return _part(cut, acceptor.words, calls, topology)


def compile_list(
    acceptor: WordAcceptor, said: Said, topology: HmmTopology, costs: GraphCosts
) -> Part:
    """Its sentences have at least one word. They stay final, for where a sentence ends in one."""
    fst, enter = acceptor.fst, len(acceptor.words)
    finals, first = np.flatnonzero(fst.finals < np.inf), fst.num_states
    labels = np.concatenate([fst.arcs["ilabel"], [enter], np.full(len(finals), enter + 1)])
    between = Fst.from_arcs(
        first,
        np.append(fst.finals, [np.inf, 0]),
        np.concatenate([fst.sources(), [first], finals]),
        np.concatenate([fst.arcs["target"], [fst.start], np.full(len(finals), first + 1)]),
        labels,
        labels,
        np.concatenate([fst.arcs["cost"], [0], fst.finals[finals]]),
    )
    words = (*acceptor.words, *_ENDS)
    return compile_frame(WordAcceptor(between, words), _ENDS, said, topology, costs)


def _part(cut: Cut, words: tuple[str, ...], names: Sequence[str], topology: HmmTopology) -> Part:
    arcs = cut.fst.arcs
    port = arcs["ilabel"] - cut.first_port
    calls, classes = np.divmod(port, topology.context.hmms.shape[-1])
    ports = np.flatnonzero((port >= 0) & (calls < len(names)))
    arcs["ilabel"][port >= 0] = EPSILON
    return Part(cut.fst, cut.hmm_states, words, names, ports, calls[ports], classes[ports])


class _Joined(NamedTuple):
    """The parts side by side. Copy 0 is the frame, and each other is a list before one hub."""

    offsets: NDArray[np.int64]
    finals: NDArray[np.float32]
    arcs: NDArray[Any]
    jumps: NDArray[np.int32]  # For each arc. One that returns has a class as its target.
    shifts: NDArray[np.int64]  # For each copy: from a state to its place among those of all copies,
    returns: NDArray[np.int32]  # the frame's state after each class,
    endings: NDArray[np.float32]  # and the cost of ending there.


def splice(frame: Part, lists: Mapping[str, Part], topology: HmmTopology) -> DecodingGraph:
    parts = [frame, *(lists[name] for name in frame.names)]
    count = topology.context.hmms.shape[-1]
    first_state = np.array([0, *accumulate(part.fst.num_states for part in parts)])
    first_arc = np.array([0, *accumulate(part.fst.num_arcs for part in parts)])
    arcs = np.concatenate([part.fst.arcs.view(np.int32) for part in parts]).view(ARC)
    hmm_states, words = _relabel(parts, np.split(arcs, first_arc[1:-1]))
    arcs["target"] += np.repeat(first_state[:-1], np.diff(first_arc)).astype(np.int32)

    jumps = np.full(len(arcs), _STAY, np.int32)
    entries = np.empty((len(parts) - 1, count), np.int32)
    for call, part in enumerate(parts[1:]):
        hub = part.fst.arcs["target"][part.ports[part.calls == 0][:1]]
        entries[call] = first_state[call + 1] + part.onward(hub, count)
        exits = first_arc[call + 1] + part.ports[part.calls == 1]
        jumps[exits], arcs["target"][exits] = _RETURN, part.classes[part.calls == 1]
    sites = arcs["target"][frame.ports].astype(np.int64) * len(parts) + frame.calls + 1
    sites, copy = np.unique(sites, return_inverse=True)
    jumps[frame.ports], arcs["target"][frame.ports] = copy + 1, entries[frame.calls, frame.classes]

    hubs, copied = np.divmod(sites, len(parts))
    copied = np.append(0, copied)
    sizes, most_arcs = np.diff(first_state)[copied], int(np.diff(first_arc)[copied].sum())
    if most_arcs > _MAX_ARCS:
        raise GraphError("the graph would be too large; use large lists in fewer places")
    returns = np.vstack([np.zeros(count, np.int32), frame.onward(hubs, count)])
    offsets = [part.fst.offsets[:-1] + first for part, first in zip(parts, first_arc, strict=False)]
    joined = _Joined(
        np.concatenate([*offsets, first_arc[-1:]]),
        np.concatenate([part.fst.finals for part in parts]),
        arcs,
        jumps,
        np.cumsum(sizes) - sizes - first_state[copied],
        returns,
        np.append(np.float32(0), frame.fst.finals[returns[1:, 0]]),
    )
    return searchable(
        _reachable(joined, frame.fst.start, int(sizes.sum()), most_arcs),
        hmm_states,
        words,
        topology,
    )


def _relabel(parts: list[Part], arcs: list[NDArray[Any]]) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Give the parts' arcs common alphabets, and return those."""
    rows = (
        np.concatenate([part.hmm_states[1:] for part in parts])
        .view(np.int32)
        .reshape(-1, HMM_STATE.itemsize // 4)
    )
    sizes = rows.max(axis=0) + 1
    _, first, labels = np.unique(
        np.ravel_multi_index(rows.T, sizes), return_index=True, return_inverse=True
    )
    bounds = [*accumulate(len(part.hmm_states) - 1 for part in parts)]
    words = {EPSILON_SYMBOL: EPSILON}
    for part, own, inputs in zip(parts, arcs, np.split(labels + 1, bounds[:-1]), strict=True):
        names = set(part.names)
        outputs = [
            0 if word in names else words.setdefault(word, len(words)) for word in part.words
        ]
        own["ilabel"] = np.append(EPSILON, inputs).astype(np.int32)[own["ilabel"]]
        own["olabel"] = np.array(outputs, np.int32)[own["olabel"]]
    return np.append(np.zeros(1, HMM_STATE), rows[first].view(HMM_STATE)), tuple(words)


def _reachable(joined: _Joined, start: int, most_states: int, most_arcs: int) -> Fst:
    finals, offsets = np.empty(most_states, np.float32), np.zeros(most_states + 1, np.int64)
    arcs, queue = np.empty(most_arcs, ARC), np.empty((most_states, 2), np.int32)
    queue[0] = start, 0
    count = _copy(joined, queue, np.zeros(most_states, np.int32), finals, offsets, arcs)
    return Fst(0, finals[:count], offsets[: count + 1], arcs[: offsets[count]])


@kernel
def _copy(
    joined: _Joined,
    queue: NDArray[np.int32],
    numbers: NDArray[np.int32],
    finals: NDArray[np.float32],
    offsets: NDArray[np.int64],
    arcs: NDArray[Any],
) -> int:
    """Breadth first from the queue's first state and copy. `numbers` count from 1."""
    numbers[queue[0, 0]] = count = 1
    done = written = 0
    while done < count:
        state, copy = queue[done, 0], queue[done, 1]
        finals[done] = joined.finals[state] + joined.endings[copy]
        for index in range(joined.offsets[state], joined.offsets[state + 1]):
            target, jump, after = joined.arcs[index].target, joined.jumps[index], copy
            if jump == _RETURN:
                target, after = joined.returns[copy, target], 0
            elif jump != _STAY:
                after = jump
            place = target + joined.shifts[after]
            if not numbers[place]:
                queue[count, 0], queue[count, 1] = target, after
                numbers[place] = count = count + 1
            arcs[written] = joined.arcs[index]
            arcs[written].target = numbers[place] - 1
            written += 1
        done += 1
        offsets[done] = written
    return count
