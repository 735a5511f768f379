"""Searching one whole utterance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import AcousticModel
from wfst_asr.frontend import Audio, Utterance
from wfst_asr.frontend.foreground import remoteness
from wfst_asr.fst import Fst
from wfst_asr.grammar import Grammar
from wfst_asr.recognition.evidence import Paths
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.models import Model
from wfst_asr.recognition.readings import Reading, is_disputed, read_lattice
from wfst_asr.recognition.rescoring import Rescoring
from wfst_asr.recognition.rivals import Rivals
from wfst_asr.recognition.scorers import Frames, Scorers
from wfst_asr.recognition.settings import Settings
from wfst_asr.recognition.warping import best_warp
from wfst_asr.search import BestPath, Decoder, Pruning, forced_costs

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

# Pruning can lose every path to the end when the last words are weak or cut off.
_RETRY_FACTOR = 3
_LEAST_WARPED_FRAMES = 80  # A single word would be warped toward whatever it was taken for.
_WORD_LOOP_PRUNING = Pruning(beam=70.0, max_active=60)


class Decoded(NamedTuple):
    utterance: Utterance
    has_speech: bool  # Whether the loop of phones found more than silence and noise.
    paths: Paths | None = None  # None if no path reaches the graph's end.
    lattice: Fst | None = None
    readings: list[Reading] | None = None


class _Found(NamedTuple):
    path: BestPath
    lattice: Fst
    readings: list[Reading]
    word_loop: BestPath | None


class UtteranceSearch:
    """The memory of one search, kept for the next. One thread at a time.

    Under a language model, the voice is warped to fit the model before the search. Under a
    grammar most utterances need no warp, so only a disputed one is warped and searched again.
    """

    def __init__(self, model: Model, language: Language, settings: Settings) -> None:
        self._model, self._language, self._alternatives = model, language, settings.alternatives
        self._pruning, self._is_grammar = settings.pruning, isinstance(language.source, Grammar)
        self._scorers, self._phone_scorers = Scorers(), Scorers(model.background.states)
        self._decoder = Decoder(language.searchable, self._pruning)
        self._rivals = Rivals(model, self._scorers)
        self._rescoring = language.rescorer and Rescoring(language, self._pruning)
        loop = language.searchable_loop
        self._loop_decoder = loop and Decoder(loop, _WORD_LOOP_PRUNING)

    def __call__(self, audio: Audio) -> Decoded:
        model = self._model
        spectrogram = model.acoustic.front_end.spectrogram(audio)
        acoustic = model.suited_to(spectrogram.power)
        remote = remoteness(spectrogram.power) if model.pause_bonus and self._is_grammar else None
        utterance = acoustic.front_end.utterance(spectrogram)
        if not len(utterance.frames):
            return Decoded(utterance, has_speech=False)
        if model.warps and not self._is_grammar:
            utterance = self._warped_to_phones(acoustic, utterance, audio) or utterance
        frames = Frames(acoustic, acoustic.front_end.features(utterance))
        if remote is not None:
            kept = remote.take(utterance.frames - utterance.padding[0], mode="clip")
            frames = frames._replace(pause_bonus=model.pause_bonus * kept)

        found = self._search(frames)
        if found and (warped := self._warped_to_path(acoustic, utterance, found)):
            moved = frames._replace(features=acoustic.front_end.features(warped))
            if better := self._search(moved):
                utterance, frames, found = warped, moved, better

        phones, word = self._rivals(frames, found is not None and len(found.path.words) == 1)
        has_speech = phones is None or model.background.has_speech(phones)
        if found is None or phones is None:
            return Decoded(utterance, has_speech)
        path, lattice, readings, free = found
        is_narrow, levels = acoustic is model.narrow, utterance.cepstra[utterance.frames, 0]
        paths = Paths(path, phones, free, word, frames.features.shape[1], is_narrow, levels)
        return Decoded(utterance, has_speech, paths, lattice, readings)

    def _search(self, frames: Frames) -> _Found | None:
        scorer, loop = self._scorers(frames), self._loop_decoder
        if loop:
            loop.reset()
        beam, max_active = self._pruning.beam, self._pruning.max_active
        # Costs grow with the dimension, so a narrow band needs a narrower beam.
        beam *= frames.features.shape[1] / self._model.acoustic.mixtures.dimension
        # The loop of words runs in step with the first attempt, and needs mostly the same states.
        for factor, beside in ((1, [loop] if loop else []), (_RETRY_FACTOR, [])):
            self._decoder.reset(
                Pruning(factor * beam, factor * max_active, self._pruning.lattice_beam)
            )
            self._decoder.advance(scorer, *beside)
            if path := self._decoder.best_path():
                break
        if not (path and (lattice := self._decoder.lattice())):
            return None
        if self._rescoring:
            path, lattice = self._rescoring(lattice, scorer) or (path, lattice)
        readings = read_lattice(path, lattice, self._language, self._alternatives)
        return _Found(path, lattice, readings, loop.best_path() if loop else None)

    def _warped_to_phones(
        self, acoustic: AcousticModel, utterance: Utterance, audio: Audio
    ) -> Utterance | None:
        def costs(features: Floats, _frames: Indices) -> Floats:
            return self._phone_scorers(Frames(acoustic, features)).score_watched().min(axis=1)

        speech = np.flatnonzero(utterance.speech)
        # The filters of a narrow band would move out of it.
        source = audio if acoustic is self._model.acoustic else None
        return best_warp(acoustic.front_end, self._model.warps, utterance, speech, costs, source)

    def _warped_to_path(
        self, acoustic: AcousticModel, utterance: Utterance, found: _Found
    ) -> Utterance | None:
        """None unless a second search is called for."""
        model, path = self._model, found.path
        if not (model.warps and self._is_grammar and is_disputed(found.readings)):
            return None
        visits = self._language.graph.hmm_states[path.labels].repeat(np.diff(path.boundaries))
        speech = utterance.frames[model.background.kinds[visits["phone"]] == 0]
        if len(speech) < _LEAST_WARPED_FRAMES:
            return None
        states = np.empty(len(utterance.cepstra), np.int64)
        states[utterance.frames] = visits["state"]

        def costs(features: Floats, frames: Indices) -> Floats:
            return forced_costs(self._scorers(Frames(acoustic, features)), states[frames])

        return best_warp(acoustic.front_end, model.warps, utterance, speech, costs)
