"""A path through a transcript, frame by frame, so that a stretch of it can be replaced."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.fst import NodeGraph
from wfst_asr.graph.alphabets import Mark
from wfst_asr.recognition.confidence.phone_loop import FreePhones, PhoneLoop
from wfst_asr.search import BestPath
from wfst_asr.training.transcript_graph import PhoneNetwork

Indices = NDArray[np.int64]
Timeline = NDArray[Any]  # A FRAME for each.

PAUSE, GAP = -1, -2  # In place of a word: silence, and speech that the text lacks.

FRAME = np.dtype(
    [
        ("word", "<i4"),  # Its place in the transcript.
        ("phone", "<i4"),
        ("begins", "?"),  # Whether a phone does.
        ("excess", "<f4"),  # What the frame costs more than free phones do, on the usual scale.
    ]
)


class FreePath(NamedTuple):
    """By frame: the best path through a loop of phones."""

    costs: NDArray[np.float32]
    phones: NDArray[np.int32]
    begins: NDArray[np.bool_]  # Whether a phone of speech does.
    is_speech: NDArray[np.bool_]
    scale: float  # How many times as widely as usual the model's costs spread.

    @classmethod
    def of(cls, loop: PhoneLoop, free: FreePhones, scale: float) -> "FreePath":
        labels, lengths = free.path.labels, np.diff(free.path.boundaries)
        phones = loop.phones[labels].repeat(lengths)
        begins, is_speech = np.zeros(len(phones), bool), ~loop.is_filler[phones]
        begins[free.path.boundaries[:-1]] = loop.begins_phone[labels]
        return cls(loop.frame_costs(free), phones, begins & is_speech, is_speech, scale)

    def part(self, frames: slice) -> "FreePath":
        costs, phones, begins, is_speech, scale = self
        return FreePath(costs[frames], phones[frames], begins[frames], is_speech[frames], scale)


class TextGraph(NamedTuple):
    """A graph whose labels are its nodes, with the HMM state and the word of each."""

    nodes: NodeGraph
    hmm_states: NDArray[Any]
    words: Indices

    def timeline(self, path: BestPath, free: FreePath) -> Timeline:
        states, lengths = self.hmm_states[path.labels], np.diff(path.boundaries)
        timeline = np.zeros(len(free.costs), FRAME)
        timeline["word"] = self.words[path.labels].repeat(lengths)
        timeline["phone"] = states["phone"].repeat(lengths)
        timeline["begins"][path.boundaries[:-1]] = states["mark"] != Mark.NOTHING
        # The search tells only what each visit cost.
        excess = path.acoustic_costs - np.add.reduceat(free.costs, path.boundaries[:-1])
        timeline["excess"] = np.where(
            timeline["word"] == GAP, 0, (excess / lengths / free.scale).repeat(lengths)
        )
        return timeline


def junctions(network: PhoneNetwork) -> tuple[Indices, Indices]:
    """For each phone of one transcript: the junction that it follows, and its word or PAUSE.

    Junction i lies before word i, and holds a silence.
    """
    is_silence = network.phones["mark"] == Mark.FILLER
    before = np.cumsum(is_silence) - 1
    return before, np.where(is_silence, PAUSE, before)


def runs(values: NDArray[Any]) -> tuple[Indices, Indices]:
    """Where each run of equal values begins and ends."""
    starts = np.flatnonzero(np.append(len(values) > 0, values[1:] != values[:-1]))
    return starts, np.append(starts[1:], len(values))[: len(starts)]
