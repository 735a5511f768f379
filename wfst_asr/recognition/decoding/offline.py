"""Searching one whole utterance."""

from typing import NamedTuple

import numpy as np

from wfst_asr.acoustic import HmmTopology, Scores
from wfst_asr.acoustic.protocol import States
from wfst_asr.fst import Fst
from wfst_asr.graph import DecodingGraph
from wfst_asr.recognition.confidence import word_loop
from wfst_asr.recognition.confidence.phone_loop import FreePhones
from wfst_asr.recognition.confidence.reversal import compare_backwards
from wfst_asr.recognition.decoding.nbest import Hypothesis, is_disputed, nbest
from wfst_asr.recognition.decoding.rescoring import Rescoring
from wfst_asr.recognition.foreground import Foreground
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.scores import MatrixScores, ScoredAudio
from wfst_asr.recognition.settings import Settings
from wfst_asr.search import BestPath, Decoder, Pruning, widening_search

# Times the beam and the cap. In a wide beam, the cap sets the cost, so it is raised last.
_WIDENING = (1, 1), (3, 1), (3, 3)


class Found(NamedTuple):
    path: BestPath
    lattice: Fst
    hypotheses: list[Hypothesis]
    free_words: BestPath | None  # Through the loop of words.


class Decoded(NamedTuple):
    audio: ScoredAudio
    free: FreePhones | None = None
    found: Found | None = None  # None if no path reaches the graph's end.
    backwards: tuple[float, float] = (0.0, 0.0)  # What `compare_backwards` gave.


class OfflineDecoder:
    """The memory of one search, kept for the next. One thread at a time."""

    def __init__(self, model: Model, language: Language, settings: Settings) -> None:
        self._model, self._language, self._alternatives = model, language, settings.alternatives
        self._pruning = settings.pruning
        self._decoder = Decoder(language.searchable, self._pruning)
        self.phone_decoder = model.phone_loop.decoder()
        self._rescoring = language.rescorer and Rescoring(language, self._pruning)
        loop = language.word_loop
        self._loops = [Decoder(loop.searchable, word_loop.PRUNING)] if loop else []

    def __call__(self, audio: ScoredAudio) -> Decoded:
        if not audio.num_frames:
            return Decoded(audio)
        model, loop = self._model, self._model.phone_loop
        if isinstance(audio.scores, MatrixScores):
            free = loop.search(audio, self.phone_decoder)
            if free and self._language.task == "grammar":
                foreground = Foreground(model.acoustic)
                foreground.add_measured(audio.levels, audio.scores.costs)
                foreground.confirm(loop.speech_frames(free.path))
                audio.scores = MatrixScores(foreground.favoured(audio.scores.costs), model.acoustic)
                free = free._replace(costs=audio.scores.phone_costs())
            # A stream hears many knocks and breaths, and forcing a sentence on one is costly.
            is_noise = free is not None and not loop.has_speech(free.path)
            return Decoded(audio, free, self.search(audio.scores, widens=not is_noise))
        found = self.search(audio.scores)
        if found and is_disputed(found.hypotheses):
            states = spoken_states(found.path, self._language.graph, model.topology)
            if (scores := audio.scores.second_pass(states)) and (better := self.search(scores)):
                audio.scores, found = scores, better
        free, language = loop.search(audio, self.phone_decoder), self._language
        if not (
            free and found and model.calibration.looks_backwards and language.task == "grammar"
        ):
            return Decoded(audio, free, found)
        unit = audio.frame_shift * model.calibration.scale * audio.scores.beam_scale
        backwards = compare_backwards(
            language.graph, found.path, free.costs, audio.scores, self._best_path, unit
        )
        return Decoded(audio, free, found, backwards)

    def after(self, decoder: Decoder, audio: ScoredAudio) -> Decoded:
        """The same for a dictation whose every frame this decoder has searched already."""
        if not (audio.num_frames and (path := decoder.best_path())):
            return self(audio)
        free = self._model.phone_loop.search(audio, self.phone_decoder)
        return Decoded(audio, free, self._found(decoder, path, audio.scores))

    def _attempts(self, scores: Scores, lattice_beam: float) -> list[Pruning]:
        beam, max_active = self._pruning.beam * scores.beam_scale, self._pruning.max_active
        return [Pruning(b * beam, n * max_active, lattice_beam) for b, n in _WIDENING]

    def _best_path(self, scores: Scores) -> BestPath | None:
        return next(widening_search(self._decoder, scores.scorer, self._attempts(scores, 0)), None)

    def search(self, scores: Scores, *, widens: bool = True) -> Found | None:
        scorer, attempts = scores.scorer, self._attempts(scores, self._pruning.lattice_beam)
        attempts = attempts if widens else attempts[:1]
        for loop in self._loops:
            loop.reset()
        # In step with the first attempt, the loop of words needs mostly the same states.
        path = next(widening_search(self._decoder, scorer, attempts, beside=self._loops), None)
        return self._found(self._decoder, path, scores) if path else None

    def _found(self, decoder: Decoder, path: BestPath, scores: Scores) -> Found | None:
        if not (lattice := decoder.lattice()):
            return None
        if self._rescoring:
            path, lattice = self._rescoring(lattice, scores.scorer) or (path, lattice)
        hypotheses = nbest(path, lattice, self._language, self._alternatives)
        return Found(path, lattice, hypotheses, self._loops[0].best_path() if self._loops else None)


def spoken_states(path: BestPath, graph: DecodingGraph, topology: HmmTopology) -> States:
    visits = graph.hmm_states[path.labels]
    states = np.where(topology.is_filler[visits["phone"]], np.int64(-1), visits["state"])
    return states.repeat(np.diff(path.boundaries))
