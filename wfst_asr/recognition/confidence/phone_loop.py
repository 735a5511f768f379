"""What every sentence is held against: any sequence of phones."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import AcousticModel, Hmms, Position
from wfst_asr.acoustic.protocol import Floats, WithPhoneTrigram
from wfst_asr.fst import EPSILON, Fst, NodeGraph
from wfst_asr.recognition.scores import ScoredAudio
from wfst_asr.search import BestPath, Decoder, MatrixScorer, Pruning, Searchable, forced_costs

Indices = NDArray[np.int64]

_ALONE, _IN_CONTEXT = Pruning(30.0), Pruning(60.0, 30)
_PHONE_COST = 400.0  # Times the frame shift, since longer frames have larger costs.
_TRIGRAM_WEIGHT = 8.0
_VOWELS = {"AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW"}


class FreePhones(NamedTuple):
    audio: ScoredAudio
    costs: Floats  # Those that `Scores.phone_costs` gives.
    path: BestPath


class PhoneLoop:
    """Phones out of context; or, for a model that was trained against one, under its trigram.

    Such a model's scores mean something only along the paths that the trigram has.
    """

    def __init__(self, model: AcousticModel, is_english: bool) -> None:
        topology, table = model.topology, model.topology.context
        self.is_filler, self._alone = topology.is_filler, topology.independent_states
        self.column_phones = topology.independent_phones
        silence = topology.hmms.transitions[
            topology.hmms.matrices[table.independent[topology.silence]]
        ]
        self._stay = -float(np.log(silence.diagonal().max().clip(1e-3)))
        self._in_context = isinstance(model, WithPhoneTrigram)
        if isinstance(model, WithPhoneTrigram):
            count = len(model.trigram)
            left, phones = np.indices((count, count)).reshape(2, -1)
            hmms = table.hmms[Position.INTERNAL, phones, table.classes[left], 0]
            hubs = np.arange(count * count)
            entered = (phones[:, None] * count + np.arange(count)).ravel()
            costs = -_TRIGRAM_WEIGHT * model.trigram.astype(np.float32).ravel()
            ways = hubs.repeat(count), entered, costs
        else:
            phones, hmms = np.arange(len(topology.phones)), table.independent
            hubs = 0 * phones
            cost = min(_PHONE_COST * model.frame_shift, _ALONE.beam / 2)
            ways = hubs, phones, np.full(len(phones), cost, np.float32)
        graph, units = _join(topology.hmms, hmms, hubs, ways, not self._in_context)
        self._searchable = Searchable(graph)
        tied = topology.hmms.states[hmms]
        self._tied = tied[tied >= 0]  # By label, less one.
        self.begins_phone = np.diff(units, prepend=[-1, -1]) > 0  # By label.
        self.phones = np.append(0, phones[units]).astype(np.int32)  # By label.
        # Unless the units are English phones in ARPAbet, any unit of speech counts as a vowel.
        is_vowel = np.array([phone.upper().rstrip("012") in _VOWELS for phone in topology.phones])
        is_arpabet = is_english and is_vowel.sum() >= len(_VOWELS) - 3
        self._is_vowel = (is_vowel if is_arpabet else ~self.is_filler)[self.phones]

    @property
    def states(self) -> NDArray[np.int32]:
        """The tied state of each column of costs that `decoder` reads."""
        count = self._searchable.num_states
        return np.arange(count, dtype=np.int32) if self._in_context else self._alone

    def decoder(self) -> Decoder:
        return Decoder(self._searchable, _IN_CONTEXT if self._in_context else _ALONE)

    def search(self, audio: ScoredAudio, decoder: Decoder) -> FreePhones | None:
        """Out of context, the path is found with the rough scores and then given the true ones."""
        scores, costs = audio.scores, audio.scores.phone_costs()
        decoder.reset()
        decoder.advance(scores.scorer if self._in_context else MatrixScorer(costs))
        path = decoder.best_path()
        if path and not self._in_context and scores.rough is not scores.scorer:
            states = self._alone[path.labels - 1].repeat(np.diff(path.boundaries))
            true = np.add.reduceat(forced_costs(scores.scorer, states), path.boundaries[:-1])
            path = replace(path, acoustic_costs=true)
        return FreePhones(audio, costs, path) if path else None

    def frame_costs(self, free: FreePhones) -> Floats:
        """The acoustic cost of each frame on the path."""
        scores, places = (
            free.audio.scores,
            (free.path.labels - 1).repeat(np.diff(free.path.boundaries)),
        )
        if self._in_context or scores.rough is not scores.scorer:
            return forced_costs(scores.scorer, self._tied[places])
        return free.costs[np.arange(len(places)), places]

    def speech_evidence(self, free: FreePhones) -> float:
        """How much less the path costs than staying in the best filler of each frame would."""
        fillers = free.costs[:, self.is_filler[self.column_phones]].min(axis=1)
        return float(fillers.sum()) + self._stay * len(fillers) - free.path.cost

    def speech_frames(self, path: BestPath) -> NDArray[np.bool_]:
        return self._is_vowel[path.labels].repeat(np.diff(path.boundaries))

    def has_speech(self, path: BestPath) -> bool:
        """Whether a path through the loop has more than silence, hisses and knocks."""
        return bool(self._is_vowel[path.labels].any())


def _join(
    table: Hmms, hmms: NDArray[Any], hubs: Indices, ways: tuple[NDArray[Any], ...], by_place: bool
) -> tuple[NodeGraph, Indices]:
    """A graph in which unit u, an HMM, leaves for `hubs[u]`, and `ways` lead from hubs to units.

    It starts at hub 0. Label i + 1 is the i-th of all the units' states, and scored by column i if
    `by_place`. The unit of each is returned too.
    """
    tied = table.states[hmms]
    units, indices = np.nonzero(tied >= 0)
    labels, first_hub = np.arange(1, len(units) + 1), len(units) + 1
    with np.errstate(divide="ignore"):
        costs = -np.log(table.transitions[table.matrices[hmms][units], indices])
    loops = np.append(np.inf, costs[labels - 1, indices])
    costs[labels - 1, indices] = np.inf
    row, column = np.nonzero(costs < np.inf)
    leaves = column == tied.shape[1]
    onward = np.where(leaves, first_hub + hubs[units[row]], labels[row] - indices[row] + column)
    entered = labels[indices == 0][ways[1]]
    fst = Fst.from_arcs(
        first_hub,
        np.zeros(first_hub + hubs.max() + 1),
        np.append(labels[row], first_hub + ways[0]),
        np.append(onward, entered),
        np.append(np.where(leaves, EPSILON, onward), entered),
        EPSILON,
        np.append(costs[row, column], ways[2]),
    )
    columns = labels - 1 if by_place else tied[units, indices]
    return NodeGraph.from_fst(fst, np.append(-1, columns), loops), units
