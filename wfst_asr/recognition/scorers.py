"""The scorers of one thread, which keep their memory from one utterance to the next."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.acoustic import AcousticModel, GmmScorer


class Frames(NamedTuple):
    """What is to be scored, and by which model."""

    acoustic: AcousticModel
    features: NDArray[np.float32]
    pause_bonus: NDArray[np.float32] | None = None


class Scorers:
    def __init__(self, watched: ArrayLike = ()) -> None:
        self._watched = watched
        self._made: dict[AcousticModel, GmmScorer] = {}

    def __call__(self, frames: Frames) -> GmmScorer:
        """It holds these frames until the next call with the same model."""
        acoustic, features, pause_bonus = frames
        if acoustic not in self._made:
            self._made[acoustic] = acoustic.scorer(features, self._watched)
        self._made[acoustic].load(features, pause_bonus)
        return self._made[acoustic]
