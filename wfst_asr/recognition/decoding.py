"""Searching one whole utterance, and its rivals."""

from dataclasses import replace
from typing import NamedTuple

from wfst_asr.acoustic import AcousticModel, GmmScorer
from wfst_asr.frontend import Audio, Utterance
from wfst_asr.fst import Fst
from wfst_asr.grammar import Grammar
from wfst_asr.recognition import background
from wfst_asr.recognition.evidence import Paths
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.models import Model
from wfst_asr.recognition.rescoring import Rescoring
from wfst_asr.recognition.warping import best_warp
from wfst_asr.search import Decoder, MatrixScorer, Pruning

_RETRY_FACTOR = 3
_SHORT_FRAMES = 200
_WORD_LOOP_PRUNING = Pruning(beam=70.0, max_active=60)
_COMMON_WORDS_PRUNING = Pruning(beam=70.0, max_active=150)


class Decoded(NamedTuple):
    utterance: Utterance
    has_speech: bool  # Whether the loop of phones found more than silence and noise.
    paths: Paths | None = None  # None if no path reaches the graph's end.
    lattice: Fst | None = None


class UtteranceSearch:
    """The memory of one search, kept for the next. One thread at a time."""

    def __init__(self, model: Model, language: Language, pruning: Pruning) -> None:
        self._model, self._background = model, model.background
        self._scorers: dict[AcousticModel, GmmScorer] = {}
        self._decoder = Decoder(language.searchable, pruning)
        # Pruning can lose every path to the end when the last words are weak or cut off.
        self._attempts = (pruning, replace(pruning, beam=_RETRY_FACTOR * pruning.beam))
        self._phone_decoder = Decoder(model.background.searchable, background.PRUNING)
        self._warps = () if isinstance(language.source, Grammar) else model.warps
        self._rescoring = language.rescorer and Rescoring(language, pruning)
        loop, common = language.searchable_loop, model.common_words
        self._loop_decoder = loop and Decoder(loop, _WORD_LOOP_PRUNING)
        self._common_decoder = common and Decoder(common, _COMMON_WORDS_PRUNING)

    def __call__(self, audio: Audio) -> Decoded:
        spectrogram = self._model.acoustic.front_end.spectrogram(audio)
        acoustic = self._model.suited_to(spectrogram.power)
        utterance = acoustic.front_end.utterance(spectrogram)
        if not len(utterance.frames):
            return Decoded(utterance, has_speech=False)
        # A warp would move the filters of a narrow band out of it.
        if self._warps and acoustic is self._model.acoustic:
            utterance = best_warp(acoustic, self._warps, self._background.states, audio, utterance)
        features = acoustic.front_end.features(utterance)
        if acoustic not in self._scorers:
            self._scorers[acoustic] = acoustic.scorer(features, self._background.states)
        scorer = self._scorers[acoustic]
        scorer.load(features)
        # The rivals run in step with the search, so that each codebook is evaluated once.
        is_short = len(features) <= _SHORT_FRAMES
        loop, common = self._loop_decoder, self._common_decoder if is_short else None
        rivals = [rival for rival in (loop, common) if rival]
        for rival in rivals:
            rival.reset()
        for pruning, beside in zip(self._attempts, (rivals, []), strict=True):
            self._decoder.reset(pruning)
            self._decoder.advance(scorer, *beside)
            if path := self._decoder.best_path():
                break
        if not self._decoder.num_tokens:  # The search died, and later frames were never scored.
            return Decoded(utterance, has_speech=True)
        self._phone_decoder.reset()
        self._phone_decoder.advance(MatrixScorer(scorer.watched_costs))
        phones = self._phone_decoder.best_path()
        has_speech = phones is None or self._background.has_speech(phones)
        if path is None or phones is None:
            return Decoded(utterance, has_speech)
        lattice = self._decoder.lattice()
        if self._rescoring and lattice:
            path, lattice = self._rescoring(lattice, scorer) or (path, lattice)
        free = loop.best_path() if loop else None
        word = common.best_path() if common and len(path.words) == 1 else None
        is_narrow, levels = acoustic is self._model.narrow, utterance.cepstra[utterance.frames, 0]
        paths = Paths(path, phones, free, word, features.shape[1], is_narrow, levels)
        return Decoded(utterance, has_speech, paths, lattice)
