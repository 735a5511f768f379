"""The scores of one whole utterance, computed as they are searched."""

import threading
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import Scores
from wfst_asr.acoustic.protocol import Floats, States
from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.backends.gmm.scoring import GmmScorer
from wfst_asr.backends.gmm.vtln import best_warp
from wfst_asr.frontend import Utterance
from wfst_asr.search import forced_costs

_LEAST_WARPED_FRAMES = 80  # A single word would be warped toward whatever it was taken for.


class Band(NamedTuple):
    """Gaussians and their rough form, with the scorers whose memory each thread keeps."""

    fine: GmmHmm
    rough: GmmHmm
    kept: threading.local

    def scorer(
        self, gmm: GmmHmm, watches: bool, features: Floats, bonus: Floats | None = None
    ) -> GmmScorer:
        """One that `watches` also scores the independent states, in every frame."""
        scorers = vars(self.kept)
        scorer, held = scorers.get(key := f"{gmm is self.fine} {watches}") or (None, None)
        scorer = scorer or gmm.scorer(features, gmm.independent_states if watches else ())
        if held is not features:
            scorer.load(features, bonus)
            scorers[key] = scorer, features
        return scorer


class GmmScores(Scores):
    """`bonus` is by frame of the recording. A second pass chooses among the `warps`."""

    def __init__(
        self,
        band: Band,
        utterance: Utterance,
        warps: Sequence[float] = (),
        bonus: Floats | None = None,
        beam_scale: float = 1.0,
    ) -> None:
        self._band, self._front_end = band, band.fine.front_end
        self._utterance, self._warps, self._all_bonus = utterance, warps, bonus
        self.beam_scale = beam_scale
        self._features = np.empty((0, band.fine.features.dimension), np.float32)
        self._bonus = None
        if len(utterance.frames):
            self._features = self._front_end.features(utterance)
            if bonus is not None:
                self._bonus = bonus.take(utterance.frames - utterance.padding[0], mode="clip")

    @property
    def scorer(self) -> GmmScorer:
        band = self._band
        return band.scorer(band.fine, band.fine is band.rough, self._features, self._bonus)

    @property
    def rough(self) -> GmmScorer:
        return self._band.scorer(self._band.rough, True, self._features, self._bonus)

    def phone_costs(self) -> Floats:
        return self.rough.score_watched()

    def times(self) -> NDArray[np.float64]:
        config, utterance = self._front_end.config, self._utterance
        return utterance.start + (utterance.frames + 0.5) * (config.shift / config.sample_rate)

    def seconds(self, first: int, end: int) -> tuple[float, float]:
        return self._front_end.seconds(self._utterance, first, end)

    def second_pass(self, states: States) -> Self | None:
        band, utterance = self._band, self._utterance
        speech = utterance.frames[states >= 0]
        if not self._warps or len(speech) < _LEAST_WARPED_FRAMES:
            return None
        by_frame = np.empty(len(utterance.cepstra), np.int64)
        by_frame[utterance.frames] = states

        def costs(features: Floats, frames: NDArray[np.int64]) -> Floats:
            return forced_costs(band.scorer(band.fine, False, features), by_frame[frames])

        warped = best_warp(self._front_end, self._warps, utterance, speech, costs)
        return warped and self._of(warped)

    def reversed(self) -> Self:
        cepstra, speech, frames, start, padding = self._utterance
        frames = len(cepstra) - 1 - frames[::-1]
        backwards = Utterance(cepstra[::-1].copy(), speech[::-1], frames, start, padding[::-1])
        bonus = None if self._all_bonus is None else self._all_bonus[::-1]
        return type(self)(self._band, backwards, (), bonus, self.beam_scale)

    def warped_to_phones(self, warps: Sequence[float], samples: Floats | None) -> Self:
        """Under the warp at which the speech is most like any phone."""
        band, speech = self._band, np.flatnonzero(self._utterance.speech)

        def costs(features: Floats, _frames: NDArray[np.int64]) -> Floats:
            return band.scorer(band.fine, True, features).score_watched().min(axis=1)

        warped = best_warp(self._front_end, warps, self._utterance, speech, costs, samples)
        return self._of(warped) if warped else self

    def _of(self, utterance: Utterance) -> Self:
        return type(self)(self._band, utterance, (), self._all_bonus, self.beam_scale)
