"""The form of a transducer that the decoder searches."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.errors import GraphError
from wfst_asr.fst.arrays import EPSILON, Fst, ragged_indices
from wfst_asr.fst.splitting import NODE as NODE
from wfst_asr.fst.splitting import STEP as STEP
from wfst_asr.fst.splitting import split_states


@dataclass(frozen=True, eq=False)
class NodeGraph:
    """A transducer whose states are split by incoming label, so that scores belong to nodes.

    A node with `state` >= 0 consumes a frame at that state's score, on entry and again for each
    turn of its self-loop, which costs `loop`. A silent node consumes nothing: its `state` is -1
    less its depth, and arcs between silent nodes lead deeper. Arcs `first:silent` lead to emitting
    nodes and `silent:end` to silent ones; nodes split from one state share them. `labels` are the
    nodes' input labels in the transducer.

    With `blanks`, the scores are CTC's, and so many of the first states are its blank. Repeats then
    merge: a path never enters a node of the state that it has just left.
    """

    start: int
    nodes: NDArray[Any]
    arcs: NDArray[Any]
    finals: NDArray[np.float32]
    labels: NDArray[np.int32]
    blanks: int = 0

    def __post_init__(self) -> None:
        nodes, arcs = self.nodes, self.arcs
        if not (
            (nodes.dtype, arcs.dtype) == (NODE, STEP)
            and [self.finals.dtype, self.labels.dtype] == [np.float32, np.int32]
            and nodes.ndim == arcs.ndim == 1
            and nodes.shape == self.finals.shape == self.labels.shape
            and isinstance(self.start, int)
            and isinstance(self.blanks, int)
            and 0 <= self.blanks < 1 << 16
            and 0 <= self.start < len(nodes)
            and nodes["state"][self.start] < 0
            and (nodes["first"] <= nodes["silent"]).all()
            and (nodes["silent"] <= nodes["end"]).all()
            and (nodes["end"] <= len(arcs)).all()
            and (arcs["target"] < len(nodes)).all()
            and (arcs["word"] >= 0).all()
            and all((c > -1e30).all() for c in (arcs["cost"], nodes["loop"], self.finals))
        ):
            raise GraphError("the decoding graph's arrays do not fit together")
        reached = nodes["state"].copy().take(arcs["target"])  # Compact, it fits in the cache.
        silent_before = np.append(0, np.cumsum(reached < 0))
        silent = nodes[nodes["state"] < 0]
        owner, index = _ranges(silent["silent"], silent["end"])
        if not (
            (silent_before[nodes["first"]] == silent_before[nodes["silent"]]).all()
            and np.array_equal(
                silent_before[nodes["end"]] - silent_before[nodes["silent"]],
                nodes["end"] - nodes["silent"],
            )
            and (reached[index] < silent["state"][owner]).all()
        ):
            raise GraphError("the decoding graph's silent arcs are out of order")

    @classmethod
    def from_fst(
        cls, fst: Fst, states: ArrayLike, loops: ArrayLike = np.inf, blanks: int = 0
    ) -> Self:
        """Input label i is scored as `states[i]` and may repeat at cost `loops[i]`; 0 is silent."""
        states = np.asarray(states, np.int32)
        if fst.start < 0:
            raise GraphError("the transducer is empty")
        inputs = fst.arcs["ilabel"]
        if inputs.max(initial=0) >= len(states) or states[1:].min(initial=0) < 0:
            raise GraphError("an input label has no state to score it")
        silent = np.flatnonzero(inputs == EPSILON)
        sources = fst.offsets.searchsorted(silent, "right") - 1
        depths = _silent_depths(fst.num_states, sources, fst.arcs["target"][silent])
        loops = np.array(np.broadcast_to(loops, states.shape), np.float32)
        return cls(*split_states(fst, states, loops, depths), blanks)

    def to_fst(self) -> Fst:
        """The same paths as a transducer with a state per node and an arc per self-loop."""
        sources, index = _ranges(self.nodes["first"], self.nodes["end"])
        arcs, loops = self.arcs.take(index), np.flatnonzero(self.nodes["loop"] < np.inf)
        targets = np.append(arcs["target"], loops)
        return Fst.from_arcs(
            self.start,
            self.finals,
            np.append(sources, loops),
            targets,
            self.labels[targets],
            np.append(arcs["word"], np.full(len(loops), EPSILON)),
            np.append(arcs["cost"], self.nodes["loop"][loops]),
        )

    def silent_start(self, node: int | None) -> int:
        """Where a search begins: a silent node of the caller's choice, or else `start`."""
        if node is None:
            return self.start
        if not (0 <= node < len(self.nodes) and self.nodes["state"][node] < 0):
            raise GraphError(f"a search starts at a silent node, and {node} is not one")
        return node

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @property
    def num_arcs(self) -> int:
        return len(self.arcs)


def _ranges(first: NDArray[Any], end: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    bounds = np.stack([first, end], axis=1).reshape(-1).astype(np.int64)
    return ragged_indices(bounds, 2 * np.arange(len(first)))


def _silent_depths(count: int, sources: NDArray[Any], targets: NDArray[Any]) -> NDArray[np.int64]:
    """A number for each state that every epsilon arc raises. `sources` is sorted."""
    if (sources < targets).all():  # As in a lattice, whose chains are too long to walk in Python.
        return np.arange(count)
    involved, places = np.unique(np.append(sources, targets), return_inverse=True)
    sources, targets = places.reshape(2, -1)
    offsets = np.searchsorted(sources, np.arange(len(involved) + 1))
    waiting = np.bincount(targets, minlength=len(involved))
    depths = np.zeros(count, np.int64)
    ready, depth = np.flatnonzero(waiting == 0), 0
    while len(ready):
        depths[involved[ready]] = depth
        reached, arrivals = np.unique(
            targets[ragged_indices(offsets, ready)[1]], return_counts=True
        )
        waiting[reached] -= arrivals
        ready, depth = reached[waiting[reached] == 0], depth + 1
    if waiting.any():
        raise GraphError("the transducer has a cycle of input epsilons; remove them first")
    return depths
