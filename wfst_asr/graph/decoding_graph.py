"""A compiled graph, with what is needed to read its paths."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import GraphError
from wfst_asr.fst import NodeGraph
from wfst_asr.graph.alphabets import HMM_STATE, Mark
from wfst_asr.words import spelled_out

_NODE_ARRAYS = ("nodes", "arcs", "finals", "labels")


class Segment(NamedTuple):
    """A word or a filler (whose `word` is None), as a range of a path's visits."""

    word: str | None
    first: int
    end: int


@dataclass(frozen=True, eq=False)
class DecodingGraph:
    nodes: NodeGraph
    words: tuple[str, ...]
    hmm_states: NDArray[Any]  # One per input label.

    def __post_init__(self) -> None:
        labels = self.nodes.labels
        if not (
            self.hmm_states.dtype == HMM_STATE
            and self.hmm_states.ndim == 1
            and 0 <= labels.min() <= labels.max() < len(self.hmm_states)
            and self.nodes.arcs["word"].max(initial=0) < len(self.words)
            and all(isinstance(word, str) for word in self.words)
        ):
            raise GraphError("the graph has labels without a meaning")

    def spell(self, labels: Iterable[int]) -> list[str]:
        return spelled_out(map(self.words.__getitem__, labels))

    def segments(self, labels: NDArray[np.int32], words: tuple[int, ...]) -> list[Segment]:
        """Divide a complete path: the n-th mark of a word's start belongs to the n-th word."""
        marks = self.hmm_states["mark"][labels]
        starts = np.flatnonzero((marks == Mark.WORD) | (marks == Mark.FILLER))
        names = iter(self.spell(words))
        bounds = [*starts.tolist(), len(labels)]
        return [
            Segment(next(names, None) if mark == Mark.WORD else None, first, end)
            for mark, first, end in zip(marks[starts].tolist(), bounds, bounds[1:], strict=False)
        ]

    def phones(self, labels: NDArray[np.int32], segment: Segment) -> list[tuple[int, int, int]]:
        """Divide a segment: each of its phones, with a range of the path's visits."""
        states = self.hmm_states[labels[segment.first : segment.end]]
        starts = np.flatnonzero(states["mark"] != Mark.NOTHING)
        bounds = [*(segment.first + starts).tolist(), segment.end]
        return list(zip(states["phone"][starts].tolist(), bounds, bounds[1:], strict=False))

    def leads_to_words(self, nodes: Iterable[int]) -> bool:
        """Whether another word can begin after any of these nodes."""
        graph, pending = self.nodes, list(nodes)
        seen: set[int] = set()
        while pending:
            node = graph.nodes[pending.pop()]
            targets = graph.arcs["target"][node["first"] : node["end"]]
            marks = self.hmm_states["mark"][graph.labels[targets]]
            if ((marks == Mark.WORD) | (marks == Mark.PART)).any():
                return True
            pending += (new := set(targets.tolist()) - seen)
            seen |= new
        return False

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`."""
        arrays = {name: getattr(self.nodes, name) for name in _NODE_ARRAYS}
        header = {"start": self.nodes.start, "words": self.words}
        if self.nodes.blanks:
            header["blanks"] = self.nodes.blanks
        return header, {**arrays, "hmm_states": self.hmm_states}

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        own: dict[str, Any] = {name: arrays[name] for name in _NODE_ARRAYS}
        nodes = NodeGraph(header["start"], blanks=header.get("blanks", 0), **own)
        return cls(nodes, tuple(header["words"]), arrays["hmm_states"])
