"""Searching the rivals that no grammar changes: any phones, and the commonest words.

They need every codebook in every frame, so coarse Gaussians find their paths. The model's own then
say what those paths cost.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import GmmScorer
from wfst_asr.recognition import background
from wfst_asr.recognition.models import Model
from wfst_asr.recognition.scorers import Frames, Scorers
from wfst_asr.search import BestPath, Decoder, MatrixScorer, Pruning, forced_costs

_SHORT_FRAMES = 200
_COMMON_WORDS_PRUNING = Pruning(beam=70.0, max_active=150)


class Rivals:
    """One thread at a time."""

    def __init__(self, model: Model, scorers: Scorers) -> None:
        self._model, self._fine, self._coarse = model, scorers, Scorers(model.background.states)
        self._phone_decoder = Decoder(model.background.searchable, background.PRUNING)
        common = model.common_words
        self._word_decoder = common and Decoder(common, _COMMON_WORDS_PRUNING)

    def __call__(
        self, frames: Frames, is_one_word: bool
    ) -> tuple[BestPath | None, BestPath | None]:
        """The best phones and, against one word in a short utterance, the best common word."""
        model, word = self._model, None
        coarse = self._coarse(frames._replace(acoustic=model.coarse(frames.acoustic)))
        fine, decoder, graph = (
            self._fine(frames),
            self._word_decoder,
            model.calibration.common_words,
        )
        if decoder and graph and is_one_word and len(frames.features) <= _SHORT_FRAMES:
            decoder.reset()
            decoder.advance(coarse)
            if word := decoder.best_path():
                word = _costed(word, graph.hmm_states["state"][word.labels], fine)
        self._phone_decoder.reset()
        self._phone_decoder.advance(MatrixScorer(coarse.score_watched()))
        if phones := self._phone_decoder.best_path():
            phones = _costed(phones, model.background.states[phones.labels - 1], fine)
        return phones, word


def _costed(path: BestPath, states: NDArray[Any], scorer: GmmScorer) -> BestPath:
    """The path with the scorer's costs for the `states` of its visits."""
    firsts = path.boundaries[:-1]
    costs = forced_costs(scorer, states.repeat(path.boundaries[1:] - firsts))
    return replace(path, acoustic_costs=np.add.reduceat(costs, firsts))
