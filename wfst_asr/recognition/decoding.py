"""Searching one whole utterance, and its rivals."""

from dataclasses import replace
from typing import NamedTuple

from wfst_asr.acoustic import AcousticModel, GmmScorer
from wfst_asr.frontend import Audio, Utterance
from wfst_asr.fst import Fst
from wfst_asr.recognition import background
from wfst_asr.recognition.evidence import Paths
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.models import Model
from wfst_asr.recognition.rescoring import Rescoring
from wfst_asr.search import Decoder, MatrixScorer, Pruning

_RETRY_FACTOR = 3
_SHORT_FRAMES = 200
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
        self._scorers: dict[AcousticModel, tuple[GmmScorer, GmmScorer]] = {}
        self._decoder = Decoder(language.searchable, pruning)
        # Pruning can lose every path to the end when the last words are weak or cut off.
        self._attempts = (pruning, replace(pruning, beam=_RETRY_FACTOR * pruning.beam))
        self._phone_decoder = Decoder(model.background.searchable, background.PRUNING)
        self._rescoring = language.rescorer and Rescoring(language, pruning)
        loop, common = language.searchable_loop, model.common_words
        self._loop_decoder = loop and Decoder(loop, Pruning(pruning.beam))
        self._common_decoder = common and Decoder(common, _COMMON_WORDS_PRUNING)

    def __call__(self, audio: Audio) -> Decoded:
        spectrogram = self._model.acoustic.front_end.spectrogram(audio)
        acoustic = self._model.suited_to(spectrogram.power)
        utterance = acoustic.front_end.utterance(spectrogram)
        if not len(utterance.frames):
            return Decoded(utterance, has_speech=False)
        features = acoustic.front_end.features(utterance)
        if acoustic not in self._scorers:
            watching = acoustic.scorer(features, self._background.states)
            self._scorers[acoustic] = watching, acoustic.scorer(features)
        scorer, rival_scorer = self._scorers[acoustic]
        scorer.load(features)
        for pruning in self._attempts:
            self._decoder.reset(pruning)
            self._decoder.advance(scorer)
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
            rival_scorer.load(features)
            path, lattice = self._rescoring(lattice, rival_scorer) or (path, lattice)
        is_short = len(path.words) == 1 and len(features) <= _SHORT_FRAMES
        rivals = []
        for rival in (self._loop_decoder, self._common_decoder if is_short else None):
            if rival:
                rival_scorer.load(features)
                rival.reset()
                rival.advance(rival_scorer)
            rivals.append(rival.best_path() if rival else None)
        loop, common = rivals
        is_narrow, levels = acoustic is self._model.narrow, utterance.cepstra[utterance.frames, 0]
        paths = Paths(path, phones, loop, common, features.shape[1], is_narrow, levels)
        return Decoded(utterance, has_speech, paths, lattice)
